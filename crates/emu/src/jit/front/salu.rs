//! The scalar operations that have machine code of their own, and scalar loads.

use super::Guess;
use super::writer::Writer;
use crate::exec::ScalarLoad;
use crate::jit::ir::Integer::{Add, And, AndNot, Mul, Or, Sar, Shl, Shr, Sub, Xor};
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Graph, Id, Integer, Op, Relation, Width};
use crate::uop::{ScalarUop, Uniform};
use crate::wave::Sreg;

/// What the JIT makes of a scalar operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It calls the interpreter.
    Opaque,
    Move,
    Select,
    /// SCC is left alone.
    Plain(Integer),
    /// SCC says whether the result is not zero. The flags invert the first source, the second and the result.
    Flagged(Integer, [bool; 3]),
    /// SCC is the carry. With `true`, it is added in too.
    Carrying(Integer, bool),
    /// SCC is the signed overflow.
    Overflowing(Integer),
    ShiftedSum(u8),
    /// With `true`, the sources change places.
    Compare(Relation, bool),
    /// The first source if the relation holds, and else the second.
    Extreme(Relation),
    /// With `true`, signed.
    MulHigh(bool),
    Field(bool),
    BitCompare(Relation),
}

impl Form {
    /// For the arguments of `ops::scalar::named`.
    pub fn named(name: &str, ty: &str) -> Self {
        let signed = ty.starts_with('i');
        let (less, not_less) = if signed { (Relation::LtI, Relation::GeI) } else { (Relation::LtU, Relation::GeU) };
        let flagged = |op, inverted: u8| Self::Flagged(op, [4, 2, 1].map(|bit| inverted & bit != 0));
        match name {
            "mov" => Self::Move,
            "cselect" => Self::Select,
            "not" => flagged(Or, 0b100),
            "and" => flagged(And, 0),
            "or" => flagged(Or, 0),
            "xor" => flagged(Xor, 0),
            "nand" => flagged(And, 0b001),
            "nor" => flagged(Or, 0b001),
            "xnor" => flagged(Xor, 0b001),
            "andn1" | "and_not0" => flagged(And, 0b100),
            "andn2" | "and_not1" => flagged(And, 0b010),
            "orn1" | "or_not0" => flagged(Or, 0b100),
            "orn2" | "or_not1" => flagged(Or, 0b010),
            "lshl" => flagged(Shl, 0),
            "lshr" => flagged(Shr, 0),
            "ashr" => flagged(Sar, 0),
            "add" | "add_co" if signed => Self::Overflowing(Add),
            "sub" | "sub_co" if signed => Self::Overflowing(Sub),
            "add" | "add_co" => Self::Carrying(Add, false),
            "sub" | "sub_co" => Self::Carrying(Sub, false),
            "addc" | "add_co_ci" => Self::Carrying(Add, true),
            "subb" | "sub_co_ci" => Self::Carrying(Sub, true),
            "add_nc" => Self::Plain(Add),
            "sub_nc" => Self::Plain(Sub),
            "mul" => Self::Plain(Mul),
            "mul_hi" => Self::MulHigh(signed),
            "lshl1_add" => Self::ShiftedSum(1),
            "lshl2_add" => Self::ShiftedSum(2),
            "lshl3_add" => Self::ShiftedSum(3),
            "lshl4_add" => Self::ShiftedSum(4),
            "min" => Self::Extreme(less),
            "max" => Self::Extreme(not_less),
            "bfe" => Self::Field(signed),
            "bitcmp0" => Self::BitCompare(Relation::Eq),
            "bitcmp1" => Self::BitCompare(Relation::Ne),
            "cmp_eq" => Self::Compare(Relation::Eq, false),
            "cmp_lg" => Self::Compare(Relation::Ne, false),
            "cmp_lt" => Self::Compare(less, false),
            "cmp_ge" => Self::Compare(not_less, false),
            "cmp_gt" => Self::Compare(less, true),
            "cmp_le" => Self::Compare(not_less, true),
            _ => Self::Opaque,
        }
    }

    /// Whether it may read SCC, and whether it writes it.
    pub fn uses_scc(self) -> (bool, bool) {
        let reads = matches!(self, Self::Opaque | Self::Select | Self::Carrying(_, true));
        (reads, !matches!(self, Self::Move | Self::Select | Self::Plain(_) | Self::MulHigh(_)))
    }

    /// Whether the result has no bit that one of the sources lacks.
    pub fn is_within(self, source: usize) -> bool {
        matches!(self, Self::Flagged(And, inverted) if !inverted[source] && !inverted[2])
    }

