//! What the decoders of all generations share: the registers, and the batching of records on their way to the sink.

use std::collections::VecDeque;

use super::timeline::Timeline;
use super::{
    Anchor, Counters, Effect, Event, EventKind, Location, Occupancy, Options, OtherSimd, Pc, Realtime, Registers,
    ShaderData, Sink, Summary, Wave,
};
use crate::token::{Field, Token};
use crate::{Cycle, Generation, Header};

/// Records of one kind go out once so many have gathered.
const BATCH: usize = 65536;
/// A running wave is offered to the sink each time it gains about so many entries, few enough to still be in cache.
const PART: usize = 256;
/// The last entries of a running wave, which later tokens may still change. In practice only the very last do.
const UNSETTLED: usize = 32;

pub(super) struct Output<'a> {
    pub sink: &'a mut dyn Sink,
    pub registers: Registers,
    pub summary: Summary,
    pub instructions_only: bool,
    /// Whether the records that belong to no wave are wanted.
    pub all_records: bool,
    pub realtime: Vec<Realtime>,
    occupancy: VecDeque<Occupancy>,
    shader_data: Vec<ShaderData>,
    other_simd: Vec<OtherSimd>,
    waves: u64,
}

/// A wave that is still gathering entries.
pub(super) struct OpenWave {
    pub wave: Wave,
    pub timeline: Timeline,
    /// The number of entries at which to offer the next part.
    next_part: usize,
}

impl OpenWave {
    pub fn has_part(&self) -> bool {
        self.wave.entries.len() >= self.next_part
    }
}

impl<'a> Output<'a> {
    pub fn new(header: Header, options: &Options, sink: &'a mut dyn Sink) -> Self {
        let mut registers = Registers::default();
        for &object in &options.loaded {
            registers.assume_loaded(object);
        }
        let summary = Summary {
            header,
            end: 0,
            launches: Default::default(),
            still_running: 0,
            losses: 0,
            first_loss: None,
            orphans: 0,
            unknown_tokens: 0,
            first_unknown: None,
            fault: None,
        };
        Self {
            sink,
            registers,
            summary,
            instructions_only: options.instructions_only,
            all_records: options.all_records || !options.instructions_only,
            realtime: Vec::new(),
            occupancy: VecDeque::new(),
            shader_data: Vec::new(),
            other_simd: Vec::new(),
            waves: 0,
        }
    }

    pub fn open_wave(&mut self, location: Location, begin: Cycle, entry_point: Pc) -> OpenWave {
        let header = &self.summary.header;
        let mut wave = Wave::new(header.generation(), location, begin);
        wave.id = self.waves;
        wave.barrier_waits_excluded = header.barrier_waits_excluded();
        wave.anchors.extend(entry_point.is_known().then_some(Anchor { entry: 0, pc: entry_point }));
        self.waves += 1;
        let next_part = if self.instructions_only { PART } else { usize::MAX };
        OpenWave { wave, timeline: Timeline::new(begin, !self.instructions_only), next_part }
    }

    /// Offers the sink a wave's entries before the index `awaited`, and drops those that it takes.
    pub fn wave_part(&mut self, open: &mut OpenWave, awaited: usize) {
        let wave = &mut open.wave;
        self.resolve_anchors(wave);
        let settled = awaited.min(wave.entries.len()).saturating_sub(UNSETTLED);
        let taken = self.sink.wave_part(wave, settled).min(settled);
        wave.entries.drain(..taken);
        wave.entries_taken += taken;
        // The last anchor stays, since a wave without any ignores NEW_PC.
        let passed = wave.anchors.iter().take_while(|anchor| anchor.entry < wave.entries_taken).count();
        wave.anchors.drain(..passed.min(wave.anchors.len().saturating_sub(1)));
        open.next_part = wave.entries.len() + PART.max(wave.entries.len() / 2);
    }

    pub fn wave(&mut self, open: OpenWave) {
        let mut wave = Wave { timeline: open.timeline.into_segments(), ..open.wave };
        self.resolve_anchors(&mut wave);
        if !wave.ended {
            wave.end = wave.entries.iter().map(|entry| entry.end() + 4).fold(wave.end, Cycle::max);
        }
        self.sink.wave(wave);
    }

    fn resolve_anchors(&self, wave: &mut Wave) {
        for anchor in &mut wave.anchors {
            self.registers.resolve_late(&mut anchor.pc);
        }
    }

