//! `wavetank run --check`: each bug is named by its kind and its line, and each correct program is clean.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{GPUS, Outcome, compile, wavetank_run};

fn program(folder: &str) -> PathBuf {
    compile(format!("checker/{folder}/all.hip"), &GPUS, &["-O2", "-g", "-w", "-std=c++17"])
}

fn source(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checker").join(name)).unwrap()
}

/// Runs a case of a program, and gives its findings too.
fn run(program: &Path, gpu: &str, flags: &[&str], case: [&str; 2]) -> (Outcome, Vec<Value>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let outcome = Outcome::of(wavetank_run(gpu).args(flags).arg("--findings").arg(file.path()).arg(program).args(case));
    let report: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
    (outcome, report["findings"].as_array().unwrap().clone())
}

fn names(finding: &Value, kind: &str, file: &str, line: usize) -> bool {
    let mut frames = finding["sites"].as_array().unwrap().iter().flat_map(|site| site["stack"].as_array().unwrap());
    finding["kind"] == kind
        && frames.any(|frame| frame["file"].as_str().unwrap().ends_with(file) && frame["line"] == line)
}

/// What is wrong with the results of a case, whose bug is at some kinds and lines of a file.
fn judge(program: &Path, gpu: &str, case: &str, file: &str, bugs: &[(&str, usize)]) -> Vec<String> {
    let (fixed, findings) = run(program, gpu, &["--check"], [case, "fixed"]);
    let is_clean = fixed.status == 0 && fixed.stdout == "ok\n" && findings.is_empty();
    let mut problems =
        Vec::from_iter((!is_clean).then(|| format!("{case} on {gpu} is not clean:\n{}{}", fixed.stdout, fixed.stderr)));
    if let Some(&(first, _)) = bugs.first() {
        let (bug, findings) = run(program, gpu, &["--check"], [case, "bug"]);
        let is_named = bugs.iter().all(|&(kind, line)| findings.iter().any(|finding| names(finding, kind, file, line)));
        let fails = bug.status == 66 || first == "barrier-divergence";
        problems.extend((!is_named || !fails).then(|| format!("{case} on {gpu} lacks {bugs:?}:\n{}", bug.stderr)));
    }
    problems
}

