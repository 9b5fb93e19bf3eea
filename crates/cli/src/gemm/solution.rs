//! The flags and the files that make a solution.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Arg, ArgMatches};
use wavetank_api::gemm::{Entry, KEYS, Key, Solution, read_yaml};
use wavetank_api::settings::LogLevel;

use super::result;
use crate::{log, output};

/// Shorthands, and the flags that say the same.
const OVERLAPS: [(&str, &[&str]); 3] = [
    ("wgts", &["mac_m", "mac_n", "mac_k"]),
    ("mi", &["wave_m", "wave_n", "wave_k", "wave_b"]),
    ("wgs", &["workgroup_size_x", "workgroup_size_y"]),
];

/// `--config`, and a flag for each of the generator's keys.
#[derive(Clone)]
pub struct Flags {
    config: Option<PathBuf>,
    settings: Vec<(&'static str, String)>,
}

/// A solution, and what its file says of a problem.
pub struct Config {
    pub solution: Solution,
    pub problem: Vec<Entry>,
}

fn flags() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().filter(|key| key.name != "version")
}

impl clap::Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let config = Arg::new("config").long("config").value_name("FILE").value_parser(clap::value_parser!(PathBuf));
        let each = flags().map(|key| {
            // rocroller-gemm ignores case, and its users write `--mac_M` and `--streamk`.
            let (stem, last) = key.name.split_at(key.name.len() - 1);
            let mut spellings =
                vec![key.name.to_lowercase(), format!("{stem}{}", last.to_uppercase()), key.name.replace("FMA", "Fma")];
            spellings.retain(|spelling| spelling != key.name);
            let flag = Arg::new(key.name)
                .long(key.name)
                .aliases(spellings.into_iter().map(|spelling| &*spelling.leak()))
                .value_name(key.value)
                .help(key.help);
            let flag = flag.hide(key.help.is_empty());
            match key.value {
                "BOOL" => flag.num_args(0..=1).default_missing_value("true"),
                _ => flag.allow_hyphen_values(key.value.contains(',')).allow_negative_numbers(true),
            }
        });
        let config = config.help("A solution in YAML, which the other flags override");
        command.args(
            [config].into_iter().chain(each).map(|flag| flag.help_heading("Solution (what is not set is chosen)")),
        )
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let settings = flags().filter_map(|key| Some((key.name, matches.get_one::<String>(key.name)?.clone())));
        Ok(Self { config: matches.get_one("config").cloned(), settings: settings.collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl Flags {
    /// Adds flags that come later on the command line.
    pub fn extend(&mut self, later: &Self) {
        self.config = later.config.clone().or(self.config.take());
        self.settings.extend(later.settings.iter().cloned());
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.settings.iter().map(|setting| setting.0)
    }

    /// The solution of `--config`, or else the one that was written beside `file`, with the flags applied.
    pub fn read(&self, file: Option<&Path>) -> Result<Config> {
        let mut config = Config { solution: Solution::default(), problem: Vec::new() };
        if let Some(path) = self.config.clone().or(file.map(|file| file.with_extension("yaml"))) {
            config.read(&path).with_context(|| format!("the solution in {}", path.display()))?;
        }
        let is_set = |name: &&str| self.keys().any(|key| key == *name);
        for (shorthand, others) in OVERLAPS.into_iter().filter(|overlap| is_set(&overlap.0)) {
            if let Some(other) = others.iter().copied().find(is_set) {
                bail!("--{shorthand} and --{other} set the same thing");
            }
        }
        self.settings.iter().try_for_each(|(key, value)| config.solution.set(key, value))?;
        Ok(config)
    }
}

impl Config {
    fn read(&mut self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(2 << 20).read_to_end(&mut bytes)?;
        let entries = read_yaml(str::from_utf8(&bytes).context("it is not text in UTF-8")?)?;
        let has_settings = entries.iter().any(|entry| Key::named(&entry.key).is_ok());
        ensure!(has_settings, "it has no setting; `wavetank gemm example` writes some");
        for entry in entries {
            let line = entry.line;
            match Key::named(&entry.key) {
                Ok(_) => self.solution.set(&entry.key, &entry.value).with_context(|| format!("line {line}"))?,
                Err(_) if result::has_key(&entry.key) => self.problem.push(entry),
                Err(unknown) => {
                    log::say(LogLevel::Warn, format_args!("warning: {}: line {line}: {unknown}", path.display()))
                }
            }
        }
        Ok(())
    }
}

/// Writes a solution, and then any further lines.
pub fn write(path: &Path, solution: &Solution, more: &str) -> Result<()> {
    output::write(path, format!("---\n{}{more}...\n", solution.to_yaml()))
}
