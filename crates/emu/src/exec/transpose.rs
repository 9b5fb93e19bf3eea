//! The second half of a transposing load: deals out to the lanes what they have read.

use wavetank_isa::{MatrixPlace, Transposition};

use super::{Action, Context, Flow, Steps};
use crate::simd::{Lanes, Mask};
use crate::wave::{Sreg, Vreg, Wave};

#[derive(Clone, Copy, Debug)]
pub struct Transpose {
    /// Each is the first of [`dwords`](Self::dwords). They must not overlap.
    pub result: Vreg,
    pub source: Vreg,
    pub transposition: Transposition,
    /// The lanes whose results are written.
    pub mask: Sreg,
}

impl Transpose {
    #[inline(always)]
    pub fn dwords(&self) -> u16 {
        (self.transposition.items() * self.transposition.element_bits / 32) as u16
    }
}

pub fn push(steps: &mut Steps, uop: Transpose) {
    let lane_of = |lane, item| uop.transposition.source(MatrixPlace { lane, item }).lane;
    let by_lane = std::array::from_fn(|lane| lane_of(lane as u32, 0));
    steps.push(Deal { uop, by_lane, by_item: std::array::from_fn(|item| lane_of(0, item as u32) as u8) });
}

/// The lane that an element comes from is the sum of a part for the receiving lane and a part for its item.
struct Deal {
    uop: Transpose,
    by_lane: [u32; 64],
    by_item: [u8; 16],
}

impl Action for Deal {
    const VECTORISED: bool = true;
    const HEAVY: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, wave: &mut Wave, _: &mut Context<'_>) -> Flow {
        let Transpose { result, source, transposition, mask } = self.uop;
        let (bits, items, dwords) = (transposition.element_bits, transposition.items(), usize::from(self.uop.dwords()));
        let (lanes, mask, source, result) = (wave.lanes(), wave.mask(mask), wave.vector(source), wave.vector(result));
        let within_vectors = (transposition.lane_bits as usize) < V::COUNT && bits.is_power_of_two();
        for lane in (0..lanes / V::COUNT).map(|chunk| chunk * V::COUNT) {
            let mut words = [V::splat(0); 5];
            // SAFETY: every lane is below 64, and an element lies in the first five registers from `source`.
            unsafe {
                let bit = ((V::indices() + lane as u32) & (items - 1)) * bits;
                let first = V::load(self.by_lane.as_ptr().add(lane));
                for (item, &step) in (0..items).zip(&self.by_item) {
                    let from = first + u32::from(step);
                    let mut element = V::splat(0);
                    if within_vectors {
                        for dword in 0..dwords {
                            let word = V::load(source.add(dword * lanes + lane)).permute(from);
                            element = element | word >> (bit - 32 * dword as u32);
                        }
                    } else {
                        let (mut low, mut high) = ((from + (bit >> 5) * lanes as u32).to_array(), [0; _]);
                        for (low, high) in low.iter_mut().zip(&mut high).take(V::COUNT) {
                            (*low, *high) = (*source.add(*low as usize), *source.add(*low as usize + lanes));
                        }
                        element =
                            V::from_array(&low) >> (bit & 31) | V::from_array(&high) << (V::splat(32) - (bit & 31));
                    }
                    let (element, dword, shift) =
                        (element & ((1 << bits) - 1), (item * bits / 32) as usize, item * bits % 32);
                    words[dword] = words[dword] | element << shift;
                    words[dword + 1] = words[dword + 1] | element >> (32 - shift);
                }
                for (dword, &word) in words.iter().enumerate().take(dwords) {
                    Mask::from_bits((mask >> lane) as u32, 0).merge(word, result.add(dword * lanes + lane));
                }
            }
        }
        Flow::Next
    }
}
