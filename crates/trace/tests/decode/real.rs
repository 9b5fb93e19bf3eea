//! Captures from real GPUs, against what AMD's and tinygrad's decoders made of them.
//!
//! `$WAVETANK_TEST_TRACES` has a folder for each capture, with its traces and an `expected` folder but no code objects.
//! `$WAVETANK_TEST_CAPTURES` has the same with the code objects.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wavetank_trace::capture::{Capture, Selection};
use wavetank_trace::stats::{Stats, Tally, Totals};
use wavetank_trace::stitch::Line;
use wavetank_trace::token::{Kind, Tokens};
use wavetank_trace::wave::{Category, EventKind, LoadedObject, Options, Pc};

use crate::{damage, decode, entries, rounds, timeline};

/// The captures in the folder that `variable` names, whose own names contain `part`.
pub fn captures(variable: &str, part: &str) -> Vec<PathBuf> {
    let folder = std::env::var_os(variable).unwrap_or_else(|| panic!("`cargo xtask test` sets {variable}"));
    let mut found: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    found.retain(|capture| capture.join("expected").is_dir() && name(capture).contains(part));
    found.sort();
    assert!(!found.is_empty(), "no capture is called *{part}*");
    found
}

fn traces(part: &str) -> Vec<PathBuf> {
    captures("WAVETANK_TEST_TRACES", part)
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// The files under `folder` whose names contain `part`.
fn files(folder: &Path, part: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.is_file() && name(path).contains(part)).collect()
}

fn read(path: &Path) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    if name(path).ends_with(".gz") {
        flate2::read::GzDecoder::new(&std::mem::take(&mut bytes)[..]).read_to_end(&mut bytes).unwrap();
    }
    bytes
}

/// The name and the first bytes of every real trace. An unoptimised build would take minutes over all of the longest.
pub fn trace_starts() -> impl Iterator<Item = (String, Vec<u8>)> {
    traces("").into_iter().flat_map(|capture| files(&capture, ".att")).map(|file| {
        let mut bytes = read(&file);
        bytes.truncate(500_000);
        (file.display().to_string(), bytes)
    })
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&read(path)).unwrap()
}

type Row = BTreeMap<String, String>;

fn read_csv(path: &Path) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

fn pc(row: &Row) -> Pc {
    Pc { code_object: row["CodeObj"].parse().unwrap(), address: row["Vaddr"].parse().unwrap() }
}

/// Compares the rows that were hit, in the columns named, but not those of the mnemonics in `skipped`.
fn compare(
    what: &Path,
    totals: &BTreeMap<Pc, Totals>,
    expected: &[Row],
    columns: &[&str],
    skipped: impl Fn(Pc) -> bool,
) {
    let figure = |totals: &Totals, column: &str| match column {
        "Hitcount" => totals.hits.to_string(),
        "Latency" => totals.latency.to_string(),
        "Stall" => totals.stall.to_string(),
        _ => totals.idle.to_string(),
    };
    let mut got: BTreeMap<Pc, Vec<_>> = totals
        .iter()
        .map(|(&pc, totals)| (pc, columns.iter().map(|column| figure(totals, column)).collect()))
        .collect();
    for row in expected.iter().filter(|row| row["Hitcount"] != "0" && !skipped(pc(row))) {
        let wanted = columns.iter().map(|&column| row[column].clone()).collect();
        assert_eq!(got.remove(&pc(row)), Some(wanted), "{}: {row:?}", what.display());
    }
    assert_eq!(got.into_keys().find(|&pc| !skipped(pc)), None, "{}", what.display());
}

