//! The multiplies of a contraction, and the sums that they keep.

use rustc_hash::FxHashMap;

use super::Builder;
use super::feed::Feed;
use super::problem::Contraction;
use super::scalarize::widen;
use super::tile::{Tile, pack};
use super::tiling::Tiling;
use super::window::descriptor;
use crate::error::{Result, require};
use crate::graph::{
    Access, ControlGraph, LayoutType, MemoryDirection, MemoryKind, Multiply, NaryArgument, Operation, Piece, Register,
    RegisterType, Scale,
};
use crate::{DataType, Expr, MemoryType, ScaleMode};

pub struct Product {
    pub tiling: Tiling,
    pub feeds: Vec<Feed>,
    /// For each repeat along N, those along M.
    pub sums: Vec<Vec<Register>>,
    /// The scales of the factors that have no feed of them.
    fixed_scales: [Option<Register>; 2],
    modifiers: String,
    /// Whether FMAs issue in pairs.
    dual: bool,
}

/// Gives the tile that holds an instruction's operand, for a feed's index, a repeat and a step.
pub type Tiles<'a> = dyn FnMut(&mut ControlGraph, usize, u32, u32) -> std::rc::Rc<Tile> + 'a;

impl Product {
    pub fn new(b: &mut Builder<'_>, contraction: &Contraction) -> Result<Self> {
        let tiling = Tiling::new(b.gpu, contraction, b.tuning, &mut b.coordinates)?;
        let (mut feeds, mut fixed_scales) = (Vec::new(), [None; 2]);
        for (index, side) in contraction.sides.iter().enumerate() {
            feeds.push(Feed::new(b, &tiling, index, side.factor.tensor, &side.data, 1)?);
            let lines = side.data.order(&[tiling.tile[index], tiling.tile[2]])[0];
            b.requirements.extend(b.problem.requirements(side.factor.tensor, &side.data, lines));
        }
        for (index, side) in contraction.sides.iter().enumerate() {
            match (&side.scales, contraction.operands.scales) {
                (Some(scales), _) => {
                    feeds.push(Feed::new(b, &tiling, index, side.factor.scales, scales, side.factor.block)?)
                }
                (None, Some((types, block))) => {
                    let single = (side.factor.mode == ScaleMode::SingleScale).then_some(side.factor.scales);
                    let address =
                        single.map(|tensor| b.problem.command.parameter(b.problem.command.tensors[tensor.0].address));
                    fixed_scales[index] = Some(fixed_scale(b, address, types[index], 32 / block));
                }
                (None, None) => {}
            }
        }

        let (memory, plain) = (b.tuning.accumulators, tiling.atom.mnemonic.is_none());
        let has_agprs = b.gpu.processor.capabilities().agprs;
        let only_agprs = has_agprs && !b.gpu.processor.capabilities().unified_register_file;
        let allowed = if memory == MemoryType::AGPR { has_agprs && !plain } else { plain || !only_agprs };
        require!(
            matches!(memory, MemoryType::AGPR | MemoryType::VGPR),
            Invalid,
            "sums are kept in AGPR or VGPR, not {memory}"
        );
        require!(allowed, Unsupported, "{} cannot keep these sums in {memory}s; use the other kind", b.gpu.processor);
        let file = if memory == MemoryType::AGPR { RegisterType::Accumulator } else { RegisterType::Vector };
        let ([rows, columns], items) = (tiling.edges.map(|edge| edge.repeats), tiling.rows[0].len() as u32);
        let dual = plain && b.gpu.has("v_dual_fmac_f32") && rows % 2 == 0 && columns % 2 == 0;
        let together = if dual { 2 } else { 1 };
        let mut column = || {
            let wholes: Vec<_> = (0..rows / together).map(|_| b.control.register(file, items * together)).collect();
            (0..rows).map(|row| wholes[(row / together) as usize].slice(row % together * items, items)).collect()
        };
        let sums = (0..columns).map(|_| column()).collect();

        let roles = [NaryArgument::LHS, NaryArgument::RHS, NaryArgument::LHS_SCALE, NaryArgument::RHS_SCALE];
        let operands: Vec<_> = roles.into_iter().filter_map(|role| b.coordinates.operand(role)).collect();
        let layout = if plain { LayoutType::None } else { LayoutType::MATRIX_ACCUMULATOR };
        let tile = b.coordinates.flow(&operands, "sums", memory, layout);
        b.coordinates.spans(tile, &tiling.edges.map(|edge| edge.row));
        b.coordinates.set_operand(NaryArgument::DEST, tile);
        Ok(Self { modifiers: tiling.atom.modifiers(b.gpu), tiling, feeds, sums, fixed_scales, dual })
    }

    /// Each dword of the sums.
    pub fn words(&self) -> impl Iterator<Item = Register> {
        self.sums.iter().flatten().flat_map(|sum| (0..sum.count).map(|word| sum.word(word)))
    }

