//! Target ids: a processor with its `xnack` and `sramecc` settings.

use std::fmt;
use std::str::FromStr;

use crate::Processor;

/// The setting of a target feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Setting {
    /// Left open, or the processor lacks the feature.
    #[default]
    Any,
    /// `feature-`
    Off,
    /// `feature+`
    On,
}

impl Setting {
    fn agrees_with(self, other: Self) -> bool {
        self == Self::Any || other == Self::Any || self == other
    }
}

/// A target id, such as `gfx942:sramecc+:xnack-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// The processor or generic target.
    pub processor: Processor,
    /// Whether memory instructions are replayed after a page fault.
    pub xnack: Setting,
    /// Whether registers and LDS have error correction.
    pub sramecc: Setting,
}

/// Why some text is not a target id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// The name is no gfx9 to gfx12 processor.
    #[error("unknown GPU `{0}`; expected a gfx9 to gfx12 processor such as gfx942, gfx1100 or gfx1201")]
    UnknownProcessor(String),
    /// The feature is misspelt, repeated, or lacks its sign.
    #[error("bad target feature `{0}`; expected xnack+, xnack-, sramecc+ or sramecc-, each at most once")]
    BadFeature(String),
    /// The processor lacks the feature.
    #[error("{0} has no `{1}` feature")]
    UnsupportedFeature(Processor, &'static str),
}

impl Target {
    /// Reads the `e_flags` of a code object of version 4 or later.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        let setting = |shift: u32| match flags >> shift & 3 {
            2 => Setting::Off,
            3 => Setting::On,
            _ => Setting::Any,
        };
        Some(Self { processor: Processor::from_elf_machine(flags as u8)?, xnack: setting(8), sramecc: setting(10) })
    }

    /// The `e_flags` of a code object of version 4 or later.
    pub fn elf_flags(self) -> u32 {
        let capabilities = self.processor.capabilities();
        let setting = |exists: bool, setting: Setting| if exists { 1 + setting as u32 } else { 0 };
        u32::from(self.processor.elf_machine())
            | setting(capabilities.xnack, self.xnack) << 8
            | setting(capabilities.sramecc, self.sramecc) << 10
            | u32::from(self.processor.is_generic()) << 24
    }

    /// Whether code built for `built_for` runs on this target. A setting left open on either side matches both values.
    pub fn runs(self, built_for: Self) -> bool {
        self.processor.runs(built_for.processor)
            && self.xnack.agrees_with(built_for.xnack)
            && self.sramecc.agrees_with(built_for.sramecc)
    }
}

impl From<Processor> for Target {
    fn from(processor: Processor) -> Self {
        Self { processor, xnack: Setting::Any, sramecc: Setting::Any }
    }
}

/// Parses a target id, with or without the triple `amdgcn-amd-amdhsa--` before it.
impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Self, TargetError> {
        let mut parts = id.strip_prefix("amdgcn-amd-amdhsa--").unwrap_or(id).split(':');
        let processor: Processor = parts.next().unwrap_or_default().parse()?;
        let mut target = Self::from(processor);
        for part in parts {
            let bad = || TargetError::BadFeature(part.to_owned());
            let (name, slot, supported) = match part.strip_suffix(['+', '-']) {
                Some("xnack") => ("xnack", &mut target.xnack, processor.capabilities().xnack),
                Some("sramecc") => ("sramecc", &mut target.sramecc, processor.capabilities().sramecc),
                _ => return Err(bad()),
            };
            if !supported {
                return Err(TargetError::UnsupportedFeature(processor, name));
            }
            if *slot != Setting::Any {
                return Err(bad());
            }
            *slot = if part.ends_with('+') { Setting::On } else { Setting::Off };
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::Any => {}
                Setting::Off => write!(f, ":{name}-")?,
                Setting::On => write!(f, ":{name}+")?,
            }
        }
        Ok(())
    }
}
