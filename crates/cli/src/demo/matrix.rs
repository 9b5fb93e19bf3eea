//! A matrix product in half precision, on each GPU's matrix cores.

use anyhow::Result;
use half::f16;
use wavetank_api::Shape;

use super::{Answer, Card};

const SIZE: u32 = 128;

pub fn title() -> String {
    format!("matrix cores, f16 {SIZE} x {SIZE}")
}

/// Integers from -8 to 7, so that every order of summing gives the same bits.
fn matrix(seed: u32) -> Vec<i8> {
    (0..SIZE * SIZE).map(|index| ((index * index + seed).wrapping_mul(0x9e37_79b1) >> 28) as i8 - 8).collect()
}

pub fn on_card(card: &Card) -> Result<Answer> {
    let upload =
        |seed| card.upload(&matrix(seed).into_iter().flat_map(|x| f16::from(x).to_le_bytes()).collect::<Vec<_>>());
    let (a, b) = (upload(1)?, upload(2)?);
    let shape = Shape::new([SIZE / 16, SIZE / 16, 1], [card.gpu.properties().wave_size, 1, 1]);
    let arguments = [&a.address().to_le_bytes()[..], &b.address().to_le_bytes(), &SIZE.to_le_bytes()];
    card.run("matrix_product", shape, (SIZE * SIZE) as usize, &arguments)
}

pub fn on_host() -> Vec<u32> {
    let (a, b) = (matrix(1), matrix(2));
    let dot = |row: &[i8], column: &[i8]| row.iter().zip(column).map(|(&x, &y)| i32::from(x * y)).sum::<i32>() as f32;
    let rows = a.chunks(SIZE as usize);
    rows.flat_map(|row| b.chunks(SIZE as usize).map(move |column| dot(row, column).to_bits())).collect()
}
