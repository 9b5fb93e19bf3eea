//! Memory instructions that do more than fill or empty each lane's registers: those between global memory and LDS, and
//! those that transpose or move blocks of registers.

use wavetank_isa::{Family, Role, Special, Transposition, Value as Place};

use super::builder::{Masks, constant, scalar_register};
use super::memory::{Width, register};
use super::{Builder, Instruction, Result, UNKNOWN};
use crate::exec::{Address, Space, TensorUop, Transfer, Transpose};
use crate::ops::{compare, integer, scalar};
use crate::uop::Uop;
use crate::wave::{Sreg, Vreg};

const LOAD: Transfer = Transfer::Load { coherent: false };

impl Builder {
    /// Each lane has a dword of LDS from M0, or four if it loads more than one.
    pub(super) fn load_into_lds(&mut self, address: Address, width: Width, coherent: bool) {
        let mut data = self.temporaries(width.bytes.div_ceil(4).into());
        self.access(address, Transfer::Load { coherent }, data, width.bytes);
        if width.signed {
            let extended =
                self.apply(&integer::BFE_I, &[data.into(), constant(0), constant(8 * u32::from(width.bytes))]);
            data = self.in_register(extended);
        }
        let register = self.lds_offsets_from_m0(if width.bytes > 4 { 16 } else { 4 });
        self.access(Address { space: Space::Lds, register, ..address }, Transfer::Store, data, width.bytes.max(4));
    }

    pub(super) fn store_from_lds(&mut self, address: Address) {
        let (register, data) = (self.lds_offsets_from_m0(4), self.temporaries(1));
        self.access(Address { space: Space::Lds, register, ..address }, LOAD, data, 4);
        self.access(address, Transfer::Store, data, 4);
    }

    /// gfx1250's transfers, in which each lane has an LDS address of its own.
    pub(super) fn transfer_async(&mut self, global: Address, lds: Vreg, bytes: u8, loads: bool) {
        let (lds, data) =
            (Address { space: Space::Lds, register: lds, ..global }, self.temporaries(bytes.div_ceil(4).into()));
        if !loads {
            self.access(lds, LOAD, data, bytes);
            return self.access(global, Transfer::Store, data, bytes);
        }
        // Compilers mask a lane by pointing it beyond LDS. Its global address is then not read.
        let (offset, flags) = (
            self.apply(&integer::ADD, &[lds.register.into(), constant(lds.immediate as u32)]),
            self.scalar_temporary(),
        );
        let limit = constant(self.processor.capabilities().lds_bytes_per_workgroup);
        self.apply_with(&compare::LT_U, &[offset, limit], Masks { flags, ..Masks::NONE });
        self.with_exec(flags.into(), |b| {
            b.access(global, LOAD, data, bytes);
            b.access(lds, Transfer::Store, data, bytes);
        });
    }

    pub(super) fn load_transposed(&mut self, address: Address, transposition: Transposition, result: Vreg) {
        let family = self.processor.family();
        let mut uop = Transpose { result, source: Vreg::ZERO, transposition, mask: Sreg::EXEC };
        let dwords = uop.dwords();
        uop.source = self.temporaries(dwords);
        let load = |b: &mut Self| b.access(address, LOAD, uop.source, 4 * dwords as u8);
        if family == Family::Gfx1250 && address.space == Space::Lds {
            self.with_exec(u64::MAX.into(), load);
            self.push(Uop::Transpose(Transpose { mask: Sreg::ONES, ..uop }));
        } else if family == Family::Gfx1201 && self.is_wave64() {
            // The lower lanes load it all. As in WMMA's layouts, their later registers then move to the upper lanes.
            let (lanes, whole) =
                (self.scalar_value(scalar::AND_64, Sreg::EXEC, u64::from(u32::MAX)), self.temporaries(dwords));
            self.with_exec(lanes.into(), load);
            self.push(Uop::Transpose(Transpose { result: whole, mask: Sreg::ONES, ..uop }));
            let upper = self.lane_table(|lane| if lane < 32 { 0 } else { u32::MAX });
            for dword in 0..dwords / 2 {
                let later = self.permuted(whole.plus(dwords / 2 + dword).into(), |lane| lane % 32);
                let value = self.apply(&integer::BFI, &[upper.into(), later, whole.plus(dword).into()]);
                self.write(result.plus(dword), value);
            }
        } else {
            load(self);
            self.push(Uop::Transpose(uop));
        }
    }
}

/// Moves those of 32 registers whose bits are set in M0.
pub fn lower_block(b: &mut Builder, instruction: &Instruction, address: Address, verb: &str) -> Result {
    let (transfer, role) = if verb == "load" { (LOAD, Role::Vdst) } else { (Transfer::Store, Role::Data0) };
    let first = register(instruction, role)?;
    for dword in 0..32 {
        let (mark, bit) = (b.mark(), b.extract(Sreg::M0, dword.into(), 1));
        let all = b.scalar_value(scalar::EQUAL, bit, 1);
        let lanes = b.scalar_value(scalar::AND_64, Sreg::EXEC, all);
        let address = Address { immediate: address.immediate + 4 * i32::from(dword), ..address };
        b.with_exec(lanes.into(), |b| b.access(address, transfer, first.plus(dword), 4));
        b.release(mark);
    }
    Ok(())
}

pub fn lower_tensor(b: &mut Builder, instruction: &Instruction) -> Result {
    let stores = match instruction.mnemonic() {
        "tensor_load_to_lds" => false,
        "tensor_store_from_lds" => true,
        _ => return Err(UNKNOWN),
    };
    let mut groups = [None; 4];
    for (group, role) in groups.iter_mut().zip([Role::Vaddr, Role::Vaddr1, Role::Vaddr2, Role::Vaddr3]) {
        let operand = instruction.operand(role).filter(|operand| operand.value != Place::Special(Special::Null));
        *group = operand.map(scalar_register).transpose()?;
    }
    let temporaries = b.temporaries(TensorUop::TEMPORARIES);
    b.push(Uop::Tensor(TensorUop { pc: b.pc, stores, groups, temporaries }));
    Ok(())
}
