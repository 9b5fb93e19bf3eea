//! Finds the instructions that direct branches lead to from an entry, and orders them so that most come after all that
//! lead to them.

use rustc_hash::FxHashMap;
use wavetank_isa::{Decoder, Family, WaveSize};

use super::uses::{self, Use};
use crate::Config;
use crate::exec::{Condition, SystemUop};
use crate::lower::{Builder, Sequel, lower};
use crate::memory::Region;
use crate::mode::Mode;
use crate::translate::Entry;
use crate::uop::{Uniform, Uop};
use crate::wave::Sreg;

/// Instructions beyond so many are left to the interpreter.
const LIMIT: usize = 20_000;

/// What follows an instruction's micro-operations.
#[derive(Clone, Copy, Debug)]
pub enum Next<T = usize> {
    To(T),
    /// On whether a lane mask or SCC is zero.
    Branch {
        tested: Sreg,
        zero: T,
        otherwise: T,
    },
    /// Waits at the workgroup's barrier, perhaps after signalling it.
    Barrier {
        signals: bool,
        pc: u64,
        then: T,
    },
    End,
    /// To the address in a pair.
    Jump(Sreg),
    /// The interpreter takes over, at this instruction. With `faults`, it needs no register but EXEC.
    Interpret {
        faults: bool,
    },
}

impl<T: Copy> Next<T> {
    pub fn targets(self) -> impl Iterator<Item = T> {
        match self {
            Self::To(then) | Self::Barrier { then, .. } => [Some(then), None],
            Self::Branch { zero, otherwise, .. } => [Some(zero), Some(otherwise)],
            _ => [None; 2],
        }
        .into_iter()
        .flatten()
    }

    fn map<U>(self, map: impl Fn(T) -> U) -> Next<U> {
        match self {
            Self::To(then) => Next::To(map(then)),
            Self::Branch { tested, zero, otherwise } => {
                Next::Branch { tested, zero: map(zero), otherwise: map(otherwise) }
            }
            Self::Barrier { signals, pc, then } => Next::Barrier { signals, pc, then: map(then) },
            Self::End => Next::End,
            Self::Jump(target) => Next::Jump(target),
            Self::Interpret { faults } => Next::Interpret { faults },
        }
    }
}

pub struct Instruction<T = usize> {
    pub entry: Entry,
    pub uops: Vec<Uop>,
    pub uses: Vec<Use>,
    pub next: Next<T>,
    /// It neither reads nor writes a lane outside EXEC.
    pub is_masked: bool,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    pub wave_size: WaveSize,
    pub family: Family,
}

struct Reader<'a> {
    region: &'a Region,
    config: &'a Config,
}

impl Reader<'_> {
    /// The micro-operations at an entry, and the entry that follows if they do not leave.
    fn lower(&self, entry: Entry) -> Option<(Vec<Uop>, Option<Entry>)> {
        let decoder = Decoder::new(self.config.target.processor, entry.wave_size);
        let instruction = self.region.holds_code(entry.pc).then(|| self.region.decode(&decoder, entry.pc))?.ok()?;
        let mut builder = Builder::for_device(self.config, entry.wave_size, entry.mode);
        let next = if let Sequel::At(next) = lower(&mut builder, &instruction, entry.pc) { Some(next) } else { None };
        Some((builder.uops, next.map(|pc| Entry { pc, mode: builder.mode, ..entry })))
    }

    /// The barrier wait at an entry, or after a few hints from there: its address, and the entry after it.
    fn wait_at(&self, mut entry: Entry) -> Option<(u64, Entry)> {
        for _ in 0..4 {
            match self.lower(entry)? {
                (uops, Some(next)) if uops.is_empty() => entry = next,
                (uops, next) => {
                    return matches!(uops[..], [Uop::System(SystemUop::BarrierWait { .. })])
                        .then_some((entry.pc, next?));
                }
            }
        }
        None
    }

    fn read(&self, entry: Entry) -> Option<Instruction<Entry>> {
        let (mut uops, after) = self.lower(entry)?;
        let (taken, next) = match (&uops[..], after) {
            ([Uop::System(SystemUop::End)], _) => (1, Next::End),
            ([Uop::System(SystemUop::Fault { .. })], _) => (1, Next::Interpret { faults: true }),
            ([rest @ .., Uop::System(SystemUop::Jump { target, .. })], _) => {
                (1, known_target(rest, *target, entry).map_or(Next::Jump(*target), Next::To))
            }
            ([.., Uop::Branch(branch)], Some(after)) => {
                match (branch.condition, Entry { pc: branch.target, ..after }, after) {
                    (Condition::Always, target, _) => (1, Next::To(target)),
                    (Condition::Zero(tested), zero, otherwise) | (Condition::NotZero(tested), otherwise, zero) => {
                        (1, Next::Branch { tested, zero, otherwise })
                    }
                }
            }
            ([Uop::System(SystemUop::BarrierSignal), Uop::System(SystemUop::BarrierWait { pc })], Some(after)) => {
                (2, Next::Barrier { signals: true, pc: *pc, then: after })
            }
            ([Uop::System(SystemUop::BarrierWait { pc })], Some(after)) => {
                (1, Next::Barrier { signals: false, pc: *pc, then: after })
            }
            ([Uop::System(SystemUop::BarrierSignal)], Some(after)) => match self.wait_at(after) {
                Some((pc, then)) => (1, Next::Barrier { signals: true, pc, then }),
                None => (0, Next::To(after)),
            },
            (_, after) => (0, Next::To(after?)),
        };
        // The interpreter reports a branch that leads to no code, and knows where it came from.
        next.targets().all(|target| self.region.holds_code(target.pc)).then_some(())?;
        uops.truncate(uops.len() - taken);
        let mut uses = Vec::new();
        uops.iter().try_for_each(|uop| uses::append(uop, mask_dwords(entry.wave_size), &mut uses))?;
        Some(Instruction { entry, is_masked: is_masked(&uops, &uses), uops, uses, next })
    }
}

