use std::fs;

use serde_json::{Value, json};
use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::{Generation, Header};

use super::{CODE, MadeUp, TRACE, write};
use crate::{Expect, Folder};

const EXPORT: &str = "trace export . --format rocprofv3 -o out";
const OUT: &str = "out/ui_output_agent_5_dispatch_1";

fn read(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.path(&format!("{OUT}/{name}.json"))).unwrap()).unwrap()
}

#[test]
fn each_wave_names_the_rows_that_it_ran() {
    let MadeUp { folder, trace, kernel, path, .. } = MadeUp::new(true);
    folder.write("run_5_shader_engine_1_1.att", &trace);
    folder.write("run_5_shader_engine_0_2.att", &trace);
    let said = folder.wavetank(EXPORT).exits(0);
    assert_eq!((said.out, said.err), (format!("{OUT}\nout/ui_output_agent_5_dispatch_2\n"), String::new()));
    let csv = fs::read_to_string(folder.path("out/stats_ui_output_agent_5_dispatch_1.csv")).unwrap();
    assert_eq!(csv, folder.wavetank("trace stats . --dispatch 1").exits(0).out);

    let (index, code) = (read(&folder, "filenames"), read(&folder, "code"));
    let wave = &read(&folder, "se1_sm0_sl3_wv1")["wave"];
    assert_eq!(
        index["wave_filenames"]["1"]["0"]["3"]["1"],
        json!(["se1_sm0_sl3_wv1.json", wave["begin"], wave["end"]])
    );
    assert_eq!((&index["gfxip"], &index["gfxv"]), (&json!(11), &json!("navi")));
    assert_eq!(code["code"][0][0], format!("; {kernel}"));
    let row = |number: &Value| &code["code"][number.as_u64().unwrap() as usize];
    let ran = wave["instructions"].as_array().unwrap().iter().map(|entry| (&row(&entry[4])[5], &row(&entry[4])[6]));
    assert!(
        ran.map(|(address, hits)| (address.as_u64().unwrap(), hits.as_u64().unwrap()))
            .eq(path.iter().map(|&at| (at, 4)))
    );

    let first_wait = &wave["waitcnt"][0];
    assert!(row(&first_wait[0])[0].as_str().unwrap().starts_with("s_waitcnt lgkmcnt(0)"), "{first_wait}");
    assert!(row(&first_wait[1][0][0])[0].as_str().unwrap().starts_with("s_load"), "{first_wait}");

    let occupancy = read(&folder, "occupancy");
    assert_eq!(occupancy["1"][0], json!([20, 0, 0, 3, 1, 1, 1, 2, 0, 0, 0]));
    assert_eq!(occupancy["dispatches"], json!({"0": "0 / 0x0", "1": kernel}));
    assert_eq!(occupancy["events"]["0"][0]["code_object_id"], 2);
    assert_eq!(occupancy["events"]["0"][1]["kernel_name"], kernel);
}

#[test]
fn counters_shader_data_and_the_other_simd_get_files() {
    let folder = Folder::new();
    let mut writer = TokenWriter::new(Header::new(Generation::Gfx11));
    write(
        &mut writer,
        &[(Kind::ShaderDataShort, &[(Field::Cu, 4), (Field::Data, 9)]), (Kind::Inst, &[(Field::Code, 82)])],
    );
    writer.write_realtime(30, 777).unwrap();
    folder.write(TRACE, writer.finish());
    folder.wavetank(EXPORT).exits(0);
    assert_eq!(read(&folder, "shaderdata_0_0")["records"], json!([[10, 9, 4, 0, 0, 1]]));
    assert_eq!(read(&folder, "other_simd_se0_0")["instructions"], json!([[20, 3, 5]]));
    assert_eq!(read(&folder, "filenames")["other_simd_filenames"], json!({"0": [["other_simd_se0_0.json", 20, 23]]}));
    assert_eq!(read(&folder, "realtime")["SE0"], json!([[30, 777]]));

    let mut writer = TokenWriter::new(Header::new(Generation::Gfx9));
    write(&mut writer, &[(Kind::Perf, &[(Field::Counter1, 6)])]);
    folder.write(TRACE, writer.finish());
    folder.wavetank(EXPORT).exits(0);
    assert_eq!(read(&folder, "se0_perfcounter"), json!({"data": [[40, 0, 6, 0, 0, 0, 0]]}));
    assert_eq!(read(&folder, "filenames")["counter_names"][3], "counter_3");
    folder.wavetank(&format!("{EXPORT} --counters A,B")).exits(0);
    assert_eq!(read(&folder, "filenames")["counter_names"], json!(["A", "B"]));
}

#[test]
fn the_source_files_that_are_at_hand_are_copied() {
    let MadeUp { folder, .. } = MadeUp::new(true);
    folder.wavetank(EXPORT).exits(0);
    let code = read(&folder, "code");
    let mut places = code["code"].as_array().unwrap().iter().flat_map(|row| row[3].as_str().unwrap().split(" -> "));
    let source = places.find_map(|place| Some(&place[..place.find("demo.hip:")? + "demo.hip".len()])).unwrap();
    assert!(!source.starts_with('/') && !source.contains(".."), "{source}");
    folder.write(source, "the text");
    folder.wavetank(EXPORT).exits(0);
    assert_eq!(read(&folder, "snapshots").pointer(&format!("/{source}")).unwrap(), "source_0_demo.hip");
    assert_eq!(fs::read_to_string(folder.path(&format!("{OUT}/source_0_demo.hip"))).unwrap(), "the text");
}

#[test]
fn runs_get_folders_of_their_own() {
    let MadeUp { folder, trace, .. } = MadeUp::new(true);
    folder.write(&format!("host/{TRACE}"), trace);
    let said = folder.wavetank(EXPORT).exits(0);
    assert_eq!(said.out, "out/host_run/ui_output_agent_5_dispatch_1\nout/run/ui_output_agent_5_dispatch_1\n");
}

#[test]
fn a_damaged_capture_gives_what_it_can() {
    let MadeUp { folder, trace, path, .. } = MadeUp::new(true);
    folder.write(TRACE, &trace[..trace.len() - 20]);
    fs::remove_file(folder.path(CODE)).unwrap();
    let said = folder.wavetank(EXPORT).exits(0);
    for warning in ["--att-buffer-size", "code object 2 is missing", "lower bounds"] {
        assert!(said.err.contains(warning), "{}", said.err);
    }
    assert_eq!(read(&folder, "se0_sm0_sl3_wv0")["num_insts"], path.len());

    folder.write("run_5_shader_engine_1_1.att", "not a trace at all");
    folder.write("run_5_shader_engine_0_2.att", "not a trace at all");
    let said = folder.wavetank(EXPORT).exits(1);
    assert!(said.err.contains("run_5_shader_engine_1_1.att: offset 0: not a thread trace"), "{}", said.err);
    assert_eq!(said.out, format!("{OUT}\n"));
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let MadeUp { folder, .. } = MadeUp::new(true);
    folder.wavetank(&format!("trace export . --format rocprofv3 -o {CODE}")).fails(1, "cannot write run_gfx1100");
    for name in ["se0_sm0_sl3_wv0.json", "code.json"] {
        folder.write(&format!("{OUT}/{name}/in the way"), "");
        folder.wavetank(EXPORT).fails(1, &format!("cannot write {OUT}/{name}"));
        fs::remove_dir_all(folder.path("out")).unwrap();
    }
    folder.wavetank("trace export . --format csv -o out").fails(2, "rocprofv3");
}
