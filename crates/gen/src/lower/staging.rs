//! Copying a tile from memory to LDS, with all the workgroup's lanes.
//!
//! In each round, consecutive work-items fill consecutive vectors of LDS, so writes never conflict and a transfer can
//! make them. The swizzle is applied on the other side: each work-item fetches whichever vector belongs in its place.

use wavetank_isa::Family;
use wavetank_isa::wait::Counter;

use super::Builder;
use super::feed::Feed;
use super::lds::LdsLayout;
use super::tile::{Part, Tile, WIDEST};
use super::tiling::Tiling;
use super::window::{Guard, Window, local};
use crate::error::{Result, require};
use crate::expression::gcd;
use crate::graph::{Access, ControlGraph, MemoryDirection, MemoryKind, Operation, Register, RegisterType};
use crate::{Error, Expr, PointerType};

/// What takes a tile to LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// Loads into VGPRs, and then writes.
    Registers,
    /// Loads straight into LDS.
    Transfer,
    /// gfx1250's tensor data mover, on a band of lines for each wave.
    TensorMover,
}

pub struct Staging {
    pub carrier: Carrier,
    pub layout: LdsLayout,
    /// The bytes that a work-item copies in a round.
    pub vector: u32,
    pub rounds: u32,
    pub buffers: u32,
    /// What counts its transfers.
    pub counter: Counter,
    pub lines: u32,
    /// Whether its lines are along K.
    k_lines: bool,
    work_item: Expr,
    threads: u32,
    lanes: u32,
    start: u32,
}

impl Staging {
    pub fn new(b: &Builder<'_>, tiling: &Tiling, feed: &Feed, carrier: Carrier) -> Result<Self> {
        let (gpu, name, source, threads) = (b.gpu, &feed.name, &feed.source, tiling.threads);
        let [lines, along] = source.order(&feed.extent);
        let line_bytes = along * source.bits / 8;
        let divisor = gcd(gcd(WIDEST, line_bytes), source.blocks.map_or(0, |blocks| blocks.data_bytes));
        // A small tile is better shared by all the work-items than copied in wide vectors by a few.
        let mut vector = divisor.min((lines * line_bytes / threads).max(4).next_power_of_two());
        let prefetch = b.tuning.prefetch.unwrap_or(0);
        let mut buffers = if prefetch == 0 { 1 } else { b.tuning.lds_buffers.unwrap_or(1) };
        if carrier != Carrier::Registers {
            let widest = gpu.transfer_bytes().filter(|_| carrier == Carrier::Transfer || gpu.has("tensor_load_to_lds"));
            let widest = widest.ok_or_else(|| {
                let (processor, how) =
                    (gpu.processor, if carrier == Carrier::Transfer { "loads" } else { "tensor moves" });
                Error::Unsupported(format!("{processor} has no {how} straight into LDS; send `{name}` through VGPRs"))
            })?;
            require!(
                divisor >= 4,
                Limit,
                "a line of `{name}`'s tile has {line_bytes} bytes, and transfers move multiples of 4"
            );
            vector = if vector >= widest { widest } else { 4 };
            buffers = if prefetch == 0 { 1 } else { buffers.max(prefetch).max(2) };
        }
        if carrier == Carrier::TensorMover {
            let waves = threads / tiling.lanes;
            require!(
                source.blocks.is_none(),
                Invalid,
                "the tensor data mover cannot skip the inline scales of `{name}`"
            );
            require!(
                lines % waves == 0,
                Limit,
                "the {lines} lines of `{name}`'s tile do not divide among {waves} waves"
            );
        }
        let counter = match carrier {
            Carrier::TensorMover => Counter::Tensor,
            Carrier::Transfer if gpu.is(Family::Gfx1250) => Counter::Async,
            _ => Counter::Load,
        };
        Ok(Self {
            carrier,
            layout: LdsLayout::padded(line_bytes, None),
            vector,
            rounds: (lines * line_bytes / vector).div_ceil(threads),
            buffers,
            counter,
            lines,
            k_lines: source.axes[0] == Some(1),
            work_item: tiling.work_item(),
            threads,
            lanes: tiling.lanes,
            start: 0,
        })
    }

