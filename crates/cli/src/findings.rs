//! What the commands that check kernels share: their flags, and the files of findings that they write.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use wavetank_api::check::Kinds;
use wavetank_api::findings::{Finding, Kind, Report, Severity};
use wavetank_api::settings::{Dispatches, Settings};
use wavetank_check::Suppressions;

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
        let cannot_write = |path: &Path| format!("cannot write {}", path.display());
        // A bad path must not be found out after a long run. But if we are killed, no file is better than an empty one.
        let try_out = |path: &PathBuf| {
            let file = File::create(path).with_context(|| cannot_write(path))?;
            let is_removed = path.symlink_metadata().is_ok_and(|file| file.is_file()) && fs::remove_file(path).is_ok();
            anyhow::Ok((path.clone(), (!is_removed).then_some(file)))
        };
        let files = [self.findings.as_ref().map(try_out).transpose()?, self.sarif.as_ref().map(try_out).transpose()?];
        let mut report = Report::default();
        let outcome = work(&mut report);
        for (is_sarif, (path, kept)) in
            [false, true].into_iter().zip(files).filter_map(|(form, file)| Some((form, file?)))
        {
            let written = kept.map_or_else(|| File::create(&path), Ok).map(BufWriter::new).and_then(|mut file| {
                if is_sarif {
                    report.write_sarif(&mut file, &std::env::current_dir()?)
                } else {
                    report.write_json(&mut file)
                }?;
                file.flush()
            });
            written.with_context(|| cannot_write(&path))?;
        }
        outcome
    }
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
