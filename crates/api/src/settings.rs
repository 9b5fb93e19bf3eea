//! The `WAVETANK_*` environment variables, through which `wavetank run` steers the runtime inside a program.

use std::ffi::OsString;
use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::check::Kinds;
pub use crate::dispatches::Dispatches;

const GPU: &str = "WAVETANK_GPU";
const THREADS: &str = "WAVETANK_THREADS";
const COMPUTE_UNITS: &str = "WAVETANK_COMPUTE_UNITS";
const FULL_SIZE: &str = "WAVETANK_FULL_SIZE";
const DEVICES: &str = "WAVETANK_DEVICES";
const TIMEOUT: &str = "WAVETANK_TIMEOUT";
const LOG: &str = "WAVETANK_LOG";
const FINDINGS: &str = "WAVETANK_FINDINGS";
const APPROXIMATE: &str = "WAVETANK_APPROXIMATE";
const PROFILE: &str = "WAVETANK_PROFILE";
const PROFILE_KERNEL: &str = "WAVETANK_PROFILE_KERNEL";
const PROFILE_DISPATCHES: &str = "WAVETANK_PROFILE_DISPATCHES";
const ENGINE: &str = "WAVETANK_ENGINE";
const PERF_MAP: &str = "WAVETANK_PERF_MAP";
const SIMD: &str = "WAVETANK_SIMD";
const CHECK: &str = "WAVETANK_CHECK";
const CHECK_KERNEL: &str = "WAVETANK_CHECK_KERNEL";
const CHECK_DISPATCHES: &str = "WAVETANK_CHECK_DISPATCHES";
const SUPPRESSIONS: &str = "WAVETANK_SUPPRESSIONS";
const SEED: &str = "WAVETANK_SEED";
const DUMP: &str = "WAVETANK_DUMP";

/// The most devices that a program can be shown.
#[doc(hidden)]
pub const MAX_DEVICES: usize = 16;

/// How to emulate. A field that is `None` leaves the choice to wavetank.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// `WAVETANK_GPU`: the target, such as `gfx942` or `gfx90a:xnack+`.
    pub gpu: Option<String>,
    /// `WAVETANK_THREADS`: how many host threads run workgroups.
    pub threads: Option<NonZeroUsize>,
    /// `WAVETANK_COMPUTE_UNITS`: how many compute units the device reports.
    pub compute_units: Option<NonZeroU32>,
    /// `WAVETANK_FULL_SIZE`: whether the device has as many compute units and as much memory as its card.
    pub full_size: bool,
    /// `WAVETANK_DEVICES`: how many devices a HIP program sees.
    pub devices: Option<NonZeroUsize>,
    /// `WAVETANK_TIMEOUT`: how long one launch may run, in seconds.
    pub timeout: Option<Duration>,
    /// `WAVETANK_LOG`: how much the runtime says on standard error.
    pub log: Option<LogLevel>,
    /// `WAVETANK_FINDINGS`: the [journal](crate::findings::Journal) that findings are appended to.
    pub findings: Option<PathBuf>,
    /// `WAVETANK_PROFILE`: the folder that modelled thread traces are written into.
    pub profile: Option<PathBuf>,
    /// `WAVETANK_PROFILE_KERNEL`: only kernels whose name or symbol has this text are profiled.
    pub profile_kernel: Option<String>,
    /// `WAVETANK_PROFILE_DISPATCHES`: those that are profiled, instead of the first of each kernel.
    pub profile_dispatches: Option<Dispatches>,
    /// `WAVETANK_SIMD`: the host's vector instructions to use.
    pub simd: Option<Simd>,
    /// `WAVETANK_CHECK`: the kinds of mistake to [look for](crate::check).
    pub check: Option<Kinds>,
    /// `WAVETANK_CHECK_KERNEL`: the name of the kernels to check, in which `*` stands for anything.
    pub check_kernel: Option<String>,
    /// `WAVETANK_CHECK_DISPATCHES`: the dispatches to check.
    pub check_dispatches: Option<Dispatches>,
    /// `WAVETANK_SUPPRESSIONS`: the file that names findings to leave out.
    pub suppressions: Option<PathBuf>,
    /// `WAVETANK_SEED`: shuffles the waves and delays their loads, in the same way for the same number.
    pub seed: Option<u64>,
    /// `WAVETANK_DUMP`: whether faults and findings get their wave's registers and LDS.
    pub dump: bool,
    /// `WAVETANK_APPROXIMATE`: whether [`Output::approximated`](crate::Output::approximated) is called.
    pub approximate: bool,
    /// `WAVETANK_ENGINE`: what runs the instructions.
    pub engine: Option<Engine>,
    /// `WAVETANK_PERF_MAP`: name compiled kernels for Linux's `perf`, in the file where it looks.
    pub perf_map: bool,
}

