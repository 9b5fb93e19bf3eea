//! The back half of the JIT: from units to x86-64 machine code, for AVX-512 or AVX2.
//!
//! The code is entered by [`enter`], with the wave in `r14` and the frame in `r15`, and returns an exit code.

mod allocate;
mod assembler;
mod memory;
mod scalar;
mod schedule;
mod vector;

use iced_x86::Code::*;

use self::allocate::{Allocator, Place};
use self::assembler::{Address, Assembler, FRAME, Jump, Operand, RAX, RDI, RDX, RSI, WAVE, gpr};
use self::scalar::conditional;
use self::schedule::{Schedule, Task};
use super::frame::Frame;
use super::ir::Width::{W32, W64};
use super::ir::{Check, Class, Effect, End, ExitCode, Id, Label, Limit, Op, Unit};
use crate::wave::Wave;

/// A kind of host register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    General,
    Vector,
    Opmask,
}

impl Bank {
    /// The general registers that a call preserves.
    const PRESERVED: [u8; 4] = [3, 5, 12, 13];

    pub fn of(class: Class, wide: bool) -> Self {
        match class {
            Class::Scalar => Self::General,
            Class::Truths if wide => Self::Opmask,
            _ => Self::Vector,
        }
    }

    /// The numbers of those that can hold values.
    pub fn registers(self, wide: bool) -> &'static [u8] {
        const VECTORS: &[u8] = &[
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
            31,
        ];
        match self {
            Self::General => &[3, 5, 12, 13, 8, 9, 10, 11, 7, 6, 2],
            Self::Vector if wide => VECTORS,
            Self::Vector => &VECTORS[..14],
            Self::Opmask => &[1, 2, 3, 4, 5, 6],
        }
    }
}

/// Where a value is when a guard fails.
#[derive(Clone, Copy, Debug)]
pub enum Location {
    /// The frame has a copy.
    Register(Bank, u8),
    /// An offset, and for a scalar its bytes.
    Wave(i32, u8),
    Frame(i32),
}

/// What the code leaves behind at a guard.
#[derive(Default)]
pub struct Stop {
    /// Where the guard begins in the code.
    pub retry: usize,
    pub leaves: Vec<(Id, Location)>,
}

/// Machine code. All positions count from `origin`.
pub struct Code {
    pub bytes: Vec<u8>,
    pub origin: usize,
    /// Where each unit begins.
    pub labels: Vec<usize>,
    /// Restores the registers that a guard saved, and goes on at [`Frame::retry`].
    pub restore: usize,
    pub stops: Vec<(ExitCode, Stop)>,
}

/// Runs a step of the interpreter, and says whether the wave can go on.
pub type Callee = unsafe extern "C" fn(*mut Frame, *mut Wave, u64) -> bool;

struct Compiler<'a> {
    /// The function that runs a step, and its last argument for each.
    callee: (Callee, &'a [u64]),
    wide: bool,
    jumps: Vec<(Jump, Label)>,
    /// Jumps to code that returns, and whether that saves the registers.
    exits: Vec<(Vec<Jump>, ExitCode, bool)>,
    stops: Vec<(ExitCode, Stop)>,
}

/// Compiles the units in `order`. Gives nothing if one has more values than the frame holds.
pub fn compile(units: &[Unit], order: &[Label], wide: bool, callee: (Callee, &[u64])) -> Option<Code> {
    let mut a = Assembler::new(wide);
    let mut compiler = Compiler { callee, wide, jumps: Vec::new(), exits: Vec::new(), stops: Vec::new() };
    let schedules: Vec<_> = units.iter().map(Schedule::new).collect();
    // A unit that only passes its registers on needs no code.
    let mut leads_to: Vec<Label> = (0..units.len()).collect();
    for &label in order.iter().rev() {
        if let Some(target) = only_jumps(&units[label]) {
            leads_to[label] = leads_to[target];
        }
    }
    let order: Vec<_> = order.iter().copied().filter(|&label| leads_to[label] == label).collect();
    let mut labels = vec![0; units.len()];
    for (index, &label) in order.iter().enumerate() {
        labels[label] = a.code.len();
        let follows = |target: Label| order.get(index + 1) == Some(&leads_to[target]);
        compiler.unit(&mut a, &units[label], &schedules[label], follows);
    }
    let labels: Vec<usize> = leads_to.iter().map(|&label| labels[leads_to[label]]).collect();
    compiler.jumps.iter().for_each(|&(jump, label)| a.aim(jump, labels[label]));
    let restore = compiler.epilogue(&mut a);
    let failed = a.failed;
    let (bytes, origin) = a.finish();
    (!failed).then_some(Code { bytes, origin, labels, restore, stops: compiler.stops })
}

fn only_jumps(unit: &Unit) -> Option<Label> {
    let End::Jump(target) = unit.end else { return None };
    let stays = |&(register, id): &(u8, Id)| matches!(unit.graph[id].op, Op::Param(_, from) if from == register);
    let is_idle = |(_, effect): &(u32, Effect)| match *effect {
        Effect::Put { offset, bytes, value } => unit.graph[value].op == Op::Get { offset, bytes },
        _ => matches!(effect, Effect::Define(_)),
    };
    (unit.overdue.is_none() && unit.outputs.iter().all(stays) && unit.effects.iter().all(is_idle)).then_some(target)
}

