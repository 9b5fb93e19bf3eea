//! Findings in the forms that the program gives them.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Value, json};
use wavetank_api::check::Renderer;
use wavetank_api::findings::{Entry, Finding, Journal, Report, Severity};
use wavetank_api::settings::{LogLevel, Settings};

use crate::error::{Error, Result};
use crate::objects::lock;

/// `wavetank run` or the pytest plugin, which would take silence for a clean run.
pub struct Supervisor {
    journal: PathBuf,
    log: LogLevel,
    printed: Mutex<Vec<Finding>>,
}

impl Supervisor {
    pub fn of(settings: &Settings) -> Option<Self> {
        let (journal, log) = (settings.findings.clone()?, settings.log.unwrap_or_default());
        Some(Self { journal, log, printed: Mutex::default() })
    }

    /// Records what a launch found, and perhaps prints what is new in it.
    pub fn tell(&self, found: &Report, print: bool) -> Result<()> {
        let mut printed = lock(&self.printed);
        for finding in found.notes.iter().chain(&found.findings) {
            let level = if finding.severity == Severity::Error { LogLevel::Error } else { LogLevel::Warn };
            if print && level <= self.log && !printed.iter().any(|earlier| earlier.repeats(finding)) {
                // With standard error gone there is no one left to tell, but the journal still counts.
                let _ = Renderer::default().write(&mut std::io::stderr(), finding);
                printed.push(finding.clone());
            }
            let failed = |error| Error::Refused(format!("cannot append to {}: {error}", self.journal.display()));
            Journal::append(&self.journal, Entry::Finding(finding.clone())).map_err(failed)?;
        }
        Ok(())
    }
}

pub fn read_journal(path: &Path) -> Result<Value> {
    let journal = Journal::read(path).map_err(Error::refused)?;
    Ok(json!({"report": journal.report, "failures": journal.failures}))
}

pub fn render(finding: &Finding) -> Result<Value> {
    let mut text = Vec::new();
    Renderer::default().write(&mut text, finding).map_err(Error::refused)?;
    Ok(json!(String::from_utf8_lossy(&text).trim_end()))
}

pub fn sarif(findings: Vec<Finding>, failures: Vec<String>, root: &Path) -> Result<Value> {
    let (mut report, mut text) = (Report::default(), Vec::new());
    findings.into_iter().for_each(|finding| report.add(finding));
    report.failures = failures;
    report.write_sarif(&mut text, root).map_err(Error::refused)?;
    Ok(json!(String::from_utf8_lossy(&text)))
}
