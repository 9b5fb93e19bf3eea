//! What is wrong with a kernel, and the two files that record it.
//!
//! Each process of a run appends to one [`Journal`] as findings arise, so they survive an abort. When the run is over
//! the journal is merged into a [`Report`], which is what `--findings` writes.

mod journal;

use std::fmt;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

pub use journal::{Entry, Journal};

/// The version of the journal's lines and of the report.
const VERSION: u32 = 1;

/// The exit status of a run with a finding of severity [`Severity::Error`].
pub const EXIT_FINDINGS: u8 = 66;
/// The exit status of a run in which wavetank itself could not go on.
pub const EXIT_FAILURE: u8 = 125;

/// A kind of mistake in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// An access to global or scratch memory outside the allocation that it was meant for.
    OutOfBounds,
    /// An access to an allocation that was freed.
    UseAfterFree,
    /// An access beyond the LDS that the launch asked for.
    LdsOutOfBounds,
    /// Two waves access the same LDS, one of them writes, and nothing orders them.
    LdsRace,
    /// The same in global memory, between waves, workgroups or streams.
    GlobalRace,
    /// A value that was never written is stored, used as an address, or branched on.
    Uninitialized,
    /// Some work-items of a workgroup do not reach a barrier that others do.
    BarrierDivergence,
    /// A launch that cannot finish, or did not in time.
    Hang,
    /// A register or LDS is used while a memory operation on it may be in flight.
    MissingWait,
    /// Two instructions have too few wait states between them.
    Hazard,
    /// A wait is stronger than needed. Only in [`Report::notes`].
    StrongWait,
    /// Something could not be checked. Only in [`Report::notes`].
    Unchecked,
}

impl Kind {
    /// The kinds that are mistakes.
    pub(crate) const MISTAKES: [Self; 10] = [
        Self::OutOfBounds,
        Self::UseAfterFree,
        Self::LdsOutOfBounds,
        Self::LdsRace,
        Self::GlobalRace,
        Self::MissingWait,
        Self::Uninitialized,
        Self::BarrierDivergence,
        Self::Hazard,
        Self::Hang,
    ];
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How sure wavetank is that a finding is a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// The kernel is wrong.
    Error,
    /// The kernel may be wrong.
    Warning,
    /// The kernel could be better.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One mistake in a kernel, with its evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of mistake.
    pub kind: Kind,
    /// Whether it makes the run fail.
    pub severity: Severity,
    /// The kernel's demangled name.
    pub kernel: String,
    /// What happened the first time.
    pub message: String,
    /// How many times it happened.
    pub count: u64,
    /// The instructions that take part.
    pub sites: Vec<Site>,
    /// What would mend it, in one line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// What the code was built for, if it was checked without a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The registers and the LDS of the wave that met it first, as lines of text, if a dump was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dump: Vec<String>,
}

/// An instruction that takes part in a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Site {
    /// The part it plays, such as `read` or `write`.
    pub role: String,
    /// Its address in the code object, as `wavetank disasm` prints it.
    pub address: u64,
    /// Its text.
    pub instruction: String,
    /// Its source line and the calls that it was inlined through, innermost first. Empty without debug information.
    pub stack: Vec<Frame>,
}

/// A line of source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Frame {
    /// The function that holds the line.
    pub function: String,
    /// The file's path.
    pub file: String,
    /// The line's number, from 1; 0 if the compiler gave the instruction none.
    pub line: u32,
}

impl Finding {
    /// A mistake that was met once.
    pub fn new(kind: Kind, severity: Severity, kernel: String, message: String, sites: Vec<Site>) -> Self {
        Self { kind, severity, kernel, message, count: 1, sites, fix: None, target: None, dump: Vec::new() }
    }

