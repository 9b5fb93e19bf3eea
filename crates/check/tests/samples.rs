//! Files of the first release, which every later one must open. A new version gets a new sample; these never change.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

use std::path::{Path, PathBuf};

use wavetank_check::Suppressions;
use wavetank_check::findings::{Journal, Kind, Report, Severity};

const FINDINGS: &str = include_str!("samples/findings-1.json");

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

#[test]
fn findings_of_version_1_open_whole() {
    let report: Report = serde_json::from_str(FINDINGS).unwrap();
    let ([finding], [note]) = (&report.findings[..], &report.notes[..]) else { panic!("{report:?}") };
    assert_eq!((finding.kind, finding.severity, note.kind), (Kind::MissingWait, Severity::Error, Kind::Unchecked));
    assert_eq!(finding.target.as_deref(), Some("gfx90a"));
    assert!(finding.to_string().contains("in put at ./k.hip:2\n    inlined into early at ./k.hip:6\n  load at "));
    let mut written = Vec::new();
    report.write_json(&mut written).unwrap();
    assert_eq!(str::from_utf8(&written).unwrap(), FINDINGS);
}

#[test]
fn a_journal_of_version_1_opens_whole() {
    let journal = Journal::read(&sample("journal-1.jsonl")).unwrap();
    let findings = journal.report.findings.iter().map(|one| (one.kind, &*one.kernel, one.count, one.sites.len()));
    assert_eq!(findings.collect::<Vec<_>>(), [(Kind::MissingWait, "early", 2, 2), (Kind::Uninitialized, "draw", 1, 1)]);
    assert_eq!(journal.report.findings[0].fix.as_deref(), Some("insert `s_waitcnt vmcnt(0)` before the read"));
    assert!(matches!(&journal.failures[..], [reason] if reason.contains("image_get_resinfo is not modelled")));
}

#[test]
fn suppressions_of_version_1_open_whole() {
    let suppressions = Suppressions::read(&sample("suppressions-1.json")).unwrap();
    let Report { mut findings, mut notes, .. } = serde_json::from_str(FINDINGS).unwrap();
    assert!(suppressions.covers(&findings[0]) && !suppressions.covers(&notes[0]));
    findings[0].sites[0].stack[0].line += 1;
    notes[0].kind = Kind::Hazard;
    assert!(!suppressions.covers(&findings[0]) && suppressions.covers(&notes[0]));
}

#[test]
fn a_later_version_is_refused_by_its_number() {
    let (later, file) = (r#"{"version": 2, "findings": {"new": "shape"}}"#, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, later).unwrap();
    for refusal in [
        serde_json::from_str::<Report>(later).unwrap_err().to_string(),
        Journal::read(file.path()).unwrap_err().to_string(),
        Suppressions::read(file.path()).unwrap_err(),
    ] {
        assert!(refusal.contains("it has version 2, and this wavetank reads version 1"), "{refusal}");
    }
}

#[test]
fn suppressions_without_an_end_are_refused() {
    assert!(Suppressions::read("/dev/zero".as_ref()).unwrap_err().ends_with("it is over 16 MiB"));
}
