//! A unit under construction, and the wave's registers at its end so far.
//!
//! A register is at home, in the wave, until something reads or writes it. From then on it is a node for each of its
//! host vectors.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use wavetank_isa::WaveSize;

use super::address::Provenance;
use super::division::Divisions;
use super::liveness::Live;
use super::program::mask_dwords;
use crate::jit::ir::{Effect, Graph, Id, Label, Limit, Op};
use crate::wave::{Sreg, Vreg, Wave};

/// The most host vectors in a register.
pub const CHUNKS: usize = 8;

/// The host vectors of a register. Those beyond the wave's are `Id::NONE`.
pub type Chunks = [Id; CHUNKS];

#[derive(Clone, Copy)]
pub struct Held<T> {
    pub value: T,
    /// The wave holds it too.
    pub stored: bool,
}

/// The registers that differ from what the wave holds.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub scalars: Vec<(Sreg, Id)>,
    pub vectors: Vec<(Vreg, Chunks)>,
}

pub struct Path {
    pub label: Label,
    pub graph: Graph,
    pub effects: Vec<(u32, Effect)>,
    pub overdue: Option<Label>,
    pub wave_size: WaveSize,
    pub scalars: BTreeMap<Sreg, Held<Id>>,
    pub vectors: BTreeMap<Vreg, Held<Chunks>>,
    /// EXEC has been found not to be full, and no lane has become active since.
    pub diverged: bool,
    /// The guard, among the effects, that checks the addresses around each value, and whether it is for stores.
    pub ranges: FxHashMap<(Id, Option<Limit>, bool), usize>,
    pub provenance: Provenance,
    pub divisions: Divisions,
    /// What the instruction under way has overwritten.
    old_scalars: Vec<(Sreg, Option<Held<Id>>)>,
    old_vectors: Vec<(Vreg, Option<Held<Chunks>>)>,
}

impl Path {
    pub fn new(label: Label, lanes: usize, wave_size: WaveSize) -> Self {
        let (effects, scalars, vectors, ranges, provenance, divisions, old_scalars, old_vectors) = Default::default();
        let (graph, overdue, diverged) = (Graph::new(lanes), None, false);
        Self {
            label,
            graph,
            effects,
            overdue,
            wave_size,
            scalars,
            vectors,
            diverged,
            ranges,
            provenance,
            divisions,
            old_scalars,
            old_vectors,
        }
    }

    pub fn chunks(&self) -> Range<usize> {
        0..self.wave_size.lanes() as usize / self.graph.lanes
    }

    pub fn each_chunk(&mut self, mut make: impl FnMut(&mut Self, usize) -> Id) -> Chunks {
        let chunks = self.chunks();
        std::array::from_fn(|chunk| if chunks.contains(&chunk) { make(self, chunk) } else { Id::NONE })
    }

    pub fn effect(&mut self, effect: Effect) {
        self.effects.push((self.graph.nodes.len() as u32, effect));
    }

    pub fn get(&mut self, offset: i32, bytes: u8, possible: u64) -> Id {
        let id = self.graph.unique(Op::Get { offset, bytes }, &[], possible);
        self.effect(Effect::Define(id));
        id
    }

    pub fn put(&mut self, offset: i32, bytes: u8, value: Id) {
        self.effect(Effect::Put { offset, bytes, value });
    }

    pub fn scalar(&mut self, register: Sreg) -> Id {
        if let Some(constant) = register.constant() {
            return self.graph.word(constant.into());
        } else if let Some(held) = self.scalars.get(&register) {
            return held.value;
        }
        let value = self.get(Wave::scalar_offset(register), 4, if register == Sreg::SCC { 1 } else { u32::MAX.into() });
        self.scalars.insert(register, Held { value, stored: true });
        value
    }

    /// One dword or two.
    pub fn scalars(&mut self, first: Sreg, dwords: u8) -> Id {
        let halves = [first, first.plus(1)];
        if dwords < 2 {
            return self.scalar(first);
        } else if halves.iter().all(|half| half.constant().is_none() && !self.scalars.contains_key(half)) {
            let pair = self.get(Wave::scalar_offset(first), 8, u64::MAX);
            self.hold_pair(first, pair, true);
        }
        let [low, high] = halves.map(|half| self.scalar(half));
        self.graph.concat(low, high, 32)
    }

    pub fn hold_pair(&mut self, first: Sreg, pair: Id, stored: bool) {
        let halves = [(first, self.graph.low(pair)), (first.plus(1), self.graph.high(pair))];
        self.scalars.extend(halves.map(|(register, value)| (register, Held { value, stored })));
    }

    pub fn mask(&mut self, register: Sreg) -> Id {
        self.scalars(register, mask_dwords(self.wave_size))
    }

    pub fn truths(&mut self, mask: Sreg, chunk: usize) -> Id {
        let mask = self.mask(mask);
        self.graph.truths(mask, (chunk * self.graph.lanes) as u8)
    }

