//! A lane's share of a tile in registers, as it comes from memory, and the packing that regroups it.
//!
//! Memory is lines of bytes. A lane's elements are at constant distances from a base of its own, so which of them lie
//! together, and with that the width of each access, is known while generating.

use crate::expression::{Sum, gcd};
use crate::graph::{ControlGraph, Operation, Piece, Register, RegisterType};
use crate::{DataType, Expr};

/// The widest access, in bytes.
pub const WIDEST: u32 = 16;

/// An element's distance from the lane's base: in lines, and in elements along a line.
pub type Place = [u32; 2];

/// What one access moves.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub line: u32,
    pub byte: u32,
    pub bytes: u32,
    pub register: Register,
}

/// Some elements of `bits` bits, in registers.
#[derive(Clone, Debug)]
pub struct Tile {
    pub bits: u32,
    /// In order of address.
    pub parts: Vec<Part>,
}

/// The bytes that some elements take, which must be whole.
pub fn in_bytes(elements: &Expr, bits: u32) -> Expr {
    let common = gcd(bits, 8);
    elements / (8 / common) * (bits / common)
}

/// The widest access that is aligned at every value of `byte`.
pub fn alignment(byte: &Expr) -> u32 {
    let sum = Sum::of(byte);
    sum.terms.iter().fold(gcd(WIDEST, sum.constant), |common, &(_, coefficient)| gcd(common, coefficient))
}

/// The `(line, byte, bytes)` of the fewest aligned accesses, of at most `widest` bytes, that cover some elements.
pub fn accesses(places: &[Place], bits: u32, widest: u32) -> Vec<[u32; 3]> {
    let mut places = places.to_vec();
    places.sort_unstable();
    let mut runs: Vec<[u32; 3]> = Vec::new();
    for [line, along] in places {
        let (start, end) = (along * bits / 8, ((along + 1) * bits).div_ceil(8));
        match runs.last_mut() {
            Some(run) if run[0] == line && start <= run[2] => run[2] = end,
            _ => runs.push([line, start, end]),
        }
    }
    let split = |[line, start, end]: [u32; 3]| {
        let width = gcd(gcd(widest, start), end);
        (start..end).step_by(width as usize).map(move |byte| [line, byte, width])
    };
    runs.into_iter().flat_map(split).collect()
}

impl Tile {
    /// Gives registers to the [`accesses`] of some elements. If `joined`, those of a line are consecutive.
    pub fn new(graph: &mut ControlGraph, places: &[Place], bits: u32, widest: u32, joined: bool) -> Self {
        let mut parts = Vec::new();
        for group in accesses(places, bits, widest).chunk_by(|a, b| joined && a[0] == b[0] && a[2] >= 4 && a[2] == b[2])
        {
            let dwords = group[0][2].div_ceil(4);
            let whole = graph.register(RegisterType::Vector, dwords * group.len() as u32);
            parts.extend(group.iter().zip(0..).map(|(&[line, byte, bytes], index)| Part {
                line,
                byte,
                bytes,
                register: whole.slice(index * dwords, dwords),
            }));
        }
        Self { bits, parts }
    }

    /// `(register, first bit, bits)` for each stretch of some elements that lies in one register.
    pub fn stretches(&self, places: impl IntoIterator<Item = Place>) -> Vec<(Register, u32, u32)> {
        let mut found: Vec<(Register, u32, u32)> = Vec::new();
        for [line, along] in places {
            let (mut bit, end) = (along * self.bits, (along + 1) * self.bits);
            while bit < end {
                let part = self.parts[self.parts.partition_point(|part| (part.line, 8 * part.byte) <= (line, bit)) - 1];
                let within = bit - 8 * part.byte;
                let (register, at) = (part.register.word(within / 32), within % 32);
                let bits = (end - bit).min(32 - at).min(8 * part.bytes - within);
                match found.last_mut() {
                    Some(last) if last.0 == register && last.1 + last.2 == at => last.2 += bits,
                    _ => found.push((register, at, bits)),
                }
                bit += bits;
            }
        }
        found
    }

    /// Consecutive registers that hold some elements, densely packed. They are the tile's own if it has them so.
    pub fn packed(&self, graph: &mut ControlGraph, places: impl IntoIterator<Item = Place>) -> Register {
        let stretches = self.stretches(places);
        let (first, count) = (stretches[0].0, stretches.len() as u32);
        let in_place = |(&(register, at, bits), index): (&(Register, u32, u32), u32)| {
            register == first.word(index) && at == 0 && (bits == 32 || count == 1)
        };
        // Several registers that are one operand start at an even one.
        if stretches.iter().zip(0..).all(in_place) && (count == 1 || first.offset % 2 == 0) {
            return first.slice(0, count);
        }
        let bits: u32 = stretches.iter().map(|stretch| stretch.2).sum();
        let whole = graph.register(RegisterType::Vector, bits.div_ceil(32));
        let piece =
            |(register, at, bits): (Register, u32, u32)| Piece { value: register.value(DataType::UInt32), at, bits };
        pack(graph, whole, stretches.into_iter().map(piece));
        whole
    }
}

/// Fills registers with pieces, from the low bits of the first.
pub fn pack(graph: &mut ControlGraph, whole: Register, pieces: impl IntoIterator<Item = Piece>) {
    let (mut filled, mut word) = (0, Vec::new());
    for mut piece in pieces {
        while piece.bits > 0 {
            let bits = piece.bits.min(32 - filled % 32);
            word.push(Piece { bits, ..piece.clone() });
            (piece.at, piece.bits, filled) = (piece.at + bits, piece.bits - bits, filled + bits);
            if filled % 32 == 0 {
                graph.push(Operation::Pack(whole.word(filled / 32 - 1), std::mem::take(&mut word)));
            }
        }
    }
    if !word.is_empty() {
        graph.push(Operation::Pack(whole.word(filled / 32), word));
    }
}
