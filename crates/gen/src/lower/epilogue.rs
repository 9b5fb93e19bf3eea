//! The element-wise part of a command: loads, expressions, assertions and stores, on whichever elements a lane has.

use super::Builder;
use super::grid::{self, Tiles};
use super::scalarize::{Scalarizer, words_of};
use super::tile::{Tile, alignment, pack};
use super::window::{Guard, Window};
use crate::command::Input;
use crate::error::Result;
use crate::expression::Kind;
use crate::graph::{LayoutType, MemoryDirection, MemoryKind, Operation, Piece, Register, RegisterType};
use crate::{AssertOpKind, DataType, Expr, MemoryType, PointerType, SeedMode, Tensor};

/// Some of a lane's elements.
pub struct Batch {
    /// The lane's own place in the tile, and the elements' distances from it.
    pub base: [Expr; 2],
    pub items: Vec<[u32; 2]>,
    /// Their sums, if the command has a contraction.
    pub sums: Vec<Register>,
}

/// Lowers a batch.
pub type Emit<'a> = dyn FnMut(&mut Builder<'_>, &Batch) -> Result<()> + 'a;

/// A tensor, and whether it is one number for the scalar unit to load.
type Load = (Tensor, Window, bool);

pub struct Epilogue {
    corner: [Expr; 2],
    extent: [u32; 2],
    threads: u32,
    /// A window for each input that is a load, and for each store.
    loads: Vec<Option<Load>>,
    stores: Vec<Window>,
}

/// Lowers a command that has no contraction, and gives the number of workgroups and their size.
pub fn elementwise(b: &mut Builder<'_>) -> Result<(Expr, u32)> {
    const THREADS: u32 = 256;
    let (command, matrix) = (b.problem.command, b.problem.axes[1].is_some());
    let widest = command.tensors.iter().map(|tensor| tensor.data_type.bits()).max().unwrap_or(32);
    let (vector, columns) = ((128 / widest.max(16)).max(1), if matrix { 4 } else { 1 });
    let graph = &mut b.coordinates;
    let (work_item, item) = (graph.dimension("work-item", THREADS), graph.dimension("item", vector));
    let [along, column] = graph.split(work_item, [("work-item along a line", THREADS / columns), ("line", columns)]);
    let row = graph.join("element of a line", &[item, along]);
    let base = [row, column].map(|axis| graph.index(axis, &[(work_item, Expr::index(Kind::WorkItem, THREADS - 1))]));
    let tensor = |graph: &mut crate::graph::CoordinateGraph, from: &[_], tensor| {
        graph.flow(from, command.name_of(tensor), MemoryType::Global, LayoutType::None)
    };
    let loads = command.inputs.iter().zip(&b.problem.used).filter_map(|input| match input {
        (Input::Load(loaded, _), true) => Some(tensor(graph, &[], *loaded)),
        _ => None,
    });
    let loads: Vec<_> = loads.collect();
    let elements = graph.flow(&loads, "elements", MemoryType::VGPR, LayoutType::None);
    graph.spans(elements, &[row, column]);
    command.stores.iter().for_each(|&(stored, _)| _ = tensor(graph, &[elements], stored));

    let extent = [vector * THREADS / columns, columns];
    let tiles = Tiles::new(b, extent, THREADS, &1_u32.into());
    let corner = b.stage("find the tile", |b| {
        let tile = grid::workgroup(b, &tiles.total);
        tiles.corner(b, &tile)
    });
    let batch = Batch { base, items: (0..vector).map(|item| [item, 0]).collect(), sums: Vec::new() };
    Epilogue::new(b, &corner, extent, THREADS)?.emit(b, |b, emit| emit(b, &batch))?;
    Ok((tiles.total, THREADS))
}

