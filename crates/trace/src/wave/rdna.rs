//! A shader engine, from gfx10 on: hands each token to its wave, and makes the records that belong to none.

use std::hint::select_unpredictable;

use super::output::{Occupants, Output, location};
use super::rdna_wave::{Plain, RdnaWave};
use super::{Category, Event, EventKind, Location, Occupancy, Operation, OtherSimd, Pc, Queue, Realtime, Summary};
use crate::token::{Bits, Field, Kind, Token, Tokens};
use crate::{Cycle, Generation, Header};

const SLOTS: usize = 32;

/// The flags of a MISC that are events, in the order of delivery.
const MISC_EVENTS: [(Field, EventKind); 7] = [
    (Field::Save, EventKind::SaveContext),
    (Field::StallBegin, EventKind::TraceStallBegin),
    (Field::StallEnd, EventKind::TraceStallEnd),
    (Field::DidtBegin, EventKind::DidtStallBegin),
    (Field::DidtEnd, EventKind::DidtStallEnd),
    (Field::Rinse, EventKind::GcRinse),
    (Field::Spm, EventKind::SpmSample),
];

pub(super) fn decode(mut tokens: Tokens<'_>, output: Output<'_>) -> Summary {
    let follow = match output.summary.header.generation() {
        Generation::Gfx11 => Engine::follow::<{ Generation::Gfx11 as usize }>,
        Generation::Gfx12 => Engine::follow::<{ Generation::Gfx12 as usize }>,
        Generation::Mi400 => Engine::follow::<{ Generation::Mi400 as usize }>,
        _ => Engine::follow::<{ Generation::Gfx10 as usize }>,
    };
    let mut engine = Engine::new(output);
    while let batch @ [_, ..] = tokens.next_batch() {
        follow(&mut engine, batch);
        for wave in engine.newest.iter_mut().flatten().filter(|wave| wave.open.has_part()) {
            engine.output.wave_part(&mut wave.open, usize::MAX);
        }
        engine.output.sink.progress(tokens.bytes_read());
    }
    if engine.loss_pending {
        // AMD reports it at its end marker, whose time is 0.
        engine.output.sink.event(&Event::new(EventKind::PacketLoss, 0, tokens.bytes_read()));
    }
    engine.output.summary.still_running = engine.running.count();
    let waves = engine
        .buried
        .into_iter()
        .zip(engine.newest)
        .flat_map(|(buried, newest)| buried.into_iter().chain(newest.map(|wave| *wave)));
    engine.output.finish(tokens.clock(), waves.map(|wave| wave.open), &[])
}

struct Engine<'a> {
    output: Output<'a>,
    /// What each INST code means.
    operations: [Operation; Operation::CODES],
    /// For each code and then for VALU_INST, its short form if it has one.
    plain: [Option<Plain>; Operation::CODES + 1],
    target_cu: u8,
    /// The wave to which the tokens of each slot go. One that has ended stays, since a NEW_PC may still follow.
    newest: [Option<Box<RdnaWave>>; SLOTS],
    /// The waves that came before it and are not delivered yet, oldest first.
    buried: [Vec<RdnaWave>; SLOTS],
    running: Occupants,
    saved: Occupants,
    /// Packets were lost, and the event is yet to be sent.
    loss_pending: bool,
    /// MI400: the cluster of the next launch, and whether that launch is its last.
    cluster: (u8, bool),
}

impl<'a> Engine<'a> {
    fn new(output: Output<'a>) -> Self {
        let header = output.summary.header;
        let operations = operations(&header);
        Self {
            plain: plain(&operations, output.all_records),
            output,
            operations,
            target_cu: header.target_cu(),
            newest: Default::default(),
            buried: Default::default(),
            running: Occupants::default(),
            saved: Occupants::default(),
            loss_pending: false,
            cluster: (0, false),
        }
    }

    /// There is a copy for each generation, in which the positions of the fields are constants.
    #[inline(never)]
    fn follow<const GENERATION: usize>(&mut self, tokens: &[Token]) {
        let [valu_slot, inst_slot, immediate_slot, code] = const {
            let generation = Generation::ALL[GENERATION];
            [
                generation.bits(Kind::ValuInst, Field::Slot),
                generation.bits(Kind::Inst, Field::Slot),
                generation.bits(Kind::ImmOne, Field::Slot),
                generation.bits(Kind::Inst, Field::Code),
            ]
        };
        let slot = |token: &Token, bits: Bits| bits.of(token.low) as usize;
        for token in tokens {
            let time = token.time;
            // No CPU can predict which of these two comes next, so the usual case does not ask.
            if matches!(token.kind, Kind::ValuInst | Kind::Inst) {
                let is_inst = token.kind == Kind::Inst;
                let code = select_unpredictable(is_inst, code.of(token.low) as usize, Operation::CODES);
                let slot = select_unpredictable(is_inst, slot(token, inst_slot), slot(token, valu_slot));
                if let (Some(plain), Some(wave)) = (self.plain[code], &mut self.newest[slot])
                    && wave.try_plain(plain, time)
                {
                    continue;
                }
            }
            if token.kind == Kind::ValuInst {
                self.with_wave(slot(token, valu_slot), time, |wave| wave.valu(time));
            } else if token.kind == Kind::Inst {
                match self.operations[code.of(token.low) as usize] {
                    Operation::OtherSimd(category, cycles) => {
                        self.output.other_simd(OtherSimd { time, cycles: cycles as u16, cu: self.target_cu, category });
                    }
                    operation => self.with_wave(slot(token, inst_slot), time, |wave| wave.inst(operation, time)),
                }
            } else if token.kind == Kind::ImmOne {
                self.with_wave(slot(token, immediate_slot), time, |wave| wave.immediate(time));
            } else if self.loss_pending
                || self.output.all_records
                || !matches!(token.kind, Kind::AluExec | Kind::MemExec)
            {
                self.follow_other(token);
            }
        }
    }

