//! From the sums of a kernel to its part of the report.

mod advice;
mod lines;
mod listing;
mod loops;
mod modelled;
mod occupancy;
mod time;

use std::collections::HashMap;

use wavetank_trace::capture::{Capture, CaptureError, Code, TraceFile};
use wavetank_trace::wave::Pc;

use crate::measure::{KernelSums, Presence};
use crate::model::{Dispatch, Kernel, Marker, Report, SourceFile};
use crate::sources::{SourceMap, Sources};
use crate::words;

/// What a kernel is called.
pub(crate) struct Names {
    symbol: Option<String>,
    pub full: String,
    /// Without parameters.
    pub brief: String,
}

impl Names {
    pub fn of(code: &Code, start: Pc) -> Self {
        let symbol = code.function(start).map(|function| function.symbol.name.clone());
        let nameless = || if start.is_known() { format!("the kernel at {start}") } else { "an unknown kernel".into() };
        let full = symbol.as_deref().map_or_else(nameless, wavetank_object::demangle);
        let brief = symbol.as_deref().map_or_else(nameless, wavetank_object::demangle_without_parameters);
        Self { symbol, full, brief }
    }

    fn all(&self) -> impl Iterator<Item = &String> {
        [&self.full, &self.brief].into_iter().chain(&self.symbol)
    }

    pub fn include(&self, wanted: &str) -> bool {
        self.all().any(|name| name == wanted)
    }

    pub fn contain(&self, part: &str) -> bool {
        self.all().any(|name| name.contains(part))
    }
}

pub(crate) struct Builder<'a> {
    code: &'a Code,
    sources: Sources<'a>,
    report: &'a mut Report,
    /// The index of each of the report's files.
    files: HashMap<String, usize>,
}

impl<'a> Builder<'a> {
    pub fn new(capture: &'a Capture, maps: &'a [SourceMap], report: &'a mut Report) -> Self {
        Self { code: capture.code(), sources: Sources::new(capture, maps), report, files: HashMap::new() }
    }

    /// `appearances` are in the order of the capture's traces.
    pub fn add_kernel(
        &mut self,
        start: Pc,
        appearances: &[(&TraceFile, Presence)],
        sums: &KernelSums,
    ) -> Result<(), CaptureError> {
        let code = self.code;
        let mut instructions = listing::list(code, sums, |path| self.file(path));
        let time = time::split(sums, &mut instructions);
        let loops = loops::find_all(&mut instructions, sums);
        let Names { symbol, full: name, .. } = Names::of(code, start);
        let presences = || appearances.iter().map(|(_, presence)| presence);
        let by_dispatch = || appearances.chunk_by(|(a, _), (b, _)| a.shares_dispatch(b));
        let mut markers: Vec<_> = (sums.markers.iter())
            .map(|(name, marker)| Marker { name: name.to_string(), count: marker.count, cycles: marker.cycles })
            .collect();
        markers.sort_by_key(|marker| std::cmp::Reverse(marker.cycles));

        let mut kernel = Kernel {
            name,
            symbol,
            code_object: start.code_object,
            address: start.address,
            dispatches: by_dispatch().map(dispatch).collect(),
            waves: presences().map(|presence| presence.traced_waves).sum(),
            cycles: presences().map(|presence| presence.traced_cycles).sum(),
            exposed: time.iter().map(|activity| activity.exposed).sum(),
            totals: instructions.iter().map(|instruction| instruction.totals).sum(),
            time,
            utilisation: time::utilisation(code, sums, presences().map(|presence| presence.traced_simd_cycles).sum()),
            occupancy: occupancy::of(code, start, &presences().collect::<Vec<_>>()),
            advice: Vec::new(),
            loops,
            lines: lines::tree(&instructions),
            instructions,
            markers,
            modelled: None,
            notes: Vec::new(),
        };
        kernel.notes = notes(self.report, &kernel, sums, presences().any(|presence| presence.launch.is_some()));
        modelled::add_to(&mut kernel, by_dispatch().map(|engines| engines[0].0))?;
        kernel.advice = advice::give(self.report, &kernel);
        self.report.kernels.push(kernel);
        Ok(())
    }

    fn file(&mut self, path: String) -> usize {
        *self.files.entry(path).or_insert_with_key(|path| {
            self.report.files.push(SourceFile { path: path.clone(), lines: self.sources.read(path) });
            self.report.files.len() - 1
        })
    }
}

fn dispatch(engines: &[(&TraceFile, Presence)]) -> Dispatch {
    let first = Dispatch { dispatch: engines[0].0.dispatch, ..Dispatch::default() };
    engines.iter().fold(first, |sum, (_, engine)| Dispatch {
        waves: sum.waves + engine.traced_waves,
        cycles: sum.cycles + engine.traced_cycles,
        launched_waves: sum.launched_waves + engine.waves,
        duration: sum.duration.max(engine.engine_cycles),
        ..sum
    })
}

/// Why parts of a kernel's report are empty or partial.
fn notes(report: &Report, kernel: &Kernel, sums: &KernelSums, shows_launch: bool) -> Vec<String> {
    let mut notes = Vec::new();
    let unplaced: i64 = sums
        .unplaced
        .iter()
        .filter(|(kind, _)| **kind != crate::record::Kind::Away)
        .map(|(_, cost)| cost.cycles())
        .sum();
    if kernel.waves == 0 {
        notes.push("None of its waves ran on a traced SIMD, so only its occupancy and duration are known.".into());
    } else if kernel.instructions.is_empty() {
        notes.push(
            "No instruction could be matched to code, so there are no loops, lines or instructions. The waits include \
             barriers and nops, and VALU includes matrix instructions."
                .into(),
        );
    } else if unplaced > 0 {
        let share = words::percent(kernel.share(unplaced));
        notes.push(format!(
            "The loops, lines and instructions lack {share} of the time, which was not matched to code."
        ));
    }
    if !kernel.instructions.is_empty() && !kernel.has_lines() {
        notes.push("There are no source lines: the code has no line table. Compile it with -g.".into());
    }
    if let Some(file) = kernel.lines.iter().map(|line| &report.files[line.place.file]).find(|file| file.lines.is_none())
    {
        let path = words::clip(&file.path, 200);
        notes.push(format!("{path} is not in the capture or on this machine. --source-map FROM=TO says where it is."));
    }
    if kernel.occupancy.limit.is_none() {
        notes.push("What limits occupancy is not known without the kernel's descriptor.".into());
    } else if !shows_launch {
        notes.push("The trace lacks the launch, so the occupancy limit leaves out any dynamic LDS.".into());
    }
    if sums.raw_values > 0 {
        let values = words::count(sums.raw_values, "value");
        notes.push(format!("Its waves wrote {values} with s_ttracedata, but no .sqtt_funcmap names them as markers."));
    }
    notes
}
