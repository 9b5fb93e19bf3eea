//! Limits on a kernel's figures, for a CI job to hold it to.

use std::str::FromStr;

use crate::model::{Counts, Kernel, Report, Unit};
use crate::words;

/// Which side of its limit a figure must stay on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    AtMost,
    AtLeast,
}

#[derive(Debug)]
struct Figure {
    name: &'static str,
    side: Side,
    /// Nothing if the capture does not show it.
    of: fn(&Kernel) -> Option<f64>,
}

/// A share that `--profile` counts, in percent. A kernel with no such instruction has the `best`.
fn counted(kernel: &Kernel, share: fn(&Counts) -> Option<f64>, best: f64) -> Option<f64> {
    Some(100.0 * share(&kernel.modelled.as_ref()?.counts).unwrap_or(best))
}

const FIGURES: &[Figure] = &[
    Figure {
        name: "wave-cycles",
        side: Side::AtMost,
        of: |kernel| (kernel.waves > 0 && !kernel.is_truncated()).then(|| kernel.per_wave(kernel.cycles)),
    },
    Figure { name: "duration", side: Side::AtMost, of: |kernel| (!kernel.is_truncated()).then(|| kernel.duration()) },
    Figure {
        name: "occupancy",
        side: Side::AtLeast,
        of: |kernel| Some(kernel.occupancy.limit.as_ref()?.waves_per_simd.into()),
    },
    Figure {
        name: "matrix-busy",
        side: Side::AtLeast,
        of: |kernel| (kernel.totals.hits > 0).then(|| 100.0 * kernel.busy(Unit::Matrix)),
    },
    Figure { name: "microseconds", side: Side::AtMost, of: |kernel| Some(kernel.modelled.as_ref()?.seconds * 1e6) },
    Figure { name: "lds-conflicts", side: Side::AtMost, of: |kernel| counted(kernel, Counts::conflicts, 0.0) },
    Figure { name: "coalescing", side: Side::AtLeast, of: |kernel| counted(kernel, Counts::coalescing, 1.0) },
    Figure { name: "cache-hits", side: Side::AtLeast, of: |kernel| counted(kernel, Counts::hit_rate, 1.0) },
    Figure { name: "active-lanes", side: Side::AtLeast, of: |kernel| counted(kernel, Counts::lane_use, 1.0) },
    Figure {
        name: "roofline",
        side: Side::AtLeast,
        of: |kernel| kernel.modelled.as_ref()?.of_peaks().into_iter().map(|share| 100.0 * share).reduce(f64::max),
    },
];

/// The worst value that a figure may have. It is written `NAME=NUMBER`.
#[derive(Clone, Debug)]
pub struct Limit {
    figure: &'static Figure,
    worst: f64,
}

/// A number that is not negative, with or without a `%` after it.
pub fn parse_amount(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| format!("`{text}` is no number of 0 or more"))
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, number) = text.split_once('=').ok_or("expected NAME=NUMBER, such as lds-conflicts=0")?;
        let names = || FIGURES.iter().map(|figure| figure.name).collect::<Vec<_>>().join(", ");
        let figure = FIGURES.iter().find(|figure| figure.name == name.trim());
        Ok(Self { figure: figure.ok_or_else(|| format!("the figures are {}", names()))?, worst: parse_amount(number)? })
    }
}

/// A limit cannot be checked, so it must not pass.
#[derive(Debug, thiserror::Error)]
#[error(
    "the capture does not show the {figure} of {kernel}; some figures need whole traced waves, and some `run --profile`"
)]
pub struct Unmeasured {
    figure: &'static str,
    kernel: String,
}

impl Limit {
    /// A sentence for each kernel that is past the limit.
    pub fn breaches(&self, report: &Report) -> Result<Vec<String>, Unmeasured> {
        let &Figure { name: figure, side, of } = self.figure;
        if report.kernels.is_empty() {
            return Err(Unmeasured { figure, kernel: "any kernel".into() });
        }
        let mut breaches = Vec::new();
        for kernel in &report.kernels {
            let name = words::clip(&kernel.name, 200);
            let Some(value) = of(kernel) else { return Err(Unmeasured { figure, kernel: name }) };
            let (is_past, bound) = match side {
                Side::AtMost => (value > self.worst, "at most"),
                Side::AtLeast => (value < self.worst, "at least"),
            };
            breaches.extend(
                is_past.then(|| format!("{figure} of {name} is {value:.2}, and must be {bound} {}", self.worst)),
            );
        }
        Ok(breaches)
    }
}
