//! Numbers on the command line.

use anyhow::{Context, Result, ensure};
use half::{bf16, f16};
use wavetank_api::signature::Element;

/// The bytes of a number of this type.
pub fn encode(element: Element, text: &str) -> Result<Vec<u8>> {
    let wrong = || format!("`{text}` is no {element}");
    let float = || text.parse::<f64>().ok().with_context(wrong);
    let (bits, value) = match (element.kind, element.size) {
        ('f', 2) => float().map(f16::from_f64).map(|half| (half.to_bits().into(), half.to_f64()))?,
        ('V', _) => float().map(bf16::from_f64).map(|half| (half.to_bits().into(), half.to_f64()))?,
        ('f', 4) => float().map(|value| ((value as f32).to_bits().into(), (value as f32).into()))?,
        ('f', _) => float().map(|value| (value.to_bits(), value))?,
        (kind, size) => {
            let value = integer(text).with_context(wrong)?;
            let least = if kind == 'i' { -1 << (8 * size - 1) } else { 0 };
            ensure!(
                (least..if kind == 'b' { 2 } else { 1 << (8 * size) }).contains(&value),
                "{text} does not fit in {element}"
            );
            (value as u64, 0.0)
        }
    };
    ensure!(value.is_finite() || !float()?.is_finite(), "{text} does not fit in {element}");
    Ok(bits.to_le_bytes()[..element.size].to_vec())
}

pub fn integer(text: &str) -> Option<i128> {
    match text {
        "true" | "false" => Some((text == "true").into()),
        _ => text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)).ok(),
    }
}
