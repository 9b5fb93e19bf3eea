//! A gfx9 shader engine: hands each token to its wave, and makes the records that belong to none.

use super::counters::CounterLog;
use super::gfx9_wave::Gfx9Wave;
use super::output::{Occupants, Output, location};
use super::{EventKind, Location, Occupancy, Pc, Queue, Realtime, Summary, register, userdata};
use crate::token::{Bits, Field, Kind, Token, Tokens, misc};
use crate::{Cause, Generation, TraceError, cpu};

const SIMDS: usize = 4;
const SLOTS: usize = 10;
/// A WAVE_START that counts more threads than a wave has marks a context switch.
const WAVE_SIZE: u8 = 64;

const fn bits(kind: Kind, field: Field) -> Bits {
    Generation::Gfx9.bits(kind, field)
}

pub(super) fn decode(mut tokens: Tokens<'_>, output: Output<'_>) -> Summary {
    let mut engine = Engine {
        target_cu: output.summary.header.target_cu(),
        output,
        waves: [const { None }; _],
        phase: 15,
        running: Occupants::default(),
        realtime: RealtimePackets::default(),
        counters: CounterLog::default(),
    };
    while let batch @ [_, ..] = tokens.next_batch() {
        if let Err(fault) = cpu::at_best(
            #[inline(always)]
            || engine.follow(batch),
        ) {
            engine.output.summary.fault = Some(fault);
            break;
        }
        for wave in engine.waves.iter_mut().flatten().filter(|wave| wave.open.has_part()) {
            let awaited = wave.first_unsettled();
            engine.output.wave_part(&mut wave.open, awaited);
        }
        engine.output.sink.progress(tokens.bytes_read());
    }
    engine.output.summary.still_running = engine.running.count();
    let counters = engine.counters.finish(engine.output.registers.counter_interval);
    engine.output.finish(tokens.clock(), engine.waves.into_iter().flatten().map(|wave| wave.open), &counters)
}

struct Engine<'a> {
    output: Output<'a>,
    target_cu: u8,
    /// By [`index`].
    waves: [Option<Box<Gfx9Wave>>; SIMDS * 16],
    /// See [`Gfx9Wave::inst`].
    phase: u8,
    running: Occupants,
    realtime: RealtimePackets,
    counters: CounterLog,
}