    pub fn set_layout(&mut self, layout: LdsLayout) {
        let movable = |(every, _): (u32, u32)| every.is_power_of_two() && (8..=1024).contains(&every);
        let padding = layout.padding.filter(|&padding| self.carrier != Carrier::TensorMover || movable(padding));
        self.layout = layout;
        self.layout.padding = padding;
    }

    /// Takes its room in LDS. Each `unit` of bytes must stay together.
    pub fn place(&mut self, b: &mut Builder<'_>, name: &str, unit: u32) -> Result<()> {
        if let Some((every, padding)) = self.layout.padding {
            let together = if self.carrier == Carrier::Transfer { self.vector * self.lanes } else { unit };
            require!(
                every > 0 && every % together == 0 && padding % unit == 0 && padding <= 512,
                Limit,
                "`{name}` takes up to 512 bytes of padding, in multiples of {unit}, after multiples of {together}; \
                 not {padding} after {every}"
            );
            let band = self.lines / (self.threads / self.lanes) * self.layout.line_bytes;
            require!(
                self.carrier != Carrier::TensorMover || band.is_multiple_of(every),
                Limit,
                "each wave moves {band} bytes of `{name}`, which padding after every {every} does not divide"
            );
        }
        self.start = b.lds_bytes;
        b.lds_bytes = self.start(self.buffers);
        Ok(())
    }

    /// The address of a buffer. The last round may overshoot the tile, and has room for that.
    pub fn start(&self, buffer: u32) -> u32 {
        self.start + buffer * self.layout.size(self.rounds * self.threads * self.vector).next_multiple_of(256)
    }

    /// The instructions that load a tile.
    pub fn loads(&self) -> u32 {
        if self.carrier == Carrier::TensorMover { 1 } else { self.rounds }
    }

    /// The line and byte that this work-item fetches in a round.
    fn fetched(&self, round: &Expr) -> [Expr; 2] {
        let [line, byte] = self.layout.origin(&(round * self.threads + &self.work_item), self.vector);
        // Rows are kept inside the tensor by the window, but lines along K only here.
        [if self.k_lines { line.min(self.lines - 1) } else { line }, byte]
    }

    fn destination(&self, round: &Expr, buffer: u32, work_item: &Expr) -> Expr {
        self.layout.at((round * self.threads + work_item) * self.vector) + self.start(buffer)
    }

    /// A register for each round.
    pub fn registers(&self, graph: &mut ControlGraph) -> Vec<Register> {
        (0..self.rounds).map(|_| graph.register(RegisterType::Vector, self.vector.div_ceil(4))).collect()
    }

    fn fetch(&self, feed: &Feed, window: &Window, round: u32, data: Option<Register>) -> Access {
        let offset = window.offset(&self.fetched(&round.into()), [0, 0, self.vector], [Guard::Clamp, Guard::None]);
        let (direction, pointer) = (MemoryDirection::Load, Some(window.pointer));
        Access { direction, kind: feed.kind, data, bytes: self.vector, pointer, offset, lds: None, transposing: None }
    }

    pub fn load(&self, graph: &mut ControlGraph, feed: &Feed, window: &Window, round: u32, to: Register) {
        graph.note(format!("{} from memory", feed.name));
        graph.access_memory(self.fetch(feed, window, round, Some(to)));
    }

    pub fn write(&self, graph: &mut ControlGraph, feed: &Feed, round: &Expr, buffer: u32, from: Register) {
        graph.note(format!("{} to LDS", feed.name));
        let address = self.destination(round, buffer, &self.work_item);
        graph.access_memory(local(MemoryDirection::Store, from, self.vector, address));
    }

