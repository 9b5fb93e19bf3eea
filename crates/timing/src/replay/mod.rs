//! Replays the instruction streams of a real capture through the model.

mod addresses;
mod load;

use load::{EngineLoader, Launches, Loader};
use rustc_hash::FxHashSet;
use wavetank_trace::capture::{CaptureError, Code, TraceFile};
use wavetank_trace::health::{Health, WaveCounts};
use wavetank_trace::stitch::Stitcher;
use wavetank_trace::wave::{self, Pc, Sink, Wave};
use wavetank_trace::{Cycle, TraceError};

use crate::machine::{Fitted, Machine};
use crate::stream::{OpId, Program, Stream};
use crate::unit::{FarCycles, Issue, Launch, Place, Unit};

/// Moves the lines of a wave that stands in for an untraced one away from all others.
const NEIGHBOUR_LINES: u64 = 0x5555 << 40;

/// A wave as the model gets it.
struct Started {
    place: Place,
    start: Cycle,
    stream: Stream,
}

/// The traced unit of one shader engine.
struct Engine {
    /// In order of starting.
    groups: Vec<Vec<Started>>,
    /// Whether an untraced SIMD shared LDS and the way to memory. It is taken to have run the same.
    has_neighbour: bool,
}

struct EachWave<F>(F);

impl<F: FnMut(Wave)> Sink for EachWave<F> {
    fn wave(&mut self, wave: Wave) {
        self.0(wave);
    }
}

/// The time that some waves took, by the hardware's clock or by the model's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// How many waves there were.
    pub waves: u64,
    /// The sum of end minus begin.
    pub cycles: Cycle,
    /// In the order of [`Replay::pcs`].
    pub instructions: Vec<Spent>,
}

/// What one instruction cost, summed over waves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    /// How many times it ran.
    pub hits: u64,
    /// From the end of the instruction before until its own end.
    pub cycles: Cycle,
}

impl Times {
    fn add(&mut self, op: OpId, hits: u64, cycles: Cycle) {
        if self.instructions.len() <= op as usize {
            self.instructions.resize(op as usize + 1, Spent::default());
        }
        let spent = &mut self.instructions[op as usize];
        spent.hits += hits;
        spent.cycles = spent.cycles.saturating_add(cycles);
    }
}

/// The model's input for one dispatch. It holds no measured time but each wave's start.
pub struct Replay {
    program: Program,
    engines: Vec<Engine>,
}

/// One dispatch of a capture.
pub struct Loaded<'a> {
    /// What to replay, and what the hardware measured. `None` if no wave ran code that the capture has.
    pub replay: Option<(Replay, Times)>,
    /// How each trace came out, for a [`Checkup`](wavetank_trace::health::Checkup).
    pub outcomes: Vec<(&'a TraceFile, Result<Health, TraceError>)>,
}

impl Replay {
    /// Decodes the traces of one dispatch, one after the other.
    pub fn load<'a>(code: &Code, traces: &'a [TraceFile]) -> Result<Loaded<'a>, CaptureError> {
        let (mut loader, mut engines, mut outcomes) = (None, Vec::new(), Vec::new());
        let mut stitcher = Stitcher::new(code);
        for file in traces {
            let (bytes, mut launches) = (file.read()?, Launches::default());
            let health = wave::decode(&bytes, &file.options, &mut launches).and_then(|summary| {
                if let Some(object) = launches.entry.and_then(|entry| code.object(entry.code_object).ok()) {
                    loader
                        .get_or_insert_with(|| Loader::new(code, Program::new(Machine::of(object.target().processor))));
                }
                let (mut engine, mut waves) =
                    (EngineLoader::new(code, &launches, summary.header.target_cu()), WaveCounts::default());
                stitcher.forget_findings();
                let take = |mut wave: Wave| {
                    let stitched = stitcher.stitch(&mut wave);
                    waves.add(&wave, stitched);
                    if let Some(loader) = loader.as_mut().filter(|_| !wave.entries.is_empty()) {
                        engine.add(loader, &wave);
                    }
                };
                wave::decode(&bytes, &file.options, &mut EachWave(take))?;
                engines.extend(loader.as_ref().map(|loader| engine.finish(&loader.program.machine)));
                Ok(Health { summary, waves })
            });
            outcomes.push((file, health));
        }
        engines.retain(|engine| !engine.groups.is_empty());
        let replay = loader.map(|Loader { program, mut measured, .. }| {
            measured.instructions.resize(program.ops.len(), Spent::default());
            (Self { program, engines }, measured)
        });
        Ok(Loaded { replay, outcomes })
    }

    /// The parameters for the target of its code.
    pub fn machine(&self) -> &Machine {
        &self.program.machine
    }

    /// Where each instruction lies. The first stands for all that could not be placed.
    pub fn pcs(&self) -> impl Iterator<Item = Pc> {
        self.program.ops.iter().map(|op| op.pc)
    }

    /// The times that the model gives.
    pub fn predict(&self) -> Times {
        self.predict_with(self.machine().fitted)
    }

    /// The times that it would give with other costs.
    pub fn predict_with(&self, fitted: Fitted) -> Times {
        let mut times = Times { instructions: vec![Spent::default(); self.program.ops.len()], ..Times::default() };
        for engine in &self.engines {
            self.run(engine, &Machine { fitted, ..self.program.machine }, &mut times);
        }
        times
    }

    fn run(&self, engine: &Engine, machine: &Machine, times: &mut Times) {
        let ops = &self.program.ops;
        // What is marked non-temporal is taken to come from memory, with every other unit streaming too.
        let usual = machine.fitted.far_kibibyte as f64 * f64::from(machine.core.line_bytes) / 1024.0;
        let streamed = machine.memory_line_cycles() * f64::from(machine.card.compute_units);
        let mut unit = Unit::new(machine, ops, FarCycles { usual, streamed });
        let mut groups = engine.groups.iter().peekable();
        // For each traced wave: its start, and the end of its latest instruction. Its stand-in has the next id.
        let mut spans: Vec<(Cycle, Cycle)> = Vec::new();
        let (mut taken, mut now) = (FxHashSet::default(), 0);
        let places = |wave: &Started| {
            let neighbour = Place { simd: wave.place.simd ^ 1, ..wave.place };
            std::iter::once((wave.place, 0)).chain(engine.has_neighbour.then_some((neighbour, NEIGHBOUR_LINES)))
        };
        loop {
            // Where the model is slower than the hardware was, a workgroup has to wait for its slots.
            while let Some(group) =
                groups.next_if(|group| group.iter().flat_map(places).all(|(place, _)| !taken.contains(&place)))
            {
                let delay = group.first().map_or(0, |first| (now - first.start).max(0));
                let mut launches = Vec::new();
                for wave in group {
                    let start = machine.core.next_turn(wave.start + delay);
                    for (id, (place, line_offset)) in (2 * spans.len()..).zip(places(wave)) {
                        launches.push(Launch { id, place, start, stream: &wave.stream, line_offset });
                        taken.insert(place);
                    }
                    spans.push((start, start));
                }
                unit.launch(launches);
            }
            let Some(ended) = unit.run(&mut |issue: &Issue| {
                if issue.wave.is_multiple_of(2) && !ops[issue.op as usize].is_silent() {
                    let since = std::mem::replace(&mut spans[issue.wave / 2].1, issue.end);
                    times.add(issue.op, 1, issue.end - since);
                }
            }) else {
                return;
            };
            taken.remove(&ended.place);
            now = ended.time;
            if ended.wave.is_multiple_of(2) {
                times.waves += 1;
                times.cycles += ended.time - spans[ended.wave / 2].0;
            }
        }
    }
}
