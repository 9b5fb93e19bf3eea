//! What is known of a kernel's waves when they start, and the code with which one wave becomes the next.
//!
//! Most waves are short, and starting one from the scheduler takes longer than running it. So where a kernel has no
//! barrier, its code goes on with the workgroup's next wave in the same place.

use super::liveness::{Live, Scalars};
use super::path::{Held, Path};
use super::program::{Next, Program, mask_dwords};
use super::shape::{Bases, ScalarShape, Shapes, VectorShape};
use crate::jit::ir::Integer::{Add, Mul};
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Affine, Id, Op, Relation};
use crate::uop::Uop;
use crate::wave::{Sreg, Vreg, Wave};

/// The registers that may hold a work-item's ids.
const AXES: usize = 3;

/// The default knows nothing, and suits code that is reached by a jump.
#[derive(Default)]
pub struct Launch {
    pub(super) shapes: Shapes,
    /// For each wave, the first lane of each register that may hold ids.
    bases: Vec<[u32; AXES]>,
    /// How many of those registers do.
    axes: u16,
    /// The scalars in which the waves differ.
    varying: Scalars,
}

impl Launch {
    /// Learns from `start`, which must do to a wave what the scheduler does to the one with that index.
    pub fn observe(wave: &mut Wave, count: u32, start: impl Fn(&mut Wave, u32)) -> Self {
        const LEFTOVER: u32 = u32::MAX;
        let (mut this, mut first) = (Self::default(), Vec::new());
        let register = |axis: u16| Vreg::VGPR.plus(axis);
        for index in 0..count {
            (0..AXES as u16).for_each(|axis| wave.lanes_mut(register(axis))[0] = LEFTOVER);
            start(wave, index);
            let (lanes, bases) = (wave.lanes(), [0, 1, 2].map(|axis| wave.lanes_mut(register(axis))[0]));
            this.axes = bases.iter().take_while(|&&base| base != LEFTOVER).count() as u16;
            this.bases.push(bases);
            let scalars: Vec<u32> = (0..Sreg::TEMPORARY.0).map(|number| wave.scalar(Sreg(number))).collect();
            if index == 0 {
                first.clone_from(&scalars);
            }
            (0..Sreg::TEMPORARY.0)
                .zip(first.iter().zip(scalars))
                .filter(|(_, (first, now))| **first != *now)
                .for_each(|(number, _)| this.varying.set(number, 1_u8, true));
            for (axis, base) in (0..this.axes).zip(bases) {
                let offsets: Vec<u32> =
                    wave.lanes_mut(register(axis))[..lanes].iter().map(|id| id.wrapping_sub(base)).collect();
                if index == 0 {
                    this.shapes
                        .vectors
                        .insert(register(axis), VectorShape { offsets, bases: Bases::None, possible: 0 });
                } else if this.shapes.vectors.get(&register(axis)).is_some_and(|shape| shape.offsets != offsets) {
                    this.shapes.vectors.remove(&register(axis));
                }
                if let Some(shape) = this.shapes.vectors.get_mut(&register(axis)).filter(|_| base != 0) {
                    (shape.bases, shape.possible) = (Bases::One, shape.possible | base);
                }
            }
        }
        let known = [Sreg::EXEC, Sreg::EXEC.plus(1), Sreg::MODE]
            .into_iter()
            .filter(|register| !this.varying.contains(register.0));
        this.shapes.scalars = known.map(|register| (register, ScalarShape::Constant(wave.scalar(register)))).collect();
        this
    }