fn leave(a: &mut Assembler, code: ExitCode) {
    a.load_word(RAX, code.into());
    a.emit(VEX_Vzeroupper, &[]);
    a.emit(Retnq, &[]);
}

impl Compiler<'_> {
    fn unit(&mut self, a: &mut Assembler, unit: &Unit, schedule: &Schedule, follows: impl Fn(Label) -> bool) {
        if let Some(overdue) = unit.overdue {
            a.emit(Dec_rm32, &[Address::Based(FRAME, Frame::BUDGET).into()]);
            self.jumps.push((a.jump(Js_rel32_64), overdue));
        }
        let mut allocator = Allocator::new(a, unit, schedule);
        let mut leaves = schedule.leaves.iter();
        for &task in &schedule.tasks {
            match task {
                Task::Compute(id) => match unit.graph[id].op.class() {
                    Class::Scalar => allocator.scalar(id),
                    Class::Vector => allocator.compute_vector(id),
                    Class::Truths => allocator.compute_truths(id),
                },
                Task::Effect(index) => match &unit.effects[index].1 {
                    Effect::Guard { check, exit, .. } => {
                        self.guard(&mut allocator, check, *exit, leaves.next().map_or(&[], |leaves| leaves));
                    }
                    effect => self.effect(&mut allocator, effect),
                },
                Task::End => return self.end(&mut allocator, unit, follows),
            }
            allocator.advance();
        }
    }

    fn end(&mut self, allocator: &mut Allocator<'_>, unit: &Unit, follows: impl Fn(Label) -> bool) {
        let last = match unit.end {
            End::Return(code) => return leave(allocator.a, code),
            End::Jump(target) => {
                allocator.shuffle(&unit.outputs);
                target
            }
            End::Branch { condition, taken, otherwise } => {
                let relation = allocator.test(condition);
                allocator.shuffle(&unit.outputs);
                let (relation, first, last) =
                    if follows(taken) { (relation.inverse(), otherwise, taken) } else { (relation, taken, otherwise) };
                self.jumps.push((allocator.a.jump(conditional(relation)[0]), first));
                last
            }
        };
        if !follows(last) {
            self.jumps.push((allocator.a.jump(Jmp_rel32_64), last));
        }
    }

    fn effect(&mut self, allocator: &mut Allocator<'_>, effect: &Effect) {
        match *effect {
            Effect::Define(id) => {
                if let Op::Get { offset, bytes } = allocator.graph[id].op {
                    allocator.reside(id, offset, bytes);
                }
            }
            Effect::Put { offset, bytes, value } => put(allocator, offset, bytes, value),
            Effect::Call { step, ref clobbers, exit } => {
                clobbers.iter().for_each(|bytes| allocator.evacuate(bytes.clone()));
                allocator.prepare_call();
                let a = &mut *allocator.a;
                a.copy(Bank::General, RDI, FRAME);
                a.copy(Bank::General, RSI, WAVE);
                a.load_word(RDX, self.callee.1[step]);
                a.load_word(RAX, self.callee.0 as usize as u64);
                a.emit(VEX_Vzeroupper, &[]);
                a.emit(Call_rm64, &[gpr(W64, RAX)]);
                a.emit(Test_rm8_r8, &[Operand::Register(iced_x86::Register::AL); 2]);
                self.exits.push((vec![a.jump(Je_rel32_64)], exit, false));
            }
            Effect::Store { address, displacement, bytes, value, mask } => {
                allocator.store(address, displacement, bytes, value, mask);
            }
            Effect::Scatter { base, offsets, displacement, bytes, rows, mask } => {
                allocator.scatter(base, offsets, displacement, bytes, rows, mask);
            }
            Effect::Add { address, value, atomic } => allocator.add(address, value, atomic),
            Effect::Guard { .. } => {}
        }
    }

    fn guard(&mut self, allocator: &mut Allocator<'_>, check: &Check, exit: ExitCode, leaves: &[Id]) {
        let (retry, jumps) = match *check {
            Check::NotZero(condition) => {
                let fails = conditional(allocator.test(condition).inverse())[0];
                (0, vec![allocator.a.jump(fails)])
            }
            Check::Within { value, ref displacements, limit } => {
                let value = allocator.register(value);
                (allocator.a.code.len(), within(allocator.a, value, displacements.start, displacements.end, limit))
            }
        };
        let located: Vec<_> = leaves.iter().filter_map(|&id| Some((id, allocator.location(id)?))).collect();
        allocator.a.failed |= located.len() != leaves.len();
        self.stops.push((exit, Stop { retry, leaves: located }));
        self.exits.push((jumps, exit, true));
    }

    /// Emits the exits, and the code that saves and restores the registers. Gives where the latter begins.
    fn epilogue(&mut self, a: &mut Assembler) -> usize {
        let each_register = |a: &mut Assembler, transfer: &dyn Fn(&mut Assembler, Bank, u8, Place)| {
            let banks = [
                (Bank::General, Frame::SCALARS, 8),
                (Bank::Vector, Frame::VECTORS, 64),
                (Bank::Opmask, Frame::TRUTHS, 8),
            ];
            for (bank, first, size) in banks.into_iter().take(2 + usize::from(self.wide)) {
                for &register in bank.registers(self.wide) {
                    let address = Address::Based(FRAME, first + size * i32::from(register));
                    transfer(a, bank, register, Place { address, bytes: 8 });
                }
            }
        };
        let restore = a.code.len();
        each_register(a, &Assembler::load);
        a.emit(Jmp_rm64, &[Address::Based(FRAME, Frame::RETRY).into()]);
        let save = a.code.len();
        each_register(a, &|a, bank, register, place| a.store(bank, place, register));
        a.emit(VEX_Vzeroupper, &[]);
        a.emit(Retnq, &[]);
        for (jumps, code, saves) in self.exits.drain(..) {
            jumps.into_iter().for_each(|jump| a.land(jump));
            if saves {
                a.load_word(RAX, code.into());
                let jump = a.jump(Jmp_rel32_64);
                a.aim(jump, save);
            } else {
                leave(a, code);
            }
        }
        restore
    }
}

