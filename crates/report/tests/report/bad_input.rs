//! Captures that lack something, and names that could be taken for markup.

use std::fs;

use wavetank_report::diff::Diff;
use wavetank_report::model::State;
use wavetank_report::text;

use crate::made_up::{CODE, MadeUp, SUM, marked, usual, wave};
use crate::{assert_fits, assert_says, page, perfetto, report};

pub const NAME: &str = "=1+</script><img src=x onerror=alert(1)>,'a'";

/// A capture whose kernel, marker, path and source all try to get out of their text.
pub fn hostile() -> MadeUp {
    let body = marked(NAME).replace("s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(1) ; </script><!-- \"q\", \x1b[2J @@data@@");
    let code = MadeUp::assemble_as(NAME, "</script>,=b.s", &body, &["-g"]);
    code.record(usual);
    code
}

#[test]
#[ignore = "needs LLVM"]
fn names_paths_and_sources_stay_text() {
    let code = hostile();
    let report = report(code.path());
    let json: serde_json::Value = serde_json::from_str(&serde_json::to_string(&report).unwrap()).unwrap();
    assert_eq!([&json["kernels"][0]["name"], &json["kernels"][0]["markers"][0]["name"]], [NAME; 2]);
    assert_eq!(json["files"][0]["path"], code.source.to_str().unwrap());
    assert_fits(&text::summary(&report));
    assert_fits(&Diff::of(&report, &report).text());
    let page = page(code.path());
    assert_eq!(
        (page.matches("</script").count(), page.matches("<img").count(), page.matches("<!--").count()),
        (2, 0, 0)
    );
    assert!(perfetto::export(code.path(), &[]).iter().any(|event| event.name == NAME));
}

#[test]
#[ignore = "needs LLVM"]
fn without_code_the_time_is_still_split() {
    let code = MadeUp::assemble(SUM);
    fs::remove_file(code.record(usual).join(CODE)).unwrap();
    let report = report(code.path());
    assert_eq!((report.totals.hits, report.kernels[0].spent(State::Wait, None).0), (0, 8008));
    let summary = text::summary(&report);
    assert_says(&summary, "code object 3 is missing");
    assert_says(&summary, "there are no loops, lines or instructions");
    assert_says(&Diff::of(&report, &report).text(), "only the totals can be compared");
}

#[test]
#[ignore = "needs LLVM"]
fn a_report_says_that_lines_packets_or_waves_are_missing() {
    let code = MadeUp::assemble_as("sum", "sum.s", SUM, &[]);
    assert_says(&text::summary(&report(code.record(usual))), "the code has no line table. Compile it with -g");

    let mut recorder = code.launch(0);
    wave(&mut recorder, 0, &code.course(0, 2), usual);
    recorder.writer.write_loss(recorder.time).unwrap();
    assert_says(&text::summary(&report(code.save(1, recorder))), "lower bounds - the hardware dropped packets 1 time");

    let summary = text::summary(&report(code.save(1, code.launch(0))));
    assert_says(&summary, "no instruction was traced in dispatch 1");
    assert_says(&summary, "No wave of any kernel is in the traces");
}

#[test]
#[ignore = "needs LLVM"]
fn no_damage_makes_a_report_panic() {
    let code = MadeUp::assemble(&marked("outer"));
    let (whole, sound) = (report(code.record(usual)), fs::read(code.trace(1)).unwrap());
    for seed in 0..std::env::var("WAVETANK_TEST_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap()) {
        let (mut random, mut trace) = (fastrand::Rng::with_seed(seed), sound.clone());
        for _ in 0..1 << random.u32(0..7) {
            trace[random.usize(8..sound.len())] = random.u8(..);
        }
        fs::write(code.trace(1), trace).unwrap();
        let damaged = report(code.path());
        assert_fits(&text::summary(&damaged));
        assert_fits(&Diff::of(&whole, &damaged).text());
        perfetto::export(code.path(), &[]);
        page(code.path());
    }
}
