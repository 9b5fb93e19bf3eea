//! How a command is carried out. No choice here changes what it computes, but for the order of sums.

use std::collections::BTreeMap;

use crate::names::named;
use crate::{PointerType, Tensor};

named! {
    /// A tile's place, and its route there.
    MemoryType {
        /// Device memory: where a tensor lies.
        Global,
        /// A thread tile through LDS. Factors are multiplied by plain FMAs; a result is regrouped across the workgroup.
        LDS,
        /// Accumulation registers.
        AGPR,
        /// A thread tile, straight from or to memory. Factors are multiplied by plain FMAs.
        VGPR,
        /// A matrix instruction's layout, by buffer access.
        WAVE,
        /// A matrix instruction's layout, through VGPRs and then LDS.
        WAVE_LDS,
        /// A result that each wave regroups through its own part of LDS, in the order of its accumulators.
        WAVE_SPLIT,
        /// A matrix instruction's layout through LDS, which it reaches without VGPRs.
        WAVE_Direct2LDS,
        /// Scales, several to a register: the lanes exchange blocks of K so that each one's scales lie together.
        WAVE_SWIZZLE,
        /// A matrix instruction's layout, by global access.
        WAVE_FROM_GLOBAL,
        /// A constant, which takes no memory.
        Literal,
        /// Not set: the generator chooses.
        None,
    }

    /// How the next instruction is picked from the heads of the ready streams.
    SchedulerProcedure {
        /// In the order of the control graph, one operation after another.
        Sequential,
        /// One from each stream in turn.
        RoundRobin,
        /// At random, by [`Tuning::seed`].
        Random,
        /// From the same stream until its head costs anything, and then from the cheapest.
        Cooperative,
        /// The cheapest head; the first stream on a tie.
        Priority,
    }

    /// What an instruction costs a scheduler.
    CostFunction {
        /// Nothing is weighed: for the schedulers that use no cost.
        None,
        /// Always zero.
        Uniform,
        /// The no-ops that it would need.
        MinNops,
        /// Those, and how soon after a load it would wait.
        WaitCntNop,
        /// A weighted sum of stalls, no-ops, register growth, and its distance from an even spread among the multiplies.
        LinearWeighted,
    }

    /// Which free registers a value takes.
    AllocatorScheme {
        /// The lowest gap that fits.
        FirstFit,
        /// A gap of just its size, or else the end of the smallest gap.
        PerfectFit,
    }

    /// What a failed assertion does.
    AssertOpKind {
        /// Nothing: it is not emitted.
        NoOp,
        /// It stores to address 0.
        MemoryViolation,
        /// It runs `s_trap 2`.
        STrap,
    }

    /// What turns the assembly into a code object.
    AssemblerType {
        /// wavetank's assembler.
        InProcess,
        /// LLVM's, through [`Tuning::clang`].
        Subprocess,
    }

    /// How much the assembly's comments say. Each level adds to those before it.
    LogLevel {
        /// No comments.
        None,
        /// The mark that the file is generated.
        Critical,
        /// What each assertion checks.
        Error,
        /// What the kernel assumes of its arguments, and any bank conflicts.
        Warning,
        /// Its resources and arguments.
        Terse,
        /// The stages of the kernel, and why each wait and no-op is there.
        Info,
        /// What each instruction is for.
        Verbose,
        /// Each instruction's stream, and the implicit state that it takes.
        Debug,
        /// The liveness chart of the VGPRs, beside the instructions.
        Trace,
    }

    /// How the iterations along K are shared among workgroups.
    StreamK {
        /// Each workgroup has one tile.
        None,
        /// A fixed grid shares all the iterations evenly.
        Standard,
        /// It shares only the last one to two tiles for each workgroup, and takes the others whole.
        TwoTile,
    }
}

/// The route of one tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// Its place.
    pub memory: MemoryType,
    /// How the main loop reaches it: by a `Buffer` descriptor, a `PointerGlobal`, or straight into LDS by the `TDM`.
    pub pointer: PointerType,
    /// `(every, bytes)`: in place of a swizzle, LDS has that many bytes of padding after every so many.
    pub padding: Option<(u32, u32)>,
}

