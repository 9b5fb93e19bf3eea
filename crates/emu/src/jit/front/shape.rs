//! What is known of the registers where one unit ends and another begins.

use std::collections::BTreeMap;

use super::liveness::Live;
use super::path::Path;
use crate::jit::ir::{Integer, Width, possible_result};
use crate::wave::{Sreg, Vreg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarShape {
    Constant(u32),
    /// No other bits are set.
    Within(u32),
}

impl ScalarShape {
    pub fn possible(self) -> u32 {
        let (Self::Constant(bits) | Self::Within(bits)) = self;
        bits
    }
}

/// How many scalars an affine register takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bases {
    None,
    One,
    /// One for each host vector.
    Several,
}

/// Each lane is a base plus a constant. Only the bases are kept: at home, each in the first lane that it serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VectorShape {
    pub offsets: Vec<u32>,
    pub bases: Bases,
    /// The bits that may be set in a base.
    pub possible: u32,
}

/// Of a register that is not listed, nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shapes {
    pub scalars: BTreeMap<Sreg, ScalarShape>,
    pub vectors: BTreeMap<Vreg, VectorShape>,
    /// See [`Path::diverged`].
    pub diverged: bool,
}

/// Keeps only the alignment of what has changed, so that a counter settles at once.
fn loosen(old: u32, new: u32, patient: bool) -> u32 {
    match new & !old {
        0 => old,
        _ if patient => u32::MAX << (old | new).trailing_zeros(),
        _ => u32::MAX,
    }
}

impl VectorShape {
    /// Makes it hold for another register too. `lanes` is the size of a host vector.
    fn widen(&mut self, other: &Self, lanes: usize, patient: bool) -> bool {
        let distances = other.offsets.iter().zip(&self.offsets).map(|(new, old)| new.wrapping_sub(*old));
        let distances: Vec<u32> = distances.collect();
        if distances.chunks(lanes).any(|chunk| chunk.iter().any(|&distance| distance != chunk[0])) {
            return false;
        }
        let needed = match distances.iter().all(|&distance| distance == distances[0]) {
            true if distances[0] == 0 => Bases::None,
            true => Bases::One,
            false => Bases::Several,
        };
        let moved =
            |&distance: &u32| possible_result(Integer::Add, Width::W32, other.possible.into(), distance.into(), None);
        let possible = distances.iter().step_by(lanes).map(moved).fold(0, |all, bits| all | bits as u32);
        (self.bases, self.possible) =
            (self.bases.max(other.bases).max(needed), loosen(self.possible, possible, patient));
        true
    }
}

impl Shapes {
    pub fn of(path: &mut Path, live: &Live) -> Self {
        let mut shapes = Self { diverged: path.diverged, ..Self::default() };
        for (&register, held) in path.scalars.iter().filter(|(register, _)| live.scalars.contains(register.0)) {
            let possible = path.graph.possible(held.value) as u32;
            if path.graph.as_word(held.value).is_some() {
                shapes.scalars.insert(register, ScalarShape::Constant(possible));
            } else if possible != u32::MAX && register != Sreg::SCC {
                shapes.scalars.insert(register, ScalarShape::Within(possible));
            }
        }
        let (is_full, chunks, graph) = (path.exec_is_full(), path.chunks(), &mut path.graph);
        for (&register, held) in path.vectors.iter().filter(|(register, _)| live.has_vector(**register, is_full)) {
            let parts: Option<Vec<_>> = held.value[chunks.clone()].iter().map(|&id| graph.affine(id)).collect();
            let Some(parts) = parts else { continue };
            let possible = parts.iter().fold(0, |all, part| all | graph.possible(part.base) as u32);
            let bases = match parts.iter().all(|part| part.base == parts[0].base) {
                true if possible == 0 => Bases::None,
                true => Bases::One,
                false => Bases::Several,
            };
            let offsets = parts.iter().flat_map(|part| &part.offsets[..graph.lanes]).copied().collect();
            shapes.vectors.insert(register, VectorShape { offsets, bases, possible });
        }
        shapes
    }

    /// Makes these hold wherever `other` does. Unless `patient`, what changes loses its alignment too.
    pub fn widen(&mut self, other: &Self, lanes: usize, patient: bool) {
        self.diverged |= other.diverged;
        self.scalars.retain(|register, shape| {
            let Some(other) = other.scalars.get(register) else { return false };
            if shape != other {
                *shape = ScalarShape::Within(loosen(shape.possible(), other.possible(), patient));
            }
            *shape != ScalarShape::Within(u32::MAX) && (*register != Sreg::SCC || shape == other)
        });
        self.vectors.retain(|register, shape| {
            other.vectors.get(register).is_some_and(|other| shape.widen(other, lanes, patient))
        });
    }

    pub fn exec_is_full(&self, dwords: u8) -> bool {
        (0..dwords).all(|half| self.scalars.get(&Sreg::EXEC.plus(half)) == Some(&ScalarShape::Constant(u32::MAX)))
    }
}
