//! Stream capture: while it lasts, a stream's commands become the nodes of a graph.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::command::Command;
use super::device::Device;
use super::graph::{Work, graphs};
use super::scheduler::Order;
use super::stream::Stream;
use crate::abi::*;
use crate::error::{Error, Result};
use crate::handle::{Handle, lock};

struct Capture {
    id: Handle,
    graph: Handle,
    /// Whether the graph was made for this capture, and so goes if the capture fails.
    owns_graph: bool,
    origin: Handle,
    mode: u32,
    thread: libc::pthread_t,
    invalidated: bool,
    /// The devices of the blocking streams that take part, whose null streams are unusable.
    blocked: BTreeSet<Device>,
    /// For each stream that takes part, the nodes that its next command will depend on.
    frontiers: BTreeMap<Handle, Vec<Handle>>,
    /// Nodes that the program took out of a frontier, and so need not join.
    released: Vec<Handle>,
}

/// A place in a capture, as an event remembers it.
#[derive(Clone)]
pub struct Mark {
    capture: Handle,
    nodes: Vec<Handle>,
}

/// What `hipStreamGetCaptureInfo_v2` tells.
#[derive(Default)]
pub struct Info {
    pub status: u32,
    pub id: Handle,
    pub graph: Handle,
    /// The address of the stream's frontier, which holds until the stream is next used.
    pub frontier: usize,
    pub frontier_length: usize,
}

static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());

thread_local! {
    /// Which captures forbid this thread the calls that cannot be captured.
    pub static THREAD_MODE: Cell<u32> = const { Cell::new(hipStreamCaptureModeGlobal) };
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions. Unlike Rust's thread handle, it still works in exit handlers.
    unsafe { libc::pthread_self() }
}

impl Capture {
    fn frontier(&mut self, stream: Stream) -> &mut Vec<Handle> {
        self.blocked.extend((stream.order() == Order::Blocking).then_some(stream.device));
        self.frontiers.entry(stream.id).or_default()
    }

    fn check_valid(&self) -> Result {
        require!(!self.invalidated, StreamCaptureInvalidated, "an earlier error spoiled the capture");
        Ok(())
    }

    fn check_joined(&mut self) -> Result {
        let ends = [self.frontiers.remove(&self.origin).unwrap_or_default(), std::mem::take(&mut self.released)];
        let joined = graphs().ancestry(ends.concat());
        for (stream, frontier) in &self.frontiers {
            let is_joined = frontier.iter().all(|node| joined.contains(node));
            require!(is_joined, StreamCaptureUnjoined, "the first stream never waits for the last work of {stream}");
        }
        Ok(())
    }

    fn discard(self) {
        if self.owns_graph {
            // The program can learn the graph's handle, and may have destroyed it.
            let _ = graphs().destroy(self.graph);
        }
    }
}

fn implicit() -> Error {
    error!(StreamCaptureImplicit, "the null stream would wait for a stream that is being captured")
}

/// Invalidates the captures that `select` picks, and tells whether there were any.
fn invalidate(captures: &mut [Capture], select: impl Fn(&Capture) -> bool) -> bool {
    captures.iter_mut().filter(|capture| select(capture)).map(|capture| capture.invalidated = true).count() > 0
}

fn position(captures: &[Capture], stream: Stream) -> Option<usize> {
    captures.iter().position(|capture| capture.frontiers.contains_key(&stream.id))
}

/// The capture that a stream takes part in, if any, for a call that adds to the stream.
fn active(captures: &mut [Capture], stream: Stream) -> Result<Option<&mut Capture>> {
    if stream.order() == Order::Null && invalidate(captures, |capture| capture.blocked.contains(&stream.device)) {
        return Err(implicit());
    }
    position(captures, stream).map(|index| captures[index].check_valid().map(|()| &mut captures[index])).transpose()
}

pub fn check_mode(mode: u32) -> Result {
    require!(mode <= hipStreamCaptureModeRelaxed, InvalidValue, "{mode} is not a hipStreamCaptureMode");
    Ok(())
}

/// Starts capturing into a new graph, or into `target`: a graph and the nodes of it to start from.
pub fn begin(stream: Stream, mode: u32, target: Option<(Handle, Vec<Handle>)>) -> Result {
    require!(stream.order() != Order::Null, StreamCaptureUnsupported, "the null stream cannot be captured");
    check_mode(mode)?;
    let mut captures = lock(&CAPTURES);
    require!(position(&captures, stream).is_none(), IllegalState, "the stream is being captured already");
    let owns_graph = target.is_none();
    let (graph, frontier) = target.unwrap_or_else(|| (graphs().create(), Vec::new()));
    graphs().check_members(graph, &frontier)?;
    let mut capture = Capture {
        id: Handle::fresh(),
        graph,
        owns_graph,
        origin: stream.id,
        mode,
        thread: this_thread(),
        invalidated: false,
        blocked: BTreeSet::new(),
        frontiers: BTreeMap::new(),
        released: Vec::new(),
    };
    *capture.frontier(stream) = frontier;
    captures.push(capture);
    Ok(())
}

