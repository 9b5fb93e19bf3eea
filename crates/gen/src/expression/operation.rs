//! The operators, and the rules that type them.

use crate::DataType;
use crate::names::named;

named! {
    /// What an operator allows the simplifier to do.
    AlgebraicProperty {
        /// Its operands may swap, so they are put in one order.
        Commutative,
        /// On integers its constants may regroup, and so are folded.
        Associative,
    }

    /// The rule that gives an expression's type.
    Category {
        /// That of its promoted operands.
        Arithmetic,
        /// A condition: uniform, or else a lane mask.
        Comparison,
        /// A condition, from conditions.
        Logical,
        /// The type that it names.
        Conversion,
        /// A leaf has its own.
        Value,
    }

    /// What an expression does with its operands.
    Operator {
        /// `a + b`
        Add = "+",
        /// `a - b`
        Subtract = "-",
        /// `a * b`
        Multiply = "*",
        /// `a / b`. An integer divisor must be known at launch.
        Divide = "/",
        /// `a % b`, likewise.
        Modulo = "%",
        /// `a * b + c`, rounded once.
        MultiplyAdd = "fma",
        /// The high half of a product of `UInt32`s.
        MultiplyHigh = "mulhi",
        /// `-a`
        Negate = "neg",
        /// The absolute value.
        Absolute = "abs",
        /// The smaller.
        Minimum = "min",
        /// The larger.
        Maximum = "max",
        /// 2 to the power of a `Float`, within 1 ULP.
        Exponential2 = "exp2",
        /// The base-2 logarithm of a `Float`, within 1 ULP.
        Logarithm2 = "log2",
        /// The square root of a `Float`, within 1 ULP.
        SquareRoot = "sqrt",
        /// `a & b`
        BitAnd = "&",
        /// `a | b`
        BitOr = "|",
        /// `a ^ b`
        BitXor = "^",
        /// `a << b`, by the low five bits of `b`.
        ShiftLeft = "<<",
        /// `a >> b`, likewise. A signed `a` keeps its sign.
        ShiftRight = ">>",
        /// `a < b`
        Less = "<",
        /// `a <= b`
        LessOrEqual = "<=",
        /// `a == b`
        Equal = "==",
        /// Both conditions.
        And = "&&",
        /// Either condition.
        Or = "||",
        /// The opposite condition.
        Not = "!",
        /// `b` if `a`, and else `c`.
        Select = "select",
        /// The nearest value of another type. Floats become integers by truncation.
        Convert = "convert",
        /// One of the two nearest values of a narrower float, chosen by random bits.
        ConvertStochastically = "convert_sr",
        /// The same bits, as another type of that width.
        Reinterpret = "reinterpret",
        /// A complex number, from its parts.
        Complex = "complex",
        /// The real part.
        Real = "real",
        /// The imaginary part.
        Imaginary = "imag",
        /// The low 32 of 64 bits.
        LowWord = "low",
        /// The high 32.
        HighWord = "high",
        /// A `Double`, from those two.
        JoinWords = "join",
        /// The value in the first lane.
        FirstLane = "first_lane",
        /// Whether a condition holds in any lane.
        AnyLane = "any_lane",
        /// What the GPU multiplies by to divide by this.
        MagicMultiplier = "magic_multiplier",
        /// What it then shifts by.
        MagicShift = "magic_shift",
    }
}

use Operator::*;

impl Operator {
    /// The rule that gives its result's type.
    pub fn category(self) -> Category {
        match self {
            Less | LessOrEqual | Equal => Category::Comparison,
            And | Or | Not | AnyLane => Category::Logical,
            Convert | ConvertStochastically | Reinterpret | Complex | Real | Imaginary => Category::Conversion,
            LowWord | HighWord | JoinWords => Category::Conversion,
            _ => Category::Arithmetic,
        }
    }

    /// Whether it has a property.
    pub fn is(self, property: AlgebraicProperty) -> bool {
        matches!(self, Add | Multiply | Minimum | Maximum | BitAnd | BitOr | BitXor | And | Or)
            || property == AlgebraicProperty::Commutative && matches!(self, Equal | MultiplyHigh)
    }

    /// Whether it works on operands of a type.
    pub(super) fn takes(self, operands: DataType) -> bool {
        let (component, count) = operands.components();
        let scale = matches!(component, DataType::E8M0 | DataType::E5M3 | DataType::E4M3);
        let (float, integer) = (component.is_float() && component.bits() >= 8 && !scale, component.is_integer());
        let (real, short) = (!operands.is_complex(), component.bits() <= 32);
        match self {
            Add | Subtract | Multiply | MultiplyAdd | Negate => float || integer,
            Divide => float || operands == DataType::UInt32,
            Modulo | MultiplyHigh | MagicMultiplier | MagicShift | FirstLane => operands == DataType::UInt32,
            Absolute | Minimum | Maximum => real && (float || integer),
            Exponential2 | Logarithm2 | SquareRoot => real && float && short,
            BitAnd | BitOr | BitXor => integer || operands == DataType::Raw32,
            ShiftLeft | ShiftRight => integer && short || operands == DataType::Raw32,
            Less | LessOrEqual | Equal => count == 1 && (float || integer),
            And | Or | Not | AnyLane => operands == DataType::Bool,
            _ => operands != DataType::None,
        }
    }
}
