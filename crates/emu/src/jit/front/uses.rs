//! The registers that each micro-operation reads and writes.

use crate::exec::{Address, LaneUop, MemoryUop, Product, Space, SystemUop, Transfer};
use crate::uop::{Source, Uniform, Uop};
use crate::wave::{Sreg, Vreg};

/// Each has its first register and a count.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    ReadScalar(Sreg, u8),
    WriteScalar(Sreg, u8),
    ReadVector(Vreg, u16),
    /// The lanes in a mask.
    WriteVector(Vreg, u16, Sreg),
}

use Use::{ReadScalar, ReadVector, WriteScalar, WriteVector};

impl Use {
    pub fn is_vector(&self) -> bool {
        matches!(self, Self::ReadVector(..) | Self::WriteVector(..))
    }

    pub fn writes_exec(&self) -> bool {
        matches!(*self, Self::WriteScalar(first, count)
            if first.0 <= Sreg::EXEC.0 + 1 && u16::from(first.0) + u16::from(count) > Sreg::EXEC.0.into())
    }
}

fn source(source: Source, count: u16) -> Option<Use> {
    match source {
        Source::Vector(register) => Some(ReadVector(register, count)),
        Source::Scalar(register) => Some(ReadScalar(register, 1)),
        Source::Constant(_) => None,
    }
}

/// Appends the uses, reads first, unless they depend on the run. `mask` is the number of dwords in a lane mask.
pub fn append(uop: &Uop, mask: u8, uses: &mut Vec<Use>) -> Option<()> {
    match uop {
        Uop::Vector(uop) => {
            uses.extend(uop.sources().iter().filter_map(|&read| source(read, 1)));
            uses.extend([ReadScalar(uop.mask, mask), ReadScalar(uop.carry, mask)]);
            uses.extend(uop.results[..uop.op.outputs].iter().map(|&result| WriteVector(result, 1, uop.mask)));
            uses.extend(uop.op.writes_flags.then_some(WriteScalar(uop.flags, mask)));
        }
        Uop::Scalar(uop) => {
            let (reads_scc, writes_scc) = uop.op.form.uses_scc();
            uses.extend(uop.sources.iter().zip(uop.op.dwords).filter_map(|(source, dwords)| match *source {
                Uniform::Register(register) => Some(ReadScalar(register, dwords)),
                Uniform::Constant(_) => None,
            }));
            uses.extend(reads_scc.then_some(ReadScalar(Sreg::SCC, 1)));
            uses.extend(writes_scc.then_some(WriteScalar(Sreg::SCC, 1)));
            uses.push(WriteScalar(uop.result, uop.op.dwords[2]));
        }
        Uop::Fill(register, _) => uses.push(WriteVector(*register, 1, Sreg::ONES)),
        Uop::Shuffle(uop) => uses.extend([
            ReadVector(uop.source, 1),
            ReadVector(uop.selector, 1),
            ReadScalar(uop.readable, mask),
            ReadScalar(uop.mask, mask),
            WriteVector(uop.result, 1, uop.mask),
            WriteScalar(uop.served, mask),
        ]),
        Uop::Lane(uop) => uses.extend(match *uop {
            LaneUop::Read { result, source, lane } => {
                vec![ReadVector(source, 1), ReadScalar(lane, 1), WriteScalar(result, 1)]
            }
            LaneUop::ReadFirst { result, source } => {
                vec![ReadVector(source, 1), ReadScalar(Sreg::EXEC, mask), WriteScalar(result, 1)]
            }
            LaneUop::Write { result, source, lane } => {
                vec![
                    ReadVector(result, 1),
                    ReadScalar(source, 1),
                    ReadScalar(lane, 1),
                    WriteVector(result, 1, Sreg::ONES),
                ]
            }
            LaneUop::Scatter { result, source, selector, .. } => {
                let exec = ReadScalar(Sreg::EXEC, mask);
                vec![ReadVector(source, 1), ReadVector(selector, 1), exec, WriteVector(result, 1, Sreg::ONES)]
            }
            _ => return None,
        }),
        Uop::Matrix(uop) => {
            let lanes = 32 * u16::from(mask);
            let results = u16::from(uop.side).pow(2) * u16::from(uop.blocks) / lanes;
            uses.extend(uop.factors.iter().map(|factor| ReadVector(factor.register, factor.dwords())));
            match uop.product {
                Product::Dense => {}
                Product::Scaled { scales, .. } => uses.extend(scales.map(|scales| {
                    ReadVector(scales.register, scales.places.into_iter().max().unwrap_or(0) / lanes + 1)
                })),
                Product::Sparse { index, first_bit } => {
                    uses.push(ReadVector(
                        index,
                        (u16::from(first_bit) + 2 * u16::from(uop.factors[0].items)).div_ceil(32),
                    ));
                }
            }
            uses.extend(source(uop.addend, results));
            uses.push(WriteVector(uop.result, results, Sreg::ONES));
        }
        Uop::Transpose(uop) => uses.extend([
            ReadVector(uop.source, uop.dwords()),
            ReadScalar(uop.mask, mask),
            WriteVector(uop.result, uop.dwords(), uop.mask),
        ]),
        Uop::Memory(uop) => memory(uop, mask, uses),
        Uop::ScalarLoad(load) => uses.extend([
            ReadScalar(load.base, if load.buffer { 4 } else { 2 }),
            ReadScalar(load.offset, 1),
            WriteScalar(load.result, load.bytes.div_ceil(4)),
        ]),
        Uop::System(SystemUop::BarrierSignal | SystemUop::Sleep { .. } | SystemUop::Interrupt | SystemUop::Fence) => {}
        Uop::System(SystemUop::Approximated { .. }) => {}
        Uop::System(SystemUop::LanesInRange { result, address, bytes }) => {
            self::address(address, mask, uses);
            uses.extend([ReadScalar(*bytes, 1), WriteScalar(*result, 2)]);
        }
        Uop::System(SystemUop::BarrierIsFirst) => uses.push(WriteScalar(Sreg::SCC, 1)),
        Uop::System(SystemUop::Clock { result, .. }) => uses.push(WriteScalar(*result, 2)),
        _ => return None,
    }
    Some(())
}