/// Ends a capture and gives its graph.
pub fn end(stream: Stream) -> Result<Handle> {
    let mut captures = lock(&CAPTURES);
    let index = position(&captures, stream).ok_or_else(|| error!(IllegalState, "the stream is not being captured"))?;
    let Capture { origin, mode, thread, .. } = captures[index];
    require!(origin == stream.id, StreamCaptureUnmatched, "the capture began in another stream");
    let may_end = mode == hipStreamCaptureModeRelaxed || thread == this_thread();
    require!(may_end, StreamCaptureWrongThread, "the capture began in another thread");
    let mut capture = captures.remove(index);
    let result = capture.check_valid().and_then(|()| capture.check_joined()).map(|()| capture.graph);
    result.inspect_err(|_| capture.discard())
}

/// Takes a stream that is being destroyed out of its capture.
pub fn forget(stream: Stream) {
    let mut captures = lock(&CAPTURES);
    match position(&captures, stream) {
        Some(index) if captures[index].origin == stream.id => captures.remove(index).discard(),
        Some(index) => drop(captures[index].frontiers.remove(&stream.id)),
        None => {}
    }
}

/// Adds a command to the graph if the stream is being captured, and otherwise gives it back.
pub fn intercept(stream: Stream, command: Command) -> Result<Option<Command>> {
    let mut captures = lock(&CAPTURES);
    let Some(capture) = active(&mut captures, stream)? else { return Ok(Some(command)) };
    let node = graphs().add(capture.graph, Work::Command(command), capture.frontier(stream).clone())?;
    *capture.frontier(stream) = vec![node];
    Ok(None)
}

/// The stream's place in its capture, if it is being captured.
pub fn mark(stream: Stream) -> Result<Option<Mark>> {
    let mut captures = lock(&CAPTURES);
    let mark = |capture: &mut Capture| Mark { capture: capture.id, nodes: capture.frontier(stream).clone() };
    Ok(active(&mut captures, stream)?.map(mark))
}

/// Makes a stream wait for a place in a capture, which draws it into that capture.
pub fn join(stream: Stream, mark: &Mark) -> Result {
    let mut captures = lock(&CAPTURES);
    let own = active(&mut captures, stream)?.map(|capture| capture.id);
    let Some(capture) = captures.iter_mut().find(|capture| capture.id == mark.capture) else { return Ok(()) };
    if stream.order() == Order::Null {
        capture.invalidated = true;
        return Err(implicit());
    }
    require!(own.is_none_or(|id| id == mark.capture), StreamCaptureMerge, "the event belongs to another capture");
    extend(capture.frontier(stream), &mark.nodes);
    Ok(())
}

fn extend(frontier: &mut Vec<Handle>, nodes: &[Handle]) {
    for node in nodes {
        if !frontier.contains(node) {
            frontier.push(*node);
        }
    }
}

/// Adds to the nodes that a stream's next command will depend on, or replaces them.
pub fn update_frontier(stream: Stream, nodes: &[Handle], replace: bool) -> Result {
    let mut captures = lock(&CAPTURES);
    let capture = active(&mut captures, stream)?.ok_or_else(|| error!(IllegalState, "the stream is not captured"))?;
    graphs().check_members(capture.graph, nodes)?;
    if replace {
        let old = std::mem::take(capture.frontier(stream));
        capture.released.extend(old);
    }
    extend(capture.frontier(stream), nodes);
    Ok(())
}

pub fn info(stream: Stream) -> Result<Info> {
    let mut captures = lock(&CAPTURES);
    if stream.order() == Order::Null && captures.iter().any(|capture| capture.blocked.contains(&stream.device)) {
        return Err(implicit());
    }
    let Some(index) = position(&captures, stream) else { return Ok(Info::default()) };
    let capture = &mut captures[index];
    let status = if capture.invalidated { hipStreamCaptureStatusInvalidated } else { hipStreamCaptureStatusActive };
    let (id, graph, frontier) = (capture.id, capture.graph, capture.frontier(stream));
    Ok(Info { status, id, graph, frontier: frontier.as_ptr() as usize, frontier_length: frontier.len() })
}

/// For calls that need a stream's work to really run: fails, and spoils the capture, if it is being captured.
pub fn forbid_on(stream: Stream) -> Result {
    let mut captures = lock(&CAPTURES);
    let Some(capture) = active(&mut captures, stream)? else { return Ok(()) };
    capture.invalidated = true;
    Err(error!(StreamCaptureUnsupported, "the stream is being captured"))
}

/// Like [`forbid_on`], for an event.
pub fn forbid_after(mark: &Mark) -> Result {
    let captured = invalidate(&mut lock(&CAPTURES), |capture| capture.id == mark.capture);
    require!(!captured, CapturedEvent, "the event was recorded in a capture that has not ended");
    Ok(())
}

/// Like [`forbid_on`], for all streams.
pub fn forbid_any() -> Result {
    require!(!invalidate(&mut lock(&CAPTURES), |_| true), StreamCaptureUnsupported, "a stream is being captured");
    Ok(())
}

/// For calls such as `hipMalloc`, which a graph would not repeat. The modes decide whether a capture forbids them.
pub fn forbid_unrepeatable() -> Result {
    let forbids = |capture: &Capture| match (THREAD_MODE.get(), capture.mode) {
        (hipStreamCaptureModeRelaxed, _) | (_, hipStreamCaptureModeRelaxed) => false,
        (hipStreamCaptureModeGlobal, hipStreamCaptureModeGlobal) => true,
        _ => capture.thread == this_thread(),
    };
    let forbidden = invalidate(&mut lock(&CAPTURES), forbids);
    require!(!forbidden, StreamCaptureUnsupported, "a stream is being captured, and not in relaxed mode");
    Ok(())
}
