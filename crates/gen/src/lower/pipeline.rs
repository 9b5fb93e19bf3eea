//! The steps along K: a pipelined loop over those that need no masks, and a small, slow one over the rest.
//!
//! With prefetch, step `k` is
//!
//! ```text
//! multiply each slice but the last, and read the next from LDS
//! barrier                   only if the buffer that is filled next is the one that was read
//! fill a buffer             write tile k + 1 from registers and load them again, or start a transfer
//! barrier                   tile k + 1 is there
//! multiply the last slice, and read the first of tile k + 1
//! ```
//!
//! and the scheduler spreads the accesses among the multiplies. Loads that would run past the last step repeat it.

use std::rc::Rc;

use wavetank_isa::wait::{Counter, Wait};

use super::Builder;
use super::feed::Feed;
use super::product::Product;
use super::staging::{Carrier, Staging};
use super::tile::Tile;
use super::window::Window;
use crate::error::{Result, require};
use crate::expression::gcd;
use crate::graph::{ControlGraph, Operation, Register};
use crate::{Command, Expr};

/// The most steps in one pass of the main loop.
const MAX_UNROLL: u32 = 6;

/// How many steps, from the first, lie wholly inside both factors.
pub fn whole_steps(product: &Product, depth: &Expr) -> Expr {
    // Where a line ends inside a vector, the load runs on into the next lines, so the last ones must go the slow way.
    let margin = |feed: &Feed| {
        let (rows, vector) = (&feed.source.sizes[0], feed.widest_load());
        let lines = rows.less_than(vector).select(vector, 1_u32);
        let byte_aligned = (vector * feed.source.bits).is_multiple_of(8);
        (rows % vector).equals(0_u32).and(byte_aligned).select(0_u32, lines * feed.block)
    };
    let across = product.feeds.iter().filter(|feed| feed.source.axes[0] == Some(1));
    let margin = across.map(margin).fold(0_u32.into(), |most: Expr, margin| most.max(margin));
    (depth.max(&margin) - margin) / product.tiling.tile[2]
}

fn corner_of(feed: &Feed, corner: &[Expr; 2], step: &Expr) -> [Expr; 2] {
    [corner[feed.side].clone(), step * feed.extent[1]]
}

/// A feed in the main loop.
struct Supply<'a> {
    feed: &'a Feed,
    /// A window, or for the tensor data mover its descriptor.
    origin: Result<Window, Register>,
    address: Register,
    /// How many steps ahead it loads.
    ahead: u32,
    /// For each step in flight: the registers that stage it, or the operands of each span.
    staged: Vec<Vec<Register>>,
    loaded: Vec<Vec<Rc<Tile>>>,
    /// The operands that were last read from LDS, and those that cross from one step to the next.
    current: Option<Rc<Tile>>,
    carried: Option<Rc<Tile>>,
}

struct Pipeline<'a> {
    product: &'a Product,
    supplies: Vec<Supply<'a>>,
    prefetch: bool,
    /// The steps that are left, this one included.
    left: Expr,
}

