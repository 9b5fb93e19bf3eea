//! Which earlier results an instruction waits for.
//!
//! A wave keeps a slot for each register, with the time and the [`Producer`] of its last write. A few more slots stand
//! for "the last instruction of a kind", since the hardware guards some results by counting and not by register.

use wavetank_isa::{Field, Instruction, RegisterFile, Registers};

use super::{Kind, Port};
use crate::machine::Core;

const SCC: u16 = 128;
const LAST_VALU: u16 = 129;
const LAST_VALU_TO_SCALAR: u16 = 130;
const LAST_SALU: u16 = 131;
const VGPRS: u16 = 132;
const AGPRS: u16 = VGPRS + 256;
/// How many slots a wave has. A power of two.
pub const SLOTS: usize = 1024;

/// What wrote a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    Salu,
    Valu,
    /// The vector ALU, writing a scalar register.
    ValuToScalar,
    /// The matrix pipe, which forwards an accumulator as soon as it is free.
    Matrix,
}

#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    pub reads: Box<[u16]>,
    pub writes: Box<[(u16, Producer)]>,
    /// By [`Producer`]: the cycles from its last turn until this instruction can issue.
    pub delays: [u8; 4],
}

impl Dependencies {
    pub fn of(core: &Core, instruction: &Instruction, kind: Kind, port: Port) -> Self {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for access in instruction.accesses(0) {
            let producer = match port {
                Port::Scalar if kind != Kind::ScalarMemory => Some(Producer::Salu),
                Port::Matrix => Some(Producer::Matrix),
                Port::Vector | Port::Transcendental if access.registers.is_vector() => Some(Producer::Valu),
                Port::Vector | Port::Transcendental => Some(Producer::ValuToScalar),
                // Software waits for what memory returns.
                _ => None,
            };
            match (access.writes, producer) {
                (false, _) => reads.extend(slots(access.registers)),
                (true, Some(producer)) => writes.extend(slots(access.registers).map(|slot| (slot, producer))),
                (true, None) => {}
            }
        }
        let has = |producer| writes.iter().any(|&(_, own)| own == producer);
        let lasts =
            [(LAST_VALU, Producer::Valu), (LAST_VALU_TO_SCALAR, Producer::ValuToScalar), (LAST_SALU, Producer::Salu)];
        let lasts: Vec<_> = lasts.into_iter().filter(|&(_, producer)| has(producer)).collect();
        writes.extend(lasts);
        if matches!(port, Port::Lds | Port::Memory) {
            reads.push(LAST_VALU);
        }
        if matches!(instruction.mnemonic(), "s_wait_alu" | "s_waitcnt_depctr") {
            let immediate = instruction.field(Field::Simm16).unwrap_or(-1);
            // `va_vdst`, `va_sdst`, `va_vcc` and `sa_sdst`. Only a wait for zero is timed.
            let fields = [(0xf000, LAST_VALU), (0x0e00, LAST_VALU_TO_SCALAR), (2, LAST_VALU_TO_SCALAR), (1, LAST_SALU)];
            reads.extend(fields.iter().filter(|(bits, _)| immediate & bits == 0).map(|&(_, slot)| slot));
        }
        reads.sort_unstable();
        reads.dedup();

        let turn = core.turn as u8;
        let delays = match port {
            // Carries and conditions are forwarded at once.
            Port::Vector | Port::Transcendental => [core.salu_to_other, core.valu_to_valu, turn, core.valu_to_valu],
            Port::Matrix => [core.salu_to_other, core.valu_to_valu, turn, turn],
            Port::Scalar if kind == Kind::Plain => [core.salu_to_salu, 0, core.valu_to_scalar, 0],
            _ => [core.salu_to_other, core.valu_to_memory, core.valu_to_scalar, turn],
        };
        Self { reads: reads.into(), writes: writes.into(), delays }
    }
}

/// The slots of the first and the last register of a run. Those between are seldom used alone so soon.
fn slots(registers: Registers) -> impl Iterator<Item = u16> {
    let base = match registers.file {
        RegisterFile::Scalar => Some(0),
        RegisterFile::Scc => Some(SCC),
        RegisterFile::Vgpr => Some(VGPRS),
        RegisterFile::Agpr => Some(AGPRS),
        RegisterFile::Hardware => None,
    };
    let ends = [0, registers.count.saturating_sub(1)].into_iter().take(registers.count.min(2).into());
    ends.filter_map(move |end| Some(base? + registers.first + end))
}
