//! What the first release wrote. Later ones may add keys, so these files never change.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{BUNDLE, Expect, Folder};

/// Whether `new` has every key of `old`, with a value of the same type. Items of a list may have moved.
pub fn keeps(old: &Value, new: &Value) -> Result<(), String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().try_for_each(|(key, old)| {
            new.get(key).map_or(Err(" is gone".into()), |new| keeps(old, new)).map_err(|rest| format!(".{key}{rest}"))
        }),
        (Value::Array(old), Value::Array(new)) => old.iter().try_for_each(|old| {
            new.iter().map(|new| keeps(old, new)).reduce(Result::or).unwrap_or(Err(" is empty".into()))
        }),
        _ if old.is_f64() == new.is_f64() && std::mem::discriminant(old) == std::mem::discriminant(new) => Ok(()),
        _ => Err(format!(" was {old}, and is {new}")),
    }
}

#[test]
fn info_keeps_the_fields_of_version_1() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    let today: Value = folder.wavetank("info bundle --json").exits(0).out.parse().unwrap();
    assert_eq!(keeps(&include_str!("samples/info-1.json").parse().unwrap(), &today), Ok(()));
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
    assert_eq!(keeps(&stored, &today), Ok(()));
    for key in ["M", "N", "K", "alpha", "beta", "padding", "scaleValue_A", "scaleValue_B", "mac_k", "kernelName"] {
        assert!(!stored[key].is_null() && stored[key] == today[key], "{key}");
    }
}