#[test]
#[ignore = "needs the captures"]
fn captures_give_their_known_figures() {
    for folder in captures("WAVETANK_TEST_CAPTURES", "") {
        let answer = read_json(&folder.join("expected/answer.json"));
        let [columns, skip] = ["columns", "skip"]
            .map(|key| answer[key].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect::<Vec<_>>());
        for (dispatch, table) in answer["dispatches"].as_object().unwrap() {
            let capture = Capture::open(&folder, &Selection { run: None, dispatch: dispatch.parse().ok() }).unwrap();
            let stats = Stats::of(&capture, &|_| {}).unwrap();
            assert!(stats.checkup.failures.is_empty(), "{:?}", stats.checkup.failures);
            let skipped =
                |pc| skip.contains(&capture.code().instruction(pc).unwrap().map_or("", |found| found.mnemonic()));
            if let Some(table) = table.as_str() {
                compare(&folder, &stats.totals, &read_csv(&folder.join(table)), &columns, skipped);
            }
        }
    }
}

/// The kernel has no branch, so each wave runs each instruction once. AMD's decoder loses its place in it.
#[test]
#[ignore = "needs the captures"]
fn barrier_waits_that_are_traced_after_all_are_counted_once() {
    let folder = &captures("WAVETANK_TEST_CAPTURES", "gfx1201-tinygrad-wave-sync")[0];
    let capture = Capture::open(folder, &Selection::default()).unwrap();
    let stats = Stats::of(&capture, &|_| {}).unwrap();
    assert_eq!(stats.checkup.warnings, []);
    assert_eq!(stats.totals.values().map(|totals| totals.hits).collect::<Vec<_>>(), [64; 29]);
}

/// With no code objects, the expected listing itself is the program.
#[test]
#[ignore = "needs the traces"]
fn traces_stitched_to_amds_listings_give_its_figures() {
    for folder in traces("-amd-").into_iter().chain(traces("gfx950-tinygrad-gemm")) {
        // Only one dispatch of each capture has instructions.
        let tables = [files(&folder, "compare_"), files(&folder, "stats.csv")].concat();
        let expected = tables.iter().map(|table| read_csv(table)).max_by_key(Vec::len).unwrap();
        let listing: BTreeMap<Pc, &str> = expected.iter().map(|row| (pc(row), row["Instruction"].as_str())).collect();
        let mut tally = Tally::new(|generation, pc: Pc| {
            let mut lines = listing.range(pc..);
            let (_, text) = lines.next().filter(|(at, _)| **at == pc)?;
            Line::from_text(
                generation,
                pc,
                text,
                lines.next().map_or(4, |(next, _)| next.address.wrapping_sub(pc.address)),
            )
        });
        let loaded = files(&folder, "code_objects.json").into_iter().map(|file| {
            let address = u64::from_str_radix(&read_json(&file)[0]["load_address"].as_str().unwrap()[2..], 16).unwrap();
            LoadedObject { id: 1, address, size: 1 << 20 }
        });
        let options = Options { loaded: loaded.collect(), ..Options::default() };
        for trace in files(&folder, ".att") {
            tally.add(&read(&trace), &options, &|_| {}).unwrap();
        }
        compare(&folder, &tally.totals().collect(), &expected, &["Hitcount", "Latency", "Stall", "Idle"], |_| false);
    }
}

#[test]
#[ignore = "needs the traces"]
fn tokens_and_waves_are_those_that_tinygrad_and_amd_found() {
    for folder in traces("tinygrad") {
        let (mut kinds, mut waves) = (BTreeMap::<Kind, u64>::new(), Vec::new());
        for file in files(&folder, ".att") {
            let trace = read(&file);
            Tokens::new(&trace).unwrap().for_each(|token| *kinds.entry(token.kind).or_default() += 1);
            waves.extend(decode(&trace).waves.iter().map(|wave| {
                format!("{} {} {} {} {}", name(&file), wave.location.simd, wave.location.slot, wave.begin, wave.end)
            }));
        }
        let tinygrad = read_json(&folder.join("expected/tinygrad.json"));
        let count = |kind| json!(kinds.get(&kind).unwrap_or(&0));
        assert_eq!(
            [count(Kind::WaveStart), count(Kind::WaveEnd)],
            [&tinygrad["wave_starts"], &tinygrad["wave_ends"]].map(Value::clone)
        );
        assert_eq!(kinds.get(&Kind::Unknown), None, "{}", folder.display());
        let row = |row: &Row| ["file", "simd", "slot", "begin", "end"].map(|column| row[column].as_str()).join(" ");
        let mut expected: Vec<_> =
            files(&folder, "waves.csv").iter().flat_map(|table| read_csv(table)).map(|found| row(&found)).collect();
        expected.sort();
        waves.sort();
        assert_eq!(waves, expected, "{}", folder.display());
    }
}

