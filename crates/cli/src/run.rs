//! `wavetank run`: a program, with the emulator in place of the HIP runtime.

mod child;
mod source;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use wavetank_api::findings::{EXIT_FAILURE, EXIT_FINDINGS, Finding, Journal, Report};
use wavetank_api::settings::{LogLevel, Settings};
use wavetank_isa::Target;

use crate::{emulation, findings, log, profile, status, toolchain};

/// Run a HIP program, or compile and run a HIP source file, on an emulated GPU
#[derive(clap::Args)]
#[command(
    after_help = "A source's compiler flags go in a variable: HIPCC_COMPILE_FLAGS_APPEND=-Iinclude wavetank run a.hip\n\
                        Exits with the program's status, or 66 after a finding of severity `error`, or 125 if \
                        wavetank itself could not go on."
)]
pub struct Args {
    #[command(flatten)]
    gpus: emulation::Gpus,
    #[command(flatten)]
    flags: emulation::Flags,
    #[command(flatten)]
    files: findings::Files,
    /// A program or a .hip file, and then its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, help_heading = "Arguments")]
    command: Vec<OsString>,
}

/// How the run on one target ended.
struct Outcome {
    status: u8,
    /// The user asked for the whole run to end.
    interrupted: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    Ok(match args.files.record(|report| run_on_each(&args, report)) {
        // A shell ends its script only if the command dies of the signal.
        Ok(Outcome { status, interrupted: true }) if i32::from(status) == 128 + libc::SIGINT => child::die_of_sigint(),
        Ok(outcome) => outcome.status.into(),
        Err(error) => status::report(&error, EXIT_FAILURE),
    })
}

fn run_on_each(args: &Args, report: &mut Report) -> Result<Outcome> {
    let settings = args.flags.settings()?;
    let targets = args.gpus.targets(&settings)?;
    if let [gpu] = targets[..] {
        return run_on(gpu, args, &settings, report);
    }
    let mut worst = 0;
    for gpu in targets.into_iter().flatten() {
        log::say(LogLevel::Warn, format_args!("running on {gpu}"));
        let outcome = run_on(Some(gpu), args, &settings, report).unwrap_or_else(|error| {
            status::report(&error, EXIT_FAILURE);
            report.failures.push(format!("{error:#}"));
            Outcome { status: EXIT_FAILURE, interrupted: false }
        });
        if outcome.interrupted {
            return Ok(outcome);
        }
        if outcome.status != 0 {
            log::say(LogLevel::Warn, format_args!("the run on {gpu} ended with status {}", outcome.status));
        }
        worst = worse(worst, outcome.status);
    }
    Ok(Outcome { status: worst, interrupted: false })
}

/// Wavetank's own failure outranks a finding, and that the program's first failure.
fn worse(first: u8, second: u8) -> u8 {
    let rank = |status| (status == EXIT_FAILURE, status == EXIT_FINDINGS, status != 0);
    if rank(second) > rank(first) { second } else { first }
}

fn run_on(mut gpu: Option<Target>, args: &Args, settings: &Settings, report: &mut Report) -> Result<Outcome> {
    let (name, arguments) = args.command.split_first().context("no program was given")?;
    let program = if toolchain::is_hip_source(name) {
        source::program(Path::new(name), *gpu.insert(gpu.map_or_else(toolchain::default_target, Ok)?))?
    } else {
        find_program(name)?
    };

    let journal = tempfile::Builder::new().prefix("wavetank-findings-").tempfile();
    let journal = journal.context("cannot make a temporary file for the findings")?.into_temp_path();
    let mut settings = settings.clone();
    settings.findings = Some(journal.to_path_buf());

    let mut command = Command::new(program);
    command.args(arguments).envs(emulation::variables(&settings, gpu)?);
    log::say(LogLevel::Debug, format_args!("{command:?}"));
    let supervise = || child::supervise(&mut command).with_context(|| format!("cannot run {}", name.display()));
    let ended = profile::announcing(&settings, supervise)?;

    let journal = Journal::read(&journal).context("cannot read the program's findings")?;
    let status = journal.exit_status().unwrap_or_else(|| match ended.status.signal() {
        Some(signal) => {
            if !ended.interrupted && signal != libc::SIGPIPE {
                log::say(LogLevel::Error, format_args!("{} died of {}", name.display(), ended.status));
            }
            128 + signal as u8
        }
        None => ended.status.code().unwrap_or_default() as u8,
    });
    if settings.check.is_some() {
        let lacks_lines = |finding: &Finding| finding.sites.first().is_some_and(|site| site.stack.is_empty());
        let hint =
            if journal.report.findings.iter().any(lacks_lines) { "; compile with -g to see source lines" } else { "" };
        log::say(LogLevel::Warn, format_args!("{}{hint}", findings::summary(&journal.report, false)));
    }
    if status == EXIT_FAILURE && journal.failures.is_empty() {
        // The runtime ends so when it cannot write to the journal.
        report.failures.push(format!("{} ended with status {EXIT_FAILURE}", name.display()));
    }
    report.failures.extend(ended.interrupted.then(|| "the run was interrupted".to_owned()));
    report.failures.extend(journal.failures);
    report.merge(journal.report);
    Ok(Outcome { status, interrupted: ended.interrupted })
}

/// Looks where a shell would, and then in the current folder.
fn find_program(name: &OsStr) -> Result<PathBuf> {
    let is_bare = !name.as_encoded_bytes().contains(&b'/');
    let path = match is_bare.then(|| which::which(name)) {
        None => name.into(),
        Some(Ok(_)) => return Ok(name.into()),
        Some(Err(_)) => Path::new(".").join(name),
    };
    if path.is_dir() {
        bail!("cannot run {}: it is a folder", name.display());
    }
    if path.is_file() && is_device_code(&path) {
        bail!(
            "cannot run {}: it is GPU code, without a host program; `wavetank launch` runs its kernels",
            name.display()
        );
    }
    if path.is_file() && which::which(&path).is_err() {
        bail!(
            "cannot run {0}: it is not executable; a script goes after its interpreter, as in `python {0}`",
            name.display()
        );
    }
    Ok(path)
}

fn is_device_code(path: &Path) -> bool {
    wavetank_object::read_file(path).is_ok_and(|file| wavetank_object::Bundle::parse(file).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_status_wins() {
        let worst = |statuses: &[u8]| statuses.iter().fold(0, |worst, &status| worse(worst, status));
        assert_eq!([worst(&[0, 3, 139]), worst(&[3, 66, 0]), worst(&[66, 125, 66])], [3, 66, 125]);
    }
}