    /// The scalars that each wave takes over from the first, if one wave can become the next.
    pub(super) fn inherited(&self, program: &Program, live: &Live) -> Option<Vec<Sreg>> {
        let is_needed = |register: &Sreg| live.scalars.contains(register.0) && register.constant().is_none();
        let unknown = (0..Sreg::TEMPORARY.0)
            .map(Sreg)
            .filter(is_needed)
            .filter(|register| !self.shapes.scalars.contains_key(register));
        let scalars: Vec<Sreg> = unknown.collect();
        let meets = program.instructions.iter().any(|instruction| {
            matches!(instruction.next, Next::Barrier { .. }) || instruction.uops.iter().any(Uop::signals_barrier)
        });
        let has_ids = (0..self.axes).all(|axis| self.shapes.vectors.contains_key(&Vreg::VGPR.plus(axis)));
        let is_alike =
            scalars.len() <= Wave::INHERITED && scalars.iter().all(|register| !self.varying.contains(register.0));
        (self.bases.len() > 1
            && !meets
            && has_ids
            && is_alike
            && self.shapes.exec_is_full(mask_dwords(program.wave_size)))
        .then_some(scalars)
    }

    /// Keeps what later waves need of the first.
    pub(super) fn bequeath(&self, path: &mut Path, inherited: &[Sreg]) {
        for (offset, first, dwords) in places(inherited) {
            let value = path.scalars(first, dwords);
            path.put(offset, 4 * dwords, value);
        }
        let count = path.graph.word(self.bases.len() as u64);
        path.put(Wave::SUCCESSORS, 4, count);
    }

    /// Gives a path that has no registers yet those of the wave whose index is in place.
    pub(super) fn inherit(&self, path: &mut Path, inherited: &[Sreg]) {
        for (offset, first, dwords) in places(inherited) {
            let value =
                path.get(offset, 4 * dwords, if first == Sreg::SCC { 1 } else { u64::MAX >> (64 - 32 * dwords) });
            path.set_scalars(first, dwords, value);
        }
        for (&register, shape) in &self.shapes.scalars {
            let value = path.graph.word(shape.possible().into());
            path.set_scalars(register, 1, value);
        }
        let index = path.get(Wave::INDEX, 4, 63);
        let row = path.graph.scalar_with(Mul, W64, index, size_of::<[u32; AXES]>() as u64);
        let row = path.graph.scalar_with(Add, W64, row, self.bases.as_ptr().expose_provenance() as u64);
        for (axis, (&register, shape)) in (0..).zip(&self.shapes.vectors) {
            let base = match shape.bases {
                Bases::None => path.graph.word(0),
                _ => path.graph.unique(Op::Read { displacement: 4 * axis, bytes: 4 }, &[row], shape.possible.into()),
            };
            let value = path.each_chunk(|path, chunk| {
                let offsets = path.graph.each_lane(|lane| shape.offsets[chunk * path.graph.lanes + lane]);
                path.graph.spread(Affine { base, offsets })
            });
            path.vectors.insert(register, Held { value, stored: false });
        }
        path.retire();
    }
}

/// Where in the wave each inherited register or pair is kept.
fn places(inherited: &[Sreg]) -> impl Iterator<Item = (i32, Sreg, u8)> {
    inherited.chunk_by(|low, high| low.0 % 2 == 0 && *high == low.plus(1)).scan(
        Wave::INHERITANCE,
        |offset, registers| {
            *offset += 4 * registers.len() as i32;
            Some((*offset - 4 * registers.len() as i32, registers[0], registers.len() as u8))
        },
    )
}

/// Whether the workgroup has another wave, after one that has ended.
pub fn has_successor(path: &mut Path) -> Id {
    let (index, count) = (path.get(Wave::INDEX, 4, 63), path.get(Wave::SUCCESSORS, 4, 63));
    let next = path.graph.scalar_with(Add, W32, index, 1);
    path.graph.test(Relation::LtU, W32, next, count)
}

/// Makes the wave the next one.
pub fn succeed(path: &mut Path) {
    let (index, zero) = (path.get(Wave::INDEX, 4, 63), path.graph.word(0));
    let next = path.graph.scalar_with(Add, W32, index, 1);
    path.put(Wave::INDEX, 4, next);
    path.put(Wave::REPEATS, 4, zero);
}
