//! Generating, validating and tuning GEMMs. Each request names its whole solution, so any process can serve it.

use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use wavetank_api::gemm::{self, Gemm, Matrix, Point, Problem, Search, Solution, Trial, Validation};
use wavetank_api::generator;
use wavetank_api::settings::Settings;

use crate::error::{Error, Result};
use crate::gpu::estimate;
use crate::job::Context;
use crate::request::Bytes;

#[derive(Deserialize)]
pub struct Query {
    /// The keys of the solution, with their values.
    settings: Vec<(String, String)>,
    #[serde(flatten)]
    task: Task,
}

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "kebab-case")]
enum Task {
    Generate,
    Validate { problem: Data },
    Estimate { problem: Data },
    Tune { search: Limits },
    Wanted { search: Limits },
    TryOut { search: Limits, point: Point },
    Record { search: Limits, trial: Trial },
}

/// The shape of a matrix, and its singles row after row.
type Array = ([usize; 2], Bytes);

#[derive(Deserialize)]
struct Data {
    sizes: [u32; 3],
    alpha: f32,
    beta: f32,
    #[serde(default)]
    seed: u64,
    /// A, B, C and the scales of A and B.
    #[serde(default)]
    arrays: [Option<Array>; 5],
}

#[derive(Deserialize)]
struct Limits {
    problem: Data,
    solutions: usize,
    keep: usize,
    journal: PathBuf,
}

impl From<Data> for Problem {
    fn from(data: Data) -> Self {
        let [a, b, c, scales_a, scales_b] = data.arrays.map(|array| {
            let (shape, Bytes(bytes)) = array?;
            let mut values = bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value));
            Some(Matrix::from_fn(shape, |_, _| values.next().unwrap_or(f32::NAN)))
        });
        let mut problem = Self::new(data.sizes);
        (problem.alpha, problem.beta, problem.seed) = (data.alpha, data.beta, data.seed);
        (problem.factors, problem.c, problem.scales) = ([a, b], c, [scales_a, scales_b]);
        problem
    }
}

impl Query {
    pub fn serve(self, context: &mut Context) -> Result<Value> {
        let mut solution = Solution::default();
        self.settings.iter().try_for_each(|(key, value)| solution.set(key, value))?;
        let search_within = |limits: Limits| {
            let mut search = Search::new(solution.clone(), limits.problem.into());
            (search.solutions, search.keep, search.journal) = (limits.solutions, limits.keep, Some(limits.journal));
            search.held = self.settings.iter().map(|(key, _)| key.clone()).collect();
            search
        };
        match self.task {
            Task::Generate => describe(&gemm::generate(&solution)?, context),
            Task::Validate { problem } => {
                let mut settings = Settings::default();
                settings.seed = Some(problem.seed);
                Ok(verdict(&gemm::validate(&gemm::generate(&solution)?, &problem.into(), &settings)?, context))
            }
            Task::Estimate { problem } => Ok(estimate(&gemm::estimate(&gemm::generate(&solution)?, &problem.into())?)),
            Task::Tune { search } => tune(search_within(search), context),
            Task::Wanted { search } => Ok(json!(search_within(search).wanted()?)),
            Task::TryOut { search, point } => Ok(json!(search_within(search).try_out(point)?)),
            Task::Record { search, trial } => Ok(json!(search_within(search).record(&trial)?)),
        }
    }
}

fn tune(mut search: Search, context: &mut Context) -> Result<Value> {
    search.threads = Settings::from_env().map_err(Error::refused)?.threads;
    let ranking =
        search.run(&|_| if context.is_abandoned() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })?;
    let rows = ranking.best.iter().map(|ranked| {
        let (gemm, validation) = (describe(&ranked.gemm, context)?, verdict(&ranked.validation, context));
        Ok(json!({"gemm": gemm, "estimate": estimate(&ranked.estimate), "validation": validation}))
    });
    rows.collect()
}

fn describe(Gemm { solution, kernel, .. }: &Gemm, context: &mut Context) -> Result<Value> {
    let (yaml, resources) = (solution.to_yaml(), kernel.resources());
    let entries = gemm::read_yaml(&yaml)?.into_iter().map(|entry| (entry.key, entry.value.into()));
    Ok(json!({
        "name": kernel.name(),
        "target": kernel.target().to_string(),
        "solution": Map::from_iter(entries),
        "yaml": yaml,
        "assembly": kernel.assembly(),
        "header": kernel.header(&solution.name)?,
        "code_object": context.attach(kernel.code_object().to_vec()),
        "vgprs": resources.vgprs,
        "agprs": resources.agprs,
        "sgprs": resources.sgprs,
        "lds": resources.lds_bytes,
        "warnings": kernel.warnings(),
    }))
}

fn verdict(validation: &Validation, context: &mut Context) -> Value {
    let singles = validation.d.values().iter().flat_map(|value| value.to_le_bytes()).collect();
    json!({
        "d": [validation.d.shape(), context.attach(singles)],
        "right": validation.is_right(),
        "wrong": validation.wrong,
        // JSON has no NaN.
        "rnorm": validation.rnorm.to_string(),
        "findings": validation.findings,
    })
}

impl From<generator::Error> for Error {
    fn from(error: generator::Error) -> Self {
        Self::refused(error)
    }
}

impl From<generator::RunError> for Error {
    fn from(error: generator::RunError) -> Self {
        match error {
            generator::RunError::Gpu(error) => error.into(),
            generator::RunError::Stop(stop) => stop.into(),
            other => Self::refused(other),
        }
    }
}