impl Epilogue {
    pub fn new(b: &mut Builder<'_>, corner: &[Expr; 2], extent: [u32; 2], threads: u32) -> Result<Self> {
        let problem = b.problem;
        let mut window = |tensor: Tensor, readable: &Expr| -> Result<Window> {
            let source = problem.source(tensor)?;
            let requirements = problem.requirements(tensor, &source, source.order(&extent)[0]);
            // The stride of a tensor that may not be read is not checked on the host: a wrong one is only a wrong address.
            let always = readable.constant() == Some(1);
            b.requirements.extend(requirements.into_iter().map(|(holds, words)| {
                let stride_unset =
                    problem.command.tensors[tensor.0].stride.map(|stride| problem.command.parameter(stride));
                (stride_unset.filter(|_| !always).map_or(holds.clone(), |stride| holds.or(stride.equals(0_u32))), words)
            }));
            let readable = Scalarizer::new(&[]).components(readable)?[0].any_lane();
            b.control.note(format!("where {} starts", problem.command.name_of(tensor)));
            Ok(b.control.stage("", |graph| source.window(graph, b.gpu, corner, extent, &readable)))
        };
        let loads = problem.command.inputs.iter().zip(&problem.used).map(|input| match input {
            (Input::Load(tensor, readable), true) => {
                let window = window(*tensor, readable)?;
                // A scalar load takes whole dwords, and no descriptor can turn it off.
                let whole = window.source.bits >= 32 && readable.constant() == Some(1);
                let is_scalar = whole && window.source.axes == [None; 2];
                Ok(Some((*tensor, window, is_scalar)))
            }
            _ => Ok(None),
        });
        let loads = loads.collect::<Result<_>>()?;
        let stores = problem.command.stores.iter().map(|store| window(store.0, &true.into())).collect::<Result<_>>()?;
        Ok(Self { corner: corner.clone(), extent, threads, loads, stores })
    }

    /// Lowers the batches that `each` gives, twice: for a tile with all its rows, and element by element for the others.
    pub fn emit(
        &self,
        b: &mut Builder<'_>,
        each: impl Fn(&mut Builder<'_>, &mut Emit<'_>) -> Result<()>,
    ) -> Result<()> {
        let whole = |axis: usize| (&self.corner[axis] + self.extent[axis]).at_most(&b.problem.sizes[axis]);
        // Global instructions have no descriptor to drop an access, so they need a tile that is whole both ways.
        let global = b
            .problem
            .command
            .stores
            .iter()
            .any(|store| b.tuning.route_of(store.0).pointer == PointerType::PointerGlobal);
        let (inner, columns) = if global { (whole(0).and(whole(1)), Guard::None) } else { (whole(0), Guard::Mask) };
        let versions = [
            (inner.clone(), "results, in a tile with all its rows", [Guard::None, columns]),
            (!inner, "results, in a tile at the edge", [Guard::Mask; 2]),
        ];
        for (condition, title, guards) in versions {
            let mut drawn = 0;
            b.when(condition, title, |b| {
                each(b, &mut |b, batch| {
                    drawn += batch.items.len() as u32;
                    self.batch(b, batch, guards, drawn - batch.items.len() as u32)
                })
            })?;
        }
        Ok(())
    }

    fn batch(&self, b: &mut Builder<'_>, batch: &Batch, guards: [Guard; 2], drawn: u32) -> Result<()> {
        let command = b.problem.command;
        let mut tiles = Vec::new();
        for load in &self.loads {
            tiles.push(load.as_ref().map(|(tensor, window, is_scalar)| {
                b.control.note(format!("{} from memory", command.name_of(*tensor)));
                let (mut tile, base) = plan(b, window, batch, guards);
                let kind = if *is_scalar { MemoryKind::Scalar } else { MemoryKind::Buffer };
                for part in &mut tile.parts {
                    if *is_scalar {
                        part.register = b.control.register(RegisterType::Scalar, part.register.count);
                    }
                    b.control.access_memory(window.access(MemoryDirection::Load, kind, &base, part, guards));
                }
                tile
            }));
        }
        let checks = if b.tuning.assertions == AssertOpKind::NoOp { &[] } else { &command.assertions[..] };
        let mut failures = vec![Expr::from(false); checks.len()];
        let mut results = vec![Vec::new(); command.stores.len()];
        for (index, item) in batch.items.iter().enumerate() {
            let place = |axis: usize| &self.corner[axis] + &batch.base[axis] + item[axis];
            let input = |((input, load), tile): ((&Input, &Option<Load>), &Option<Tile>)| match (input, load, tile) {
                (_, Some((tensor, window, _)), Some(tile)) => {
                    Ok(element(tile, window.source.order(item), command.tensors[tensor.0].data_type))
                }
                (Input::Contraction(_), ..) => {
                    Ok(batch.sums.get(index).map(|sum| sum.value(DataType::Float)).into_iter().collect())
                }
                (Input::Index(axis), ..) => Ok(vec![place(usize::from(b.problem.axes[1] == Some(*axis)))]),
                (Input::Random(seed, mode), ..) => {
                    let seed = Scalarizer::new(&[]).components(seed)?;
                    Ok(vec![self.random(&seed[0], *mode, drawn + index as u32)])
                }
                _ => Ok(Vec::new()),
            };
            let inputs = command.inputs.iter().zip(&self.loads).zip(&tiles).zip(&b.problem.used);
            let inputs: Vec<_> =
                inputs.map(|(each, &used)| if used { input(each) } else { Ok(Vec::new()) }).collect::<Result<_>>()?;
            let mut scalarizer = Scalarizer::new(&inputs);
            for ((_, value), results) in command.stores.iter().zip(&mut results) {
                results.push(scalarizer.components(value)?.to_vec());
            }
            for ((holds, _), failure) in checks.iter().zip(&mut failures) {
                let inside = place(0).less_than(&b.problem.sizes[0]).and(place(1).less_than(&b.problem.sizes[1]));
                *failure = failure.or((!scalarizer.components(holds)?[0].clone()).and(inside));
            }
        }
        for ((_, message), failure) in checks.iter().zip(failures) {
            b.control.when(failure.any_lane(), "", |graph| graph.push(Operation::Trap(message.clone())));
        }
        for (((tensor, _), window), values) in command.stores.iter().zip(&self.stores).zip(results) {
            store(b, *tensor, window, batch, guards, values);
        }
        Ok(())
    }

