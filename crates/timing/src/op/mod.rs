//! An instruction as the model sees it: its port, its cycles and what it waits for.

mod dependencies;
mod rates;

pub use dependencies::{Dependencies, SLOTS};
pub use rates::{Flops, bytes_per_lane};
use wavetank_isa::wait::Counter;
use wavetank_isa::{Field, Format, Generation, Instruction, LdsBanks, Role, Value};
use wavetank_trace::wave::Pc;

use crate::machine::{Core, Machine};

/// Where a SIMD issues an instruction. Each port takes one instruction at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// The sequencer deals with it alone.
    None,
    Scalar,
    Branch,
    Vector,
    Transcendental,
    Matrix,
    Lds,
    Memory,
}

impl Port {
    pub const COUNT: usize = 8;
}

/// What a vector memory instruction does with its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Load,
    Store,
    /// It is done in L2.
    Atomic,
}

/// What an instruction does besides taking its port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// It takes no turn and leaves no token. An `s_delay_alu` has a bit for each later instruction that it delays.
    Silent(u8),
    /// It waits for counters.
    Wait,
    /// It holds the wave for so many cycles.
    Nop(u16),
    /// It holds the wave for so many periods of 64 cycles, the first of which may be short.
    Sleep(u16),
    Priority(u8),
    Branch,
    /// A call, a return or another jump whose target the trace has to state.
    Jump,
    /// It arrives at the workgroup's barrier and waits there.
    Barrier,
    BarrierSignal,
    BarrierWait,
    End,
    ScalarMemory,
    Lds,
    Memory(Transfer),
}

/// One instruction of a program, on one machine.
#[derive(Clone, Debug)]
pub struct Op {
    pub pc: Pc,
    pub size: u8,
    pub kind: Kind,
    pub port: Port,
    /// Cycles until its wave can issue again.
    pub hold: u16,
    /// Cycles for which it takes its pipe. For LDS that is without conflicts, and for memory it is the address unit.
    pub cycles: u16,
    /// Whether it tells the caches that nothing will use its lines again.
    pub is_non_temporal: bool,
    pub dependencies: Dependencies,
    /// The counters that it raises, each with its maximum.
    pub counts: Box<[(Counter, u8)]>,
    /// The counters that it waits for, each with its threshold.
    pub thresholds: Box<[(Counter, u8)]>,
}

impl Op {
    pub fn new(machine: &Machine, pc: Pc, instruction: &Instruction) -> Self {
        let (core, (kind, port)) = (machine.core, classify(machine.core, instruction));
        let lanes = instruction.wave_size().lanes();
        let cycles = match port {
            Port::Vector | Port::Transcendental => rates::vector_cycles(core, instruction),
            Port::Matrix => rates::matrix_cycles(core, instruction),
            Port::Lds => {
                let banks = LdsBanks::of(machine.processor).count();
                (lanes * bytes_per_lane(instruction).max(4)).div_ceil(4 * banks) as u16
            }
            Port::Memory => lanes as u16 / core.address_lanes[usize::from(bytes_per_lane(instruction) > 4)],
            Port::Scalar if kind == Kind::Plain => rates::scalar_cycles(core, instruction),
            _ => core.turn,
        };
        let hold = match (kind, port) {
            (Kind::Silent(_), _) => 0,
            (Kind::Branch | Kind::Jump, _) => core.branch[0],
            (_, Port::Vector) => cycles,
            // The scales are loaded first.
            (_, Port::Matrix) if instruction.operand(Role::ScaleSrc0).is_some() => 2 * core.turn,
            _ => core.turn,
        };
        // Translations and exports finish long before anything waits for them.
        let is_timed = |counter| !matches!(counter, Counter::Translation | Counter::Export);
        let counts = (instruction.counts().filter(|count| is_timed(count.counter)))
            .filter_map(|count| Some((count.counter, count.counter.maximum(machine.processor)?)));
        Self {
            pc,
            size: instruction.size() as u8,
            kind,
            port,
            hold,
            cycles,
            is_non_temporal: instruction.flag(Field::Slc) || instruction.field(Field::Th) == Some(1),
            dependencies: Dependencies::of(core, instruction, kind, port),
            counts: counts.collect(),
            thresholds: instruction.wait().iter().flat_map(|wait| wait.thresholds()).collect(),
        }
    }

