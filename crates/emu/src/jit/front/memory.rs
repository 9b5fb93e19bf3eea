//! Vector loads and stores: first where each host vector's lanes point, behind guards, and then the quickest way there.

use super::Guess;
use super::address::{Analysis, Linear};
use super::lanes::permute;
use super::path::{CHUNKS, Chunks};
use super::writer::Writer;
use crate::exec::{MemoryUop, Resource, Space, Transfer};
use crate::jit::frame::Frame;
use crate::jit::ir::Integer::{Add, And, Sub};
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Binary, Comparison, Effect, Graph, Id, Limit, Op, Relation};
use crate::wave::Sreg;

/// Where the lanes of one host vector point. Even those of the inactive lanes are good.
#[derive(Clone, Copy)]
struct Targets {
    base: Id,
    displacement: i32,
    offsets: Id,
    /// The lanes that may be active.
    lanes: u32,
}

impl Writer<'_, '_> {
    pub fn memory(&mut self, uop: &MemoryUop) -> Option<()> {
        let (bytes, write) = (uop.bytes, !matches!(uop.transfer, Transfer::Load { .. } | Transfer::LoadPair { .. }));
        let extent = match uop.transfer {
            Transfer::Load { coherent: false } | Transfer::Store if bytes.is_power_of_two() && bytes <= 16 => {
                bytes.into()
            }
            Transfer::LoadPair { displacements: [first, second] } => i32::from(first.max(second)) + 4,
            Transfer::Atomic { op, result: None, .. } if bytes == 4 && crate::ops::atomic::is_addition(op) => {
                return self.add_atomically(uop);
            }
            _ => return None,
        };
        let targets = self.targets(uop, extent, write)?;
        let registers = if let Transfer::LoadPair { .. } = uop.transfer { 2 } else { bytes.div_ceil(4) };
        let registers = (0..registers.into()).map(|dword| uop.data.plus(dword));
        let mut data: Vec<Chunks> =
            registers.clone().map(|register| if write { self.read(register) } else { [Id::NONE; _] }).collect();
        for (chunk, &targets) in targets.iter().enumerate() {
            let loaded = match uop.transfer {
                Transfer::Store => {
                    self.store(targets, bytes, &data.iter().map(|chunks| chunks[chunk]).collect::<Vec<_>>(), chunk);
                    continue;
                }
                Transfer::LoadPair { displacements } => {
                    let moved = displacements
                        .map(|by| Targets { displacement: targets.displacement + i32::from(by), ..targets });
                    moved.into_iter().flat_map(|targets| load(self.graph(), targets, 4)).collect()
                }
                _ => load(self.graph(), targets, bytes),
            };
            data.iter_mut().zip(loaded).for_each(|(chunks, value)| chunks[chunk] = value);
        }
        for (register, value) in registers.zip(data).filter(|_| !write) {
            self.write(register, value, Sreg::EXEC);
        }
        // Storing the same again does no harm, unless the instruction has loaded it.
        self.is_committed |= write && self.instruction.uops.iter().any(loads);
        Some(())
    }

    fn targets(&mut self, uop: &MemoryUop, extent: i32, write: bool) -> Option<Vec<Targets>> {
        let (low, zero) = (self.read(uop.address.register), self.graph().uniform(0));
        let (base, high) = match uop.address.space {
            Space::Lds => (None, [zero; CHUNKS]),
            Space::Global { base } => (Some(self.path.scalars(base, 2)), [zero; CHUNKS]),
            Space::Flat { .. } => (Some(self.graph().word(0)), self.read(uop.address.register.plus(1))),
            Space::Buffer { resource, soffset, index: None } => {
                let end = u64::try_from(uop.address.immediate + extent).ok().filter(|_| uop.address.immediate >= 0)?;
                (Some(self.buffer_base(resource, soffset, low, end)?), [zero; CHUNKS])
            }
            _ => return None,
        };
        let access = Access { base, low, high, immediate: uop.address.immediate, extent, write };
        self.affine_targets(&access).or_else(|| self.any_targets(&access))
    }