/// Adds `count` whole steps, from `first`, to the sums of the tile at `corner`.
pub fn main_loop(b: &mut Builder<'_>, product: &Product, corner: &[Expr; 2], first: &Expr, count: &Expr) -> Result<()> {
    let (gpu, tuning, graph) = (b.gpu, b.tuning, &mut b.control);
    let (prefetch, steps) = (tuning.prefetch.unwrap_or(0), product.tiling.steps());
    let (left, left_register) = graph.variable(count, Command::MAX_SIZE);
    let supply = |feed| {
        let (feed, at): (&Feed, _) = (feed, corner_of(feed, corner, first));
        graph.note(format!("where {} starts", feed.name));
        let (origin, address) = match &feed.staging {
            Some(staging) if staging.carrier == Carrier::TensorMover => {
                let (descriptor, address) = staging.tensor_descriptor(graph, feed, &at);
                (Err(descriptor), address)
            }
            _ => {
                let window = feed.source.window(graph, gpu, &at, feed.extent, &true.into());
                let address = window.pointer.slice(0, 2);
                (Ok(window), address)
            }
        };
        let (mut staged, mut loaded) = (Vec::new(), Vec::new());
        let ahead = match &feed.staging {
            Some(staging) if staging.carrier == Carrier::Registers => {
                staged = (0..prefetch.max(1)).map(|_| staging.registers(graph)).collect();
                prefetch + 1
            }
            Some(staging) => staging.buffers,
            None => {
                // One set is loaded while the other is multiplied.
                let sets = if prefetch == 0 || feed.is_scale && !tuning.prefetch_scales { 0 } else { prefetch.max(2) };
                let mut spans = || {
                    (0..steps)
                        .step_by(feed.span as usize)
                        .map(|step| feed.tile(graph, &product.tiling, step).into())
                        .collect()
                };
                loaded = (0..sets.max(1)).map(|_| spans()).collect();
                sets
            }
        };
        let carries = feed.staging.is_some() && prefetch > 0 && tuning.prefetch_lds;
        let carried = carries.then(|| feed.tile(graph, &product.tiling, 0).into());
        let ahead = if prefetch == 0 { 0 } else { ahead };
        Supply { feed, origin, address, ahead, staged, loaded, current: None, carried }
    };
    let mut pipeline =
        Pipeline { product, supplies: product.feeds.iter().map(supply).collect(), prefetch: prefetch > 0, left };

    let periods = pipeline.supplies.iter().flat_map(|supply| {
        [
            supply.staged.len() as u32,
            supply.loaded.len() as u32,
            supply.feed.staging.as_ref().map_or(1, |staging| staging.buffers),
        ]
    });
    let unroll = periods.filter(|&period| period > 0).fold(1, |unroll, period| unroll / gcd(unroll, period) * period);
    require!(
        unroll <= MAX_UNROLL,
        Limit,
        "these buffers repeat only after {unroll} steps, and a loop has at most {MAX_UNROLL}"
    );
    b.steps_per_pass = unroll;

    if pipeline.prefetch {
        pipeline.prologue(graph);
    }
    let more = !pipeline.left.equals(0_u32);
    graph.nest(Operation::Loop { again: more.clone(), main: true }, |graph| {
        for phase in 0..unroll {
            pipeline.step(graph, phase);
            graph.note("count the steps");
            graph.assign(left_register, &pipeline.left - 1_u32);
            if phase + 1 < unroll {
                graph.push(Operation::Break(!more.clone()));
            }
        }
    });
    if pipeline.prefetch {
        pipeline.barrier(graph, "LDS is free, once the loads past the end have landed", Some(0));
    }
    Ok(())
}

impl Supply<'_> {
    fn carrier(&self) -> Option<(&Staging, Carrier)> {
        self.feed.staging.as_ref().map(|staging| (staging, staging.carrier))
    }

    fn transfers(&self) -> bool {
        self.carrier().is_some_and(|(_, carrier)| carrier != Carrier::Registers)
    }

    /// Loads tile number `tile` of a pass, which is `ahead` steps after the current one. If `writes`, the registers that
    /// stage it first give an earlier tile to LDS.
    fn load(&self, graph: &mut ControlGraph, tile: u32, ahead: u32, left: &Expr, writes: bool) {
        let feed = self.feed;
        match (&self.origin, self.carrier()) {
            (Ok(window), None) => {
                self.loaded[tile as usize % self.loaded.len()].iter().for_each(|span| feed.load(graph, window, span));
            }
            (Ok(window), Some((staging, Carrier::Registers))) => {
                let sets = self.staged.len() as u32;
                for (&register, round) in self.staged[(tile % sets) as usize].iter().zip(0..) {
                    if writes {
                        staging.write(graph, feed, &round.into(), (tile - sets) % staging.buffers, register);
                    }
                    staging.load(graph, feed, window, round, register);
                }
            }
            (Ok(window), Some((staging, _))) => staging.transfer(graph, feed, window, tile % staging.buffers),
            (Err(descriptor), staging) => {
                staging.inspect(|(staging, _)| staging.move_tensor(graph, feed, *descriptor, tile % staging.buffers));
            }
        }
        graph.note(format!("{} moves along K, unless it ends there", feed.name));
        let distance = feed.source.distance(1, feed.extent[1]);
        graph.push(Operation::Advance(self.address, left.greater_than(ahead + 1).select(distance, 0_u32)));
    }

    /// The instructions that load a step and that `counter` counts.
    fn loads(&self, counter: Counter) -> u32 {
        match self.carrier() {
            Some((staging, _)) => staging.loads() * u32::from(staging.counter == counter),
            None => {
                self.loaded[0].iter().map(|span| span.parts.len() as u32).sum::<u32>()
                    * u32::from(counter == Counter::Load)
            }
        }
    }
}

