//! Program flow, messages, hardware registers, and the instructions that only matter to timing.

use wavetank_isa::{Family, Field, Generation, Role};

use super::builder::scalar_register;
use super::{Builder, Instruction, Result, Sequel, UNKNOWN, Unsupported};
use crate::exec::{Branch, Condition, Divergence, DivergenceUop, PRIVATE_APERTURE, SHARED_APERTURE, SystemUop};
use crate::mode::Mode;
use crate::ops::scalar;
use crate::uop::{Uniform, Uop};
use crate::wave::Sreg;
use crate::{Fault, SHADER_CLOCK_HZ, WALL_CLOCK_HZ};

/// How the mnemonics of hints begin. Memory is coherent here and loads complete at once, so they have no effect.
const HINTS: &[&str] = &[
    "s_wait",
    "s_delay_alu",
    "s_nop",
    "s_clause",
    "s_setprio",
    "s_wakeup",
    "s_version",
    "s_singleuse",
    "s_ttracedata",
    "s_incperflevel",
    "s_decperflevel",
    "s_inst_prefetch",
    "s_set_inst_prefetch",
    "s_prefetch",
    "s_buffer_prefetch",
    "s_atc_probe",
    "s_icache_inv",
    "s_dcache",
    "s_gl1_inv",
    "s_cbranch_cdbg",
    "v_nop",
    "v_pipeflush",
    "v_clrexcp",
    "ds_nop",
    "buffer_gl0_inv",
    "global_prefetch",
    "flat_prefetch",
    // Only a wave with dynamic VGPRs heeds it, and no dispatch packet asks for those.
    "s_alloc_vgpr",
    // Before a matrix instruction that takes scales, these are part of it.
    "v_mfma_ld_scale",
    "v_wmma_ld_scale",
];

/// The trap that `__builtin_debugtrap` raises, which does nothing where no debugger is attached.
const DEBUG_TRAP: u8 = 3;

mod message {
    pub const INTERRUPT: u32 = 1;
    pub const DEALLOC_VGPRS: u32 = 3;
    pub const GET_REALTIME: u32 = 0x83;
    pub const GET_SE_AID_ID: u32 = 0x87;
    pub const GET_CLUSTER_BARRIER_STATE: u32 = 0x88;
}

mod hardware_register {
    pub const MODE: u32 = 1;
    pub const HW_ID: u32 = 4;
    pub const SH_MEM_BASES: u32 = 15;
    pub const XCC_ID: u32 = 20;
    pub const FLAT_SCR_LO: u32 = 20;
    pub const FLAT_SCR_HI: u32 = 21;
    pub const HW_ID1: u32 = 23;
    pub const HW_ID2: u32 = 24;
    pub const SCHED_MODE: u32 = 26;
    pub const IB_STS2: u32 = 28;
    pub const SHADER_CYCLES: u32 = 29;
    pub const SHADER_CYCLES_HI: u32 = 30;
}

