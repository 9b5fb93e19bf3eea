//! A capture that comes in numbered chunks, which the client may scan on several threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use wavetank_trace::Header;
use wavetank_trace::scan::Chunk;
use wavetank_trace::token::{Kind, Token};
use wavetank_trace::wave::{Effect, Registers};

use crate::abi::{Result, Status};

/// How long a chunk waits for the scan of the one before to begin. AMD's library allows for up to a second.
const PATIENCE: Duration = Duration::from_secs(1);
/// The registers at the start of so many chunks are kept.
const KEPT: usize = 1024;

#[derive(Default)]
pub struct Chunks {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// From chunk 0, once its scan has begun: the header, unless it was of no known format.
    header: Option<Option<Header>>,
    /// The registers at the start of each chunk after the first.
    starts: BTreeMap<u64, Registers>,
    /// The chunks that are being scanned.
    under_way: Vec<u64>,
}

/// Marks a chunk as being scanned, until it is dropped.
struct UnderWay<'a>(&'a Chunks, u64);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        if let Some(place) = state.under_way.iter().position(|&index| index == self.1) {
            state.under_way.swap_remove(place);
        }
        self.0.changed.notify_all();
    }
}

impl Chunks {
    /// The dispatches and events of a chunk. Chunk 0 begins a new capture.
    pub fn scan(&self, index: u64, bytes: &[u8]) -> Result<Vec<Effect>> {
        self.lock().under_way.push(index);
        let _under_way = UnderWay(self, index);
        let chunk = if index == 0 {
            let (chunk, mut state) = (Chunk::first(bytes).ok(), self.lock());
            state.header = Some(chunk.map(|chunk| chunk.header()));
            state.starts.clear();
            self.changed.notify_all();
            chunk
        } else {
            self.wait_for(0, |state| state.header)?.map(|header| Chunk::later(header, bytes))
        };
        let Some(chunk) = chunk else { return Ok(Vec::new()) };

        // Finding the tokens is the bulk of the work, and needs nothing of the chunk before.
        let tokens: Vec<Token> = chunk.rare_tokens().filter(|token| token.kind != Kind::Unknown).collect();
        let mut registers = match index.checked_sub(1) {
            Some(before) => self.wait_for(before, |state| state.starts.get(&index).cloned())?,
            None => Registers::default(),
        };
        let effects = tokens.iter().filter_map(|token| registers.follow(&chunk.header(), token)).collect();
        let starts = &mut self.lock().starts;
        starts.insert(index.saturating_add(1), registers);
        // One more is that of the chunk yet to come.
        if starts.len() > KEPT + 1 {
            starts.pop_first();
        }
        Ok(effects)
    }

    /// A trace made of `bytes[span]`. Only chunk 0 needs no scan of the chunk before.
    pub fn cut(&self, index: u64, bytes: &[u8], span: Range<usize>) -> Result<Vec<u8>> {
        if index == 0 {
            return Ok(Chunk::first(bytes).map_err(|_| Status::NOT_IMPLEMENTED)?.cut(Registers::default(), span));
        }
        let state = self.lock();
        let header = state.header.ok_or(Status::INVALID_ARGUMENT)?.ok_or(Status::NOT_IMPLEMENTED)?;
        let registers = state.starts.get(&index).cloned().ok_or(Status::INVALID_ARGUMENT)?;
        drop(state);
        Ok(Chunk::later(header, bytes).cut(registers, span))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for what the scan of chunk `source` provides: for as long as that is under way, and else only briefly.
    fn wait_for<T>(&self, source: u64, provided: impl Fn(&State) -> Option<T>) -> Result<T> {
        let missing = |state: &mut State| provided(state).is_none();
        let (state, _) =
            self.changed.wait_timeout_while(self.lock(), PATIENCE, missing).unwrap_or_else(PoisonError::into_inner);
        let state = (self.changed.wait_while(state, |state| state.under_way.contains(&source) && missing(state)))
            .unwrap_or_else(PoisonError::into_inner);
        provided(&state).ok_or(Status::OUT_OF_RESOURCES)
    }
}
