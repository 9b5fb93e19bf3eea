//! Reading gfx10, gfx11, gfx12 and MI400.

use super::read::{BATCH, window};
use super::{Field, Kind, Token, Tokens};
use crate::{Cycle, Generation, cpu};

/// Where the clock stops. Only damage takes it this far (a year), and sums of a few times then cannot overflow.
const END_OF_TIME: Cycle = 1 << 56;

/// How to pass the token that starts with a given byte, if that needs nothing but this.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Step {
    /// Keeps the token's own bits. 0 for a token that needs more care.
    mask: u64,
    delta_mask: u64,
    bias: Cycle,
    kind: Kind,
    /// Bits to pass, `padding` included.
    length: u8,
    /// The bits of a NOP that comes first. Hardware puts one before most tokens, so the two are passed together.
    padding: u8,
    delta_shift: u8,
    delivered: bool,
}

static STEPS: [[Step; 256]; 4] =
    [steps(Generation::Gfx10), steps(Generation::Gfx11), steps(Generation::Gfx12), steps(Generation::Mi400)];

const fn steps(generation: Generation) -> [Step; 256] {
    let mut table = [step(generation, 0); 256];
    let mut byte = 1;
    while byte < 256 {
        table[byte] = step(generation, byte as u8);
        byte += 1;
    }
    table
}

const fn step(generation: Generation, first: u8) -> Step {
    let (mut frame, mut padding) = (generation.frame(first), 0);
    // The prefixes of these three fit in the nibble after a NOP.
    let second = generation.frame(first >> 4);
    if matches!((frame.kind, frame.length, second.kind), (Kind::Nop, 4, Kind::ValuInst | Kind::Inst | Kind::ImmOne)) {
        (frame, padding) = (second, 4);
    }
    let plain = match frame.kind {
        Kind::Nop => first != 0,
        Kind::Timestamp | Kind::WaveStartExt => false,
        Kind::WaveReady => !generation.ready_comes_early(),
        Kind::ValuInst | Kind::Inst => !matches!(generation, Generation::Mi400),
        // The window must hold the first byte of the next token too.
        _ => frame.length <= 48,
    };
    Step {
        mask: if plain { (1 << frame.length) - 1 } else { 0 },
        length: padding + frame.length,
        padding,
        delta_shift: frame.delta.shift,
        bias: frame.bias as Cycle,
        delta_mask: frame.delta.max(),
        kind: frame.kind,
        delivered: !matches!(frame.kind, Kind::Nop | Kind::Time),
    }
}

impl Tokens<'_> {
    pub(super) fn fill_rdna(&mut self) {
        loop {
            if !self.in_extension {
                cpu::at_best(
                    #[inline(always)]
                    || self.read_plain_rdna(),
                );
            }
            if self.filled == BATCH || self.at_end() {
                return;
            }
            self.read_one_rdna();
        }
    }

    /// Reads up to a token that needs care, the last bytes of the trace or the end of the batch.
    #[inline(always)]
    fn read_plain_rdna(&mut self) {
        let (bytes, generation) = (self.bytes, self.generation);
        let steps = &STEPS[generation as usize - Generation::Gfx10 as usize];
        let (mut position, mut clock, mut filled) = (self.position, self.clock, self.filled);
        // Taking each first byte from the window before keeps the load of the window off the critical path.
        let mut first = window(bytes, position).unwrap_or(0) as u8;
        while let Some(place) = self.batch.get_mut(filled)
            && let Some(word) = window(bytes, position)
        {
            let step = &steps[usize::from(first)];
            if step.mask == 0 {
                break;
            }
            first = (word >> step.length) as u8;
            let low = word >> step.padding & step.mask;
            clock += (low >> step.delta_shift & step.delta_mask) as Cycle + step.bias;
            let start = position + usize::from(step.padding);
            *place = Token { time: clock, position: start, low, high: 0, kind: step.kind, generation };
            filled += usize::from(step.delivered);
            position += usize::from(step.length);
        }
        (self.position, self.clock, self.filled) = (position, clock, filled);
    }

    /// Reads any token, or a run of padding.
    fn read_one_rdna(&mut self) {
        if self.skip_zeros() {
            return;
        }
        if self.in_extension && self.bytes[self.position / 8] >> (self.position % 8) & 1 == 1 {
            self.position += 8;
            return;
        }
        let generation = self.generation;
        let (mut token, whole) = self.step();
        if token.kind == Kind::Nop || (!whole && generation == Generation::Gfx12) {
            return;
        }
        self.in_extension = token.kind == Kind::WaveStartExt && generation.has_extension_bytes();
        let frame = token.frame();
        self.clock += frame.delta.of(token.low) as Cycle + Cycle::from(frame.bias);
        match token.kind {
            Kind::Time => return,
            Kind::Timestamp if !self.follow_timestamp(&token) => return,
            Kind::WaveReady if generation.ready_comes_early() => return self.deliver_early(token),
            Kind::Inst if generation == Generation::Mi400 => {
                self.fifo.follow_inst(token.byte(Field::Slot), token.get(Field::Code));
            }
            Kind::ValuInst if generation == Generation::Mi400 => {
                let (slot, cycles) = self.fifo.select(token.byte(Field::Select));
                token.low |= generation.bits(Kind::ValuInst, Field::Slot).place(slot.into()) as u64;
                self.clock += cycles;
            }
            _ => {}
        }
        self.deliver(token);
    }

    /// Passes zero bytes many at a time, and says whether there were any.
    fn skip_zeros(&mut self) -> bool {
        let start = self.position;
        while let Some(word) = window(self.bytes, self.position) {
            let zeros = (word | 1 << 56).trailing_zeros() as usize & !7;
            self.position += zeros;
            if zeros < 56 {
                break;
            }
        }
        self.position > start
    }

    /// Advances the clock, and says whether the token has more to tell.
    fn follow_timestamp(&mut self, token: &Token) -> bool {
        let advances = match self.generation {
            Generation::Gfx10 => token.get(Field::Type) == 1,
            _ => !token.flag(Field::Realtime),
        };
        if !advances {
            return token.realtime().is_some();
        }
        self.clock = (self.clock + token.get(Field::Value) as Cycle).min(END_OF_TIME.max(self.clock));
        token.reports_loss()
    }

    /// Delivers a token one cycle before the clock, ahead of those that it then precedes.
    fn deliver_early(&mut self, token: Token) {
        let mut place = self.filled;
        while place > 0 && self.batch[place - 1].time >= self.clock {
            self.batch[place] = self.batch[place - 1];
            place -= 1;
        }
        self.batch[place] = Token { time: self.clock - 1, ..token };
        self.filled += 1;
    }
}
