//! Steps that move values between lanes, or between registers chosen at run time.

use super::{Action, Context, Flow};
use crate::simd::{Lanes, MAX_LANES, Mask};
use crate::wave::{Sreg, Vreg, Wave, lanes_of};

pub struct Fill(pub Vreg, pub [u32; 64]);

impl Action for Fill {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let result = wave.vector(self.0);
        for chunk in 0..wave.lanes() / V::COUNT {
            // SAFETY: the table and the register both have all the wave's lanes.
            unsafe { V::load(self.1.as_ptr().add(chunk * V::COUNT)).store(result.add(chunk * V::COUNT)) };
        }
        Flow::Next
    }
}

/// Each lane reads another lane of `source`, which must not be `result`.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub result: Vreg,
    pub source: Vreg,
    /// The lane to read is `(selector + add) >> shift`, within the reader's own group of lanes.
    pub selector: Vreg,
    pub add: u32,
    pub shift: u8,
    /// 32 or 64.
    pub group: u8,
    /// The lanes that can be read. The others give zero.
    pub readable: Sreg,
    /// Receives the mask of the lanes whose source could be read.
    pub served: Sreg,
    /// The lanes whose results are written.
    pub mask: Sreg,
}

impl Action for Shuffle {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let Self { add, shift, .. } = *self;
        let (result, source, selector) =
            (wave.vector(self.result), wave.vector(self.source), wave.vector(self.selector));
        let (all, readable, mask) = (wave.mask(Sreg::ONES), wave.mask(self.readable), wave.mask(self.mask));
        let within = u32::from(self.group).wrapping_sub(1) & 63;
        let mut served = all;
        for chunk in 0..wave.lanes() / V::COUNT {
            let lane = chunk * V::COUNT;
            // SAFETY: `lane` and every index are below 64, and 64 lanes can be used from any register.
            unsafe {
                let index = (V::load(selector.add(lane)) + add) >> u32::from(shift) & within | lane as u32 & !within;
                let window = index.first() & !(V::COUNT as u32 - 1);
                let mut value = if (index & !(V::COUNT as u32 - 1)).eq(V::splat(window)).all() {
                    V::load(source.add(window as usize)).permute(index)
                } else {
                    let mut lanes: [u32; MAX_LANES] = index.to_array();
                    for lane in lanes.iter_mut().take(V::COUNT) {
                        *lane = *source.add(*lane as usize);
                    }
                    V::from_array(&lanes)
                };
                if readable & mask != all {
                    let bits = V::splat(readable as u32) >> index | V::splat((readable >> 32) as u32) >> (index - 32);
                    let unserved = (bits & 1).is_zero();
                    served &= !(u64::from(unserved.bits()) << lane);
                    value = unserved.select(V::splat(0), value);
                    value = Mask::from_bits((mask >> lane) as u32).select(value, V::load(result.add(lane)));
                }
                value.store(result.add(lane));
            }
        }
        wave.set_mask(self.served, served);
        Flow::Next
    }
}

#[derive(Clone, Copy, Debug)]
pub enum LaneUop {
    /// Reads the lane that a scalar register names.
    Read {
        result: Sreg,
        source: Vreg,
        lane: Sreg,
    },
    /// Reads the first active lane, or else lane 0.
    ReadFirst {
        result: Sreg,
        source: Vreg,
    },
    Write {
        result: Vreg,
        source: Sreg,
        lane: Sreg,
    },
    /// Each active lane sends its value to the lane that `(selector + add) / 4` names within its group. Of several
    /// senders the last wins, and a lane without one gets zero. All lanes are written.
    Scatter {
        result: Vreg,
        source: Vreg,
        selector: Vreg,
        add: u32,
        group: u8,
    },
    /// Copies the active lanes, adding to each side's register number the value of a scalar register. Out of range,
    /// v0 is read or nothing is written.
    MoveRelative {
        result: Vreg,
        result_index: Sreg,
        source: Vreg,
        source_index: Sreg,
    },
}

impl Action for LaneUop {
    const VECTORISED: bool = false;
    const HEAVY: bool = true;

    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let (exec, last) = (wave.mask(Sreg::EXEC), wave.lanes() - 1);
        match *self {
            Self::Read { result, source, lane } => {
                let lane = wave.scalar(lane) as usize & last;
                let value = wave.lanes_mut(source)[lane];
                wave.set_scalar(result, value);
            }
            Self::ReadFirst { result, source } => {
                let value = wave.lanes_mut(source)[lanes_of(exec).next().unwrap_or(0)];
                wave.set_scalar(result, value);
            }
            Self::Write { result, source, lane } => {
                let (lane, value) = (wave.scalar(lane) as usize & last, wave.scalar(source));
                wave.lanes_mut(result)[lane] = value;
            }
            Self::Scatter { result, source, selector, add, group } => {
                let within = usize::from(group).wrapping_sub(1) & last;
                let mut received = [0; 64];
                for lane in lanes_of(exec) {
                    let chosen = wave.lanes_mut(selector)[lane].wrapping_add(add) as usize / 4;
                    received[chosen & within | lane & !within] = wave.lanes_mut(source)[lane];
                }
                wave.lanes_mut(result)[..=last].copy_from_slice(&received[..=last]);
            }
            Self::MoveRelative { result, result_index, source, source_index } => {
                let indexed = |first: Vreg, index: Sreg| match wave.scalar(index) {
                    0 => Some(first),
                    index => {
                        let number = u32::from(first.since(Vreg::VGPR)?).checked_add(index)?;
                        (number < Vreg::NAMED.into()).then(|| Vreg::VGPR.plus(number as u16))
                    }
                };
                let source = indexed(source, source_index).unwrap_or(Vreg::VGPR);
                if let Some(result) = indexed(result, result_index) {
                    for lane in lanes_of(exec) {
                        wave.lanes_mut(result)[lane] = wave.lanes_mut(source)[lane];
                    }
                }
            }
        }
        Flow::Next
    }
}