    /// Guards against all that makes a buffer differ from global memory. Each lane reaches `end` past its offset.
    fn buffer_base(&mut self, resource: Sreg, soffset: Sreg, offsets: Chunks, end: u64) -> Option<Id> {
        let plain = Resource::plain_bits(self.walk.program.family)?;
        self.may_guess(Guess::Common).then_some(())?;
        let (halves, soffset) =
            ([0, 2].map(|dword| self.path.scalars(resource.plus(dword), 2)), self.path.scalar(soffset));
        for (half, (bits, values)) in halves.into_iter().zip(plain) {
            let (found, wanted) = (self.graph().scalar_with(And, W64, half, bits), self.graph().word(values));
            let is_plain = self.graph().test(Relation::Eq, W64, found, wanted);
            self.require(is_plain, Guess::Common);
        }
        let (flags, bits) =
            (self.path.scalar(resource.plus(3)), Resource::format_bits(self.walk.program.family.generation()));
        let format = self.graph().scalar_with(And, W32, flags, bits.into());
        self.require(format, Guess::Common);
        let graph = self.graph();
        let (records, reach) = (graph.low(halves[1]), graph.scalar_with(Add, W64, soffset, end));
        let (fits, last) = (graph.test(Relation::GeU, W64, records, reach), graph.scalar(Sub, W32, records, reach));
        let (last, base) = (graph.splat(last), graph.scalar_with(And, W64, halves[0], (1 << 48) - 1));
        self.require(fits, Guess::Common);
        let beyond = self.path.each_chunk(|path, chunk| {
            let (active, beyond) =
                (path.truths(Sreg::EXEC, chunk), path.graph.compare(Comparison::LtU, last, offsets[chunk]));
            path.graph.logic(And, beyond, active)
        });
        self.require_none(beyond[self.path.chunks()].to_vec(), Guess::Common);
        Some(self.graph().scalar(Add, W64, base, soffset))
    }

    fn possible_lanes(&mut self, chunk: usize) -> u32 {
        let active = self.path.truths(Sreg::EXEC, chunk);
        self.path.graph.as_mask(active).unwrap_or(self.path.graph.all())
    }

    fn affine_targets(&mut self, access: &Access) -> Option<Vec<Targets>> {
        if !self.may_guess(Guess::Affine) {
            return None;
        }
        let (mut provisos, mut addresses) = (Vec::new(), Vec::new());
        for chunk in self.path.chunks() {
            let lanes = self.possible_lanes(chunk);
            let (graph, provenance) = (&mut self.path.graph, &self.path.provenance);
            let mut analysis = Analysis { graph, provenance, lanes, patience: 256, provisos: &mut provisos };
            let linear = match access.base {
                _ if lanes == 0 => Linear::uniform(Id::NONE),
                None => analysis.unwrapped(access.low[chunk])?,
                Some(base) => {
                    let offset = analysis.pair([access.low[chunk], access.high[chunk]])?;
                    offset.plus(analysis.graph, Linear::uniform(base))?
                }
            };
            addresses.push((linear, lanes));
        }
        self.require_provisos(provisos);
        let targets = addresses.into_iter().map(|(linear, lanes)| {
            let (range, mut base) = (linear.range(lanes), linear.base);
            let displacement = range.start + access.immediate;
            if lanes != 0 {
                let touched = displacement..range.end - 1 + access.immediate + access.extent;
                self.require_within(
                    base,
                    touched,
                    access.base.is_none().then_some(Limit::Lds),
                    access.write,
                    Guess::Affine,
                );
                if access.base.is_none() {
                    let lds = self.graph().intern(Op::Frame(Frame::LDS + Frame::START), &[]);
                    base = self.graph().scalar(Add, W64, lds, base);
                }
            }
            let offset = |lane: usize| (lanes >> lane & 1) * (linear.offsets[lane] as i32 - range.start) as u32;
            let offsets = self.path.graph.each_lane(offset);
            Targets { base, displacement, offsets: self.graph().vector(offsets), lanes }
        });
        Some(targets.collect())
    }