    /// Stands for an instruction that is not known, and takes one turn.
    pub fn unknown(core: &Core) -> Self {
        Self {
            pc: Pc::UNKNOWN,
            size: 0,
            kind: Kind::Plain,
            port: Port::None,
            hold: core.turn,
            cycles: core.turn,
            is_non_temporal: false,
            dependencies: Dependencies::default(),
            counts: Box::default(),
            thresholds: Box::default(),
        }
    }

    /// Where the instruction after it lies.
    pub fn fallthrough(&self) -> Pc {
        Pc { address: self.pc.address.wrapping_add(self.size.into()), ..self.pc }
    }

    pub fn is_silent(&self) -> bool {
        matches!(self.kind, Kind::Silent(_))
    }

    /// Whether a stream has an [`Access`](crate::stream::Access) for each time that it runs.
    pub fn accesses_memory(&self) -> bool {
        matches!(self.kind, Kind::ScalarMemory | Kind::Lds | Kind::Memory(_))
    }
}

fn classify(core: &Core, instruction: &Instruction) -> (Kind, Port) {
    let name = instruction.mnemonic();
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let immediate = instruction.field(Field::Simm16).unwrap_or(0) as u16;
    let nop_bits = if instruction.processor().generation() == Generation::Gfx9 { 0xf } else { 0x7f };
    // Barrier -1 is the workgroup's. Named and cluster barriers are not timed.
    let is_workgroups = || immediate == u16::MAX || instruction.operand(Role::Src0).is_some_and(is_minus_one);
    match instruction.format() {
        Format::Smem => (Kind::ScalarMemory, Port::Scalar),
        Format::Ds | Format::Ldsdir => (Kind::Lds, Port::Lds),
        _ if instruction.is_vmem() && name.contains("atomic") => (Kind::Memory(Transfer::Atomic), Port::Memory),
        _ if instruction.is_vmem() && name.contains("store") => (Kind::Memory(Transfer::Store), Port::Memory),
        _ if instruction.is_vmem() => (Kind::Memory(Transfer::Load), Port::Memory),
        _ if rates::matrix_shape(instruction).is_some() => (Kind::Plain, Port::Matrix),
        _ if core.transcendentals_overlap && instruction.is_transcendental() => (Kind::Plain, Port::Transcendental),
        _ if instruction.is_valu() => (Kind::Plain, Port::Vector),
        _ if name == "s_delay_alu" => {
            let (first, skip, second) = (immediate & 0xf, immediate >> 4 & 7, immediate >> 7 & 0xf);
            (Kind::Silent(u8::from(first != 0) | u8::from(second != 0) << skip), Port::None)
        }
        _ if starts(&["s_wait_alu", "s_waitcnt_depctr", "s_set_vgpr"]) => (Kind::Silent(0), Port::None),
        _ if instruction.wait().is_some() => (Kind::Wait, Port::None),
        _ if starts(&["s_branch", "s_cbranch"]) => (Kind::Branch, Port::Branch),
        _ if starts(&["s_setpc", "s_swappc", "s_call", "s_set_pc", "s_swap_pc", "s_add_pc"]) => {
            (Kind::Jump, Port::Scalar)
        }
        _ if name == "s_nop" => (Kind::Nop(((immediate & nop_bits) + 1) * core.turn), Port::None),
        _ if name == "s_sleep" => (Kind::Sleep(immediate & 0x7f), Port::None),
        _ if name == "s_setprio" => (Kind::Priority(immediate as u8 & 3), Port::None),
        _ if name == "s_barrier" => (Kind::Barrier, Port::None),
        _ if starts(&["s_barrier_signal"]) && is_workgroups() => (Kind::BarrierSignal, Port::None),
        _ if name == "s_barrier_wait" && is_workgroups() => (Kind::BarrierWait, Port::None),
        _ if starts(&["s_endpgm"]) => (Kind::End, Port::None),
        _ if instruction.is_salu() => (Kind::Plain, Port::Scalar),
        _ => (Kind::Plain, Port::None),
    }
}

fn is_minus_one(operand: wavetank_isa::Operand) -> bool {
    operand.value == Value::Integer(-1)
}