fn put(allocator: &mut Allocator<'_>, offset: i32, bytes: u8, value: Id) {
    let (place, changed) = (Place { address: Address::Based(WAVE, offset), bytes }, offset..offset + i32::from(bytes));
    let width = if bytes == 4 { W32 } else { W64 };
    if allocator.stored_in(value) == Some(place) {
    } else if let Some(constant) = allocator.immediate(width, value) {
        allocator.evacuate(changed);
        let operands = [place.address.into(), Operand::Immediate(width, constant)];
        allocator.a.sized(width, [Mov_rm32_imm32, Mov_rm64_imm32], &operands);
    } else {
        let register = allocator.register(value);
        allocator.prefetch(changed.clone());
        allocator.evacuate(changed);
        allocator.a.store(allocator.bank(value), place, register);
        allocator.reside(value, offset, bytes);
    }
}

/// Gives the jumps that are taken unless all from `value + start` up to `value + end` lies within the limit.
fn within(a: &mut Assembler, value: u8, start: i32, end: i32, limit: Limit) -> Vec<Jump> {
    let (scratch, field) = (gpr(W64, RAX), |offset| Address::Based(FRAME, offset).into());
    let mut jumps = Vec::new();
    if let Limit::Span(span) = limit {
        a.emit(Lea_r64_m, &[scratch, Address::Based(value, start).into()]);
        a.emit(Sub_r64_rm64, &[scratch, field(span + Frame::START)]);
        a.emit(Add_rm64_imm32, &[scratch, Operand::Immediate(W64, end - start)]);
        jumps.push(a.jump(Jb_rel32_64));
        a.emit(Cmp_r64_rm64, &[scratch, field(span + Frame::LENGTH)]);
    } else {
        if start < 0 {
            a.emit(Cmp_rm32_imm32, &[gpr(W32, value), Operand::Immediate(W32, -start)]);
            jumps.push(a.jump(Jb_rel32_64));
        }
        if let Limit::Bits(bits) = limit {
            let greatest = ((1 << bits) - i64::from(end)).min(u32::MAX.into());
            a.emit(Cmp_rm32_imm32, &[gpr(W32, value), Operand::Immediate(W32, greatest as i32)]);
        } else {
            a.emit(Lea_r64_m, &[scratch, Address::Based(value, end).into()]);
            a.emit(Cmp_r64_rm64, &[scratch, field(Frame::LDS + Frame::LENGTH)]);
        }
    }
    jumps.push(a.jump(Ja_rel32_64));
    jumps
}

/// Runs compiled code until it returns.
///
/// # Safety
/// `address` must be that of a unit that takes no registers, or `restore`, in code for this wave and this CPU.
#[inline(always)]
#[cfg(target_arch = "x86_64")]
pub unsafe fn enter(address: u64, wave: *mut Wave, frame: *mut Frame) -> ExitCode {
    let code;
    // SAFETY: the code keeps `r14` and `r15` and changes no more than is listed here. Three pushes and the return
    // address leave the stack aligned for its own calls.
    unsafe {
        std::arch::asm!("push rbx", "push rbp", "push rbp", "call rdx", "pop rbp", "pop rbp", "pop rbx",
            in("rdx") address, in("r14") wave, in("r15") frame, lateout("eax") code, out("r12") _, out("r13") _,
            clobber_abi("C"));
    }
    code
}

/// # Safety
/// Nothing is compiled on other hosts, so this is never called.
#[cfg(not(target_arch = "x86_64"))]
pub unsafe fn enter(_: u64, _: *mut Wave, _: *mut Frame) -> ExitCode {
    ExitCode::MAX
}
