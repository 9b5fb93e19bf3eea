//! Writes what the model did as the thread trace that the hardware would have written.

mod codes;

use codes::Report;
use wavetank_isa::Family;
use wavetank_trace::token::{Field, Kind, TokenWriter, WriteError};
use wavetank_trace::wave::{LoadedObject, register, userdata};
use wavetank_trace::{Cycle, Generation, Header};

use super::Dispatch;
use crate::stream::Program;
use crate::unit::{Ended, Issue, Launch, Place};

/// Where the trace says that the code object is loaded, and how far it reaches.
const LOAD_ADDRESS: u64 = 0x7f00_0000_0000;
const LOAD_SIZE: u64 = 1 << 32;
/// The status of a slot in a gfx9 ISSUE token.
const STALLED: u64 = 1;
const ISSUED: u64 = 2;
const IMMEDIATE: u64 = 3;
/// From gfx10 on, a launch counts its lanes from here.
const NO_LANES: u32 = 95;

#[derive(Clone, Copy)]
enum Event {
    /// With its lanes, and its workgroup's seat.
    Start(u8, u8),
    Ready,
    Immediate,
    Valu,
    Inst(u16),
    /// With an ELF virtual address.
    NewPc(u32),
    End,
}

/// Gathers events, which the model does not give in the order of their times.
pub struct Tokens<'a> {
    dispatch: &'a Dispatch<'a>,
    program: &'a Program,
    generation: Generation,
    reports: Vec<Report>,
    events: Vec<(Cycle, Place, Event)>,
}

impl<'a> Tokens<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, program: &'a Program) -> Self {
        let processor = dispatch.machine.processor;
        let generation = match processor.generation() {
            _ if processor.family() == Family::Gfx1250 => Generation::Mi400,
            wavetank_isa::Generation::Gfx9 => Generation::Gfx9,
            wavetank_isa::Generation::Gfx10 => Generation::Gfx10,
            wavetank_isa::Generation::Gfx11 => Generation::Gfx11,
            wavetank_isa::Generation::Gfx12 => Generation::Gfx12,
        };
        let reports = (program.ops.iter().zip(&program.instructions)).map(|(op, instruction)| {
            instruction.map_or(Report::Nothing, |found| codes::report(generation, op, &found))
        });
        Self { dispatch, program, generation, reports: reports.collect(), events: Vec::new() }
    }

    /// The wave with this `index` in its workgroup starts.
    pub fn start(&mut self, launch: &Launch<'_>, index: u32) {
        let lanes = self.dispatch.lanes();
        let active = self.dispatch.work_items().saturating_sub(index * lanes).min(lanes);
        self.events.push((launch.start, launch.place, Event::Start(active as u8, launch.id as u8)));
    }

    pub fn end(&mut self, ended: &Ended) {
        self.events.push((ended.time, ended.place, Event::End));
    }

    pub fn issue(&mut self, issue: &Issue) {
        // From gfx10 on, only one SIMD reports instructions.
        if self.generation != Generation::Gfx9 && issue.place.simd != 0 {
            return;
        }
        let (ops, report) = (&self.program.ops, self.reports[issue.op as usize]);
        let target = issue.next.map(|next| ops[next as usize].pc);
        let mut add = |time, event| self.events.push((time, issue.place, event));
        if issue.ready < issue.at && !matches!(report, Report::Nothing | Report::Immediate) {
            add(issue.ready, Event::Ready);
        }
        match report {
            Report::Nothing => {}
            Report::Immediate => add(issue.at, Event::Immediate),
            Report::Valu => add(issue.at, Event::Valu),
            Report::Inst(code) => add(issue.at, Event::Inst(code)),
            Report::Branch(codes) => {
                let is_taken = target.is_some_and(|target| target != ops[issue.op as usize].fallthrough());
                add(issue.at, Event::Inst(codes[usize::from(is_taken)]));
            }
            Report::Jump(code) => {
                add(issue.at, Event::Inst(code));
                target.into_iter().for_each(|target| add(issue.at, Event::NewPc(target.address as u32)));
            }
            Report::Barrier(code) => {
                add(issue.at, Event::Inst(code));
                add(issue.end - Cycle::from(self.program.machine.core.turn), Event::Immediate);
            }
        }
    }

    pub fn write(mut self) -> Result<Vec<u8>, WriteError> {
        let mut writer = TokenWriter::new(self.header());
        self.write_dispatch(&mut writer)?;
        // On gfx10 and gfx11 a WAVE_READY has to be the last token of its cycle.
        self.events.sort_by_key(|&(time, _, event)| 2 * time + Cycle::from(matches!(event, Event::Ready)));
        let write = if self.generation == Generation::Gfx9 { write_gfx9 } else { write_later };
        self.events.iter().try_for_each(|&(time, place, event)| write(&mut writer, time, place, event))?;
        Ok(writer.finish())
    }

    fn header(&self) -> Header {
        let (header, machine) = (Header::new(self.generation), &self.program.machine);
        match (self.generation, machine.processor.family()) {
            (Generation::Gfx9, Family::Gfx950) => header.with(Field::Version, 6),
            (Generation::Gfx9, Family::Gfx942) => header,
            (Generation::Gfx9, _) => header.with(Field::Version, 4),
            // This field is the logarithm, plus one, of the cycles that the codes for slow instructions count in.
            (Generation::Gfx10, _) => header.with(Field::DpRate, 2),
            _ => (header.with(Field::DpRate, u64::from(machine.core.double_turns.ilog2()) + 1))
                .with(Field::Trans2, (machine.core.transcendental_turns == 2).into()),
        }
    }

    /// Announces the code object, sets the registers of the launch, and launches.
    fn write_dispatch(&self, writer: &mut TokenWriter) -> Result<(), WriteError> {
        let Dispatch { kernel, code_object, workgroup_size, lds_bytes, .. } = *self.dispatch;
        let is_gfx9 = self.generation == Generation::Gfx9;
        // gfx9's register tokens name the other micro engine.
        let me = (Field::Me, u64::from(is_gfx9));
        let object = LoadedObject { id: code_object.into(), address: LOAD_ADDRESS, size: LOAD_SIZE };
        for word in std::iter::once(userdata::ENABLE).chain(userdata::load(object)) {
            let marks = if is_gfx9 { &[(Field::Write, 1), (Field::Class, 3)][..] } else { &[] };
            let fields = [me, (Field::Address, register::USERDATA_2), (Field::Data, word.into())];
            writer.write(0, Kind::Reg, &[&fields, marks].concat())?;
        }

        let descriptor = &kernel.descriptor;
        let rsrc2 =
            descriptor.rsrc2 & !(0x1ff << 15) | lds_bytes.div_ceil(self.header().lds_block_bytes()).min(0x1ff) << 15;
        let program = (LOAD_ADDRESS + kernel.entry) >> 8;
        let registers = (register::PGM.into_iter().zip([program as u32, (program >> 32) as u32]))
            .chain(register::NUM_THREAD.into_iter().zip(workgroup_size))
            .chain(register::PGM_RSRC.into_iter().zip([descriptor.rsrc1, rsrc2, descriptor.rsrc3]))
            .chain(is_gfx9.then_some((register::DISPATCH_INITIATOR, 1)));
        for (address, value) in registers {
            let fields =
                [me, (Field::Address, address), (Field::Data, value.into()), (Field::Compute, (!is_gfx9).into())];
            writer.write(0, if is_gfx9 { Kind::RegCs } else { Kind::Reg }, &fields)?;
        }
        if is_gfx9 { Ok(()) } else { writer.write(0, Kind::RegInit, &[(Field::Type, 2), (Field::Data, 1)]) }
    }
}

