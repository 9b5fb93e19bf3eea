//! The layout of every token of every generation. The readers and the writer work from these tables alone.

use super::Field::{self, *};
use super::{Bits, Kind};

/// Sets of generations, with a bit for each in the order of [`Generation`](crate::Generation).
pub(super) type Generations = u8;
const G9: Generations = 1;
const G10: Generations = 2;
const G11: Generations = 4;
const G12: Generations = 8;
const MI: Generations = 16;
const RDNA: Generations = G10 | G11 | G12;
const NEW: Generations = RDNA | MI;

const NONE: Bits = Bits::NONE;
const fn b(low: u8, high: u8) -> Bits {
    Bits::new(low, high)
}
const fn bit(at: u8) -> Bits {
    b(at, at)
}

/// Kind, generations, prefix, length in bits, and the field that advances the clock.
///
/// A prefix is written as a binary number, so its last digit is the token's bit 0. The longest match wins. Where a
/// kind has two rows in a generation, the first is written; the second is an older pattern that is still read.
#[rustfmt::skip]
pub(super) const FRAMES: &[(Kind, Generations, &str, u8, Bits)] = &[
    (Kind::Misc,            G9,              "0000",     16, b(4, 11)),
    (Kind::Timestamp,       G9,              "0001",     64, bit(4)),
    (Kind::Reg,             G9,              "0010",     64, bit(4)),
    (Kind::WaveStart,       G9,              "0011",     32, bit(4)),
    (Kind::WaveAlloc,       G9,              "0100",     16, bit(4)),
    (Kind::RegCs,           G9,              "0101",     48, bit(4)),
    (Kind::WaveEnd,         G9,              "0110",     16, bit(4)),
    (Kind::Event,           G9,              "0111",     16, bit(4)),
    (Kind::EventCs,         G9,              "1000",     16, bit(4)),
    (Kind::EventGfx1,       G9,              "1001",     16, bit(4)),
    (Kind::Inst,            G9,              "1010",     16, bit(4)),
    (Kind::NewPc,           G9,              "1011",     64, bit(4)),
    (Kind::ShaderData,      G9,              "1100",     48, bit(4)),
    (Kind::Issue,           G9,              "1101",     32, bit(4)),
    (Kind::Perf,            G9,              "1110",     64, bit(4)),
    (Kind::RegCs,           G9,              "1111",     48, bit(4)), // privileged

    (Kind::Unknown,         RDNA,            "",          4, NONE),
    (Kind::Unknown,         MI,              "",          8, NONE),
    (Kind::Nop,             RDNA,            "0000",      4, NONE),
    (Kind::Nop,             MI,              "0000",      8, NONE),
    (Kind::Time,            MI,              "1110",      8, b(4, 7)),
    (Kind::Time,            NEW,             "1000",      8, b(4, 7)),
    (Kind::MediumTime,      MI,              "10100110", 16, b(8, 15)),
    (Kind::Timestamp,       G10 | G12 | MI,  "0000001",  64, NONE),
    (Kind::Timestamp,       G11,             "0000001",  48, NONE),
    (Kind::Header,          NEW,             "0010001",  64, NONE),
    (Kind::Inst,            G10 | G11,       "010",      20, b(4, 6)),
    (Kind::Inst,            G12,             "010",      20, b(3, 5)),
    (Kind::Inst,            MI,              "0010",     24, b(4, 5)),
    (Kind::Inst,            MI,              "010",      24, b(3, 5)),
    (Kind::ValuInst,        RDNA,            "011",      12, b(3, 5)),
    (Kind::ValuInst,        MI,              "011",       8, NONE),
    (Kind::ImmOne,          RDNA,            "1101",     12, b(4, 6)),
    (Kind::ImmOne,          MI,              "1101",     16, b(7, 9)),
    (Kind::Immediate,       NEW,             "00100",    24, b(5, 7)),
    (Kind::WaveReady,       NEW,             "10100",    24, b(5, 7)),
    (Kind::AluExec,         RDNA,            "1110",      8, b(4, 5)),
    (Kind::MemExec,         RDNA,            "1111",      8, b(4, 5)),
    (Kind::NewPc,           G10 | G11,       "0100001",  64, b(8, 10)),
    (Kind::NewPc,           G12 | MI,        "0100001",  72, b(8, 10)),
    (Kind::WaveStart,       NEW,             "01100",    32, b(5, 6)),
    (Kind::WaveStartExt,    G10 | G11,       "11100",    48, b(5, 6)),
    (Kind::WaveStartExt,    G12 | MI,        "11100",    40, b(5, 6)),
    (Kind::WaveAlloc,       G10 | G11,       "00101",    20, b(5, 7)),
    (Kind::WaveAlloc,       G12 | MI,        "00101",    24, b(5, 7)),
    (Kind::WaveEnd,         RDNA,            "10101",    20, b(5, 7)),
    (Kind::WaveEnd,         MI,              "1000001",  24, b(7, 9)),
    (Kind::WaveEnd,         MI,              "10101",    24, b(5, 7)),
    (Kind::ShaderData,      G12 | MI,        "0000110",  56, b(7, 9)),
    (Kind::ShaderData,      RDNA,            "00110",    52, b(5, 7)),
    (Kind::ShaderDataShort, G12 | MI,        "1000110",  32, b(7, 9)),
    (Kind::ShaderDataShort, RDNA,            "10110",    28, b(5, 7)),
    (Kind::ShaderDataShort, MI,              "10110",    32, b(5, 7)),
    (Kind::ExecPopcount1,   G12 | MI,        "1100110",  24, b(7, 9)),
    (Kind::ExecPopcount3,   G12 | MI,        "010110",   48, b(6, 8)),
    (Kind::LdsConfig,       MI,              "00100110", 24, b(8, 9)),
    (Kind::UtilCounter,     G10,             "0110001",  64, b(7, 8)),
    (Kind::UtilCounter,     G11 | G12 | MI,  "0110001",  48, b(7, 8)),
    (Kind::Misc,            RDNA,            "1010001",  24, b(7, 15)),
    (Kind::Misc,            MI,              "1010001",  24, b(7, 9)),
    (Kind::Event,           NEW,             "01100001", 24, b(8, 10)),
    (Kind::EventSync,       NEW,             "11100001", 32, b(8, 10)),
    (Kind::Reg,             NEW,             "1001",     64, b(4, 6)),
    (Kind::RegInit,         NEW,             "1110001",  64, b(7, 9)),
];

