//! What each node means. This folds constants, and recovers a wave's registers when a guard fails.

use std::array::from_fn;

use super::{Binary, Comparison, Graph, Integer, Op, Relation, Unary, Vector, Width, collected_lane};
use crate::memory::pointer;
use crate::simd::rounding::{DOWN, NEAREST_EVEN, TO_ZERO, UP};
use crate::simd::{Lanes, MAX_LANES, Portable};

/// Scalars and truths are in `word`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub word: u64,
    pub lanes: Vector,
}

impl From<u64> for Value {
    fn from(word: u64) -> Self {
        Self { word, ..Self::default() }
    }
}

impl From<Vector> for Value {
    fn from(lanes: Vector) -> Self {
        Self { word: 0, lanes }
    }
}

impl Integer {
    pub fn on_scalars(self, width: Width, a: u64, b: u64) -> u64 {
        let (a, count, spare) = (a & width.ones(), b as u32 % width.bits(), 64 - width.bits());
        width.ones()
            & match self {
                Self::Add => a.wrapping_add(b),
                Self::Sub => a.wrapping_sub(b),
                Self::Mul => a.wrapping_mul(b),
                Self::And => a & b,
                Self::Or => a | b,
                Self::Xor => a ^ b,
                Self::AndNot => !a & b,
                Self::Shl => a << count,
                Self::Shr => a >> count,
                Self::Sar => ((a << spare) as i64 >> spare >> count) as u64,
            }
    }

    pub fn on_lanes(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Shl | Self::Shr if b > 31 => 0,
            Self::Sar if b > 31 => (a as i32 >> 31) as u32,
            _ => self.on_scalars(Width::W32, a.into(), b.into()) as u32,
        }
    }
}

impl Relation {
    fn holds(self, width: Width, a: u64, b: u64) -> bool {
        let [a, b] = [a, b].map(|word| word << (64 - width.bits()));
        match self {
            Self::Eq => a == b,
            Self::LtU => a < b,
            Self::LtI => (a as i64) < b as i64,
            _ => !self.inverse().holds(Width::W64, a, b),
        }
    }
}

/// The double that `lane` is a half of.
fn double(lanes: &Vector, lane: usize) -> f64 {
    Portable::join(Portable(lanes[lane & !1]), Portable(lanes[lane | 1]))
}

fn half(double: f64, lane: usize) -> Portable {
    Portable::split(double)[lane % 2]
}

fn binary(op: Binary, a: &Vector, b: &Vector, lane: usize, count: usize) -> Portable {
    let (x, y, quad, place) = (Portable(a[lane]), Portable(b[lane]), lane & !3, lane % 4);
    let pick = |second: bool, index: usize| Portable(if second { b } else { a }[quad + index]);
    match op {
        Binary::MinU => x.min_u(y),
        Binary::MaxU => x.max_u(y),
        Binary::MinI => x.min_i(y),
        Binary::MaxI => x.max_i(y),
        Binary::MulEven => Portable(a[lane & !1]).widening_mul(Portable(b[lane & !1]))[lane % 2],
        Binary::AddF32 => x.add_f32(y),
        Binary::SubF32 => x.sub_f32(y),
        Binary::MulF32 => x.mul_f32(y),
        Binary::DivF32 => x.div_f32(y),
        Binary::AddF64 => half(Portable::add_f64(double(a, lane), double(b, lane)), lane),
        Binary::MulF64 => half(Portable::mul_f64(double(a, lane), double(b, lane)), lane),
        Binary::DivF64 => half(Portable::div_f64(double(a, lane), double(b, lane)), lane),
        Binary::Permute => Portable(b[x.0 as usize % count]),
        Binary::ZipLow => pick(place % 2 == 1, place / 2),
        Binary::ZipHigh => pick(place % 2 == 1, 2 + place / 2),
        Binary::ZipLow64 => pick(place >= 2, place % 2),
        Binary::ZipHigh64 => pick(place >= 2, 2 + place % 2),
        Binary::Evens => pick(place >= 2, place % 2 * 2),
        Binary::Odds => pick(place >= 2, place % 2 * 2 + 1),
    }
}

fn unary(op: Unary, a: &Vector, lane: usize) -> Portable {
    let x = Portable(a[lane]);
    match op {
        Unary::SqrtF32 => x.sqrt_f32(),
        Unary::SqrtF64 => half(Portable::sqrt_f64(double(a, lane)), lane),
        Unary::Round(direction) => match direction.into() {
            NEAREST_EVEN => x.round::<NEAREST_EVEN>(),
            DOWN => x.round::<DOWN>(),
            UP => x.round::<UP>(),
            _ => x.round::<TO_ZERO>(),
        },
        Unary::I32ToF32 => x.i32_to_f32(),
        Unary::F32ToI32 => x.f32_to_i32(),
        Unary::F16ToF32 => x.f16_to_f32(),
        Unary::F32ToF16 => x.f32_to_f16(),
    }
}

