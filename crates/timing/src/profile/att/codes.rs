//! How the hardware reports each instruction.

use wavetank_isa::{Instruction, Role};
use wavetank_trace::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Mi400};
use wavetank_trace::stitch::Class;
use wavetank_trace::wave::Category;

use crate::op::{Kind, Op, Port, Transfer};

/// The tokens that an instruction leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Nothing,
    /// It needs no unit, and is reported when it is done.
    Immediate,
    /// From gfx10 on: a VALU_INST.
    Valu,
    /// An INST with this code.
    Inst(u16),
    /// An INST with the first code, or the second if it is taken.
    Branch([u16; 2]),
    /// An INST, and then the new program counter.
    Jump(u16),
    /// gfx9: an INST on arrival, and an immediate on leaving.
    Barrier(u16),
}

/// The class is the decoder's own, so each report fits its line when the trace is stitched.
pub fn report(generation: Generation, op: &Op, instruction: &Instruction) -> Report {
    match Class::of(generation, instruction.mnemonic()) {
        Class::Skip | Class::Unknown => Report::Nothing,
        class if generation == Gfx9 => gfx9(class, op, instruction.mnemonic()),
        class => later(generation, class, op, instruction),
    }
}

fn gfx9(class: Class, op: &Op, name: &str) -> Report {
    const MESSAGE: u16 = 15;
    let writes = op.kind == Kind::Memory(Transfer::Store);
    Report::Inst(match class {
        Class::Branch => return Report::Branch([13, 12]),
        Class::Barrier => return Report::Barrier(MESSAGE),
        _ if op.kind == Kind::Jump => return Report::Jump(7),
        _ if op.kind == Kind::End || name.starts_with("s_sendmsg") => MESSAGE,
        Class::Plain(Category::Immed) => return Report::Immediate,
        Class::Plain(Category::Smem) => 0,
        Class::Plain(Category::Salu) => 1,
        Class::Plain(Category::Lds) => 6,
        _ if name.starts_with("global_") || name.starts_with("flat_") => [14, 4][usize::from(writes)],
        Class::Plain(Category::Vmem) => [2, 3][usize::from(writes)],
        _ if op.port == Port::Matrix => 28,
        _ => 5,
    })
}

fn later(generation: Generation, class: Class, op: &Op, instruction: &Instruction) -> Report {
    let name = instruction.mnemonic();
    let dwords = |role| instruction.operand(role).map_or(0, |operand| u16::from(operand.dwords));
    // The codes of a kind of access rise with the dwords that it sends.
    let (address, data) = (dwords(Role::Vaddr).clamp(1, 2), (dwords(Role::Data0) + dwords(Role::Data1)).min(4));
    Report::Inst(match class {
        Class::Branch => return Report::Branch([4, 3]),
        _ if op.kind == Kind::Jump => return Report::Jump(5),
        // The end of the wave stands for it.
        _ if op.kind == Kind::End => return Report::Nothing,
        _ if op.kind == Kind::Barrier => 19,
        _ if name.starts_with("s_barrier_signal") => 122,
        _ if name.starts_with("s_sendmsg") => 9,
        Class::Plain(Category::Immed) | Class::BarrierWait => return Report::Immediate,
        Class::Plain(Category::Smem) => 1,
        Class::Plain(Category::Salu) => 0,
        Class::Plain(Category::Lds) if data == 0 => 41,
        Class::Plain(Category::Lds) => 42 + data,
        Class::Plain(Category::Flat) if generation == Gfx10 => 30 + data,
        Class::Plain(Category::Flat) => 28 + data,
        Class::Plain(Category::Bvh) => 103,
        Class::Plain(Category::Vmem) => match (name.contains("buffer_"), data, generation) {
            (true, 0, _) => 46 + address,
            (true, _, _) => 48 + address + data,
            (false, 0, Gfx10) => 35,
            (false, 0, _) => 32 + address,
            (false, _, Gfx10) => 36 + data,
            (false, _, _) => 34 + address + data,
        },
        _ => match (op.port, generation, op.cycles) {
            (Port::Transcendental, ..) => 11,
            (Port::Matrix, Gfx12, cycles) => 140 + (cycles / 8).clamp(1, 8).ilog2() as u16,
            (Port::Matrix, Mi400, ..8) => 184,
            (Port::Matrix, Mi400, 8) => 178,
            (Port::Matrix, Mi400, _) => 179,
            (Port::Matrix, ..) | (_, _, ..2) => return Report::Valu,
            (_, Gfx10, cycles) => 12 + (cycles / 2).min(4).ilog2() as u16,
            (_, _, 2) => 13,
            (_, _, ..16) => 14,
            (_, Gfx11, _) => 15,
            (_, Gfx12, _) => 146,
            _ => 16,
        },
    })
}