    /// Takes the lanes as offsets into LDS, or into the allocation of the first active one.
    fn any_targets(&mut self, access: &Access) -> Option<Vec<Targets>> {
        if !self.may_guess(Guess::OneRange) {
            return None;
        }
        let (chunks, immediate) = (self.path.chunks(), i64::from(access.immediate) as u64);
        let (probe, limit) = match access.base {
            None => (self.graph().word(0), Some(Limit::Lds)),
            Some(base) => {
                let lane = self.first_lane();
                let graph = self.graph();
                let [low, high] = [access.low, access.high].map(|half| graph.lane(&half[chunks.clone()], lane));
                let offset = graph.concat(low, high, 32);
                (graph.scalar(Add, W64, base, offset), None)
            }
        };
        let first = if limit.is_none() { access.immediate } else { 0 };
        let span = match self.require_within(probe, first..first + access.extent, limit, access.write, Guess::OneRange)
        {
            Limit::Span(span) => span,
            _ => Frame::LDS,
        };
        let graph = self.graph();
        let [start, length] =
            [Frame::START, Frame::LENGTH].map(|field| graph.unique(Op::Frame(span + field), &[], u64::MAX));
        let last = graph.scalar_with(Sub, W32, length, access.extent as u64);
        // What the registers would hold for the first byte of the range.
        let origin = access.base.map_or(probe, |base| graph.scalar(Sub, W64, start, base));
        let origin = graph.scalar_with(Sub, W64, origin, immediate);
        let [last, origin_low, origin_high] =
            [last, graph.low(origin), graph.high(origin)].map(|scalar| graph.splat(scalar));
        let (mut targets, mut strays, zero, one) = (Vec::new(), Vec::new(), graph.uniform(0), graph.uniform(1));
        for chunk in chunks {
            let (active, lanes) = (self.path.truths(Sreg::EXEC, chunk), self.possible_lanes(chunk));
            let graph = self.graph();
            let offsets = graph.integer(Sub, access.low[chunk], origin_low);
            let offsets = graph.select(active, offsets, zero);
            strays.push(graph.compare(Comparison::LtU, last, offsets));
            if access.base.is_some() {
                let (borrows, next) = (
                    graph.compare(Comparison::LtU, access.low[chunk], origin_low),
                    graph.integer(Add, origin_high, one),
                );
                let expected = graph.select(borrows, next, origin_high);
                let is_near = graph.compare(Comparison::Eq, access.high[chunk], expected);
                strays.push(graph.logic(crate::jit::ir::Integer::AndNot, is_near, active));
            }
            targets.push(Targets { base: start, displacement: 0, offsets, lanes });
        }
        self.require_none(strays, Guess::OneRange);
        Some(targets)
    }

    fn store(&mut self, targets: Targets, bytes: u8, data: &[Id], chunk: usize) {
        let (Targets { base, displacement, offsets, lanes }, active) = (targets, self.path.truths(Sreg::EXEC, chunk));
        let graph = self.graph();
        let effect = match contiguous(graph, targets, bytes) {
            _ if lanes == 0 => return,
            Some(displacement) if bytes == 4 || bytes < 4 && graph.lanes > 8 => {
                let mask = if graph.as_mask(active) == Some(graph.all()) { Id::NONE } else { active };
                Effect::Store { address: base, displacement, bytes, value: data[0], mask }
            }
            _ => {
                let rows = match *data {
                    [a, b, c, d] => transpose(graph, [a, b, c, d]),
                    [a, b] => {
                        [graph.binary(Binary::ZipLow, a, b), graph.binary(Binary::ZipHigh, a, b), Id::NONE, Id::NONE]
                    }
                    _ => [data[0], Id::NONE, Id::NONE, Id::NONE],
                };
                Effect::Scatter { base, offsets, displacement, bytes, rows, mask: graph.lane_mask(&[active]) }
            }
        };
        self.path.effect(effect);
    }

    /// The usual end of a reduction: one lane adds its value, and wants nothing back.
    fn add_atomically(&mut self, uop: &MemoryUop) -> Option<()> {
        let exec = self.path.mask(Sreg::EXEC);
        let lane = self.path.graph.as_word(exec).filter(|exec| exec.is_power_of_two())?.trailing_zeros();
        let targets = self.targets(uop, 4, true)?[lane as usize / self.path.graph.lanes];
        let (data, chunks, graph) = (self.read(uop.data), self.path.chunks(), self.graph());
        let lane = graph.word(lane.into());
        let (value, offset) = (graph.lane(&data[chunks], lane), graph.lane(&[targets.offsets], lane));
        let address = graph.scalar(Add, W64, targets.base, offset);
        let address = graph.scalar_with(Add, W64, address, i64::from(targets.displacement) as u64);
        let (excess, zero) = (graph.scalar_with(And, W32, address, 3), graph.word(0));
        let is_aligned = graph.test(Relation::Eq, W32, excess, zero);
        self.may_guess(Guess::Common).then(|| self.require(is_aligned, Guess::Common))?;
        self.path.effect(Effect::Add { address, value, atomic: uop.address.space != Space::Lds });
        self.is_committed = true;
        Some(())
    }
}

