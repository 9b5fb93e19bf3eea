//! Vector operations, whose nodes come from tracing their one definition.

use super::Guess;
use super::path::{CHUNKS, Chunks};
use super::writer::Writer;
use crate::jit::ir::{Id, Integer};
use crate::ops::MAX_INPUTS;
use crate::simd::{Mask, Traced, trace};
use crate::uop::VectorUop;

impl Writer<'_, '_> {
    pub fn vector(&mut self, uop: &VectorUop) -> Option<()> {
        let definition = uop.op.trace?;
        let mut sources = [[self.graph().uniform(0); CHUNKS]; MAX_INPUTS];
        for (chunks, &source) in sources.iter_mut().zip(uop.sources()) {
            *chunks = self.source(source);
        }
        if let Some(results) = self.quotient(uop, &sources) {
            self.write_results(uop, results);
            return Some(());
        }
        let (mut results, mut flags): ([Chunks; 2], _) = ([[Id::NONE; _]; 2], [Id::NONE; CHUNKS]);
        let mut rare = Vec::new();
        for chunk in self.path.chunks() {
            let (carry, active) = (self.path.truths(uop.carry, chunk), self.path.truths(uop.mask, chunk));
            let inputs = sources.map(|chunks| Traced(chunks[chunk]));
            let (([low, high], Mask(mut truths)), trace) = trace(self.graph(), || definition(&inputs, Mask(carry)));
            if trace.is_opaque || !trace.rare.is_empty() && !self.may_guess(Guess::Common) {
                return None;
            }
            let graph = self.graph();
            rare.extend(trace.rare.into_iter().map(|truths| graph.logic(Integer::And, truths, active)));
            if uop.invert && uop.op.outputs == 0 {
                truths = graph.invert(truths);
            }
            (results[0][chunk], results[1][chunk], flags[chunk]) = (low.0, high.0, truths);
        }
        if !rare.is_empty() {
            self.require_none(rare, Guess::Common);
        }
        let (mut written, chunks, mask) = (Id::NONE, self.path.chunks(), self.path.mask(uop.mask));
        if uop.op.writes_flags {
            let (all, width) = (self.path.graph.lane_mask(&flags[chunks]), self.mask_width());
            written = self.graph().scalar(Integer::And, width, all, mask);
        }
        if let Some(pairs) = self.note_provenance(uop, &sources, &results, written)
            && let Some(high) = self.common_high_half(uop, &pairs)
        {
            results[uop.op.outputs - 1] = high;
        }
        self.note_division_step(uop, &sources, &results, written);
        self.write_results(uop, results);
        if uop.op.writes_flags {
            self.path.set_mask(uop.flags, written);
        }
        Some(())
    }

    fn write_results(&mut self, uop: &VectorUop, results: [Chunks; 2]) {
        for (&register, value) in uop.results.iter().zip(results).take(uop.op.outputs) {
            self.write(register, value, uop.mask);
        }
    }
}
