//! `wavetank trace stats` and `trace tokens`, on made-up traces of one of the demo's kernels.

#[path = "../../../trace/tests/decode/recorder.rs"]
mod recorder;

use std::fs;
use std::io::{Cursor, Write};

use recorder::Recorder;
use wavetank_isa::Decoder;
use wavetank_object::CodeObject;
use wavetank_trace::stitch::Class;
use wavetank_trace::token::{Field, Kind};
use wavetank_trace::wave::{Category, LoadedObject};
use wavetank_trace::{Generation, Header};

use crate::{BUNDLE, Expect, Folder};

pub const TRACE: &str = "run/host/77_5_shader_engine_0_1.att";
pub const CODE: &str = "run/host/77_gfx_code_object_id_3.out";
pub const LOADED: LoadedObject = LoadedObject { id: 3, address: 0x7f12_0000_0000, size: 1 << 20 };

fn code(generation: Generation) -> CodeObject {
    wavetank_object::code_objects(BUNDLE, None).unwrap().into_iter().find(|object| generation.runs(object)).unwrap()
}

/// Two waves run through the first kernel and take no branch. Gives the trace so far, and the addresses that ran.
pub fn record(header: Header, loaded: LoadedObject) -> (Recorder, Vec<u64>) {
    let object = code(header.generation());
    let kernel = &object.kernels().unwrap()[0];
    let decoder = Decoder::new(object.target().processor, kernel.descriptor.wave_size());
    let (mut recorder, mut ran) = (Recorder::new(header, loaded, kernel.entry), Vec::new());
    (0..2).for_each(|slot| recorder.start(slot));
    for (offset, instruction) in decoder.decode_all(object.code_at(kernel.entry).unwrap()) {
        let category =
            match (instruction.unwrap().mnemonic(), Class::of(header.generation(), instruction.unwrap().mnemonic())) {
                ("s_endpgm", _) if header.generation() != Generation::Gfx9 => None,
                (_, Class::Plain(category)) => Some(category),
                (_, Class::Branch) => Some(Category::Next),
                (_, Class::Barrier | Class::BarrierWait) => Some(Category::Immed),
                _ => continue,
            };
        category.into_iter().for_each(|category| (0..2).for_each(|slot| recorder.run(slot, category)));
        ran.push(kernel.entry + offset as u64);
        if instruction.unwrap().mnemonic() == "s_endpgm" {
            break;
        }
    }
    (recorder, ran)
}

pub fn finish(mut recorder: Recorder) -> Vec<u8> {
    recorder.time += 100;
    (0..2).for_each(|slot| recorder.end(slot));
    recorder.writer.finish()
}

pub fn capture(generation: Generation) -> Folder {
    let folder = Folder::new();
    folder.write(TRACE, finish(record(Header::new(generation), LOADED).0));
    folder.write(CODE, code(generation).bytes());
    folder
}

/// The address and hit count of each instruction that ran.
fn hits(csv: &str) -> Vec<(u64, u64)> {
    let row = |line: &str| {
        let quoted: Vec<_> = line.split('"').collect();
        let field = |part: usize| quoted[part].split(',').nth(1).unwrap().parse().unwrap();
        (field(0), field(2))
    };
    csv.lines().skip(1).map(row).filter(|&(_, hits)| hits > 0).collect()
}

/// What `trace stats` prints when it has nothing to warn of.
fn clean_stats(folder: &Folder, arguments: &str) -> String {
    let said = folder.wavetank(&format!("trace stats {arguments}")).exits(0);
    assert_eq!(said.err, "");
    said.out
}

#[track_caller]
fn warns(folder: &Folder, messages: &[&str]) -> String {
    let said = folder.wavetank("trace stats run").exits(0);
    for message in messages {
        assert!(said.err.contains(message), "expected {message:?} in:\n{}", said.err);
    }
    said.out
}

