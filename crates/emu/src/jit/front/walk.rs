//! Goes through a program in order and makes its units. What is assumed at the head of a loop may prove wrong at its
//! end. Then less is assumed, and the walk is repeated.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::boundary::{Boundary, Zone};
use super::launch::{Launch, has_successor, succeed};
use super::liveness::{Live, Liveness};
use super::path::Path;
use super::program::{Next, Program, mask_dwords};
use super::shape::Shapes;
use super::writer::Writer;
use super::{Exit, Guess, Guesses, Translation};
use crate::jit::ir::{End, ExitCode, Graph, Label, Unit};
use crate::wave::Sreg;

/// Alignments that still change after so many walks are given up.
const PATIENT_WALKS: usize = 3;
/// A unit with more nodes is ended, since the work for each guard grows with it.
const UNIT_NODES: usize = 6000;

pub struct Walk<'a> {
    pub program: &'a Program,
    pub liveness: Liveness,
    pub guesses: Guesses,
    pub out: Translation,
    /// The walk must be repeated.
    pub is_stale: bool,
    lanes: usize,
    patient: bool,
    zones: Vec<Zone>,
    /// For each instruction, its zone and whether a later one leads to it.
    places: Vec<(usize, bool)>,
    /// What earlier walks have found to hold at the head of each loop.
    assumed: FxHashMap<usize, Shapes>,
    heads: FxHashMap<usize, (Label, Boundary)>,
    /// The paths that have reached each later instruction.
    arrivals: BTreeMap<usize, Vec<Path>>,
    /// Where a wave that has ended goes if another follows it, and if none does.
    succession: Option<(Label, Label)>,
    /// Units that seldom run.
    cold: Vec<Label>,
}

pub fn translate(program: &Program, launch: &Launch, guesses: Guesses, lanes: usize) -> Translation {
    let instructions = &program.instructions;
    let mut loops = BTreeMap::new();
    for (index, instruction) in instructions.iter().enumerate() {
        loops.extend(instruction.next.targets().filter(|&target| target <= index).map(|head| (head, index)));
    }
    let mut places = vec![(0, false); instructions.len()];
    for (zone, (&head, &last)) in (1..).zip(&loops) {
        places[head..=last].iter_mut().for_each(|place| place.0 = zone);
        places[head].1 = true;
    }
    let mut members = vec![Vec::new(); loops.len() + 1];
    instructions.iter().zip(&places).for_each(|(instruction, place)| members[place.0].push(instruction));
    let zones =
        members.into_iter().enumerate().map(|(zone, members)| Zone::new(members.into_iter(), zone > 0, lanes > 8));

    let (out, assumed, heads, arrivals, succession, cold) = Default::default();
    let (liveness, zones, is_stale, patient) = (Liveness::new(program), zones.collect(), true, true);
    let mut walk = Walk {
        program,
        liveness,
        guesses,
        out,
        is_stale,
        lanes,
        patient,
        zones,
        places,
        assumed,
        heads,
        arrivals,
        succession,
        cold,
    };
    for count in 0.. {
        if !std::mem::take(&mut walk.is_stale) {
            break;
        }
        (walk.out, walk.heads, walk.patient) = (Translation::default(), FxHashMap::default(), count < PATIENT_WALKS);
        walk.zones.iter_mut().for_each(Zone::reset);
        walk.run(launch);
    }
    walk.out
}

