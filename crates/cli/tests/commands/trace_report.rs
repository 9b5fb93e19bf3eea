//! `wavetank trace report`, `diff` and `export --format perfetto`: their flags, streams and exit codes.

use std::fs;

use serde_json::Value;
use wavetank_trace::{Generation, Header};

use crate::trace::{CODE, LOADED, TRACE, capture, finish, record};
use crate::{Expect, Folder};

fn json(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.wavetank(arguments).exits(0).out).unwrap()
}

#[test]
fn every_generation_gives_every_form() {
    for generation in [Generation::Gfx9, Generation::Gfx11, Generation::Gfx12] {
        let folder = capture(generation);
        let said = folder.wavetank("trace report run --html page.html").exits(0);
        assert!(said.out.starts_with("run: gfx") && said.out.contains("2 traced waves"), "{}", said.out);
        assert_eq!(said.err, "");
        assert!(fs::read_to_string(folder.path("page.html")).unwrap().starts_with("<!doctype html>"));

        let report = json(&folder, "trace report run --json");
        let stats = folder.wavetank("trace stats run").exits(0).out;
        let hits = stats.lines().skip(1).map(|row| row.split("\",").nth(1).unwrap().split(',').next().unwrap());
        let hits: u64 = hits.map(|hits| hits.parse::<u64>().unwrap()).sum();
        assert_eq!([&report["version"], &report["totals"]["hits"]], [1, hits]);

        let address = report["kernels"][0]["address"].as_u64().unwrap();
        let window = folder.wavetank(&format!("trace report run --around {address:#x} --context 2")).exits(0).out;
        assert!(window.contains(&format!("> {address:#x}")), "{window}");

        assert_eq!(folder.wavetank("trace export run --format perfetto -o run.pftrace").exits(0).out, "run.pftrace\n");
        assert!(fs::metadata(folder.path("run.pftrace")).unwrap().len() > 100);
    }
}

#[test]
fn a_threshold_or_a_limit_fails_with_66() {
    let folder = capture(Generation::Gfx11);
    let (mut slower, _) = record(Header::new(Generation::Gfx11), LOADED);
    slower.time += 400;
    folder.write(&TRACE.replace("run/", "slow/"), finish(slower));
    folder.write(&CODE.replace("run/", "slow/"), fs::read(folder.path(CODE)).unwrap());

    let cycles = &json(&folder, "trace diff run slow --json")["kernels"][0]["wave_cycles"];
    let [a, b] = ["a", "b"].map(|side| cycles[side].as_f64().unwrap());
    assert_eq!(b - a, 400.0);
    let growth = 100.0 * (b - a) / a;
    let said = folder.wavetank(&format!("trace diff run slow --threshold {}%", growth - 1.0)).exits(66);
    assert!(said.out.contains("Cycles a wave") && said.err.contains(&format!("takes {growth:.1}% longer")));
    folder.wavetank(&format!("trace diff run slow --threshold {}", growth + 1.0)).exits(0);
    folder.wavetank("trace diff slow run --threshold 0 --by duration --dispatch 1,1").exits(0);

    folder.wavetank(&format!("trace report run --limit wave-cycles={a}")).exits(0);
    let (_, closed) = std::io::pipe().unwrap();
    folder.wavetank(&format!("trace report slow --limit wave-cycles={a}")).stdout(closed).exits(66);
    assert!(folder.wavetank("trace report run --limit lds-conflicts=0").exits(1).err.contains("--profile"));
}

#[test]
fn what_cannot_be_done_is_named() {
    let folder = capture(Generation::Gfx11);
    folder.write("junk.att", "no trace at all");
    for (arguments, status, message) in [
        ("report run --kernel gemm", 1, "no kernel of run is called gemm; it has "),
        ("report run --dispatch 9", 1, "has no dispatch 9"),
        ("report run --around nowhere.hip:3", 1, "no instruction of the traced kernels is at nowhere.hip:3"),
        ("report run --html no/such/page.html", 1, "cannot write no/such/page.html"),
        ("report junk.att", 1, "not a thread trace"),
        ("export run --format perfetto -o run", 1, "cannot export to run"),
        ("diff run nothing", 1, "cannot read nothing"),
        ("report run --around here", 2, "expected FILE:LINE, LINE or 0xADDRESS"),
        ("report run --limit speed=3", 2, "the figures are wave-cycles, "),
        ("report run --source-map /app", 2, "expected FROM=TO"),
        ("diff run run --threshold nan", 2, "no number"),
    ] {
        folder.wavetank(&format!("trace {arguments}")).fails(status, message);
    }
    let said = folder.wavetank("trace diff run junk.att --threshold 5").exits(1);
    assert!(said.err.contains("the threshold cannot be checked"), "{}", said.err);
}
