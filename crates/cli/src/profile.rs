//! `--profile`: its flags, and what is said after the run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavetank_api::settings::{Dispatches, LogLevel, Settings};
use wavetank_trace::modelled::{FileNames, ModelError, Modelled};

use crate::log;

/// The most dispatches that get a line of their own.
const LISTED: usize = 10;

#[derive(clap::Args)]
#[group(id = "profiling")]
pub struct Flags {
    /// Write modelled thread traces into this folder, for the `trace` commands
    #[arg(long, value_name = "DIR")]
    profile: Option<PathBuf>,
    /// Profile only kernels whose name has this text
    #[arg(long, value_name = "TEXT", requires = "profile")]
    profile_kernel: Option<String>,
    /// Profile these dispatches, which count from 1: `all`, or such as 2,5-7 [default: the first of each kernel]
    #[arg(long, value_name = "LIST", requires = "profile")]
    profile_dispatches: Option<Dispatches>,
}

impl Flags {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let Some(folder) = &self.profile else { return Ok(()) };
        // A bad path must not be found out after a long run, and the program may change its own folder.
        let absolute = fs::create_dir_all(folder).and_then(|()| std::path::absolute(folder));
        settings.profile = Some(absolute.with_context(|| format!("cannot make the folder {}", folder.display()))?);
        settings.profile_kernel = self.profile_kernel.clone().or(settings.profile_kernel.take());
        settings.profile_dispatches = self.profile_dispatches.clone().or(settings.profile_dispatches.take());
        Ok(())
    }
}

/// Does `job`, and then says which profiles it wrote, if the settings ask for any.
pub fn announcing<T>(settings: &Settings, job: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(folder) = &settings.profile else { return job() };
    let before = side_files(folder);
    let result = job()?;
    let after = side_files(folder);
    let read = |path| {
        let names = FileNames::of_side_file(path).filter(|names| folder.join(names.trace()).is_file())?;
        Some((Modelled::read(&folder.join(path)).ok()?, names.run))
    };
    let mut profiles: Vec<_> = after.difference(&before).map(PathBuf::as_path).filter_map(read).collect();
    profiles.sort_by_key(|(modelled, _)| (modelled.target.clone(), modelled.dispatch));

    let say = |message: String| log::say(LogLevel::Warn, message);
    let Some((_, run)) = profiles.first() else {
        say("warning: nothing was profiled: no chosen kernel ran to its end, or its trace could not be written"
            .to_owned());
        return Ok(result);
    };
    for (modelled, _) in profiles.iter().take(LISTED) {
        let (kernel, time) =
            (wavetank_object::demangle(&modelled.kernel), modelled.kernel_cycles as f64 / modelled.clock_hz as f64);
        let (dispatch, card, trust) = (modelled.dispatch, &modelled.card, trust(modelled.error));
        say(format!(
            "dispatch {dispatch}, {}: {:.1} µs modelled on {card} ({trust})",
            kernel.escape_debug(),
            time * 1e6
        ));
    }
    let mut command = format!("wavetank trace report {}", shlex::try_quote(&folder.to_string_lossy())?);
    if before.is_empty() {
        let what = if profiles.len() == 1 { "it".to_owned() } else { format!("all {}", profiles.len()) };
        say(format!("see {what} with: {command}"));
    } else {
        // As with rocprofv3, the folder keeps its earlier runs.
        command += &format!(" --run {}", shlex::try_quote(run)?);
        say(format!("the folder has earlier runs too; see this one with: {command}"));
    }
    Ok(result)
}

/// How far to trust a modelled time.
pub fn trust(error: ModelError) -> String {
    if error.extrapolated {
        return "extrapolated from another target, so its error is unknown".to_owned();
    }
    format!("median error {:.0}%, worst {:.0}%", 100.0 * error.median, 100.0 * error.worst)
}

/// The side files in each host's folder, as paths within `folder`.
fn side_files(folder: &Path) -> BTreeSet<PathBuf> {
    let within = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    (within(folder)
        .flat_map(|host| within(&host.path()).map(move |file| Path::new(&host.file_name()).join(file.file_name()))))
    .filter(|path| FileNames::of_side_file(path).is_some())
    .collect()
}