    /// All the wave's lanes.
    pub fn full_mask(&self) -> u64 {
        u64::MAX >> (64 - self.wave_size.lanes())
    }

    pub fn exec_is_full(&self) -> bool {
        let is_ones = |half| self.scalars.get(&Sreg::EXEC.plus(half)).and_then(|held| self.graph.as_word(held.value));
        (0..mask_dwords(self.wave_size)).all(|half| is_ones(half) == Some(u32::MAX.into()))
    }

    /// Writes none, one or two dwords.
    pub fn set_scalars(&mut self, first: Sreg, dwords: u8, value: Id) {
        for half in (0..dwords).filter(|_| first != Sreg::SINK) {
            let value = if half == 0 { self.graph.low(value) } else { self.graph.high(value) };
            let old = self.scalars.insert(first.plus(half), Held { value, stored: false });
            self.old_scalars.push((first.plus(half), old));
        }
    }

    pub fn set_mask(&mut self, register: Sreg, value: Id) {
        self.set_scalars(register, mask_dwords(self.wave_size), value);
    }

    /// Where one host vector of a register lies in the wave.
    pub fn home(&self, register: Vreg, chunk: usize) -> i32 {
        Wave::vector_offset(register, self.wave_size) + (4 * chunk * self.graph.lanes) as i32
    }

    fn chunk_bytes(&self) -> u8 {
        4 * self.graph.lanes as u8
    }

    pub fn vector(&mut self, register: Vreg) -> Chunks {
        if let Some(held) = self.vectors.get(&register) {
            return held.value;
        }
        let value = self.each_chunk(|path, chunk| match register {
            Vreg::ZERO => path.graph.uniform(0),
            Vreg::LANE => path.graph.vector(path.graph.each_lane(|lane| (chunk * path.graph.lanes + lane) as u32)),
            _ => path.get(path.home(register, chunk), path.chunk_bytes(), u64::MAX),
        });
        self.vectors.insert(register, Held { value, stored: true });
        value
    }

    pub fn set_vector(&mut self, register: Vreg, value: Chunks) {
        let old = self.vectors.insert(register, Held { value, stored: false });
        self.old_vectors.push((register, old));
    }

    /// Brings scalars home, in pairs where it can, since the interpreter reads them so.
    pub fn store_scalars(&mut self, first: Sreg, count: u8) {
        let is_new = |path: &Self, index: u8| {
            index < count && path.scalars.get(&first.plus(index)).is_some_and(|held| !held.stored)
        };
        for index in 0..count {
            let dwords = u8::from(is_new(self, index)) + u8::from(index % 2 == 0 && is_new(self, index + 1));
            if is_new(self, index) {
                let value = self.scalars(first.plus(index), dwords);
                self.put(Wave::scalar_offset(first.plus(index)), 4 * dwords, value);
                for half in index..index + dwords {
                    self.scalars.entry(first.plus(half)).and_modify(|held| held.stored = true);
                }
            }
        }
    }

    /// Brings a vector home. From then on it is read from there, unless it is affine.
    pub fn store_vector(&mut self, register: Vreg) {
        let Some(Held { value, stored }) = self.vectors.remove(&register) else { return };
        for chunk in self.chunks().filter(|_| !stored) {
            self.put(self.home(register, chunk), self.chunk_bytes(), value[chunk]);
        }
        if self.chunks().all(|chunk| self.graph.is_affine(value[chunk])) {
            self.vectors.insert(register, Held { value, stored: true });
        }
    }

    /// Forgets the temporaries of an instruction, and what it overwrote.
    pub fn retire(&mut self) {
        self.scalars.split_off(&Sreg::TEMPORARY);
        while let Some(entry) = self.vectors.first_entry().filter(|entry| *entry.key() < Vreg::VGPR) {
            entry.remove();
        }
        self.old_scalars.clear();
        self.old_vectors.clear();
    }

    /// The live registers as they were before the instruction under way.
    pub fn snapshot(&self, live: &Live, exec_was_full: bool) -> Snapshot {
        fn before<K: Copy + PartialEq, T: Copy>(
            now: &BTreeMap<K, Held<T>>,
            old: &[(K, Option<Held<T>>)],
            is_live: impl Fn(K) -> bool,
        ) -> Vec<(K, T)> {
            let earlier = |(&key, &held): (&K, &Held<T>)| {
                let held = old.iter().find(|entry| entry.0 == key).map_or(Some(held), |entry| entry.1)?;
                (!held.stored && is_live(key)).then_some((key, held.value))
            };
            now.iter().filter_map(earlier).collect()
        }
        Snapshot {
            scalars: before(&self.scalars, &self.old_scalars, |register| live.scalars.contains(register.0)),
            vectors: before(&self.vectors, &self.old_vectors, |register| live.has_vector(register, exec_was_full)),
        }
    }
}