impl Walk<'_> {
    fn run(&mut self, launch: &Launch) {
        let mut path = self.begin(&Boundary::at_home(launch.shapes.clone(), self.liveness.0[0]));
        if let Some(inherited) = launch.inherited(self.program, &self.liveness.0[0]) {
            let blank = Boundary::at_home(Shapes::default(), Live::NONE);
            let [mut next, mut each, last] = [(); 3].map(|()| self.begin(&blank));
            launch.bequeath(&mut path, &inherited);
            succeed(&mut next);
            launch.inherit(&mut each, &inherited);
            self.succession = Some((next.label, last.label));
            let end = self.exit(Exit::End);
            self.finish(last, &blank, End::Return(end));
            self.finish(path, &blank, End::Jump(each.label));
            self.finish(next, &blank, End::Jump(each.label));
            self.cold.push(self.out.order.remove(0));
            path = each;
        }
        self.arrivals.insert(0, vec![path]);
        for index in 0..self.program.instructions.len() {
            let mut paths = self.arrivals.remove(&index).unwrap_or_default();
            let is_join = paths.len() > 1 || paths.first().is_some_and(|path| path.graph.nodes.len() > UNIT_NODES);
            let path = if is_join || self.places[index].1 { self.join(index, paths) } else { paths.pop() };
            if let Some(mut path) = path {
                Writer::new(self, &mut path, index).instruction();
                self.leave(index, path);
            }
        }
        self.out.order.append(&mut self.cold);
    }

    pub fn is_head(&self, index: usize) -> bool {
        self.places[index].1
    }

    pub fn exit(&mut self, exit: Exit) -> ExitCode {
        self.out.exits.push(exit);
        self.out.exits.len() as ExitCode - 1
    }

    fn begin(&mut self, boundary: &Boundary) -> Path {
        let mut path = Path::new(self.out.units.len(), self.lanes, self.program.wave_size);
        let (effects, outputs) = Default::default();
        self.out.units.push(Unit { graph: Graph::default(), effects, outputs, end: End::Return(0), overdue: None });
        boundary.take_over(&mut path);
        path
    }

    fn finish(&mut self, mut path: Path, boundary: &Boundary, end: End) {
        let outputs = boundary.hand_over(&mut path);
        for (pc, _) in path.divisions.pending {
            self.is_stale |= self.guesses.refuted.insert((pc, Guess::Division));
        }
        self.out.order.push(path.label);
        self.out.units[path.label] =
            Unit { graph: path.graph, effects: path.effects, outputs, end, overdue: path.overdue };
    }

    /// Ends a path by returning to the scheduler, and gives the path on which the wave resumes.
    fn pause(&mut self, mut path: Path, boundary: &Boundary, exit: impl FnOnce(Label) -> Exit) -> Path {
        path.store_scalars(Sreg::EXEC, mask_dwords(path.wave_size));
        let resumed = self.begin(boundary);
        let code = self.exit(exit(resumed.label));
        self.finish(path, boundary, End::Return(code));
        resumed
    }

    /// Ends the paths that reach an instruction, and begins one that serves them all.
    fn join(&mut self, index: usize, mut paths: Vec<Path>) -> Option<Path> {
        let (live, (zone, is_head)) = (self.liveness.0[index], self.places[index]);
        let mut all =
            self.assumed.get(&index).cloned().into_iter().chain(paths.iter_mut().map(|path| Shapes::of(path, &live)));
        let mut shapes = all.next()?;
        all.for_each(|other| shapes.widen(&other, self.lanes, self.patient));
        let blank = Path::new(0, self.lanes, self.program.wave_size);
        let boundary = Boundary::in_zone(shapes, live, &mut self.zones[zone], paths.last().unwrap_or(&blank));
        let mut joined = self.begin(&boundary);
        for path in paths {
            self.finish(path, &boundary, End::Jump(joined.label));
        }
        if is_head {
            let (pc, overdue) = (self.program.instructions[index].entry.pc, self.begin(&boundary));
            joined.overdue = Some(overdue.label);
            let resumed = self.pause(overdue, &boundary.unpinned(), |resume| Exit::Turn { pc, resume });
            self.finish(resumed, &boundary, End::Jump(joined.label));
            self.cold.extend(self.out.order.drain(self.out.order.len() - 2..));
            self.heads.insert(index, (joined.label, boundary));
        }
        Some(joined)
    }

    fn go_to(&mut self, from: usize, target: usize, mut path: Path) {
        if target > from {
            return self.arrivals.entry(target).or_default().push(path);
        }
        let (arriving, head) = (Shapes::of(&mut path, &self.liveness.0[target]), self.heads.get(&target).cloned());
        let known = self.assumed.get(&target).filter(|_| self.is_stale).or(head.as_ref().map(|head| &head.1.shapes));
        let mut shapes = known.unwrap_or(&arriving).clone();
        shapes.widen(&arriving, self.lanes, self.patient);
        match head.filter(|(_, boundary)| boundary.shapes == shapes) {
            Some((label, boundary)) => self.finish(path, &boundary, End::Jump(label)),
            None => {
                self.assumed.insert(target, shapes);
                self.is_stale = true;
            }
        }
    }

    /// Follows what comes after an instruction's micro-operations.
    fn leave(&mut self, index: usize, mut path: Path) {
        let instruction = &self.program.instructions[index];
        let entry = instruction.entry;
        let condition = match instruction.next {
            Next::Branch { tested: Sreg::SCC, .. } => Some(path.scalar(Sreg::SCC)),
            Next::Branch { tested, .. } => Some(path.mask(tested)),
            Next::Jump(target) => {
                path.store_scalars(target, 2);
                None
            }
            _ => None,
        };
        path.retire();
        let (live, exit) = match (instruction.next, condition) {
            (Next::To(next), _) => return self.go_to(index, next, path),
            (Next::Branch { tested, zero, otherwise }, Some(value)) => {
                if let Some(value) = path.graph.as_word(value) {
                    return self.go_to(index, if value == 0 { zero } else { otherwise }, path);
                }
                let (condition, live) =
                    (path.graph.not_zero(value), self.liveness.0[zero].with(&self.liveness.0[otherwise]));
                let shapes = Shapes::of(&mut path, &live);
                let boundary = Boundary::in_zone(shapes, live, &mut self.zones[self.places[index].0], &path);
                let (mut if_zero, if_not) = (self.begin(&boundary), self.begin(&boundary));
                self.finish(path, &boundary, End::Branch { condition, taken: if_not.label, otherwise: if_zero.label });
                if tested == Sreg::EXEC {
                    let none = if_zero.graph.word(0);
                    if_zero.set_mask(tested, none);
                    if_zero.retire();
                }
                self.go_to(index, zero, if_zero);
                return self.go_to(index, otherwise, if_not);
            }
            (Next::Barrier { signals, pc, then }, _) => {
                let live = self.liveness.0[then];
                let boundary = Boundary::at_home(Shapes::of(&mut path, &live), live);
                let resumed = self.pause(path, &boundary, |resume| Exit::Barrier { signals, pc, resume });
                return self.go_to(index, then, resumed);
            }
            (Next::Jump(target), _) => (Live::ALL, Exit::Jump { pc: entry.pc, target }),
            (Next::Interpret { .. }, _) => (self.liveness.0[index], Exit::Interpret(entry)),
            _ => (Live::NONE, Exit::End),
        };
        let end = match (self.succession, exit) {
            (Some((taken, otherwise)), Exit::End) => {
                End::Branch { condition: has_successor(&mut path), taken, otherwise }
            }
            (_, exit) => End::Return(self.exit(exit)),
        };
        self.finish(path, &Boundary::at_home(Shapes::default(), live), end);
    }
}