    /// Loads a whole tile straight into a buffer.
    pub fn transfer(&self, graph: &mut ControlGraph, feed: &Feed, window: &Window, buffer: u32) {
        graph.note(format!("{} from memory to LDS", feed.name));
        // gfx1250 takes an address for each lane, and the others the first lane's.
        let own = if self.counter == Counter::Async { self.work_item.clone() } else { self.wave() * self.lanes };
        for round in 0..self.rounds {
            let lds = Some(self.destination(&round.into(), buffer, &own));
            graph.access_memory(Access { kind: MemoryKind::Buffer2LDS, lds, ..self.fetch(feed, window, round, None) });
        }
    }

    fn wave(&self) -> Expr {
        (&self.work_item / self.lanes).first_lane()
    }

    /// The descriptor of this wave's band of the tile at `corner` (tables 62 and 63 of the CDNA 5 manual), and in it the
    /// address to advance. Its elements are bytes; the mover gives zeros past the tensor's edges.
    pub fn tensor_descriptor(&self, graph: &mut ControlGraph, feed: &Feed, corner: &[Expr; 2]) -> (Register, Register) {
        let (source, band) = (&feed.source, self.lines / (self.threads / self.lanes));
        let descriptor = graph.register(RegisterType::Scalar, PointerType::TDM.dwords());
        let (first, mut own) = (self.wave() * band, corner.clone());
        let across = usize::from(self.k_lines);
        own[across] = &own[across] + &first;
        source.point(graph, descriptor.slice(2, 2), &own);
        let [lines, bits] = source.inside(corner, feed.extent);
        let lines = if self.k_lines { band.into() } else { lines.max(&first) - first };
        let padding = self
            .layout
            .padding
            .map_or(0, |(every, bytes)| 1 << 20 | (every / 8).ilog2() << 22 | (bytes / 4).saturating_sub(1) << 25);
        let high = descriptor.word(3).value(crate::DataType::UInt32);
        let words: [(u32, Expr); 10] = [
            (0, 1_u32.into()),
            (3, (high | (2_u32 << 30)).first_lane()),
            (4, padding.into()),
            (5, bits.div_ceil(8) << 16_u32),
            (6, lines << 16_u32),
            (7, (self.layout.line_bytes << 16).into()),
            (8, band.into()),
            (9, source.stride.clone()),
            (10, 0_u32.into()),
            (11, 0_u32.into()),
        ];
        words.into_iter().for_each(|(word, value)| graph.assign(descriptor.word(word), value));
        (descriptor, descriptor.slice(2, 2))
    }

    pub fn move_tensor(&self, graph: &mut ControlGraph, feed: &Feed, descriptor: Register, buffer: u32) {
        graph.note(format!("{} from memory to LDS", feed.name));
        let band = self.layout.size(self.lines / (self.threads / self.lanes) * self.layout.line_bytes);
        graph.assign(descriptor.word(1), self.wave() * band + self.start(buffer));
        graph.push(Operation::MoveTensor(descriptor));
    }

    /// Fills the first buffer element by element, with zeros past the tensor's edges.
    pub fn fill_masked(&self, graph: &mut ControlGraph, feed: &Feed, window: &Window) {
        let unit = feed.source.bits.div_ceil(8).min(self.vector);
        graph.repeat(0_u32.into(), self.rounds.into(), self.rounds - 1, |graph, round| {
            graph.note(format!("{} from memory, by elements", feed.name));
            let part = |byte| Part { line: 0, byte, bytes: unit, register: graph.register(RegisterType::Vector, 1) };
            let tile = Tile { bits: 8, parts: (0..self.vector).step_by(unit as usize).map(part).collect() };
            window.load_masked(graph, &self.fetched(round), &tile.parts);
            let vector = tile.packed(graph, (0..self.vector).map(|byte| [0, byte]));
            self.write(graph, feed, round, 0, vector);
        });
    }
}