/// A `WAVETANK_*` variable holds something that it cannot.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{variable}={value}: {cause}")]
#[non_exhaustive]
pub struct SettingError {
    /// The variable's name.
    pub variable: &'static str,
    /// What it holds.
    pub value: String,
    /// What is wrong with that.
    pub cause: String,
}

impl Settings {
    /// Reads the variables of this process. An empty one counts as unset.
    pub fn from_env() -> Result<Self, SettingError> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    /// How many devices there are.
    #[doc(hidden)]
    pub fn device_count(&self) -> usize {
        self.devices.map_or(1, NonZeroUsize::get).min(MAX_DEVICES)
    }

    /// Reads the variables that `lookup` gives.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, SettingError> {
        let get = |variable| (variable, lookup(variable).filter(|value| !value.is_empty()));
        Ok(Self {
            gpu: parse(get(GPU), |text| Ok(text.to_owned()))?,
            threads: parse(get(THREADS), parse_count)?,
            compute_units: parse(get(COMPUTE_UNITS), parse_count)?,
            full_size: parse(get(FULL_SIZE), parse_switch)?.unwrap_or(false),
            devices: parse(get(DEVICES), parse_devices)?,
            timeout: parse(get(TIMEOUT), parse_timeout)?,
            log: parse(get(LOG), str::parse)?,
            findings: get(FINDINGS).1.map(PathBuf::from),
            profile: get(PROFILE).1.map(PathBuf::from),
            profile_kernel: parse(get(PROFILE_KERNEL), |text| Ok(text.to_owned()))?,
            profile_dispatches: parse(get(PROFILE_DISPATCHES), str::parse)?,
            simd: parse(get(SIMD), str::parse)?,
            check: parse(get(CHECK), str::parse)?,
            check_kernel: parse(get(CHECK_KERNEL), |text| Ok(text.to_owned()))?,
            check_dispatches: parse(get(CHECK_DISPATCHES), str::parse)?,
            suppressions: get(SUPPRESSIONS).1.map(PathBuf::from),
            seed: parse(get(SEED), |text| text.parse().map_err(|_| "expected a whole number".to_owned()))?,
            dump: parse(get(DUMP), parse_switch)?.unwrap_or(false),
            approximate: parse(get(APPROXIMATE), parse_switch)?.unwrap_or(false),
            engine: parse(get(ENGINE), str::parse)?,
            perf_map: parse(get(PERF_MAP), parse_switch)?.unwrap_or(false),
        })
    }

    /// The variables that give a child process these settings.
    pub fn to_env(&self) -> Vec<(&'static str, OsString)> {
        fn text(value: Option<impl ToString>) -> Option<OsString> {
            value.map(|value| value.to_string().into())
        }
        [
            (GPU, text(self.gpu.as_ref())),
            (THREADS, text(self.threads)),
            (COMPUTE_UNITS, text(self.compute_units)),
            (FULL_SIZE, text(self.full_size.then_some(1))),
            (DEVICES, text(self.devices)),
            (TIMEOUT, text(self.timeout.map(|timeout| timeout.as_secs_f64()))),
            (LOG, text(self.log)),
            (FINDINGS, self.findings.clone().map(OsString::from)),
            (PROFILE, self.profile.clone().map(OsString::from)),
            (PROFILE_KERNEL, text(self.profile_kernel.as_ref())),
            (PROFILE_DISPATCHES, text(self.profile_dispatches.as_ref())),
            (SIMD, text(self.simd)),
            (CHECK, text(self.check)),
            (CHECK_KERNEL, text(self.check_kernel.as_ref())),
            (CHECK_DISPATCHES, text(self.check_dispatches.as_ref())),
            (SUPPRESSIONS, self.suppressions.clone().map(OsString::from)),
            (SEED, text(self.seed)),
            (DUMP, text(self.dump.then_some(1))),
            (APPROXIMATE, text(self.approximate.then_some(1))),
            (ENGINE, text(self.engine)),
            (PERF_MAP, text(self.perf_map.then_some(1))),
        ]
        .into_iter()
        .filter_map(|(variable, value)| Some((variable, value?)))
        .collect()
    }
}

