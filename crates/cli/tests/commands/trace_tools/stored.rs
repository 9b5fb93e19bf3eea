//! What the first release wrote and read. Every later one has to open it, so the files in `stored/` never change.
//!
//! The two profiles are of `column.hip`, compiled with the flags of `cargo xtask demo-kernels`, and launched with
//! `--grid 2 --block 64 --profile DIR out:x.npy:f32:256 3`. The other JSON files are what `--json` printed for them.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{CODE, MadeUp};
use crate::samples::keeps;
use crate::{Expect, Folder};

const SIDE_FILE: &str = "profile-1-gfx942/host/7_1_modelled_1.json";

/// A copy of the stored files.
fn stored() -> Folder {
    let (folder, files) =
        (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/commands/trace_tools/stored/."));
    Command::new("cp").arg("-R").arg(files).arg(folder.path("")).exits(0);
    folder
}

fn printed(folder: &Folder, arguments: &str) -> Value {
    let said = folder.wavetank(&format!("trace {arguments} --json")).exits(0);
    assert_eq!(said.err, "");
    said.out.parse().unwrap()
}

fn read(folder: &Folder, name: &str) -> Value {
    fs::read_to_string(folder.path(name)).unwrap().parse().unwrap()
}

#[test]
fn a_profile_of_version_1_opens_whole() {
    let folder = stored();
    for (target, card, waves, lanes) in
        [("gfx942", "AMD Instinct MI300X", 1, 64), ("gfx1201", "AMD Radeon RX 9070 XT", 1, 32)]
    {
        let report = printed(&folder, &format!("report profile-1-{target}"));
        let (kernel, side_file) = (&report["kernels"][0], read(&folder, &SIDE_FILE.replace("gfx942", target)));
        assert_eq!(json!([report["target"], report["warnings"], kernel["notes"]]), json!([target, [], []]));
        assert_eq!(
            json!([kernel["name"], kernel["waves"], kernel["loops"][0]["iterations"]]),
            json!(["column", waves, 3])
        );

        let (modelled, number) = (&kernel["modelled"], |key: &str| side_file[key].as_f64().unwrap());
        assert_eq!((&modelled["card"], &modelled["error"]), (&json!(card), &side_file["error"]));
        assert!((modelled["seconds"].as_f64().unwrap() * number("clock_hz") - number("kernel_cycles")).abs() < 0.01);
        for key in ["memory_bytes", "peak_flops_per_second", "peak_bytes_per_second"] {
            assert_eq!(modelled[key], number(key), "{key}");
        }
        // 128 work-items do 3 multiply-adds. 64 of them are timed, and each 32 hit one bank twice in a round.
        assert_eq!([&modelled["flops"], &modelled["lds_conflict_cycles"]], [768.0, 31.0 * 2.0 * 2.0 * 3.0]);
        // A round reads 1,024 bytes for the 256 that it needs, and writes 256, in lines of 128.
        assert_eq!([&modelled["cache_lines"], &modelled["ideal_cache_lines"]], [30.0, 12.0]);

        let mut instructions = kernel["instructions"].as_array().unwrap().iter();
        let load = instructions.find(|row| row["text"].as_str().unwrap().starts_with("global_load")).unwrap();
        assert_eq!(
            json!([load["runs"], load["stack"][0]["line"], load["modelled"]["active_lanes"]]),
            json!([3, 10, 192.0])
        );
        assert_eq!(side_file["instructions"][0]["lanes"], lanes);
    }
    let (then, now) = (read(&folder, "report-1.json"), printed(&folder, "report profile-1-gfx942"));
    assert_eq!((&now["totals"], &now["kernels"][0]["cycles"]), (&then["totals"], &then["kernels"][0]["cycles"]));
}

#[test]
fn what_is_written_keeps_the_keys_of_version_1() {
    let folder = stored();
    for (name, arguments) in [
        ("report-1.json", "report profile-1-gfx942"),
        ("diff-1.json", "diff profile-1-gfx942 profile-1-gfx1201"),
        ("predict-1.json", "predict profile-1-gfx942"),
    ] {
        let now = printed(&folder, arguments);
        assert_eq!((keeps(&read(&folder, name), &now), &now["version"]), (Ok(()), &json!(1)), "{name}");
    }
    let code = SIDE_FILE.replace("1_modelled_1.json", "gfx942_code_object_id_1.out");
    folder.wavetank(&format!("launch {code} --grid 2 --block 64 --profile new out:x.npy:f32:256 3")).exits(0);
    assert_eq!(keeps(&read(&folder, SIDE_FILE), &crate::timing::side_files(&folder, "new")[0]), Ok(()));

    assert_eq!(keeps(&json!({"a": [{"b": 1}]}), &json!({"a": [{"b": 1.0}]})), Err(".a.b was 1, and is 1.0".into()));
}

#[test]
fn a_side_file_that_cannot_be_read_does_not_leave_times_that_pass_for_measured() {
    let folder = stored();
    let whole = fs::read_to_string(folder.path(SIDE_FILE)).unwrap();
    let refused = |cause: &str| {
        for command in ["report", "diff profile-1-gfx1201"] {
            let message = format!("cannot use {SIDE_FILE}: {cause}");
            folder.wavetank(&format!("trace {command} profile-1-gfx942")).fails(1, &message);
        }
    };
    for (text, cause) in [
        (r#"{"card": {}, "version": 2}"#, "it has version 2, and this release reads up to 1"),
        (&whole[..100], "it is not valid JSON: EOF"),
        ("{}", "missing field `version`"),
    ] {
        folder.write(SIDE_FILE, text);
        refused(cause);
    }
    fs::File::create(folder.path(SIDE_FILE)).unwrap().set_len((256 << 20) + 1).unwrap();
    refused("it has over 256 MiB");
}

#[test]
fn a_truncated_profile_meets_no_limit_on_its_cycles() {
    let folder = stored();
    let mut side_file = read(&folder, SIDE_FILE);
    side_file["truncated"] = true.into();
    folder.write(SIDE_FILE, side_file.to_string());
    let run = |arguments: &str, status| folder.wavetank(&format!("trace {arguments} profile-1-gfx942")).exits(status);
    assert!(run("report --limit microseconds=2", 0).out.contains("the cycles are too low"));
    for figure in ["wave-cycles", "duration"] {
        assert!(run(&format!("report --limit {figure}=1e9"), 1).err.contains("whole traced waves"));
    }
    let said = run("diff --threshold 500 profile-1-gfx1201", 1);
    assert!(said.out.contains("B: Timing stopped") && said.err.contains("too long to time whole"), "{}", said.err);
}

#[test]
fn the_lists_of_version_1_are_read_and_later_ones_refused() {
    let (marked, MadeUp { folder, .. }) = (MadeUp::new(true), MadeUp::new(false));
    let (stored, expected) = (stored(), marked.folder.wavetank("trace stats .").exits(0).out);
    fs::rename(folder.path(CODE), folder.path("kernel.out")).unwrap();
    for name in ["code_objects-1.json", "code_objects-1-bare.json"] {
        fs::copy(stored.path(name), folder.path("code_objects.json")).unwrap();
        assert_eq!(folder.wavetank("trace stats .").exits(0).out, expected, "{name}");
    }
    fs::copy(stored.path("capture-1.json"), folder.path("capture.json")).unwrap();
    let capture = wavetank_trace::capture::Capture::open(&folder.path(""), &Default::default()).unwrap();
    assert_eq!(capture.description().instruction_traced_engines, Some(vec![0, 1]));

    let item = |id, file| json!({"id": id, "file": file, "load_address": 0});
    for (name, text, cause) in [
        ("code_objects.json", json!([item(0, "a")]).to_string(), "it gives a the id 0"),
        ("code_objects.json", json!([item(1, "a"), item(1, "b")]).to_string(), "it gives both a and b the id 1"),
        ("code_objects.json", "// A note\n[]".into(), "it is not valid JSON: expected value at line 1"),
        ("code_objects.json", r#"{"code_objects": 1, "version": 2}"#.into(), "it has version 2"),
        ("capture.json", r#"{"version": 3}"#.into(), "it has version 3"),
    ] {
        folder.write(name, text);
        folder.wavetank("trace stats .").fails(1, cause);
    }
    for name in ["capture.json", "code_objects.json"] {
        fs::File::create(folder.path(name)).unwrap().set_len((16 << 20) + 1).unwrap();
        folder.wavetank("trace stats .").fails(1, &format!("{name}: it has over 16 MiB"));
        fs::remove_file(folder.path(name)).unwrap();
    }
}