pub fn mask_dwords(wave_size: WaveSize) -> u8 {
    (wave_size.lanes() / 32) as u8
}

fn is_masked(uops: &[Uop], uses: &[Use]) -> bool {
    let keeps_to_its_lanes = |uop: &Uop| match uop {
        Uop::Vector(uop) => !uop.op.writes_flags || uop.mask == Sreg::EXEC,
        Uop::Shuffle(uop) => uop.readable == Sreg::EXEC && uop.served == Sreg::SINK && !uop.source.is_temporary(),
        _ => matches!(uop, Uop::Scalar(_) | Uop::Fill(..) | Uop::Memory(_)),
    };
    let writes = || {
        uses.iter()
            .filter_map(|&used| if let Use::WriteVector(first, _, mask) = used { Some((first, mask)) } else { None })
    };
    uops.iter().all(keeps_to_its_lanes)
        && writes().all(|(first, mask)| first.is_temporary() || mask == Sreg::EXEC)
        && !uses.iter().skip_while(|used| !used.writes_exec()).any(Use::is_vector)
        && (writes().all(|(first, _)| first.is_temporary()) || !uses.iter().any(Use::writes_exec))
}

/// Where an instruction that changes MODE by constants goes on.
fn known_target(uops: &[Uop], target: Sreg, entry: Entry) -> Option<Entry> {
    let read = |known: &FxHashMap<Sreg, u32>, first: Sreg, dwords: u8| {
        (0..dwords).try_rfold(0_u64, |all, dword| Some(all << 32 | u64::from(*known.get(&first.plus(dword))?)))
    };
    let mut known = FxHashMap::from_iter([(Sreg::MODE, entry.mode.register()?)]);
    for uop in uops {
        let Uop::Scalar(uop) = uop else { return None };
        let [a, b] = [0, 1].map(|side| match uop.sources[side] {
            Uniform::Register(first) => read(&known, first, uop.op.dwords[side]),
            Uniform::Constant(constant) => Some(constant),
        });
        let result = (uop.op.evaluate)(a?, b?, &mut 0);
        known.extend((0..uop.op.dwords[2]).map(|dword| (uop.result.plus(dword), (result >> (32 * dword)) as u32)));
    }
    let register = known[&Sreg::MODE];
    let mode = (register & Mode::GPR_IDX_EN == 0).then(|| Mode::new(register, 0))?;
    Some(Entry { pc: read(&known, target, 2)?, mode, ..entry })
}

impl Program {
    pub fn new(region: &Region, config: &Config, entry: Entry) -> Self {
        let reader = Reader { region, config };
        let (mut seen, mut found) = (FxHashMap::default(), Vec::new());
        // Depth first. An instruction is moved to `found` once all that it leads to have been seen.
        let mut stack: Vec<Instruction<Entry>> = Vec::new();
        let mut unseen = Some(entry);
        loop {
            if let Some(entry) = unseen {
                seen.insert(entry, 0);
                let (uops, uses, next) = (Vec::new(), Vec::new(), Next::Interpret { faults: false });
                let instruction = (seen.len() < LIMIT).then(|| reader.read(entry)).flatten();
                stack.push(instruction.unwrap_or(Instruction { entry, uops, uses, next, is_masked: true }));
            } else {
                found.extend(stack.pop());
            }
            let Some(last) = stack.last() else { break };
            // What is finished last comes first, so this keeps to the order of the addresses.
            unseen = last.next.targets().filter(|target| !seen.contains_key(target)).max_by_key(|target| target.pc);
        }
        found.reverse();
        seen.extend(found.iter().enumerate().map(|(index, instruction)| (instruction.entry, index)));
        let instructions = found.into_iter().map(|Instruction { entry, uops, uses, next, is_masked }| Instruction {
            entry,
            uops,
            uses,
            next: next.map(|target| seen[&target]),
            is_masked,
        });
        Self {
            instructions: instructions.collect(),
            wave_size: entry.wave_size,
            family: config.target.processor.family(),
        }
    }
}
