//! What the first release wrote. Later ones may add keys, so these files never change.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{BUNDLE, Expect, Folder};

/// Each path to a value, with the kind of that value.
fn fields(path: &str, value: &Value) -> Vec<String> {
    let kind = match value {
        Value::Object(map) => return map.iter().flat_map(|(key, own)| fields(&format!("{path}.{key}"), own)).collect(),
        Value::Array(items) => return items.iter().flat_map(|item| fields(&format!("{path}[]"), item)).collect(),
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "text",
        Value::Bool(_) => "flag",
        Value::Null => "null",
    };
    vec![format!("{path}: {kind}")]
}

#[track_caller]
fn assert_keeps_fields(stored: &Value, today: &Value) {
    let today = fields("", today);
    assert_eq!(fields("", stored).into_iter().find(|field| !today.contains(field)), None);
}

#[test]
fn info_keeps_the_fields_of_version_1() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    let today: Value = folder.wavetank("info bundle --json").exits(0).out.parse().unwrap();
    assert_keeps_fields(&include_str!("samples/info-1.json").parse().unwrap(), &today);
}

/// The keys of a result file, whose values are JSON or else text.
fn result(yaml: &str) -> Value {
    let pairs = yaml.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
    let values: BTreeMap<_, _> = pairs.map(|(key, text)| (key, text.parse().unwrap_or(Value::from(text)))).collect();
    serde_json::json!(values)
}

#[test]
fn a_result_file_of_version_1_opens_whole_and_is_written_again() {
    let (folder, stored) = (Folder::new(), include_str!("samples/result-1.yaml"));
    folder.write("stored.yaml", stored);
    assert_eq!(folder.wavetank("gemm benchmark --config stored.yaml --yaml today.yaml").exits(0).err, "");
    let (stored, today) = (result(stored), result(&std::fs::read_to_string(folder.path("today.yaml")).unwrap()));
    assert_keeps_fields(&stored, &today);
    for key in ["M", "N", "K", "alpha", "beta", "padding", "scaleValue_A", "scaleValue_B", "mac_k", "kernelName"] {
        assert!(!stored[key].is_null() && stored[key] == today[key], "{key}");
    }
}