impl From<MemoryType> for Route {
    fn from(memory: MemoryType) -> Self {
        let global = memory == MemoryType::WAVE_FROM_GLOBAL;
        Self { memory, pointer: if global { PointerType::PointerGlobal } else { PointerType::Buffer }, padding: None }
    }
}

/// How a command is carried out. What is left as `None` is chosen to suit the target and the types.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// A workgroup's tile of a contraction, along M, N and K.
    pub tile: [Option<u32>; 3],
    /// The matrix instruction's M, N and K.
    pub instruction: [Option<u32>; 3],
    /// A workgroup's waves along M and N.
    pub waves: [Option<u32>; 2],
    /// The routes of a contraction's factors and scales, and of its result.
    pub routes: BTreeMap<Tensor, Route>,
    /// Whether a lane's scales are brought together, whatever their route. [`MemoryType::WAVE_SWIZZLE`] implies it.
    pub swizzle_scales: Option<bool>,
    /// [`MemoryType::AGPR`] or [`MemoryType::VGPR`].
    pub accumulators: MemoryType,
    /// How many steps along K are loaded ahead. With 0, a step loads what it multiplies.
    pub prefetch: Option<u32>,
    /// Whether scales that bypass LDS are loaded ahead too.
    pub prefetch_scales: bool,
    /// Whether a step's first operands are read from LDS during the step before.
    pub prefetch_lds: bool,
    /// Whether loads from memory are spread among the multiplies, or issued together.
    pub mix_memory: bool,
    /// How many tiles alternate in LDS. With one, a step has two barriers.
    pub lds_buffers: Option<u32>,
    /// `(axis, count)`: consecutive workgroups cover that many tiles along M (0) or N (1) before they move along the other.
    pub workgroup_mapping: Option<(u32, u32)>,
    /// The number of chiplets among which the hardware deals workgroups. Each then gets consecutive tiles.
    pub chiplets: Option<u32>,
    /// How K is shared.
    pub stream_k: StreamK,
    /// The size of Stream-K's grid.
    pub workgroups: Option<u32>,
    /// How instructions are ordered.
    pub scheduler: SchedulerProcedure,
    /// What the scheduler weighs.
    pub cost: CostFunction,
    /// The seed of [`SchedulerProcedure::Random`].
    pub seed: u32,
    /// How registers are chosen.
    pub allocator: AllocatorScheme,
    /// What a failed assertion does.
    pub assertions: AssertOpKind,
    /// What assembles the kernel.
    pub assembler: AssemblerType,
    /// The program that [`AssemblerType::Subprocess`] runs.
    pub clang: std::path::PathBuf,
    /// How much the comments say.
    pub comments: LogLevel,
    /// Whether a refusal names the nearest tuning that fits. Finding it takes as long as several kernels.
    pub suggests: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            tile: [None; 3],
            instruction: [None; 3],
            waves: [None; 2],
            routes: BTreeMap::new(),
            swizzle_scales: None,
            accumulators: MemoryType::None,
            prefetch: None,
            prefetch_scales: true,
            prefetch_lds: true,
            mix_memory: true,
            lds_buffers: None,
            workgroup_mapping: None,
            chiplets: None,
            stream_k: StreamK::None,
            workgroups: None,
            scheduler: SchedulerProcedure::Priority,
            cost: CostFunction::LinearWeighted,
            seed: 0,
            allocator: AllocatorScheme::PerfectFit,
            assertions: AssertOpKind::NoOp,
            assembler: AssemblerType::InProcess,
            clang: "clang-22".into(),
            comments: LogLevel::Verbose,
            suggests: true,
        }
    }
}

impl Tuning {
    /// Sets the route of a tensor.
    pub fn route(&mut self, tensor: Tensor, route: impl Into<Route>) -> &mut Self {
        self.routes.insert(tensor, route.into());
        self
    }

    pub(crate) fn route_of(&self, tensor: Tensor) -> Route {
        self.routes.get(&tensor).copied().unwrap_or(MemoryType::None.into())
    }
}
