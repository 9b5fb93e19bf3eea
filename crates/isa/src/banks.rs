//! Banks: those of the VGPRs, and how many cycles an access to those of LDS takes, given where its lanes point.
//!
//! LDS serves a wave in phases, each of as many lanes as could use every bank once. Lanes of one phase that want
//! different dwords of one bank take turns. The numbers of banks are the manuals'. The lanes that share a phase of a
//! wide read are those that AMD gave for MI300, MI350 and gfx12 in Triton's pull request 11365. RDNA 2 and 3, and CDNA 1
//! and 2, are taken to be as MI300; every other access is taken to go in order of lanes.

use crate::{Family, Format, Processor, Role};

impl Format {
    /// The banks of VGPRs that the two halves of a dual instruction read a source from. They must use different ones,
    /// and a VGPR's bank is its number modulo this.
    pub fn vgpr_banks(self, source: Role) -> u16 {
        if (self, source) == (Self::Vopd, Role::Src2) { 2 } else { 4 }
    }
}

/// The LDS banks that one wave sees. Each is a dword wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsBanks {
    count: u32,
    /// For each four of 32 lanes, their phase in a read of over 64 bits.
    wide_read_phases: Option<[u8; 8]>,
}

/// What an LDS access costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LdsCycles {
    /// The phases that have an active lane: its cycles if no lanes conflict.
    pub phases: u32,
    /// The further cycles that conflicts add.
    pub conflicts: u32,
}

impl LdsBanks {
    /// Those of a processor.
    pub fn of(processor: Processor) -> Self {
        use Family::*;
        let (count, wide_read_phases) = match processor.family() {
            Gfx908 | Gfx90a | Gfx942 | Gfx1030 | Gfx1100 | Gfx1151 => (32, Some([0, 1, 2, 3, 1, 0, 3, 2])),
            Gfx950 => (64, Some([0, 1, 1, 0, 1, 0, 0, 1])),
            Gfx900 | Gfx1010 | Gfx1012 | Gfx1201 => (32, None),
            Gfx1250 => (64, None),
        };
        Self { count, wide_read_phases }
    }

    /// How many there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// The cost of reading or writing `bytes` (at most 16) at each `(lane, address)`. An instruction with two
    /// addresses, such as `ds_read2_b64`, is two accesses.
    pub fn cycles(self, reads: bool, bytes: u32, lanes: impl IntoIterator<Item = (u32, u32)>) -> LdsCycles {
        let dwords = bytes.div_ceil(4).clamp(1, 4);
        let phase = |lane: u32| match self.wide_read_phases {
            Some(phases) if reads && dwords > 2 => lane / 32 * 4 + u32::from(phases[lane as usize % 32 / 4]),
            _ => lane / (self.count / dwords.next_power_of_two()),
        };
        let mut wanted = Vec::with_capacity(64 * dwords as usize);
        for (lane, address) in lanes {
            wanted.extend((address / 4..address / 4 + dwords).map(|dword| (phase(lane), dword % self.count, dword)));
        }
        wanted.sort_unstable();
        wanted.dedup();
        let mut cycles = LdsCycles::default();
        for phase in wanted.chunk_by(|a, b| a.0 == b.0) {
            cycles.phases += 1;
            cycles.conflicts += phase.chunk_by(|a, b| a.1 == b.1).map(|bank| bank.len() as u32 - 1).max().unwrap_or(0);
        }
        cycles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn banks(processor: &str) -> LdsBanks {
        LdsBanks::of(processor.parse().unwrap())
    }

    #[test]
    fn strides_conflict_and_broadcasts_do_not() {
        let strided = |gpu, bytes, stride| banks(gpu).cycles(false, bytes, (0..64).map(|lane| (lane, lane * stride)));
        assert_eq!(strided("gfx942", 4, 4), LdsCycles { phases: 2, conflicts: 0 });
        assert_eq!(strided("gfx942", 4, 0), LdsCycles { phases: 2, conflicts: 0 });
        assert_eq!(strided("gfx942", 4, 8), LdsCycles { phases: 2, conflicts: 2 });
        assert_eq!(strided("gfx942", 4, 128), LdsCycles { phases: 2, conflicts: 62 });
        assert_eq!(strided("gfx942", 4, 132), LdsCycles { phases: 2, conflicts: 0 });
        assert_eq!(strided("gfx942", 8, 8), LdsCycles { phases: 4, conflicts: 0 });
        assert_eq!(strided("gfx950", 8, 8), LdsCycles { phases: 2, conflicts: 0 });
    }

    #[test]
    fn wide_reads_share_phases_as_published() {
        let sharers = |gpu, lane: u32| -> Vec<u32> {
            let clashes = |other| banks(gpu).cycles(true, 16, [(lane, 0), (other, 256)]).conflicts == 1;
            (0..64).filter(|&other| clashes(other)).collect()
        };
        assert_eq!(sharers("gfx942", 0), [0, 1, 2, 3, 20, 21, 22, 23]);
        assert_eq!(sharers("gfx942", 40), [40, 41, 42, 43, 60, 61, 62, 63]);
        assert_eq!(sharers("gfx950", 0), [0..4, 12..16, 20..28].into_iter().flatten().collect::<Vec<_>>());
        assert_eq!(sharers("gfx950", 36), [36..44, 48..52, 60..64].into_iter().flatten().collect::<Vec<_>>());
        assert_eq!(sharers("gfx1201", 9), (8..16).collect::<Vec<_>>());
    }
}
