//! What the code of an INST token means, from gfx10 on.

use std::ops::RangeInclusive;

use super::Category::{self, *};
use crate::Generation::{self, Gfx10, Gfx11, Gfx12, Mi400};
use crate::Header;
use crate::token::Field;

/// What an INST token reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The wave issued an instruction that takes so many cycles.
    Issue(Category, u32),
    /// The other SIMD of the pair did.
    OtherSimd(Category, u32),
    /// An indirect jump or a call: a scalar instruction of one cycle, whose target a NEW_PC will give.
    IndirectJump,
    /// The wave reached a barrier. From gfx12 on: it has finished waiting there.
    Barrier,
    /// The wave entered the trap handler.
    Trap,
    /// The wave returned from the trap handler.
    TrapReturn,
    /// MI400: the last memory instruction faulted, and will be traced again.
    Replay,
    /// MI400: the first half of a scaled WMMA, which counts towards the next instruction.
    LoadScale,
    /// An export, or a code with no known meaning.
    Nothing,
}

/// The cycles of the codes of a row.
enum Cycles {
    /// So many for the first code, and one more for each after it.
    Rising(u32),
    Each(u32),
    List(&'static [u32]),
    /// Multiples of the header's double-precision rate.
    Dp(&'static [u32]),
    /// That rate times the header's derate.
    Derated,
    Transcendental,
}
use Cycles::*;

type Row = (RangeInclusive<u16>, RangeInclusive<Generation>, Category, Cycles);

#[rustfmt::skip]
const OWN_SIMD: &[Row] = &[
    (0..=0,     Gfx10..=Mi400, Salu,    Each(1)),
    (1..=2,     Gfx10..=Mi400, Smem,    Each(1)),
    (3..=3,     Gfx10..=Mi400, Jump,    Each(1)),
    (4..=4,     Gfx10..=Mi400, Next,    Each(1)),
    (7..=7,     Gfx10..=Mi400, Salu,    Each(1)),           // not executed
    (8..=8,     Gfx10..=Mi400, Context, Each(1)),           // fatal halt
    (9..=9,     Gfx10..=Mi400, Message, Each(1)),
    (10..=10,   Gfx10..=Gfx10, Valu,    Each(1)),
    (10..=10,   Gfx11..=Gfx11, Valu,    Dp(&[1])),
    (10..=10,   Gfx12..=Mi400, Valu,    Each(1)),
    (11..=11,   Gfx10..=Mi400, Valu,    Transcendental),
    (12..=17,   Gfx10..=Gfx10, Valu,    Dp(&[1, 2, 4, 16, 1, 1])), // several passes, double precision
    (12..=14,   Gfx11..=Mi400, Valu,    List(&[1, 2, 4])),
    (15..=15,   Gfx11..=Gfx11, Valu,    Dp(&[1])),
    (15..=15,   Gfx12..=Mi400, Valu,    Each(16)),
    (16..=17,   Gfx11..=Gfx11, Valu,    Each(1)),
    (16..=17,   Mi400..=Mi400, Valu,    List(&[32, 8])),
    (18..=18,   Gfx10..=Mi400, Valu,    Each(1)),           // interpolation
    (26..=27,   Mi400..=Mi400, Flat,    Rising(1)),         // reads
    (28..=32,   Gfx11..=Mi400, Flat,    Rising(2)),
    (30..=34,   Gfx10..=Gfx10, Flat,    Rising(1)),
    (33..=34,   Gfx11..=Mi400, Vmem,    Rising(1)),         // global reads
    (35..=35,   Gfx10..=Gfx10, Vmem,    Each(1)),           // global read
    (36..=40,   Gfx10..=Gfx10, Vmem,    Rising(1)),         // global writes
    (35..=40,   Gfx11..=Mi400, Vmem,    Rising(1)),         // global writes
    (41..=41,   Gfx10..=Mi400, Lds,     Each(1)),           // read
    (42..=46,   Gfx10..=Mi400, Lds,     Rising(1)),         // writes
    (47..=48,   Gfx10..=Mi400, Vmem,    Rising(1)),         // buffer reads
    (49..=54,   Gfx10..=Mi400, Vmem,    Rising(1)),         // buffer writes
    (55..=66,   Gfx10..=Mi400, Vmem,    Rising(1)),         // image samples
    (68..=71,   Gfx10..=Mi400, Vmem,    Rising(1)),         // image reads
    (72..=78,   Gfx10..=Mi400, Vmem,    Rising(2)),         // image writes
    (103..=106, Gfx10..=Mi400, Bvh,     List(&[8, 9, 11, 12])),
    (110..=111, Gfx10..=Mi400, Lds,     Each(1)),           // direct and parameter loads
    (112..=113, Gfx10..=Gfx11, Salu,    Each(1)),           // subvector loops
    (114..=114, Gfx11..=Mi400, Salu,    Each(1)),           // writes EXEC
    (115..=116, Gfx11..=Mi400, Valu,    Rising(1)),         // writes EXEC
    (118..=118, Gfx11..=Gfx11, Lds,     Each(6)),           // BVH stack
    (118..=118, Gfx12..=Gfx12, Bvh,     Each(6)),           // BVH stack
    (121..=121, Gfx12..=Gfx12, Bvh,     Each(10)),          // BVH stack
    (122..=122, Gfx12..=Mi400, Message, Each(1)),           // barrier signal
    (135..=137, Gfx12..=Mi400, Salu,    Each(1)),           // VGPR allocation, lock, unlock
    (138..=138, Gfx12..=Mi400, Message, Each(1)),           // barrier join
    (140..=143, Gfx12..=Gfx12, Valu,    List(&[8, 16, 32, 64])), // WMMA
    (146..=146, Gfx12..=Gfx12, Valu,    Dp(&[1])),
    (147..=147, Gfx12..=Gfx12, Valu,    Derated),
    (150..=151, Gfx12..=Mi400, Smem,    Each(1)),           // prefetches
    (152..=152, Gfx12..=Mi400, Salu,    Each(3)),           // floating point
    (153..=153, Gfx12..=Mi400, Valu,    Each(1)),           // scalar transcendental
    (155..=156, Gfx12..=Mi400, Salu,    List(&[2, 5])),
    (157..=163, Mi400..=Mi400, Vmem,    List(&[1, 1, 1, 2, 2, 3, 5])), // multicast loads, async loads and stores
    (169..=169, Mi400..=Mi400, Valu,    Each(1)),           // not executed
    (170..=171, Mi400..=Mi400, Vmem,    Each(1)),           // prefetch, tensor DMA
    (173..=173, Mi400..=Mi400, Lds,     Each(1)),           // async barrier
    (174..=174, Mi400..=Mi400, Message, Each(1)),           // cluster barrier signal
    (175..=182, Mi400..=Mi400, Valu,    List(&[16, 32, 16, 8, 16, 1, 4, 2])), // 177 to 179 are WMMA
    (184..=184, Mi400..=Mi400, Valu,    Each(4)),           // WMMA
    (187..=187, Mi400..=Mi400, Valu,    Each(32)),          // double-precision MAC
    (222..=511, Gfx12..=Mi400, Vmem,    Rising(1)),         // block stores
];

#[rustfmt::skip]
const OTHER_SIMD: &[Row] = &[
    (80..=84,   Gfx11..=Mi400, Lds,  Rising(1)),
    (85..=89,   Gfx11..=Mi400, Flat, Rising(2)),
    (90..=101,  Gfx11..=Gfx11, Vmem, Rising(1)),
    (119..=119, Gfx11..=Mi400, Lds,  Each(6)),
    (120..=120, Gfx12..=Mi400, Lds,  Each(10)),
    (188..=221, Gfx12..=Mi400, Vmem, Rising(1)),
];

impl Operation {
    /// The number of codes.
    pub const CODES: usize = 512;

    /// What `code` means in a trace with this header. gfx9 has codes of its own, and gives [`Operation::Nothing`].
    pub fn of(header: &Header, code: u16) -> Self {
        match (code, header.generation()) {
            (_, Generation::Gfx9) => Self::Nothing,
            (5, _) => Self::IndirectJump,
            (6, _) => Self::Trap,
            (19, _) => Self::Barrier,
            (79, Mi400) => Self::Replay,
            (117, _) => Self::TrapReturn,
            (183, Mi400) => Self::LoadScale,
            _ => look_up(OWN_SIMD, header, code, Self::Issue)
                .or_else(|| look_up(OTHER_SIMD, header, code, Self::OtherSimd))
                .unwrap_or(Self::Nothing),
        }
    }
}

fn look_up(rows: &[Row], header: &Header, code: u16, operation: fn(Category, u32) -> Operation) -> Option<Operation> {
    let (codes, _, category, cycles) = rows
        .iter()
        .find(|(codes, generations, ..)| codes.contains(&code) && generations.contains(&header.generation()))?;
    let nth = code - codes.start();
    let cycles = match cycles {
        Rising(first) => first + u32::from(nth),
        Each(cycles) => *cycles,
        List(list) => *list.get(usize::from(nth))?,
        Dp(list) => list.get(usize::from(nth))? * header.dp_rate(),
        Derated => header.dp_rate() << header.token().get(Field::Derate),
        Transcendental if header.token().flag(Field::Trans2) => 2,
        Transcendental => 4,
    };
    Some(operation(*category, cycles))
}
