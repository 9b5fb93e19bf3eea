//! The drop-in decoder, through a C program built with the header and the library that `trace library` gives.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use wavetank_trace::scan::Chunk;
use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::wave::Registers;
use wavetank_trace::{Generation, Header};

use super::{CODE, END, FLUSH, LOAD_ADDRESS, MadeUp, START, TRACE, announce, launch, write};
use crate::{Expect, Folder};

static CLIENT: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Folder::new().wavetank("trace library").exits(0).out.trim_end().to_owned();
    let client = Path::new(env!("CARGO_TARGET_TMPDIR")).join("decoder-client");
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-Wall", "-Wpedantic", "-Werror", "-pthread", "-I", &library, "-L", &library, "-o"]);
    cc.arg(&client).arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/trace_tools/client.c"));
    cc.args(["-lrocprof-trace-decoder", "-Xlinker", "-rpath", "-Xlinker", &library]).exits(0);
    client
});

#[track_caller]
fn client(folder: &Folder, arguments: &str) -> String {
    let said = Command::new(&*CLIENT).current_dir(folder.path("")).args(arguments.split(' ')).exits(0);
    assert_eq!(said.err, "");
    said.out
}

/// A wave that goes twice round the client's loop, among records of every other kind that gfx12 has.
fn loop_trace(entry: u64) -> Vec<u8> {
    let mut writer = TokenWriter::new(Header::new(Generation::Gfx12));
    announce(&mut writer);
    launch(&mut writer, entry);
    write(&mut writer, &[START, (Kind::WaveReady, &[(Field::Mask, 8)])]);
    for code in [1, 10, 3, 10, 4, 82] {
        write(&mut writer, &[(Kind::Inst, &[(Field::Slot, 3), (Field::Code, code)])]);
    }
    let data = [(Field::Sa, 1), (Field::Simd, 2), (Field::Slot, 3), (Field::Data, 99), (Field::Trap, 1)];
    write(&mut writer, &[(Kind::ShaderDataShort, &data), END, FLUSH]);
    writer.write_realtime(130, 777).unwrap();
    writer.finish()
}

const LOOP_RECORDS: &str = "\
gfxip 12 0
event 40 0 7 0 0 0 2 0
dispatch 80 10 1 2 3 8 24 128 512 64 2 1 0 0 2 256
event 40 120 1 1 2 1 0 0
occupancy 2 256 20 0 0 3 1 1 2 0 0 0
occupancy 2 256 110 0 0 3 0 0 0 0 0 0
realtime 130 777
data 100 99 128 2 3 3
other 24 90 3 0 5
wave 64 0 0 3 0 18 0 0 20 110
inst 1 30 10 11 2 256
inst 6 50 0 1 2 264
inst 7 60 0 1 2 272
inst 6 70 0 1 2 264
inst 8 80 0 1 2 272
inst 11 81 0 29 2 276
state 1 10
state 4 10
state 2 70
frequency 100000000
status 0
";

#[test]
fn both_versions_of_the_interface_stitch_on_the_clients_text() {
    let folder = Folder::new();
    folder.write("loop", loop_trace(0x100));
    assert_eq!(client(&folder, "stateless loop"), LOOP_RECORDS);
    assert_eq!(client(&folder, "callbacks loop"), LOOP_RECORDS);
    assert!(client(&folder, "dump loop").contains("\n110 WAVE_END|"));
}

#[test]
fn the_fields_of_mi400_and_gfx9_are_where_the_header_says() {
    let folder = Folder::new();
    folder.write("mi400", b"\x91\x62\x09\0\0\0\0\0\xd1\x00\x3a\xbc\x8b\x62\x14\x62\x82\x42\x06\x41\x5e\x0a");
    let records = client(&folder, "stateless mi400");
    assert!(records.contains("\noccupancy 0 0 2 130 3 5 1 1 2 1 17 7\n"), "{records}");
    assert!(records.contains("\nwave 64 130 3 5 0 18 17 7 2 6\n"), "{records}");

    let mut writer = TokenWriter::new(Header::new(Generation::Gfx9));
    let sample =
        [(Field::Cu, 5), (Field::Bank, 1), (Field::Counter0, 11), (Field::Counter1, 12), (Field::Counter3, 14)];
    write(&mut writer, &[(Kind::Perf, &sample)]);
    writer.write_loss(80).unwrap();
    folder.write("gfx9", writer.finish());
    let records = "gfxip 9 0\nevent 40 80 6 0 0 0 0 0\ninfo 1\ncounters 20 11 12 0 14 5 1\nstatus 0\n";
    assert_eq!(client(&folder, "stateless gfx9"), records);
}

#[test]
fn some_records_come_once_in_a_call_and_a_bad_buffer_ends_it() {
    let folder = Folder::new();
    let trace = loop_trace(0x200);
    folder.write("lost", &trace);
    folder.write("short", &trace[..trace.len() - 30]);
    folder.write("text", "not a trace at all");
    let records = client(&folder, "stateless lost lost short short text lost");
    let count = |start| records.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!(
        ["gfxip", "frequency", "info 2", "info 3", "wave", "status 4"].map(count),
        [1, 1, 1, 1, 4, 1],
        "{records}"
    );
}

#[test]
fn a_loaded_code_object_serves_with_or_without_markers() {
    for (has_markers, id, base) in [(true, 2, 0), (false, 0, LOAD_ADDRESS)] {
        let MadeUp { folder, path, .. } = MadeUp::new(has_markers);
        let records = client(&folder, &format!("code {TRACE} {CODE} {LOAD_ADDRESS}"));
        let pcs =
            records.lines().filter(|line| line.starts_with("inst")).map(|line| line.splitn(6, ' ').last().unwrap());
        let expected: Vec<_> = path.repeat(2).iter().map(|address| format!("{id} {}", base + address)).collect();
        assert_eq!(pcs.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn chunks_are_scanned_on_two_threads_and_cut() {
    let MadeUp { folder, trace, entry, .. } = MadeUp::new(true);
    let whole = Chunk::first(&trace).unwrap();
    let span = whole.dispatch_spans()[1].clone();
    let records = client(&folder, &format!("chunks {TRACE} {} 16 cut", span.start - 16));
    assert_eq!(records, format!("dispatch 80 0 1 2 3 8 24 128 512 64 2 1 0 16 2 {entry}\nevent 40 0 1 1 2 1 0 30\n"));
    assert_eq!(fs::read(folder.path("cut")).unwrap(), whole.cut(Registers::default(), span));
}

#[test]
fn wrong_calls_and_damaged_traces_get_statuses() {
    let folder = Folder::new();
    let mut trace = loop_trace(0x100);
    folder.write("loop", &trace);
    assert_eq!(client(&folder, "misuse loop"), "");
    for generation in Generation::ALL {
        trace[..Header::SIZE].copy_from_slice(&Header::new(generation).to_bytes());
        folder.write("loop", &trace);
        assert_eq!(client(&folder, "damage loop"), "");
    }
}
