//! The host's copies and fills: they define bytes, and can race with the kernels of other streams.

use std::ops::Range;

use super::evidence::{Case, Evidence};
use super::footprint::{LINE, each_line};
use super::heap::{Shadow, Transfer};
use super::history::History;
use super::moment::{Moment, are_unordered};
use super::race::{Entry, traits};
use super::undefined::Cause;
use super::words::{self, Use};
use super::{Checker, State};
use crate::findings::Kind;

impl Checker {
    /// The host copies `size` bytes, or fills them if there is no source. Either side may be the host's own memory.
    pub fn transfer(&self, to: u64, from: Option<u64>, size: u64) {
        let (mut state, mut evidence, moment) = (self.lock(), Evidence::default(), Moment::current());
        let State { heap, history, activity, .. } = &mut *state;
        *activity += 1;
        let within = |shadow: &Shadow, address: u64| {
            let start = address - shadow.allocation.address;
            start..start.saturating_add(size).min(shadow.allocation.size)
        };
        let stays_tracked = heap.shadow(&self.memory, to).is_some_and(|shadow| shadow.blanks.is_tracked());
        let mut blanks = Vec::new();
        if let Some((from, shadow)) = from.and_then(|from| Some((from, heap.shadow(&self.memory, from)?))) {
            let range = within(shadow, from);
            if stays_tracked {
                blanks.extend(
                    shadow
                        .blanks
                        .runs(range.clone())
                        .into_iter()
                        .map(|run| run.start - range.start..run.end - range.start),
                );
            } else if let Some((site, cause)) = copied_blank(shadow, &range) {
                let place = |address| describe(heap, address);
                let case = || words::uninitialized("the host", Use::CopyBack, site, cause, place);
                evidence.add(Kind::Uninitialized, [site, cause.site], case);
            }
        }
        for (address, writes) in [(from, false), (Some(to), true)] {
            let Some((address, shadow)) =
                address.and_then(|address| Some((address, heap.shadow(&self.memory, address)?)))
            else {
                continue;
            };
            let range = within(shadow, address);
            if writes {
                shadow.blanks.fill(range.clone(), false);
                blanks.iter().for_each(|run| shadow.blanks.fill(range.start + run.start..range.start + run.end, true));
            }
            if let Some(moment) = moment.clone() {
                let transfer =
                    Transfer { range: address..address + (range.end - range.start), writes, frees: false, moment };
                find_races(shadow, history, &transfer, &mut evidence);
                shadow.add_transfer(transfer);
            }
        }
        self.file(&mut state, evidence, None);
    }
}

/// Reports the accesses to an allocation that nothing orders before its release.
pub(super) fn find_late_uses(state: &mut State, memory: &wavetank_emu::Memory, address: u64, evidence: &mut Evidence) {
    if let Some((shadow, moment)) = state.heap.shadow(memory, address).zip(Moment::current()) {
        let release = Transfer { range: address..shadow.allocation.end(), writes: true, frees: true, moment };
        find_races(shadow, &state.history, &release, evidence);
    }
}

/// A byte of global memory, in words.
pub fn describe(heap: &super::heap::Heap, address: u64) -> String {
    match heap.neighbours(address).find(|shadow| shadow.allocation.holds(address, 1)) {
        Some(shadow) => format!("byte {} of {}", address - shadow.allocation.address, words::name(&shadow.allocation)),
        None => format!("the byte at {address:#x}"),
    }
}

/// The first store in a range of a value that was only copied from undefined memory.
fn copied_blank(shadow: &Shadow, range: &Range<u64>) -> Option<(u32, Cause)> {
    let overlapping = shadow.blanks.stored.iter().filter(|&(&line, stored)| {
        let mut bytes = 0;
        each_line(range.start.max(line * LINE), range.end.min((line + 1) * LINE), |_, mask| bytes = mask);
        bytes & stored.whole & shadow.blanks.line(line) != 0
    });
    overlapping.min_by_key(|(line, _)| **line).map(|(_, stored)| (stored.site, stored.cause))
}

fn find_races(shadow: &Shadow, history: &History, transfer: &Transfer, evidence: &mut Evidence) {
    let (floor, range) = (history.floor(Some(&transfer.moment)), &transfer.range);
    if floor == history.next_group() {
        return;
    }
    for (line, entries) in
        shadow.pages.touched(range.start / LINE - shadow.first_line..range.end.div_ceil(LINE) - shadow.first_line)
    {
        let (start, mut bytes) = ((shadow.first_line + line) * LINE, 0);
        each_line(range.start.max(start), range.end.min(start + LINE), |_, mask| bytes = mask);
        for old in entries.iter().filter(|old| old.bytes & bytes != 0 && old.group >= floor) {
            if let Some(dispatch) = history.find(old.group)
                && are_unordered(dispatch.moment.as_ref(), Some(&transfer.moment))
            {
                let who = || format!("wave {} of workgroup {}", old.wave, words::triple(dispatch.workgroup(old.group)));
                let address = start + u64::from((old.bytes & bytes).trailing_zeros());
                clash(evidence, shadow, (old, dispatch.moment.as_ref()), transfer, address, who);
            }
        }
    }
}

/// Reports a kernel's access at `address` that nothing orders with a transfer, if they conflict.
pub fn clash(
    evidence: &mut Evidence,
    shadow: &Shadow,
    (access, moment): (&Entry, Option<&Moment>),
    transfer: &Transfer,
    address: u64,
    who: impl FnOnce() -> String,
) {
    // A kernel may poll a flag that the host sets with a copy, and the host may poll one.
    if !transfer.writes && !access.is(traits::WRITES)
        || access.scope > 0 && transfer.range.end - transfer.range.start <= 8
    {
        return;
    }
    let (kind, other_role, other) = match (transfer.frees, transfer.writes) {
        (true, _) => (Kind::UseAfterFree, "release", "another stream frees"),
        (_, true) => (Kind::GlobalRace, "copy", "a copy or fill in another stream writes"),
        _ => (Kind::GlobalRace, "copy", "a copy in another stream reads"),
    };
    evidence.add(kind, [access.site, u32::MAX], || {
        let (role, verb) = words::deed_of(access);
        let place = format!("byte {} of {}", address - shadow.allocation.address, words::name(&shadow.allocation));
        let message = format!("{} {verb} {place}, which {other}, and nothing orders the two", who());
        Case::new(kind, message, &[(role, access.site)], "order the two streams with an event, or use one stream")
            .with_host(other_role, transfer.moment.queued_at.as_ref())
            .with_host("launch", moment.and_then(|moment| moment.queued_at.as_ref()))
    });
}
