//! Stream-K: a fixed grid shares the steps of all tiles evenly, so some tiles are summed in parts.
//!
//! No workgroup waits for another. Each wave leaves its part in the workspace and adds its steps to a counter; the wave
//! that completes the count adds up all the parts, in a fixed order, and makes the results. So the kernel cannot
//! deadlock, however few workgroups are resident, and its sums are the same on every run.

use super::grid::{self, Job};
use super::window::{OUT_OF_RANGE, descriptor};
use super::{Builder, Workspace};
use crate::error::Result;
use crate::graph::{Access, LayoutType, MemoryDirection, MemoryKind, NaryArgument, Operation, Register, RegisterType};
use crate::{Command, DataType, Expr, MemoryType, StreamK};

const MAX: u32 = Command::MAX_SIZE;

/// Gives the number of workgroups.
pub fn lower(b: &mut Builder<'_>, job: &Job) -> Result<Expr> {
    let (count, tiles, steps) = (b.tuning.workgroups.unwrap_or(1), &job.tiles.total, &job.steps);
    let shared_tiles = match b.tuning.stream_k {
        StreamK::TwoTile => (tiles % count + count).min(tiles),
        _ => tiles.clone(),
    };
    let (shared, all) = (&shared_tiles * steps, tiles * steps);
    let share = shared.div_ceil(count).max(1_u32);
    b.steps_of_others = steps - &share % steps;
    let tiling = &job.product.tiling;
    let parts = Parts {
        job,
        counters: (4 * count * tiling.threads / tiling.lanes).next_multiple_of(256),
        bytes: 4 * tiling.tile[0] * tiling.tile[1],
        share,
    };
    // A workgroup's first tile and its last may be parts.
    let bytes = u64::from(parts.counters) + 2 * u64::from(count) * u64::from(parts.bytes);
    b.workspace = Workspace { bytes, zeroed: parts.counters.into() };
    let sums: Vec<_> = b.coordinates.operand(NaryArgument::DEST).into_iter().collect();
    b.coordinates.flow(&sums, "partial sums", MemoryType::Global, LayoutType::SCRATCH);

    let (own, (at, at_register), (end, end_register), (next, next_register)) =
        b.stage("find this share of the steps", |b| {
            let own = grid::workgroup(b, &count.into());
            let (at, end) = (&own * &parts.share, ((&own + 1_u32) * &parts.share).min(&shared));
            let next = &shared + &own * steps;
            (own, b.control.variable(at, MAX), b.control.variable(end, MAX), b.control.variable(next, u32::MAX))
        });
    b.nest(Operation::Loop { again: true.into(), main: false }, |b| {
        b.when(end.at_most(&at), "take a whole tile", |b| {
            b.control.assign(at_register, &next);
            b.control.assign(end_register, (&next + steps).min(&all));
            b.control.assign(next_register, &next + steps * count);
        });
        b.control.push(Operation::Break(end.at_most(&at)));
        let (corner, first, taken) = b.stage("find the tile", |b| {
            let corner = job.tiles.corner(b, &(&at / steps));
            let first = b.control.variable(&at % steps, MAX).0;
            let taken = b.control.variable((steps - &first).min(&end - &at), MAX).0;
            (corner, first, taken)
        });
        job.accumulate(b, &corner, &first, &(&first + &taken))?;
        let (done, done_register) = b.control.variable(&taken, MAX);
        b.when(taken.less_than(steps), "hand over a part of the tile", |b| {
            let start = &at - &first;
            parts.hand_over(b, &own, &start, &taken, done_register);
            b.when(done.equals(steps), "add up the parts", |b| parts.add_up(b, &start));
        });
        b.when(done.equals(steps), "the tile is complete", |b| job.finish(b, &corner))?;
        if b.results_use_lds {
            b.control.note("LDS is free for the next tile");
            b.control.push(Operation::Barrier(Default::default()));
        }
        b.control.assign(at_register, &at + taken);
        Ok(())
    })?;
    Ok(tiles.equals(0_u32).select(0_u32, count))
}

