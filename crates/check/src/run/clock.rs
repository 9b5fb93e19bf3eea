//! A wave's time: how many memory operations of each class it has issued, and how many it has waited for.

use wavetank_isa::wait::{Count, Counter, Stream, Wait};
use wavetank_isa::{Format, Generation, Instruction};

/// Operations that one counter counts, and that either all return in order or all in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// On gfx9 stores too.
    Load,
    Store,
    /// The two halves of gfx9's flat instructions.
    FlatMemory,
    FlatLds,
    Lds,
    AsyncLoad,
    AsyncStore,
    Tensor,
    Scalar,
}

impl Class {
    pub const ALL: [Self; 9] = {
        use Class::*;
        [Load, Store, FlatMemory, FlatLds, Lds, AsyncLoad, AsyncStore, Tensor, Scalar]
    };

    pub fn of(instruction: &Instruction, count: Count) -> Option<Self> {
        Some(match (count.counter, count.stream) {
            (Counter::Load, Some(Stream::Loads)) => Self::Load,
            (Counter::Load, None) => Self::FlatMemory,
            (Counter::Store, _) => Self::Store,
            (_, Some(Stream::Lds)) => Self::Lds,
            (Counter::Lgkm, None) if instruction.format() == Format::Flat => Self::FlatLds,
            (Counter::Lgkm | Counter::Km, None) => Self::Scalar,
            (Counter::Async, Some(Stream::Stores)) => Self::AsyncStore,
            (Counter::Async, _) => Self::AsyncLoad,
            (Counter::Tensor, _) => Self::Tensor,
            _ => return None,
        })
    }

    pub fn counter(self, generation: Generation) -> Counter {
        match self {
            Self::Load | Self::FlatMemory => Counter::Load,
            Self::Store => Counter::Store,
            Self::Lds | Self::FlatLds => Counter::lds(generation),
            Self::Scalar => Counter::scalar(generation),
            Self::AsyncLoad | Self::AsyncStore => Counter::Async,
            Self::Tensor => Counter::Tensor,
        }
    }

    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::FlatMemory | Self::FlatLds | Self::Scalar)
    }

    pub fn is_lds(self) -> bool {
        matches!(self, Self::Lds | Self::FlatLds)
    }

    /// Whether it passes through the compute unit's vector cache, in order with those of the other waves there.
    pub fn is_cached(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::FlatMemory)
    }
}

/// A number for each class. An operation's time is its place among those of its wave and class, from 1.
pub type Times = [u32; Class::ALL.len()];

/// How far a wave has come, or how far another knows it to have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub issued: Times,
    pub done: Times,
    /// The site of the barrier or the flag through which it was passed on.
    pub passed_at: u32,
}

impl Clock {
    /// A full counter stalls, so all but `capacity` operations are done.
    #[inline]
    pub fn issue(&mut self, class: Class, capacity: u32) {
        self.issued[class as usize] = self.issued[class as usize].saturating_add(1);
        self.wait(class, capacity);
    }

    #[inline]
    pub fn wait(&mut self, class: Class, threshold: u32) {
        let done = &mut self.done[class as usize];
        *done = self.issued[class as usize].saturating_sub(threshold).max(*done);
    }

    pub fn join(&mut self, other: &Self) {
        if self.issued.iter().zip(other.issued).any(|(&own, other)| other > own) {
            self.passed_at = other.passed_at;
        }
        join_times(&mut self.issued, &other.issued);
        join_times(&mut self.done, &other.done);
    }

    /// The weakest wait that would have completed an operation by now.
    pub fn wait_for(&self, class: Class, time: u32, generation: Generation) -> Wait {
        let younger = if class.is_ordered() { self.issued[class as usize].saturating_sub(time) } else { 0 };
        Wait::default().until(class.counter(generation), younger.min(u8::MAX.into()) as u8)
    }
}

pub fn join_times(own: &mut Times, other: &Times) {
    own.iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
}
