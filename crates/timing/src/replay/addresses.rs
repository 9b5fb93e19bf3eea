//! Guesses which accesses of a capture touch the same cache line, since a trace has no addresses.
//!
//! The first lane of each wave is followed through the integer arithmetic. What cannot be known, such as a kernel
//! argument or the result of any other instruction, is a hash of where it came from. So the same computation gives the
//! same address, and a small step from it stays in its line. The other lanes are taken to follow the first in memory.

use wavetank_isa::{Field, Format, Instruction, RegisterFile, Registers, Role};

use crate::op::{Kind, Op, bytes_per_lane};
use crate::stream::{Access, SCALAR_LINE_BYTES, Stream};

const VGPRS: usize = 128;
const REGISTERS: usize = 1024;
/// `ttmp7` and `ttmp9`, which hold the workgroup's ids on gfx12.
const WORKGROUP_TTMPS: [usize; 2] = [115, 117];

type Arithmetic = fn(u32, u32, u32) -> u32;

/// By the start of the mnemonic, less `v_`, `v_dual_` or `s_`. The first row that fits decides.
const ARITHMETIC: &[(&[&str], Arithmetic)] = &[
    (&["mov_b", "movk_", "readfirstlane_", "accvgpr_"], |a, _, _| a),
    (&["add_u", "add_i", "add_nc_", "add_co_u", "add_co_i3"], |a, b, _| a.wrapping_add(b)),
    (&["sub_u", "sub_i", "sub_nc_", "sub_co_u", "sub_co_i3"], |a, b, _| a.wrapping_sub(b)),
    (&["add3_"], |a, b, c| a.wrapping_add(b).wrapping_add(c)),
    (&["lshl_b"], |a, b, _| a.wrapping_shl(b)),
    (&["lshlrev_b"], |a, b, _| b.wrapping_shl(a)),
    (&["lshr_b", "ashr_i"], |a, b, _| a.wrapping_shr(b)),
    (&["lshrrev_b", "ashrrev_i"], |a, b, _| b.wrapping_shr(a)),
    (&["lshl_add_"], |a, b, c| a.wrapping_shl(b).wrapping_add(c)),
    (&["add_lshl_"], |a, b, c| a.wrapping_add(b).wrapping_shl(c)),
    (&["lshl_or_"], |a, b, c| a.wrapping_shl(b) | c),
    (&["or_b", "or3_b"], |a, b, c| a | b | c),
    (&["and_b"], |a, b, _| a & b),
    (&["bfe_u32"], |a, b, c| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c)),
    (&["mul_i32", "mul_lo_", "mul_u32", "mad_u", "mad_i", "mad_co_"], |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
];

