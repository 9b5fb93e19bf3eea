//! What happens when a guard fails: the wave's registers are worked out from the host's, and the interpreter goes on.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::Engine;
use super::compiled::Compiled;
use super::frame::Frame;
use super::front::Exit;
use super::ir::{Check, Class, Effect, Graph, Id, Limit, Op, Value};
use super::x86::{Bank, Location};
use crate::exec::{self, Context, Flow, Span};
use crate::translate::Entry;
use crate::wave::Wave;

/// A failure counts if it comes within so many waves of the last, and otherwise makes up for one.
const NEARBY_WAVES: u64 = 64;
/// A guess is given up at this count.
const TOLERANCE: u32 = 8;
/// A span in the frame reaches this far to either side of an address, so that offsets into it have 31 bits.
const WINDOW: u64 = 1 << 30;

struct Evaluator<'a> {
    graph: &'a Graph,
    frame: &'a Frame,
    values: FxHashMap<Id, Value>,
}

impl Evaluator<'_> {
    fn read(&self, id: Id, location: Location, wave: &Wave) -> Value {
        let (frame, class) = ((&raw const *self.frame).cast::<u8>(), self.graph[id].op.class());
        let (base, offset, bytes) = match location {
            Location::Register(Bank::General, number) => return self.frame.scalars[usize::from(number)].into(),
            Location::Register(Bank::Opmask, number) => (frame, Frame::TRUTHS + 8 * i32::from(number), 8),
            Location::Register(Bank::Vector, number) => (frame, Frame::VECTORS + 64 * i32::from(number), 8),
            Location::Frame(offset) => (frame, offset, 8),
            Location::Wave(offset, bytes) => ((&raw const *wave).cast(), offset, bytes),
        };
        // SAFETY: the code has kept a value of this class there.
        let dword = |index: usize| unsafe { base.add(offset as usize).cast::<u32>().add(index).read() };
        match class {
            Class::Scalar if bytes == 4 => u64::from(dword(0)).into(),
            Class::Scalar => (u64::from(dword(1)) << 32 | u64::from(dword(0))).into(),
            Class::Vector => self.graph.each_lane(dword).into(),
            Class::Truths if self.graph.lanes > 8 => u64::from(dword(0) & self.graph.all()).into(),
            Class::Truths => (0..self.graph.lanes).map(|lane| u64::from(dword(lane) & 1) << lane).sum::<u64>().into(),
        }
    }

    fn value(&mut self, root: Id) -> Value {
        let mut stack = vec![root];
        while let Some(&id) = stack.last() {
            let node = self.graph[id];
            if self.values.contains_key(&id) {
                stack.pop();
            } else if let Some(unknown) = node.arguments().find(|argument| !self.values.contains_key(argument)) {
                stack.push(unknown);
            } else {
                let arguments = node.arguments.map(|argument| self.values.get(&argument).copied().unwrap_or_default());
                // SAFETY: an earlier guard has checked what a load reads, and an offset is that of a field.
                let value = self.graph.apply(node.op, &arguments).or_else(|| unsafe {
                    match node.op {
                        Op::Frame(offset) => {
                            Some((&raw const *self.frame).byte_add(offset as usize).cast::<u64>().read().into())
                        }
                        op => self.graph.load(op, &arguments, node.arguments[1] != Id::NONE),
                    }
                });
                self.values.insert(id, value.unwrap_or_default());
            }
        }
        self.values[&root]
    }
}

impl Compiled {
    /// Gives the address at which the code goes on, if the guard only had to learn of an allocation.
    pub(super) fn recover(&self, code: usize, wave: &mut Wave, context: &mut Context<'_>) -> Result<Flow, u64> {
        let Exit::Guard { entry, unit, effect, ref snapshot, .. } = self.exits[code] else {
            return Ok(Flow::Leave(None));
        };
        let (unit, (stop, failures)) = (&self.units[unit], &self.stops[code]);
        // SAFETY: the code has returned, so nothing else uses the frame.
        let frame = unsafe { &mut *context.frame };
        let mut evaluator = Evaluator { graph: &unit.graph, frame, values: FxHashMap::default() };
        let known = |evaluator: &mut Evaluator<'_>, wanted: &dyn Fn(Id) -> bool| {
            for &(id, location) in stop.leaves.iter().filter(|leaf| wanted(leaf.0)) {
                evaluator.values.insert(id, evaluator.read(id, location, wave));
            }
        };
        if let Effect::Guard { check: Check::Within { value, ref displacements, limit: Limit::Span(site) }, .. } =
            unit.effects[effect].1
        {
            known(&mut evaluator, &|id| id == value);
            let address = evaluator.value(value).word.wrapping_add_signed(displacements.start.into());
            let (slot, write) = frame.span_at(site);
            let found = context.span(entry.pc, address, write).map(|span| {
                let start = span.start.max(address.saturating_sub(WINDOW));
                Span { start, length: (span.start + span.length).min(address + WINDOW) - start }
            });
            if let Some(span) = found.filter(|span| span.holds(address, displacements.len() as u32)) {
                (*slot, frame.retry) = (span, self.origin + stop.retry as u64);
                return Err(self.origin + self.restore as u64);
            }
            evaluator = Evaluator { graph: &unit.graph, frame, values: FxHashMap::default() };
        }
        known(&mut evaluator, &|_| true);
        let lanes = unit.graph.lanes;
        for &(register, id) in &snapshot.scalars {
            wave.set_scalar(register, evaluator.value(id).word as u32);
        }
        for &(register, chunks) in &snapshot.vectors {
            for (home, id) in
                wave.lanes_mut(register).chunks_mut(lanes).zip(chunks).take_while(|(_, id)| *id != Id::NONE)
            {
                home.copy_from_slice(&evaluator.value(id).lanes[..lanes]);
            }
        }

        // SAFETY: a function outlives its versions.
        let function = unsafe { &*self.function };
        let is_nearby = frame.waves - std::mem::replace(&mut frame.last_failure, frame.waves) <= NEARBY_WAVES;
        let count = |count: u32| if is_nearby { count.saturating_add(1) } else { count.saturating_sub(1) };
        if count(failures.update(Relaxed, Relaxed, count))
            >= if function.config.engine == Engine::Jit { 2 } else { TOLERANCE }
        {
            let host = context.host;
            context.region(entry.pc, false).inspect(|region| function.revise(self, region, host));
        }
        Ok(self.hand_to_interpreter(entry, wave, context))
    }

    pub(super) fn hand_to_interpreter(&self, entry: Entry, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        // SAFETY: a function outlives its versions.
        let config = unsafe { &(*self.function).config };
        let step = context
            .region(entry.pc, false)
            .filter(|region| region.holds_code(entry.pc))
            .map(|region| region.block(entry, config));
        // Without a step, the scheduler looks for one too, and reports that there is none.
        (wave.pc, context.exit, context.jump) = (entry.pc, exec::Exit::Jump, (entry.pc, None));
        Flow::Leave(step)
    }
}
