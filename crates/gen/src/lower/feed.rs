//! One operand of the multiplies, a factor or its scales, on its way from memory to the lanes that multiply it.

use wavetank_isa::LdsBanks;

use super::Builder;
use super::lds::{LdsLayout, Reads};
use super::staging::{Carrier, Staging};
use super::tile::{Place, Tile, WIDEST, accesses, alignment, in_bytes};
use super::tiling::Tiling;
use super::window::{Guard, Source, Window, local};
use crate::error::{Result, require};
use crate::expression::{Kind, gcd};
use crate::graph::{Access, ControlGraph, LayoutType, MemoryDirection, MemoryKind, NaryArgument};
use crate::{Error, Expr, MemoryType, PointerType, Tensor};

pub struct Feed {
    pub name: String,
    pub side: usize,
    pub is_scale: bool,
    pub source: Source,
    /// Its tile, in its own elements: rows, and then along K.
    pub extent: [u32; 2],
    /// The places along K for each of its elements: 1, or a block.
    pub block: u32,
    /// `None` if the lanes load their own operands.
    pub staging: Option<Staging>,
    /// How the main loop reaches memory.
    pub kind: MemoryKind,
    /// The instructions along K whose operands are read together.
    pub span: u32,
    /// The lane's first element, or with a transposing load the first that it reads for others.
    base: [Expr; 2],
    /// The depth in an instruction of each of a lane's items.
    depths: Vec<u32>,
    /// The transposing load, and its bytes.
    transposing: Option<(&'static str, u32)>,
}

impl Feed {
    pub fn new(
        b: &mut Builder<'_>,
        tiling: &Tiling,
        side: usize,
        tensor: Tensor,
        source: &Source,
        block: u32,
    ) -> Result<Self> {
        let (name, route, is_scale) =
            (b.problem.command.name_of(tensor).to_owned(), b.tuning.route_of(tensor), block > 1);
        let depths = if is_scale { tiling.atom.scale_depths(b.gpu, block) } else { tiling.atom.depths(b.gpu, side) };
        let lane = tiling.lane(&b.coordinates);
        let transposing = tiling.edges[side].transposing.filter(|_| !is_scale);
        // A transposing load's lane reads, at one depth, the rows of several lanes.
        let [receiver, item] = transposing.map_or([lane.clone(), 0_u32.into()], |(_, dealt)| {
            let (mut sums, mut weights): ([Expr; 2], _) = ([0_u32.into(), 0_u32.into()], [dealt.items(), 1]);
            for bit in 0..tiling.lanes.ilog2() {
                let to = (dealt.lane_bits >> bit & 1) as usize;
                sums[to] = &sums[to] + &lane / (1_u32 << bit) % 2_u32 * weights[to];
                weights[to] *= 2;
            }
            sums
        });
        let [row, depth] = tiling.factor_base(&b.coordinates, side, &depths, receiver);
        let mut feed = Self {
            side,
            is_scale,
            source: source.clone(),
            extent: [tiling.tile[side], tiling.tile[2] / block],
            block,
            staging: None,
            kind: if route.pointer == PointerType::PointerGlobal { MemoryKind::Global } else { MemoryKind::Buffer },
            span: if is_scale { tiling.turns } else { tiling.slice },
            base: [row, (depth + item) / block],
            depths: depths[0].clone(),
            transposing: transposing.map(|(mnemonic, dealt)| (mnemonic, dealt.items() * source.bits / 8)),
            name,
        };
        let name = &feed.name;
        let carrier = match route.memory {
            MemoryType::WAVE | MemoryType::WAVE_FROM_GLOBAL => None,
            MemoryType::WAVE_SWIZZLE if is_scale => None,
            MemoryType::VGPR if !is_scale => None,
            MemoryType::LDS if !is_scale => Some(Carrier::Registers),
            MemoryType::WAVE_LDS => Some(Carrier::Registers),
            MemoryType::WAVE_Direct2LDS if route.pointer == PointerType::TDM => Some(Carrier::TensorMover),
            MemoryType::WAVE_Direct2LDS => Some(Carrier::Transfer),
            other => return Err(Error::Invalid(format!("`{name}` cannot reach a contraction by the route {other}"))),
        };
        require!(
            carrier.is_none() || !is_scale || source.blocks.is_none(),
            Invalid,
            "inline scales go straight to registers, not by the route {}",
            route.memory
        );
        let graph = &mut b.coordinates;
        let mut tile = graph.flow(&[], name, MemoryType::Global, LayoutType::None);
        if carrier.is_some() {
            tile = graph.flow(&[tile], &format!("{name} in LDS"), MemoryType::LDS, LayoutType::None);
        }
        let layout = [LayoutType::MATRIX_A, LayoutType::MATRIX_B][side];
        let layout = if tiling.atom.mnemonic.is_some() { layout } else { LayoutType::None };
        let tile = graph.flow(&[tile], &format!("{name} in registers"), route.memory, layout);
        graph.spans(tile, &[tiling.edges[side].row]);
        let roles = [[NaryArgument::LHS, NaryArgument::RHS], [NaryArgument::LHS_SCALE, NaryArgument::RHS_SCALE]];
        graph.set_operand(roles[usize::from(is_scale)][side], tile);

        if let Some(carrier) = carrier {
            let mut staging = Staging::new(b, tiling, &feed, carrier)?;
            let (reads, banks) = (feed.reads(tiling), LdsBanks::of(b.gpu.processor));
            let widest = reads.accesses.iter().map(|access| access[2]).max().unwrap_or(1);
            let (line_bytes, unit) = (staging.layout.line_bytes, widest.max(staging.vector).max(4));
            staging.set_layout(match route.padding {
                Some(padding) => LdsLayout::padded(line_bytes, Some(padding)),
                None if carrier == Carrier::TensorMover => {
                    LdsLayout::best_padded(line_bytes, line_bytes, unit, banks, &reads)
                }
                None => LdsLayout::swizzled(staging.lines, line_bytes, unit, banks, &reads),
            });
            staging.place(b, &feed.name, unit)?;
            let conflicts = staging.layout.conflicts(banks, &reads);
            if conflicts > 0 {
                b.warnings
                    .push(format!("each read of `{}` from LDS loses {conflicts} cycles to bank conflicts", feed.name));
            }
            feed.staging = Some(staging);
        }
        Ok(feed)
    }

