//! The instructions for an expression: on the scalar ALU if it is the same in all lanes, and else on the vector ALU.

use super::code::{Operand, Stream, state};
use super::emit::Encoding::{self, Long, Short, Swapping};
use super::emit::{Form, stream_of};
use super::select::Selector;
use crate::DataType::{self, BF8, Bool, Double, FP8, Float, Half, Int32, UInt32};
use crate::error::{Result, require};
use crate::expression::Operator::{self, *};
use crate::expression::{Kind, Sum};
use crate::graph::{Register, RegisterType};
use crate::{Error, EvaluationTime, Expr};

/// The scalar and the vector instruction for an operator on 32-bit integers. Vector shifts take their count first.
fn on_integers(operator: Operator, signed: bool) -> Option<(&'static str, &'static str, Encoding)> {
    Some(match (operator, signed) {
        (Add, _) => ("s_add_u32|s_add_co_u32", "v_add_nc_u32|v_add_u32", Swapping),
        (Subtract, _) => ("s_sub_u32|s_sub_co_u32", "v_sub_nc_u32|v_sub_u32", Short),
        (Multiply, _) => ("s_mul_i32", "v_mul_lo_u32", Long),
        (MultiplyHigh, _) => ("s_mul_hi_u32", "v_mul_hi_u32", Long),
        (Minimum, false) => ("s_min_u32", "v_min_u32", Swapping),
        (Minimum, true) => ("s_min_i32", "v_min_i32", Swapping),
        (Maximum, false) => ("s_max_u32", "v_max_u32", Swapping),
        (Maximum, true) => ("s_max_i32", "v_max_i32", Swapping),
        (BitAnd | And, _) => ("s_and_b32", "v_and_b32", Swapping),
        (BitOr | Or, _) => ("s_or_b32", "v_or_b32", Swapping),
        (BitXor, _) => ("s_xor_b32", "v_xor_b32", Swapping),
        (ShiftLeft, _) => ("s_lshl_b32", "v_lshlrev_b32", Short),
        (ShiftRight, false) => ("s_lshr_b32", "v_lshrrev_b32", Short),
        (ShiftRight, true) => ("s_ashr_i32", "v_ashrrev_i32", Short),
        _ => return None,
    })
}

/// The instruction for an operator from one type to another, where either is a float.
fn on_floats(operator: Operator, from: DataType, to: DataType) -> Option<(&'static str, Encoding)> {
    Some(match (operator, from, to) {
        (Add, Float, _) => ("v_add_f32", Swapping),
        (Subtract, Float, _) => ("v_sub_f32", Short),
        (Multiply, Float, _) => ("v_mul_f32", Swapping),
        (MultiplyAdd, Float, _) => ("v_fma_f32", Long),
        (Minimum, Float, _) => ("v_min_num_f32|v_min_f32", Swapping),
        (Maximum, Float, _) => ("v_max_num_f32|v_max_f32", Swapping),
        (Exponential2, Float, _) => ("v_exp_f32", Short),
        (Logarithm2, Float, _) => ("v_log_f32", Short),
        (SquareRoot, Float, _) => ("v_sqrt_f32", Short),
        (Add | Subtract, Double, _) => ("v_add_f64", Long),
        (Multiply, Double, _) => ("v_mul_f64", Long),
        (MultiplyAdd, Double, _) => ("v_fma_f64", Long),
        (Minimum, Double, _) => ("v_min_num_f64|v_min_f64", Long),
        (Maximum, Double, _) => ("v_max_num_f64|v_max_f64", Long),
        (Convert, Float, Double) => ("v_cvt_f64_f32", Short),
        (Convert, Float, Half) => ("v_cvt_f16_f32", Short),
        (Convert, Float, Int32) => ("v_cvt_i32_f32", Short),
        (Convert, Float, UInt32) => ("v_cvt_u32_f32", Short),
        (Convert, Float, FP8) => ("v_cvt_pk_fp8_f32", Long),
        (Convert, Float, BF8) => ("v_cvt_pk_bf8_f32", Long),
        (Convert, Double, Float) => ("v_cvt_f32_f64", Short),
        (Convert, Double, Int32) => ("v_cvt_i32_f64", Short),
        (Convert, Double, UInt32) => ("v_cvt_u32_f64", Short),
        (Convert, Half, Float) => ("v_cvt_f32_f16", Short),
        (Convert, FP8, Float) => ("v_cvt_f32_fp8", Short),
        (Convert, BF8, Float) => ("v_cvt_f32_bf8", Short),
        (Convert, Int32, Float) => ("v_cvt_f32_i32", Short),
        (Convert, UInt32, Float) => ("v_cvt_f32_u32", Short),
        (Convert, Int32, Double) => ("v_cvt_f64_i32", Short),
        (Convert, UInt32, Double) => ("v_cvt_f64_u32", Short),
        (ConvertStochastically, Float, FP8) => ("v_cvt_sr_fp8_f32", Long),
        (ConvertStochastically, Float, BF8) => ("v_cvt_sr_bf8_f32", Long),
        _ => return None,
    })
}

