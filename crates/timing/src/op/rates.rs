//! How long arithmetic takes, and how much of it an instruction does.

use wavetank_isa::{Instruction, MatrixShape, NumberType, Role};

use crate::machine::Core;

/// The fewest cycles of a WMMA on RDNA, whose lanes deliver no more than a register of results in each.
const SHORTEST_WMMA: u32 = 8;

pub fn matrix_shape(instruction: &Instruction) -> Option<MatrixShape> {
    MatrixShape::of(instruction.mnemonic()).filter(|_| instruction.is_valu())
}

/// The cycles of a vector instruction that is no matrix instruction.
pub fn vector_cycles(core: &Core, instruction: &Instruction) -> u16 {
    let name = instruction.mnemonic();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let turns = if instruction.is_transcendental() {
        core.transcendental_turns.max(if has(&["f64"]) { core.double_turns } else { 0 })
    } else if has(&["v_cmp"]) && has(&["64"]) || has(&["rev_b64", "rev_i64", "v_swap"]) {
        core.wide_integer_turns
    } else if has(&["f64"]) {
        core.double_turns
    } else if has(&["mul_lo_u32", "mul_hi_u32", "mul_hi_i32", "u64_u32", "i64_i32", "qsad"]) && !has(&["24"]) {
        core.multiply_turns
    } else {
        1
    };
    turns * core.turn * (instruction.wave_size().lanes() as u16).div_ceil(core.lanes)
}

/// The cycles of a scalar ALU instruction, as RDNA 4's tokens state them.
pub fn scalar_cycles(core: &Core, instruction: &Instruction) -> u16 {
    let name = instruction.mnemonic();
    let cycles = match name {
        _ if name.contains("_f32") || name.contains("_f16") => 3,
        "s_mul_u64" => 5,
        _ if name.starts_with("s_mul") => 2,
        _ => 1,
    };
    core.turn.max(cycles)
}

/// The cycles for which a matrix instruction takes its pipe.
pub fn matrix_cycles(core: &Core, instruction: &Instruction) -> u16 {
    if let Some(passes) = instruction.passes() {
        return 4 * u16::from(passes);
    }
    let name = instruction.mnemonic();
    let widest = [Role::Src0, Role::Src1].iter().filter_map(|&role| Some(instruction.operand(role)?.dwords)).max();
    let [single, half, byte, nibble] = core.wmma_flops;
    let rate = match name.rsplit('_').next().unwrap_or_default() {
        "f32" => single,
        "f16" | "bf16" => half,
        "f4" | "iu4" => nibble,
        "f8f6f4" if widest < Some(16) => nibble,
        _ => byte,
    };
    let dense = Flops::of(instruction).per_wave / if name.starts_with("v_swmmac") { 2 } else { 1 };
    let shortest = if core.matrix_blocks_valu.is_none() { SHORTEST_WMMA } else { 1 };
    (dense / rate.max(1)).clamp(shortest, 256) as u16
}

/// The bytes that each lane of a memory instruction moves.
pub fn bytes_per_lane(instruction: &Instruction) -> u32 {
    let name = instruction.mnemonic();
    let dwords = |role| instruction.operand(role).map_or(0, |operand| u32::from(operand.dwords));
    let ends =
        |parts: &[&str]| parts.iter().any(|part| name.trim_end_matches("_hi").trim_end_matches("_d16").ends_with(part));
    match () {
        () if ends(&["byte", "_b8", "_u8", "_i8"]) => 1,
        () if ends(&["short", "_b16", "_u16", "_i16"]) => 2,
        // A transfer to LDS has no data register to tell its width.
        () if ends(&["x4", "_b128"]) => 16,
        () if ends(&["x3", "_b96"]) => 12,
        () => 4 * dwords(Role::Vdst).max(dwords(Role::Data0) + dwords(Role::Data1)).max(dwords(Role::Sdata)).max(1),
    }
}

/// The floating-point and matrix operations of an instruction. A multiply-add is two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flops {
    /// For each active lane.
    pub per_lane: u32,
    /// Whichever lanes are active.
    pub per_wave: u32,
}

impl Flops {
    pub fn of(instruction: &Instruction) -> Self {
        match matrix_shape(instruction) {
            Some(MatrixShape { m, n, k, blocks, .. }) => Self { per_lane: 0, per_wave: 2 * m * n * k * blocks },
            None => {
                let per_lane = std::iter::once(*instruction).chain(instruction.dual()).map(lane_flops).sum();
                Self { per_lane, per_wave: 0 }
            }
        }
    }
}

fn lane_flops(instruction: Instruction) -> u32 {
    use NumberType::{Bf16, F16, F32, F64, PackedBf16, PackedF16};
    let name = instruction.mnemonic();
    let source = instruction.operand(Role::Src0).map(|source| source.number_type);
    if !instruction.is_valu() || !matches!(source, Some(Bf16 | F16 | F32 | F64 | PackedBf16 | PackedF16)) {
        return 0;
    }
    let operation = name.split('_').find(|part| !matches!(*part, "v" | "pk" | "dual")).unwrap_or_default();
    let each = match operation {
        "add" | "sub" | "subrev" | "mul" => 1,
        _ if instruction.is_transcendental() => 1,
        _ if ["fma", "mad", "mac"].iter().any(|start| operation.starts_with(start)) => 2,
        _ if operation.starts_with("dot2") => 4,
        _ => 0,
    };
    each * if name.starts_with("v_pk_") { 2 } else { 1 }
}
