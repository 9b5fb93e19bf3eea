//! The types of numbers, by the names that NumPy, C++ and the command line give them.

use std::fmt;

use anyhow::{Context, Result, ensure};
use half::{bf16, f16};

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// NumPy's letter for its kind. `V` is plain bytes, which is how NumPy stores bfloat16.
    pub kind: char,
    pub size: usize,
}

/// Each type's own name, and then those of C++ and OpenCL.
const TYPES: [(char, usize, &str); 13] = [
    ('b', 1, "bool"),
    ('i', 1, "i8,signed char,char"),
    ('u', 1, "u8,unsigned char,uchar"),
    ('i', 2, "i16,short"),
    ('u', 2, "u16,unsigned short,ushort"),
    ('i', 4, "i32,int"),
    ('u', 4, "u32,unsigned int,uint"),
    ('i', 8, "i64,long,long long"),
    ('u', 8, "u64,unsigned long,unsigned long long,ulong"),
    ('f', 2, "f16,__half,_Float16,half"),
    ('V', 2, "bf16,__hip_bfloat16,hip_bfloat16,__bf16,std::bfloat16_t"),
    ('f', 4, "f32,float"),
    ('f', 8, "f64,double"),
];

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        let row = TYPES.iter().find(|row| row.2.split(',').any(|own| own == name))?;
        Some(Self { kind: row.0, size: row.1 })
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        TYPES.iter().filter_map(|row| row.2.split(',').next())
    }

    /// Whether an array of `other` is what a pointer to this type expects. Signs do not count, and bytes hold anything.
    pub fn admits(self, other: Self) -> bool {
        let is_float = |element: Self| element.kind == 'f';
        self.size == 1 || self.size == other.size && (other.kind == 'V' || is_float(self) == is_float(other))
    }

    /// The bytes of a number of this type.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let wrong = || format!("`{text}` is no {self}");
        let float = || text.parse::<f64>().ok().with_context(wrong);
        let (bits, value) = match (self.kind, self.size) {
            ('f', 2) => float().map(f16::from_f64).map(|half| (half.to_bits().into(), half.to_f64()))?,
            ('V', _) => float().map(bf16::from_f64).map(|half| (half.to_bits().into(), half.to_f64()))?,
            ('f', 4) => float().map(|value| ((value as f32).to_bits().into(), (value as f32).into()))?,
            ('f', _) => float().map(|value| (value.to_bits(), value))?,
            (kind, size) => {
                let value = integer(text).with_context(wrong)?;
                let least = if kind == 'i' { -1 << (8 * size - 1) } else { 0 };
                ensure!((least..if kind == 'b' { 2 } else { 1 << (8 * size) }).contains(&value), "{text} does not fit in {self}");
                (value as u64, 0.0)
            }
        };
        ensure!(value.is_finite() || !float()?.is_finite(), "{text} does not fit in {self}");
        Ok(bits.to_le_bytes()[..self.size].to_vec())
    }
}

pub fn integer(text: &str) -> Option<i128> {
    match text {
        "true" | "false" => Some((text == "true").into()),
        _ => text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)).ok(),
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::names().find(|&name| Self::named(name) == Some(*self)) {
            Some(name) => f.write_str(name),
            None if self.kind == 'c' => write!(f, "complex{}", 8 * self.size),
            None => write!(f, "records of {} bytes", self.size),
        }
    }
}