    /// Whether both are the same mistake, although perhaps met by other work-items at other addresses.
    pub fn repeats(&self, other: &Self) -> bool {
        // A race is the same whichever side came first.
        let is_in = |sites: &[Site], others: &[Site]| sites.iter().all(|site| others.contains(site));
        (self.kind, self.severity, &self.kernel) == (other.kind, other.severity, &other.kernel)
            && is_in(&self.sites, &other.sites)
            && is_in(&other.sites, &self.sites)
            && (!self.sites.is_empty() || self.message == other.message)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in kernel {}: {}", self.kind, self.kernel, self.message)?;
        self.sites.iter().try_for_each(|site| write!(f, "\n{site}"))?;
        self.dump.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {} at {:#x}: {}", self.role, self.address, self.instruction)?;
        if self.stack.is_empty() {
            write!(f, "\n    (compile with -g to see its source line)")?;
        }
        for (depth, Frame { function, file, line }) in self.stack.iter().enumerate() {
            let relation = if depth == 0 { "in" } else { "inlined into" };
            write!(f, "\n    {relation} {function} at {file}:{line}")?;
        }
        Ok(())
    }
}

/// All findings of a run. Its JSON form is the file that `--findings` writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the format. Reading refuses any other.
    #[serde(deserialize_with = "crate::version::only::<_, VERSION>")]
    pub version: u32,
    /// The findings, in the order in which each first arose.
    pub findings: Vec<Finding>,
    /// What is no mistake, but worth knowing: waits that are stronger than needed, and what could not be checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Finding>,
    /// Why wavetank could not go on. If there is any, findings may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

impl Default for Report {
    fn default() -> Self {
        Self { version: VERSION, findings: Vec::new(), notes: Vec::new(), failures: Vec::new() }
    }
}

impl Report {
    /// Adds a finding or a note, or counts it if it repeats an earlier one.
    pub fn add(&mut self, finding: Finding) {
        let is_note = matches!(finding.kind, Kind::StrongWait | Kind::Unchecked);
        let list = if is_note { &mut self.notes } else { &mut self.findings };
        match list.iter_mut().find(|earlier| earlier.repeats(&finding)) {
            Some(earlier) => earlier.count = earlier.count.saturating_add(finding.count),
            None => list.push(finding),
        }
    }

    /// Adds all of another report.
    pub fn merge(&mut self, other: Self) {
        other.findings.into_iter().chain(other.notes).for_each(|finding| self.add(finding));
        self.failures.extend(other.failures);
    }

    /// Whether any finding has severity [`Severity::Error`].
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Writes the report as JSON.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut out, self)?;
        writeln!(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = r#"{"version": 1, "findings": [{"kind": "use-after-free", "severity": "error",
        "kernel": "scan(int*)", "message": "why", "count": 12, "sites": [{"role": "write", "address": 6412,
        "instruction": "flat_store_b32 v[0:1], v2", "stack": [{"function": "put", "file": "/src/scan.hip", "line": 3},
        {"function": "scan", "file": "/src/scan.hip", "line": 14}]}]}]}"#;

    fn finding() -> Finding {
        serde_json::from_str::<Report>(REPORT).unwrap().findings.remove(0)
    }

    #[test]
    fn text_names_every_inlined_call() {
        let lines = [
            "use-after-free in kernel scan(int*): why",
            "  write at 0x190c: flat_store_b32 v[0:1], v2",
            "    in put at /src/scan.hip:3",
            "    inlined into scan at /src/scan.hip:14",
        ];
        assert_eq!(finding().to_string(), lines.join("\n"));
    }

    #[test]
    fn the_journal_merges_repeats_and_decides_the_status() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        assert_eq!(Journal::read(&path).unwrap().exit_status(), None);

        let repeat = Finding { message: "another work-item".into(), ..finding() };
        for finding in [finding(), Finding { kind: Kind::Hang, ..finding() }, repeat] {
            Journal::append(&path, Entry::Finding(finding)).unwrap();
        }
        let journal = Journal::read(&path).unwrap();
        assert_eq!(journal.report.findings.iter().map(|finding| finding.count).collect::<Vec<_>>(), [24, 12]);
        assert_eq!(journal.exit_status(), Some(66));

        Journal::append(&path, Entry::Failure("v_what is not modelled".into())).unwrap();
        assert_eq!(Journal::read(&path).unwrap().exit_status(), Some(125));
    }
}