#[test]
fn stats_count_each_instruction_of_each_dispatch() {
    for generation in [Generation::Gfx9, Generation::Gfx11, Generation::Gfx12] {
        let (folder, ran) = (capture(generation), record(Header::new(generation), LOADED).1);
        let each = |hits: u64| ran.iter().map(|&address| (address, hits)).collect::<Vec<_>>();
        for name in ["run/host/77_5_shader_engine_1_1.att", "run/host/77_5_shader_engine_0_2.att"] {
            fs::copy(folder.path(TRACE), folder.path(name)).unwrap();
        }
        let csv = clean_stats(&folder, "run");
        let symbol = code(generation).kernels().unwrap()[0].name.clone();
        let start = format!(
            "\"CodeObj\",\"Vaddr\",\"Instruction\",\"Hitcount\",\"Latency\",\"Stall\",\"Idle\",\"Source\"\n3,{},\"; {symbol}\",0,0,0,0,",
            ran[0]
        );
        assert!(csv.starts_with(&start), "{csv}");
        assert_eq!(hits(&csv), each(6));
        assert_eq!(hits(&clean_stats(&folder, "run --dispatch 1")), each(4));
        assert_eq!(hits(&clean_stats(&folder, TRACE)), each(2));
        folder.wavetank("trace stats run --dispatch 7").fails(1, "run has no dispatch 7; it has 1, 2");
    }
}