impl Engine<'_> {
    #[inline(always)]
    fn follow(&mut self, tokens: &[Token]) -> Result<(), TraceError> {
        for token in tokens {
            let fault = |cause| TraceError { offset: token.offset(), cause };
            match token.kind {
                Kind::Issue => self.issue(token),
                Kind::Inst => self.inst(token).map_err(fault)?,
                _ => self.follow_other(token).map_err(fault)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn issue(&mut self, token: &Token) {
        let simd = const { bits(Kind::Issue, Field::Simd) }.of(token.low);
        let mut statuses = const { bits(Kind::Issue, Field::Status) }.of(token.low) as u32;
        while statuses != 0 {
            let slot = statuses.trailing_zeros() / 2;
            let from_slot = statuses >> (2 * slot);
            if let Some(wave) = &mut self.waves[index(simd, slot.into())] {
                wave.status(from_slot & 3, token.time);
            }
            if from_slot <= 3 {
                return;
            }
            statuses &= !(3 << (2 * slot));
        }
    }

    #[inline(always)]
    fn inst(&mut self, token: &Token) -> Result<(), Cause> {
        // The SIMD lies just above the slot, so together they are the wave's index.
        const SLOT: Bits = bits(Kind::Inst, Field::Slot);
        const { assert!(SLOT.width == 4 && bits(Kind::Inst, Field::Simd).shift == SLOT.shift + 4) };
        let code = const { bits(Kind::Inst, Field::Code) }.of(token.low) as usize;
        match &mut self.waves[index(0, token.low >> SLOT.shift)] {
            Some(wave) => wave.inst(code, token.time, &mut self.phase),
            None => self.adopt(token)?,
        }
        Ok(())
    }

    /// Opens a wave whose start was lost, or came before the trace.
    #[cold]
    #[inline(never)]
    fn adopt(&mut self, token: &Token) -> Result<(), Cause> {
        let location = Location { cu: self.target_cu, ..location(token) };
        check_slot(location)?;
        *self.place(location) = Some(Box::new(Gfx9Wave::new(self.output.open_wave(location, token.time, Pc::UNKNOWN))));
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn follow_other(&mut self, token: &Token) -> Result<(), Cause> {
        let location = location(token);
        check_slot(location)?;
        match token.kind {
            Kind::WaveStart => self.wave_start(token, location),
            Kind::WaveEnd => self.wave_end(token, location),
            Kind::NewPc => {
                let pc = self.output.registers.resolve(token.get(Field::Pc) << 2);
                if let Some(wave) = self.place(location) {
                    wave.new_pc(pc);
                }
            }
            Kind::ShaderData => self.output.shader_data(token, false),
            Kind::Perf if self.output.all_records => {
                self.counters.sample(token, self.output.registers.counter_interval)
            }
            Kind::Reg | Kind::RegCs => self.register(token),
            Kind::Misc => self.misc(token),
            _ => {}
        }
        Ok(())
    }

    fn place(&mut self, location: Location) -> &mut Option<Box<Gfx9Wave>> {
        &mut self.waves[index(location.simd.into(), location.slot.into())]
    }

    fn on_target(&self, token: &Token) -> bool {
        token.byte(Field::Cu) == self.target_cu && !token.flag(Field::Sa)
    }

    fn wave_start(&mut self, token: &Token, location: Location) {
        let (time, threads) = (token.time, token.byte(Field::Count));
        let queue = Queue { me: token.byte(Field::Me), pipe: token.byte(Field::Pipe) };
        let pc = self.output.registers.entry_point(queue);
        if self.on_target(token) {
            if threads > WAVE_SIZE {
                return self.place(location).iter_mut().for_each(|wave| wave.switch_context(time));
            }
            // If the slot is taken, an end was lost, and the two waves run together as one.
            if self.place(location).is_none() {
                let mut open = self.output.open_wave(location, time, pc);
                (open.wave.queue, open.wave.workgroup) = (queue, threads);
                *self.place(location) = Some(Box::new(Gfx9Wave::new(open)));
            }
        }
        self.output.note_launch(location);
        if self.running.at(location).replace(pc).is_none() {
            let workgroup = Some(token.byte(Field::Workgroup));
            self.output.occupancy(Occupancy { time, start: true, location, pc, queue, workgroup, cluster: 0 });
        }
    }

    fn wave_end(&mut self, token: &Token, location: Location) {
        if self.on_target(token) {
            // A wave that is being saved seems to end, but will be back.
            let Some(wave) = self.place(location).take_if(|wave| wave.is_normal()) else { return };
            self.output.wave(wave.end(token.time));
        }
        let end = Occupancy { location, workgroup: Some(0), ..Occupancy::default() };
        if let Some(pc) = self.running.at(location).take() {
            self.output.occupancy(Occupancy { time: token.time, pc, ..end });
        } else if self.output.summary.losses == 0 {
            // The wave began before the trace. AMD gives its end time 0 as well.
            self.output.occupancy_before_trace(Occupancy { start: true, ..end });
            self.output.occupancy(end);
        }
        self.output.send_full_occupancy();
    }

    fn register(&mut self, token: &Token) {
        let registers = &self.output.registers;
        if token.get(Field::Address) == register::USERDATA_3 && token.flag(Field::Write) && registers.userdata_enabled {
            let sample = self.realtime.follow(token.get(Field::Data) as u32).filter(|_| self.output.all_records);
            return self.output.realtime.extend(sample.map(|realtime| Realtime { time: token.time, realtime }));
        }
        self.output.register(token);
        if let Some(interval) = self.output.registers.counter_interval {
            self.counters.learn_interval(interval);
        }
    }

    fn misc(&mut self, token: &Token) {
        let kind = match token.get(Field::Type) {
            misc::PACKET_LOST => {
                self.output.note_loss(token.time);
                EventKind::PacketLoss
            }
            misc::SAVE_CONTEXT => {
                self.waves.iter_mut().flatten().for_each(|wave| wave.expect_save());
                EventKind::SaveContext
            }
            misc::STALL_BEGIN => EventKind::TraceStallBegin,
            misc::STALL_END => EventKind::TraceStallEnd,
            _ => return,
        };
        self.output.event(kind, token);
    }
}

/// Where the wave of a slot is kept. There is a place for every value of the fields, so the hot loops check neither.
#[inline(always)]
fn index(simd: u64, slot: u64) -> usize {
    (simd << 4 | slot) as usize % (SIMDS * 16)
}

fn check_slot(location: Location) -> Result<(), Cause> {
    if usize::from(location.slot) < SLOTS { Ok(()) } else { Err(Cause::NoSuchSlot(location.slot)) }
}

/// Follows the packets in [`register::USERDATA_3`], through which software samples the realtime clock.
#[derive(Default)]
struct RealtimePackets {
    opcode: u32,
    words_left: u32,
    low: u32,
    high: u32,
    now: u32,
}

impl RealtimePackets {
    /// Carries both halves of the clock, then the low half of a later sample.
    const WHOLE: u32 = 5;
    /// Carries only the low half of a later sample.
    const LOW_HALF: u32 = 7;

    /// Follows one word, and gives the sample that it completes.
    fn follow(&mut self, word: u32) -> Option<u64> {
        if self.words_left == 0 {
            let (opcode, _, length) = userdata::split(word);
            self.opcode = opcode;
            self.words_left = match (opcode, length) {
                (Self::WHOLE, 0) => 3,
                (Self::LOW_HALF, 0) => 1,
                _ => length,
            };
            return None;
        }
        self.words_left -= 1;
        match (self.opcode, self.words_left) {
            (Self::WHOLE, 2) => self.low = word,
            (Self::WHOLE, 1) => self.high = word,
            (Self::WHOLE, 0) => return Some(self.sample(word)),
            (Self::LOW_HALF, 0) => {
                self.low = self.now;
                return Some(self.sample(word));
            }
            _ => {}
        }
        None
    }

    fn sample(&mut self, now: u32) -> u64 {
        self.now = now;
        self.high = self.high.wrapping_add((now < self.low).into());
        u64::from(self.high) << 32 | u64::from(now)
    }
}
