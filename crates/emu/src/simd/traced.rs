//! A back end that computes nothing, but writes down what it is asked. This is how the JIT learns each operation.

use std::cell::RefCell;

use super::{Lanes, MAX_LANES, Mask, Operators};
use crate::jit::ir::{Binary, Comparison, Graph, Id, Integer, Op, Unary, Width};

#[derive(Clone, Copy)]
pub struct Traced(pub Id);

/// What an operation did besides making nodes.
#[derive(Default)]
pub struct Trace {
    /// Truths of which it took none to be true.
    pub rare: Vec<Id>,
    /// It looked at a lane's value, so its nodes mean nothing.
    pub is_opaque: bool,
}

thread_local! {
    static CURRENT: RefCell<(Graph, Trace)> = RefCell::default();
}

/// Lends a graph to the `Traced` values in `work`.
pub fn trace<T>(graph: &mut Graph, work: impl FnOnce() -> T) -> (T, Trace) {
    CURRENT.set((std::mem::take(graph), Trace::default()));
    let (result, trace);
    (result, (*graph, trace)) = (work(), CURRENT.take());
    (result, trace)
}

#[inline(never)]
fn with(make: &dyn Fn(&mut Graph) -> Id) -> Id {
    CURRENT.with_borrow_mut(|(graph, _)| make(graph))
}

fn opaque() -> Traced {
    CURRENT.with_borrow_mut(|(_, trace)| trace.is_opaque = true);
    Traced::splat(0)
}

operators!(Traced);

impl Operators<Self> for Traced {}
impl Operators<u32> for Traced {}

macro_rules! methods {
    ($make:ident: $($name:ident $op:expr),*) => {$(
        fn $name(self, other: Self) -> Self {
            self.$make($op, other)
        }
    )*};
    (unary $($name:ident $op:ident),*) => {$(
        fn $name(self) -> Self {
            self.unary(Unary::$op)
        }
    )*};
    (compare $($name:ident $op:ident),*) => {$(
        fn $name(self, other: Self) -> Mask<Self> {
            Mask(with(&|graph| graph.compare(Comparison::$op, self.0, other.0)))
        }
    )*};
    (wide $($name:ident $op:ident),*) => {$(
        fn $name(a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
            [0, 1].map(|half| a[half].binary(Binary::$op, b[half]))
        }
    )*};
}

impl Traced {
    methods!(integer: plus Integer::Add, minus Integer::Sub, times Integer::Mul, and Integer::And, or Integer::Or,
        xor Integer::Xor, shift_left Integer::Shl, shift_right Integer::Shr);

    #[inline(never)]
    fn integer(self, op: Integer, other: Self) -> Self {
        Self(with(&|graph| graph.integer(op, self.0, other.0)))
    }

    #[inline(never)]
    fn binary(self, op: Binary, other: Self) -> Self {
        Self(with(&|graph| graph.binary(op, self.0, other.0)))
    }

    #[inline(never)]
    fn unary(self, op: Unary) -> Self {
        Self(with(&|graph| graph.node(Op::Unary(op), &[self.0])))
    }

    fn fma(self, width: Width, factor: Self, addend: Self) -> Self {
        Self(with(&|graph| graph.node(Op::Fma(width), &[self.0, factor.0, addend.0])))
    }
}

impl Lanes for Traced {
    const COUNT: usize = MAX_LANES;
    type Truths = Id;
    /// The first two lanes of every four, then the rest.
    type Wide = [Self; 2];

    methods!(integer: sar Integer::Sar);
    methods!(binary: min_u Binary::MinU, max_u Binary::MaxU, min_i Binary::MinI, max_i Binary::MaxI,
        add_f32 Binary::AddF32, sub_f32 Binary::SubF32, mul_f32 Binary::MulF32, div_f32 Binary::DivF32);
    methods!(unary sqrt_f32 SqrtF32, i32_to_f32 I32ToF32, f32_to_i32 F32ToI32, f16_to_f32 F16ToF32, f32_to_f16 F32ToF16);
    methods!(compare eq Eq, lt_u LtU, lt_i LtI, eq_f32 EqF32, lt_f32 LtF32, le_f32 LeF32);
    methods!(wide add_f64 AddF64, mul_f64 MulF64, div_f64 DivF64);

    #[inline(never)]
    fn splat(value: u32) -> Self {
        Self(with(&|graph| graph.uniform(value)))
    }

    fn opaque(self) -> Self {
        self
    }

    fn widening_mul(self, other: Self) -> [Self; 2] {
        let (a, b) = (Self::join(self, self), Self::join(other, other));
        [self * other, Self::split([0, 1].map(|half| a[half].binary(Binary::MulEven, b[half])))[1]]
    }

    fn truths(bits: u32, first: usize) -> Id {
        with(&|graph| graph.mask(bits >> first))
    }

    fn any(truths: Id) -> bool {
        CURRENT.with_borrow_mut(|(graph, trace)| match graph.as_mask(truths) {
            Some(bits) => bits != 0,
            None => {
                trace.rare.push(truths);
                false
            }
        })
    }

    fn both(a: Id, b: Id) -> Id {
        with(&|graph| graph.logic(Integer::And, a, b))
    }

    fn either(a: Id, b: Id) -> Id {
        with(&|graph| graph.logic(Integer::Or, a, b))
    }

    fn invert(truths: Id) -> Id {
        with(&|graph| graph.invert(truths))
    }

    fn blend(truths: Id, yes: Self, no: Self) -> Self {
        Self(with(&|graph| graph.select(truths, yes.0, no.0)))
    }

    fn fma_f32(self, factor: Self, addend: Self) -> Self {
        self.fma(Width::W32, factor, addend)
    }

    fn round<const DIRECTION: i32>(self) -> Self {
        self.unary(Unary::Round(DIRECTION as u8))
    }

    fn join(low: Self, high: Self) -> [Self; 2] {
        [Binary::ZipLow, Binary::ZipHigh].map(|op| low.binary(op, high))
    }

    fn split([first, second]: [Self; 2]) -> [Self; 2] {
        [Binary::Evens, Binary::Odds].map(|op| first.binary(op, second))
    }

    fn fma_f64(a: [Self; 2], b: [Self; 2], c: [Self; 2]) -> [Self; 2] {
        [0, 1].map(|half| a[half].fma(Width::W64, b[half], c[half]))
    }

    fn sqrt_f64(a: [Self; 2]) -> [Self; 2] {
        a.map(|half| half.unary(Unary::SqrtF64))
    }

    fn from_array(_: &[u32; MAX_LANES]) -> Self {
        opaque()
    }

    fn wide_from_array(_: &[u64; MAX_LANES]) -> [Self; 2] {
        [opaque(); 2]
    }

    fn permute(self, _: Self) -> Self {
        opaque()
    }

    fn first(self) -> u32 {
        opaque();
        0
    }

    fn bits(_: Id) -> u32 {
        opaque().first()
    }

    unsafe fn load(_: *const u32) -> Self {
        opaque()
    }

    unsafe fn store(self, _: *mut u32) {
        opaque();
    }

    unsafe fn gather_quads(_: *const u8, _: *const u32) -> [Self; 4] {
        [opaque(); 4]
    }
}