fn compare(comparison: Comparison, a: Portable, b: Portable) -> bool {
    match comparison {
        Comparison::Eq => a.eq(b).0,
        Comparison::LtU => a.lt_u(b).0,
        Comparison::LtI => a.lt_i(b).0,
        Comparison::EqF32 => a.eq_f32(b).0,
        Comparison::LtF32 => a.lt_f32(b).0,
        Comparison::LeF32 => a.le_f32(b).0,
    }
}

impl Graph {
    /// A vector with a value for each of the back end's lanes.
    pub fn each_lane(&self, mut lane: impl FnMut(usize) -> u32) -> Vector {
        from_fn::<_, MAX_LANES, _>(|index| if index < self.lanes { lane(index) } else { 0 })
    }

    /// The value of an operation that depends on its arguments alone.
    pub fn apply(&self, op: Op, [a, b, c]: &[Value; 3]) -> Option<Value> {
        let lanes = |lane: &dyn Fn(usize) -> Portable| Value::from(self.each_lane(|index| lane(index).0));
        let all = u64::from(self.all());
        let word = match op {
            Op::Word(word) => word,
            Op::Scalar(op, width) => op.on_scalars(width, a.word, b.word),
            Op::Test(relation, width) => relation.holds(width, a.word, b.word).into(),
            Op::Choose => [c, b][usize::from(a.word != 0)].word,
            Op::Low => a.word & Width::W32.ones(),
            Op::High => a.word >> 32,
            Op::Concat(bits) => a.word | b.word << bits,
            Op::TrailingZeros => a.word.trailing_zeros().into(),
            Op::Bits => a.word,
            Op::First => a.lanes[0].into(),
            Op::Mask(bits) => bits.into(),
            Op::Compare(comparison) => (0..self.lanes)
                .map(|lane| u64::from(compare(comparison, Portable(a.lanes[lane]), Portable(b.lanes[lane]))) << lane)
                .sum(),
            Op::Truths(first) => a.word >> first & all,
            Op::Logic(op) => op.on_scalars(Width::W32, a.word, b.word),
            Op::Invert => !a.word & all,
            _ => {
                return Some(match op {
                    Op::Lanes(index) => self.constants[index as usize].into(),
                    Op::Splat => lanes(&|_| Portable(a.word as u32)),
                    Op::Integer(op) => lanes(&|lane| Portable(op.on_lanes(a.lanes[lane], b.lanes[lane]))),
                    Op::Binary(op) => lanes(&|lane| binary(op, &a.lanes, &b.lanes, lane, self.lanes)),
                    Op::Unary(op) => lanes(&|lane| unary(op, &a.lanes, lane)),
                    Op::Fma(Width::W32) => {
                        lanes(&|lane| Portable(a.lanes[lane]).fma_f32(Portable(b.lanes[lane]), Portable(c.lanes[lane])))
                    }
                    Op::Fma(Width::W64) => lanes(&|lane| {
                        let [a, b, c] = [a, b, c].map(|value| double(&value.lanes, lane));
                        half(Portable::fma_f64(a, b, c), lane)
                    }),
                    Op::Select => lanes(&|lane| Portable([c, b][a.word as usize >> lane & 1].lanes[lane])),
                    _ => return None,
                });
            }
        };
        Some(word.into())
    }

    /// The value of an operation that reads memory. `masked` says whether a `Load` has a second argument.
    ///
    /// # Safety
    /// What the operation reads must be mapped.
    pub unsafe fn load(&self, op: Op, [a, b, _]: &[Value; 3], masked: bool) -> Option<Value> {
        let read = |displacement: i32, offset: usize, bytes: u8| {
            let mut word = [0; 8];
            let from = pointer(a.word.wrapping_add_signed(displacement.into()).wrapping_add(offset as u64));
            // SAFETY: the caller's promise.
            unsafe { std::ptr::copy_nonoverlapping(from, word.as_mut_ptr(), usize::from(bytes).min(8)) };
            u64::from_le_bytes(word)
        };
        Some(match op {
            Op::Read { displacement, bytes } => read(displacement, 0, bytes).into(),
            Op::Broadcast { displacement } => self.each_lane(|_| read(displacement, 0, 4) as u32).into(),
            Op::Load { displacement, bytes } => {
                let wanted = |lane: usize| !masked || b.word >> lane & 1 != 0;
                let element = |lane: usize| read(displacement, lane * usize::from(bytes), bytes) as u32;
                self.each_lane(|lane| if wanted(lane) { element(lane) } else { 0 }).into()
            }
            Op::Collect { displacement, bytes, row } => self
                .each_lane(|dword| {
                    let within = 4 * dword % usize::from(bytes.max(4));
                    read(displacement, b.lanes[collected_lane(bytes, row, dword)] as usize + within, bytes.min(4))
                        as u32
                })
                .into(),
            _ => return None,
        })
    }
}
