//! Micro-operations that move values between lanes.

use super::path::{CHUNKS, Chunks};
use super::writer::Writer;
use crate::exec::{LaneUop, Shuffle};
use crate::jit::ir::Integer::{Add, And, Or, Shr, Sub};
use crate::jit::ir::{Binary, Comparison, Graph, Id, Op, Width};
use crate::wave::{Sreg, Vreg};

/// The lanes of several vectors that `index` names, counting through them all.
pub fn permute(graph: &mut Graph, vectors: &[Id], index: Id) -> Id {
    let mut result = None;
    for (number, &vector) in (0..).zip(vectors) {
        let (source, own) = (graph.integer_with(Shr, index, graph.lanes.ilog2()), graph.uniform(number));
        let chosen = graph.compare(Comparison::Eq, source, own);
        if graph.as_mask(chosen) != Some(0) {
            let permuted = graph.binary(Binary::Permute, index, vector);
            result = Some(result.map_or(permuted, |others| graph.select(chosen, permuted, others)));
        }
    }
    result.unwrap_or(vectors[0])
}

impl Writer<'_, '_> {
    pub fn fill(&mut self, register: Vreg, lanes: &[u32; 64]) -> Option<()> {
        let value = self.path.each_chunk(|path, chunk| {
            path.graph.vector(path.graph.each_lane(|lane| lanes[chunk * path.graph.lanes + lane]))
        });
        self.path.set_vector(register, value);
        Some(())
    }

    pub fn shuffle(&mut self, uop: &Shuffle) -> Option<()> {
        let (source, selector, readable) =
            (self.read(uop.source), self.read(uop.selector), self.path.mask(uop.readable));
        let (all, chunks) = (self.path.full_mask(), self.path.chunks());
        let graph = self.graph();
        let group = (usize::from(uop.group) / graph.lanes).clamp(1, chunks.end);
        let (mut values, mut served): (Chunks, _) = ([Id::NONE; _], [Id::NONE; CHUNKS]);
        for chunk in chunks.clone() {
            let first = chunk / group * group;
            let steps = [(Add, uop.add), (Shr, uop.shift.into()), (And, (group * graph.lanes) as u32 - 1)];
            let index = steps.into_iter().fold(selector[chunk], |index, (op, by)| graph.integer_with(op, index, by));
            if group > 4 && !graph.is_constant(index) {
                return None;
            }
            served[chunk] = graph.mask(u32::MAX);
            if graph.as_word(readable) != Some(all) {
                let own = graph.scalar_with(Shr, Width::W64, readable, (first * graph.lanes) as u64);
                let [low, high] = [graph.low(own), graph.high(own)].map(|half| graph.splat(half));
                let beyond = graph.integer_with(Sub, index, 32);
                let (low, high) = (graph.integer(Shr, low, index), graph.integer(Shr, high, beyond));
                let (both, one) = (graph.integer(Or, low, high), graph.uniform(1));
                let bit = graph.integer(And, both, one);
                served[chunk] = graph.compare(Comparison::Eq, bit, one);
            }
            let (fetched, zero) = (permute(graph, &source[first..first + group], index), graph.uniform(0));
            values[chunk] = graph.select(served[chunk], fetched, zero);
        }
        let served = graph.lane_mask(&served[chunks]);
        self.write(uop.result, values, uop.mask);
        self.path.set_mask(uop.served, served);
        Some(())
    }

    /// The first active lane, or else lane 0.
    pub fn first_lane(&mut self) -> Id {
        let exec = self.path.mask(Sreg::EXEC);
        let zeros = self.graph().node(Op::TrailingZeros, &[exec]);
        self.lane_number(zeros)
    }

    fn lane_number(&mut self, number: Id) -> Id {
        let last = self.path.wave_size.lanes() - 1;
        self.graph().scalar_with(And, Width::W32, number, last.into())
    }

    pub fn lane(&mut self, uop: &LaneUop) -> Option<()> {
        let (result, source, lane) = match *uop {
            LaneUop::Read { result, source, lane } => (result, source, self.path.scalar(lane)),
            LaneUop::ReadFirst { result, source } => (result, source, self.first_lane()),
            LaneUop::Write { result, source, lane } => {
                let (old, numbers) = (self.path.vector(result), self.path.vector(Vreg::LANE));
                let (value, lane) = (self.path.scalar(source), self.path.scalar(lane));
                let [value, lane] = [value, self.lane_number(lane)].map(|scalar| self.graph().splat(scalar));
                let new = self.path.each_chunk(|path, chunk| {
                    let chosen = path.graph.compare(Comparison::Eq, numbers[chunk], lane);
                    path.graph.select(chosen, value, old[chunk])
                });
                self.path.set_vector(result, new);
                return Some(());
            }
            _ => return None,
        };
        let (source, lane, chunks) = (self.path.vector(source), self.lane_number(lane), self.path.chunks());
        let value = self.graph().lane(&source[chunks], lane);
        self.path.set_scalars(result, 1, value);
        Some(())
    }
}