impl Pipeline<'_> {
    fn prologue(&mut self, graph: &mut ControlGraph) {
        // In the order of the loop, so that its waits count the same loads on the first pass as on the others.
        let most = self.supplies.iter().map(|supply| supply.ahead).max().unwrap_or(0);
        for before in (1..=most).rev() {
            for supply in self.in_order_of_loading().filter(|supply| supply.ahead >= before) {
                let tile = supply.ahead - before;
                supply.load(graph, tile, tile, &self.left, before == 1);
            }
        }
        self.barrier(graph, "the first tile is in LDS", Some(0));
        self.read_carried(graph, 0);
    }

    /// Transfers come last among those for LDS, so a wait for them can count whole steps of loads.
    fn in_order_of_loading(&self) -> impl Iterator<Item = &Supply<'_>> {
        let rank = |supply: &Supply<'_>| if supply.carrier().is_none() { 2 } else { u32::from(supply.transfers()) };
        (0..3).flat_map(move |wanted| self.supplies.iter().filter(move |supply| rank(supply) == wanted))
    }

    /// A barrier, if anything goes through LDS. It waits for the transfers of all but so many steps, if that is given.
    fn barrier(&self, graph: &mut ControlGraph, why: &str, steps_in_flight: Option<u32>) {
        let mut wait = Wait::default();
        for (staging, _) in self.supplies.iter().filter(|supply| supply.transfers()).filter_map(Supply::carrier) {
            let loads: u32 = self.supplies.iter().map(|supply| supply.loads(staging.counter)).sum();
            if let Some(steps) = steps_in_flight {
                wait = wait.until(staging.counter, (steps * loads).min(62) as u8);
            }
        }
        if self.supplies.iter().any(|supply| supply.carrier().is_some()) {
            graph.note(why);
            graph.push(Operation::Barrier(wait));
        }
    }

    fn read_carried(&mut self, graph: &mut ControlGraph, phase: u32) {
        for supply in &self.supplies {
            if let (Some(tile), Some((staging, _))) = (&supply.carried, supply.carrier()) {
                supply.feed.read(graph, staging, tile, phase % staging.buffers, &0_u32.into());
            }
        }
    }

    /// Makes the operands of instruction `step` current.
    fn read(&mut self, graph: &mut ControlGraph, phase: u32, step: u32) {
        for supply in self.supplies.iter_mut().filter(|supply| step.is_multiple_of(supply.feed.span)) {
            let feed = supply.feed;
            supply.current = Some(match (&feed.staging, &supply.carried) {
                (None, _) => {
                    Rc::clone(&supply.loaded[phase as usize % supply.loaded.len()][(step / feed.span) as usize])
                }
                (_, Some(carried)) if step == 0 => Rc::clone(carried),
                (Some(staging), _) => {
                    let tile = feed.tile(graph, &self.product.tiling, step);
                    feed.read(graph, staging, &tile, phase % staging.buffers, &0_u32.into());
                    tile.into()
                }
            });
        }
    }

    fn multiply(&self, graph: &mut ControlGraph, step: u32) {
        let tiles: Vec<_> = self.supplies.iter().filter_map(|supply| supply.current.clone()).collect();
        self.product.multiply(graph, step, &mut |_, feed, _, _| Rc::clone(&tiles[feed]));
    }

    fn step(&mut self, graph: &mut ControlGraph, phase: u32) {
        for supply in self.in_order_of_loading().filter(|supply| supply.ahead == 0) {
            supply.load(graph, phase, 0, &self.left, false);
        }
        if !self.prefetch {
            for (supply, (staging, _)) in self.supplies.iter().filter_map(|supply| Some((supply, supply.carrier()?))) {
                for (&register, round) in supply.staged.iter().flatten().zip(0_u32..) {
                    staging.write(graph, supply.feed, &round.into(), 0, register);
                }
            }
            self.barrier(graph, "the tile is in LDS", Some(0));
        }
        let (slice, last) = (self.product.tiling.slice, self.product.tiling.steps() - self.product.tiling.slice);
        self.read(graph, phase, 0);
        for step in (0..last).step_by(slice as usize) {
            self.multiply(graph, step);
            self.read(graph, phase, step + slice);
        }
        let refills = |supply: &Supply<'_>| {
            supply.transfers() || supply.carrier().is_some_and(|(staging, _)| staging.buffers == 1)
        };
        if self.supplies.iter().any(refills) {
            self.barrier(graph, "all waves have read the tile", None);
        }
        if self.prefetch {
            for supply in self.in_order_of_loading().filter(|supply| supply.carrier().is_some()) {
                supply.load(graph, phase + supply.ahead, supply.ahead, &self.left, true);
            }
            let in_flight =
                self.supplies.iter().filter(|supply| supply.transfers()).map(|supply| supply.ahead - 1).min();
            self.barrier(graph, "the next tile is in LDS", in_flight);
        }
        self.multiply(graph, last);
        self.read_carried(graph, phase + 1);
        for supply in self.supplies.iter().filter(|supply| supply.carrier().is_none() && supply.ahead > 0) {
            supply.load(graph, phase + supply.ahead, supply.ahead, &self.left, false);
        }
    }
}

