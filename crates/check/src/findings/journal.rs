//! The file that the processes of a run append to.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{EXIT_FAILURE, EXIT_FINDINGS, Finding, Report, VERSION};
use crate::version;

/// What a process records in the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Entry {
    /// The program is wrong.
    Finding(Finding),
    /// Wavetank could not go on, for this reason.
    Failure(String),
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    entry: Entry,
}

/// What the processes of a run recorded. On disk it is one line of JSON for each [`Entry`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Journal {
    /// The findings, with repeats merged.
    pub report: Report,
    /// The reasons why wavetank could not go on.
    pub failures: Vec<String>,
}

impl Journal {
    /// Appends an entry to the journal at `path`, creating it if need be.
    pub fn append(path: &Path, entry: Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { version: VERSION, entry })?;
        line.push(b'\n');
        // One write in append mode, so that lines from several processes do not mix.
        OpenOptions::new().create(true).append(true).open(path)?.write_all(&line)
    }

    /// Reads and merges the journal at `path`. If there is no such file, nothing was recorded.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut journal = Self::default();
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(journal),
            bytes => bytes?,
        };
        for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
            match version::parse::<Line, VERSION>(line)?.entry {
                Entry::Finding(finding) => journal.report.add(finding),
                Entry::Failure(reason) => journal.failures.push(reason),
            }
        }
        Ok(journal)
    }

    /// The exit status that replaces the program's own, if any.
    pub fn exit_status(&self) -> Option<u8> {
        if self.failures.is_empty() { self.report.has_errors().then_some(EXIT_FINDINGS) } else { Some(EXIT_FAILURE) }
    }
}