fn dwords(value: &Expr) -> u32 {
    value.data_type().bits().div_ceil(32)
}

/// A quotient, by a multiplication and shifts whose constants the host works out.
fn quotient(dividend: &Expr, divisor: &Expr) -> Expr {
    let [multiplier, shift] = [MagicMultiplier, MagicShift].map(|magic| Expr::apply(magic, vec![divisor.clone()]));
    let high = dividend.multiply_high(multiplier);
    if dividend.largest().max(divisor.largest()) < 1 << 31 {
        return (high + dividend) >> shift;
    }
    let first = shift.min(1_u32);
    (((dividend - &high) >> &first) + high) >> (shift - first)
}

impl Selector<'_> {
    /// Computes a value, if it can in `to`.
    pub fn compute(&mut self, value: &Expr, to: Option<Register>) -> Result<Operand> {
        match value.kind() {
            Kind::Constant(_) if dwords(value) == 2 => self.join_words(&value.words(), RegisterType::Scalar),
            Kind::Constant(bits) => Ok(Operand::Constant(*bits as u32)),
            Kind::Parameter(..) => self.argument(value),
            Kind::WorkItem => Ok(self.work_item.into()),
            Kind::Workgroup => Ok(self.workgroup),
            Kind::Register(register) => {
                if value.reads() == Expr::DATA {
                    self.sources.insert(register.id);
                }
                if self.code.file(*register) != RegisterType::Accumulator {
                    return Ok((*register).into());
                }
                let copy = self.destination(to, RegisterType::Vector, 1);
                self.copy(copy, (*register).into(), Stream::Data);
                Ok(copy.into())
            }
            Kind::Sum(sum) if sum.constant != 0 || !value.is_for_host() => self.sum(sum, to),
            _ if value.is_for_host() => self.argument(value),
            Kind::Apply(operator, operands) => self.apply(value, *operator, operands, to),
            _ => Err(Error::Invalid(format!("{value} has no value on the GPU"))),
        }
    }

    fn join_words(&mut self, words: &[Expr], file: RegisterType) -> Result<Operand> {
        let pair = self.code.register(file, 2);
        words.iter().zip(0..).try_for_each(|(word, index)| self.assign(pair.word(index), word))?;
        Ok(pair.into())
    }

    fn integers(&mut self, operator: Operator, a: &Expr, b: &Expr, to: Option<Register>) -> Result<Operand> {
        let (scalar, vector, encoding) = on_integers(operator, a.data_type() == Int32)
            .ok_or_else(|| Error::Unsupported(format!("the GPU has no `{operator}` on {}", a.data_type())))?;
        let on_salu = a.is_scalar() && b.is_scalar();
        let to = self.destination(to, if on_salu { RegisterType::Scalar } else { RegisterType::Vector }, 1).into();
        match operator {
            _ if on_salu => self.salu(scalar, Some(to), &[a, b])?,
            ShiftLeft | ShiftRight => self.valu(vector, encoding, to, &[b, a])?,
            Multiply if a.largest().max(b.largest()) < 1 << 24 => self.valu("v_mul_u32_u24", Swapping, to, &[a, b])?,
            _ => self.valu(vector, encoding, to, &[a, b])?,
        };
        Ok(to)
    }

    /// Adds the parts of a sum that change least first, so that they are shared and can leave loops.
    fn sum(&mut self, sum: &Sum, to: Option<Register>) -> Result<Operand> {
        let of = |terms: Vec<(Expr, u32)>| Sum { terms, constant: 0 }.finish();
        if sum.constant != 0 {
            return self.integers(Add, &of(sum.terms.clone()), &sum.constant.into(), to);
        }
        for is_apart in [Expr::is_for_host, Expr::is_scalar] {
            let (apart, others): (Vec<_>, Vec<_>) = sum.terms.iter().cloned().partition(|term| is_apart(&term.0));
            match &others[..] {
                [] => {}
                _ if apart.is_empty() => {}
                [(term, u32::MAX)] => return self.integers(Subtract, &of(apart), term, to),
                _ => return self.integers(Add, &of(apart), &of(others), to),
            }
        }
        let mut terms = sum.terms.clone();
        // What is subtracted comes last.
        terms.sort_by_key(|&(_, factor)| factor > 1 << 31);
        let Some((last, factor)) = terms.pop() else { return Ok(Operand::Constant(0)) };
        let (alone, rest) = (terms.is_empty(), of(terms));
        match factor {
            _ if factor > 1 << 31 && factor.wrapping_neg() < 1 << 16 => {
                self.integers(Subtract, &rest, &(last * factor.wrapping_neg()), to)
            }
            _ if alone && factor.is_power_of_two() => self.integers(ShiftLeft, &last, &factor.ilog2().into(), to),
            _ if alone => self.integers(Multiply, &last, &factor.into(), to),
            2.. if factor.is_power_of_two() && !last.is_scalar() => {
                let to = self.destination(to, RegisterType::Vector, 1).into();
                self.valu("v_lshl_add_u32", Long, to, &[&last, &factor.ilog2().into(), &rest])?;
                Ok(to)
            }
            _ => self.integers(Add, &rest, &(last * factor), to),
        }
    }

    fn apply(&mut self, value: &Expr, operator: Operator, operands: &[Expr], to: Option<Register>) -> Result<Operand> {
        let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
        let (from, result) = (a.data_type(), value.data_type());
        let power = b.constant().map(|divisor| divisor as u32).filter(|divisor| divisor.is_power_of_two());
        match (operator, power) {
            (Reinterpret, _) => self.compute_shared(a, to),
            (Convert, _) if from.is_integer() && result.is_integer() => self.compute_shared(a, to),
            (LowWord | HighWord, _) => {
                let pair = self.value(a)?;
                Ok(pair.register().map_or(pair, |pair| pair.word(u32::from(operator == HighWord)).into()))
            }
            (JoinWords, _) => self.join_words(operands, RegisterType::Vector),
            (Select, _) => self.choose(value, operands, to),
            (And | Or, _) => self.integers(operator, a, b, to),
            _ if result == Bool => {
                self.choose(&value.select(1_u32, 0_u32), &[value.clone(), 1_u32.into(), 0_u32.into()], to)
            }
            (FirstLane, _) => match self.value(a)? {
                vector if self.file(vector) == RegisterType::Vector => {
                    let to = self.destination(to, RegisterType::Scalar, 1).into();
                    self.push("v_readfirstlane_b32", stream_of(a), 1, vec![to, vector]);
                    Ok(to)
                }
                scalar => Ok(scalar),
            },
            (Divide, _) if from.is_float() => self.divide(a, b, to),
            _ if from.is_float() || result.is_float() => self.floats(value, operator, operands, to),
            (Divide, Some(power)) => self.integers(ShiftRight, a, &power.ilog2().into(), to),
            (Modulo, Some(power)) => self.integers(BitAnd, a, &(power - 1).into(), to),
            (Divide | Modulo, None) => {
                require!(
                    b.evaluation_time() <= EvaluationTime::KernelLaunch,
                    Unsupported,
                    "an integer divisor must be known at launch"
                );
                let rewritten = if operator == Divide { quotient(a, b) } else { a - a / b * b };
                self.compute(&rewritten, to)
            }
            (Negate, _) => self.integers(Subtract, &0_i32.into(), a, to),
            (Absolute, _) => self.integers(Maximum, a, &-a.clone(), to),
            (MultiplyAdd, _) => self.integers(Add, &(a * b), &operands[2], to),
            _ => self.integers(operator, a, b, to),
        }
    }

    /// As [`compute`](Self::compute), unless a register holds it already.
    fn compute_shared(&mut self, value: &Expr, to: Option<Register>) -> Result<Operand> {
        if to.is_none() || self.known.contains_key(&(value.clone(), Form::Any)) {
            self.value(value)
        } else {
            self.compute(value, to)
        }
    }

    fn floats(&mut self, value: &Expr, operator: Operator, operands: &[Expr], to: Option<Register>) -> Result<Operand> {
        let (from, result) = (operands[0].data_type(), value.data_type());
        let lacks =
            || Error::Unsupported(format!("{} has no `{operator}` from {from} to {result}", self.gpu.processor));
        let (spellings, encoding) = on_floats(operator, from, result).ok_or_else(lacks)?;
        self.gpu.spell(spellings).map_err(|_| lacks())?;
        let mut sources: Vec<_> = operands.to_vec();
        if spellings.contains("_pk_") {
            sources.push(0_u32.into());
        }
        // A narrow constant would be read as a number of its own width, and not as bits.
        if let (..32, Some(register)) = (
            from.bits(),
            self.operand(&operands[0], if from.bits() < 32 { Form::Vector } else { Form::Any })?.register(),
        ) {
            sources[0] = register.value(from);
        }
        let to = self.destination(to, RegisterType::Vector, dwords(value)).into();
        let instruction = self.valu(spellings, encoding, to, &sources.iter().collect::<Vec<_>>())?;
        if let (Subtract, Double, Some(second)) =
            (operator, from, instruction.operands.get(2).and_then(|second| second.register()))
        {
            instruction.operands[2] = Operand::Negated(second);
        }
        Ok(to)
    }

    /// The correctly rounded quotient: Newton's method between the hardware's scaling and its fix-up.
    fn divide(&mut self, dividend: &Expr, divisor: &Expr, to: Option<Register>) -> Result<Operand> {
        let (wide, vcc, one) = (dwords(dividend), self.vcc(), Operand::Text("1.0"));
        let (a, b) = (self.operand(dividend, Form::Vector)?, self.operand(divisor, Form::Vector)?);
        let emit = |this: &mut Self, name: &str, to: Option<Register>, sources: &[Operand]| -> Result<Operand> {
            let mnemonic = this.gpu.spell(&format!("v_{name}_f{}", 32 * wide))?;
            let to = this.destination(to, RegisterType::Vector, wide).into();
            let operands = [to].into_iter().chain(sources.iter().copied()).collect();
            let instruction = this.push(mnemonic, Stream::Data, 1 + usize::from(name == "div_scale"), operands);
            instruction.reads_state |= if name == "div_fmas" { state::VCC } else { 0 };
            Ok(to)
        };
        let scaled_b = emit(self, "div_scale", None, &[vcc, b, b, a])?;
        let minus_b = scaled_b.register().map_or(scaled_b, Operand::Negated);
        let mut reciprocal = emit(self, "rcp", None, &[scaled_b])?;
        let scaled_a = emit(self, "div_scale", None, &[vcc, a, b, a])?;
        for _ in 0..wide {
            let error = emit(self, "fma", None, &[minus_b, reciprocal, one])?;
            reciprocal = emit(self, "fma", None, &[error, reciprocal, reciprocal])?;
        }
        let mut quotient = emit(self, "mul", None, &[scaled_a, reciprocal])?;
        let mut error = emit(self, "fma", None, &[minus_b, quotient, scaled_a])?;
        if wide == 1 {
            quotient = emit(self, "fma", None, &[error, reciprocal, quotient])?;
            error = emit(self, "fma", None, &[minus_b, quotient, scaled_a])?;
        }
        let quotient = emit(self, "div_fmas", None, &[error, reciprocal, quotient])?;
        emit(self, "div_fixup", to, &[quotient, b, a])
    }

    fn choose(&mut self, value: &Expr, operands: &[Expr], to: Option<Register>) -> Result<Operand> {
        let (condition, mut options) = (&operands[0], [&operands[1], &operands[2]]);
        if dwords(value) == 2 {
            let [chosen, other] = options.map(Expr::words);
            return self
                .join_words(&[0, 1].map(|word| condition.select(&chosen[word], &other[word])), RegisterType::Vector);
        }
        if value.is_scalar() {
            // Computing the options would spoil SCC.
            options.iter().try_for_each(|option| self.value(option).map(drop))?;
            options.rotate_left(usize::from(!self.compare(condition)?));
            let to = self.destination(to, RegisterType::Scalar, 1).into();
            self.salu("s_cselect_b32", Some(to), &options)?.reads_state = state::SCC;
            return Ok(to);
        }
        let mut sources = self.sources(Long, &[options[1], options[0]], 0)?;
        sources.push(match condition.kind() {
            Kind::Apply(operator @ (Less | LessOrEqual | Equal), pair) if !condition.is_scalar() => {
                self.compare_lanes(*operator, pair, self.vcc())?
            }
            _ => self.operand(condition, Form::Mask)?,
        });
        let to = self.destination(to, RegisterType::Vector, 1).into();
        sources.insert(0, to);
        self.push("v_cndmask_b32", stream_of(value), 1, sources);
        Ok(to)
    }

    fn compare_lanes(&mut self, operator: Operator, pair: &[Expr], to: Operand) -> Result<Operand> {
        let encoding = if to == self.vcc() { Short } else { Long };
        self.valu(&format!("v_cmp_{}", comparison(operator, &pair[0])), encoding, to, &[&pair[0], &pair[1]])?;
        Ok(to)
    }

    /// Puts a scalar condition in SCC, and tells whether SCC is then set where it holds.
    pub fn compare(&mut self, condition: &Expr) -> Result<bool> {
        match condition.kind() {
            _ if condition.is_for_host() => {}
            Kind::Apply(Not, opposite) => return Ok(!self.compare(&opposite[0])?),
            Kind::Apply(operator @ (Less | LessOrEqual | Equal), pair) => {
                let name = format!("s_cmp_{}", comparison(*operator, &pair[0]));
                return self.salu(&name, None, &[&pair[0], &pair[1]]).map(|_| true);
            }
            Kind::Apply(AnyLane, lanes) => {
                // They stay in VCC, for what a failed assertion does.
                let operands = vec![self.vcc(), self.operand(&lanes[0], Form::Mask)?, Operand::Constant(u32::MAX)];
                let mnemonic = self.gpu.spell(&format!("s_and_b{}", self.gpu.lane_mask().bits()))?;
                self.push(mnemonic, Stream::Scalar, 1, operands).writes_state |= state::SCC;
                return Ok(true);
            }
            _ => {}
        }
        self.salu("s_cmp_lg_u32", None, &[condition, &0_u32.into()]).map(|_| true)
    }

    /// A condition as a bit for each lane. All lanes are always active.
    pub fn mask(&mut self, condition: &Expr) -> Result<Operand> {
        let bits = self.gpu.lane_mask().bits();
        let to = self.code.register(RegisterType::Scalar, bits / 32).into();
        let (name, mut operands, reads, writes) = match condition.kind() {
            Kind::Apply(operator @ (Less | LessOrEqual | Equal), pair) if !condition.is_scalar() => {
                return self.compare_lanes(*operator, pair, to);
            }
            Kind::Apply(Select, parts) if !condition.is_scalar() => {
                return self.mask(&parts[0].and(&parts[1]).or((!parts[0].clone()).and(&parts[2])));
            }
            Kind::Apply(operator, parts) if !condition.is_scalar() => {
                let masks = parts.iter().map(|part| self.operand(part, Form::Mask)).collect::<Result<_>>()?;
                let names = [(And, "and"), (Or, "or")];
                (names.iter().find(|name| name.0 == *operator).map_or("not", |name| name.1), masks, 0, state::SCC)
            }
            _ => {
                let mut options = vec![Operand::Constant(u32::MAX), Operand::Constant(0)];
                options.rotate_left(usize::from(!self.compare(condition)?));
                ("cselect", options, state::SCC, 0)
            }
        };
        operands.insert(0, to);
        let instruction = self.push(self.gpu.spell(&format!("s_{name}_b{bits}"))?, Stream::Scalar, 1, operands);
        (instruction.reads_state, instruction.writes_state) = (reads, writes);
        Ok(to)
    }
}

/// The end of a comparison's mnemonic.
fn comparison(operator: Operator, operand: &Expr) -> String {
    let relation = [(Less, "lt"), (LessOrEqual, "le")].into_iter().find(|name| name.0 == operator);
    let types =
        [(Float, "f32"), (Double, "f64"), (Int32, "i32")].into_iter().find(|name| name.0 == operand.data_type());
    format!("{}_{}", relation.map_or("eq", |name| name.1), types.map_or("u32", |name| name.1))
}
