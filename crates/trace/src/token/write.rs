//! The writer: tokens in, a trace out.

use super::{Field, Frame, Kind, WaveFifo, misc};
use crate::{Cycle, Generation, Header};

/// The INST code that means what a VALU_INST does, from gfx12 on.
pub(crate) const PLAIN_VALU: u64 = 10;
/// A longer gap, in cycles, is written as a TIMESTAMP; up to here the tokens that pass time take less room.
const RDNA_LONG_GAP: Cycle = 100;
const GFX9_LONG_GAP: Cycle = 4096;
/// The last time that every generation's TIMESTAMP can reach in a few steps.
const LAST_TIME: Cycle = 1 << 46;

/// Why a token could not be written. The trace is as it was before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The generation lacks the kind, or only the writer may use it, to keep time.
    #[error("{} tokens cannot be written on {generation}", kind.name())]
    NoSuchKind {
        /// The kind asked for.
        kind: Kind,
        /// The trace's generation.
        generation: Generation,
    },
    /// The token lacks the field, or the value is too large for it.
    #[error("{} has no room for {}:{value}", kind.name(), field.name())]
    NoRoom {
        /// The kind asked for.
        kind: Kind,
        /// The field.
        field: Field,
        /// Its value.
        value: u64,
    },
    /// The time is in the past, is beyond 2^46, or on gfx9 is no multiple of 4.
    #[error("the clock cannot go from {clock} to {time}")]
    BadTime {
        /// The time that the trace has reached.
        clock: Cycle,
        /// The time asked for.
        time: Cycle,
    },
    /// The token comes so soon after a WAVE_START_EXT that a reader would take it for an extension byte.
    #[error("{} would be read as part of the WAVE_START_EXT before it", .0.name())]
    LooksLikeExtension(Kind),
}

/// Writes a trace that [`Tokens`](super::Tokens) reads back. It adds the padding and the tokens that pass time.
#[derive(Clone, Debug)]
pub struct TokenWriter {
    generation: Generation,
    bytes: Vec<u8>,
    /// The high nibble of the last byte is free.
    half_byte: bool,
    clock: Cycle,
    fifo: WaveFifo,
    in_extension: bool,
    /// gfx9: the first time reset, which only fixes the origin, has been written.
    has_origin: bool,
}

impl TokenWriter {
    /// Starts a trace with `header`.
    pub fn new(header: Header) -> Self {
        Self { bytes: header.to_bytes().to_vec(), ..Self::headless(header.generation()) }
    }

    /// Starts a run of tokens with no header.
    pub fn headless(generation: Generation) -> Self {
        let fifo = WaveFifo::default();
        Self { generation, bytes: Vec::new(), half_byte: false, clock: 0, fifo, in_extension: false, has_origin: false }
    }

    /// The trace's generation.
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// The time reached: the earliest at which the next token can be written.
    pub fn clock(&self) -> Cycle {
        self.clock
    }

    /// Adds a token. Fields that are not given are 0. Times must not fall.
    ///
    /// - On gfx10 and gfx11 a WAVE_READY takes the clock one cycle on, so it must be the last token of its cycle.
    /// - On MI400 a VALU_INST takes [`Field::Slot`]. Where one byte cannot say it, the INST that means the same is written.
    pub fn write(&mut self, time: Cycle, kind: Kind, fields: &[(Field, u64)]) -> Result<(), WriteError> {
        let generation = self.generation;
        let keeps_time = matches!(kind, Kind::Nop | Kind::Time | Kind::Timestamp);
        let frame =
            generation.frame_of(kind).filter(|_| !keeps_time).ok_or(WriteError::NoSuchKind { kind, generation })?;
        let bits = self.encode(frame, fields)?;
        let get = |field| generation.bits(kind, field).of_wide(bits);
        if generation == Generation::Gfx9 && kind == Kind::Misc && get(Field::Type) == misc::TIME_RESET {
            return Err(WriteError::NoRoom { kind, field: Field::Type, value: misc::TIME_RESET });
        }
        let time = time.saturating_add(Cycle::from(kind == Kind::WaveReady && generation.ready_comes_early()));
        self.check_time(time)?;
        if generation == Generation::Mi400 && kind == Kind::ValuInst {
            return self.write_mi400_valu(time, frame, get(Field::Slot) as u8);
        }
        self.approach(time, frame.delta.max() as Cycle * generation.tick(), frame)?;
        self.put(frame, bits | frame.delta.place(((time - self.clock) / generation.tick()) as u64));
        self.clock = time;
        if generation == Generation::Mi400 && kind == Kind::Inst {
            self.fifo.follow_inst(get(Field::Slot) as u8, get(Field::Code));
        }
        Ok(())
    }

    /// Adds a sample of the realtime clock, from gfx10 on.
    pub fn write_realtime(&mut self, time: Cycle, value: u64) -> Result<(), WriteError> {
        let marker = match self.generation {
            Generation::Gfx9 => {
                return Err(WriteError::NoSuchKind { kind: Kind::Timestamp, generation: self.generation });
            }
            Generation::Gfx10 => (Field::Type, 2),
            _ => (Field::Realtime, 1),
        };
        self.write_timestamp(time, &[marker, (Field::Value, value)])
    }

    /// Adds the token by which this generation reports that packets were lost.
    pub fn write_loss(&mut self, time: Cycle) -> Result<(), WriteError> {
        match self.generation {
            Generation::Gfx9 => self.write(time, Kind::Misc, &[(Field::Type, misc::PACKET_LOST)]),
            Generation::Gfx10 => self.write(time, Kind::Misc, &[(Field::Spm, 1)]),
            _ => self.write_timestamp(time, &[(Field::PacketLost, 1)]),
        }
    }

