//! What a trace decodes to. The enums have the values of AMD's C interface.

use std::fmt;

use crate::{Cycle, Generation};

/// A program counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc {
    /// The id of the code object, or 0 if the address lies in none that is known.
    pub code_object: u64,
    /// The ELF virtual address within the code object; with id 0, the GPU's address.
    pub address: u64,
}

impl Pc {
    /// No program counter.
    pub const UNKNOWN: Self = Self { code_object: 0, address: 0 };

    /// Whether it is any but [`Pc::UNKNOWN`].
    pub fn is_known(self) -> bool {
        self != Self::UNKNOWN
    }
}

impl fmt::Display for Pc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code_object {
            0 => write!(f, "GPU address {:#x}", self.address),
            id => write!(f, "{:#x} in code object {id}", self.address),
        }
    }
}

/// Where a wave runs within a shader engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The CU. From gfx10 on it is a WGP, plus 128 in the second shader array.
    pub cu: u8,
    /// The SIMD within the CU.
    pub simd: u8,
    /// The wave slot within the SIMD.
    pub slot: u8,
}

/// A compute queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Queue {
    /// The micro engine.
    pub me: u8,
    /// Its pipe.
    pub pipe: u8,
}

/// What the hardware says about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Category {
    /// Scalar memory.
    Smem = 1,
    /// Scalar ALU.
    Salu = 2,
    /// Vector memory.
    Vmem = 3,
    /// Flat memory. On gfx9 that includes `global_` instructions.
    Flat = 4,
    /// Local data share.
    Lds = 5,
    /// Vector ALU, matrix instructions included.
    Valu = 6,
    /// A branch that was taken.
    Jump = 7,
    /// A branch that was not taken.
    Next = 8,
    /// An instruction that needs no unit, such as a wait.
    Immed = 9,
    /// Time in a trap handler or switched out; not an instruction of the kernel.
    Context = 10,
    /// A message, a barrier or the end of the program.
    Message = 11,
    /// Ray tracing.
    Bvh = 12,
    /// gfx9: it was issued, but the token with its type never came.
    Unresolved = 14,
}

/// One instruction, as one wave ran it.
///
/// The times are exact. AMD's C structure keeps 24 bits of the stall and 32 of the duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Entry {
    /// The first attempt to issue it.
    pub time: Cycle,
    /// From `time` until it was issued.
    pub stall: Cycle,
    /// From `time` until the wave could go on. Memory latency shows in the wait that follows an access.
    pub duration: Cycle,
    /// What sort of instruction it was.
    pub category: Category,
}

impl Entry {
    /// When the wave could go on.
    #[inline]
    pub fn end(&self) -> Cycle {
        self.time + self.duration
    }
}

/// What a wave is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum State {
    /// It has ended.
    Empty = 0,
    /// It has not yet run an instruction.
    Idle = 1,
    /// It is issuing instructions.
    Exec = 2,
    /// It waits for a counter or at a barrier.
    Wait = 3,
    /// It has an instruction ready, but the unit is busy.
    Stall = 4,
}

/// A stretch of a wave's timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// What the wave did.
    pub state: State,
    /// For how long.
    pub cycles: Cycle,
}

/// A program counter that the trace states: a kernel's entry, or the target of an indirect jump or of a trap's return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The entry that ran there, counted from the wave's first, before stitching adds any.
    pub entry: usize,
    /// Unknown if the token that would have told never came.
    pub pc: Pc,
}

/// A wave on the traced CU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    /// Numbers the waves of a trace from 0, in order of starting.
    pub id: u64,
    /// The trace's generation.
    pub generation: Generation,
    /// Where it ran.
    pub location: Location,
    /// The queue that launched it.
    pub queue: Queue,
    /// Its workgroup's slot, where the trace tells. On gfx9 AMD puts the number of threads here, and so does this.
    pub workgroup: u8,
    /// MI400: its cluster, or 0.
    pub cluster: u8,
    /// How many times it was saved or restored.
    pub contexts: u8,
    /// When it started.
    pub begin: Cycle,
    /// When it ended, or else a little after its last instruction.
    pub end: Cycle,
    /// Whether the trace holds its end.
    pub ended: bool,
    /// Whether `s_barrier_wait` may have left no entry.
    pub barrier_waits_excluded: bool,
    /// Its instructions, in order.
    pub entries: Vec<Entry>,
    /// How many earlier entries a [`Sink::wave_part`](super::Sink::wave_part) has taken; otherwise 0.
    pub entries_taken: usize,
    /// The known program counters, in order.
    pub anchors: Vec<Anchor>,
    /// Its states, running on from `begin`.
    pub timeline: Vec<Segment>,
    /// Empty until it is [stitched](crate::stitch::Stitcher::stitch); then the program counter of each entry.
    pub pcs: Vec<Pc>,
}

impl Wave {
    /// A wave that has just begun.
    pub fn new(generation: Generation, location: Location, begin: Cycle) -> Self {
        Self {
            id: 0,
            generation,
            location,
            queue: Queue::default(),
            workgroup: 0,
            cluster: 0,
            contexts: 0,
            begin,
            end: 0,
            ended: false,
            barrier_waits_excluded: false,
            entries: Vec::new(),
            entries_taken: 0,
            anchors: Vec::new(),
            timeline: Vec::new(),
            pcs: Vec::new(),
        }
    }

