//! Barriers: the workgroup's, named ones, and those of the global wave sync (GWS).

use wavetank_isa::{Field, Role};

use super::builder::{scalar_register, vector_register};
use super::{Builder, Instruction, Result, UNKNOWN};
use crate::exec::{Branch, Condition, GwsAction, GwsUop, LaneUop, NamedAction, NamedBarrierUop, SystemUop};
use crate::ops::scalar;
use crate::uop::{Uniform, Uop};
use crate::wave::Sreg;

/// Lesser numbers stand for the barriers of trap handlers and clusters, which do nothing elsewhere.
const WORKGROUP: i32 = -1;

/// Gives whether the instruction is one of this module's.
pub fn lower(b: &mut Builder, instruction: &Instruction) -> Result<bool> {
    let (mnemonic, pc) = (instruction.mnemonic(), b.pc);
    if let Some(action) = mnemonic.strip_prefix("ds_gws_") {
        return global(b, instruction, action).map(|()| true);
    } else if !mnemonic.starts_with("s_barrier") && mnemonic != "s_get_barrier_state" {
        return Ok(false);
    }
    let selector = match instruction.operand(Role::Src0) {
        Some(operand) => b.uniform(operand)?,
        None => Uniform::Constant(instruction.field(Field::Simm16).unwrap_or(0) as u64),
    };
    let number = if let Uniform::Constant(number) = selector { number as i32 } else { 0 };
    let named = |b: &mut Builder, action, result| {
        let selector = match selector {
            Uniform::Register(register) => b.scalar_value(scalar::AND, register, 0x7f_001f),
            Uniform::Constant(_) => b.in_scalar_register(selector),
        };
        b.system(SystemUop::NamedBarrier(NamedBarrierUop { pc, action, selector, result }));
    };
    match (mnemonic.trim_start_matches("s_barrier"), number) {
        ("", _) => {
            b.system(SystemUop::BarrierSignal);
            b.system(SystemUop::BarrierWait { pc });
        }
        ("_signal", WORKGROUP) => b.system(SystemUop::BarrierSignal),
        ("_signal_isfirst", WORKGROUP) => {
            b.system(SystemUop::BarrierIsFirst);
            b.system(SystemUop::BarrierSignal);
        }
        ("_wait", WORKGROUP) => b.system(SystemUop::BarrierWait { pc }),
        ("s_get_barrier_state", _) => {
            named(b, NamedAction::State, scalar_register(instruction.operand(Role::Sdst).ok_or(UNKNOWN)?)?);
        }
        ("_leave", _) => named(b, NamedAction::Leave, Sreg::SCC),
        (_, ..0) => {}
        ("_init", _) => named(b, NamedAction::Init, Sreg::SINK),
        ("_join", _) => named(b, NamedAction::Join, Sreg::SINK),
        ("_signal", _) => named(b, NamedAction::Signal, Sreg::SINK),
        ("_signal_isfirst", _) => named(b, NamedAction::Signal, Sreg::SCC),
        ("_wait", _) => {
            let passed = b.scalar_value(scalar::MOV_64, 0, 0);
            named(b, NamedAction::Wait, passed);
            repeat_unless(b, passed);
        }
        _ => return Err(UNKNOWN),
    }
    Ok(true)
}

fn repeat_unless(b: &mut Builder, passed: Sreg) {
    b.push(Uop::Branch(Branch { pc: b.pc, target: b.pc, condition: Condition::Zero(passed) }));
}

fn global(b: &mut Builder, instruction: &Instruction, name: &str) -> Result {
    let action = match name {
        "init" => GwsAction::Init,
        "barrier" => GwsAction::Barrier,
        "sema_v" | "sema_br" => GwsAction::Release,
        "sema_release_all" => GwsAction::ReleaseAll,
        "sema_p" => GwsAction::Acquire,
        _ => return Err(UNKNOWN),
    };
    let value = b.scalar_value(scalar::MOV, 1, 0);
    if let Some((_, data)) = instruction.operands().next() {
        b.push(Uop::Lane(LaneUop::ReadFirst { result: value, source: vector_register(data)? }));
    }
    let base = b.extract(Sreg::M0, 16, 6);
    let resource = b.scalar_value(scalar::ADD, base, instruction.field(Field::Offset).unwrap_or(0) as u64);
    let passed = b.scalar_temporary();
    b.system(SystemUop::Gws(GwsUop { pc: b.pc, action, resource, value, passed }));
    repeat_unless(b, passed);
    Ok(())
}