struct Parts<'a> {
    job: &'a Job,
    /// The bytes of the counters, which come first, and of a part.
    counters: u32,
    bytes: u32,
    /// The steps of each workgroup.
    share: Expr,
}

impl Parts<'_> {
    fn pointer(b: &mut Builder<'_>, products: Vec<(Expr, Expr)>) -> Register {
        let pointer = descriptor(&mut b.control, b.gpu, &true.into());
        b.control.push(Operation::Point(pointer.slice(0, 2), b.workspace_address(), products));
        pointer
    }

    /// For each few of the sums: the access to where `workgroup` leaves them, for the tile whose steps begin at `start`.
    fn accesses(
        &self,
        b: &mut Builder<'_>,
        workgroup: &Expr,
        start: &Expr,
        direction: MemoryDirection,
    ) -> Vec<(Vec<Register>, Access)> {
        let slot = workgroup * 2_u32 + (workgroup * &self.share).less_than(start).select(1_u32, 0_u32);
        let pointer = Some(Self::pointer(b, vec![(slot, self.bytes.into()), (self.counters.into(), 1_u32.into())]));
        let (tiling, words): (_, Vec<_>) = (&self.job.product.tiling, self.job.product.words().collect());
        let width = crate::expression::gcd(4, words.len() as u32);
        let access = |(sums, index): (&[Register], u32)| {
            let offset = (tiling.work_item() + index * tiling.threads) * (4 * width);
            let (kind, data) = (MemoryKind::Buffer, Some(b.control.register(RegisterType::Vector, width)));
            (
                sums.to_vec(),
                Access { direction, kind, data, bytes: 4 * width, pointer, offset, lds: None, transposing: None },
            )
        };
        words.chunks(width as usize).zip(0..).map(access).collect()
    }

    /// Leaves this wave's part, and sets `done` to the tile's steps that are now in the workspace.
    fn hand_over(&self, b: &mut Builder<'_>, own: &Expr, start: &Expr, taken: &Expr, done: Register) {
        b.control.note("a part, to the workspace");
        for (sums, access) in self.accesses(b, own, start, MemoryDirection::Store) {
            b.control.stage("", |graph| {
                for (data, (sum, word)) in access.data.iter().cycle().zip(sums.into_iter().zip(0..)) {
                    graph.assign(data.word(word), sum.value(DataType::Float));
                }
                graph.access_memory(access);
            });
        }
        b.control.note("count its steps");
        let tiling = &self.job.product.tiling;
        // The first workgroup of a tile that is in parts is the first of no other such tile.
        let counters = Self::pointer(b, vec![(start / &self.share, (4 * tiling.threads / tiling.lanes).into())]);
        let own_counter = tiling.index(&b.coordinates, tiling.wave) * 4_u32;
        let offset = tiling.lane(&b.coordinates).equals(0_u32).select(own_counter, OUT_OF_RANGE);
        let data = b.control.register(RegisterType::Vector, 1);
        b.control.assign(data, taken);
        b.control.push(Operation::Release);
        b.control.push(Operation::AtomicAdd(data, counters, offset));
        b.control.assign(done, data.value(DataType::UInt32).first_lane() + taken);
    }

    fn add_up(&self, b: &mut Builder<'_>, start: &Expr) {
        b.control.push(Operation::Acquire);
        self.job.product.clear(&mut b.control);
        let end = b.control.variable((start + &self.job.steps - 1_u32) / &self.share + 1_u32, MAX).0;
        let (workgroup, register) = b.control.variable(start / &self.share, MAX);
        b.nest(Operation::Loop { again: workgroup.less_than(end), main: false }, |b| {
            b.control.note("a part, from the workspace");
            for (sums, access) in self.accesses(b, &workgroup, start, MemoryDirection::Load) {
                b.control.stage("", |graph| {
                    let data = access.data;
                    graph.access_memory(access);
                    for (data, (sum, word)) in data.iter().cycle().zip(sums.into_iter().zip(0..)) {
                        graph.assign(sum, sum.value(DataType::Float) + data.word(word).value(DataType::Float));
                    }
                });
            }
            b.control.assign(register, &workgroup + 1_u32);
        });
    }
}
