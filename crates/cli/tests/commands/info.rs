use std::io::Write;

use serde_json::{Value, json};

use crate::{BUNDLE, Expect, Folder, WAVETANK};

#[test]
fn text_lists_each_target_and_kernel() {
    let folder = Folder::new();
    folder.write("my kernels", BUNDLE);
    let text = folder.wavetank("info 'my kernels'").exits(0).out;
    let targets: Vec<_> = text.lines().filter_map(|line| Some(line.split_once(": code object v6")?.0)).collect();
    assert_eq!(targets, ["gfx1100", "gfx1201", "gfx942"]);
    assert_eq!(text.matches("\n  matrix_product\n").count(), 3);
    assert!(
        text.contains("    occupancy  8 of 8 waves per SIMD\n    arguments  2 explicit and 0 hidden, in 12 bytes\n")
    );
}

#[test]
fn json_keeps_the_keys_of_version_1() {
    let folder = Folder::new();
    folder.write("bundle", BUNDLE);
    let info: Value = serde_json::from_str(&folder.wavetank("info bundle --json --gpu gfx942").exits(0).out).unwrap();
    assert_eq!((&info["version"], info["code_objects"].as_array().unwrap().len()), (&json!(1), 1));
    let object = &info["code_objects"][0];
    assert_eq!((&object["target"], &object["code_object_version"]), (&json!("gfx942"), &json!(6)));

    let fill = object["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == "fill").unwrap();
    let expected = json!({
        "symbol": "fill", "wave_size": 64, "max_workgroup_size": 1024, "agprs": 0, "vgpr_spills": 0, "sgpr_spills": 0,
        "lds_bytes": 0, "scratch_bytes": 0, "dynamic_stack": false, "kernarg_bytes": 12,
        "occupancy": {"waves_per_simd": 8, "max_waves_per_simd": 8, "limited_by": "wave slots"},
        "arguments": [
            {"offset": 0, "size": 8, "kind": "global_buffer", "hidden": false, "name": null},
            {"offset": 8, "size": 4, "kind": "by_value", "hidden": false, "name": null},
        ],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&fill[key], value, "{key}");
    }
    for number in
        ["address", "code_bytes", "vgprs", "sgprs"].map(|key| &fill[key]).into_iter().chain([&object["bytes"]])
    {
        assert!(number.as_u64().unwrap() > 0);
    }
}

#[test]
fn a_pipe_is_read_like_a_file() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(BUNDLE).unwrap();
    drop(writer);
    assert!(Folder::new().wavetank("info /dev/stdin").stdin(reader).exits(0).out.contains("mandelbrot"));
}

#[test]
fn bad_input_gets_one_line_with_the_file_and_the_cause() {
    let folder = Folder::new();
    let object = wavetank_object::code_objects(BUNDLE, None).unwrap().remove(0);
    folder.write("bundle", BUNDLE);
    folder.write("cut-bundle", &BUNDLE[..1000]);
    folder.write("cut-object", &object.bytes()[..1000]);
    folder.write("empty", "");
    folder.write("a.hip", "__global__ void f() {}");
    std::os::unix::fs::symlink(WAVETANK, folder.path("program")).unwrap();
    for (arguments, message) in [
        ("missing", "cannot read missing: No such file"),
        (".", "cannot read .: Is a directory"),
        ("empty", "empty: not a code object"),
        ("a.hip", "a.hip: not a code object"),
        ("cut-bundle", "cut-bundle: truncated: the compressed bundle ends at byte"),
        ("cut-object", "cut-object: truncated: the section table ends at byte"),
        ("program", "program: it holds no AMD GPU code"),
        ("bundle --gpu gfx90a", "bundle: no code for gfx90a: it was built for gfx1100, gfx1201, gfx942"),
    ] {
        let said = folder.wavetank(&format!("info {arguments}")).exits(1);
        assert!(said.err.starts_with(&format!("wavetank: error: {message}")), "{}", said.err);
        assert_eq!((said.out.as_str(), said.err.lines().count()), ("", 1));
    }
    assert_eq!(folder.wavetank("--log-level off info missing").exits(1).err, "");
}
