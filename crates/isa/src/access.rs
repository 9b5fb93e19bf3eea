//! The registers that an instruction reads and writes, whether it names them or not.

use crate::NumberType::{B16, Bf16, F16, I16, PackedB16, PackedBf16, PackedF16};
use crate::{
    Extension, Field, Format, Generation, Half, Instruction, Operand, RegisterFile, Registers, Role, Special, Value,
};

/// One read or write of a run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The registers.
    pub registers: Registers,
    /// One bit for each byte that it touches in each of them. A write keeps the others.
    pub bytes: u8,
    /// Whether it writes. An accumulator has one access of each kind.
    pub writes: bool,
    /// The operand that names the registers; `None` if the opcode implies them.
    pub role: Option<Role>,
}

impl Access {
    /// The [`bytes`](Self::bytes) of a whole register.
    pub const WHOLE: u8 = 0b1111;

    /// The registers in which both touch a byte, if any.
    #[inline]
    pub fn overlap(&self, other: &Self) -> Option<Registers> {
        self.registers.overlap(other.registers).filter(|_| self.bytes & other.bytes != 0)
    }
}

const fn half(high: bool) -> u8 {
    if high { 0b1100 } else { 0b0011 }
}

/// Parts of the names of instructions that read their destination too.
const ACCUMULATE: &[&str] = &[
    "mac_",
    "dot2c_",
    "dot4c_",
    "dot8c_",
    "dot2acc_",
    "pkaccum",
    "v_swap",
    "_swap_b32",
    "s_addk_",
    "s_mulk_",
    "s_bitset",
    "s_cmov",
];

/// Starts of the names of scalar ALU instructions that write SCC. Those on floats do not, except for compares.
const WRITE_SCC: &[&str] = &[
    "s_abs",
    "s_add",
    "s_and",
    "s_ashr",
    "s_bcnt",
    "s_bfe",
    "s_bitcmp",
    "s_cmp",
    "s_lshl",
    "s_lshr",
    "s_max",
    "s_min",
    "s_nand",
    "s_nor",
    "s_not",
    "s_or",
    "s_quadmask",
    "s_sub",
    "s_wqm",
    "s_xnor",
    "s_xor",
    "s_alloc_vgpr",
    "s_barrier_signal_isfirst",
    "s_barrier_leave",
];

/// Starts of the names of instructions that read SCC.
const READ_SCC: &[&str] = &["s_addc", "s_subb", "s_add_co_ci", "s_sub_co_ci", "s_cselect", "s_cmov", "s_cbranch_scc"];

/// The ids of hardware registers that some opcodes imply.
pub(crate) const MODE: u16 = 1;
const TRAPSTS: u16 = 3;

impl Instruction {
    /// Every register that it reads or writes, both halves of a dual instruction included.
    ///
    /// `vgpr_msb` is as for [`vgpr_base`](Self::vgpr_base). An index that is added at run time (`v_movrels_b32`,
    /// `s_set_gpr_idx_on`) counts as zero.
    pub fn accesses(&self, vgpr_msb: u8) -> Vec<Access> {
        let mut accesses = Vec::with_capacity(6);
        for part in std::iter::once(*self).chain(self.dual()) {
            part.operands().for_each(|(role, operand)| part.named(role, &operand, vgpr_msb, &mut accesses));
        }
        self.implied(&mut accesses);
        accesses
    }

    /// Whether the vector ALU executes it. Matrix instructions count.
    pub fn is_valu(&self) -> bool {
        use Format::{Vinterp, Vintrp, Vop1, Vop2, Vop3, Vop3p, Vopc, Vopd, Vopd3};
        matches!(self.format(), Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd | Vopd3 | Vintrp | Vinterp)
    }

    /// Whether the scalar ALU executes it. Program control does not count.
    pub fn is_salu(&self) -> bool {
        matches!(self.format(), Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc)
    }

    /// Whether it is a flat, global, scratch, buffer or image instruction.
    pub fn is_vmem(&self) -> bool {
        use Format::{Flat, Global, Mimg, Mtbuf, Mubuf, Scratch, Vsample};
        matches!(self.format(), Flat | Global | Scratch | Mubuf | Mtbuf | Mimg | Vsample)
    }

    /// Whether it moves data between memory and LDS, past the registers.
    pub fn is_lds_transfer(&self) -> bool {
        self.is_vmem() && (self.flag(Field::Lds) || self.mnemonic().contains("_lds"))
    }

    fn named(&self, role: Role, operand: &Operand, vgpr_msb: u8, accesses: &mut Vec<Access>) {
        let Some(mut registers) = Registers::of(operand) else { return };
        if registers.file == RegisterFile::Vgpr {
            registers.first += self.vgpr_base(role, vgpr_msb);
        }
        let name = self.mnemonic();
        let (reads, writes) = match role {
            // A transfer keeps its LDS address there.
            Role::Vdst if self.is_lds_transfer() => (true, false),
            Role::Vdst | Role::Sdst => (ACCUMULATE.iter().any(|part| name.contains(part)), true),
            Role::Sdata if name.contains("atomic") => (true, self.returns()),
            Role::Sdata => (name.contains("store"), !name.contains("store")),
            Role::Src0 => (true, name.starts_with("v_swap") || name.ends_with("_swap_b32")),
            _ => (true, false),
        };
        // Packed math on 32-bit values selects registers as the 16-bit kind selects halves.
        if let (Format::Vop3p, 2, Some(source)) = (self.format(), registers.count, source_index(role))
            && name.starts_with("v_pk_")
        {
            let (low, high) = (self.bit(Field::OpSel, source), self.bit(Field::OpSelHi, source));
            if low == high || name == "v_pk_mov_b32" {
                registers = Registers { first: registers.first + u16::from(low), count: 1, ..registers };
            }
        }
        let bytes =
            if registers.is_vector() && registers.count == 1 { self.bytes(role, operand) } else { Access::WHOLE };
        let access = |writes| Access { registers, bytes, writes, role: Some(role) };
        accesses.extend(reads.then(|| access(false)).into_iter().chain(writes.then(|| access(true))));
    }

