//! A report. These types are the schema of `trace report --json`.
//!
//! Times are cycles of the shader clock, summed over the traced waves unless they say otherwise. Shares are 0 to 1.

mod modelled;

use serde::Serialize;
use wavetank_trace::Cycle;

pub use modelled::{Counts, Modelled};

/// The version of the JSON of reports and diffs. Later releases may add keys, and change none without raising it.
pub const VERSION: u32 = 1;

/// What a capture shows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// [`VERSION`].
    pub version: u32,
    /// What the user calls the capture.
    pub name: String,
    /// The processor of the code, or without code the generation of the trace.
    pub target: String,
    /// How many traces, each of one shader engine in one dispatch.
    pub traces: usize,
    /// What the capture lacks, and what to change.
    pub warnings: Vec<String>,
    /// Whether instructions ran on the traced CU that the figures lack.
    pub lower_bounds: bool,
    /// The sums over all kernels.
    pub totals: Totals,
    /// The kernels, longest first.
    pub kernels: Vec<Kernel>,
    /// The source files that [`Place`]s name.
    pub files: Vec<SourceFile>,
}

/// The columns of `trace stats`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// `Hitcount`.
    pub hits: u64,
    /// `Latency`.
    pub latency: Cycle,
    /// `Stall`.
    pub stall: Cycle,
    /// `Idle`.
    pub idle: Cycle,
}

impl From<wavetank_trace::stats::Totals> for Totals {
    fn from(totals: wavetank_trace::stats::Totals) -> Self {
        Self { hits: totals.hits, latency: totals.latency, stall: totals.stall, idle: totals.idle }
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(totals: I) -> Self {
        totals.fold(Self::default(), |a, b| Self {
            hits: a.hits + b.hits,
            latency: a.latency + b.latency,
            stall: a.stall + b.stall,
            idle: a.idle + b.idle,
        })
    }
}

/// A source file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SourceFile {
    /// As the debug information has it.
    pub path: String,
    /// Its lines, if it was found.
    #[serde(skip)]
    pub lines: Option<Vec<String>>,
}

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Place {
    /// An index into [`Report::files`].
    pub file: usize,
    /// From 1. Code that the compiler made up has 0.
    pub line: u32,
}

/// One kernel, over all its dispatches.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Demangled. Without its code, it says where the kernel was.
    pub name: String,
    /// Its mangled name.
    pub symbol: Option<String>,
    /// The id of its code object.
    pub code_object: u64,
    /// The address of its start.
    pub address: u64,
    /// The dispatches in which it ran.
    pub dispatches: Vec<Dispatch>,
    /// The waves whose instructions were traced.
    pub waves: u64,
    /// Their lengths.
    pub cycles: Cycle,
    /// The part of those that no other work hid.
    pub exposed: Cycle,
    /// The sums over its instructions.
    pub totals: Totals,
    /// Where the cycles went, longest first.
    pub time: Vec<Activity>,
    /// How busy the units were.
    pub utilisation: Vec<Utilisation>,
    /// How many waves were resident.
    pub occupancy: Occupancy,
    /// What to try, most promising first.
    pub advice: Vec<Advice>,
    /// Its loops, each before those within it.
    pub loops: Vec<Loop>,
    /// The lines of its own source, each with the lines that were inlined there. Most exposed first.
    pub lines: Vec<Line>,
    /// Every function that ran, whole, by code object and address.
    pub instructions: Vec<Instruction>,
    /// Its named scopes and points, over the waves of every CU. Longest first.
    pub markers: Vec<Marker>,
    /// What `--profile` adds, if it wrote the capture. All times are then modelled.
    pub modelled: Option<Modelled>,
    /// Why a part of the above is empty or partial.
    pub notes: Vec<String>,
}

/// A kernel in one dispatch.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Dispatch {
    /// The number in the names of its traces.
    pub dispatch: u64,
    /// The waves whose instructions were traced.
    pub waves: u64,
    /// Their lengths.
    pub cycles: Cycle,
    /// The waves that started on any CU of the traced shader engines.
    pub launched_waves: u64,
    /// The cycles in which the busiest of those engines held any.
    pub duration: Cycle,
}

