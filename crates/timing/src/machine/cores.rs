//! The compute unit of each family.
//!
//! Each field names its source. *Manual* is AMD's ISA manual or white paper. *Read* is a distance between instructions
//! that the fitted captures show again and again, so that it needs no fit. *Assumed* is neither.

use wavetank_isa::Family;
use wavetank_trace::Cycle;

/// Rates, latencies and sizes. Times are cycles, and latencies run from one issue to the next.
#[derive(Debug)]
pub struct Core {
    /// A SIMD issues every so many cycles: at most one instruction of each wave, and one for each port. Manual.
    pub turn: u16,
    /// The lanes that the vector ALU does in a turn. Manual.
    pub lanes: u16,
    /// The SIMDs that share LDS banks, a first-level cache and a way to memory. Manual.
    pub simds_per_path: usize,

    /// Turns of a 64-bit shift or compare. Read.
    pub wide_integer_turns: u16,
    /// Turns of a 32-bit integer multiplication. Read.
    pub multiply_turns: u16,
    /// Turns of a transcendental. Manual; read on RDNA.
    pub transcendental_turns: u16,
    /// Whether other vector instructions can issue meanwhile. Read.
    pub transcendentals_overlap: bool,
    /// Turns of a double-precision instruction. Manual; read on RDNA.
    pub double_turns: u16,
    /// Single-precision operations of a SIMD in a cycle, at best. Manual.
    pub vector_flops: u32,
    /// WMMA operations of a SIMD in a cycle, with factors of 32, 16, 8 and 4 bits. Manual; read on RDNA 4.
    pub wmma_flops: [u32; 4],
    /// How long a matrix instruction keeps vector instructions from issuing, if not for all its cycles. Read.
    pub matrix_blocks_valu: Option<u16>,

    /// A vector result, to the vector ALU. Read.
    pub valu_to_valu: u8,
    /// A vector instruction's scalar result, to the scalar ALU or a branch. Read.
    pub valu_to_scalar: u8,
    /// Any vector instruction, to the wave's next memory instruction. Read.
    pub valu_to_memory: u8,
    /// A scalar result, to the scalar ALU. Read.
    pub salu_to_salu: u8,
    /// A scalar result, to any other unit. Read.
    pub salu_to_other: u8,
    /// Whether a dependency that no `s_delay_alu` announces stalls the pipe, and so every wave. Manual.
    pub needs_delays: bool,
    /// A branch that is not taken, and one that is. Read.
    pub branch: [u16; 2],
    /// A wait that has nothing to wait for. Read.
    pub idle_wait: u16,
    /// The last arrival at a barrier, to its release. Read.
    pub barrier: Cycle,
    /// Between the starts of workgroups on one unit: at least, and for each wave. Read.
    pub launch: [Cycle; 2],

    /// An LDS access, besides its cycles in the banks. Read.
    pub lds_latency: Cycle,
    /// A load that hits the first-level cache, besides its cycles in the address unit. Read on CDNA, else assumed.
    pub l1_latency: Cycle,
    /// What a hit in L2 adds to that. Read on CDNA, else assumed.
    pub l2_latency: Cycle,
    /// A hit in the scalar cache. Read.
    pub scalar_latency: Cycle,
    /// The lanes that the address unit takes in a cycle, with up to a dword each and with more. Read on CDNA, else assumed.
    pub address_lanes: [u16; 2],
    /// The LDS instructions, and the vector memory ones, that a SIMD can queue. Read on CDNA, else assumed.
    pub queue: [usize; 2],
    /// The lines that can be on their way to the first-level cache. Read on CDNA, else assumed.
    pub misses_in_flight: usize,
    /// Whether loads return in order across waves, so that a hit waits behind another wave's miss. Assumed.
    pub returns_in_order: bool,
    /// Bytes in a line of the vector caches. Manual.
    pub line_bytes: u32,
    /// The first-level vector cache. Manual.
    pub l1_bytes: u32,
    /// Bytes that it gets from L2 in a cycle. Manual on CDNA, else assumed.
    pub l2_bytes_per_cycle: u32,
    /// The instruction cache. Manual.
    pub instruction_cache_bytes: u32,
}