fn hash(a: u32, b: u32) -> u32 {
    let mixed = (u64::from(a) << 32 | u64::from(b)).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

#[derive(Clone, Copy)]
enum Source {
    Register(u16),
    Constant(u32),
}

fn slot(registers: Registers) -> Option<u16> {
    let base = match registers.file {
        RegisterFile::Scalar => 0,
        RegisterFile::Vgpr => VGPRS,
        RegisterFile::Agpr => VGPRS + 256,
        _ => return None,
    };
    Some(base as u16 + registers.first)
}

/// What one instruction, or one half of a dual one, does to the lane.
pub struct Effect {
    sources: [Source; 4],
    /// For a memory instruction, the sources sum to its address.
    arithmetic: Option<Arithmetic>,
    /// The first register of its result, and how many there are.
    result: (u16, u16),
    /// Tells the results of different operations apart.
    salt: u32,
    /// For a memory instruction that has an address: the bytes of a lane.
    bytes: u32,
    is_private: bool,
}

impl Effect {
    pub fn all(instruction: &Instruction, op: &Op) -> Vec<Self> {
        std::iter::once(*instruction).chain(instruction.dual()).map(|part| Self::new(&part, op)).collect()
    }

    fn new(instruction: &Instruction, op: &Op) -> Self {
        let name = instruction.mnemonic();
        let registers = |role| Registers::of(&instruction.operand(role)?);
        let source = |role| match registers(role).and_then(slot) {
            Some(register) => Some(Source::Register(register)),
            None => Some(Source::Constant(instruction.operand(role)?.constant()? as u32)),
        };
        let field = |field| Some(Source::Constant(instruction.field(field)? as u32));
        let base = || source(Role::Saddr).or(source(Role::Sbase)).or(source(Role::Srsrc));
        let sources = match instruction.format() {
            _ if op.accesses_memory() => [source(Role::Vaddr), base(), source(Role::Soffset), field(Field::Offset)],
            Format::Sopk if name.starts_with("s_movk") => [field(Field::Simm16), None, None, None],
            Format::Sopk => [source(Role::Sdst), field(Field::Simm16), None, None],
            _ => [source(Role::Src0), source(Role::Src1), source(Role::Src2), None],
        };
        let operation = name.trim_start_matches("v_").trim_start_matches("dual_").trim_start_matches("s_");
        let operation = if operation.starts_with("addk_") { "add_i" } else { operation };
        let row = ARITHMETIC.iter().find(|(starts, _)| starts.iter().any(|start| operation.starts_with(start)));
        let loaded = registers(Role::Sdata).filter(|_| name.contains("load"));
        let result = registers(Role::Vdst).or(registers(Role::Sdst)).or(loaded);
        let has_address = sources[..2].iter().any(Option::is_some) || instruction.format() == Format::Scratch;
        Self {
            sources: sources.map(|source| source.unwrap_or(Source::Constant(0))),
            // The scalar `s_bfe_u32` packs its field into one operand.
            arithmetic: row.filter(|_| !name.starts_with("s_bfe")).map(|row| row.1),
            result: result.and_then(|result| Some((slot(result)?, result.count))).unwrap_or((0, 0)),
            salt: name.bytes().fold(0, |salt, byte| hash(salt, byte.into())),
            bytes: if has_address { bytes_per_lane(instruction) } else { 0 },
            is_private: instruction.format() == Format::Scratch,
        }
    }
}

/// What is known of a wave before it runs.
pub struct Identity {
    /// Differs between workgroups.
    pub workgroup: u32,
    /// The ids of its first work-item.
    pub work_item: [u32; 3],
    pub lanes: u32,
    pub user_sgprs: usize,
    pub packed_ids: bool,
}

/// The registers of the first lane of a wave.
pub struct Lane {
    registers: Box<[u32; REGISTERS]>,
    lanes: u32,
    line_bytes: u32,
    scratch: u32,
}

impl Lane {
    pub fn new(identity: &Identity, line_bytes: u32) -> Self {
        let mut registers = Box::new(std::array::from_fn(|register| hash(0, register as u32) & !0xff));
        for register in (identity.user_sgprs.min(VGPRS - 3)..).take(3).chain(WORKGROUP_TTMPS) {
            registers[register] = hash(identity.workgroup, register as u32) & 0xfff;
        }
        let [x, y, z] = identity.work_item;
        let ids = if identity.packed_ids { [x | y << 10 | z << 20, 0, 0] } else { [x, y, z] };
        registers[VGPRS..][..3].copy_from_slice(&ids);
        Self { registers, lanes: identity.lanes, line_bytes, scratch: hash(identity.workgroup, x ^ y << 10 ^ z << 20) }
    }

    /// Runs an instruction, and adds its access to `stream` if it has one.
    pub fn run(&mut self, op: &Op, effects: &[Effect], stream: &mut Stream) {
        for effect in effects {
            let [a, b, c, d] = effect.sources.map(|source| match source {
                Source::Register(register) => self.registers[usize::from(register) % REGISTERS],
                Source::Constant(value) => value,
            });
            let (first, count) = effect.result;
            let results = (0..count).map(|index| (u32::from(index), usize::from(first + index) % REGISTERS));
            if op.accesses_memory() {
                let address = a.wrapping_add(b).wrapping_add(c).wrapping_add(d);
                self.touch(op, effect, address, stream);
                // LDS changes all the time, so no two of its results are taken to be the same.
                let origin = if op.kind == Kind::Lds { hash(self.scratch, stream.ops.len() as u32) } else { address };
                // What is loaded is most often a pointer or a size, and so well aligned.
                results.for_each(|(index, at)| self.registers[at] = hash(1, origin.wrapping_add(4 * index)) & !0xff);
            } else if count > 0 {
                let unknown = || hash(hash(a, b), c ^ effect.salt);
                let value = effect.arithmetic.map_or_else(unknown, |arithmetic| arithmetic(a, b, c));
                self.registers[usize::from(first) % REGISTERS] = value;
            }
        }
    }

    fn touch(&self, op: &Op, effect: &Effect, address: u32, stream: &mut Stream) {
        let before = stream.lines.len();
        match op.kind {
            _ if effect.bytes == 0 => {}
            Kind::ScalarMemory => stream.lines.push(u64::from(address) / SCALAR_LINE_BYTES),
            Kind::Memory(_) => {
                // Scratch is interleaved by dwords, so each has lines of its own.
                let first = if effect.is_private { hash(self.scratch, address / 4) } else { address / self.line_bytes };
                let count = (self.lanes * effect.bytes).div_ceil(self.line_bytes);
                // Only accesses whose first lanes share a line share the others.
                stream.lines.extend((0..count).map(|index| u64::from(hash(2, first)) << 8 | u64::from(index)));
            }
            _ => {}
        }
        stream.accesses.push(Access { lds_cycles: 0, lines: (stream.lines.len() - before) as u16 });
    }
}
