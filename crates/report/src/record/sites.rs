//! What the analyses need to know about each instruction that a trace reaches.

use std::ops::Index;

use wavetank_isa::wait::{Count, Counter};
use wavetank_isa::{Format, Instruction};
use wavetank_trace::capture::Code;
use wavetank_trace::stitch::{Class, Line, LineId};
use wavetank_trace::wave::{Category, Pc};

use super::steps::CATEGORIES;
use crate::model::Unit;

/// What an instruction does with a wave's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    /// It is issued to a unit, and stalls while that is busy.
    Issue(Unit),
    Wait,
    Barrier,
    /// `s_nop`, `s_sleep`, `s_endpgm` and the like.
    Other,
    /// It is no instruction: the wave was in a trap handler, or switched out.
    Away,
}

impl Kind {
    fn of_category(category: Category) -> Self {
        match category {
            Category::Valu => Self::Issue(Unit::Valu),
            Category::Vmem | Category::Flat | Category::Bvh => Self::Issue(Unit::Memory),
            Category::Lds => Self::Issue(Unit::Lds),
            Category::Smem | Category::Salu | Category::Jump | Category::Next => Self::Issue(Unit::Scalar),
            // Without the code, the waits cannot be told from the other immediates, which seldom take long.
            Category::Immed => Self::Wait,
            Category::Message | Category::Unresolved => Self::Other,
            Category::Context => Self::Away,
        }
    }

    pub fn of(class: Class, instruction: Option<&Instruction>) -> Self {
        let name = instruction.map_or("", Instruction::mnemonic);
        match class {
            _ if ["v_mfma", "v_smfma", "v_wmma", "v_swmma"].iter().any(|start| name.starts_with(start)) => {
                Self::Issue(Unit::Matrix)
            }
            _ if name.starts_with("s_barrier") => Self::Barrier,
            Class::Plain(Category::Immed) if instruction.and_then(Instruction::wait).is_some() => Self::Wait,
            Class::Branch => Self::Issue(Unit::Scalar),
            Class::Mov64 => Self::Issue(Unit::Valu),
            Class::Plain(category) if category != Category::Immed => Self::of_category(category),
            _ => Self::Other,
        }
    }
}

/// Where a wave may go after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Onward,
    Branch,
    Call,
    /// A jump through a register: a return, or a long branch.
    Indirect,
}

/// An instruction. The entries that stitching did not place have one site for each category.
pub(crate) struct Site {
    /// Unknown if it stands for unplaced entries.
    pub pc: Pc,
    pub kind: Kind,
    pub flow: Flow,
    /// Whether the three fields below are empty and the flow is onward, as for most instructions.
    pub is_plain: bool,
    /// gfx9's `s_barrier`, which has an entry for arriving as well as one for leaving.
    pub counts_arrival: bool,
    pub raises: Box<[Count]>,
    pub awaits: Box<[(Counter, u8)]>,
}

impl Site {
    fn unplaced(category: Category) -> Self {
        let (kind, raises, awaits) = (Kind::of_category(category), Box::default(), Box::default());
        Self { pc: Pc::UNKNOWN, kind, flow: Flow::Onward, is_plain: true, counts_arrival: false, raises, awaits }
    }

    fn new(code: &Code, line: &Line) -> Self {
        let instruction = code.instruction(line.pc).and_then(Result::ok);
        let kind = Kind::of(line.class, instruction.as_ref());
        let jump = instruction.filter(|jump| matches!(jump.format(), Format::Sop1 | Format::Sopk));
        let flow = match jump.map_or("", |jump| jump.mnemonic()) {
            _ if line.class == Class::Branch => Flow::Branch,
            name if ["s_swappc", "s_swap_pc", "s_call"].iter().any(|start| name.starts_with(start)) => Flow::Call,
            name if ["s_setpc", "s_set_pc", "s_add_pc"].iter().any(|start| name.starts_with(start)) => Flow::Indirect,
            _ => Flow::Onward,
        };
        // Nothing waits for a translation's result, so it would only list each access twice.
        let counts = instruction.iter().flat_map(Instruction::counts);
        let raises: Box<[_]> = counts.filter(|count| count.counter != Counter::Translation).collect();
        let wait = instruction.filter(|_| kind == Kind::Wait).and_then(|instruction| instruction.wait());
        let awaits: Box<[_]> = wait.unwrap_or_default().thresholds().collect();
        let counts_arrival = line.class == Class::Barrier;
        let is_plain = flow == Flow::Onward && raises.is_empty() && awaits.is_empty() && !counts_arrival;
        Self { pc: line.pc, kind, flow, is_plain, counts_arrival, raises, awaits }
    }
}

/// An index into [`Sites`], of 28 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SiteId(pub u32);

impl SiteId {
    pub const AWAY: Self = Self(Category::Context as u32);

    #[inline(always)]
    pub fn new(line: Option<LineId>, category: Category) -> Self {
        Self(line.map_or(category as usize, |line| CATEGORIES.len() + line.index()) as u32)
    }

    #[inline(always)]
    pub fn is_placed(self) -> bool {
        self.index() >= CATEGORIES.len()
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The sites of one stitcher's lines.
pub(crate) struct Sites(Vec<Site>);

impl Sites {
    pub fn new() -> Self {
        Self(CATEGORIES.into_iter().map(Site::unplaced).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Adds those of the stitcher's `lines` that are new.
    pub fn catch_up<'a>(&mut self, code: &Code, lines: impl Iterator<Item = &'a Line>) {
        let known = self.0.len() - CATEGORIES.len();
        self.0.extend(lines.skip(known).map(|line| Site::new(code, line)));
    }
}

impl Index<SiteId> for Sites {
    type Output = Site;

    #[inline(always)]
    fn index(&self, id: SiteId) -> &Site {
        &self.0[id.index()]
    }
}