/// What a wave can be doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It waits for memory instructions to finish.
    Wait,
    /// It waits for the other waves of its workgroup.
    Barrier,
    /// It has an instruction ready, but the unit is busy.
    Stall,
    /// It issues an instruction.
    Issue,
    /// It is between instructions, or starting or ending.
    Idle,
    /// It is in `s_nop`, `s_sleep`, `s_endpgm` or the like.
    Other,
    /// It is in a trap handler, or switched out.
    Away,
}

/// Where an instruction is issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// MFMA and WMMA.
    Matrix,
    /// The rest of the vector ALU.
    Valu,
    /// Global, buffer, flat, scratch and image memory.
    Memory,
    /// The local data share.
    Lds,
    /// The scalar ALU, scalar memory and branches.
    Scalar,
}

/// A part of the waves' time.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// What they did.
    pub state: State,
    /// The unit that they issued to, stalled at or waited for.
    pub unit: Option<Unit>,
    /// For how long.
    pub cycles: Cycle,
    /// The part of that which no other work hid.
    pub exposed: Cycle,
}

/// How busy a unit was.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Utilisation {
    /// The unit.
    pub unit: Unit,
    /// The share of the cycles in which a traced SIMD held a wave of the kernel.
    pub busy: f64,
}

/// How many waves were resident, and how many could be.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// The waves on a SIMD, on average while it had any, over every CU of the traced shader engines.
    pub mean: f64,
    /// The most that one held.
    pub peak: u32,
    /// What the kernel's resources allow, if its code is there.
    pub limit: Option<Limit>,
}

/// What a kernel's resources allow.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Limit {
    /// The waves that fit on a SIMD.
    pub waves_per_simd: u32,
    /// The waves that a SIMD has slots for.
    pub max_waves_per_simd: u32,
    /// `wave slots`, `LDS`, `VGPRs` or `SGPRs`.
    pub limited_by: &'static str,
    /// The vector registers allocated to a wave.
    pub vgprs: u32,
    /// The LDS of a workgroup, dynamic LDS included if the trace shows the launch.
    pub lds_bytes: u32,
    /// The work-items of a workgroup; the most that the kernel allows if the trace does not show the launch.
    pub workgroup_size: u32,
    /// What would fit more waves.
    pub next: Option<Step>,
}

/// The most that a kernel may use for more of its waves to fit.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The waves that would then fit on a SIMD.
    pub waves_per_simd: u32,
    /// If it has to use fewer vector registers.
    pub vgprs: Option<u32>,
    /// If it has to use less LDS.
    pub lds_bytes: Option<u32>,
}

/// Something to try, and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The rule that gave it, such as `memory-latency`.
    pub kind: &'static str,
    /// What is wrong, in a few words.
    pub title: String,
    /// The figures that show it.
    pub evidence: String,
    /// What to do.
    pub action: String,
    /// Where to look first: an index into [`Kernel::instructions`].
    pub instruction: Option<usize>,
}

/// A cycle in the course that the waves took.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Loop {
    /// Its first instruction: an index into [`Kernel::instructions`].
    pub header: usize,
    /// Its line: that of the branch back.
    pub place: Option<Place>,
    /// The loop around it: an index into [`Kernel::loops`].
    pub parent: Option<usize>,
    /// How many of its instructions ran.
    pub instructions: usize,
    /// How many times a wave entered it.
    pub entries: u64,
    /// How many times a wave began an iteration.
    pub iterations: u64,
    /// The time in it, with its inner loops and the functions that it calls.
    pub cycles: Cycle,
    /// The part of that in its own waits and barriers.
    pub waiting: Cycle,
}

/// A line of source, as reached through the lines above it in the tree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// Which.
    #[serde(flatten)]
    pub place: Place,
    /// The time in its instructions and in those of `inlined`.
    pub cycles: Cycle,
    /// The part of that which no other work hid.
    pub exposed: Cycle,
    /// The most exposed of those instructions: an index into [`Kernel::instructions`].
    pub instruction: usize,
    /// The lines of the functions that it calls, most exposed first.
    pub inlined: Vec<Line>,
}

