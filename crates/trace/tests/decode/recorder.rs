//! Writes the trace that a GPU of any generation would, for the tests and the benchmark.

use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::wave::{Category, LoadedObject, register, userdata};
use wavetank_trace::{Cycle, Generation, Header};

/// Every token goes to SIMD 0 of CU 0, 4 cycles after the one before unless `time` is moved on.
pub struct Recorder {
    pub writer: TokenWriter,
    pub time: Cycle,
}

impl Recorder {
    /// A trace in which `object` is loaded, and whose waves start at `entry` within it.
    pub fn new(header: Header, object: LoadedObject, entry: u64) -> Self {
        let mut recorder = Self { writer: TokenWriter::new(header), time: 0 };
        for word in std::iter::once(userdata::ENABLE).chain(userdata::load(object)) {
            recorder.register(register::USERDATA_2, word.into());
        }
        let program = (object.address + entry) >> 8;
        recorder.register(register::PGM[0], program & 0xffff_ffff);
        recorder.register(register::PGM[1], program >> 32);
        recorder
    }

    pub fn write(&mut self, kind: Kind, fields: &[(Field, u64)]) {
        self.time += 4;
        self.writer.write(self.time, kind, fields).unwrap();
    }

    /// Writes a register of pipe 0 of micro engine 0.
    pub fn register(&mut self, address: u64, data: u64) {
        let (kind, flag) = match (self.is_gfx9(), address < register::USERDATA_2) {
            (true, true) => (Kind::RegCs, (Field::Write, 0)),
            (true, false) => (Kind::Reg, (Field::Write, 1)),
            (false, is_compute) => (Kind::Reg, (Field::Compute, is_compute.into())),
        };
        self.write(kind, &[flag, (Field::Me, self.is_gfx9().into()), (Field::Address, address), (Field::Data, data)]);
    }

    pub fn start(&mut self, slot: u64) {
        self.write(Kind::WaveStart, &[(Field::Slot, slot), (Field::Count, if self.is_gfx9() { 64 } else { 127 })]);
    }

    pub fn end(&mut self, slot: u64) {
        self.write(Kind::WaveEnd, &[(Field::Slot, slot)]);
    }

    pub fn run(&mut self, slot: u64, category: Category) {
        let (gfx9, later) = match category {
            Category::Immed if self.is_gfx9() => return self.write(Kind::Issue, &[(Field::Status, 3 << (2 * slot))]),
            Category::Immed => return self.write(Kind::ImmOne, &[(Field::Slot, slot)]),
            Category::Valu if !self.is_gfx9() => return self.write(Kind::ValuInst, &[(Field::Slot, slot)]),
            Category::Valu => (5, 10),
            Category::Smem => (0, 1),
            Category::Salu => (1, 0),
            Category::Vmem => (2, 47),
            Category::Flat => (14, 30),
            Category::Lds => (6, 41),
            Category::Jump => (12, 3),
            Category::Next => (13, 4),
            _ => (15, 9),
        };
        self.inst(slot, if self.is_gfx9() { gfx9 } else { later });
    }

    /// An instruction with one of the generation's own codes.
    pub fn inst(&mut self, slot: u64, code: u64) {
        if self.is_gfx9() {
            self.write(Kind::Issue, &[(Field::Status, 2 << (2 * slot))]);
        }
        self.write(Kind::Inst, &[(Field::Slot, slot), (Field::Code, code)]);
    }

    fn is_gfx9(&self) -> bool {
        self.writer.generation() == Generation::Gfx9
    }
}
