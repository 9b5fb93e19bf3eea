//! Barriers other than the workgroup's own: CDNA 5's named ones, and the global wave sync (GWS) of gfx9 to gfx11.
//!
//! A wait that cannot pass lets other waves run and gives zero, upon which the instruction branches to itself.

use std::sync::{Mutex, PoisonError};

use super::{Context, Exit, Flow};
use crate::wave::{Sreg, Wave};

/// One of a workgroup's 16.
#[derive(Clone, Copy, Debug, Default)]
pub struct NamedBarrier {
    members: u8,
    arrived: u8,
    /// How many times it has opened.
    completed: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedAction {
    Init,
    Join,
    /// Gives whether it was the first to signal.
    Signal,
    /// Leaves the barrier that the wave has joined, and gives whether it was the last.
    Leave,
    /// Gives whether the barrier that the wave has joined has opened since the wave last passed it.
    Wait,
    /// Gives the barrier's counts. A selector of all ones stands for the workgroup's barrier.
    State,
}

#[derive(Clone, Copy, Debug)]
pub struct NamedBarrierUop {
    pub pc: u64,
    pub action: NamedAction,
    /// The barrier's number is in bits 4:0, and a new member count, if not zero, in bits 22:16.
    pub selector: Sreg,
    /// One register.
    pub result: Sreg,
}

impl NamedBarrierUop {
    /// The number of the barrier that it is about, from 1, unless the workgroup has no such barrier.
    pub fn number(&self, wave: &Wave) -> Option<usize> {
        let joined = matches!(self.action, NamedAction::Leave | NamedAction::Wait);
        let number = wave.scalar(if joined { Sreg::JOINED_BARRIER } else { self.selector }) & 31;
        (1..=wave.scalar(Sreg::NAMED_BARRIERS).min(16)).contains(&number).then_some(number as usize)
    }

    pub(super) fn run(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let (selector, blocks) = (wave.scalar(self.selector), wave.scalar(Sreg::NAMED_BARRIERS) / 4);
        let state = |members: u32, arrived: u32| blocks << 24 | arrived << 16 | members << 4 | 1;
        let Some(number) = self.number(wave) else {
            match self.action {
                NamedAction::State if selector == u32::MAX => {
                    wave.set_scalar(self.result, state(context.barrier.members, context.barrier.arrived));
                }
                NamedAction::Join => wave.set_scalar(Sreg::JOINED_BARRIER, 0),
                NamedAction::Init | NamedAction::Signal => {}
                action => wave.set_scalar(self.result, (action == NamedAction::Wait).into()),
            }
            return Flow::Next;
        };
        let barrier = &mut context.barrier.named[number - 1];
        if let (NamedAction::Init | NamedAction::Signal, members @ 1..) = (self.action, (selector >> 16) as u8 & 0x7f) {
            barrier.members = members;
        }
        let answer = match self.action {
            NamedAction::Init => {
                barrier.arrived = 0;
                0
            }
            NamedAction::Join => {
                wave.set_scalar(Sreg::JOINED_BARRIER, number as u32);
                wave.set_scalar(Sreg::PASSED_BARRIERS, barrier.completed.into());
                0
            }
            NamedAction::Signal => {
                barrier.arrived = barrier.arrived.wrapping_add(1);
                (barrier.arrived == 1).into()
            }
            NamedAction::Leave => {
                wave.set_scalar(Sreg::JOINED_BARRIER, 0);
                barrier.members = barrier.members.saturating_sub(1);
                (barrier.members == 0).into()
            }
            NamedAction::Wait => {
                let passes = wave.scalar(Sreg::PASSED_BARRIERS) != barrier.completed.into();
                wave.set_scalar(Sreg::PASSED_BARRIERS, barrier.completed.into());
                passes.into()
            }
            NamedAction::State => state(barrier.members.into(), barrier.arrived.into()),
        };
        if barrier.arrived != 0 && barrier.arrived == barrier.members {
            (barrier.arrived, barrier.completed) = (0, barrier.completed.wrapping_add(1));
        }
        wave.set_scalar(self.result, answer);
        if self.action == NamedAction::Wait && answer == 0 {
            context.pause(wave, self.pc, Exit::Poll)
        } else {
            Flow::Next
        }
    }
}

/// The barriers and semaphores that all the waves of a dispatch share.
#[derive(Debug, Default)]
pub struct Gws(Mutex<Vec<GwsResource>>);

#[derive(Clone, Copy, Debug, Default)]
struct GwsResource {
    /// A runtime sets a barrier's count before a cooperative launch. Here the first wave to arrive does.
    counter: Option<u32>,
    /// How many times the barrier has opened.
    completed: u32,
    /// Waves that wait at the semaphore.
    queued: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GwsAction {
    Init,
    /// The value is one less than the number of waves that it waits for.
    Barrier,
    /// Adds the value to a semaphore.
    Release,
    ReleaseAll,
    Acquire,
}

#[derive(Clone, Copy, Debug)]
pub struct GwsUop {
    pub pc: u64,
    pub action: GwsAction,
    /// Its low six bits count.
    pub resource: Sreg,
    pub value: Sreg,
    /// A pair, which is set unless the wave must try again.
    pub passed: Sreg,
}

impl GwsUop {
    pub(super) fn run(&self, wave: &mut Wave, context: &mut Context<'_>) -> Flow {
        let alone = Gws::default();
        let mut resources = context.gws.unwrap_or(&alone).0.lock().unwrap_or_else(PoisonError::into_inner);
        resources.resize(64, GwsResource::default());
        let state = &mut resources[wave.scalar(self.resource) as usize % 64];
        let (value, queued, count) =
            (wave.scalar(self.value), wave.scalar(Sreg::GWS_QUEUED) != 0, state.counter.unwrap_or(0));
        let mut passed = true;
        match self.action {
            GwsAction::Init => state.counter = Some(value),
            GwsAction::Release => state.counter = Some(count.wrapping_add(value)),
            GwsAction::ReleaseAll => state.counter = Some(state.queued),
            GwsAction::Acquire => {
                passed = count != 0;
                state.counter = Some(count.saturating_sub(1));
                state.queued = (state.queued + u32::from(!passed)).saturating_sub(queued.into());
            }
            GwsAction::Barrier if queued => passed = state.completed != wave.scalar(Sreg::PASSED_BARRIERS),
            GwsAction::Barrier => {
                wave.set_scalar(Sreg::PASSED_BARRIERS, state.completed);
                let rest = state.counter.unwrap_or(value).checked_sub(1);
                passed = rest.is_none();
                (state.counter, state.completed) = (rest.or(Some(value)), state.completed.wrapping_add(passed.into()));
            }
        }
        drop(resources);
        wave.set_scalar(Sreg::GWS_QUEUED, (!passed).into());
        wave.set_pair(self.passed, passed.into());
        if passed { Flow::Next } else { context.pause(wave, self.pc, Exit::Poll) }
    }
}