    /// Each entry with its program counter, which is unknown where stitching has not placed it.
    pub fn instructions(&self) -> impl Iterator<Item = (&Entry, Pc)> {
        self.entries.iter().zip(self.pcs.iter().copied().chain(std::iter::repeat(Pc::UNKNOWN)))
    }

    /// Whether its end is missing with no excuse. On gfx9 a wave that trapped may have been saved and not restored.
    pub fn is_incomplete(&self) -> bool {
        let trapped = || self.entries.iter().any(|entry| entry.category == Category::Context);
        !(self.ended || (self.generation == Generation::Gfx9 && trapped()))
    }

    /// The number of entries so far, taken ones included.
    pub(super) fn entry_count(&self) -> usize {
        self.entries_taken + self.entries.len()
    }
}

/// A wave started or ended, on any CU of the shader engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Occupancy {
    /// When.
    pub time: Cycle,
    /// Whether it started.
    pub start: bool,
    /// Where.
    pub location: Location,
    /// The entry point of its kernel.
    pub pc: Pc,
    /// The queue that launched it; zeros for most ends.
    pub queue: Queue,
    /// Its workgroup's slot, where the token has room for one (`is_ext` in AMD's record).
    pub workgroup: Option<u8>,
    /// MI400: its cluster, or 0.
    pub cluster: u8,
}

/// A kernel was launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// When.
    pub time: Cycle,
    /// Where its token starts, in bytes.
    pub offset: usize,
    /// By which queue.
    pub queue: Queue,
    /// The kernel's first instruction.
    pub entry_point: Pc,
    /// The threads of a workgroup in x, y and z.
    pub workgroup_size: [u32; 3],
    /// The address of its dispatch packet.
    pub packet_address: u64,
    /// VGPRs allocated to a wave.
    pub vgprs: u32,
    /// SGPRs allocated to a wave.
    pub sgprs: u32,
    /// SGPRs that are set up from user data.
    pub user_sgprs: u16,
    /// LDS allocated to a workgroup.
    pub lds_bytes: u32,
    /// 1 scalar cache invalidate, 2 vector cache invalidate, 4 context restore, 8 scratch enabled.
    pub flags: u32,
}

/// What an [`Event`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum EventKind {
    /// The compute waves so far have finished.
    CsPartialFlush = 1,
    /// A timestamp reached the bottom of the pipe.
    BottomOfPipeTimestamp = 2,
    /// The running waves are about to be saved.
    SaveContext = 3,
    /// Caches were flushed.
    CacheFlush = 5,
    /// The hardware dropped tokens: totals from here on are lower bounds.
    PacketLoss = 6,
    /// A code object was loaded.
    CodeObjectLoad = 7,
    /// A code object was unloaded.
    CodeObjectUnload = 8,
    /// The trace began to hold up the shader.
    TraceStallBegin = 9,
    /// The trace stopped holding up the shader.
    TraceStallEnd = 10,
    /// The trace was flushed.
    TraceFlush = 11,
    /// Power throttling began.
    DidtStallBegin = 12,
    /// Power throttling ended.
    DidtStallEnd = 13,
    /// The caches were rinsed.
    GcRinse = 16,
    /// Streaming counters were sampled.
    SpmSample = 17,
}

/// Something happened to the shader engine, or to the trace itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// When.
    pub time: Cycle,
    /// Where its token starts, in bytes.
    pub offset: usize,
    /// What.
    pub kind: EventKind,
    /// The queue concerned, or zeros.
    pub queue: Queue,
    /// Whether it concerns that queue alone.
    pub per_pipe: bool,
    /// Whether it reached the bottom of the pipe.
    pub bottom_of_pipe: bool,
    /// For a load or an unload, the low 32 bits of the code object's id.
    pub payload: u64,
}

impl Event {
    /// `per_pipe` and `bottom_of_pipe`, as the bits of AMD's record.
    pub fn flags(&self) -> u16 {
        u16::from(self.per_pipe) | u16::from(self.bottom_of_pipe) << 1
    }

    pub(super) fn new(kind: EventKind, time: Cycle, offset: usize) -> Self {
        Self { time, offset, kind, queue: Queue::default(), per_pipe: false, bottom_of_pipe: false, payload: 0 }
    }
}

/// A value that a wave wrote with `s_ttracedata`, on any CU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderData {
    /// When.
    pub time: Cycle,
    /// The value.
    pub value: u32,
    /// The wave that wrote it.
    pub location: Location,
    /// It came from `s_ttracedata_imm`.
    pub immediate: bool,
    /// It came from the trap handler.
    pub from_trap: bool,
}

impl ShaderData {
    /// `immediate` and `from_trap`, as the bits of AMD's record.
    pub fn flags(&self) -> u8 {
        u8::from(self.immediate) | u8::from(self.from_trap) << 1
    }
}

/// Ties the shader clock to the clock that all shader engines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Realtime {
    /// The shader clock.
    pub time: Cycle,
    /// The realtime clock at that moment.
    pub realtime: u64,
}

/// From gfx11 on: the other SIMD of the traced pair used a memory unit that the two share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OtherSimd {
    /// When.
    pub time: Cycle,
    /// For how long.
    pub cycles: u16,
    /// The traced CU.
    pub cu: u8,
    /// Which unit.
    pub category: Category,
}

/// gfx9: a sample of four performance counters of one CU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    /// When.
    pub time: Cycle,
    /// The CU.
    pub cu: u8,
    /// Bank 0 holds counters 0 to 3, and bank 1 counters 4 to 7.
    pub bank: u8,
    /// The counts since the sample before.
    pub counts: [u16; 4],
}
