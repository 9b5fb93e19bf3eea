//! Handing a contraction's sums to the epilogue: as the lanes hold them, or regrouped through LDS for wider stores.

use wavetank_isa::wait::Wait;

use super::Builder;
use super::epilogue::{Batch, Epilogue};
use super::product::Product;
use super::tile::{Tile, WIDEST, alignment};
use super::window::local;
use crate::error::{Result, require};
use crate::expression::gcd;
use crate::graph::{LayoutType, MemoryDirection, NaryArgument, Operation, Register};
use crate::{DataType, Error, Expr, MemoryType, StreamK};

/// The most elements whose loads and stores are made together.
const BATCH: usize = 8;

pub fn deal(b: &mut Builder<'_>, product: &Product, epilogue: &Epilogue) -> Result<()> {
    let result = b.problem.command.stores[0].0;
    let (name, memory) = (b.problem.command.name_of(result), b.tuning.route_of(result).memory);
    let sums: Vec<_> = b.coordinates.operand(NaryArgument::DEST).into_iter().collect();
    let grouped = b.coordinates.flow(&sums, &format!("{name} in registers"), memory, LayoutType::None);
    b.coordinates.flow(&[grouped], name, MemoryType::Global, LayoutType::None);
    let sharers = match memory {
        MemoryType::WAVE | MemoryType::WAVE_FROM_GLOBAL | MemoryType::VGPR => None,
        MemoryType::WAVE_SPLIT => Some(1),
        MemoryType::LDS | MemoryType::WAVE_LDS => Some(product.tiling.edges[0].waves),
        other => return Err(Error::Invalid(format!("`{name}` cannot leave a contraction by the route {other}"))),
    };
    require!(
        sharers.is_none_or(|sharers| sharers == 1) || b.tuning.stream_k == StreamK::None,
        Invalid,
        "Stream-K's waves finish a tile apart, so `{name}` cannot take the route {memory}; WAVE_SPLIT is the nearest"
    );
    let strips = sharers.map(|sharers| Strips::new(b, product, sharers)).transpose()?;
    let base = product.tiling.result_base(&b.coordinates);
    epilogue.emit(b, |b, emit| {
        for repeat in 0..product.tiling.edges[1].repeats {
            let batch = match &strips {
                Some(strips) => strips.regroup(b, product, repeat, &base),
                None => {
                    let at = product.tiling.edges[1].offset(repeat, 0);
                    let (items, sums) = column(product, repeat).into_iter().map(|(row, sum)| ([row, at], sum)).unzip();
                    Batch { base: base.clone(), items, sums }
                }
            };
            for (items, sums) in batch.items.chunks(BATCH).zip(batch.sums.chunks(BATCH)) {
                emit(b, &Batch { base: batch.base.clone(), items: items.to_vec(), sums: sums.to_vec() })?;
            }
        }
        Ok(())
    })
}

/// A lane's sums in one repeat along N, by row.
fn column(product: &Product, repeat: u32) -> Vec<(u32, Register)> {
    let tiling = &product.tiling;
    let mut sums = Vec::new();
    for (sum, row_repeat) in product.sums[repeat as usize].iter().zip(0..) {
        let rows = tiling.rows[0].iter().zip(0..);
        sums.extend(rows.map(|(&row, item)| (tiling.edges[0].offset(row_repeat, row), sum.word(item))));
    }
    sums.sort_by_key(|sum| sum.0);
    sums
}

/// One repeat along N of some waves' sums, in LDS. Its readers lie along M.
struct Strips {
    /// The waves along M that share a strip, and its rows.
    sharers: u32,
    rows: u32,
    /// The sums that a lane reads at once, and the lanes along M.
    vector: u32,
    readers: u32,
    pitch: u32,
}

impl Strips {
    fn new(b: &mut Builder<'_>, product: &Product, sharers: u32) -> Result<Self> {
        let tiling = &product.tiling;
        let (rows, threads, columns) =
            (tiling.tile[0] / tiling.edges[0].waves * sharers, sharers * tiling.lanes, tiling.atom.shape[1]);
        let vector = gcd(4, rows * columns / threads);
        let strips = Self { sharers, rows, vector, readers: gcd(rows / vector, threads), pitch: 4 * rows + WIDEST };
        let lines = threads / strips.readers;
        require!(columns % lines == 0, Limit, "{threads} lanes cannot share {rows}x{columns} sums evenly through LDS");
        b.lds_bytes = b.lds_bytes.max(tiling.threads / threads * columns * strips.pitch);
        b.results_use_lds = true;
        Ok(strips)
    }

    fn regroup(&self, b: &mut Builder<'_>, product: &Product, repeat: u32, base: &[Expr; 2]) -> Batch {
        let tiling = &product.tiling;
        let (columns, threads, edge) = (tiling.atom.shape[1], self.sharers * tiling.lanes, &tiling.edges[1]);
        let start = tiling.work_item() / threads * (columns * self.pitch);
        let barrier = |b: &mut Builder<'_>| {
            if self.sharers > 1 {
                b.control.push(Operation::Barrier(Wait::default()));
            }
        };
        let (own_column, own_row) = (tiling.lane(&b.coordinates) % columns, &base[0] % self.rows);
        let (own, sums) = (&start + own_column * self.pitch + own_row * 4_u32, column(product, repeat));
        let places: Vec<_> = sums.iter().map(|sum| [0, sum.0]).collect();
        let mut sums = sums.into_iter();
        b.control.note("sums to LDS");
        for part in Tile::new(&mut b.control, &places, 32, alignment(&own), false).parts {
            for (word, (_, sum)) in (0..part.register.count).zip(&mut sums) {
                b.control.assign(part.register.word(word), sum.value(DataType::Float));
            }
            b.control.access_memory(local(MemoryDirection::Store, part.register, part.bytes, &own + part.byte));
        }
        barrier(b);

        let reader = tiling.work_item() % threads;
        let (row, line) = (&reader % self.readers * self.vector, &reader / self.readers);
        let rows = (0..self.rows).filter(|row| (row / self.vector).is_multiple_of(self.readers));
        let lines = (0..columns).step_by((threads / self.readers) as usize);
        let places: Vec<_> = lines.flat_map(|line| rows.clone().map(move |row| [line, row])).collect();
        let tile = Tile::new(&mut b.control, &places, 32, 4 * self.vector, false);
        b.control.note("sums from LDS, along M");
        for part in &tile.parts {
            let address = &start + (&line + part.line) * self.pitch + &row * 4_u32 + part.byte;
            b.control.access_memory(local(MemoryDirection::Load, part.register, part.bytes, address));
        }
        barrier(b);
        Batch {
            base: [&base[0] / self.rows * self.rows + row, tiling.row(&b.coordinates, 1, line)],
            items: places.iter().map(|&[line, row]| [row, edge.offset(repeat, line)]).collect(),
            sums: tile.stretches(places).into_iter().map(|stretch| stretch.0).collect(),
        }
    }
}