/// Gives whether the instruction is one of this module's.
pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result<bool> {
    let mnemonic = instruction.mnemonic();
    if HINTS.iter().any(|hint| mnemonic.starts_with(hint)) {
        return Ok(true);
    }
    let (pc, immediate) = (b.pc, u32::from(instruction.field(Field::Simm16).unwrap_or(0) as u16));
    let target = || instruction.branch_target(pc).ok_or(UNKNOWN);
    let result =
        || scalar_register(instruction.operand(Role::Sdst).or(instruction.operand(Role::Sdata)).ok_or(UNKNOWN)?);
    let source = |b: &mut Builder| b.uniform(instruction.operand(Role::Src0).ok_or(UNKNOWN)?);
    let branch =
        |b: &mut Builder, condition| target().map(|target| b.push(Uop::Branch(Branch { pc, target, condition })));
    match mnemonic {
        "s_endpgm" => b.leave(SystemUop::End),
        "s_branch" => b.sequel = Sequel::At(target()?),
        "s_cbranch_scc0" => branch(b, Condition::Zero(Sreg::SCC))?,
        "s_cbranch_scc1" => branch(b, Condition::NotZero(Sreg::SCC))?,
        "s_cbranch_vccz" => branch(b, Condition::Zero(Sreg::VCC))?,
        "s_cbranch_vccnz" => branch(b, Condition::NotZero(Sreg::VCC))?,
        "s_cbranch_execz" => branch(b, Condition::Zero(Sreg::EXEC))?,
        "s_cbranch_execnz" => branch(b, Condition::NotZero(Sreg::EXEC))?,
        "s_getpc_b64" | "s_get_pc_i64" => b.scalar(scalar::MOV_64, result()?, b.next_pc, 0),
        "s_call_b64" | "s_call_i64" => {
            b.scalar(scalar::MOV_64, result()?, b.next_pc, 0);
            b.sequel = Sequel::At(target()?);
        }
        "s_setpc_b64" | "s_swappc_b64" | "s_set_pc_i64" | "s_swap_pc_i64" | "s_add_pc_i64" => {
            let address = source(b)?;
            let target =
                b.scalar_value(scalar::ADD_64, address, if mnemonic == "s_add_pc_i64" { b.next_pc } else { 0 });
            if mnemonic.starts_with("s_swap") {
                b.scalar(scalar::MOV_64, result()?, b.next_pc, 0);
            }
            b.leave(SystemUop::Jump { pc, target });
        }
        "s_cbranch_i_fork"
        | "s_cbranch_g_fork"
        | "s_cbranch_join"
        | "s_subvector_loop_begin"
        | "s_subvector_loop_end" => {
            diverge(b, instruction)?;
        }
        "s_trap" if immediate as u8 == DEBUG_TRAP => {}
        "s_trap" => b.leave(SystemUop::Fault { pc, fault: Fault::Trap { id: immediate as u8 } }),
        "s_sleep" | "s_sleep_var" | "s_monitor_sleep" => b.system(SystemUop::Sleep { pc }),

        "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_invl2" => b.system(SystemUop::Fence),
        "buffer_gl1_inv" | "buffer_inv" | "buffer_wbl2" | "global_inv" | "global_wb" | "global_wbinv" => {
            // A workgroup runs on one thread, so only wider scopes need the host's fence.
            let device_wide =
                instruction.flag(Field::Scc) || instruction.field(Field::Scope).is_some_and(|scope| scope >= 2);
            if device_wide || mnemonic == "buffer_gl1_inv" || b.processor.family() == Family::Gfx90a {
                b.system(SystemUop::Fence);
            }
        }

        "s_sendmsg" if immediate == message::INTERRUPT => b.system(SystemUop::Interrupt),
        "s_sendmsg" if immediate == message::DEALLOC_VGPRS && b.generation() >= Generation::Gfx11 => {}
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" if instruction.words()[0] & 0xff == message::GET_REALTIME => {
            let time = b.clock(WALL_CLOCK_HZ);
            b.scalar(if mnemonic.ends_with("64") { scalar::MOV_64 } else { scalar::MOV }, result()?, time, 0);
        }
        "s_sendmsg_rtn_b32"
            if matches!(instruction.words()[0] & 0xff, message::GET_SE_AID_ID | message::GET_CLUSTER_BARRIER_STATE) =>
        {
            b.scalar(scalar::MOV, result()?, 0, 0);
        }
        "s_sendmsg" | "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => return Err(Unsupported(Some("this message"))),
        "s_memtime" | "s_memrealtime" | "s_get_shader_cycles_u64" => {
            let time = b.clock(if mnemonic == "s_memrealtime" { WALL_CLOCK_HZ } else { SHADER_CLOCK_HZ });
            b.scalar(scalar::MOV_64, result()?, time, 0);
        }

        "s_get_waveid_in_workgroup" => b.scalar(scalar::MOV, result()?, Sreg::WAVE_ID, 0),
        "s_getreg_b32" => {
            let (id, offset, mask) = register_field(immediate);
            let register = read_hardware_register(b, id)?;
            b.scalar(scalar::EXTRACT, result()?, register, field(offset, mask));
        }
        "s_setreg_b32" | "s_setreg_imm32_b32" => {
            let value = source(b)?;
            write_hardware_register(b, register_field(immediate), value, mnemonic.contains("imm32"))?;
        }
        "s_set_vgpr_msb" => b.set_vgpr_msb(immediate as u8),
        "s_setvskip" => {
            let (word, bit) = (source(b)?, b.uniform(instruction.operand(Role::Src1).ok_or(UNKNOWN)?)?);
            let field = b.scalar_value(scalar::MOV_64, field(0, u32::MAX), 0);
            b.scalar(scalar::MOV, field, bit, 0);
            let shifted = b.scalar_value(scalar::EXTRACT, word, field);
            b.set_field(Sreg::MODE, shifted.into(), Mode::VSKIP_FIELD, 1 << Mode::VSKIP_FIELD);
            b.change_mode();
        }
        "s_round_mode" | "s_denorm_mode" => {
            let offset = if mnemonic == "s_round_mode" { Mode::ROUND_FIELD } else { Mode::DENORM_FIELD };
            b.set_field(Sreg::MODE, Uniform::Constant(immediate.into()), offset, 0xf << offset);
            b.change_mode();
        }
        "s_set_gpr_idx_on" | "s_set_gpr_idx_idx" | "s_set_gpr_idx_mode" | "s_set_gpr_idx_off" => {
            set_gpr_index(b, instruction, immediate)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

const OTHER_REGISTER: Unsupported = Unsupported(Some("this hardware register"));

/// The register, the offset and the mask that `hwreg(...)` encodes.
fn register_field(immediate: u32) -> (u32, u32, u32) {
    let offset = immediate >> 6 & 31;
    (immediate & 63, offset, u32::MAX >> (31 - (immediate >> 11)) << offset)
}

/// The operand of [`scalar::EXTRACT`] and [`scalar::DEPOSIT`].
fn field(offset: u32, mask: u32) -> u64 {
    u64::from(mask) << 32 | u64::from(offset)
}

fn read_hardware_register(b: &mut Builder, id: u32) -> Result<Uniform> {
    use Generation::{Gfx9, Gfx10, Gfx11, Gfx12};
    use hardware_register::*;
    Ok(match (id, b.generation()) {
        (MODE, _) => Sreg::MODE.into(),
        (HW_ID, Gfx9 | Gfx10) => b.scalar_value(scalar::DEPOSIT, Sreg::UNIT, field(8, 0xf << 8)).into(),
        (HW_ID1, Gfx10 | Gfx11 | Gfx12) => b.scalar_value(scalar::DEPOSIT, Sreg::UNIT, field(10, 0xf << 10)).into(),
        (XCC_ID, Gfx9) | (HW_ID2, Gfx10 | Gfx11 | Gfx12) | (IB_STS2 | SCHED_MODE, Gfx12) => 0.into(),
        (FLAT_SCR_LO | FLAT_SCR_HI, _) if b.generation() != Gfx9 => {
            Sreg::SCRATCH_BASE.plus((id - FLAT_SCR_LO) as u8).into()
        }
        (SH_MEM_BASES, Gfx9 | Gfx10 | Gfx11) => u64::from(SHARED_APERTURE | PRIVATE_APERTURE >> 16).into(),
        (SHADER_CYCLES, Gfx10 | Gfx11) => {
            let cycles = b.clock(SHADER_CLOCK_HZ);
            b.scalar_value(scalar::AND, cycles, 0xf_ffff).into()
        }
        (SHADER_CYCLES, Gfx12) => b.clock(SHADER_CLOCK_HZ).into(),
        (SHADER_CYCLES_HI, Gfx12) => b.clock(SHADER_CLOCK_HZ).plus(1).into(),
        _ => return Err(OTHER_REGISTER),
    })
}

fn write_hardware_register(
    b: &mut Builder,
    (id, offset, mask): (u32, u32, u32),
    value: Uniform,
    literal: bool,
) -> Result {
    use hardware_register::*;
    match (id, b.generation(), value) {
        (MODE, generation, _) => {
            // From gfx10 this bit is DISABLE_PERF, and nothing is counted here.
            let mask = if generation == Generation::Gfx9 { mask } else { mask & !Mode::GPR_IDX_EN };
            b.set_field(Sreg::MODE, value, offset, mask);
            // gfx1250 takes the VGPRs' high bits from a literal, whatever field is named. LLVM relies on that.
            if let (Family::Gfx1250, true, Uniform::Constant(word)) = (b.processor.family(), literal, value) {
                b.set_vgpr_msb(Mode::new(word as u32, 0).vgpr_msb(Family::Gfx1250));
            }
            b.change_mode();
        }
        (FLAT_SCR_LO | FLAT_SCR_HI, Generation::Gfx10, _) => {
            b.set_field(Sreg::SCRATCH_BASE.plus((id - FLAT_SCR_LO) as u8), value, offset, mask);
        }
        (SCHED_MODE, Generation::Gfx12, _) => {}
        _ => return Err(OTHER_REGISTER),
    }
    Ok(())
}

fn diverge(b: &mut Builder, instruction: &Instruction) -> Result {
    let kind = match instruction.mnemonic().rsplit('_').next() {
        Some("fork") => Divergence::Fork,
        Some("join") => Divergence::Join,
        Some("begin") => Divergence::SubvectorBegin,
        _ => Divergence::SubvectorEnd,
    };
    let operand = match instruction.operand(Role::Sdst) {
        Some(saved) => scalar_register(saved)?,
        None => b.scalar_operand(instruction, Role::Src0)?,
    };
    let target = match instruction.operand(Role::Src1) {
        Some(address) => b.uniform(address)?,
        None => instruction.branch_target(b.pc).unwrap_or(b.next_pc).into(),
    };
    let target = b.scalar_value(scalar::MOV_64, target, 0);
    b.system(SystemUop::Divergence(DivergenceUop { kind, operand, target, next_pc: b.next_pc }));
    b.leave(SystemUop::Jump { pc: b.pc, target });
    Ok(())
}

/// gfx9's VGPR indexing: M0 holds the index and says which operands get it, and MODE turns it on.
fn set_gpr_index(b: &mut Builder, instruction: &Instruction, immediate: u32) -> Result {
    let action = instruction.mnemonic().trim_start_matches("s_set_gpr_idx_");
    if let "on" | "idx" = action {
        let index = b.uniform(instruction.operand(Role::Src0).ok_or(UNKNOWN)?)?;
        b.set_field(Sreg::M0, index, 0, 0xff);
    }
    if let "on" | "mode" = action {
        let operands = if action == "on" { instruction.words()[0] >> 8 } else { immediate };
        b.set_field(Sreg::M0, Uniform::Constant(operands.into()), Mode::INDEXED_FIELD, 0xf << Mode::INDEXED_FIELD);
    }
    if let "on" | "off" = action {
        b.set_field(Sreg::MODE, Uniform::Constant(if action == "on" { u64::MAX } else { 0 }), 0, Mode::GPR_IDX_EN);
    }
    b.change_mode();
    Ok(())
}

impl Builder {
    pub(super) fn system(&mut self, uop: SystemUop) {
        self.push(Uop::System(uop));
    }

    fn leave(&mut self, uop: SystemUop) {
        self.system(uop);
        self.sequel = Sequel::None;
    }

    /// Goes on in the translation for the new MODE.
    fn change_mode(&mut self) {
        let target = self.in_scalar_register(self.next_pc.into());
        self.leave(SystemUop::Jump { pc: self.pc, target });
    }

    /// This is too frequent to end the block, and needs not: the new value is known.
    fn set_vgpr_msb(&mut self, msb: u8) {
        self.mode = self.mode.with_vgpr_msb(msb);
        let mask = 0xff << Mode::VGPR_MSB_FIELD;
        self.scalar(scalar::AND, Sreg::MODE, Sreg::MODE, u64::from(!mask));
        self.scalar(scalar::OR, Sreg::MODE, Sreg::MODE, u64::from(self.mode.bits() & mask));
    }

    fn set_field(&mut self, register: Sreg, value: Uniform, offset: u32, mask: u32) {
        let bits = self.scalar_value(scalar::DEPOSIT, value, field(offset, mask));
        self.scalar(scalar::AND, register, register, u64::from(!mask));
        self.scalar(scalar::OR, register, register, bits);
    }

    fn clock(&mut self, hertz: u64) -> Sreg {
        let result = self.scalar_temporary();
        self.system(SystemUop::Clock { pc: self.pc, result, period: (1_000_000_000 / hertz) as u32 });
        result
    }
}
