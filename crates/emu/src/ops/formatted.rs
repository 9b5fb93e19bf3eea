//! Conversions between registers and the elements of a formatted buffer.
//!
//! An element is four dwords. A `format` is packed by [`pack`]. `selects` has three bits for each of the four
//! components in registers: 0 and 1 stand for those numbers, and 4 to 7 for the element's channels.

use half::f16;
use wavetank_isa::{BufferFormat, NumberFormat};

/// Each component is the channel of the same number.
pub const IDENTITY: u32 = 0o7654;
/// Added to the number of the part that is asked for, where components have 16 bits.
pub const D16: u32 = 4;

operations! {
    /// One component.
    UNPACK_ELEMENT(low: u64, high: u64, format: u32, selects: u32, part: u32) -> u32 = {
        let (channels, number) = unpack(format);
        let value = match selects as usize >> (3 * (part & 3)) & 7 {
            1 => if is_integer(number) { 1 } else { 1_f32.to_bits() },
            select @ 4.. if select - 4 < channels.len() => {
                let bits = (u128::from(high) << 64 | u128::from(low)) >> channels[..select - 4].iter().sum::<u32>();
                read(bits as u32, channels[select - 4], number)
            }
            _ => 0,
        };
        if part & D16 == 0 || is_integer(number) { value } else { f16::from_f32(f32::from_bits(value)).to_bits().into() }
    };
    /// One dword of the element.
    PACK_ELEMENT(x: u32, y: u32, z: u32, w: u32, format: u32, selects: u32, part: u32) -> u32 = {
        let (channels, number) = unpack(format);
        let element = (0..channels.len()).rev().fold(0_u128, |element, channel| {
            let component = (0..4).find(|component| selects as usize >> (3 * component) & 7 == 4 + channel);
            let value = match (component.map_or(0, |component| [x, y, z, w][component]), number) {
                (value, _) if part & D16 == 0 => value,
                (value, NumberFormat::Uint) => value & 0xffff,
                (value, NumberFormat::Sint) => i32::from(value as i16) as u32,
                (value, _) => f16::from_bits(value as u16).to_f32().to_bits(),
            };
            let width = channels[channel];
            element << width | u128::from(write(value, width, number) & u32::MAX >> (32 - width))
        });
        (element >> (32 * (part & 3))) as u32
    };
}

/// The format in the low 16 bits, and the bytes of its element in the high ones. Zero if it is invalid.
pub fn pack(format: Option<BufferFormat>) -> u32 {
    format.filter(|format| format.number_format().is_some()).map_or(0, |format| {
        u32::from(format.data) | u32::from(format.number) << 8 | (format.channels().iter().sum::<u32>() / 8) << 16
    })
}

fn unpack(format: u32) -> (&'static [u32], NumberFormat) {
    let format = BufferFormat { data: format as u8, number: (format >> 8) as u8 };
    (format.channels(), format.number_format().unwrap_or(NumberFormat::Uint))
}

fn is_integer(number: NumberFormat) -> bool {
    matches!(number, NumberFormat::Uint | NumberFormat::Sint)
}

/// The least and the greatest integer of a channel.
fn range(width: u32, number: NumberFormat) -> (f64, f64) {
    let count = (1_u64 << width) as f64;
    match number {
        NumberFormat::Snorm | NumberFormat::Sscaled | NumberFormat::Sint => (-count / 2.0, count / 2.0 - 1.0),
        _ => (0.0, count - 1.0),
    }
}

fn read(bits: u32, width: u32, number: NumberFormat) -> u32 {
    let ((least, most), spare) = (range(width, number), 32 - width);
    let whole =
        if least < 0.0 { i64::from((bits << spare) as i32 >> spare) } else { i64::from(bits << spare >> spare) };
    match number {
        NumberFormat::Unorm | NumberFormat::Snorm => ((whole as f64 / most).max(-1.0) as f32).to_bits(),
        NumberFormat::Uscaled | NumberFormat::Sscaled => (whole as f32).to_bits(),
        NumberFormat::Float if width < 32 => {
            f16::from_bits((whole as u16) << 15_u32.saturating_sub(width)).to_f32().to_bits()
        }
        _ => whole as u32,
    }
}

fn write(value: u32, width: u32, number: NumberFormat) -> u32 {
    let ((least, most), single) = (range(width, number), f32::from_bits(value));
    let whole = match number {
        NumberFormat::Float if width == 32 => return value,
        NumberFormat::Float if width == 16 => return f16::from_f32(single).to_bits().into(),
        NumberFormat::Float if single < 0.0 => return 0,
        NumberFormat::Float => return u32::from(f16::from_f32(single).to_bits()) >> (15 - width),
        NumberFormat::Unorm | NumberFormat::Snorm => (f64::from(single).clamp(-1.0, 1.0) * most).round_ties_even(),
        NumberFormat::Uscaled | NumberFormat::Sscaled => single.into(),
        NumberFormat::Uint => value.into(),
        NumberFormat::Sint => (value as i32).into(),
    };
    whole.clamp(least, most) as i64 as u32
}
