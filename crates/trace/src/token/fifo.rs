//! The list through which MI400's one-byte VALU_INST names its wave.

use crate::Cycle;

/// For each position, the first `sel` that names it. Later values name it too, and each adds a cycle.
const FIRST_SELECT: [u8; 6] = [0, 4, 8, 12, 14, 16];

/// The slots of the five waves that most recently issued a vector instruction, newest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveFifo([Option<u8>; 5]);

impl WaveFifo {
    /// The slot that an empty position stands for.
    pub const EMPTY_SLOT: u8 = 31;

    /// The positions, newest first.
    pub fn slots(&self) -> [Option<u8>; 5] {
        self.0
    }

    /// Moves `slot` to the front. If it is new, the oldest slot leaves.
    pub fn touch(&mut self, slot: u8) {
        self.bring_forward(self.position(slot).unwrap_or(self.0.len() - 1));
        self.0[0] = Some(slot);
    }

    /// Follows an INST token: only the plain vector codes touch their slot.
    pub fn follow_inst(&mut self, slot: u8, code: u64) {
        if matches!(code as u8, 10..=14) {
            self.touch(slot);
        }
    }

    /// Follows a VALU_INST's 4-bit `sel`: gives the slot, now at the front, and the cycles by which the clock advances.
    pub fn select(&mut self, select: u8) -> (u8, Cycle) {
        let position = FIRST_SELECT[1..self.0.len()].iter().filter(|&&first| first <= select).count();
        let slot = self.0[position];
        match slot {
            Some(_) => self.bring_forward(position),
            None if self.0[0].is_none() => {}
            None => self.bring_forward(self.0.iter().rposition(Option::is_none).unwrap_or(position)),
        }
        (slot.unwrap_or(Self::EMPTY_SLOT), Cycle::from(select - FIRST_SELECT[position]) + 1)
    }

    /// The `sel` that names `slot` and advances the clock by one cycle, and the most cycles that a higher one gives.
    pub(super) fn encoding(&self, slot: u8) -> Option<(u8, Cycle)> {
        let position = self.position(slot)?;
        Some((FIRST_SELECT[position], (FIRST_SELECT[position + 1] - FIRST_SELECT[position]).into()))
    }

    fn position(&self, slot: u8) -> Option<usize> {
        self.0.iter().position(|&held| held == Some(slot))
    }

    fn bring_forward(&mut self, position: usize) {
        for at in (0..position).rev() {
            self.0.swap(at, at + 1);
        }
    }
}