    /// Gives an instruction to the wave in `slot`.
    #[inline(always)]
    fn with_wave(&mut self, slot: usize, time: Cycle, instruction: impl FnOnce(&mut RdnaWave)) {
        match &mut self.newest[slot] {
            Some(wave) => instruction(wave),
            None => {
                std::hint::cold_path();
                // At time 0 it is no instruction, but a cut filling MI400's wave FIFO.
                self.output.summary.orphans += u64::from(time > 0);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn follow_other(&mut self, token: &Token) {
        let time = token.time;
        match token.kind {
            Kind::Immediate => slots(token).for_each(|slot| self.with_wave(slot, time, |wave| wave.immediate(time))),
            Kind::WaveReady => {
                for slot in slots(token) {
                    if let Some(wave) = &mut self.newest[slot] {
                        wave.ready(time);
                    }
                }
            }
            Kind::NewPc => {
                if let Some(wave) = &mut self.newest[usize::from(token.byte(Field::Slot))] {
                    wave.new_pc(self.output.registers.resolve(token.get(Field::Pc) << 2), time);
                }
            }
            Kind::WaveStart | Kind::WaveStartExt => self.wave_start(token),
            Kind::WaveEnd => self.wave_end(token),
            Kind::ShaderData | Kind::ShaderDataShort => {
                // On gfx11 these also carry counts of active lanes.
                if !(token.generation == Generation::Gfx11 && token.flag(Field::Exec)) {
                    self.output.shader_data(token, token.kind == Kind::ShaderDataShort);
                }
            }
            Kind::Reg | Kind::RegInit | Kind::Event => self.output.register(token),
            Kind::Misc => self.misc(token),
            Kind::Timestamp => self.timestamp(token),
            Kind::Header => self.header(Header::from_token(token)),
            _ => self.idle(token),
        }
    }

    fn header(&mut self, header: Header) {
        if header != self.output.summary.header {
            self.output.summary.header = header;
            self.operations = operations(&header);
            self.plain = plain(&self.operations, self.output.all_records);
            self.target_cu = header.target_cu();
        }
    }

    /// A token with no effect of its own, at which AMD sends what was put off.
    fn idle(&mut self, token: &Token) {
        if token.kind == Kind::Unknown {
            self.output.summary.unknown_tokens += 1;
            self.output.summary.first_unknown.get_or_insert(token.offset());
        }
        if std::mem::take(&mut self.loss_pending) {
            self.output.event(EventKind::PacketLoss, token);
        }
        self.output.send_full_realtime();
    }

    fn timestamp(&mut self, token: &Token) {
        if token.reports_loss() {
            self.output.note_loss(token.time);
            self.loss_pending = true;
        }
        let Some(realtime) = token.realtime().filter(|&value| value != 0 && self.output.all_records) else {
            return;
        };
        match self.output.realtime.last_mut() {
            // From gfx12 on samples come in bursts, which are averaged.
            Some(last)
                if token.generation >= Generation::Gfx12 && (token.time <= last.time || realtime <= last.realtime) =>
            {
                *last = Realtime { time: last.time.midpoint(token.time), realtime: last.realtime.midpoint(realtime) };
            }
            _ => self.output.realtime.push(Realtime { time: token.time, realtime }),
        }
    }

    fn misc(&mut self, token: &Token) {
        let lost = token.reports_loss();
        if lost {
            self.output.note_loss(token.time);
            self.output.event(EventKind::PacketLoss, token);
        }
        for (flag, kind) in MISC_EVENTS {
            if token.flag(flag) && !(lost && flag == Field::Spm) {
                self.output.event(kind, token);
            }
        }
        if token.flag(Field::Save) {
            self.newest.iter_mut().flatten().for_each(|wave| wave.expect_save());
        }
        if token.flag(Field::ClusterFirst) || token.flag(Field::ClusterLast) {
            self.cluster = (token.byte(Field::Cluster), token.flag(Field::ClusterLast));
        }
    }

    /// The slot at a location, if that is on the traced SIMD.
    fn traced_slot(&self, location: Location) -> Option<usize> {
        let traced = location.cu == self.target_cu && Some(location.simd) == self.output.summary.header.target_simd();
        traced.then_some(location.slot.into())
    }

    fn wave_start(&mut self, token: &Token) {
        let has_workgroup =
            token.kind == Kind::WaveStartExt && token.generation.has_extension_bytes() && !token.flag(Field::ExtLds);
        let record = Occupancy {
            time: token.time,
            start: true,
            location: location(token),
            pc: Pc::UNKNOWN,
            queue: Queue { me: token.byte(Field::Me), pipe: token.byte(Field::Pipe) },
            workgroup: has_workgroup.then(|| token.byte(Field::Workgroup)),
            cluster: 0,
        };
        match token.get(Field::Count) {
            66 | 67 | 70 | 71 => self.save(record),
            68 | 69 | 72..=75 => self.restore(record),
            76..=89 => {}
            _ => self.launch(record),
        }
    }

    fn launch(&mut self, record: Occupancy) {
        let (cluster, is_last) = self.cluster;
        if is_last {
            self.cluster = (0, false);
        }
        let record = Occupancy { pc: self.output.registers.entry_point(record.queue), cluster, ..record };
        let location = record.location;
        if self.running.at(location).replace(record.pc).is_some() && self.loss_pending {
            self.output.occupancy(Occupancy { time: record.time - 1, location, ..Occupancy::default() });
        }
        self.output.note_launch(location);
        self.output.occupancy(record);
        if let Some(slot) = self.traced_slot(location) {
            while let Some(ended) = self.newest[slot].take_if(|wave| wave.open.wave.ended) {
                self.output.wave(ended.open);
                self.newest[slot] = self.buried[slot].pop().map(Box::new);
            }
            self.push_wave(slot, &record);
        }
        self.output.send_full_occupancy();
    }

    fn save(&mut self, record: Occupancy) {
        if let Some(pc) = *self.running.at(record.location) {
            *self.saved.at(record.location) = Some(pc);
            self.output.occupancy(Occupancy { pc, start: false, ..record });
        }
        if let Some(wave) = self.traced_slot(record.location).and_then(|slot| self.newest[slot].as_mut()) {
            wave.save(record.time);
        }
    }

    fn restore(&mut self, record: Occupancy) {
        let pc = self.saved.at(record.location).take().unwrap_or_default();
        *self.running.at(record.location) = Some(pc);
        self.output.occupancy(Occupancy { pc, ..record });
        let Some(slot) = self.traced_slot(record.location) else { return };
        if self.newest[slot].as_ref().is_none_or(|wave| wave.open.wave.ended) {
            self.push_wave(slot, &record);
        }
        if let Some(wave) = &mut self.newest[slot] {
            wave.restore(record.time);
        }
    }

    fn push_wave(&mut self, slot: usize, start: &Occupancy) {
        let mut open = self.output.open_wave(start.location, start.time, start.pc);
        (open.wave.queue, open.wave.workgroup, open.wave.cluster) =
            (start.queue, start.workgroup.unwrap_or(0), start.cluster);
        match self.newest[slot].replace(Box::new(RdnaWave::new(open))) {
            // No token reaches a buried wave. It is held back only for the order of delivery.
            Some(older) if self.output.instructions_only => self.output.wave(older.open),
            older => self.buried[slot].extend(older.map(|wave| *wave)),
        }
    }

    fn wave_end(&mut self, token: &Token) {
        let location = location(token);
        let pc = self.running.at(location).take();
        if pc.is_none() {
            self.output.occupancy_before_trace(Occupancy { start: true, location, ..Occupancy::default() });
        }
        self.output.occupancy(Occupancy {
            time: token.time,
            location,
            pc: pc.unwrap_or_default(),
            ..Occupancy::default()
        });
        if let Some(wave) = self.traced_slot(location).and_then(|slot| self.newest[slot].as_mut()) {
            wave.end(token.time);
        }
    }
}

fn operations(header: &Header) -> [Operation; Operation::CODES] {
    std::array::from_fn(|code| Operation::of(header, code as u16))
}

fn plain(operations: &[Operation], all_records: bool) -> [Option<Plain>; Operation::CODES + 1] {
    std::array::from_fn(|code| match operations.get(code) {
        None => Some(Plain { category: Category::Valu, cycles: 1, is_entry: true }),
        Some(&Operation::Issue(category, cycles)) => Some(Plain { category, cycles, is_entry: true }),
        Some(&Operation::OtherSimd(category, cycles)) if !all_records => {
            Some(Plain { category, cycles, is_entry: false })
        }
        Some(Operation::Nothing) => Some(Plain { category: Category::Unresolved, cycles: 0, is_entry: false }),
        Some(_) => None,
    })
}

/// The slots in a token's mask, lowest first.
fn slots(token: &Token) -> impl Iterator<Item = usize> + use<> {
    let mut mask = token.get(Field::Mask) as u16;
    std::iter::from_fn(move || {
        let slot = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        slot
    })
}
