//! Hands the registers from one unit to the next: in host registers within a loop, and otherwise at home.

use rustc_hash::FxHashMap;

use super::liveness::{Live, Scalars};
use super::path::{Held, Path};
use super::program::{Instruction, Next, mask_dwords};
use super::shape::{Bases, ScalarShape, Shapes};
use super::uses::Use;
use crate::exec::Transfer;
use crate::jit::ir::{Affine, Class, Id, Integer, Op, Width};
use crate::jit::x86::Bank;
use crate::uop::Uop;
use crate::wave::{Sreg, Vreg, Wave};

/// What one host register can carry over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Part {
    /// One dword or two.
    Scalars(Sreg, u8),
    Base(Vreg, usize),
    Chunk(Vreg, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Register {
    Scalar(Sreg),
    Vector(Vreg),
}

/// An innermost loop, or all that is in no loop. Within one, a part keeps its host register.
pub struct Zone {
    is_loop: bool,
    /// The registers that it uses, the busiest first.
    ranking: Vec<Register>,
    /// The first registers of the pairs that it uses.
    pairs: Scalars,
    /// How many general and vector registers may carry parts over.
    room: [usize; 2],
    taken: [usize; 2],
    pins: FxHashMap<Part, u8>,
}

impl Zone {
    pub fn new<'a>(instructions: impl Iterator<Item = &'a Instruction>, is_loop: bool, wide: bool) -> Self {
        let (mut counts, mut pairs) = (FxHashMap::<Register, usize>::default(), Scalars::EMPTY);
        let mut room = [8, if wide { 24 } else { 10 }];
        for instruction in instructions {
            for used in &instruction.uses {
                let mut count = |register| *counts.entry(register).or_default() += 1;
                match *used {
                    Use::ReadScalar(first, dwords) | Use::WriteScalar(first, dwords) => {
                        (0..dwords).for_each(|dword| count(Register::Scalar(first.plus(dword))));
                        pairs.set(first.0, u8::from(dwords == 2 && first.0 % 2 == 0), true);
                    }
                    Use::ReadVector(first, dwords) | Use::WriteVector(first, dwords, _) => {
                        (0..dwords).for_each(|dword| count(Register::Vector(first.plus(dword))));
                    }
                }
            }
            // No host register survives a barrier, and few survive a call.
            if is_loop && matches!(instruction.next, Next::Barrier { .. }) {
                room = [0; 2];
            } else if is_loop && instruction.uops.iter().any(needs_interpreter) {
                room = [room[0].min(4), 0];
            }
        }
        let mut ranking: Vec<_> = counts.keys().copied().collect();
        ranking.sort_by_key(|register| (std::cmp::Reverse(counts[register]), *register));
        Self { is_loop, ranking, pairs, room, taken: [0; 2], pins: FxHashMap::default() }
    }

    /// Forgets which part has which register.
    pub fn reset(&mut self) {
        (self.taken, self.pins) = Default::default();
    }

    fn pin(&mut self, part: Part, wide: bool) -> Option<(Part, u8)> {
        let bank = if let Part::Chunk(..) = part { Bank::Vector } else { Bank::General };
        let taken = &mut self.taken[bank as usize];
        if !self.pins.contains_key(&part) && *taken < self.room[bank as usize] {
            self.pins.insert(part, bank.registers(wide)[*taken]);
            *taken += 1;
        }
        Some((part, *self.pins.get(&part)?))
    }
}

fn needs_interpreter(uop: &Uop) -> bool {
    match uop {
        Uop::Vector(uop) => !uop.op.vectorised,
        Uop::Memory(uop) => matches!(uop.transfer, Transfer::Atomic { .. } | Transfer::Load { coherent: true }),
        _ => matches!(uop, Uop::Matrix(_) | Uop::System(_)),
    }
}

#[derive(Clone)]
pub struct Boundary {
    pub shapes: Shapes,
    live: Live,
    pairs: Scalars,
    pins: Vec<(Part, u8)>,
}