fn pc(address: u32) -> (Field, u64) {
    (Field::Pc, (LOAD_ADDRESS + u64::from(address)) / 4)
}

fn write_gfx9(writer: &mut TokenWriter, time: Cycle, place: Place, event: Event) -> Result<(), WriteError> {
    let (simd, slot) = ((Field::Simd, place.simd.into()), (Field::Slot, place.slot.into()));
    let status = |status: u64| [simd, (Field::Status, status << (2 * place.slot))];
    match event {
        Event::Start(lanes, seat) => writer.write(
            time,
            Kind::WaveStart,
            &[simd, slot, (Field::Count, lanes.into()), (Field::Workgroup, u64::from(seat) % 8)],
        ),
        Event::Ready => writer.write(time, Kind::Issue, &status(STALLED)),
        Event::Immediate | Event::Valu => writer.write(time, Kind::Issue, &status(IMMEDIATE)),
        Event::Inst(code) => {
            writer.write(time, Kind::Issue, &status(ISSUED))?;
            writer.write(time, Kind::Inst, &[simd, slot, (Field::Code, code.into())])
        }
        Event::NewPc(address) => writer.write(time, Kind::NewPc, &[simd, slot, pc(address)]),
        Event::End => writer.write(time, Kind::WaveEnd, &[simd, slot]),
    }
}

fn write_later(writer: &mut TokenWriter, time: Cycle, place: Place, event: Event) -> Result<(), WriteError> {
    let (simd, slot) = ((Field::Simd, place.simd.into()), (Field::Slot, place.slot.into()));
    match event {
        Event::Start(lanes, _) => writer.write(
            time,
            Kind::WaveStart,
            &[simd, slot, (Field::Count, (NO_LANES + u32::from(lanes).min(32)).into())],
        ),
        Event::Ready => writer.write(time, Kind::WaveReady, &[(Field::Mask, 1 << place.slot)]),
        Event::Immediate => writer.write(time, Kind::ImmOne, &[slot]),
        Event::Valu => writer.write(time, Kind::ValuInst, &[slot]),
        Event::Inst(code) => writer.write(time, Kind::Inst, &[slot, (Field::Code, code.into())]),
        Event::NewPc(address) => writer.write(time, Kind::NewPc, &[slot, pc(address)]),
        Event::End => writer.write(time, Kind::WaveEnd, &[simd, slot]),
    }
}