const CDNA3: Core = Core {
    turn: 4,
    lanes: 64,
    simds_per_path: 4,
    wide_integer_turns: 1,
    multiply_turns: 1,
    transcendental_turns: 4,
    transcendentals_overlap: false,
    double_turns: 1,
    vector_flops: 64,
    wmma_flops: [0; 4],
    matrix_blocks_valu: Some(8),
    valu_to_valu: 4,
    valu_to_scalar: 20,
    valu_to_memory: 12,
    salu_to_salu: 4,
    salu_to_other: 4,
    needs_delays: false,
    branch: [4, 20],
    idle_wait: 4,
    barrier: 12,
    launch: [128, 32],
    lds_latency: 48,
    l1_latency: 96,
    l2_latency: 120,
    scalar_latency: 40,
    address_lanes: [16, 4],
    queue: [8, 8],
    misses_in_flight: 256,
    returns_in_order: true,
    line_bytes: 128,
    l1_bytes: 32 << 10,
    l2_bytes_per_cycle: 64,
    instruction_cache_bytes: 64 << 10,
};
const CDNA4: Core = Core { transcendental_turns: 2, ..CDNA3 };
const CDNA2: Core =
    Core { multiply_turns: 4, line_bytes: 64, l1_bytes: 16 << 10, instruction_cache_bytes: 32 << 10, ..CDNA3 };
const CDNA1: Core = Core { wide_integer_turns: 2, double_turns: 2, vector_flops: 32, ..CDNA2 };
const VEGA: Core = Core { double_turns: 16, ..CDNA1 };

const RDNA3: Core = Core {
    turn: 1,
    lanes: 32,
    simds_per_path: 2,
    wide_integer_turns: 2,
    multiply_turns: 4,
    transcendental_turns: 4,
    transcendentals_overlap: true,
    double_turns: 32,
    vector_flops: 128,
    wmma_flops: [0, 256, 256, 512],
    matrix_blocks_valu: None,
    valu_to_valu: 5,
    valu_to_scalar: 17,
    valu_to_memory: 17,
    salu_to_salu: 2,
    salu_to_other: 9,
    needs_delays: true,
    branch: [3, 27],
    idle_wait: 3,
    barrier: 23,
    launch: [16, 8],
    lds_latency: 32,
    l1_latency: 80,
    l2_latency: 130,
    scalar_latency: 24,
    address_lanes: [16, 8],
    queue: [16, 16],
    misses_in_flight: 2048,
    returns_in_order: true,
    line_bytes: 128,
    l1_bytes: 32 << 10,
    l2_bytes_per_cycle: 64,
    instruction_cache_bytes: 32 << 10,
};
const RDNA2: Core =
    Core { double_turns: 16, vector_flops: 64, needs_delays: false, branch: [3, 22], l1_bytes: 16 << 10, ..RDNA3 };
const RDNA4: Core =
    Core { wmma_flops: [0, 512, 1024, 2048], branch: [3, 10], barrier: 18, returns_in_order: false, ..RDNA3 };
const CDNA5: Core = Core {
    transcendental_turns: 2,
    wmma_flops: [128, 2048, 8192, 16384],
    matrix_blocks_valu: Some(2),
    instruction_cache_bytes: 64 << 10,
    ..RDNA4
};

impl Core {
    pub(super) fn of(family: Family) -> &'static Self {
        match family {
            Family::Gfx900 => &VEGA,
            Family::Gfx908 => &CDNA1,
            Family::Gfx90a => &CDNA2,
            Family::Gfx942 => &CDNA3,
            Family::Gfx950 => &CDNA4,
            Family::Gfx1010 | Family::Gfx1012 | Family::Gfx1030 => &RDNA2,
            Family::Gfx1100 | Family::Gfx1151 => &RDNA3,
            Family::Gfx1201 => &RDNA4,
            Family::Gfx1250 => &CDNA5,
        }
    }

    /// The first turn at or after `time`.
    #[inline]
    pub fn next_turn(&self, time: Cycle) -> Cycle {
        let mask = Cycle::from(self.turn) - 1;
        (time + mask) & !mask
    }
}