impl Boundary {
    pub fn at_home(shapes: Shapes, live: Live) -> Self {
        Self { shapes, live, pairs: Scalars::EMPTY, pins: Vec::new() }
    }

    /// The same shapes, with nothing in host registers.
    pub fn unpinned(&self) -> Self {
        Self { pins: Vec::new(), ..self.clone() }
    }

    /// Outside loops, only what `path` would have to store goes in a host register.
    pub fn in_zone(shapes: Shapes, live: Live, zone: &mut Zone, path: &Path) -> Self {
        let mut this = Self { pairs: zone.pairs, ..Self::at_home(shapes, live) };
        let (is_full, wide) = (this.shapes.exec_is_full(mask_dwords(path.wave_size)), path.graph.lanes > 8);
        if !zone.is_loop {
            zone.reset();
        }
        for index in 0..zone.ranking.len() {
            let (parts, is_new): (Vec<Part>, _) = match zone.ranking[index] {
                Register::Scalar(register) => (
                    this.scalar_part(register).into_iter().collect(),
                    path.scalars.get(&register).map(|held| !held.stored),
                ),
                Register::Vector(register) if live.has_vector(register, is_full) => {
                    let parts = match this.shapes.vectors.get(&register).map(|shape| shape.bases) {
                        None => path.chunks().map(|chunk| Part::Chunk(register, chunk)).collect(),
                        Some(Bases::None) => Vec::new(),
                        Some(Bases::One) => vec![Part::Base(register, 0)],
                        Some(Bases::Several) => path.chunks().map(|chunk| Part::Base(register, chunk)).collect(),
                    };
                    (parts, path.vectors.get(&register).map(|held| !held.stored))
                }
                Register::Vector(_) => continue,
            };
            let is_wanted = zone.is_loop || is_new == Some(true);
            for part in parts.into_iter().filter(|_| is_wanted) {
                if this.pin_of(part).is_none() {
                    this.pins.extend(zone.pin(part, wide));
                }
            }
        }
        this
    }

    fn pin_of(&self, part: Part) -> Option<u8> {
        self.pins.iter().find(|pin| pin.0 == part).map(|pin| pin.1)
    }

    /// The part that carries a scalar over, if one must.
    fn scalar_part(&self, register: Sreg) -> Option<Part> {
        let is_carried = |register: Sreg| {
            self.live.scalars.contains(register.0)
                && register.constant().is_none()
                && !matches!(self.shapes.scalars.get(&register), Some(ScalarShape::Constant(_)))
        };
        let first = Sreg(register.0 & !1);
        let is_pair = self.pairs.contains(first.0) && is_carried(first) && is_carried(first.plus(1));
        is_carried(register).then_some(if is_pair { Part::Scalars(first, 2) } else { Part::Scalars(register, 1) })
    }

    /// Leaves the registers as the next unit expects them, and gives those that go in host registers.
    pub fn hand_over(&self, path: &mut Path) -> Vec<(u8, Id)> {
        let is_full = self.shapes.exec_is_full(mask_dwords(path.wave_size));
        // Everything is read before anything is written.
        let outputs = self.pins.iter().map(|&(part, register)| (register, self.value(path, part))).collect();
        let vectors: Vec<_> = path.vectors.iter().map(|(&register, held)| (register, held.stored)).collect();
        for (register, stored) in vectors.into_iter().filter(|&(register, _)| self.live.has_vector(register, is_full)) {
            let bases = self.shapes.vectors.get(&register).map(|shape| shape.bases);
            for chunk in path.chunks() {
                let (part, bytes) = match bases {
                    None if !stored => (Part::Chunk(register, chunk), 4 * path.graph.lanes as u8),
                    Some(Bases::Several) => (Part::Base(register, chunk), 4),
                    Some(Bases::One) if chunk == 0 => (Part::Base(register, chunk), 4),
                    _ => continue,
                };
                if self.pin_of(part).is_none() {
                    let value = self.value(path, part);
                    path.put(path.home(register, chunk), bytes, value);
                }
            }
        }
        for register in path.scalars.keys().copied().collect::<Vec<_>>() {
            if let Some(part @ Part::Scalars(first, dwords)) = self.scalar_part(register)
                && self.pin_of(part).is_none()
            {
                path.store_scalars(first, dwords);
            }
        }
        outputs
    }

