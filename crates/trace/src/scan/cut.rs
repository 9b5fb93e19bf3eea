//! Cuts: a header, then tokens that rebuild what the trace had established, then a span of its bytes.

use std::ops::Range;

use super::{Chunk, RareTokens};
use crate::Generation;
use crate::token::{Field, Kind, PLAIN_VALU, Token, Tokens, WaveFifo, misc};
use crate::wave::{Queue, Registers, register, userdata};

const GFX9: Generation = Generation::Gfx9;
/// The class of a gfx9 REG token that writes userdata.
const USERDATA_CLASS: u64 = 3;

impl Chunk<'_> {
    /// A trace that decodes by itself, made of the tokens that start in `span`. `registers` are those at the start of
    /// the chunk.
    ///
    /// Its clock has an origin of its own. Waves that are already running are not carried over, so begin at a dispatch.
    /// gfx9's time base and MI400's wave FIFO are worked out from this chunk alone, which is exact for a first chunk.
    pub fn cut(&self, mut registers: Registers, span: Range<usize>) -> Vec<u8> {
        let generation = self.header.generation();
        let mut before = RareTokens::new(generation, self.bytes, self.start..span.start.max(self.start));
        for token in &mut before {
            registers.follow(&self.header, &token);
        }
        let position = before.next_token();
        let begin = (position / 8).min(self.bytes.len());

        let mut cut = Preamble { generation, bytes: self.header.to_bytes().to_vec() };
        cut.compute_registers(&registers);
        cut.userdata(&registers);
        match generation {
            Generation::Gfx9 => cut.time_base(&self.bytes[self.start..], begin - self.start),
            Generation::Mi400 => cut.wave_fifo(&self.bytes[..begin]),
            _ => {}
        }
        let (mut bytes, body) = (cut.bytes, &self.bytes[begin..span.end.clamp(begin, self.bytes.len())]);
        let body_start = bytes.len();
        bytes.extend_from_slice(body);
        if let Some(shared) = bytes.get_mut(body_start).filter(|_| !position.is_multiple_of(8)) {
            // The token starts in mid-byte. A NOP takes the place of the end of the one before.
            *shared &= 0xf0;
        }
        bytes
    }
}

/// What comes before the bytes that are copied. All its tokens are whole bytes.
struct Preamble {
    generation: Generation,
    bytes: Vec<u8>,
}

impl Preamble {
    /// Adds a token. Fields that the generation lacks are left out.
    fn put(&mut self, kind: Kind, ticks: u64, fields: &[(Field, u64)]) {
        if let Some(frame) = self.generation.frame_of(kind) {
            let placed = fields.iter().map(|&(field, value)| self.generation.bits(kind, field).place(value));
            let bits = placed.fold(u128::from(frame.prefix) | frame.delta.place(ticks), |bits, more| bits | more);
            self.bytes.extend_from_slice(&bits.to_le_bytes()[..usize::from(frame.length / 8)]);
        }
    }

    fn write_register(&mut self, queue: Queue, address: u64, data: u32) {
        let (gfx9, compute) = (self.generation == GFX9, address != register::USERDATA_2);
        let fields = [
            (Field::Me, u64::from(queue.me ^ u8::from(gfx9))),
            (Field::Pipe, queue.pipe.into()),
            (Field::Compute, compute.into()),
            (Field::Class, USERDATA_CLASS),
            (Field::Write, 1),
            (Field::Address, address),
            (Field::Data, data.into()),
        ];
        self.put(if gfx9 && compute { Kind::RegCs } else { Kind::Reg }, 0, &fields);
    }

    fn compute_registers(&mut self, registers: &Registers) {
        for (me, pipes) in (0..).zip(&registers.queues) {
            for (pipe, own) in (0..).zip(pipes) {
                for ([low, high], value) in [(register::PGM, own.program), (register::DISPATCH_PACKET, own.packet)] {
                    if value != 0 {
                        self.write_register(Queue { me, pipe }, low, value as u32);
                        self.write_register(Queue { me, pipe }, high, (value >> 32) as u32);
                    }
                }
            }
        }
        let values = registers.workgroup_size.into_iter().chain(registers.resources);
        for (address, value) in register::NUM_THREAD.into_iter().chain(register::PGM_RSRC).zip(values) {
            self.write_register(Queue::default(), address, value);
        }
    }

