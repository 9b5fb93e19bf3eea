//! Finds the instructions that can be reached from some entries, and the edges between them.
//!
//! A callee is copied for each chain of calls that leads to it, so each return goes back to its own call.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavetank_isa::{Field, Instruction, Role, Value};

use crate::known::Known;
use crate::{Code, Gap, GapKind};

/// Past this many instructions, or this depth, calls are no longer followed.
const MOST_INSTRUCTIONS: usize = 200_000;
const DEEPEST_CALL: usize = 8;
/// Where the calling convention keeps the return address.
const LINK: Value = Value::Sgpr(30);
/// The `s_trap` that aborts the dispatch.
const ABORT: i32 = 2;

/// An address in one copy of a function. The entries are in frame 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub frame: usize,
    pub address: u64,
}

/// One instruction in one frame.
pub(crate) struct Visit {
    pub place: Place,
    pub instruction: Instruction,
    pub known: Known,
    /// Indices of visits.
    pub successors: Vec<usize>,
    /// It is a call that is not followed.
    pub opaque: bool,
}

struct Frame {
    callee: u64,
    link: Value,
    returns_to: Place,
}

pub(crate) struct Explorer<'a> {
    code: &'a Code<'a>,
    pub visits: Vec<Visit>,
    pub gaps: Vec<Gap>,
    indices: FxHashMap<Place, usize>,
    /// Frame N + 1 is at index N.
    frames: Vec<Frame>,
    frame_numbers: FxHashMap<(Place, u64), usize>,
    work: BTreeSet<(Place, usize)>,
}

impl<'a> Explorer<'a> {
    /// Explores the code, and gives the visits of the entries too.
    pub fn run(code: &'a Code<'a>, entries: &[u64]) -> (Self, Vec<usize>) {
        let (visits, gaps, indices, frames, frame_numbers, work) = Default::default();
        let mut explorer = Self { code, visits, gaps, indices, frames, frame_numbers, work };
        let enter = |&address: &u64| explorer.reach(address, Place { frame: 0, address }, &Known::default());
        let entries = entries.iter().filter_map(enter).collect();
        while let Some((_, index)) = explorer.work.pop_first() {
            explorer.follow(index);
        }
        (explorer, entries)
    }

    fn reach(&mut self, from: u64, place: Place, known: &Known) -> Option<usize> {
        if let Some(&index) = self.indices.get(&place) {
            if self.visits[index].known.meet(known) {
                self.work.insert((place, index));
            }
            return Some(index);
        }
        let gap = match self.code.bytes_from(place.address).map(|bytes| self.code.decoder.decode(bytes)) {
            Some(Ok(instruction)) => {
                let index = self.visits.len();
                self.visits.push(Visit { place, instruction, known: known.clone(), successors: vec![], opaque: false });
                self.indices.insert(place, index);
                self.work.insert((place, index));
                return Some(index);
            }
            Some(Err(error)) => Gap { address: place.address, kind: GapKind::Undecodable(error) },
            None => Gap { address: from, kind: GapKind::LeavesCode },
        };
        self.gaps.push(gap);
        None
    }

    fn follow(&mut self, index: usize) {
        let Visit { place, instruction, .. } = self.visits[index];
        let mut known = self.visits[index].known.clone();
        let here = |address| Place { address, ..place };
        let next = here(place.address.wrapping_add(instruction.size() as u64));
        let register = |role| instruction.operand(role).map(|operand| operand.value);
        let computed = |known: &Known| known.source(&instruction, Role::Src0);
        let relative = || instruction.branch_target(place.address);

        // Where it may jump, and whether it may go on to the next instruction.
        let (jump, goes_on) = match instruction.mnemonic() {
            name if !name.starts_with("s_") => (Ok(None), true),
            "s_endpgm" | "s_endpgm_saved" | "s_endpgm_ordered_ps_done" => (Ok(None), false),
            "s_trap" => (Ok(None), instruction.field(Field::Simm16) != Some(ABORT)),
            "s_code_end" => (Err(GapKind::LeavesCode), false),
            "s_branch" => (Ok(relative().map(here)), false),
            "s_add_pc_i64" => {
                let offset = match register(Role::Src0) {
                    Some(Value::Literal(word)) => Some(word as i32 as u64),
                    _ => computed(&known),
                };
                let target = offset.map(|offset| here(next.address.wrapping_add(offset)));
                (target.map(Some).ok_or(GapKind::UnknownJump), false)
            }
            "s_setpc_b64" | "s_set_pc_i64" => {
                let frame = self.frame(place.frame);
                let target = match computed(&known) {
                    Some(target) => Ok(Some(here(target))),
                    None if register(Role::Src0) == Some(frame.map_or(LINK, |frame| frame.link)) => {
                        Ok(frame.map(|frame| frame.returns_to))
                    }
                    None => Err(GapKind::UnknownJump),
                };
                (target, false)
            }
            "s_swappc_b64" | "s_swap_pc_i64" | "s_call_b64" | "s_call_i64" => {
                let callee = relative().or_else(|| computed(&known)).zip(register(Role::Sdst));
                let callee = callee.and_then(|(callee, link)| self.enter(Frame { callee, link, returns_to: next }));
                if callee.is_none() {
                    self.visits[index].opaque = true;
                    known.forget_for_call();
                }
                (callee.map(Some).ok_or(GapKind::UnknownCall), callee.is_none())
            }
            "s_rfe_b64" | "s_rfe_i64" | "s_rfe_restore_b64" => (Err(GapKind::UnknownJump), false),
            "s_cbranch_g_fork" | "s_cbranch_join" => (Err(GapKind::UnknownJump), true),
            _ => (Ok(relative().map(here)), true),
        };
        let falls_out = goes_on && self.code.function_ends.binary_search(&next.address).is_ok();
        let gaps = jump.err().into_iter().chain(falls_out.then_some(GapKind::LeavesCode));
        self.gaps.extend(gaps.map(|kind| Gap { address: place.address, kind }));

        known.step(&instruction, next.address);
        for target in (goes_on && !falls_out).then_some(next).into_iter().chain(jump.unwrap_or(None)) {
            let successor = self.reach(place.address, target, &known);
            let successors = &mut self.visits[index].successors;
            successors.extend(successor.filter(|successor| !successors.contains(successor)));
        }
    }

    fn frame(&self, number: usize) -> Option<&Frame> {
        self.frames.get(number.checked_sub(1)?)
    }

    /// The callee's first instruction, unless the call cannot be followed.
    fn enter(&mut self, frame: Frame) -> Option<Place> {
        let (key, address) = ((frame.returns_to, frame.callee), frame.callee);
        if let Some(&frame) = self.frame_numbers.get(&key) {
            return Some(Place { frame, address });
        }
        let callers =
            std::iter::successors(self.frame(frame.returns_to.frame), |frame| self.frame(frame.returns_to.frame));
        let too_deep = callers.enumerate().any(|(depth, caller)| caller.callee == address || depth == DEEPEST_CALL);
        if too_deep || self.visits.len() > MOST_INSTRUCTIONS || self.code.bytes_from(address).is_none() {
            return None;
        }
        self.frames.push(frame);
        self.frame_numbers.insert(key, self.frames.len());
        Some(Place { frame: self.frames.len(), address })
    }
}