/// Adds the steps from `first` to `end`, of which there is at least one, with zeros for all that is outside the factors.
pub fn edge_loop(b: &mut Builder<'_>, product: &Product, corner: &[Expr; 2], depth: &Expr, first: Expr, end: Expr) {
    let (gpu, tiling, feeds) = (b.gpu, &product.tiling, &product.feeds);
    let barrier = |graph: &mut ControlGraph, why: &str| {
        graph.note(why);
        if feeds.iter().any(|feed| feed.staging.is_some()) {
            graph.push(Operation::Barrier(Wait::default()));
        }
    };
    b.control.repeat(first, end, Command::MAX_SIZE / tiling.tile[2], |graph, step| {
        let mut window = |feed: &Feed| {
            graph.note(format!("where {} starts", feed.name));
            feed.source.window(graph, gpu, &corner_of(feed, corner, step), feed.extent, &true.into())
        };
        let windows: Vec<_> = feeds.iter().map(&mut window).collect();
        for (feed, window) in feeds.iter().zip(&windows) {
            feed.staging.iter().for_each(|staging| staging.fill_masked(graph, feed, window));
        }
        barrier(graph, "the tile is in LDS");
        let stride = tiling.turns * tiling.atom.shape[2];
        let count = graph.keep((depth - step * tiling.tile[2]).min(tiling.tile[2]).div_ceil(stride));
        graph.repeat(0_u32.into(), count, tiling.tile[2] / stride - 1, |graph, index| {
            let (depth, mut current) = (index * stride, vec![None; feeds.len()]);
            for step in (0..tiling.turns).step_by(tiling.slice as usize) {
                for (feed, current) in feeds.iter().zip(&mut current).filter(|(feed, _)| step % feed.span == 0) {
                    *current = feed.staging.as_ref().map(|staging| {
                        let tile = feed.tile(graph, tiling, step);
                        feed.read(graph, staging, &tile, 0, &depth);
                        Rc::new(tile)
                    });
                }
                product.multiply(graph, step, &mut |graph, index, repeat, step| {
                    current[index].clone().unwrap_or_else(|| {
                        let places: Vec<_> = feeds[index].places(tiling, repeat, step).collect();
                        graph
                            .stage("", |graph| feeds[index].load_masked(graph, &windows[index], &places, &depth).into())
                    })
                });
            }
        });
        barrier(graph, "all waves have read the tile");
    });
}
