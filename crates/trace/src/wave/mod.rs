//! Waves, and everything else that the tokens of one shader engine report.
//!
//! [`decode`] streams records to a [`Sink`], in the order in which AMD's decoder gives them. [`Records`] is the sink
//! that keeps them all.

mod anchors;
mod code_map;
mod codes;
mod counters;
mod gfx9;
mod gfx9_wave;
mod output;
mod progress;
mod rdna;
mod rdna_wave;
mod records;
mod registers;
mod ring;
mod timeline;

use std::collections::BTreeMap;

pub use code_map::LoadedObject;
pub use codes::Operation;
pub use progress::Progress;
pub use records::{
    Anchor, Category, Counters, Dispatch, Entry, Event, EventKind, Location, Occupancy, OtherSimd, Pc, Queue, Realtime,
    Segment, ShaderData, State, Wave,
};
pub use registers::{Effect, QueueRegisters, Registers, register, userdata};

use crate::token::Tokens;
use crate::{Cycle, Generation, Header, TraceError};
use output::Output;

/// Receives the records of a trace. Every method does nothing unless it is overridden, and no batch is empty.
#[expect(unused_variables, reason = "the names document the defaults")]
pub trait Sink {
    /// A wave is finished, or the trace has ended without its end.
    fn wave(&mut self, wave: Wave) {}

    /// With [`Options::instructions_only`]: a wave that still runs has gathered many entries, and the first `settled`
    /// will not change again. Returns how many of those the decoder may drop.
    fn wave_part(&mut self, wave: &mut Wave, settled: usize) -> usize {
        0
    }

    /// A kernel was launched.
    fn dispatch(&mut self, dispatch: &Dispatch) {}

    /// Something else happened.
    fn event(&mut self, event: &Event) {}

    /// Waves started and ended.
    fn occupancy(&mut self, records: &[Occupancy]) {}

    /// Waves wrote values into the trace.
    fn shader_data(&mut self, records: &[ShaderData]) {}

    /// The realtime clock was sampled.
    fn realtime(&mut self, records: &[Realtime]) {}

    /// The other SIMD of the pair ran memory instructions.
    fn other_simd(&mut self, records: &[OtherSimd]) {}

    /// After the last wave: packets were lost somewhere in the trace.
    fn data_lost(&mut self) {}

    /// After that: the trace named the frequency of the realtime clock.
    fn realtime_frequency(&mut self, hertz: u64) {}

    /// Last of all: every sample of the performance counters.
    fn counters(&mut self, records: &[Counters]) {}

    /// So many of the trace's bytes have been read.
    fn progress(&mut self, bytes: usize) {}
}

/// How to decode.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Code objects that were loaded although the trace has no marker for them.
    pub loaded: Vec<LoadedObject>,
    /// Gives only waves without their timelines, dispatches and events, and offers long waves
    /// [in parts](Sink::wave_part). Memory then stays flat however long the trace is.
    pub instructions_only: bool,
    /// With `instructions_only`: still gives the records that belong to no wave, such as occupancy and counters.
    pub all_records: bool,
}

/// What a trace was like, and what is missing from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The settings of the capture.
    pub header: Header,
    /// The time reached at its end.
    pub end: Cycle,
    /// How many waves were launched on each CU, traced or not.
    pub launches: BTreeMap<u8, u64>,
    /// How many waves, on any CU, were still running at its end.
    pub still_running: u64,
    /// How many times packets were lost.
    pub losses: u64,
    /// When that first happened.
    pub first_loss: Option<Cycle>,
    /// Instructions that were dropped because the trace lacks the start of their wave.
    pub orphans: u64,
    /// How many stretches of bits start no known token.
    pub unknown_tokens: u64,
    /// The offset of the first.
    pub first_unknown: Option<usize>,
    /// The fault that ended decoding early. What came before it has been delivered.
    pub fault: Option<TraceError>,
}

/// Decodes the trace of one shader engine. Fails only if it has no header; see [`Summary::fault`] for later damage.
pub fn decode(trace: &[u8], options: &Options, sink: &mut dyn Sink) -> Result<Summary, TraceError> {
    let header = Header::parse(trace)?;
    let tokens = Tokens::new(trace)?;
    let output = Output::new(header, options, sink);
    Ok(match header.generation() {
        Generation::Gfx9 => gfx9::decode(tokens, output),
        _ => rdna::decode(tokens, output),
    })
}

/// Every record of a trace, each kind in the order of delivery.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    /// The waves of the traced CU.
    pub waves: Vec<Wave>,
    /// Kernel launches.
    pub dispatches: Vec<Dispatch>,
    /// Other events.
    pub events: Vec<Event>,
    /// Starts and ends of waves on every CU.
    pub occupancy: Vec<Occupancy>,
    /// Values that waves wrote.
    pub shader_data: Vec<ShaderData>,
    /// Samples of the realtime clock.
    pub realtime: Vec<Realtime>,
    /// Its frequency in Hz.
    pub realtime_frequency: Option<u64>,
    /// Memory instructions of the other SIMD.
    pub other_simd: Vec<OtherSimd>,
    /// Samples of the performance counters.
    pub counters: Vec<Counters>,
}

impl Records {
    /// Decodes a trace and keeps everything.
    pub fn decode(trace: &[u8], options: &Options) -> Result<(Self, Summary), TraceError> {
        let mut records = Self::default();
        let summary = decode(trace, options, &mut records)?;
        Ok((records, summary))
    }
}

impl Sink for Records {
    fn wave(&mut self, wave: Wave) {
        self.waves.push(wave);
    }

    fn dispatch(&mut self, dispatch: &Dispatch) {
        self.dispatches.push(*dispatch);
    }

    fn event(&mut self, event: &Event) {
        self.events.push(*event);
    }

    fn occupancy(&mut self, records: &[Occupancy]) {
        self.occupancy.extend_from_slice(records);
    }

    fn shader_data(&mut self, records: &[ShaderData]) {
        self.shader_data.extend_from_slice(records);
    }

    fn realtime(&mut self, records: &[Realtime]) {
        self.realtime.extend_from_slice(records);
    }

    fn other_simd(&mut self, records: &[OtherSimd]) {
        self.other_simd.extend_from_slice(records);
    }

    fn realtime_frequency(&mut self, hertz: u64) {
        self.realtime_frequency = Some(hertz);
    }

    fn counters(&mut self, records: &[Counters]) {
        self.counters.extend_from_slice(records);
    }
}
