//! What the commands that check kernels share: their flags, and how they print and store findings.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use wavetank_api::check::{Kinds, Renderer};
use wavetank_api::findings::{Finding, Kind, Report, Severity};
use wavetank_api::settings::{Dispatches, LogLevel, Settings};
use wavetank_check::Suppressions;

use crate::{log, output};

/// How to check a run.
#[derive(clap::Args)]
#[command(next_help_heading = "Checking")]
#[group(id = "checking")]
pub struct Flags {
    /// Look for races, missing waits, bad accesses and other mistakes; or only for these kinds
    #[arg(long, value_name = "KIND,...", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    check: Option<Kinds>,
    /// Check only the kernels with this name, in which * stands for anything
    #[arg(long, value_name = "NAME")]
    check_kernel: Option<String>,
    /// Check only these dispatches, which count from 1, such as 2,5-7
    #[arg(long, value_name = "LIST")]
    check_dispatches: Option<Dispatches>,
    /// Leave out the findings that this file names
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    /// Shuffle the waves and delay their loads, so that a race or a missing wait gives its wrong answer
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Add the wave's registers and LDS to each fault and finding
    #[arg(long)]
    dump: bool,
}

impl Flags {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let narrows = self.check_kernel.is_some() || self.check_dispatches.is_some();
        settings.check = self.check.or(settings.check).or(narrows.then_some(Kinds::ALL));
        settings.check_kernel = self.check_kernel.clone().or(settings.check_kernel.take());
        settings.check_dispatches = self.check_dispatches.clone().or(settings.check_dispatches.take());
        settings.seed = self.seed.or(settings.seed);
        settings.dump |= self.dump;
        if let Some(path) = self.suppressions.as_ref().or(settings.suppressions.as_ref()) {
            // The program may read it late, and from another folder.
            Suppressions::read(path).map_err(|cause| anyhow!(cause))?;
            ensure!(
                path.is_file(),
                "the suppressions in {} must be in a file, for the program to read too",
                path.display()
            );
            settings.suppressions = Some(fs::canonicalize(path)?);
        }
        Ok(())
    }
}

/// Where to write findings.
#[derive(clap::Args)]
#[command(next_help_heading = "Checking")]
pub struct Files {
    /// Write the findings to this file, as JSON
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    /// Write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl Files {
    /// Does `work`, and writes the report that it fills, even if it fails.
    pub fn record<T>(&self, work: impl FnOnce(&mut Report) -> Result<T>) -> Result<T> {
        let [json, sarif] = [&self.findings, &self.sarif].map(|path| path.as_deref().map(Destination::new).transpose());
        let (json, sarif, mut report) = (json?, sarif?, Report::default());
        let outcome = work(&mut report).inspect_err(|error| report.failures.push(format!("{error:#}")));
        json.iter().try_for_each(|json| json.write(|out| report.write_json(out)))?;
        sarif.iter().try_for_each(|sarif| sarif.write(|out| report.write_sarif(out, &std::env::current_dir()?)))?;
        outcome
    }
}

/// A path that has been found to take a file, so that a bad one does not show only after a long run.
struct Destination<'a> {
    path: &'a Path,
    /// A pipe, say, whose reader would take our closing it for the end.
    kept: Option<File>,
}

impl<'a> Destination<'a> {
    fn new(path: &'a Path) -> Result<Self> {
        let file = File::create(path).with_context(|| output::cannot_write(path))?;
        // If we are killed, no file is better than an empty one.
        let is_removed = path.symlink_metadata().is_ok_and(|file| file.is_file()) && fs::remove_file(path).is_ok();
        Ok(Self { path, kept: (!is_removed).then_some(file) })
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::new(file);
            match write(&mut out).and_then(|()| out.flush()) {
                // The findings decide the status, even if `head` has seen enough of them.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => written,
            }
        };
        match &self.kept {
            Some(file) => fill(file).with_context(|| output::cannot_write(self.path)),
            None => output::write_with(self.path, fill),
        }
    }
}

/// Prints the findings that the log level lets through, and gives them. Errors come last, where they stay in sight.
pub fn print<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<&'a Finding> {
    let level = |finding: &Finding| if finding.severity == Severity::Error { LogLevel::Error } else { LogLevel::Warn };
    let mut shown: Vec<_> = findings.into_iter().filter(|finding| log::is_on(level(finding))).collect();
    shown.sort_by_key(|finding| (finding.severity == Severity::Error, finding.severity == Severity::Warning));
    let (mut renderer, mut out) = (Renderer::default(), BufWriter::new(io::stderr().lock()));
    // With standard error gone there is no one left to tell, but the status still counts.
    let _ = shown.iter().try_for_each(|finding| renderer.write(&mut out, finding));
    shown
}

/// Such as "1 error, 0 warnings".
pub fn summary(report: &Report, with_notes: bool) -> String {
    let count = |is: fn(&Finding) -> bool| report.findings.iter().chain(&report.notes).filter(|one| is(one)).count();
    let mut results = vec![
        counted(count(|finding| finding.severity == Severity::Error), "error"),
        counted(count(|finding| finding.severity == Severity::Warning && finding.kind != Kind::Unchecked), "warning"),
    ];
    results.extend(with_notes.then(|| counted(count(|finding| finding.severity == Severity::Note), "note")));
    let gaps = count(|finding| finding.kind == Kind::Unchecked);
    results.extend((gaps > 0).then(|| format!("{} not fully checked", counted(gaps, "place"))));
    results.join(", ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