    /// A lane's elements for one instruction, in the order of its items.
    pub fn places(&self, tiling: &Tiling, repeat: u32, step: u32) -> impl Iterator<Item = Place> {
        let row = tiling.edges[self.side].offset(repeat, 0);
        self.depths.iter().map(move |&depth| match [row, tiling.depth(step, depth) / self.block] {
            // What a transposing load delivers is as if K were contiguous.
            item if self.transposing.is_some() => item,
            item => self.source.order(&item),
        })
    }

    fn widest(&self) -> u32 {
        let in_block = self.source.blocks.map_or(0, |blocks| if blocks.of_scales { 1 } else { blocks.data_bytes });
        self.transposing.map_or_else(|| gcd(alignment(&self.source.base(&self.base)[1]), in_block), |load| load.1)
    }

    fn span_places(&self, tiling: &Tiling, step: u32) -> Vec<Place> {
        let steps = step..step + self.span;
        let each =
            (0..tiling.edges[self.side].repeats).flat_map(|repeat| steps.clone().map(move |step| (repeat, step)));
        each.flat_map(|(repeat, step)| self.places(tiling, repeat, step)).collect()
    }

    /// Registers for the span that starts at instruction `step`.
    pub fn tile(&self, graph: &mut ControlGraph, tiling: &Tiling, step: u32) -> Tile {
        let joined = self.source.axes[1] == Some(1) || self.transposing.is_some();
        Tile::new(graph, &self.span_places(tiling, step), self.source.bits, self.widest(), joined)
    }

    /// The widest access that the main loop makes to memory, in elements.
    pub fn widest_load(&self) -> u32 {
        (8 * self.staging.as_ref().map_or(self.widest().min(WIDEST), |staging| staging.vector))
            .div_ceil(self.source.bits)
    }

    /// The line and byte in memory of an access to a tile.
    fn in_memory(&self, [line, byte, bytes]: [u32; 3]) -> [u32; 3] {
        let bits = self.source.bits;
        if self.transposing.is_some() { [8 * byte / bits, line * bits / 8, bytes] } else { [line, byte, bytes] }
    }

    fn reads(&self, tiling: &Tiling) -> Reads {
        let base = self.source.base(&self.base);
        let lane = |lane: u32| {
            let leaf = |kind: &Kind| (*kind == Kind::WorkItem).then_some(lane.into());
            base.each_ref().map(|index| index.evaluate(&leaf).unwrap_or(0) as u32)
        };
        let spans = (0..tiling.steps()).step_by(self.span as usize);
        let all = spans.flat_map(|step| accesses(&self.span_places(tiling, step), self.source.bits, self.widest()));
        Reads {
            lanes: (0..tiling.lanes).map(lane).collect(),
            accesses: all.map(|access| self.in_memory(access)).collect(),
        }
    }

    /// The lane's line and byte, `depth` further along K.
    fn base_at(&self, depth: &Expr) -> [Expr; 2] {
        let [line, along] = self.source.order(&[self.base[0].clone(), &self.base[1] + depth / self.block]);
        [line, in_bytes(&along, self.source.bits)]
    }

    /// Reads a tile from one of its buffers in LDS, `depth` further along K than the tile's own places.
    pub fn read(&self, graph: &mut ControlGraph, staging: &Staging, tile: &Tile, buffer: u32, depth: &Expr) {
        graph.note(format!("{} from LDS", self.name));
        let base = self.base_at(depth);
        for part in &tile.parts {
            let [line, byte, bytes] = self.in_memory([part.line, part.byte, part.bytes]);
            let address = staging.layout.address(&(&base[0] + line), &(&base[1] + byte)) + staging.start(buffer);
            let transposing = self.transposing.map(|load| load.0);
            graph.access_memory(Access { transposing, ..local(MemoryDirection::Load, part.register, bytes, address) });
        }
    }

    /// Loads a tile of a whole step from memory. Rows past the edge repeat others.
    pub fn load(&self, graph: &mut ControlGraph, window: &Window, tile: &Tile) {
        graph.note(format!("{} from memory", self.name));
        let base = self.source.base(&self.base);
        for part in &tile.parts {
            graph.access_memory(window.access(
                MemoryDirection::Load,
                self.kind,
                &base,
                part,
                [Guard::Clamp, Guard::None],
            ));
        }
    }

    /// Loads the elements of one instruction, `depth` further along K, with zeros past the edges.
    pub fn load_masked(&self, graph: &mut ControlGraph, window: &Window, places: &[Place], depth: &Expr) -> Tile {
        graph.note(format!("{} from memory, by elements", self.name));
        let tile = Tile::new(graph, places, self.source.bits, self.source.bits.div_ceil(8), false);
        window.load_masked(graph, &self.base_at(depth), &tile.parts);
        tile
    }
}
