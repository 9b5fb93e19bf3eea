//! Machine code for the nodes that give scalars, and for jumps on them.

use iced_x86::Code::{self, *};

use super::allocate::Allocator;
use super::assembler::{Address, FRAME, Operand, RAX, RCX, gpr, k, xmm};
use super::schedule::tested;
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Id, Integer, Node, Op, Relation, Width};

/// The jump, the set and the move that depend on a relation.
pub fn conditional(relation: Relation) -> [Code; 3] {
    match relation {
        Relation::Eq => [Je_rel32_64, Sete_rm8, Cmove_r64_rm64],
        Relation::Ne => [Jne_rel32_64, Setne_rm8, Cmovne_r64_rm64],
        Relation::LtU => [Jb_rel32_64, Setb_rm8, Cmovb_r64_rm64],
        Relation::GeU => [Jae_rel32_64, Setae_rm8, Cmovae_r64_rm64],
        Relation::LtI => [Jl_rel32_64, Setl_rm8, Cmovl_r64_rm64],
        Relation::GeI => [Jge_rel32_64, Setge_rm8, Cmovge_r64_rm64],
    }
}

impl Allocator<'_> {
    /// A scalar as an immediate, if it is a constant that fits one.
    pub fn immediate(&self, width: Width, id: Id) -> Option<i32> {
        let word = self.graph.as_word(id)?;
        if width == W32 { Some(word as i32) } else { i32::try_from(word as i64).ok() }
    }

    fn compare(&mut self, width: Width, a: Id, b: Id) {
        let (immediate, a) = (self.immediate(width, b), gpr(width, self.register(a)));
        match immediate {
            Some(0) => self.a.sized(width, [Test_rm32_r32, Test_rm64_r64], &[a, a]),
            Some(b) => self.a.sized(width, [Cmp_rm32_imm32, Cmp_rm64_imm32], &[a, Operand::Immediate(width, b)]),
            None => {
                let b = gpr(width, self.register(b));
                self.a.sized(width, [Cmp_r32_rm32, Cmp_r64_rm64], &[a, b]);
            }
        }
    }

    /// Sets the host's flags, and gives the relation in them that means that a condition holds.
    pub fn test(&mut self, condition: Id) -> Relation {
        let [a, b] = tested(self.graph, condition);
        if let Op::Test(relation, width) = self.graph[condition].op {
            self.compare(width, a, b);
            return relation;
        }
        let a = gpr(W64, self.register(a));
        self.a.emit(Test_rm64_r64, &[a, a]);
        Relation::Ne
    }

    pub fn scalar(&mut self, id: Id) {
        let Node { op, arguments: [a, b, c] } = self.graph[id];
        match op {
            Op::Scalar(op, width) => self.arithmetic(id, op, width, a, b),
            Op::Test(relation, width) => {
                self.compare(width, a, b);
                let (byte, result) = (Operand::Register(iced_x86::Register::AL), self.result(id));
                self.a.emit(conditional(relation)[1], &[byte]);
                self.a.emit(Movzx_r32_rm8, &[gpr(W32, result), byte]);
            }
            Op::Choose => {
                let (condition, yes) = (gpr(W64, self.register(a)), gpr(W64, self.register(b)));
                let result = self.result_over(id, c);
                self.a.emit(Test_rm64_r64, &[condition, condition]);
                self.a.emit(conditional(Relation::Ne)[2], &[gpr(W64, result), yes]);
            }
            Op::Low => self.unary(id, Mov_r32_rm32, W32, a),
            Op::TrailingZeros => self.unary(id, Tzcnt_r64_rm64, W64, a),
            Op::High => {
                let result = self.result_over(id, a);
                self.a.emit(Shr_rm64_imm8, &[gpr(W64, result), Operand::Byte(32)]);
            }
            Op::Concat(bits) => {
                let (low, high) = (self.register(a), self.register(b));
                // The high part has no bits that would come round.
                self.a.emit(VEX_Rorx_r64_rm64_imm8, &[gpr(W64, RAX), gpr(W64, high), Operand::Byte(64 - bits)]);
                let result = self.result(id);
                self.a.emit(Lea_r64_m, &[gpr(W64, result), Address::Indexed(low, RAX, 0).into()]);
            }
            Op::Bits => {
                let (truths, result) = (self.register(a), gpr(W32, self.result(id)));
                let truths = if self.a.wide { k(truths) } else { self.a.vector(truths) };
                self.a.either([VEX_Vmovmskps_r32_ymm, VEX_Kmovw_r32_kr], &[result, truths]);
            }
            Op::First => {
                let (vector, result) = (xmm(self.register(a)), gpr(W32, self.result(id)));
                self.a.either([VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm], &[result, vector]);
            }
            Op::Frame(offset) => {
                let result = gpr(W64, self.result(id));
                self.a.emit(Mov_r64_rm64, &[result, Address::Based(FRAME, offset).into()]);
            }
            Op::Read { displacement, bytes } => {
                let (from, result) = (Address::Based(self.register(a), displacement), self.result(id));
                let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64][bytes.ilog2() as usize];
                self.a.emit(code, &[gpr(if bytes == 8 { W64 } else { W32 }, result), from.into()]);
            }
            _ => self.a.failed = true,
        }
    }

    fn unary(&mut self, id: Id, code: Code, width: Width, a: Id) {
        let (a, result) = (self.register(a), self.result(id));
        self.a.emit(code, &[gpr(width, result), gpr(width, a)]);
    }

    fn arithmetic(&mut self, id: Id, op: Integer, width: Width, a: Id, b: Id) {
        let immediate = self.immediate(width, b);
        let with = |register| gpr(width, register);
        if op == Integer::Add {
            let a = self.register(a);
            let sum = immediate.map_or_else(|| Address::Indexed(a, self.register(b), 0), |b| Address::Based(a, b));
            let result = self.result(id);
            return self.a.sized(width, [Lea_r32_m, Lea_r64_m], &[with(result), sum.into()]);
        }
        let three_operands = match op {
            Integer::AndNot => Some([VEX_Andn_r32_r32_rm32, VEX_Andn_r64_r64_rm64]),
            _ if immediate.is_some() => None,
            Integer::Shl => Some([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
            Integer::Shr => Some([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]),
            Integer::Sar => Some([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64]),
            _ => None,
        };
        if let Some(codes) = three_operands {
            let (a, b, result) = (self.register(a), self.register(b), self.result(id));
            return self.a.sized(width, codes, &[with(result), with(a), with(b)]);
        }
        if let (Integer::Mul, Some(factor)) = (op, immediate) {
            let (a, result) = (self.register(a), self.result(id));
            let operands = [with(result), with(a), Operand::Immediate(width, factor)];
            return self.a.sized(width, [Imul_r32_rm32_imm32, Imul_r64_rm64_imm32], &operands);
        }
        let (a, b) = if op.commutes() && immediate.is_none() && !self.dies(a) { (b, a) } else { (a, b) };
        let (by_register, by_immediate) = match op {
            Integer::Sub => ([Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm32, Sub_rm64_imm32]),
            Integer::And => ([And_r32_rm32, And_r64_rm64], [And_rm32_imm32, And_rm64_imm32]),
            Integer::Or => ([Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm32, Or_rm64_imm32]),
            Integer::Xor => ([Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm32, Xor_rm64_imm32]),
            Integer::Shl => ([INVALID; 2], [Shl_rm32_imm8, Shl_rm64_imm8]),
            Integer::Shr => ([INVALID; 2], [Shr_rm32_imm8, Shr_rm64_imm8]),
            Integer::Sar => ([INVALID; 2], [Sar_rm32_imm8, Sar_rm64_imm8]),
            _ => ([Imul_r32_rm32, Imul_r64_rm64], [INVALID; 2]),
        };
        let (codes, b) = match immediate {
            Some(count) if op.shifts() => (by_immediate, Operand::Byte(count as u8)),
            Some(value) => (by_immediate, Operand::Immediate(width, value)),
            None if self.held_in(b).is_some() => (by_register, with(self.register(b))),
            None => {
                self.copy_to(RCX, b);
                (by_register, with(RCX))
            }
        };
        let result = self.result_over(id, a);
        self.a.sized(width, codes, &[with(result), b]);
    }
}