#[test]
#[ignore = "needs the HIP SDK"]
fn one_bug_of_each_kind() {
    let (program, list) = (program("bugs"), source("bugs/each.h"));
    let files = Vec::from_iter(
        list.lines().filter_map(|line| line.strip_prefix("#include ")).map(|name| name.trim_matches('"')),
    );
    assert_eq!(files.len(), 10);
    let mut problems = Vec::new();
    for file in files {
        let (text, kind) = (source(&format!("bugs/{file}")), file.trim_end_matches(".hip"));
        let line = text.lines().position(|line| line.contains("// BUG")).unwrap() + 1;
        for gpu in text.lines().next().unwrap().split(' ').skip(2) {
            problems.extend(judge(&program, gpu, kind, file, &[(kind, line)]));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

fn cases(file: &str) {
    let (program, text) = (program("cases"), source(&format!("cases/{file}")));
    let (mut problems, mut marks, mut count) = (Vec::new(), Vec::new(), 0);
    for (number, line) in (1..).zip(text.lines()) {
        marks.extend(line.split_once("// BUG: ").map(|(_, mark)| (Vec::from_iter(mark.split(' ')), number)));
        if let Some(case) = line.strip_prefix("END(") {
            for gpu in GPUS {
                let here = marks.iter().filter(|(words, _)| words.len() == 1 || words.contains(&gpu));
                let bugs = Vec::from_iter(here.map(|(words, number)| (words[0], *number)));
                problems.extend(judge(&program, gpu, case.trim_end_matches(')'), file, &bugs));
            }
            (marks, count) = (Vec::new(), count + 1);
        }
    }
    assert!(count > 0 && problems.is_empty(), "{}", problems.join("\n"));
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs the HIP SDK"]
        fn $name() {
            cases(concat!(stringify!($name), ".h"));
        }
    )*};
}

files!(bounds control flags lds streams values waits);

#[test]
#[ignore = "needs the HIP SDK"]
fn a_seed_makes_the_wrong_answer_appear() {
    let (bugs, cases) = (program("bugs"), program("cases"));
    for (program, case) in
        [(&bugs, "global-race"), (&bugs, "missing-wait"), (&bugs, "lds-race"), (&cases, "transfer_read_too_soon")]
    {
        let says = |seed, form| run(program, "gfx942", &["--seed", seed], [case, form]).0.stdout;
        assert!(["1", "2", "3", "4"].iter().any(|seed| says(seed, "bug") == "wrong\n"), "{case}");
        assert_eq!(says("1", "fixed"), "ok\n", "{case}");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn findings_are_the_same_at_any_thread_count() {
    let findings =
        |threads| run(&program("cases"), "gfx1100", &["--check", "--threads", threads], ["last_block", "bug"]).1;
    let without_addresses =
        |findings: Vec<Value>| Vec::from_iter(findings.iter().map(|one| (one["sites"].clone(), one["count"].clone())));
    let one = without_addresses(findings("1"));
    assert!(!one.is_empty());
    assert_eq!(one, without_addresses(findings("5")));
}

#[test]
#[ignore = "needs the HIP SDK"]
fn filters_and_suppressions_leave_findings_out() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let suppress = |line| {
        let rule = format!(r#"{{"kind": "use-after-free", "file": "use-after-free.hip", "line": {line}}}"#);
        std::fs::write(file.path(), format!(r#"{{"version": 1, "suppressions": [{rule}]}}"#)).unwrap();
        format!("--suppressions={}", file.path().display())
    };
    let count = |flags: &[&str], case| run(&program("bugs"), "gfx942", flags, [case, "bug"]).1.len();
    assert_eq!(
        [count(&["--check", &suppress(12)], "use-after-free"), count(&["--check", &suppress(13)], "use-after-free")],
        [0, 1]
    );
    for (flag, expected) in [
        ("--check=hang,global-race", 1),
        ("--check=lds-race", 0),
        ("--check-kernel=*column_sums", 1),
        ("--check-kernel=column", 0),
        ("--check-dispatches=1-2", 1),
        ("--check-dispatches=2", 0),
    ] {
        assert_eq!(count(&[flag], "global-race").min(1), expected, "{flag}");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn sarif_and_the_dump_hold_the_evidence() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let flags = ["--check", "--dump", &format!("--sarif={}", file.path().display())];
    let (outcome, _) = run(&program("bugs"), "gfx1100", &flags, ["lds-race", "bug"]);
    // Work-item t holds t in v0, and the reduction has left the maximum, 355, at the start of LDS.
    let outcome = outcome.expect_status(66);
    assert!(outcome.stderr.contains("| LDS 0x0000     00000163"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("| v1 lane 0 "), "{}", outcome.stderr);
    let sarif: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&sarif["version"], &result["ruleId"], &result["level"]),
        (&"2.1.0".into(), &"lds-race".into(), &"error".into())
    );
    let places = [&result["locations"][0]["physicalLocation"], &result["relatedLocations"][0]["physicalLocation"]];
    assert_eq!(places[0]["artifactLocation"]["uri"], "tests/checker/bugs/lds-race.hip");
    assert_eq!(places.map(|place| place["region"]["startLine"].as_u64().unwrap()).iter().sum::<u64>(), 20 + 24);
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_fault_is_dumped_without_the_checker() {
    let (outcome, findings) = run(&program("bugs"), "gfx942", &["--dump"], ["use-after-free", "bug"]);
    assert!(
        findings[0]["dump"][0].as_str().unwrap().starts_with("wave 0 of workgroup (0, 0, 0): exec 0xffffffffffffffff")
    );
    assert!(outcome.expect_status(66).stderr.contains("v0 lane 56"));
}
