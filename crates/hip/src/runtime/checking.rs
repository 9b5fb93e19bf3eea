//! Tells the checker how the program orders its work, and passes on what it finds.
//!
//! Order is worked out as work is queued, from what the program has asked for. So it does not depend on which job
//! happened to finish first. What any thread of the host has waited for, all of them count as knowing.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{LazyLock, Mutex, MutexGuard};

use wavetank_api::check::Moment;

use super::command::Command;
use super::device::gpu;
use super::stream::Stream;
use crate::console;
use crate::error::Result;
use crate::handle::{Handle, lock};

/// How many places of one stream are kept until the host waits. A wait for an older one counts for more than it should.
const MOST_PLACES: usize = 1 << 14;

#[derive(Default)]
struct Order {
    /// All that the host has seen finish.
    host: Moment,
    /// For each stream with work that it has not, the places of that work.
    streams: BTreeMap<Handle, (Stream, VecDeque<Moment>)>,
    last_ticket: u64,
    /// The program orders its streams in a way that cannot be followed.
    is_lost: bool,
}

thread_local! {
    /// While a graph's node is queued: the stream that stands for its branch, and what it comes after.
    static BRANCH: RefCell<Option<(u64, Moment)>> = const { RefCell::new(None) };
}

pub fn is_on() -> bool {
    console::settings().check.is_some()
}

fn order() -> Option<MutexGuard<'static, Order>> {
    static ORDER: LazyLock<Mutex<Order>> = LazyLock::new(Mutex::default);
    is_on().then(|| lock(&ORDER))
}

impl Order {
    fn place(&self, stream: Handle, ticket: u64) -> Option<&Moment> {
        let places = &self.streams.get(&stream)?.1;
        let place = places.get(places.partition_point(|place| place.ticket() < ticket))?;
        (place.ticket() == ticket || places.len() == MOST_PLACES).then_some(place)
    }

    fn end_of(&self, stream: Handle) -> &Moment {
        self.streams.get(&stream).and_then(|(_, places)| places.back()).unwrap_or(&self.host)
    }

    fn learn(&mut self, place: &Moment) {
        self.host.follow(place);
        self.streams.retain(|_, (_, places)| {
            places.drain(..places.partition_point(|place| self.host.follows(place)));
            !places.is_empty()
        });
        let unseen = self.streams.values().filter_map(|(_, places)| Some((places.front()?.ticket(), places.len())));
        let settled = unseen.map(|(first, count)| if count < MOST_PLACES { first - 1 } else { 0 }).min();
        self.host.settle(settled.unwrap_or(self.last_ticket));
    }
}

/// Gives work its place: after its own stream, the streams that `waits_for` picks, and some places of others.
pub fn place(
    (stream, ticket): (Stream, u64),
    waits_for: impl Fn(Stream) -> bool,
    after: impl Iterator<Item = (Handle, u64)>,
    is_callback: bool,
    work: Box<dyn FnOnce() + Send>,
) -> Box<dyn FnOnce() + Send> {
    let Some(mut order) = order() else { return work };
    let mut place = order.host.next(stream.id.0 as u64, ticket);
    let ends = order.streams.values().filter(|(other, _)| other.id == stream.id || waits_for(*other));
    let after = Vec::from_iter(after.filter_map(|(id, ticket)| order.place(id, ticket)));
    ends.filter_map(|(_, places)| places.back()).chain(after.iter().copied()).for_each(|other| place.follow(other));
    let in_branch = BRANCH.try_with(|branch| {
        let mut branch = branch.borrow_mut();
        let (id, end) = branch.as_mut()?;
        *end = end.next(*id, ticket);
        after.iter().for_each(|other| end.follow(other));
        place.follow(end);
        Some(end.clone())
    });
    order.last_ticket = ticket;
    let is_lost = order.is_lost;
    let places = &mut order.streams.entry(stream.id).or_insert((stream, VecDeque::new())).1;
    places.drain(..(places.len() + 1).saturating_sub(MOST_PLACES));
    places.push_back(place.clone());
    Box::new(move || {
        if is_callback {
            has_seen(stream.id, ticket);
        }
        if is_lost {
            work()
        } else {
            in_branch.ok().flatten().unwrap_or(place).during(work)
        }
        pass_on_findings();
    })
}

/// Queues the commands of a graph's nodes, each with the indices of those that it depends on.
///
/// They run one after another, but the checker must take branches for streams of their own, as a GPU does.
pub fn submit_graph(
    stream: Stream,
    steps: Vec<(Vec<usize>, Vec<Command>)>,
    mut submit: impl FnMut(Command) -> Result,
) -> Result {
    let mut submit = |commands: Vec<Command>| commands.into_iter().try_for_each(&mut submit);
    let forks = || (1..steps.len()).any(|index| !steps[index].0.contains(&(index - 1)));
    let start = match is_on() && forks() && super::capture::mark(stream)?.is_none() {
        true => stream.submit(Command::Empty)?.and(order()).map(|order| order.end_of(stream.id).clone()),
        false => None,
    };
    let Some(start) = start else { return steps.into_iter().try_for_each(|(_, commands)| submit(commands)) };
    // Where each node ends, and its branch unless a later node has continued that.
    let mut ends: Vec<(Option<u64>, Moment)> = Vec::new();
    for (index, (dependencies, commands)) in (1_u64..).zip(steps) {
        let mut place = start.clone();
        dependencies.iter().for_each(|&other| place.follow(&ends[other].1));
        let continued = dependencies.iter().find_map(|&other| ends[other].0.take());
        BRANCH.set(Some((continued.unwrap_or(!(stream.id.0 as u64) ^ index << 40), place)));
        let submitted = submit(commands);
        ends.extend(BRANCH.take().map(|(id, end)| (Some(id), end)));
        submitted?;
    }
    Ok(())
}

/// The host has learned that a stream has come this far.
pub fn has_seen(stream: Handle, ticket: u64) {
    if let Some(mut order) = order()
        && let Some(place) = order.place(stream, ticket).cloned()
    {
        order.learn(&place);
    }
}

/// The host has learned that the streams which `is_idle` picks have nothing left to do.
pub fn has_seen_idle(is_idle: impl Fn(Stream) -> bool) {
    let Some(mut order) = order() else { return };
    let ends = order.streams.values().filter(|(stream, _)| is_idle(*stream)).filter_map(|(_, places)| places.back());
    Vec::from_iter(ends.cloned()).iter().for_each(|end| order.learn(end));
}

/// A stream waits for a value in memory, which any work may write.
pub fn lose_order() {
    if order().is_some_and(|mut order| !std::mem::replace(&mut order.is_lost, true))
        && let Some(checker) = gpu().checker()
    {
        checker.give_up("the program calls hipStreamWaitValue, so races between streams are not checked from then on");
    }
}

/// The host copies `size` bytes, or fills them if there is no source.
pub fn transfer(to: usize, from: Option<usize>, size: usize) {
    if let Some(checker) = gpu().checker() {
        checker.transfer(to as u64, from.map(|from| from as u64), size as u64);
    }
}

pub fn pass_on_findings() {
    if gpu().checker().is_some() {
        console::report_all(gpu().take_findings());
    }
}