    fn bit(&self, field: Field, index: u32) -> bool {
        self.field(field).is_some_and(|bits| bits >> index & 1 != 0)
    }

    /// The bytes that an operand of one vector register touches.
    fn bytes(&self, role: Role, operand: &Operand) -> u8 {
        let name = self.mnemonic();
        if !self.is_valu() {
            let narrow = match role {
                Role::Vdst => name.contains("_d16") && !name.contains("_xy"),
                Role::Data0 => ["_b8", "_b16", "_byte", "_short", "_d16_hi"].iter().any(|part| name.contains(part)),
                _ => false,
            };
            return if narrow { half(name.contains("_d16_hi")) } else { Access::WHOLE };
        }
        if let Some(named) = operand.half {
            return half(named == Half::High);
        }
        if self.extension() == Some(Extension::Sdwa) {
            let select = match role {
                Role::Src0 => self.field(Field::Src0Sel),
                Role::Src1 => self.field(Field::Src1Sel),
                _ => self.field(Field::DstSel).filter(|_| self.field(Field::DstUnused) == Some(2)),
            };
            return match select {
                Some(byte @ 0..4) => 1 << byte,
                Some(word @ 4..6) => half(word == 5),
                _ => Access::WHOLE,
            };
        }
        let short = matches!(operand.number_type, B16 | I16 | F16 | Bf16);
        let packed = matches!(operand.number_type, PackedB16 | PackedF16 | PackedBf16);
        match source_index(role) {
            Some(source) if packed && self.format() == Format::Vop3p && name.starts_with("v_pk_") => {
                half(self.bit(Field::OpSel, source)) | half(self.bit(Field::OpSelHi, source))
            }
            Some(source) if short => half(self.bit(Field::OpSel, source)),
            None if name.contains("_mixlo_") || name.contains("_mixhi_") => half(name.contains("_mixhi_")),
            // On gfx9 the opcodes without `OpSel` clear the high half.
            None if short && (self.generation() > Generation::Gfx9 || self.field(Field::OpSel).is_some()) => {
                half(self.bit(Field::OpSel, 3))
            }
            _ => Access::WHOLE,
        }
    }

    fn implied(&self, accesses: &mut Vec<Access>) {
        let name = self.mnemonic();
        let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let mask = |pair| Registers { count: (self.wave_size().lanes() / 32) as u16, ..pair };
        let hardware = |first| Registers { file: RegisterFile::Hardware, first, count: 1 };
        let takes = |source| self.operands().any(|(_, operand)| operand.value == Value::Special(source));
        let mut add = |applies: bool, registers, writes| {
            accesses.extend(applies.then_some(Access { registers, bytes: Access::WHOLE, writes, role: None }));
        };

        if name.starts_with("s_") {
            let saves_exec = name.contains("_saveexec_") || name.contains("_wrexec_");
            let exec = Registers { count: if name.ends_with("b32") { 1 } else { 2 }, ..Registers::EXEC };
            add(saves_exec, exec, false);
            add(saves_exec, exec, true);
            add(name.starts_with("s_cbranch_exec"), mask(Registers::EXEC), false);
            add(name.starts_with("s_cbranch_vcc"), mask(Registers::VCC), false);
            let keeps_scc = ["_f16", "_f32", "_nc_u64", "_pc_i64"].iter().any(|end| name.ends_with(end));
            add(starts(READ_SCC), Registers::SCC, false);
            add(starts(WRITE_SCC) && (!keeps_scc || name.starts_with("s_cmp")), Registers::SCC, true);
            add(
                starts(&["s_movrel", "s_sendmsg"]) && !name.contains("rtn") || name == "s_ttracedata",
                Registers::M0,
                false,
            );
            add(name.starts_with("s_set_gpr_idx") && !name.ends_with("off"), Registers::M0, true);
            let id = self.raw(Field::Simm16) as u16 & 0x3f;
            add(starts(&["s_getreg", "s_setreg"]), hardware(id), name.starts_with("s_setreg"));
            add(name == "s_setvskip", hardware(MODE), true);
            add(name.starts_with("s_rfe"), hardware(TRAPSTS), false);
        } else {
            add(!matches!(name, "v_readlane_b32" | "v_writelane_b32" | "v_nop"), mask(Registers::EXEC), false);
            add(name.starts_with("v_cmpx"), mask(Registers::EXEC), true);
            add(name.starts_with("v_div_fmas"), mask(Registers::VCC), false);
            let m0 = match self.format() {
                Format::Ds => self.flag(Field::Gds) || name.contains("addtid") || starts(&["ds_append", "ds_consume"]),
                Format::Vintrp | Format::Ldsdir => true,
                _ if self.is_vmem() => self.is_lds_transfer() && self.generation() < Generation::Gfx12,
                _ => starts(&["v_movrel", "v_swaprel", "v_interp_p1l", "v_interp_p2"]) || takes(Special::LdsDirect),
            };
            add(m0, Registers::M0, false);
        }
        add(takes(Special::Vccz), mask(Registers::VCC), false);
        add(takes(Special::Execz), mask(Registers::EXEC), false);
    }
}

fn source_index(role: Role) -> Option<u32> {
    [Role::Src0, Role::Src1, Role::Src2].into_iter().zip(0..).find(|source| source.0 == role).map(|source| source.1)
}
