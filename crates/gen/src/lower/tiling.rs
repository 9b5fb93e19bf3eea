//! How a workgroup's tile of a contraction is shared among waves, instructions and lanes.
//!
//! Along each side a wave repeats the instruction. Repeats are interleaved in groups, so that a lane's rows in
//! neighbouring repeats are neighbours in memory, and one wide access serves them all.

use wavetank_isa::Transposition;

use super::atom::{Atom, Groups};
use super::problem::Contraction;
use crate::error::{Result, require};
use crate::expression::{Kind, gcd};
use crate::graph::{CoordinateGraph, ElementId};
use crate::target::Gpu;
use crate::{Expr, MemoryType, Tuning};

/// The most instructions that a step may have, which bounds the kernel's size.
const MAX_MULTIPLIES: u32 = 4096;

/// M or N.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub waves: u32,
    pub repeats: u32,
    pub interleave: u32,
    /// The transposing load by which its factor leaves LDS.
    pub transposing: Option<(&'static str, Transposition)>,
    /// The instruction's size.
    size: u32,
    /// Dimensions: a row of the instruction, and of the tile.
    index: ElementId,
    pub row: ElementId,
}

impl Edge {
    /// The distance from a lane's first row to the one that is `rows` further on in a repeat of the instruction.
    pub fn offset(&self, repeat: u32, rows: u32) -> u32 {
        (repeat / self.interleave * self.size + rows) * self.interleave + repeat % self.interleave
    }
}

pub struct Tiling {
    pub atom: Atom,
    pub tile: [u32; 3],
    pub edges: [Edge; 2],
    pub threads: u32,
    pub lanes: u32,
    /// So many consecutive instructions along K take turns in runs of `run`, so that a lane's runs lie together.
    pub turns: u32,
    run: u32,
    /// The instructions along K whose factors are read together: a slice.
    pub slice: u32,
    /// The rows of the sums.
    pub rows: Groups,
    /// Dimensions.
    work_item: ElementId,
    pub wave: ElementId,
    lane: ElementId,
    /// The two digits of a lane: its column, and its group.
    digits: [ElementId; 2],
}

/// The entry of `table` that `index` picks, where each bit of the index adds a constant.
pub fn by_bits(index: &Expr, table: impl Fn(usize) -> u32, entries: usize) -> Expr {
    let entries = entries as u32;
    if (0..entries.ilog2()).all(|bit| table(1 << bit) == table(1) << bit) {
        return index % entries * if entries > 1 { table(1) } else { 0 };
    }
    (0..entries.ilog2()).fold(0_u32.into(), |sum: Expr, bit| sum + index / (1_u32 << bit) % 2_u32 * table(1 << bit))
}

