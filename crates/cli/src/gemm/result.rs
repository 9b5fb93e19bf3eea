//! rocroller-gemm's result YAML: a solution, and then its problem and what came of it.

use std::path::Path;

use anyhow::Result;
use wavetank_api::Estimate;
use wavetank_api::gemm::{Gemm, Matrix, Problem, Validation};
use wavetank_api::generator::Kernel;

use super::solution;

/// What our result files and rocRoller's have beside a solution.
const KEYS: &str = "resultType device M N K alpha beta padding scaleValue_A scaleValue_B initMode_A initMode_B initMode_C \
    numWarmUp numOuter numInner kernelGenerate kernelAssemble kernelExecute modelled modelledCard modelMedianError \
    modelExtrapolated checked checkedSizes correct rnorm kernelName sgprCount vgprCount agprCount ldsBytes";

pub fn has_key(key: &str) -> bool {
    KEYS.split(' ').any(|own| own.eq_ignore_ascii_case(key))
}

/// How often a card would run the kernel.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Runs (the model gives each the same time)")]
pub struct Runs {
    /// The runs that are not timed
    #[arg(long = "num_warmup", value_name = "N", default_value_t = Self::DEFAULT.warm_up)]
    warm_up: u32,
    /// The rounds
    #[arg(long = "num_outer", value_name = "N", default_value_t = Self::DEFAULT.outer, value_parser = clap::value_parser!(u32).range(1..=1000))]
    outer: u32,
    /// The timed runs of each round
    #[arg(long = "num_inner", value_name = "N", default_value_t = Self::DEFAULT.inner, value_parser = clap::value_parser!(u32).range(1..=1000))]
    inner: u32,
}

impl Runs {
    pub const DEFAULT: Self = Self { warm_up: 3, outer: 5, inner: 2 };
}

pub struct Outcome<'a> {
    pub gemm: &'a Gemm,
    pub problem: &'a Problem,
    pub time: Option<(&'a Estimate, Runs)>,
    pub validation: Option<&'a Validation>,
}

/// The lines on what a kernel takes.
pub fn resources(kernel: &Kernel) -> String {
    let (name, own) = (kernel.name(), kernel.resources());
    let (sgprs, vgprs, agprs, lds) = (own.sgprs, own.vgprs, own.agprs, own.lds_bytes);
    format!("kernelName: {name}\nsgprCount: {sgprs}\nvgprCount: {vgprs}\nagprCount: {agprs}\nldsBytes: {lds}\n")
}

/// YAML 1.1, which Python reads, takes a number without a point for text.
fn float(value: f64) -> String {
    match value {
        _ if value.is_nan() => ".nan".to_owned(),
        _ if value.is_infinite() => if value < 0.0 { "-.inf" } else { ".inf" }.to_owned(),
        _ if value.fract() == 0.0 => format!("{value:.1}"),
        _ => (value as f32).to_string(),
    }
}

impl Outcome<'_> {
    pub fn write(&self, path: &Path) -> Result<()> {
        let (Problem { sizes: [m, n, k], padding, .. }, kernel) = (self.problem, &self.gemm.kernel);
        let [alpha, beta] = [self.problem.alpha, self.problem.beta].map(|scalar| float(scalar.into()));
        let [generating, assembling] = kernel.times().map(|time| time.as_nanos());
        let mut text = format!("resultType: GEMM\nM: {m}\nN: {n}\nK: {k}\nalpha: {alpha}\nbeta: {beta}\n");
        text.extend((*padding > 0).then(|| format!("padding: {padding}\n")));
        for (side, scales) in ["A", "B"].into_iter().zip(&self.problem.scales) {
            if let Some(&[scale]) = scales.as_ref().map(Matrix::values) {
                text += &format!("scaleValue_{side}: {}\n", float(scale.into()));
            }
        }
        text += &format!("kernelGenerate: {generating}\nkernelAssemble: {assembling}\n");
        text += &self.time.map_or("kernelExecute: []\n".to_owned(), |(estimate, Runs { warm_up, outer, inner })| {
            let Estimate { card, time, median_error, extrapolated, .. } = estimate;
            let (times, error) = (vec![time.as_nanos(); (outer * inner) as usize], float(*median_error));
            format!(
                "numWarmUp: {warm_up}\nnumOuter: {outer}\nnumInner: {inner}\n\
                 # These times come from a model, not from a card.\nkernelExecute: {times:?}\nmodelled: true\n\
                 modelledCard: {card}\nmodelMedianError: {error}\nmodelExtrapolated: {extrapolated}\n"
            )
        });
        text += &self.validation.map_or("checked: false\n".to_owned(), |validation| {
            let (sizes, right, rnorm) = (validation.sizes, validation.is_right(), float(validation.rnorm));
            format!("checked: true\ncheckedSizes: {sizes:?}\ncorrect: {right}\nrnorm: {rnorm}\n")
        });
        solution::write(path, &self.gemm.solution, &(text + &resources(kernel)))
    }
}
