//! The quick scan, which finds dispatches without decoding, and cuts, which make a part of a trace stand alone.
//!
//! The scan follows token lengths only: it keeps no clock and no waves, so what it finds has an offset but no time.
//!
//! ```no_run
//! use wavetank_trace::scan::Chunk;
//! use wavetank_trace::wave::Registers;
//!
//! let trace = std::fs::read("capture.att")?;
//! let whole = Chunk::first(&trace)?;
//! for (number, span) in whole.dispatch_spans().into_iter().enumerate() {
//!     std::fs::write(format!("part{number}.att"), whole.cut(Registers::default(), span))?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(target_arch = "x86_64")]
mod avx2;
mod cut;
mod portable;
mod rare;
#[cfg(target_arch = "x86_64")]
mod vbmi;

use std::collections::HashMap;
use std::ops::Range;

pub use rare::RareTokens;

use crate::wave::{Dispatch, Effect, Event, EventKind, Registers};
use crate::{Generation, Header, TraceError};

/// A stretch of a trace that starts where a token does. A whole trace is a first chunk.
///
/// Chunks can be scanned side by side. Only [following](Registers::follow) their rare tokens must be done in order.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    header: Header,
    bytes: &'a [u8],
    /// The offset of the first token.
    start: usize,
}

impl<'a> Chunk<'a> {
    /// The chunk that starts with the header. It need hold nothing else.
    pub fn first(bytes: &'a [u8]) -> Result<Self, TraceError> {
        // As a whole trace, a gfx9 header needs something after it.
        let header = match bytes.len() {
            Header::SIZE => Header::parse(&[bytes, &[0]].concat())?,
            _ => Header::parse(bytes)?,
        };
        let start = if header.generation() == Generation::Gfx9 { Header::SIZE } else { 0 };
        Ok(Self { header, bytes, start })
    }

    /// A later chunk of the trace that began with `header`.
    pub fn later(header: Header, bytes: &'a [u8]) -> Self {
        Self { header, bytes, start: 0 }
    }

    /// The header of its trace.
    pub fn header(&self) -> Header {
        self.header
    }

    /// Its rare tokens, with positions that count from the start of the chunk.
    pub fn rare_tokens(&self) -> RareTokens<'a> {
        RareTokens::new(self.header.generation(), self.bytes, self.start..self.bytes.len())
    }

    /// Its dispatches and the events of its queues, at time 0. `registers` go from their state at its start to that at
    /// its end.
    pub fn scan(self, registers: &mut Registers) -> impl Iterator<Item = Effect> {
        self.rare_tokens().filter_map(move |token| registers.follow(&self.header, &token))
    }

    /// For each dispatch, the bytes that hold its waves: from its launch to the first launch that follows a flush, both
    /// on its own queue, or else to the end.
    ///
    /// A flush shows in the trace when it is asked for. Only the next launch proves that the waves are done.
    pub fn dispatch_spans(&self) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        // For each queue, its spans that have no end yet, and how many of those a flush has followed.
        let mut open: HashMap<(u8, u8), (Vec<usize>, usize)> = HashMap::new();
        for effect in self.scan(&mut Registers::default()) {
            let (Effect::Dispatch(Dispatch { queue, .. }) | Effect::Event(Event { queue, .. })) = effect;
            let (indices, flushed) = open.entry((queue.me & 1, queue.pipe)).or_default();
            match effect {
                Effect::Event(event) if event.kind == EventKind::CsPartialFlush => *flushed = indices.len(),
                Effect::Event(_) => {}
                Effect::Dispatch(dispatch) => {
                    indices.drain(..std::mem::take(flushed)).for_each(|index| spans[index].end = dispatch.offset);
                    indices.push(spans.len());
                    spans.push(dispatch.offset..self.bytes.len());
                }
            }
        }
        spans
    }
}