    /// The `count`th number of a work-item's sequence: a Weyl sequence, from a hashed start, through MurmurHash3's mix.
    fn random(&self, seed: &Expr, mode: SeedMode, count: u32) -> Expr {
        let mix = |mut state: Expr| {
            state = (&state ^ (&state >> 16_u32)) * 0x85eb_ca6b_u32;
            state = (&state ^ (&state >> 13_u32)) * 0xc2b2_ae35_u32;
            &state ^ (&state >> 16_u32)
        };
        let work_item = Expr::leaf(Kind::Workgroup, DataType::UInt32) * self.threads
            + Expr::index(Kind::WorkItem, self.threads - 1);
        let start = if mode == SeedMode::PerThread { seed + work_item } else { seed.clone() };
        mix(mix(start) + (count + 1).wrapping_mul(0x9e37_79b9))
    }
}

/// Registers for a batch's elements of a tensor, and the lane's base. Along a masked axis each element goes alone.
fn plan(b: &mut Builder<'_>, window: &Window, batch: &Batch, guards: [Guard; 2]) -> (Tile, [Expr; 2]) {
    let (source, base) = (&window.source, window.source.base(&batch.base));
    let masked = source.axes[1].is_some_and(|axis| guards[axis] == Guard::Mask);
    let widest = if masked { source.bits / 8 } else { alignment(&base[1]) };
    (Tile::new(&mut b.control, &source.places(&batch.items), source.bits, widest, false), base)
}

/// The components of a loaded element.
fn element(tile: &Tile, place: [u32; 2], data_type: DataType) -> Vec<Expr> {
    let stretches = tile.stretches([place]);
    let (component, count) = data_type.components();
    if component == DataType::Double {
        return stretches.iter().step_by(2).map(|word| word.0.slice(0, 2).value(component)).collect();
    }
    let words: Vec<_> = stretches.iter().map(|&(register, at, _)| register.value(DataType::UInt32) >> at).collect();
    match (component, &words[..]) {
        (DataType::Bool, [word]) => vec![!(word & 0xff_u32).equals(0_u32)],
        (_, [word]) if count > 1 => (0..count).map(|index| word >> (index * component.bits())).collect(),
        (DataType::Float | DataType::Int32, _) => words.iter().map(|word| word.retype(component)).collect(),
        _ => words,
    }
}

fn store(
    b: &mut Builder<'_>,
    tensor: Tensor,
    window: &Window,
    batch: &Batch,
    guards: [Guard; 2],
    values: Vec<Vec<Expr>>,
) {
    let (command, (tile, base)) = (b.problem.command, plan(b, window, batch, guards));
    let bits = command.tensors[tensor.0].data_type.components().0.bits().min(32);
    let mut values: Vec<_> = window.source.places(&batch.items).into_iter().zip(values).collect();
    values.sort_by_key(|value| value.0);
    let mut pieces =
        values.iter().flat_map(|value| &value.1).flat_map(words_of).map(|value| Piece { value, at: 0, bits });
    let global = guards == [Guard::None; 2] && b.tuning.route_of(tensor).pointer == PointerType::PointerGlobal;
    let kind = if global { MemoryKind::Global } else { MemoryKind::Buffer };
    b.control.note(format!("{} to memory", command.name_of(tensor)));
    for part in &tile.parts {
        pack(&mut b.control, part.register, pieces.by_ref().take((8 * part.bytes / bits) as usize));
        b.control.access_memory(window.access(MemoryDirection::Store, kind, &base, part, guards));
    }
}