fn address(address: &Address, mask: u8, uses: &mut Vec<Use>) {
    uses.extend([ReadScalar(Sreg::EXEC, mask), ReadVector(address.register, 1)]);
    match address.space {
        Space::Lds => {}
        Space::Global { base } => uses.push(ReadScalar(base, 2)),
        Space::Flat { .. } => uses.push(ReadVector(address.register.plus(1), 1)),
        Space::Scratch { base } => uses.push(ReadScalar(base, 1)),
        Space::Buffer { resource, soffset, index } => {
            uses.extend([ReadScalar(resource, 4), ReadScalar(soffset, 1)]);
            uses.extend(index.map(|index| ReadVector(index, 1)));
        }
    }
}

fn memory(uop @ &MemoryUop { transfer, data, bytes, .. }: &MemoryUop, mask: u8, uses: &mut Vec<Use>) {
    address(&uop.address, mask, uses);
    let dwords = bytes.div_ceil(4).into();
    match transfer {
        Transfer::Load { .. } => uses.push(WriteVector(data, dwords, Sreg::EXEC)),
        Transfer::LoadPair { .. } => uses.push(WriteVector(data, 2, Sreg::EXEC)),
        Transfer::Store => uses.push(ReadVector(data, dwords)),
        Transfer::Atomic { other, result, .. } => {
            uses.extend([ReadVector(data, dwords), ReadVector(other, dwords)]);
            uses.extend(result.map(|result| WriteVector(result, dwords, Sreg::EXEC)));
        }
    }
}