fn parse<T>(
    (variable, value): (&'static str, Option<OsString>),
    parser: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, SettingError> {
    let Some(value) = value else { return Ok(None) };
    let value = value.to_string_lossy().into_owned();
    parser(value.trim()).map(Some).map_err(|cause| SettingError { variable, value, cause })
}

fn parse_count<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| "expected a whole number above 0".to_owned())
}

fn parse_switch(text: &str) -> Result<bool, String> {
    matches!(text, "0" | "1").then_some(text == "1").ok_or_else(|| "expected 0 or 1".to_owned())
}

/// Reads a number of devices.
#[doc(hidden)]
pub fn parse_devices(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_DEVICES);
    count.ok_or_else(|| format!("expected a whole number from 1 to {MAX_DEVICES}"))
}

/// Reads a time limit in seconds, such as `30` or `0.5`.
#[doc(hidden)]
pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.filter(|timeout| !timeout.is_zero()).ok_or_else(|| "expected a number of seconds above 0".to_owned())
}

/// Defines an enum that reads and prints as one of a few words.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(format!("expected one of {}", [$($word),*].join(", "))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

words! {
    /// How much wavetank says on standard error. Each level includes those before it.
    #[derive(Default)]
    LogLevel {
        /// Nothing.
        Off = "off",
        /// Findings, and why a run could not go on.
        Error = "error",
        /// The cause of each HIP call that fails.
        #[default]
        Warn = "warn",
        /// The device, each code object that is loaded, and each launch.
        Info = "info",
        /// Each HIP call and its result.
        Debug = "debug",
    }
}

words! {
    /// The host's vector instructions that execute a wave's lanes. All give the same bits.
    Simd {
        /// AVX-512.
        Avx512 = "avx512",
        /// AVX2 with FMA and F16C.
        Avx2 = "avx2",
        /// Whatever every CPU has.
        Portable = "portable",
    }
}

words! {
    /// What runs the instructions. Both give the same bits. Left to itself, wavetank compiles only what is hot.
    Engine {
        /// Nothing is compiled.
        Interpreter = "interpreter",
        /// All code is compiled before it first runs. That needs AVX2, and is off while a kernel is checked.
        Jit = "jit",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, OsString)]) -> Result<Settings, SettingError> {
        Settings::from_variables(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone()))
    }

    #[test]
    fn settings_survive_the_environment() {
        let settings = Settings {
            gpu: Some("gfx90a:xnack+".into()),
            threads: NonZeroUsize::new(3),
            compute_units: NonZeroU32::new(8),
            full_size: true,
            devices: NonZeroUsize::new(2),
            timeout: Some(Duration::from_millis(1500)),
            log: Some(LogLevel::Debug),
            findings: Some("a b/findings".into()),
            profile: Some("a b".into()),
            profile_kernel: Some("gemm".into()),
            profile_dispatches: "2,5-7".parse().ok(),
            simd: Some(Simd::Avx2),
            check: "hang, lds-race".parse().ok(),
            check_kernel: Some("scan<*>".into()),
            check_dispatches: "2,5-7".parse().ok(),
            suppressions: Some("known.json".into()),
            seed: Some(0),
            dump: true,
            approximate: true,
            engine: Some(Engine::Jit),
            perf_map: true,
        };
        assert_eq!(read(&settings.to_env()).unwrap(), settings);
        assert_eq!(Settings::default().to_env(), []);
    }

    #[test]
    fn an_empty_variable_is_unset() {
        assert_eq!(read(&[(THREADS, "".into())]).unwrap(), Settings::default());
    }

    #[test]
    fn a_bad_value_is_named() {
        for (variable, value, message) in [
            (THREADS, "0", "WAVETANK_THREADS=0: expected a whole number above 0"),
            (TIMEOUT, "-1", "WAVETANK_TIMEOUT=-1: expected a number of seconds above 0"),
            (TIMEOUT, "nan", "WAVETANK_TIMEOUT=nan: expected a number of seconds above 0"),
            (DEVICES, "17", "WAVETANK_DEVICES=17: expected a whole number from 1 to 16"),
            (SIMD, "sse", "WAVETANK_SIMD=sse: expected one of avx512, avx2, portable"),
        ] {
            assert_eq!(read(&[(variable, value.into())]).unwrap_err().to_string(), message);
        }
    }
}