/// An instruction.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Instruction {
    /// The id of its code object.
    pub code_object: u64,
    /// Its ELF address.
    pub address: u64,
    /// As LLVM prints it.
    pub text: String,
    /// The demangled name of the function that it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts: Option<String>,
    /// As in `trace stats`.
    #[serde(flatten)]
    pub totals: Totals,
    /// How many times it ran. That is `hits`, except for a barrier on gfx9.
    pub runs: u64,
    /// The time in it and in the gaps before it.
    pub cycles: Cycle,
    /// The part of that which no other work hid.
    pub exposed: Cycle,
    /// What most of its time was, if it ran.
    pub state: Option<State>,
    /// The unit that it is issued to, or that it mostly waited for.
    pub unit: Option<Unit>,
    /// The innermost loop that it is in: an index into [`Kernel::loops`].
    #[serde(rename = "loop")]
    pub in_loop: Option<usize>,
    /// Its line, then the calls that it was inlined through, innermost first.
    pub stack: Vec<Place>,
    /// The memory instructions that it waited for, by falling `waited`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<Awaited>,
    /// What `--profile` counted of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modelled: Option<Counts>,
}

/// A memory instruction that a wait was for.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Awaited {
    /// An index into [`Kernel::instructions`].
    pub instruction: usize,
    /// How many times the wait proved it done.
    pub count: u64,
    /// How many times the wait ended on it. The rest are sums over those times.
    pub last: u64,
    /// From its issue to the start of the wait.
    pub lead: Cycle,
    /// The length of the wait.
    pub waited: Cycle,
}

/// The scopes or points of one name.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Marker {
    /// From the code object's function map.
    pub name: String,
    /// How many times a wave entered or passed it.
    pub count: u64,
    /// The time within it; nothing for a point.
    pub cycles: Option<Cycle>,
}

impl Report {
    /// The text of a line, without its indentation, if its file was found.
    pub fn source(&self, place: Place) -> Option<&str> {
        let lines = self.files.get(place.file)?.lines.as_ref()?;
        Some(lines.get((place.line as usize).checked_sub(1)?)?.trim())
    }
}

impl Kernel {
    /// The mean of `cycles` over the traced waves.
    pub fn per_wave(&self, cycles: Cycle) -> f64 {
        cycles as f64 / self.waves.max(1) as f64
    }

    /// `cycles` as a share of the time in which the traced waves were not switched out.
    pub fn share(&self, cycles: Cycle) -> f64 {
        cycles as f64 / (self.cycles - self.spent(State::Away, None).0).max(1) as f64
    }

    /// The cycles and the exposed cycles in `state`, at one unit or at any.
    pub fn spent(&self, state: State, unit: Option<Unit>) -> (Cycle, Cycle) {
        let parts = self.time.iter().filter(|part| part.state == state && (unit.is_none() || part.unit == unit));
        parts.fold((0, 0), |(cycles, exposed), part| (cycles + part.cycles, exposed + part.exposed))
    }

    /// The share of cycles in which a unit was busy.
    pub fn busy(&self, unit: Unit) -> f64 {
        self.utilisation.iter().find(|of| of.unit == unit).map_or(0.0, |of| of.busy)
    }

    /// The mean duration of the dispatches.
    pub fn duration(&self) -> f64 {
        self.dispatches.iter().map(|dispatch| dispatch.duration as f64).sum::<f64>()
            / self.dispatches.len().max(1) as f64
    }

    /// How many loops an instruction is in.
    pub fn depth(&self, instruction: &Instruction) -> usize {
        std::iter::successors(instruction.in_loop, |&index| self.loops[index].parent).count()
    }

    /// Whether `--profile` timed only the beginnings of its waves.
    pub fn is_truncated(&self) -> bool {
        self.modelled.as_ref().is_some_and(|modelled| modelled.truncated)
    }

    /// Whether any instruction that ran has a source line.
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }
}

impl Instruction {
    /// The first word of its text.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}