    pub fn clear(&self, graph: &mut ControlGraph) {
        graph.note("clear the sums");
        self.words().for_each(|word| graph.assign(word, 0.0_f32));
    }

    /// Multiplies the slice that starts at instruction `first` along K.
    pub fn multiply(&self, graph: &mut ControlGraph, first: u32, tiles: &mut Tiles<'_>) {
        let (tiling, mut ready) = (&self.tiling, FxHashMap::default());
        let mut operand = |graph: &mut ControlGraph, feed: usize, repeat: u32, step: u32| -> Scale {
            *ready.entry((feed, repeat, step)).or_insert_with(|| {
                let tile = tiles(graph, feed, repeat, step);
                self.operand(graph, &self.feeds[feed], &tile, repeat, step)
            })
        };
        let ([rows, columns], note) = (tiling.edges.map(|edge| edge.repeats), std::sync::Arc::<str>::from(""));
        let places = (first..first + tiling.slice)
            .flat_map(|step| (0..columns).flat_map(move |column| (0..rows).map(move |row| (step, [row, column]))));
        for (step, repeats) in places.filter(|(_, [row, _])| !self.dual || row % 2 == 0) {
            let mut fma = |graph: &mut ControlGraph, repeats: [u32; 2], step| {
                let [a, b] = [0, 1].map(|side| operand(graph, side, repeats[side], step).register);
                [self.sums[repeats[1] as usize][repeats[0] as usize], a, b]
            };
            let [sum, a, b] = fma(graph, repeats, step);
            // Its operands must be in other banks than the first's. They are if each is the other half of a pair.
            let other_step = if tiling.slice > 1 { step ^ 1 } else { step };
            let partner = self.dual.then(|| fma(graph, repeats.map(|repeat| repeat ^ 1), other_step));
            let scales = tiling.atom.operands.scales.map(|_| {
                [0, 1].map(|side| match self.feeds.iter().position(|feed| feed.is_scale && feed.side == side) {
                    Some(feed) => operand(graph, feed, repeats[side], step),
                    None => Scale { register: self.fixed_scales[side].unwrap_or(sum), byte: 0 },
                })
            });
            let (mnemonic, cycles) = (tiling.atom.mnemonic.unwrap_or("v_fmac_f32"), tiling.atom.cycles());
            let modifiers = self.modifiers.clone();
            graph.note(note.clone());
            graph.push(Operation::Multiply(Multiply {
                mnemonic,
                modifiers,
                cycles,
                sum,
                factors: [a, b],
                scales,
                partner,
            }));
        }
    }

    fn operand(&self, graph: &mut ControlGraph, feed: &Feed, tile: &Tile, repeat: u32, step: u32) -> Scale {
        let places: Vec<_> = feed.places(&self.tiling, repeat, step).collect();
        let factor = self.tiling.atom.operands.types[feed.side];
        if places.len() > 1 || !feed.is_scale && factor == DataType::Float {
            graph.note("regroup an operand");
            return Scale { register: tile.packed(graph, places), byte: 0 };
        }
        let (register, at, _) = tile.stretches(places)[0];
        if feed.is_scale {
            return Scale { register, byte: at / 8 };
        }
        let widened = graph.register(RegisterType::Vector, 1);
        graph.note("widen an operand");
        graph.assign(widened, widen(&(register.value(DataType::UInt32) >> at), factor));
        Scale { register: widened, byte: 0 }
    }
}

/// Registers with the one scale at `address`, or else 1, in every byte.
fn fixed_scale(b: &mut Builder<'_>, address: Option<Expr>, scale: DataType, dwords: u32) -> Register {
    let graph = &mut b.control;
    graph.note("one scale for a whole factor");
    let value = address.map(|address| {
        let (pointer, loaded) = (descriptor(graph, b.gpu, &true.into()), graph.register(RegisterType::Vector, 1));
        graph.push(Operation::Point(pointer.slice(0, 2), address, Vec::new()));
        let (direction, kind, offset) = (MemoryDirection::Load, MemoryKind::Buffer, 0_u32.into());
        let (data, pointer) = (Some(loaded), Some(pointer));
        graph.access_memory(Access { direction, kind, data, bytes: 1, pointer, offset, lds: None, transposing: None });
        loaded.value(DataType::UInt32)
    });
    let one: u32 = match scale {
        DataType::E4M3 => 7 << 3,
        DataType::E5M3 => 15 << 3,
        _ => 127,
    };
    let (whole, bytes) = (graph.register(RegisterType::Vector, dwords), value.unwrap_or(one.into()) * 0x0101_0101_u32);
    pack(graph, whole, (0..dwords).map(|_| Piece { value: bytes.clone(), at: 0, bits: 32 }));
    whole
}
