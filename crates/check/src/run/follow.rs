//! Steps waves through the analysis of waits and wait states, on the paths and with the lanes that they really have.

use rustc_hash::FxHashMap;
use wavetank_emu::observe::Site;
use wavetank_flow::{Clash, MissingWait, Path};

use super::facts::{Facts, Lanes};
use crate::wording::{self, Draft};

/// What one wave has in flight.
#[derive(Default)]
pub struct Pending {
    path: Path,
    /// The address after its last instruction, if that was a conditional branch.
    untaken: Option<u64>,
    /// The lanes of the operations that `path` has seen, by site.
    lanes: FxHashMap<u64, u64>,
}

impl Pending {
    pub fn clear(&mut self) {
        self.path.clear();
    }
}

#[derive(Default)]
pub struct Follower {
    flow: wavetank_flow::Follower,
    /// The numbers that it gives to sites.
    nodes: FxHashMap<u32, usize>,
}

impl Follower {
    /// Gives what an instruction lacks, with the ids of sites for addresses.
    #[inline(never)]
    pub fn step(&mut self, pending: &mut Pending, site: &Site, facts: &Facts, exec: u64) -> Vec<Draft> {
        let add = || self.flow.add(facts.id.into(), site.instruction, site.vgpr_msb);
        let node = *self.nodes.entry(facts.id).or_insert_with(add);
        let untaken =
            facts.instruction.mnemonic().starts_with("s_cbranch").then(|| site.pc + facts.instruction.size() as u64);
        if std::mem::replace(&mut pending.untaken, untaken).is_some_and(|next| next != site.pc) {
            self.flow.jump(&mut pending.path);
        }
        let (waits, hazard) = self.flow.step(&mut pending.path, node);
        let shares_lanes = |missing: &&MissingWait| match missing.clash {
            Clash::Read(registers) | Clash::Write(registers) => {
                let lanes = pending.lanes.get(&missing.issued_at).copied().unwrap_or(u64::MAX);
                !registers.is_vector() || facts.lanes != Lanes::Active || lanes & exec != 0
            }
            // Whether another wave reads there is known exactly in a run.
            Clash::Barrier => false,
        };
        let generation = facts.program.processor.generation();
        let hazard = hazard.map(|mut hazard| {
            hazard.covered_by_stalls = facts.program.stalled.contains(&facts.address);
            wording::hazard(&hazard)
        });
        let waits = waits.iter().filter(shares_lanes).map(|missing| wording::missing_wait(missing, generation));
        let drafts = waits.chain(hazard).collect();
        if !facts.raises.is_empty() {
            pending.lanes.insert(facts.id.into(), exec);
        }
        drafts
    }
}
