//! The Mandelbrot set: floating point, and lanes that diverge.

use anyhow::Result;
use wavetank_api::Shape;

use super::{Answer, Card};

const WIDTH: u32 = 320;
const HEIGHT: u32 = 232;
const STEP_LIMIT: u32 = 100;
const LEFT: f32 = -2.3;
const PITCH: f32 = 0.01;
/// Puts the real axis through the middle of the picture.
const TOP: f32 = (HEIGHT - 1) as f32 / 2.0 * PITCH;

/// The points across and down that make one character, which is about twice as tall as it is wide.
const CELL: (usize, usize) = (4, 8);
const SHADES: &[u8] = b"  .,:-=+*#%@";

pub fn title() -> String {
    format!("Mandelbrot {WIDTH} x {HEIGHT}")
}

pub fn on_card(card: &Card) -> Result<Answer> {
    let arguments = [WIDTH, STEP_LIMIT, LEFT.to_bits(), TOP.to_bits(), PITCH.to_bits()].map(u32::to_le_bytes);
    let shape = Shape::new([WIDTH / 64, HEIGHT, 1], [64, 1, 1]);
    card.run("mandelbrot", shape, (WIDTH * HEIGHT) as usize, &arguments.each_ref().map(|bytes| &bytes[..]))
}

pub fn on_host() -> Vec<u32> {
    let steps = |index: u32| {
        let (cx, cy) = (LEFT + (index % WIDTH) as f32 * PITCH, TOP - (index / WIDTH) as f32 * PITCH);
        let orbit = std::iter::successors(Some((0.0, 0.0)), |&(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
        orbit.take(STEP_LIMIT as usize).take_while(|&(x, y): &(f32, f32)| x * x + y * y <= 4.0).count() as u32
    };
    (0..WIDTH * HEIGHT).map(steps).collect()
}

pub fn picture(steps: &[u32]) -> String {
    let mut picture = String::new();
    for band in steps.chunks(WIDTH as usize * CELL.1) {
        let shade = |left: usize| {
            let sum: u32 = band.chunks(WIDTH as usize).flat_map(|row| &row[left..][..CELL.0]).sum();
            let share = sum as f32 / (CELL.0 * CELL.1) as f32 / STEP_LIMIT as f32;
            // Most points outside the set escape at once, and the power spreads those over more shades.
            char::from(SHADES[(share.powf(0.6) * (SHADES.len() - 1) as f32) as usize])
        };
        picture += (0..WIDTH as usize).step_by(CELL.0).map(shade).collect::<String>().trim_end();
        picture.push('\n');
    }
    picture
}
