//! Makes a race or a missing wait give its wrong answer: waves go at random paces, and loads land as late as they may.

use std::collections::VecDeque;

use wavetank_emu::Access;
use wavetank_emu::observe::{AddressSpace, MemoryAccess, Pace, WaveView};

use super::clock::{Class, Clock};
use super::facts::Facts;
use super::footprint::bits;
use super::undefined::Slot;

/// How many workgroups run side by side.
pub const RESIDENT: usize = 16;
/// How often in 16 instructions a wave gives up its turn. It picks one when it starts, and after each barrier.
const PACES: [u8; 4] = [0, 2, 8, 16];

/// Values that are kept from their place for a while.
enum Held {
    Register { slot: Slot, lanes: u64, bits: u32, values: Vec<u32> },
    Lds { offset: usize, bytes: Vec<u8> },
}

impl Held {
    fn swap(&mut self, view: &mut WaveView<'_, '_>) {
        match self {
            Self::Register { slot, lanes, bits: mask, values } => {
                let (file, number) = slot.register();
                let register = view.register(file, number);
                for lane in bits(*lanes).take_while(|&lane| lane < register.len()).collect::<Vec<_>>() {
                    let difference = (register[lane] ^ values[lane]) & *mask;
                    (register[lane], values[lane]) = (register[lane] ^ difference, values[lane] ^ difference);
                }
            }
            Self::Lds { offset, bytes } => view.lds()[*offset..][..bytes.len()].swap_with_slice(bytes),
        }
    }
}

/// An operation's results, and its time in each class that it raises.
struct Operation {
    times: Vec<(Class, u32)>,
    results: Vec<Held>,
}

#[derive(Default)]
pub struct Delays {
    pace: u8,
    /// The old values of what the last instruction loads, to be put back.
    issued: Option<Operation>,
    in_flight: VecDeque<Operation>,
}

impl Delays {
    pub fn start(&mut self, random: &mut fastrand::Rng) {
        *self = Self::default();
        self.change_pace(random);
    }

    pub fn change_pace(&mut self, random: &mut fastrand::Rng) {
        self.pace = PACES[random.usize(..PACES.len())];
    }

    fn issue(&mut self, facts: &Facts, clock: &Clock) -> &mut Vec<Held> {
        let times = || facts.raises.iter().map(|&(class, _)| (class, clock.issued[class as usize])).collect();
        &mut self.issued.get_or_insert_with(|| Operation { times: times(), results: Vec::new() }).results
    }

    /// Before an instruction, which the clock has counted already.
    pub fn step(
        &mut self,
        view: &mut WaveView<'_, '_>,
        facts: &Facts,
        clock: &Clock,
        random: &mut fastrand::Rng,
    ) -> Pace {
        if let Some(mut issued) = self.issued.take() {
            issued.results.iter_mut().for_each(|held| held.swap(view));
            self.in_flight.push_back(issued);
        }
        self.in_flight.retain_mut(|operation| {
            let has_landed = operation.times.iter().all(|&(class, time)| time <= clock.done[class as usize]);
            operation.results.iter_mut().filter(|_| has_landed).for_each(|held| held.swap(view));
            !has_landed
        });
        for operand in facts.operands.iter().filter(|operand| operand.writes != 0 && !facts.raises.is_empty()) {
            let (slot, (file, number)) = (operand.slot, operand.slot.register());
            let (lanes, values) =
                (if slot.is_scalar() { 1 } else { view.exec() }, view.register(file, number).to_vec());
            let mask = bits(operand.writes.into()).fold(0, |mask, byte| mask | 0xff << (8 * byte));
            self.issue(facts, clock).push(Held::Register { slot, lanes, bits: mask, values });
        }
        // Another wave must not come between a transfer and the moment when its bytes are taken back.
        if !facts.is_transfer && random.u8(..16) < self.pace { Pace::Yield } else { Pace::Go }
    }

    pub fn access(&mut self, view: &mut WaveView<'_, '_>, facts: &Facts, access: &MemoryAccess, clock: &Clock) {
        if facts.is_transfer && access.space == AddressSpace::Lds && access.kind == Access::Write {
            let mut offsets = Vec::from_iter(access.addresses().map(|(_, offset)| offset as usize));
            offsets.sort_unstable();
            offsets.dedup();
            for offset in offsets {
                let bytes = view.lds().get(offset..offset + access.size as usize).map(<[u8]>::to_vec);
                self.issue(facts, clock).extend(bytes.map(|bytes| Held::Lds { offset, bytes }));
            }
        }
    }

    /// The hardware lets everything land before it ends a wave.
    pub fn finish(&mut self, view: &mut WaveView<'_, '_>) {
        self.in_flight.drain(..).flat_map(|operation| operation.results).for_each(|mut held| held.swap(view));
    }
}