    /// The result and SCC.
    fn apply(self, graph: &mut Graph, width: Width, [a, b, scc]: [Id; 3]) -> Option<(Id, Id)> {
        let flagged = |graph: &mut Graph, result: Id| (result, graph.not_zero(result));
        // The sum is exact in 64 bits.
        let with_carry = |graph: &mut Graph, sum: Id| {
            let high = graph.high(sum);
            (sum, graph.not_zero(high))
        };
        Some(match self {
            Self::Opaque => return None,
            Self::Move => (a, scc),
            Self::Select => (graph.choose(scc, a, b), scc),
            Self::Plain(op) => (graph.scalar(op, width, a, b), scc),
            Self::Flagged(op, inverted) => {
                let invert = |graph: &mut Graph, id: Id, side: usize| match inverted[side] {
                    true => graph.scalar_with(Xor, width, id, u64::MAX),
                    false => id,
                };
                let result = match (op, inverted) {
                    (And, [true, false, false]) => graph.scalar(AndNot, width, a, b),
                    (And, [false, true, false]) => graph.scalar(AndNot, width, b, a),
                    _ => {
                        let (a, b) = (invert(graph, a, 0), invert(graph, b, 1));
                        let result = graph.scalar(op, width, a, b);
                        invert(graph, result, 2)
                    }
                };
                flagged(graph, result)
            }
            Self::Carrying(op, false) => {
                let result = graph.scalar(op, W32, a, b);
                (
                    result,
                    if op == Add {
                        graph.test(Relation::LtU, W32, result, a)
                    } else {
                        graph.test(Relation::LtU, W32, a, b)
                    },
                )
            }
            Self::Carrying(op, true) => {
                let [narrow, wide] = [W32, W64].map(|width| {
                    let partial = graph.scalar(op, width, a, b);
                    graph.scalar(op, width, partial, scc)
                });
                (narrow, with_carry(graph, wide).1)
            }
            Self::Overflowing(op) => {
                let (result, differ, zero) = (graph.scalar(op, W32, a, b), graph.scalar(Xor, W32, a, b), graph.word(0));
                let changed = graph.scalar(Xor, W32, a, result);
                let overflow = graph.scalar(if op == Add { AndNot } else { And }, W32, differ, changed);
                (result, graph.test(Relation::LtI, W32, overflow, zero))
            }
            Self::ShiftedSum(count) => {
                let shifted = graph.scalar_with(Shl, W64, a, count.into());
                let sum = graph.scalar(Add, W64, shifted, b);
                with_carry(graph, sum)
            }
            Self::Compare(relation, false) => (a, graph.test(relation, width, a, b)),
            Self::Compare(relation, true) => (a, graph.test(relation, width, b, a)),
            Self::Extreme(relation) => {
                let holds = graph.test(relation, W32, a, b);
                (graph.choose(holds, a, b), holds)
            }
            Self::MulHigh(signed) => {
                let [a, b] = [a, b].map(|factor| if signed { field(graph, W64, factor, 32, true) } else { factor });
                let product = graph.scalar(Mul, W64, a, b);
                (graph.high(product), scc)
            }
            Self::Field(signed) => {
                let bits = (graph.as_word(b)? >> 16 & 0x7f).min(width.bits().into()) as u32;
                let shifted = graph.scalar(if signed { Sar } else { Shr }, width, a, b);
                let result = field(graph, width, shifted, bits, signed);
                flagged(graph, result)
            }
            Self::BitCompare(relation) => {
                let shifted = graph.scalar(Shr, width, a, b);
                let (bit, zero) = (graph.scalar_with(And, W32, shifted, 1), graph.word(0));
                (a, graph.test(relation, W32, bit, zero))
            }
        })
    }
}

/// The low bits of a scalar, extended.
fn field(graph: &mut Graph, width: Width, value: Id, bits: u32, signed: bool) -> Id {
    let spare = width.bits() - bits;
    if !signed || bits == 0 {
        return graph.scalar_with(And, width, value, width.ones().unbounded_shr(spare));
    }
    let raised = graph.scalar_with(Shl, width, value, spare.into());
    graph.scalar_with(Sar, width, raised, spare.into())
}

impl Writer<'_, '_> {
    pub fn scalar(&mut self, uop: &ScalarUop) -> Option<()> {
        let (dwords, (reads_scc, writes_scc)) = (uop.op.dwords, uop.op.form.uses_scc());
        let [a, b] = [0, 1].map(|side| match (uop.sources[side], dwords[side]) {
            (_, 0) => self.graph().word(0),
            (Uniform::Register(register), dwords) => self.path.scalars(register, dwords),
            (Uniform::Constant(constant), dwords) => self.graph().word(constant & u64::MAX >> (64 - 32 * dwords)),
        });
        let scc = if reads_scc { self.path.scalar(Sreg::SCC) } else { self.graph().word(0) };
        let graph = self.graph();
        let (result, scc) = match [a, b].map(|source| graph.as_word(source)) {
            [Some(a), Some(b)] if uop.op.form == Form::Opaque => {
                let [(result, if_clear), (other, if_set)] =
                    [0, 1].map(|mut scc| ((uop.op.evaluate)(a, b, &mut scc), scc));
                let [result, other, if_clear, if_set] =
                    [result, other, if_clear.into(), if_set.into()].map(|word| graph.word(word));
                let is_kept = graph.as_word(if_clear) == Some(0) && graph.as_word(if_set) == Some(1);
                (graph.choose(scc, other, result), if is_kept { scc } else { graph.choose(scc, if_set, if_clear) })
            }
            _ => uop.op.form.apply(graph, if dwords[0].max(dwords[2]) == 2 { W64 } else { W32 }, [a, b, scc])?,
        };
        self.path.set_scalars(Sreg::SCC, writes_scc.into(), scc);
        self.path.set_scalars(uop.result, dwords[2], result);
        Some(())
    }

    pub fn scalar_load(&mut self, load: &ScalarLoad) -> Option<()> {
        if load.buffer || load.bytes < 4 || load.immediate % 4 != 0 || !self.may_guess(Guess::OneRange) {
            return None;
        }
        let (base, offset) = (self.path.scalars(load.base, 2), self.path.scalar(load.offset));
        let sum = self.graph().scalar(Add, W64, base, offset);
        let address = self.graph().scalar_with(And, W64, sum, !3);
        self.require_within(
            address,
            load.immediate..load.immediate + i32::from(load.bytes),
            None,
            false,
            Guess::OneRange,
        );
        for first in (0..load.bytes).step_by(8).filter(|_| load.result != Sreg::SINK) {
            let (displacement, bytes) = (load.immediate + i32::from(first), (load.bytes - first).min(8));
            let value = self.graph().unique(Op::Read { displacement, bytes }, &[address], u64::MAX >> (64 - 8 * bytes));
            self.path.set_scalars(load.result.plus(first / 4), bytes / 4, value);
        }
        Some(())
    }
}
