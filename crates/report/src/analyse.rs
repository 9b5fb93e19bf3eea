//! From a capture to its report.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use wavetank_trace::capture::{self, Capture, CaptureError, TraceFile};
use wavetank_trace::health::Checkup;

use crate::html::{self, Timeline};
use crate::measure::{self, Meter, Sums};
use crate::model::{Report, VERSION};
use crate::record::Recorder;
use crate::sources::SourceMap;
use crate::{build, words};

/// What to report on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the user calls the capture.
    pub name: String,
    /// Only the kernels that are called this or, if none is, that have it in their names.
    pub kernel: Option<String>,
    /// Where to look for sources first.
    pub source_maps: Vec<SourceMap>,
    /// Keeps what [the page](crate::html) draws.
    pub timelines: bool,
}

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A trace or its side file cannot be read.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The kernel that was asked for did not run.
    #[error("no kernel of {capture} is called {wanted}; it has {present}")]
    NoSuchKernel {
        /// The capture's name.
        capture: String,
        /// What was asked for.
        wanted: String,
        /// What there is.
        present: String,
    },
    /// The output cannot be written.
    #[error(transparent)]
    Write(#[from] std::io::Error),
}

/// A report, and what else came of reading its capture.
pub struct Analysis<'a> {
    /// The report.
    pub report: Report,
    /// How far it can be trusted.
    pub checkup: Checkup<'a>,
    pub(crate) timelines: Vec<Timeline>,
}

impl<'a> Analysis<'a> {
    /// Decodes every trace of `capture`, in parallel. `progress` is told of each further number of bytes that is done.
    pub fn of(capture: &'a Capture, options: &Options, progress: &(dyn Fn(u64) + Sync)) -> Result<Self, Error> {
        let (code, traces, sums) = (capture.code(), capture.traces(), Sums::default());
        let rooms = html::rooms(if options.timelines { traces } else { &[] });
        let measure = |(recorder, meter): &mut (Recorder, Meter), file: &'a TraceFile| {
            let recorded = recorder.record(&file.read()?, &file.options, progress);
            Ok::<_, CaptureError>(recorded.map(|(recording, health)| {
                meter.measure(&recording, &recorder.sites, &sums);
                let timeline = rooms
                    .get(file.name.as_path())
                    .and_then(|&room| Timeline::new(file, &recording, &recorder.sites, room));
                (health, measure::presence(&recording), timeline)
            }))
        };
        let new_worker = || (Recorder::new(code, false), Meter::default());
        let (results, _) = capture::in_parallel_with(traces, new_worker, measure);

        let (mut outcomes, mut timelines, mut appearances) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, result) in traces.iter().zip(results) {
            let health = result?.map(|(health, kernels, timeline)| {
                kernels
                    .into_iter()
                    .for_each(|(pc, presence)| appearances.entry(pc).or_default().push((file, presence)));
                timelines.extend(timeline);
                health
            });
            outcomes.push((file, health));
        }
        let generation =
            outcomes.iter().find_map(|(_, health)| Some(health.as_ref().ok()?.summary.header.generation()));
        let processor = appearances.keys().find_map(|pc| Some(code.object(pc.code_object).ok()?.target().processor));
        let checkup = Checkup::new(capture, outcomes);

        if let Some(wanted) = &options.kernel {
            let names: BTreeMap<_, _> = appearances.keys().map(|&pc| (pc, build::Names::of(code, pc))).collect();
            let is_exact = names.values().any(|names| names.include(wanted));
            appearances.retain(|pc, _| if is_exact { names[pc].include(wanted) } else { names[pc].contain(wanted) });
            if appearances.is_empty() {
                let present: Vec<_> = names.values().map(|names| words::clip(&names.brief, 60)).collect();
                let present = if present.is_empty() { "none".into() } else { words::clip(&present.join(", "), 600) };
                return Err(Error::NoSuchKernel { capture: options.name.clone(), wanted: wanted.clone(), present });
            }
        }

        let failures = checkup.failures.iter().map(|(file, error)| format!("{}: {error}.", file.name.display()));
        let mut report = Report {
            version: VERSION,
            name: options.name.clone(),
            target: (processor.map(|processor| processor.to_string()))
                .or(generation.map(|generation| generation.to_string()))
                .unwrap_or_default(),
            traces: traces.len(),
            warnings: failures.chain(checkup.warnings.iter().map(ToString::to_string)).collect(),
            lower_bounds: checkup.totals_are_lower_bounds(),
            totals: Default::default(),
            kernels: Vec::new(),
            files: Vec::new(),
        };
        let mut sums = sums.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut builder = build::Builder::new(capture, &options.source_maps, &mut report);
        for (pc, appearances) in appearances {
            builder.add_kernel(pc, &appearances, &sums.remove(&pc).unwrap_or_default())?;
        }
        report.kernels.sort_by_key(|kernel| {
            let duration: i64 = kernel.dispatches.iter().map(|dispatch| dispatch.duration).sum();
            std::cmp::Reverse((kernel.waves > 0, duration, kernel.cycles))
        });
        report.totals = report.kernels.iter().map(|kernel| kernel.totals).sum();
        Ok(Self { report, checkup, timelines })
    }
}