fn tar_gz(members: &[(&str, u64, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for &(name, size, contents) in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(size);
        header.set_cksum();
        archive.append(&header, contents).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn zip(members: &[(&str, u64, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, _, contents) in members {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn archives_give_what_their_folders_do_and_stay_in_a_temporary_folder() {
    let folder = capture(Generation::Gfx11);
    let [trace, code] = [TRACE, CODE].map(|name| fs::read(folder.path(name)).unwrap());
    let members = [(TRACE, &trace[..]), (CODE, &code), ("__MACOSX/run/host/._77_5_shader_engine_0_1.att", b"litter")];
    let members = members.map(|(name, contents)| (name, contents.len() as u64, contents));
    fs::create_dir(folder.path("tmp")).unwrap();
    let stats = |archive: Vec<u8>| {
        folder.write("archive", archive);
        let mut command = folder.wavetank("trace stats archive");
        command.env("TMPDIR", folder.path("tmp"));
        command
    };
    for pack in [tar_gz, zip] {
        assert_eq!(stats(pack(&members)).exits(0).out, clean_stats(&folder, "run"));
        stats(pack(&[("../escaped.att", 1, b"x")]))
            .fails(1, "archive is refused: its member ../escaped.att points outside");
        stats(pack(&members)[..200].to_vec()).fails(1, "cannot read archive: ");
        stats(pack(&[("a/bad.att", 9, b"not trace")])).fails(1, "archive/a/bad.att: offset 0: not a thread trace");
        let manifest = br#"[{"id": 1, "file": "../../run/x", "load_address": 0}]"#;
        stats(pack(&[members[0], ("code_objects.json", manifest.len() as u64, manifest)]))
            .fails(1, "outside the archive");
    }
    stats(tar_gz(&[("huge.att", 17 << 30, b"")])).fails(1, "it unpacks to over 16 GiB");
    assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_compressed_trace_reads_as_the_trace_does() {
    let folder = capture(Generation::Gfx11);
    let said = |command: &str, path: &str| folder.wavetank(&format!("trace {command} {path}")).exits(0).out;
    let expected = ["stats", "tokens", "scan"].map(|command| (command, said(command, TRACE)));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&fs::read(folder.path(TRACE)).unwrap()).unwrap();
    let (name, compressed) = (format!("{TRACE}.gz"), gzip.finish().unwrap());
    folder.write(&name, &compressed);
    assert_eq!(clean_stats(&folder, "run"), expected[0].1, "a trace that is there in both forms counts once");

    fs::remove_file(folder.path(TRACE)).unwrap();
    assert_eq!(clean_stats(&folder, "run"), expected[0].1);
    for (command, expected) in expected {
        assert_eq!(said(command, &name), expected);
    }
    folder.write(&name, &compressed[..40]);
    folder.wavetank("trace stats run").fails(1, &format!("cannot read {name}: "));
    folder.write("renamed.gz", compressed);
    folder.wavetank("trace stats renamed.gz").fails(1, "renamed.gz: it holds no tar archive");
}

#[test]
fn damage_is_not_blamed_on_the_settings_of_the_capture() {
    let folder = capture(Generation::Gfx11);
    let mut recorder = record(Header::new(Generation::Gfx11), LOADED).0;
    recorder.writer.write_loss(recorder.time).unwrap();
    recorder.run(9, Category::Valu);
    folder.write(TRACE, [&recorder.writer.finish()[..], &[0x77; 8]].concat());
    let said = folder.wavetank("trace stats run").exits(0).err;
    for message in ["so the file is damaged", "The damage is the likely cause", "lower bounds"] {
        assert!(said.contains(message) && !said.contains("--att-"), "{said}");
    }
}

#[test]
fn load_addresses_can_come_from_json() {
    let folder = capture(Generation::Gfx12);
    let expected = clean_stats(&folder, "run");
    folder.write(TRACE, finish(record(Header::new(Generation::Gfx12), LoadedObject { size: 0, ..LOADED }).0));
    assert_eq!(
        hits(&warns(
            &folder,
            &["nothing says which code object was loaded at GPU address 0x7f12", "code_objects.json"]
        )),
        []
    );

    let LoadedObject { address, size, .. } = LOADED;
    let object = format!(r#"{{"code_object_id": 3, "load_delta": {address}, "load_size": {size}}}"#);
    let results = folder
        .write("run/host/77_results.json", format!(r#"{{"rocprofiler-sdk-tool": [{{"code_objects": [{object}]}}]}}"#));
    assert_eq!(clean_stats(&folder, "run"), expected);

    fs::remove_file(results).unwrap();
    fs::rename(folder.path(CODE), folder.path("run/kernel.out")).unwrap();
    let list = |address: &str| {
        folder.write(
            "run/code_objects.json",
            format!("\u{feff}[{{\"id\": 3, \"file\": \"kernel.out\", \"load_address\": {address}}}]\r\n"),
        )
    };
    for spelling in [format!("\"{address:#x}\""), format!("\"{address:#X}\""), address.to_string()] {
        list(&spelling);
        assert_eq!([clean_stats(&folder, "run"), clean_stats(&folder, TRACE)], [expected.as_str(); 2]);
    }
    list("\"7000\"");
    folder
        .wavetank("trace stats run")
        .fails(1, "cannot use run/code_objects.json: the load address \"7000\" is neither");
}

#[test]
fn two_programs_in_one_folder_are_not_mixed_up() {
    let folder = capture(Generation::Gfx11);
    let expected = clean_stats(&folder, "run");
    folder.write("run/host/88_5_shader_engine_0_1.att", finish(record(Header::new(Generation::Gfx9), LOADED).0));
    folder.write("run/host/88_gfx_code_object_id_3.out", code(Generation::Gfx9).bytes());
    folder.wavetank("trace stats run").fails(1, "choose one run with --run: host/77, host/88");
    assert_eq!([clean_stats(&folder, "run --run host/77"), clean_stats(&folder, TRACE)], [expected.as_str(); 2]);
}

#[test]
fn a_run_that_traced_nothing_is_not_hidden_by_another() {
    let folder = capture(Generation::Gfx11);
    folder.write(
        "run/host/88_5_shader_engine_0_1.att",
        Recorder::new(Header::new(Generation::Gfx11), LOADED, 0).writer.finish(),
    );
    warns(&folder, &["no instruction was traced in dispatch 1"]);
}

#[test]
fn what_a_capture_lacks_is_told_with_a_remedy() {
    for generation in [Generation::Gfx9, Generation::Gfx11] {
        let (folder, header) = (capture(generation), Header::new(generation));
        let (whole, trace) = (clean_stats(&folder, "run"), fs::read(folder.path(TRACE)).unwrap());
        folder.write(TRACE, [&trace[..], &[0; 5000]].concat());
        assert_eq!(clean_stats(&folder, "run"), whole);

        folder.write(TRACE, &trace[..trace.len() - 25]);
        let cut =
            hits(&warns(&folder, &["ends with 2 waves still running", "Raise --att-buffer-size", "lower bounds"]));
        assert_eq!(cut[..3], hits(&whole)[..3]);

        let mut recorder = record(header, LOADED).0;
        recorder.writer.write_loss(recorder.time).unwrap();
        folder.write(TRACE, finish(recorder));
        assert_eq!(
            warns(&folder, &["dropped packets 1 time, first at cycle", "--att-simd-select", "lower bounds"]),
            whole
        );

        let mut recorder = Recorder::new(header, LOADED, 0);
        for kind in [Kind::WaveStart, Kind::WaveEnd] {
            recorder.write(kind, &[(Field::Cu, 5)]);
        }
        folder.write(TRACE, recorder.writer.finish());
        assert_eq!(
            hits(&warns(
                &folder,
                &["no instruction was traced in dispatch 1", " 5. Choose one of those with --att-target-cu"]
            )),
            []
        );

        folder.write(TRACE, &trace);
        let empty = folder.write("run/host/77_5_shader_engine_1_1.att", "");
        assert_eq!(warns(&folder, &["there are no tokens in run/host/77_5_shader_engine_1_1.att"]), whole);
        fs::remove_file(empty).unwrap();

        folder.write(CODE, code(Generation::Gfx12).bytes());
        warns(&folder, &["code object 3 is for gfx1201, and the trace is of", "the same run"]);
        folder.write(CODE, "not ELF");
        warns(&folder, &["could not be matched to code: run/host/77_gfx_code_object_id_3.out: "]);
        fs::remove_file(folder.path(CODE)).unwrap();
        warns(&folder, &["code object 3 is missing. Put the run's *_code_object_id_3.out beside the trace."]);
    }
}

#[test]
fn a_file_that_is_no_trace_fails_by_name_and_offset() {
    let folder = capture(Generation::Gfx9);
    let noise = [&Header::new(Generation::Gfx9).to_bytes()[..], &[0, 0, 0x06, 0x3c]].concat();
    for (contents, message) in [
        (&b"#include <hip/hip_runtime.h>"[..], "x.att: offset 0: not a thread trace"),
        (b"", "x.att: offset 0: the file is empty"),
        (b"\x11\x02\0", "x.att: offset 3: the file ends within"),
    ] {
        folder.write("x.att", contents);
        folder.wavetank("trace stats x.att").fails(1, message);
        folder.wavetank("trace tokens x.att").fails(1, message);
    }
    // The traces beside it are still counted.
    let whole = clean_stats(&folder, "run");
    folder.write("run/x.att", noise);
    let said = folder.wavetank("trace stats run").exits(1);
    assert!(said.out == whole && said.err.contains("run/x.att: offset 10: a token names wave slot 15"), "{}", said.err);

    folder.write("other/notes.txt", "");
    folder.wavetank("trace stats other").fails(1, "other holds no .att file");
    folder.wavetank("trace stats nowhere").fails(1, "cannot read nowhere");
}

#[test]
fn tokens_are_listed_with_offset_and_cycle() {
    let folder = Folder::new();
    folder.write("x.att", b"\x11\x01\0\0\0\0\0\0\x93\xd2\x6a");
    let out = folder.wavetank("trace tokens x.att").exits(0).out;
    let lines: Vec<_> = out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(lines[0] == "offset cycle gfx10 token" && lines[1].starts_with("0 0 HEADER TT Version:2"), "{out}");
    assert_eq!(lines[2..], ["8 2 VALU_INST w64h:0 wid:5 raw:0x293", "9.5 4 IMMEDONE wid:13 raw:0x6ad"]);
}
