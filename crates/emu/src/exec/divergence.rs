//! Old forms of control flow that run the lanes of a wave in two passes: gfx9's fork and join, and subvector loops.

use crate::wave::{Sreg, Wave};

/// Where MODE counts the forks that are open. Each has four SGPRs, from `s0`: the lanes still to run, and their address.
const STACK_POINTER: u32 = 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// The operand is the mask of the lanes that branch.
    Fork,
    /// The operand is the number of forks that were open before this one.
    Join,
    /// The operand is overwritten, and keeps the half of EXEC that is not running.
    SubvectorBegin,
    SubvectorEnd,
}

/// Changes EXEC, and for a fork or a join MODE and any of `s0` to `s31`.
#[derive(Clone, Copy, Debug)]
pub struct DivergenceUop {
    pub kind: Divergence,
    pub operand: Sreg,
    /// A pair that holds the branch's target, and then gets the address to go on at.
    pub target: Sreg,
    pub next_pc: u64,
}

impl DivergenceUop {
    pub(super) fn run(&self, wave: &mut Wave) {
        let (exec, target, next) = (wave.pair(Sreg::EXEC), wave.pair(self.target), self.next_pc);
        let (word, depth) = (wave.scalar(self.operand), wave.scalar(Sreg::MODE) >> STACK_POINTER);
        let (low, high) = (exec & u64::from(u32::MAX), exec >> 32);
        let step = |wave: &mut Wave, by: i32| {
            wave.set_scalar(Sreg::MODE, wave.scalar(Sreg::MODE).wrapping_add_signed(by << STACK_POINTER));
        };
        let (lanes, pc) = match self.kind {
            Divergence::Fork => {
                let (taken, rest) = ((exec & wave.pair(self.operand), target), (exec & !wave.pair(self.operand), next));
                if rest.0 == 0 || taken.0 == 0 {
                    if rest.0 == 0 { taken } else { rest }
                } else {
                    let (now, later) =
                        if rest.0.count_ones() < taken.0.count_ones() { (rest, taken) } else { (taken, rest) };
                    wave.set_pair(Sreg(4 * depth as u8), later.0);
                    wave.set_pair(Sreg(4 * depth as u8 + 2), later.1);
                    step(wave, 1);
                    now
                }
            }
            Divergence::Join if depth == word => (exec, next),
            Divergence::Join => {
                step(wave, -1);
                let entry = Sreg(4 * ((depth as u8 + 7) % 8));
                (wave.pair(entry), wave.pair(entry.plus(2)))
            }
            Divergence::SubvectorBegin if exec == 0 => (exec, target),
            Divergence::SubvectorBegin => {
                wave.set_scalar(self.operand, if low == 0 { 0 } else { high as u32 });
                (if low == 0 { exec } else { low }, next)
            }
            Divergence::SubvectorEnd if high != 0 => (high << 32 | u64::from(word), next),
            Divergence::SubvectorEnd if word == 0 => (exec, next),
            Divergence::SubvectorEnd => {
                wave.set_scalar(self.operand, low as u32);
                (u64::from(word) << 32, target)
            }
        };
        wave.set_pair(Sreg::EXEC, lanes);
        wave.set_pair(self.target, pc);
    }
}