impl Tiling {
    pub fn new(gpu: &Gpu, contraction: &Contraction, tuning: &Tuning, graph: &mut CoordinateGraph) -> Result<Self> {
        let atom = super::choose::atom(gpu, contraction, tuning)?;
        let (tile, waves) = (tuning.tile.map(|size| size.unwrap_or(0)), tuning.waves.map(|count| count.unwrap_or(1)));
        let threads = waves[0] * waves[1] * gpu.lanes;
        require!(threads <= 1024, Limit, "a workgroup has at most 1024 work-items, not {threads}");
        let mut counts = [0; 3];
        for (axis, name) in ["M", "N", "K"].into_iter().enumerate() {
            let (size, waves) = (atom.shape[axis], waves.get(axis).copied().unwrap_or(1));
            let by = if axis < 2 { format!("{waves} waves of {size}") } else { format!("instructions of {size}") };
            require!(tile[axis] % (size * waves) == 0, Limit, "{} along {name} does not divide among {by}", tile[axis]);
            counts[axis] = tile[axis] / (size * waves);
        }
        let multiplies: u32 = counts.iter().product();
        require!(
            multiplies <= MAX_MULTIPLIES,
            Limit,
            "a wave has at most {MAX_MULTIPLIES} multiplies a step, not {multiplies}"
        );

        let bits = contraction.operands.types.map(|factor| factor.bits());
        let along_k = [0, 1].map(|side| contraction.sides[side].data.axes[1] == Some(1));
        let items = atom.depths(gpu, 0)[0].len() as u32;
        let (run, most_turns) = match contraction.operands.scales {
            Some((_, block)) if tuning.swizzle_scales == Some(true) && atom.scale_depths(gpu, block).len() > 1 => {
                (block, 4)
            }
            _ if atom.is_mixed() => (atom.shape[2], 1),
            // FMAs have many repeats, each with registers for all of a slice.
            _ if atom.mnemonic.is_none() => {
                let per_turn = (counts[0] * bits[0] + counts[1] * bits[1]) / 32;
                (1, if along_k == [false; 2] { 1 } else { (48 / per_turn.max(1)).clamp(2, 128 / bits[0].max(bits[1])) })
            }
            _ => (items, (128 / (items * bits[0])).max(1)),
        };
        let turns = gcd(counts[2], 1 << most_turns.ilog2());
        let slice = if atom.is_mixed() { 1 } else { turns };

        let work_item = graph.dimension("work-item", threads);
        let [lane, wave] = graph.split(work_item, [("lane", gpu.lanes), ("wave", waves[0] * waves[1])]);
        let digits = graph.split(lane, [("column", atom.shape[1]), ("group", gpu.lanes / atom.shape[1])]);
        let wave_digits = graph.split(wave, [("wave along M", waves[0]), ("wave along N", waves[1])]);
        let rows = atom.rows(gpu);
        let mut edge = |side: usize| {
            let (repeats, route) = (counts[side], tuning.route_of(contraction.sides[side].factor.tensor));
            let staged = matches!(route.memory, MemoryType::WAVE_LDS | MemoryType::WAVE_Direct2LDS);
            let transposing = transposing_load(gpu, bits[side]).filter(|(_, dealt)| {
                staged && !along_k[side] && atom.mnemonic.is_some() && (items * slice).is_multiple_of(dealt.items())
            });
            let wanted = match along_k[side] {
                _ if transposing.is_some() => 1,
                false => 128 / bits[side].next_power_of_two(),
                // The result is stored along M.
                true if side == 0 && rows[0].get(1) != Some(&1) => 4,
                true => 1,
            };
            let (interleave, size, name) = (gcd(repeats, wanted), atom.shape[side], ["M", "N"][side]);
            require!(
                along_k[side] || transposing.is_some() || interleave * bits[side] % 8 == 0,
                Limit,
                "{}-bit elements that lie along {name} need a multiple of {} instructions a wave along it, not {repeats}",
                bits[side],
                8 / gcd(bits[side], 8)
            );
            let inner = graph.dimension(&format!("neighbouring repeat along {name}"), interleave);
            let index = graph.dimension(&format!("{name} in an instruction"), size);
            let outer = graph.dimension(&format!("repeat along {name}"), repeats / interleave);
            let row = graph.join(&format!("{name} in the tile"), &[inner, index, outer, wave_digits[side]]);
            Ok(Edge { waves: waves[side], repeats, interleave, transposing, size, index, row })
        };
        let edges = [edge(0)?, edge(1)?];
        Ok(Self {
            atom,
            tile,
            edges,
            threads,
            lanes: gpu.lanes,
            turns,
            run,
            slice,
            rows,
            work_item,
            wave,
            lane,
            digits,
        })
    }

    pub fn work_item(&self) -> Expr {
        Expr::index(Kind::WorkItem, self.threads - 1)
    }

    /// The instructions along K in a step.
    pub fn steps(&self) -> u32 {
        self.tile[2] / self.atom.shape[2]
    }

    /// The place along K in the tile of what instruction `step` has at `depth`.
    pub fn depth(&self, step: u32, depth: u32) -> u32 {
        let (turns, run) = (self.turns, self.run);
        step / turns * turns * self.atom.shape[2] + (depth / run * turns + step % turns) * run + depth % run
    }

    /// A dimension's index in this work-item.
    pub fn index(&self, graph: &CoordinateGraph, dimension: ElementId) -> Expr {
        graph.index(dimension, &[(self.work_item, self.work_item())])
    }

    pub fn lane(&self, graph: &CoordinateGraph) -> Expr {
        self.index(graph, self.lane)
    }

    /// The row of the tile at a row of the instruction, in this wave's first repeat.
    pub fn row(&self, graph: &CoordinateGraph, side: usize, index: Expr) -> Expr {
        graph.index(self.edges[side].row, &[(self.work_item, self.work_item()), (self.edges[side].index, index)])
    }

    /// The first row and depth of a factor that `lane` of this wave holds.
    pub fn factor_base(&self, graph: &CoordinateGraph, side: usize, depths: &Groups, lane: Expr) -> [Expr; 2] {
        let given = [(self.lane, lane)];
        let [column, group] = self.digits.map(|digit| graph.index(digit, &given));
        let depth = by_bits(&group, |group| self.depth(0, depths[group][0]), depths.len());
        [self.row(graph, side, if self.atom.mnemonic.is_none() && side == 0 { group } else { column }), depth]
    }

    /// The first row and column of the sums that this lane holds.
    pub fn result_base(&self, graph: &CoordinateGraph) -> [Expr; 2] {
        let [column, group] = self.digits.map(|digit| self.index(graph, digit));
        [self.row(graph, 0, by_bits(&group, |group| self.rows[group][0], self.rows.len())), self.row(graph, 1, column)]
    }
}

fn transposing_load(gpu: &Gpu, bits: u32) -> Option<(&'static str, Transposition)> {
    let spellings = match bits {
        16 => "ds_read_b64_tr_b16|ds_load_tr16_b128",
        8 => "ds_read_b64_tr_b8|ds_load_tr8_b64",
        4 => "ds_read_b64_tr_b4|ds_load_tr4_b64",
        _ => return None,
    };
    let mnemonic = gpu.spell(spellings).ok()?;
    Some((mnemonic, Transposition::of(mnemonic)?))
}