    /// The bytes written.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    fn write_timestamp(&mut self, time: Cycle, fields: &[(Field, u64)]) -> Result<(), WriteError> {
        let frame = self.own_frame(Kind::Timestamp);
        let bits = self.encode(frame, fields)?;
        self.check_time(time)?;
        self.approach(time, 0, frame)?;
        self.put(frame, bits);
        Ok(())
    }

    fn write_mi400_valu(&mut self, time: Cycle, frame: Frame, slot: u8) -> Result<(), WriteError> {
        let Some((select, reach)) = self.fifo.encoding(slot).filter(|_| time > self.clock && !self.in_extension) else {
            return self.write(time, Kind::Inst, &[(Field::Slot, slot.into()), (Field::Code, PLAIN_VALU)]);
        };
        // The token itself always takes a cycle.
        self.approach(time - 1, reach - 1, frame)?;
        let select = select + (time - 1 - self.clock) as u8;
        self.put(frame, self.encode(frame, &[(Field::Select, select.into())])?);
        self.clock += self.fifo.select(select).1;
        Ok(())
    }

    fn encode(&self, frame: Frame, fields: &[(Field, u64)]) -> Result<u128, WriteError> {
        fields.iter().try_fold(frame.prefix.into(), |token: u128, &(field, value)| {
            let bits = self.generation.bits(frame.kind, field);
            if value > bits.max() {
                return Err(WriteError::NoRoom { kind: frame.kind, field, value });
            }
            Ok(token | bits.place(value))
        })
    }

    fn check_time(&self, time: Cycle) -> Result<(), WriteError> {
        if time < self.clock || time > LAST_TIME || time % self.generation.tick() != 0 {
            return Err(WriteError::BadTime { clock: self.clock, time });
        }
        Ok(())
    }

    /// Brings the clock to within `reach` of `time`, ready for a token with the frame `next`.
    fn approach(&mut self, time: Cycle, reach: Cycle, next: Frame) -> Result<(), WriteError> {
        if self.in_extension && (next.prefix & 1 == 1 || time - self.clock > reach) {
            // A TIME cannot be taken for an extension byte, and ends them.
            if time - self.clock < self.own_frame(Kind::Time).bias.into() {
                return Err(WriteError::LooksLikeExtension(next.kind));
            }
            self.put_short_gap(Kind::Time, time - self.clock);
        }
        while time - self.clock > reach {
            let gap = time - self.clock;
            match self.generation {
                Generation::Gfx9 if gap > GFX9_LONG_GAP => self.put_time_reset(time),
                Generation::Gfx9 => self.put_short_gap(Kind::Misc, gap),
                _ if gap > RDNA_LONG_GAP || gap < self.own_frame(Kind::Time).bias.into() => self.put_long_gap(gap),
                _ => self.put_short_gap(Kind::Time, gap),
            }
        }
        Ok(())
    }

    /// Passes as much of `gap` as one token of `kind` can.
    fn put_short_gap(&mut self, kind: Kind, gap: Cycle) {
        let (frame, tick) = (self.own_frame(kind), self.generation.tick());
        let delta = ((gap - Cycle::from(frame.bias)) / tick).min(frame.delta.max() as Cycle);
        self.put(frame, u128::from(frame.prefix) | frame.delta.place(delta as u64));
        self.clock += delta * tick + Cycle::from(frame.bias);
    }

    fn put_long_gap(&mut self, gap: Cycle) {
        let frame = self.own_frame(Kind::Timestamp);
        let bits = |field| self.generation.bits(Kind::Timestamp, field);
        let cycles = bits(Field::Value).max().min(gap as u64);
        // Only gfx10 has a type, and there 1 means a quiet spell.
        self.put(frame, u128::from(frame.prefix) | bits(Field::Type).place(1) | bits(Field::Value).place(cycles));
        self.clock += cycles as Cycle;
    }

    /// Writes a gfx9 time reset and its TIMESTAMP, which take the clock to `time` unless they are the first.
    fn put_time_reset(&mut self, time: Cycle) {
        let (reset, stamp, tick) =
            (self.own_frame(Kind::Misc), self.own_frame(Kind::Timestamp), self.generation.tick());
        let kind = self.generation.bits(Kind::Misc, Field::Type).place(misc::TIME_RESET);
        self.put(reset, kind | reset.delta.place(u64::MAX));
        // The first pair takes the clock one tick back from the reset. Stamping it so makes the origin one tick.
        self.clock = if self.has_origin { time } else { self.clock + (reset.delta.max() as Cycle - 1) * tick };
        self.has_origin = true;
        let value = self.generation.bits(Kind::Timestamp, Field::Value).place((self.clock + tick) as u64);
        self.put(stamp, u128::from(stamp.prefix) | value);
    }

    /// The frame of a kind that the writer itself adds, and so knows the generation to have.
    fn own_frame(&self, kind: Kind) -> Frame {
        self.generation.frame_of(kind).unwrap_or(*self.generation.frame(0))
    }

    fn put(&mut self, frame: Frame, mut bits: u128) {
        let mut length = usize::from(frame.length);
        // As in hardware, only instruction tokens start in mid-byte. Before any other, the free nibble stays a NOP.
        let unaligned =
            matches!(frame.kind, Kind::Inst | Kind::ValuInst | Kind::ImmOne | Kind::Immediate | Kind::WaveReady);
        if let (true, true, Some(last)) = (self.half_byte, unaligned, self.bytes.last_mut()) {
            *last |= (bits as u8) << 4;
            bits >>= 4;
            length -= 4;
        }
        self.bytes.extend_from_slice(&bits.to_le_bytes()[..length.div_ceil(8)]);
        self.half_byte = length % 8 != 0;
        self.in_extension = frame.kind == Kind::WaveStartExt && self.generation.has_extension_bytes();
    }
}
