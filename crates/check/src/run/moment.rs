//! The order of launches and copies, as streams and the host's waits make it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::host::HostStack;

/// A place in a stream, with all that is sure to have finished before it.
///
/// Streams have any numbers. Tickets rise across all streams, from 1, in the order in which work is queued.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    stream: u64,
    ticket: u64,
    /// Everything up to this ticket comes before it, and so does each stream up to its own ticket here.
    settled: u64,
    after: Arc<BTreeMap<u64, u64>>,
    pub(super) queued_at: Option<HostStack>,
}

thread_local! {
    static CURRENT: RefCell<Option<Moment>> = const { RefCell::new(None) };
}

impl Moment {
    /// The place after this one at which the caller now queues work.
    #[must_use]
    pub fn next(&self, stream: u64, ticket: u64) -> Self {
        let mut next = Self { stream, ticket, queued_at: Some(HostStack::capture()), ..self.clone() };
        next.follow(self);
        next
    }

    /// Makes it come after `other`, and after all that comes before that.
    pub fn follow(&mut self, other: &Self) {
        self.settle(other.settled);
        for (stream, ticket) in
            other.after.iter().map(|(&stream, &ticket)| (stream, ticket)).chain([(other.stream, other.ticket)])
        {
            if !self.knows(stream, ticket) {
                Arc::make_mut(&mut self.after).insert(stream, ticket);
            }
        }
    }

    /// Makes it come after every ticket up to `ticket`, which lets it forget their streams.
    pub fn settle(&mut self, ticket: u64) {
        self.settled = self.settled.max(ticket);
        if self.after.values().any(|&known| known <= ticket) {
            Arc::make_mut(&mut self.after).retain(|_, known| *known > ticket);
        }
    }

    /// Its ticket.
    pub fn ticket(&self) -> u64 {
        self.ticket
    }

    /// Whether `other` is this place, or is sure to have finished before it.
    pub fn follows(&self, other: &Self) -> bool {
        self.knows(other.stream, other.ticket)
    }

    /// Does `work`, whose launches and copies on this thread are at this place.
    ///
    /// Those that are at no place count as ordered with all others.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let outer = CURRENT.replace(Some(self));
        let result = work();
        CURRENT.set(outer);
        result
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
    }

    fn knows(&self, stream: u64, ticket: u64) -> bool {
        ticket <= self.settled
            || stream == self.stream && ticket <= self.ticket
            || self.after.get(&stream).is_some_and(|&known| ticket <= known)
    }

    /// Whether all that is queued from now on will follow `other`.
    pub(super) fn has_settled(&self, other: &Self) -> bool {
        other.ticket <= self.settled
    }
}

/// Whether nothing orders two pieces of work.
pub fn are_unordered(a: Option<&Moment>, b: Option<&Moment>) -> bool {
    a.zip(b).is_some_and(|(a, b)| !a.follows(b) && !b.follows(a))
}