    fn value(&self, path: &mut Path, part: Part) -> Id {
        match part {
            Part::Scalars(first, dwords) => path.scalars(first, dwords),
            Part::Chunk(register, chunk) => path.vector(register)[chunk],
            Part::Base(register, chunk) => {
                let value = path.vector(register)[chunk];
                let first = self.shapes.vectors[&register].offsets[chunk * path.graph.lanes];
                let zero = path.graph.word(0);
                let lane = path.graph.lane(&[value], zero);
                path.graph.scalar_with(Integer::Add, Width::W32, lane, first.wrapping_neg().into())
            }
        }
    }

    /// Gives a new path the registers that `hand_over` left.
    pub fn take_over(&self, path: &mut Path) {
        path.diverged = self.shapes.diverged;
        let possible = |register: Sreg| match self.shapes.scalars.get(&register) {
            _ if register == Sreg::SCC => 1,
            shape => u64::from(shape.map_or(u32::MAX, |shape| shape.possible())),
        };
        let pinned =
            self.pins.iter().filter_map(|pin| if let Part::Scalars(first, _) = pin.0 { Some(first) } else { None });
        for register in pinned.chain(self.shapes.scalars.keys().copied()) {
            match (self.shapes.scalars.get(&register), self.scalar_part(register)) {
                _ if path.scalars.contains_key(&register) => {}
                (Some(&ScalarShape::Constant(constant)), _) => {
                    path.scalars.insert(register, Held { value: path.graph.word(constant.into()), stored: false });
                }
                (_, Some(part @ Part::Scalars(first, 2))) => {
                    let possible = possible(first) | possible(first.plus(1)) << 32;
                    let pair = self.scalar(path, part, Wave::scalar_offset(first), 8, possible);
                    path.hold_pair(first, pair, self.pin_of(part).is_none());
                }
                (_, Some(part)) => {
                    let value = self.scalar(path, part, Wave::scalar_offset(register), 4, possible(register));
                    path.scalars.insert(register, Held { value, stored: self.pin_of(part).is_none() });
                }
                (_, None) => {}
            }
        }
        for (&register, shape) in &self.shapes.vectors {
            let mut base = path.graph.word(0);
            let value = path.each_chunk(|path, chunk| {
                if shape.bases == Bases::Several || shape.bases == Bases::One && chunk == 0 {
                    base = self.scalar(
                        path,
                        Part::Base(register, chunk),
                        path.home(register, chunk),
                        4,
                        shape.possible.into(),
                    );
                }
                let offsets = path.graph.each_lane(|lane| shape.offsets[chunk * path.graph.lanes + lane]);
                path.graph.spread(Affine { base, offsets })
            });
            path.vectors.insert(register, Held { value, stored: false });
        }
        for &(part, _) in &self.pins {
            let Part::Chunk(register, _) = part else { continue };
            if !path.vectors.contains_key(&register) {
                let value = path.each_chunk(|path, chunk| match self.pin_of(Part::Chunk(register, chunk)) {
                    Some(pin) => path.graph.unique(Op::Param(Class::Vector, pin), &[], u64::MAX),
                    None => path.get(path.home(register, chunk), 4 * path.graph.lanes as u8, u64::MAX),
                });
                path.vectors.insert(register, Held { value, stored: false });
            }
        }
    }

    fn scalar(&self, path: &mut Path, part: Part, home: i32, bytes: u8, possible: u64) -> Id {
        match self.pin_of(part) {
            Some(pin) => path.graph.unique(Op::Param(Class::Scalar, pin), &[], possible),
            None => path.get(home, bytes, possible),
        }
    }
}
