//! The number formats of a GEMM's tensors, on the host.

use half::{bf16, f16};
use wavetank_isa::{Processor, SmallFloat, e8m0_to_f32};

use crate::generator::DataType;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub data_type: DataType,
    small: Option<SmallFloat>,
}

impl Format {
    pub fn new(data_type: DataType, processor: Processor) -> Self {
        let small = match data_type {
            DataType::E4M3 => Some(SmallFloat::E4m3),
            DataType::E5M3 => Some(SmallFloat::E5m3),
            _ => SmallFloat::named(super::type_name(data_type), processor),
        };
        Self { data_type, small }
    }

    /// The code of the nearest value.
    pub fn encode(self, value: f32) -> u32 {
        match (self.small, self.data_type) {
            (Some(small), _) => small.round(value, false).into(),
            (_, DataType::Half) => f16::from_f32(value).to_bits().into(),
            (_, DataType::BFloat16) => bf16::from_f32(value).to_bits().into(),
            (_, DataType::E8M0) if value > 0.0 => (value.log2().round() + 127.0).clamp(0.0, 254.0) as u32,
            (_, DataType::E8M0) => 0xff,
            _ => value.to_bits(),
        }
    }

    pub fn decode(self, code: u32) -> f32 {
        match (self.small, self.data_type) {
            (Some(small), _) => small.to_f32(code as u8),
            (_, DataType::Half) => f16::from_bits(code as u16).to_f32(),
            (_, DataType::BFloat16) => bf16::from_bits(code as u16).to_f32(),
            (_, DataType::E8M0) => e8m0_to_f32(code as u8),
            _ => f32::from_bits(code),
        }
    }

    pub fn round(self, value: f32) -> f32 {
        self.decode(self.encode(value))
    }

    /// Puts a value at a bit of `bytes`. Elements fill each byte from its low bits.
    pub fn write(self, bytes: &mut [u8], bit: usize, value: f32) {
        let (bits, shift) = (self.data_type.bits() as usize, bit % 8);
        let (mask, code) = (((1_u64 << bits) - 1) << shift, u64::from(self.encode(value)) << shift);
        for (index, byte) in bytes[bit / 8..(bit + bits).div_ceil(8)].iter_mut().enumerate() {
            *byte = *byte & !(mask >> (8 * index)) as u8 | (code >> (8 * index)) as u8;
        }
    }
}
