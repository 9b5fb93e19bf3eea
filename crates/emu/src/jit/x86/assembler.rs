//! Collects machine code and the constants that it reads.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};
use rustc_hash::FxHashMap;

use crate::jit::ir::{Vector, Width};

/// General registers by their numbers. The two scratch registers, like the two scratch vectors and the scratch truths,
/// never hold a value from one task to the next.
pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RSI: u8 = 6;
pub const RDI: u8 = 7;
pub const WAVE: u8 = 14;
pub const FRAME: u8 = 15;
pub const SCRATCH: [u8; 2] = [15, 14];
pub const SCRATCH_TRUTHS: u8 = 7;

/// Where the code is taken to begin while it is encoded. The constants lie just below.
const ORIGIN: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    Based(u8, i32),
    Indexed(u8, u8, i32),
    /// Bytes before the code.
    Constant(i32),
}

impl Address {
    pub fn plus(self, bytes: i32) -> Self {
        match self {
            Self::Based(base, offset) => Self::Based(base, offset + bytes),
            Self::Indexed(base, index, offset) => Self::Indexed(base, index, offset + bytes),
            Self::Constant(before) => Self::Constant(before - bytes),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Address),
    Byte(u8),
    Immediate(Width, i32),
    Quad(u64),
}

impl From<Address> for Operand {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

fn nth(first: Register, number: u8) -> Register {
    first + u32::from(number)
}

pub fn gpr(width: Width, number: u8) -> Operand {
    Operand::Register(nth(if width == Width::W32 { Register::EAX } else { Register::RAX }, number))
}

pub fn xmm(number: u8) -> Operand {
    Operand::Register(nth(Register::XMM0, number))
}

pub fn ymm(number: u8) -> Operand {
    Operand::Register(nth(Register::YMM0, number))
}

pub fn k(number: u8) -> Operand {
    Operand::Register(nth(Register::K0, number))
}

/// The end of a jump whose target is not known yet.
#[derive(Clone, Copy)]
#[must_use]
pub struct Jump(usize);

pub struct Assembler {
    /// It writes AVX-512, and else AVX2.
    pub wide: bool,
    pub code: Vec<u8>,
    /// An instruction could not be encoded, so the code must not run.
    pub failed: bool,
    encoder: Encoder,
    constants: Vec<Vector>,
    known: FxHashMap<Vector, i32>,
}

impl Assembler {
    pub fn new(wide: bool) -> Self {
        let encoder = Encoder::new(64);
        Self { wide, code: Vec::new(), failed: false, encoder, constants: Vec::new(), known: FxHashMap::default() }
    }

    pub fn vector(&self, number: u8) -> Operand {
        Operand::Register(nth(if self.wide { Register::ZMM0 } else { Register::YMM0 }, number))
    }

    pub fn constant(&mut self, lanes: Vector) -> Address {
        Address::Constant(*self.known.entry(lanes).or_insert_with(|| {
            self.constants.push(lanes);
            size_of_val(&self.constants[..]) as i32
        }))
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        self.emit_with(code, operands, |_| {});
    }

    /// Emits the AVX2 or the AVX-512 form.
    pub fn either(&mut self, [narrow, wide]: [Code; 2], operands: &[Operand]) {
        self.emit(if self.wide { wide } else { narrow }, operands);
    }

    /// Emits the form for 32 or for 64 bits.
    pub fn sized(&mut self, width: Width, codes: [Code; 2], operands: &[Operand]) {
        self.emit(codes[width as usize], operands);
    }

    pub fn masked(&mut self, code: Code, operands: &[Operand], truths: u8, zeroing: bool) {
        self.emit_with(code, operands, |instruction| {
            instruction.set_op_mask(nth(Register::K0, truths));
            instruction.set_zeroing_masking(zeroing);
        });
    }

    pub fn emit_with(&mut self, code: Code, operands: &[Operand], adjust: impl FnOnce(&mut Instruction)) {
        let mut instruction = Instruction::with(code);
        for (index, &operand) in (0..).zip(operands) {
            set_operand(&mut instruction, index, operand);
        }
        adjust(&mut instruction);
        self.encode(&instruction);
    }

    fn encode(&mut self, instruction: &Instruction) {
        let address = ORIGIN + self.code.len() as u64;
        self.encoder.set_buffer(std::mem::take(&mut self.code));
        let encoded = self.encoder.encode(instruction, address);
        self.failed |= encoded.is_err();
        self.code = self.encoder.take_buffer();
    }

    /// Emits a jump or a call with a 32-bit distance.
    pub fn jump(&mut self, code: Code) -> Jump {
        self.emit_with(code, &[], |instruction| {
            instruction.set_op0_kind(OpKind::NearBranch64);
            instruction.set_near_branch64(ORIGIN);
        });
        Jump(self.code.len())
    }

    pub fn aim(&mut self, Jump(end): Jump, target: usize) {
        if let Some(distance) = self.code[..end].last_chunk_mut() {
            *distance = (target.wrapping_sub(end) as u32).to_le_bytes();
        }
    }

    /// Makes a jump lead to the next instruction.
    pub fn land(&mut self, jump: Jump) {
        self.aim(jump, self.code.len());
    }

    /// The constants and then the code, and where the code begins.
    pub fn finish(self) -> (Vec<u8>, usize) {
        let constants = self.constants.iter().rev().flatten().flat_map(|lane| lane.to_le_bytes());
        (constants.chain(self.code).collect(), size_of_val(&self.constants[..]))
    }
}

fn set_operand(instruction: &mut Instruction, index: u32, operand: Operand) {
    let kind = match operand {
        Operand::Register(register) => {
            instruction.set_op_register(index, register);
            OpKind::Register
        }
        Operand::Memory(address) => {
            let (base, offset) = match address {
                Address::Based(base, offset) => (nth(Register::RAX, base), offset.into()),
                Address::Indexed(base, index, offset) => {
                    instruction.set_memory_index(nth(Register::RAX, index));
                    (nth(Register::RAX, base), offset.into())
                }
                Address::Constant(before) => (Register::RIP, ORIGIN as i64 - i64::from(before)),
            };
            instruction.set_memory_base(base);
            instruction.set_memory_displacement64(offset as u64);
            // One byte asks for the shortest form.
            instruction.set_memory_displ_size(if base == Register::RIP { 8 } else { (offset != 0).into() });
            OpKind::Memory
        }
        Operand::Byte(byte) => {
            instruction.set_immediate8(byte);
            OpKind::Immediate8
        }
        Operand::Immediate(width, value) => {
            instruction.set_immediate32to64(value.into());
            if width == Width::W32 { OpKind::Immediate32 } else { OpKind::Immediate32to64 }
        }
        Operand::Quad(value) => {
            instruction.set_immediate64(value);
            OpKind::Immediate64
        }
    };
    instruction.set_op_kind(index, kind);
}
