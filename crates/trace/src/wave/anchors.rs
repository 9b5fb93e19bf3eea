//! Gathering the anchors of a running wave. The token that says "a jump" comes before the one that says where to.

use super::{Anchor, Pc, Wave};

/// Counts the anchors at the end of a wave's list that still await their program counter.
#[derive(Default)]
pub(super) struct OpenAnchors(usize);

impl OpenAnchors {
    /// Notes that control goes somewhere yet unknown before `entry`.
    pub fn open(&mut self, wave: &mut Wave, entry: usize) {
        wave.anchors.push(Anchor { entry, pc: Pc::UNKNOWN });
        self.0 += 1;
    }

    /// Gives `pc` to the oldest open anchor, or else to the next entry. A wave with no anchor yet ignores it.
    pub fn fill(&mut self, wave: &mut Wave, pc: Pc) {
        if wave.anchors.is_empty() {
            return;
        }
        if self.0 == 0 {
            self.open(wave, wave.entry_count());
        }
        // Anchors go when their entries are taken.
        self.0 = self.0.min(wave.anchors.len());
        let oldest = wave.anchors.len() - self.0;
        wave.anchors[oldest].pc = pc;
        self.0 -= usize::from(pc.is_known());
    }
}
