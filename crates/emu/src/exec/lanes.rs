//! Steps that move values between lanes, or between registers chosen at run time.

use super::{Action, Context, Flow, Shortcut, Steps};
use crate::simd::{Lanes, Mask};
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

pub fn push_shuffle(steps: &mut Steps, shuffle: Shuffle) {
    if steps.is_wave64() {
        steps.push_with_shortcut(Windowed::<64>(shuffle), shuffle);
    } else {
        steps.push_with_shortcut(Windowed::<32>(shuffle), shuffle);
    }
}

impl Shuffle {
    /// The lanes that the vector at `lane` reads. All are below 64.
    ///
    /// # Safety
    /// `selector` must be the register of that name, and `lane` the first lane of one of its vectors.
    #[inline(always)]
    unsafe fn indices<V: Lanes>(&self, selector: *const u32, lane: usize) -> V {
        let within = u32::from(self.group).wrapping_sub(1) & 63;
        // SAFETY: the caller's promise.
        (unsafe { V::load(selector.add(lane)) } + self.add) >> u32::from(self.shift) & within | lane as u32 & !within
    }
}

impl Action for Shuffle {
    const VECTORISED: bool = true;
    const HEAVY: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let [result, source, selector] =
            [self.result, self.source, self.selector].map(|register| wave.vector(register));
        let (readable, mask) = (wave.mask(self.readable), wave.mask(self.mask));
        let mut served = 0;
        for lane in (0..wave.lanes() / V::COUNT).map(|chunk| chunk * V::COUNT) {
            // SAFETY: `lane` and every index are below 64, and 64 lanes can be used from any register.
            unsafe {
                let index = self.indices::<V>(selector, lane);
                let mut values = index.to_array();
                for value in values.iter_mut().take(V::COUNT) {
                    *value = *source.add(*value as usize);
                }
                let bits = V::splat(readable as u32) >> index | V::splat((readable >> 32) as u32) >> (index - 32);
                let can_read = !(bits & 1).is_zero();
                served |= u64::from(can_read.bits()) << lane;
                let values = can_read.select(V::from_array(&values), V::splat(0));
                Mask::from_bits((mask >> lane) as u32, 0).merge(values, result.add(lane));
            }
        }
        wave.set_mask(self.served, served);
        Flow::Next
    }
}

/// The usual shuffle: all lanes take part, and each vector of the result comes from one vector of the source.
struct Windowed<const LANES: usize>(Shuffle);

impl<const LANES: usize> Shortcut for Windowed<LANES> {
    type Slow = Shuffle;
    const VECTORISED: bool = true;

    #[inline(always)]
    fn attempt<V: Lanes>(&self, wave: &mut Wave, _: &Context<'_>) -> bool {
        let (shuffle, all) = (self.0, u64::MAX >> (64 - LANES));
        if V::COUNT == 1 || wave.mask(shuffle.readable) & wave.mask(shuffle.mask) != all {
            return false;
        }
        let (result, source, selector) =
            (wave.vector(shuffle.result), wave.vector(shuffle.source), wave.vector(shuffle.selector));
        let mut values = [V::splat(0); 8];
        let mut strays = V::splat(0);
        // SAFETY: every lane and index is below 64, and 64 lanes can be used from any register.
        unsafe {
            for (chunk, value) in values.iter_mut().enumerate().take(LANES / V::COUNT) {
                let index = shuffle.indices::<V>(selector, chunk * V::COUNT);
                strays = strays | index ^ index.first();
                *value = V::load(source.add(index.first() as usize / V::COUNT * V::COUNT)).permute(index);
            }
            if !(strays & !(V::COUNT as u32 - 1)).is_zero().all() {
                return false;
            }
            for (chunk, value) in values.iter().enumerate().take(LANES / V::COUNT) {
                value.store(result.add(chunk * V::COUNT));
            }
        }
        wave.set_mask(shuffle.served, all);
        true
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

    fn run<V: Lanes>(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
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
                        // An index stays among the VGPRs, or among the AGPRs that follow them.
                        let (count, number) = (Vreg::vgprs(context.family), first.since(Vreg::VGPR)?);
                        (index < (count - number % count).into()).then(|| first.plus(index as u16))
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
