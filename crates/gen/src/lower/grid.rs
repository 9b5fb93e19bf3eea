//! Which tiles, and which of their steps along K, each workgroup takes.

use super::epilogue::Epilogue;
use super::problem::Contraction;
use super::product::Product;
use super::{Builder, pipeline, stream_k, sums};
use crate::error::Result;
use crate::expression::Kind;
use crate::{Command, DataType, Expr, StreamK};

/// The tiles that cover the results.
pub struct Tiles {
    extent: [u32; 2],
    counts: [Expr; 2],
    pub total: Expr,
}

impl Tiles {
    /// Each tile has `threads` work-items, or if that is more, so many `steps`.
    pub fn new(b: &mut Builder<'_>, extent: [u32; 2], threads: u32, steps: &Expr) -> Self {
        let counts = [0, 1].map(|axis| b.problem.sizes[axis].div_ceil(extent[axis]));
        let wide = counts[0].convert(DataType::UInt64) * counts[1].convert(DataType::UInt64);
        let most = Expr::from(Command::MAX_SIZE) / steps.max(threads.div_ceil(4));
        let limit = format!("the problem must be smaller: it has too many tiles of {}x{}", extent[0], extent[1]);
        b.requirements.push((wide.at_most(most), limit));
        Self { extent, total: &counts[0] * &counts[1], counts }
    }

    /// The first row and column of a tile.
    pub fn corner(&self, b: &mut Builder<'_>, tile: &Expr) -> [Expr; 2] {
        let (axis, group) = b.tuning.workgroup_mapping.map_or((0, None), |(axis, group)| (axis as usize, Some(group)));
        let (own, other) = (&self.counts[axis], &self.counts[1 - axis]);
        let mut place = match group {
            None => [tile % own, tile / own],
            Some(group) => {
                let per_group = other * group;
                let (first, within, last_group) = (tile / &per_group * group, tile % per_group, own % group);
                let whole = (&first + group).at_most(own);
                let along = whole.select(&within % group, &within % &last_group);
                [first + along, whole.select(&within / group, &within / last_group)]
            }
        };
        place.swap(0, axis);
        b.control.note("the tile's corner");
        [0, 1].map(|axis| b.control.variable(&place[axis] * self.extent[axis], Command::MAX_SIZE).0)
    }
}

/// This workgroup's index among `count`. The hardware deals them round the chiplets; remapped, each has a run of them.
pub fn workgroup(b: &mut Builder<'_>, count: &Expr) -> Expr {
    let index = Expr::index(Kind::Workgroup, Command::MAX_SIZE);
    let Some(chiplets) = b.tuning.chiplets else { return index };
    let chiplet = &index % chiplets;
    b.control.note("remap across the chiplets");
    b.control
        .variable(&chiplet * (count / chiplets) + chiplet.min(count % chiplets) + index / chiplets, Command::MAX_SIZE)
        .0
}

/// A contraction and what follows it.
pub struct Job {
    pub product: Product,
    pub tiles: Tiles,
    /// The steps of a tile. Even an empty K has one.
    pub steps: Expr,
    depth: Expr,
}

impl Job {
    /// Lowers it, and gives the number of workgroups and their size.
    pub fn lower(b: &mut Builder<'_>, contraction: &Contraction) -> Result<(Expr, u32)> {
        let product = Product::new(b, contraction)?;
        let ([m, n, k], threads) = (product.tiling.tile, product.tiling.threads);
        let steps = contraction.depth.div_ceil(k).max(1_u32);
        let shared = b.tuning.stream_k != StreamK::None;
        let tiles = Tiles::new(b, [m, n], threads, &if shared { steps.clone() } else { 1_u32.into() });
        let job = Self { product, tiles, steps, depth: contraction.depth.clone() };
        if shared {
            return Ok((stream_k::lower(b, &job)?, threads));
        }
        let corner = b.stage("find the tile", |b| {
            let tile = workgroup(b, &job.tiles.total);
            job.tiles.corner(b, &tile)
        });
        job.accumulate(b, &corner, &0_u32.into(), &job.steps)?;
        job.finish(b, &corner)?;
        Ok((job.tiles.total, threads))
    }

    /// Sums a tile's steps from `first` to `end`.
    pub fn accumulate(&self, b: &mut Builder<'_>, corner: &[Expr; 2], first: &Expr, end: &Expr) -> Result<()> {
        let whole_end = pipeline::whole_steps(&self.product, &self.depth).min(end).max(first);
        b.stage("", |b| self.product.clear(&mut b.control));
        b.when(first.less_than(&whole_end), "the steps that need no masks", |b| {
            pipeline::main_loop(b, &self.product, corner, first, &(&whole_end - first))
        })?;
        b.when(whole_end.less_than(end), "the steps at the end of K", |b| {
            pipeline::edge_loop(b, &self.product, corner, &self.depth, whole_end.clone(), end.clone());
        });
        Ok(())
    }

    /// Makes the results from a tile's sums.
    pub fn finish(&self, b: &mut Builder<'_>, corner: &[Expr; 2]) -> Result<()> {
        let tiling = &self.product.tiling;
        let epilogue = Epilogue::new(b, corner, [tiling.tile[0], tiling.tile[1]], tiling.threads)?;
        sums::deal(b, &self.product, &epilogue)
    }
}