pub(super) type Fields = &'static [(Field, Bits)];

/// The fields of each kind of token.
#[rustfmt::skip]
pub(super) const FIELDS: &[(&[Kind], Generations, Fields)] = &[
    (&[Kind::Header], G9, &[
        (Tag, b(0, 12)), (Version, b(13, 15)), (SimdMask, b(16, 19)), (Cu, b(20, 24)), (Sa, bit(25)),
        (Engine, b(26, 31)), (DoubleBuffered, bit(32))]),
    (&[Kind::Misc], G9, &[(Sa, bit(12)), (Type, b(13, 15))]),
    (&[Kind::Timestamp], G9, &[(Value, b(16, 63))]),
    (&[Kind::Reg], G9, &[
        (Pipe, b(5, 6)), (Me, b(7, 8)), (Dropped, bit(9)), (Class, b(10, 12)), (Privileged, bit(14)), (Write, bit(15)),
        (Address, b(16, 31)), (Data, b(32, 63))]),
    (&[Kind::RegCs], G9, &[(Pipe, b(5, 6)), (Me, b(7, 8)), (Address, b(9, 15)), (Data, b(16, 47))]),
    (&[Kind::WaveStart], G9, &[
        (Sa, bit(5)), (Cu, b(6, 9)), (Slot, b(10, 13)), (Simd, b(14, 15)), (Pipe, b(16, 17)), (Me, b(18, 19)),
        (Count, b(22, 28)), (Workgroup, b(29, 31))]),
    (&[Kind::WaveAlloc, Kind::WaveEnd], G9, &[(Sa, bit(5)), (Cu, b(6, 9)), (Slot, b(10, 13)), (Simd, b(14, 15))]),
    (&[Kind::Event, Kind::EventCs, Kind::EventGfx1], G9, &[(Sa, bit(5)), (Stage, b(6, 8)), (Id, b(10, 15))]),
    (&[Kind::Inst], G9, &[(Slot, b(5, 8)), (Simd, b(9, 10)), (Code, b(11, 15))]),
    (&[Kind::NewPc], G9, &[(Slot, b(5, 8)), (Simd, b(9, 10)), (Error, bit(15)), (Pc, b(16, 63))]),
    (&[Kind::ShaderData], G9, &[(Sa, bit(5)), (Cu, b(6, 9)), (Slot, b(10, 13)), (Simd, b(14, 15)), (Data, b(16, 47))]),
    (&[Kind::Issue], G9, &[(Simd, b(5, 6)), (Status, b(8, 27))]),
    (&[Kind::Perf], G9, &[
        (Sa, bit(5)), (Cu, b(6, 9)), (Bank, b(10, 11)), (Counter0, b(12, 24)), (Counter1, b(25, 37)),
        (Counter2, b(38, 50)), (Counter3, b(51, 63))]),

    (&[Kind::Header], G10 | G11, &[
        (Version, b(7, 12)), (Dsimd, b(13, 14)), (Dwgp, b(15, 17)), (Dsa, bit(19)), (Nsa, bit(20)), (Nwgp, b(21, 23)),
        (Wsm, b(25, 26)), (Ucf, bit(27)), (DpRate, b(28, 31)), (Wv20, bit(32)), (Derate, b(33, 35))]),
    (&[Kind::Header], G12, &[
        (Version, b(7, 12)), (Dsimd, b(13, 14)), (Dwgp, b(15, 17)), (Dsa, bit(19)), (Nsa, bit(20)), (Nwgp, b(21, 23)),
        (Wsm, b(25, 26)), (Ucf, bit(27)), (DpRate, b(28, 31)), (Wv20, bit(32)), (Derate, b(33, 35)),
        (DoubleBuffered, bit(43)), (ExcludeBarrierWait, bit(59))]),
    (&[Kind::Header], MI, &[
        (Version, b(7, 12)), (Dsimd, b(13, 14)), (Dwgp, b(15, 18)), (Dsa, bit(19)), (Nsa, bit(20)), (Wsm, b(25, 26)),
        (Ucf, bit(27)), (DpRate, b(28, 30)), (Wv20, bit(32)), (Mode, b(35, 36)), (Excluded, b(37, 41)), (Exec, bit(42)),
        (DoubleBuffered, bit(43)), (Options, b(44, 58)), (ExcludeBarrierWait, bit(59)), (Trans2, bit(60))]),
    (&[Kind::Timestamp], G10, &[(Type, b(14, 15)), (Value, b(16, 63))]),
    (&[Kind::Timestamp], G11, &[(PacketLost, bit(8)), (Realtime, bit(9)), (Value, b(12, 47))]),
    (&[Kind::Timestamp], G12 | MI, &[(Realtime, bit(7)), (PacketLost, bit(8)), (Tl, bit(9)), (Value, b(12, 63))]),
    (&[Kind::Inst], G10 | G11, &[(Wave64High, bit(7)), (Slot, b(8, 12)), (Code, b(13, 19))]),
    (&[Kind::Inst], G12, &[(Wave64High, bit(6)), (Slot, b(7, 11)), (Code, b(12, 19))]),
    (&[Kind::Inst], MI, &[(Tp, bit(6)), (Slot, b(7, 11)), (Code, b(12, 20))]),
    (&[Kind::ValuInst], RDNA, &[(Wave64High, bit(6)), (Slot, b(7, 11))]),
    // The slot lies beyond the token's one byte: the reader puts it there.
    (&[Kind::ValuInst], MI, &[(Tp, bit(3)), (Select, b(4, 7)), (Slot, b(8, 12))]),
    (&[Kind::ImmOne], RDNA, &[(Slot, b(7, 11))]),
    (&[Kind::ImmOne], MI, &[(Slot, b(10, 14))]),
    (&[Kind::Immediate, Kind::WaveReady], NEW, &[(Mask, b(8, 23))]),
    (&[Kind::AluExec, Kind::MemExec], RDNA, &[(Source, b(6, 7))]),
    (&[Kind::NewPc], G10 | G11, &[(Slot, b(11, 15)), (Pc, b(16, 61)), (Error, bit(62))]),
    (&[Kind::NewPc], G12 | MI, &[(Slot, b(11, 15)), (Pc, b(16, 70)), (Error, bit(71))]),
    (&[Kind::WaveStart, Kind::WaveStartExt], G10 | G11, &[
        (Sa, bit(7)), (Simd, b(8, 9)), (Cu, b(10, 12)), (Slot, b(13, 17)), (Queue, b(18, 20)), (Pipe, b(21, 22)),
        (Me, bit(23)), (Dispatcher, bit(24)), (Count, b(25, 31))]),
    (&[Kind::WaveStart], G12 | MI, &[
        (Sa, bit(7)), (Simd, b(8, 9)), (Cu, b(10, 13)), (Slot, b(15, 19)), (Pipe, b(20, 21)), (Me, bit(22)),
        (Count, b(25, 31))]),
    (&[Kind::WaveStartExt], G12 | MI, &[
        (Sa, bit(7)), (Simd, b(8, 9)), (Cu, b(10, 13)), (Slot, b(15, 19)), (Pipe, b(20, 21)), (Me, bit(22)),
        (Count, b(25, 31)), (ExtLds, bit(32)), (Workgroup, b(33, 37)), (Last, bit(38)), (DynamicVgprs, bit(39))]),
    (&[Kind::WaveEnd], G10 | G11, &[(Sa, bit(8)), (Simd, b(9, 10)), (Cu, b(11, 13)), (Slot, b(15, 19))]),
    (&[Kind::WaveEnd], G12, &[(Sa, bit(8)), (Simd, b(9, 10)), (Cu, b(11, 14)), (Slot, b(15, 19))]),
    (&[Kind::WaveEnd], MI, &[(Sa, bit(10)), (Simd, b(11, 12)), (Cu, b(13, 16)), (Slot, b(17, 21))]),
    (&[Kind::ShaderData], G10 | G11, &[
        (Sa, bit(8)), (Simd, b(9, 10)), (Cu, b(11, 13)), (Exec, bit(14)), (Slot, b(15, 19)), (Data, b(20, 51))]),
    (&[Kind::ShaderDataShort], G10 | G11, &[
        (Sa, bit(8)), (Simd, b(9, 10)), (Cu, b(11, 13)), (Exec, bit(14)), (Slot, b(15, 19)), (Data, b(20, 27))]),
    (&[Kind::ShaderData], G12 | MI, &[
        (Sa, bit(10)), (Simd, b(11, 12)), (Cu, b(13, 16)), (Slot, b(17, 21)), (Data, b(22, 53)), (Trap, b(54, 55))]),
    (&[Kind::ShaderDataShort], G12 | MI, &[
        (Sa, bit(10)), (Simd, b(11, 12)), (Cu, b(13, 16)), (Slot, b(17, 21)), (Data, b(22, 29)), (Trap, b(30, 31))]),
    (&[Kind::ExecPopcount1], G12 | MI, &[(Slot, b(10, 14)), (Lanes, b(15, 21)), (Vector, bit(22))]),
    (&[Kind::ExecPopcount3], G12 | MI, &[
        (Slot, b(9, 13)), (Lanes, b(14, 20)), (Vector, bit(21)), (Slot2, b(22, 26)), (Lanes2, b(27, 33)),
        (Vector2, bit(34)), (Slot3, b(35, 39)), (Lanes3, b(40, 46)), (Vector3, bit(47))]),
    (&[Kind::LdsConfig], MI, &[(Cu, b(10, 13)), (Split, b(14, 16)), (Cu2, b(17, 20)), (Split2, b(21, 23))]),
    // Six counts of a byte each: SPI or LDS 1, two of vector data, two of scalar data, LDS 0.
    (&[Kind::UtilCounter], G10, &[(Data, b(9, 56)), (Id, b(57, 62)), (Sa, bit(63))]),
    (&[Kind::UtilCounter], G11 | G12 | MI, &[(Data, b(9, 47))]),
    (&[Kind::Misc], RDNA, &[
        (Spm, bit(16)), (Rinse, bit(17)), (Save, bit(19)), (StallBegin, bit(20)), (StallEnd, bit(21)),
        (DidtBegin, bit(22)), (DidtEnd, bit(23))]),
    (&[Kind::Misc], MI, &[
        (Spm, bit(10)), (Rinse, bit(11)), (Save, bit(12)), (StallBegin, bit(13)), (StallEnd, bit(14)),
        (DidtBegin, bit(15)), (DidtEnd, bit(16)), (ClusterFirst, bit(17)), (ClusterLast, bit(18)),
        (Cluster, b(19, 22))]),
    (&[Kind::Event], NEW, &[
        (BottomOfPipe, bit(11)), (Type, b(12, 13)), (Pipe, b(14, 15)), (Me, b(16, 17)), (Id, b(18, 23))]),
    (&[Kind::Reg], NEW, &[
        (Pipe, b(7, 8)), (Me, b(9, 10)), (Dropped, bit(11)), (Context, b(12, 14)), (Compute, bit(15)),
        (Address, b(16, 31)), (Data, b(32, 63))]),
    (&[Kind::RegInit], NEW, &[
        (Vmid, b(10, 13)), (Pipe, b(14, 15)), (Me, b(16, 17)), (Type, b(18, 19)), (Data, b(20, 51)), (Sync, b(52, 61))]),
];