    /// Follows a token that may write a register or report an event of a queue.
    pub fn register(&mut self, token: &Token) {
        match self.registers.follow(&self.summary.header, token) {
            Some(Effect::Dispatch(dispatch)) => self.sink.dispatch(&dispatch),
            Some(Effect::Event(event)) => self.sink.event(&event),
            None => {}
        }
    }

    pub fn event(&mut self, kind: EventKind, token: &Token) {
        self.sink.event(&Event::new(kind, token.time, token.offset()));
    }

    pub fn note_loss(&mut self, time: Cycle) {
        self.summary.losses += 1;
        self.summary.first_loss.get_or_insert(time);
    }

    pub fn note_launch(&mut self, location: Location) {
        *self.summary.launches.entry(location.cu).or_default() += 1;
    }

    pub fn occupancy(&mut self, record: Occupancy) {
        if self.all_records {
            self.occupancy.push_back(record);
        }
    }

    /// Adds the start of a wave that was already running when the trace began.
    pub fn occupancy_before_trace(&mut self, record: Occupancy) {
        if self.all_records {
            self.occupancy.push_front(record);
        }
    }

    /// Only a double-buffered capture, which may have no end, sends its occupancy early.
    pub fn send_full_occupancy(&mut self) {
        if self.occupancy.len() >= BATCH && self.summary.header.double_buffered() {
            self.send_occupancy();
        }
    }

    pub fn send_full_realtime(&mut self) {
        send(&mut self.realtime, BATCH, |batch| self.sink.realtime(batch));
    }

    pub fn shader_data(&mut self, token: &Token, immediate: bool) {
        if self.all_records {
            let (value, from_trap) = (token.get(Field::Data) as u32, token.flag(Field::Trap));
            self.shader_data.push(ShaderData {
                time: token.time,
                value,
                location: location(token),
                immediate,
                from_trap,
            });
            send(&mut self.shader_data, BATCH, |batch| self.sink.shader_data(batch));
        }
    }

    #[inline]
    pub fn other_simd(&mut self, record: OtherSimd) {
        if self.all_records {
            self.other_simd.push(record);
            send(&mut self.other_simd, BATCH, |batch| self.sink.other_simd(batch));
        }
    }

    /// Ends the trace: sends what has gathered, then the waves that are left, then what concerns the whole trace.
    pub fn finish(mut self, end: Cycle, waves: impl Iterator<Item = OpenWave>, counters: &[Counters]) -> Summary {
        self.send_occupancy();
        send(&mut self.realtime, 1, |batch| self.sink.realtime(batch));
        send(&mut self.shader_data, 1, |batch| self.sink.shader_data(batch));
        send(&mut self.other_simd, 1, |batch| self.sink.other_simd(batch));
        for open in waves {
            self.wave(open);
        }
        if self.summary.losses > 0 {
            self.sink.data_lost();
        }
        if let Some(hertz) = self.registers.realtime_frequency {
            self.sink.realtime_frequency(hertz);
        }
        if !counters.is_empty() {
            self.sink.counters(counters);
        }
        Summary { end, ..self.summary }
    }

    fn send_occupancy(&mut self) {
        let mut records = Vec::from(std::mem::take(&mut self.occupancy));
        for record in &mut records {
            self.registers.resolve_late(&mut record.pc);
        }
        send(&mut records, 1, |batch| self.sink.occupancy(batch));
    }
}

/// Sends and forgets the records, if there are `at_least` so many.
fn send<T>(records: &mut Vec<T>, at_least: usize, to: impl FnOnce(&[T])) {
    if records.len() >= at_least {
        to(records);
        records.clear();
    }
}

/// The location that a token names. On gfx9 the shader array is no part of it.
pub(super) fn location(token: &Token) -> Location {
    let array = if token.generation == Generation::Gfx9 { 0 } else { token.byte(Field::Sa) << 7 };
    Location { cu: array | token.byte(Field::Cu), simd: token.byte(Field::Simd), slot: token.byte(Field::Slot) }
}

/// The entry point of the kernel at each location that has a wave.
#[derive(Default)]
pub(super) struct Occupants(Vec<Option<Pc>>);

impl Occupants {
    pub fn count(&self) -> u64 {
        self.0.iter().flatten().count() as u64
    }

    pub fn at(&mut self, Location { cu, simd, slot }: Location) -> &mut Option<Pc> {
        // Low slots are used first, so with the slot on top the table stays short.
        let index = usize::from(slot) << 7 | usize::from(simd << 5 | cu >> 7 << 4 | cu & 15);
        if index >= self.0.len() {
            self.0.resize(index + 1, None);
        }
        &mut self.0[index]
    }
}
