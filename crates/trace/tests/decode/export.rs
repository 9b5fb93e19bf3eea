//! The rocprofv3 export, against rocprofv3's own folders and on damaged traces.
//!
//! The folders that came with the captures were written by AMD's closed decoder. It ends a wave 4 cycles sooner than
//! the open one, gives `s_barrier` one entry and not two, and stretches `s_endpgm`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use wavetank_trace::capture::{Capture, Selection};
use wavetank_trace::{Generation, export};

use crate::cut::three_dispatches;
use crate::damage::damage;
use crate::real::{captures, read_json};
use crate::rounds;

fn read(folder: &Path, name: &str) -> Value {
    read_json(&folder.join(name))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    // The oldest decoder gave no realtime records.
    names.retain(|name| name != "realtime.json");
    names.sort();
    names
}

fn is_retimed(row: &Value) -> bool {
    row[0] == "s_barrier" || row[0] == "s_endpgm"
}

fn compare_wave(ours: &Value, theirs: &Value, code: &[Value]) {
    assert_eq!(ours["name"], theirs["name"]);
    let (ours, theirs) = (&ours["wave"], &theirs["wave"]);
    for key in ["begin", "cu", "id", "simd", "slot", "waitcnt"] {
        assert_eq!(ours[key], theirs[key], "{key}");
    }
    assert_eq!(ours["end"], theirs["end"].as_i64().unwrap() + 4);
    let instructions = |wave: &Value| -> Vec<Value> {
        let row = |entry: &Value| &code[entry[4].as_u64().unwrap() as usize];
        items(&wave["instructions"]).iter().filter(|entry| !is_retimed(row(entry))).cloned().collect()
    };
    assert_eq!(instructions(ours), instructions(theirs));
}

/// Works the `wstates` files out again from the waves' own, by plain counting.
fn check_states(folder: &Path, waves: &[Value]) {
    let mut changes: BTreeMap<i64, BTreeMap<i64, i64>> = BTreeMap::new();
    for wave in waves {
        let mut time = wave["wave"]["begin"].as_i64().unwrap();
        for segment in items(&wave["wave"]["timeline"]) {
            let state = changes.entry(segment[0].as_i64().unwrap()).or_default();
            *state.entry(time).or_default() += 1;
            time += segment[1].as_i64().unwrap();
            *state.entry(time).or_default() -= 1;
        }
    }
    for (state, changes) in changes {
        let name = format!("wstates{state}.json");
        let counts = changes.values().scan(0, |count, change| {
            *count += change;
            Some(*count)
        });
        let (state, time): (Vec<i64>, Vec<i64>) = counts.zip(changes.keys()).unzip();
        assert_eq!(read(folder, &name), serde_json::json!({"name": name, "state": state, "time": time}));
    }
}

fn compare(ours: &Path, theirs: &Path) {
    assert_eq!(names(ours), names(theirs));
    let (code, their_code) = (read(ours, "code.json"), read(theirs, "code.json"));
    assert_eq!(
        (&code["header"], items(&code["code"]).len()),
        (&their_code["header"], items(&their_code["code"]).len())
    );
    for (own, their) in items(&code["code"]).iter().zip(items(&their_code["code"])) {
        // Users' names were taken out of the source paths.
        let columns = [0, 1, 2, 4, 5, 6, 7, 8, 9].into_iter().take(if is_retimed(own) { 5 } else { 9 });
        columns.for_each(|column| assert_eq!(own[column], their[column], "{own} against {their}"));
    }

    let (index, their_index) = (read(ours, "filenames.json"), read(theirs, "filenames.json"));
    for key in ["gfxip", "gfxv", "global_begin_time"] {
        assert_eq!(index[key], their_index[key]);
    }
    let mut waves = Vec::new();
    for name in names(ours).iter().filter(|name| name.contains("_wv")) {
        let file = read(ours, name);
        compare_wave(&file, &read(theirs, name), items(&code["code"]));
        let (wave, engine) = (&file["wave"], &file["name"].as_str().unwrap()[2..]);
        let pointer = format!("/wave_filenames/{engine}/{}/{}/{}", wave["simd"], wave["slot"], wave["id"]);
        assert_eq!(index.pointer(&pointer).unwrap(), &serde_json::json!([name, wave["begin"], wave["end"]]));
        assert_eq!(their_index.pointer(&pointer).unwrap()[0], *name);
        waves.push(file);
    }
    check_states(ours, &waves);

    let occupancy = read(ours, "occupancy.json");
    for (key, their) in read(theirs, "occupancy.json").as_object().unwrap() {
        match key.as_str() {
            "version" => {}
            "dispatches" => assert_eq!(&occupancy[key], their),
            _ => assert!(items(&occupancy[key]).iter().map(|row| &items(row)[..6]).eq(items(their).iter().map(items))),
        }
    }
    for name in ["realtime.json", "se0_perfcounter.json"].into_iter().filter(|name| theirs.join(name).exists()) {
        assert_eq!(read(ours, name), read(theirs, name));
    }
}

#[test]
#[ignore = "needs the captures"]
fn exports_agree_with_the_folders_of_rocprofv3() {
    let mut compared = 0;
    for folder in captures("WAVETANK_TEST_CAPTURES", "") {
        let expected = folder.join("expected");
        let Some(name) = names(&expected).into_iter().find(|name| name.starts_with("ui_output_")) else { continue };
        // Those of May 2025 are in an earlier format.
        if read(&expected.join(&name), "code.json")["header"].is_string() {
            println!("{}", folder.display());
            let (capture, out) = (Capture::open(&folder, &Selection::default()).unwrap(), tempfile::tempdir().unwrap());
            let exported = export::rocprofv3(&capture, out.path(), &[], &|_| {}).unwrap();
            assert_eq!(exported.folders, [out.path().join(&name)]);
            compare(&exported.folders[0], &expected.join(&name));
            compared += 1;
        }
    }
    assert!(compared > 0);
}

#[test]
fn damaged_traces_export_to_folders_that_hold_together() {
    let mut compared = 0;
    for seed in 0..rounds(100) {
        let mut trace = three_dispatches(Generation::ALL[seed as usize % Generation::ALL.len()], seed);
        damage(&mut fastrand::Rng::with_seed(seed), &mut trace);
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("damaged.att"), trace).unwrap();
        let capture = Capture::open(folder.path(), &Selection::default()).unwrap();
        for written in export::rocprofv3(&capture, folder.path(), &[], &|_| {}).unwrap().folders {
            let index = read(&written, "filenames.json").to_string();
            let wave_files: Vec<_> = names(&written).into_iter().filter(|name| name.contains("_wv")).collect();
            assert_eq!(index.matches("_wv").count(), wave_files.len(), "seed {seed}");
            check_states(&written, &wave_files.iter().map(|name| read(&written, name)).collect::<Vec<_>>());
            compared += wave_files.len();
        }
    }
    assert!(compared > 100, "{compared}");
}
