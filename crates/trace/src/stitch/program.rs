//! The instructions that stitching has met, fetched once each and linked to their successors.

use std::collections::HashMap;

use super::{CodeSource, Line};
use crate::Generation;
use crate::wave::{Category, Pc};

/// The most instructions in a row that leave no entry. A source can go on giving them for ever.
const LONGEST_UNTRACED_RUN: usize = 1 << 16;

/// Numbers the lines that a [`Stitcher`](super::Stitcher) has fetched, from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LineId(u32);

impl LineId {
    /// The number.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A line, or the program counter at which there is none.
pub(super) type Fetched = Result<LineId, Pc>;

/// What earlier matches of a line have shown, so that later ones take one look-up.
#[derive(Clone, Copy, Default)]
pub(super) struct Shortcut {
    /// A bit for each category that has matched with no other effect.
    categories: u16,
    /// The next line that leaves an entry: after a [`Category::Jump`] the second, else the first.
    then: [LineId; 2],
}

impl Shortcut {
    /// Where the walk goes after an entry of `category`, if that is known to match.
    #[inline(always)]
    pub fn after(&self, category: Category) -> Option<LineId> {
        (self.categories >> category as u8 & 1 == 1).then_some(self.then[usize::from(category == Category::Jump)])
    }
}

/// Whether an `s_barrier_wait` leaves entries. The first finding stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Voice {
    #[default]
    Untried,
    Heard,
    Silent,
}

pub(super) struct Known {
    pub line: Line,
    pub voice: Voice,
    /// The next line and the branch target, once fetched.
    links: [Option<LineId>; 2],
}

pub(super) struct Program<S> {
    pub source: S,
    /// That of the wave being stitched.
    pub generation: Generation,
    ids: HashMap<Pc, LineId>,
    pub lines: Vec<Known>,
    /// Kept apart from `lines`, to be dense.
    pub shortcuts: Vec<Shortcut>,
}

impl<S: CodeSource> Program<S> {
    pub fn new(source: S) -> Self {
        Self { source, generation: Generation::Gfx9, ids: HashMap::new(), lines: Vec::new(), shortcuts: Vec::new() }
    }

    pub fn line(&self, id: LineId) -> &Line {
        &self.lines[id.index()].line
    }

    pub fn fetch(&mut self, pc: Pc) -> Fetched {
        if let Some(&id) = self.ids.get(&pc) {
            return Ok(id);
        }
        let id = LineId(self.lines.len().try_into().map_err(|_| pc)?);
        let line = self.source.line(self.generation, pc).ok_or(pc)?;
        self.lines.push(Known { line, voice: Voice::Untried, links: [None; 2] });
        self.shortcuts.push(Shortcut::default());
        self.ids.insert(pc, id);
        Ok(id)
    }

    /// The line after `id`, or the one that it branches to.
    pub fn follow(&mut self, id: LineId, jump: bool) -> Fetched {
        let known = &self.lines[id.index()];
        if let Some(linked) = known.links[usize::from(jump)] {
            return Ok(linked);
        }
        let linked = self.fetch(if jump { known.line.target } else { known.line.next })?;
        self.lines[id.index()].links[usize::from(jump)] = Some(linked);
        Ok(linked)
    }

    /// The first line from `id` on that is not to be `passed`.
    pub fn pass(&mut self, mut id: LineId, passed: impl Fn(&Line) -> bool) -> Fetched {
        for _ in 0..LONGEST_UNTRACED_RUN {
            if !passed(self.line(id)) {
                return Ok(id);
            }
            id = self.follow(id, false)?;
        }
        Err(self.line(id).pc)
    }

    /// The next line that can leave an entry, after `id` or at its target.
    pub fn successor(&mut self, id: LineId, jump: bool) -> Fetched {
        let next = self.follow(id, jump)?;
        self.pass(next, |line| line.class.leaves_no_entry())
    }

    /// Notes that an entry of `category` matches `id` with no other effect, and is followed by the line `then`.
    pub fn learn(&mut self, id: LineId, category: Category, then: LineId) {
        let shortcut = &mut self.shortcuts[id.index()];
        shortcut.categories |= 1 << category as u8;
        shortcut.then[usize::from(category == Category::Jump)] = then;
    }
}
