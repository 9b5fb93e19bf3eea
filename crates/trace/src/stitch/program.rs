//! The instructions that stitching has met, fetched once each and linked to their successors.

use rustc_hash::FxHashMap;

use super::{Class, CodeSource, Line};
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
#[repr(align(16))]
pub(super) struct Shortcut {
    /// The categories that have matched with no other effect. No line has more than two.
    categories: [Option<Category>; 2],
    /// For each, the next line that leaves an entry.
    then: [LineId; 2],
}

impl Shortcut {
    /// Where the walk goes after an entry of `category`, if that is known to match.
    #[inline(always)]
    pub fn after(&self, category: Category) -> Option<LineId> {
        if self.categories[0] == Some(category) {
            return Some(self.then[0]);
        }
        std::hint::cold_path();
        (self.categories[1] == Some(category)).then_some(self.then[1])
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
    ids: FxHashMap<(Generation, Pc), LineId>,
    pub lines: Vec<Known>,
    /// Kept apart from `lines`, to be dense.
    pub shortcuts: Vec<Shortcut>,
    barrier_waits: Vec<LineId>,
}

impl<S: CodeSource> Program<S> {
    pub fn new(source: S) -> Self {
        Self {
            source,
            generation: Generation::Gfx9,
            ids: FxHashMap::default(),
            lines: Vec::new(),
            shortcuts: Vec::new(),
            barrier_waits: Vec::new(),
        }
    }

    pub fn line(&self, id: LineId) -> &Line {
        &self.lines[id.index()].line
    }

    pub fn fetch(&mut self, pc: Pc) -> Fetched {
        if let Some(&id) = self.ids.get(&(self.generation, pc)) {
            return Ok(id);
        }
        let id = LineId(self.lines.len().try_into().map_err(|_| pc)?);
        let line = self.source.line(self.generation, pc).ok_or(pc)?;
        self.lines.push(Known { line, voice: Voice::Untried, links: [None; 2] });
        self.barrier_waits.extend((line.class == Class::BarrierWait).then_some(id));
        self.shortcuts.push(Shortcut::default());
        self.ids.insert((self.generation, pc), id);
        Ok(id)
    }

    /// The line after `id`, or the one that it branches to.
    pub fn follow(&mut self, id: LineId, jump: bool) -> Fetched {
        let known = &self.lines[id.index()];
        if let Some(linked) = known.links[usize::from(jump)] {
            return Ok(linked);
        }
        let linked = self.fetch(known.line.successor(jump))?;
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

    /// Forgets which barrier waits were found to leave entries.
    pub fn forget_voices(&mut self) {
        for id in self.barrier_waits.iter().map(|id| id.index()) {
            (self.lines[id].voice, self.shortcuts[id]) = Default::default();
        }
    }

    /// Notes that an entry of `category` matches `id` with no other effect, and is followed by the line `then`.
    pub fn learn(&mut self, id: LineId, category: Category, then: LineId) {
        let shortcut = &mut self.shortcuts[id.index()];
        let place = usize::from(shortcut.categories[0].is_some_and(|first| first != category));
        (shortcut.categories[place], shortcut.then[place]) = (Some(category), then);
    }
}