/// Without a base, it is to LDS.
struct Access {
    base: Option<Id>,
    low: Chunks,
    high: Chunks,
    immediate: i32,
    /// The bytes that each lane touches.
    extent: i32,
    write: bool,
}

fn loads(uop: &crate::uop::Uop) -> bool {
    matches!(uop, crate::uop::Uop::Memory(uop) if !matches!(uop.transfer, Transfer::Store))
}

/// The displacement of lane 0, if the elements are known to lie side by side.
fn contiguous(graph: &Graph, targets: Targets, bytes: u8) -> Option<i32> {
    let offsets = graph.constant(targets.offsets)?.lanes;
    let lanes = (0..graph.lanes).filter(|lane| targets.lanes >> lane & 1 != 0);
    // Offsets so large that they wrap never get past their guard.
    let mut firsts = lanes.map(|lane| offsets[lane].wrapping_sub(lane as u32 * u32::from(bytes)));
    let first = firsts.next()?;
    firsts.all(|other| other == first).then_some(targets.displacement.wrapping_add_unsigned(first))
}

/// Swaps rows and columns within each four lanes.
fn transpose(graph: &mut Graph, [a, b, c, d]: [Id; 4]) -> [Id; 4] {
    use Binary::{ZipHigh, ZipHigh64, ZipLow, ZipLow64};
    let [low, high] = [ZipLow, ZipHigh].map(|op| [graph.binary(op, a, b), graph.binary(op, c, d)]);
    [(ZipLow64, low), (ZipHigh64, low), (ZipLow64, high), (ZipHigh64, high)].map(|(op, [a, b])| graph.binary(op, a, b))
}

/// One vector for each dword of the elements.
fn load(graph: &mut Graph, targets: Targets, bytes: u8) -> Vec<Id> {
    let (Targets { base, displacement, offsets, lanes }, dwords) = (targets, i32::from(bytes.div_ceil(4)));
    let possible = u64::MAX >> (64 - 8 * bytes.min(4));
    let some_lanes = |graph: &mut Graph, displacement: i32, lanes: u32| {
        let mask = if lanes & graph.all() == graph.all() { Id::NONE } else { graph.mask(lanes) };
        graph.unique(Op::Load { displacement, bytes: bytes.min(4) }, &[base, mask], possible)
    };
    if lanes == 0 {
        return vec![graph.uniform(0); dwords as usize];
    } else if let Some(displacement) =
        contiguous(graph, targets, bytes).filter(|_| bytes == 4 || bytes < 4 && lanes == graph.all())
    {
        return vec![some_lanes(graph, displacement, lanes)];
    }
    let known = graph.constant(offsets).map(|offsets| offsets.lanes);
    if let Some(known) = known.filter(|known| bytes >= 4 && known.iter().all(|offset| offset % 4 == 0)) {
        let (reach, width) = (known.iter().max().map_or(0, |last| last / 4) + dwords as u32, graph.lanes as u32);
        if reach == dwords as u32 {
            let broadcast =
                |dword| graph.unique(Op::Broadcast { displacement: displacement + 4 * dword }, &[base], possible);
            return (0..dwords).map(broadcast).collect();
        } else if reach <= 2 * width {
            let window =
                |first: u32| some_lanes(graph, displacement + 4 * first as i32, (1 << (reach - first).min(width)) - 1);
            let windows: Vec<Id> = (0..reach).step_by(width as usize).map(window).collect();
            let pick = |dword: i32| {
                let index = graph.vector(graph.each_lane(|lane| known[lane] / 4 + dword as u32));
                permute(graph, &windows, index)
            };
            return (0..dwords).map(pick).collect();
        }
    }
    let row = |row: i32| graph.unique(Op::Collect { displacement, bytes, row: row as u8 }, &[base, offsets], possible);
    match (0..dwords).map(row).collect::<Vec<_>>()[..] {
        [a, b, c, d] => transpose(graph, [a, b, c, d]).to_vec(),
        [a, b] => [Binary::Evens, Binary::Odds].map(|op| graph.binary(op, a, b)).to_vec(),
        ref single => single.to_vec(),
    }
}