    fn userdata(&mut self, registers: &Registers) {
        if registers.userdata_enabled {
            let loads = registers.active_objects().into_iter().flat_map(userdata::load);
            let agent = userdata::agent_info(registers.realtime_frequency, registers.counter_interval);
            for word in [userdata::ENABLE].into_iter().chain(loads).chain(agent) {
                self.write_register(Queue::default(), register::USERDATA_2, word);
            }
        }
    }

    /// MI400 names a wave by its place among those that ran last, and a new wave inherits the place of its slot.
    fn wave_fifo(&mut self, before: &[u8]) {
        let fifo = Tokens::headless(self.generation, before).map_or(WaveFifo::default(), |mut tokens| {
            while !tokens.next_batch().is_empty() {}
            tokens.fifo()
        });
        for slot in fifo.slots().into_iter().rev().flatten() {
            self.put(Kind::Inst, 0, &[(Field::Slot, slot.into()), (Field::Code, PLAIN_VALU)]);
        }
    }

    /// The first time reset of a gfx9 trace only ties its clock to the TIMESTAMPs, however long the quiet spell was.
    /// So that this is none of the cut's own, one is put first, stamped with the time at `begin`.
    fn time_base(&mut self, tokens: &[u8], begin: usize) {
        let Some(reset) = LastReset::before(tokens, begin) else { return };
        let longest = GFX9.frame(0).delta.max();
        let elapsed = if reset.awaits_stamp { 0 } else { reset.ticks_since * GFX9.tick() as u64 };
        self.put(Kind::Misc, longest, &[(Field::Type, misc::TIME_RESET)]);
        self.put(Kind::Timestamp, 0, &[(Field::Value, reset.stamp + elapsed)]);
        if reset.awaits_stamp {
            // The cut holds the TIMESTAMP of that reset, so it needs the reset too, and the time since.
            self.put(Kind::Misc, 0, &[(Field::Type, misc::TIME_RESET)]);
            for done in (0..reset.ticks_since).step_by(longest as usize) {
                self.put(Kind::Misc, longest.min(reset.ticks_since - done), &[]);
            }
        }
    }
}

/// The gfx9 time reset that last set the clock.
struct LastReset {
    /// The value of its TIMESTAMP, rounded as the clock rounds it.
    stamp: u64,
    ticks_since: u64,
    /// Its TIMESTAMP is yet to come.
    awaits_stamp: bool,
}

impl LastReset {
    fn before(tokens: &[u8], begin: usize) -> Option<Self> {
        let tick = GFX9.tick() as u64;
        let (mut offset, mut ticks) = (0, 0);
        // The ticks at the reset that awaits a TIMESTAMP; the first stamp; the last reset, with the ticks at it.
        let (mut open, mut origin, mut last) = (None, None, None);
        while let Some(&start) = tokens.get(offset..).and_then(<[u8]>::first_chunk)
            && (offset < begin || open.is_some())
        {
            let (word, frame) = (u16::from_le_bytes(start).into(), GFX9.frame(start[0]));
            let is_reset =
                frame.kind == Kind::Misc && const { GFX9.bits(Kind::Misc, Field::Type) }.of(word) == misc::TIME_RESET;
            match open {
                Some(ticks_then) if frame.kind == Kind::Timestamp => {
                    let value = Token::at(GFX9, tokens, 8 * offset).get(Field::Value);
                    let stamp = value.saturating_sub(value.wrapping_sub(*origin.get_or_insert(value)) % tick);
                    (open, last) = (None, Some((stamp, ticks_then, offset >= begin)));
                }
                // A second reset cancels the first, and is itself dropped.
                Some(_) if is_reset => open = None,
                _ if offset < begin => {
                    ticks += frame.delta.of(word);
                    open = if is_reset { Some(ticks) } else { open };
                }
                _ => {}
            }
            offset += usize::from(frame.length / 8);
        }
        last.map(|(stamp, ticks_then, awaits_stamp)| Self { stamp, ticks_since: ticks - ticks_then, awaits_stamp })
    }
}