#[test]
#[ignore = "needs the traces"]
fn occupancy_realtime_and_timelines_are_those_that_rocprofv3_wrote() {
    for folder in traces("aster") {
        let [trace] = files(&folder, ".att").try_into().unwrap();
        let (records, written) = (decode(&read(&trace)), |file: &str| read_json(&files(&folder, file)[0]));
        let occupancy = records
            .occupancy
            .iter()
            .map(|r| json!([r.time, r.location.cu, r.location.simd, r.location.slot, u8::from(r.start), 1]));
        assert_eq!(Value::from_iter(occupancy), written("occupancy.json")["0"]);
        assert_eq!(
            Value::from_iter(records.realtime.iter().map(|r| json!([r.time, r.realtime]))),
            written("realtime.json")["SE0"]
        );
        for wave in &records.waves {
            let theirs = written(&format!("se0_sm{}_sl{}_wv0.json", wave.location.simd, wave.location.slot));
            // That version of AMD's decoder differs from the first barrier on, and in `s_endpgm`.
            let ours = wave.entries.iter().take_while(|entry| entry.category != Category::Message);
            for (entry, theirs) in ours.zip(theirs["wave"]["instructions"].as_array().unwrap()) {
                assert_eq!(
                    [entry.time, entry.category as i64, entry.stall, entry.duration].map(Value::from),
                    theirs.as_array().unwrap()[..4]
                );
            }
            let first = json!([wave.timeline[0].state as u8, wave.timeline[0].cycles]);
            assert_eq!([&json!(wave.begin), &first], [&theirs["wave"]["begin"], &theirs["wave"]["timeline"][0]]);
        }
    }
}

#[test]
#[ignore = "needs the traces"]
fn a_gfx950_trace_in_detail() {
    let records = decode(&read(&files(&traces("gfx950-tinygrad-gemm")[0], "engine_0_")[0]));
    let [dispatch] = records.dispatches.try_into().unwrap();
    assert_eq!((dispatch.time, dispatch.offset, dispatch.entry_point.address), (496_080, 650, 0x2000_0200_7600));
    assert_eq!((dispatch.workgroup_size, dispatch.vgprs, dispatch.sgprs, dispatch.user_sgprs), ([16, 1, 1], 24, 16, 2));
    assert_eq!(records.occupancy.len(), 64);
    assert_eq!(records.events.iter().filter(|event| event.kind == EventKind::CsPartialFlush).count(), 5);
    let sums =
        records.waves.iter().map(|wave| wave.entries.iter().fold((0, 0), |(d, s), e| (d + e.duration, s + e.stall)));
    assert_eq!(sums.collect::<Vec<_>>(), [(2760, 2552), (2828, 2620), (2896, 2692), (3016, 2796)]);
    let (entries, timeline) = (entries(&records.waves[0]), timeline(&records.waves[0]));
    assert!(
        entries.starts_with("SMEM(496936,0,4)")
            && entries.contains("IMMED(496956,728,728) VALU(497684,0,4) VALU(497688,8,12)")
    );
    assert!(
        timeline.starts_with("IDLE 564, EXEC 20, WAIT 728, EXEC 4, STALL 8") && timeline.ends_with("EXEC 324, EXEC 4")
    );
}

#[test]
#[ignore = "needs the traces"]
fn damaged_real_traces_decode() {
    let mut small: Vec<_> = traces("").iter().flat_map(|folder| files(folder, ".att")).collect();
    small.retain(|file| (5000..100_000).contains(&file.metadata().unwrap().len()));
    for seed in 0..rounds(200) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut trace = read(rng.choice(&small).unwrap());
        damage::damage(rng, &mut trace);
        damage::survive(&trace);
    }
}
