//! How figures and names are written for people.

use std::fmt::Write as _;

use crate::model::{Counts, Instruction, Kernel, Modelled, Place, Report, SourceFile, State, Step, Unit};

/// The note on a profile whose waves were too long to time whole.
pub(crate) const TRUNCATED: &str =
    "Timing stopped before its workgroups had ended, so the cycles are too low. The estimate is scaled up.";

/// Rounded, with commas between thousands.
pub(crate) fn number(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let mut text = String::from(if value <= -0.5 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        text.extend((index > 0 && (digits.len() - index) % 3 == 0).then_some(','));
        text.push(digit);
    }
    text
}

/// A mean count: whole where it is whole or large.
pub(crate) fn mean(value: f64) -> String {
    if value >= 100.0 || (value - value.round()).abs() < 0.05 && value >= 0.95 || value == 0.0 {
        number(value)
    } else {
        format!("{value:.*}", if value < 0.1 { 2 } else { 1 })
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share != 0.0 && share.abs() < 0.0995), 100.0 * share)
}

pub(crate) fn count(how_many: u64, noun: &str) -> String {
    let ending = match how_many {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", number(how_many as f64))
}

/// At most `width` characters of a user's text, none of which a terminal would obey.
pub(crate) fn clip(text: &str, width: usize) -> String {
    let shown = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    if text.chars().nth(width).is_none() { shown.collect() } else { shown.take(width - 1).chain(['…']).collect() }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `file:line`, without the folders. Line 0 is code that the compiler made up.
pub(crate) fn place(files: &[SourceFile], place: Place) -> String {
    let mut text = clip(file_name(&files[place.file].path), 40);
    let _ = if place.line == 0 { write!(text, ":?") } else { write!(text, ":{}", place.line) };
    text
}

/// The line that best says where an instruction is: the innermost that is in the kernel's own file.
pub(crate) fn home(instruction: &Instruction) -> Option<Place> {
    let own = instruction.stack.last()?;
    instruction.stack.iter().find(|place| place.file == own.file && place.line > 0).or(Some(own)).copied()
}

/// `0x1f00 (file:line)`.
pub(crate) fn site(files: &[SourceFile], instruction: &Instruction) -> String {
    let line = home(instruction).map(|home| format!(" ({})", place(files, home)));
    format!("{:#x}{}", instruction.address, line.unwrap_or_default())
}

/// What a wait was for: `← 4 × buffer_load_dwordx4 (gemm.py:98), ...`, from the accesses that it ended on.
pub(crate) fn awaited(report: &Report, kernel: &Kernel, wait: &Instruction) -> Option<String> {
    let mut groups: Vec<(&Instruction, usize)> = Vec::new();
    for access in wait.waits_for.iter().map(|awaited| &kernel.instructions[awaited.instruction]) {
        let is_alike = |other: &Instruction| (other.mnemonic(), home(other)) == (access.mnemonic(), home(access));
        match groups.iter_mut().find(|(first, _)| is_alike(first)) {
            Some((_, count)) => *count += 1,
            None => groups.push((access, 1)),
        }
    }
    let own_file = home(wait).map(|home| home.file);
    let describe = |&(first, count): &(&Instruction, usize)| {
        let at = match home(first) {
            Some(home) if Some(home.file) == own_file && home.line > 0 => format!("line {}", home.line),
            Some(home) if home.line > 0 => place(&report.files, home),
            _ => format!("{:#x}", first.address),
        };
        let times = if count > 1 { format!("{count} × ") } else { String::new() };
        format!("{times}{} at {at}", first.mnemonic())
    };
    let more: usize = groups.iter().skip(1).map(|(_, count)| count).sum();
    let first = describe(groups.first()?);
    Some(if more > 0 { format!("← {first}, and {more} more") } else { format!("← {first}") })
}

/// How far to trust the times of a capture from `--profile`.
pub(crate) fn model_error(Modelled { card, error, .. }: &Modelled) -> String {
    let figures = format!("{} at the median and {} at worst", percent(error.median), percent(error.worst));
    if error.extrapolated {
        format!("All times are modelled, for {card}, with an unknown error. For its nearest relative it is {figures}.")
    } else {
        format!("All times are modelled, for {card}. The error in a wave's time is {figures}.")
    }
}

/// The shares that `--profile` counted, of those that apply.
pub(crate) fn counts(counts: &Counts) -> Vec<String> {
    let shares = [
        (counts.conflicts(), "of LDS cycles are bank conflicts"),
        (counts.coalescing(), "coalesced"),
        (counts.hit_rate(), "cache hits (modelled)"),
        (counts.lane_use(), "of lanes active"),
    ];
    shares.into_iter().filter_map(|(share, what)| Some(format!("{} {what}", percent(share?)))).collect()
}

impl State {
    /// What a wave in this state is doing.
    pub fn words(self) -> &'static str {
        match self {
            Self::Wait => "waiting for results",
            Self::Barrier => "at barriers",
            Self::Stall => "stalled at a unit",
            Self::Issue => "issuing",
            Self::Idle => "between instructions",
            Self::Other => "nops, sleeps, ending",
            Self::Away => "trapped or switched out",
        }
    }
}

impl Unit {
    /// Every unit.
    pub const ALL: [Self; 5] = [Self::Matrix, Self::Valu, Self::Memory, Self::Lds, Self::Scalar];

    /// Its name.
    pub fn words(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Valu => "VALU",
            Self::Memory => "memory",
            Self::Lds => "LDS",
            Self::Scalar => "scalar",
        }
    }
}

impl Step {
    /// `5 would fit with at most 96 VGPRs`.
    pub(crate) fn words(&self) -> String {
        let vgprs = self.vgprs.map(|vgprs| format!("{vgprs} VGPRs"));
        let lds = self.lds_bytes.map(|bytes| format!("{} bytes of LDS", number(bytes.into())));
        let most: Vec<String> = vgprs.into_iter().chain(lds).collect();
        format!("{} would fit with at most {}", self.waves_per_simd, most.join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures() {
        assert_eq!([0.0, 999.5, -1_234_567.0, -0.2].map(number), ["0", "1,000", "-1,234,567", "0"]);
        assert_eq!([31.0, 1.5, 0.02, 1234.56].map(mean), ["31", "1.5", "0.02", "1,235"]);
        assert_eq!([0.0, 0.004, 0.0996, 0.5].map(percent), ["0%", "0.4%", "10%", "50%"]);
    }

    #[test]
    fn a_name_cannot_steer_the_terminal() {
        assert_eq!(clip("a\x1b[2J\nb", 20), "a [2J b");
        assert_eq!(clip("größer", 4), "grö…");
    }
}
