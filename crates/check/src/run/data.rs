//! Follows undefined bytes between registers and memory, and reports those that a kernel publishes.

use wavetank_emu::Access;

use super::blanks::{Blanks, Stored};
use super::footprint::{Footprint, LINE, bits, each_line};
use super::memory::Scene;
use super::transfers;
use super::undefined::{Cause, Slot, Source};
use super::words::{self, Use};
use crate::findings::Kind;

/// What a transfer between memory and LDS has loaded and has yet to store.
#[derive(Default)]
pub struct Carried {
    /// The lanes with undefined bytes, each with a bit for each of those.
    lanes: Vec<(usize, u64)>,
    cause: Option<Cause>,
    /// The execution of an instruction that this belongs to.
    occasion: (u32, u32),
}

/// A lane's undefined bytes: those with any undefined bit, and those with nothing else.
#[derive(Clone, Copy)]
struct Bytes {
    any: u64,
    all: u64,
    cause: Cause,
}

impl Bytes {
    /// Those that stay undefined in memory. A copy's other bytes are bit fields that have been partly set.
    fn kept(&self) -> u64 {
        if self.cause.is_computed { self.any } else { self.all }
    }
}

impl Scene<'_, '_, '_> {
    /// The record of an allocation, or else of the LDS, and the address of its first byte.
    #[inline]
    fn blanks(&mut self, shadow: Option<usize>) -> (&mut Blanks, u64) {
        match shadow.and_then(|index| self.heap.shadows[index].as_mut()) {
            Some(shadow) => (&mut shadow.blanks, shadow.first_line * LINE),
            None => (&mut self.group.blanks, 0),
        }
    }

    fn every_byte(&self) -> u64 {
        u64::MAX >> (64 - self.access.size.clamp(1, 64))
    }

    fn occasion(&self) -> (u32, u32) {
        (self.facts.id, self.wave.sync.clock.issued[self.facts.classes[0] as usize])
    }

    /// Whether a store or an atomic may take an undefined bit.
    #[inline]
    fn has_undefined_data(&self, lanes: u64) -> bool {
        self.facts.is_transfer && self.wave.carried.occasion == self.occasion()
            || self.facts.data.iter().any(|&slot| self.wave.registers.lanes(slot, 0xf) & lanes != 0)
    }

    /// The undefined bytes among those that a lane stores.
    fn stored(&self, lane: usize) -> Option<Bytes> {
        let (facts, carried) = (self.facts, &self.wave.carried);
        if facts.is_transfer {
            let own = carried.lanes.iter().filter(|own| own.0 == lane).fold(0, |all, own| all | own.1);
            let any = own.unbounded_shr(self.access.position) & self.every_byte();
            return carried.cause.filter(|_| any != 0).map(|cause| Bytes { any, all: any, cause });
        }
        let mut found: Option<Bytes> = None;
        for byte in 0..self.access.size {
            let place = facts.first_byte + self.access.position + byte;
            let Some(&slot) = facts.data.get(place as usize / 4) else { break };
            let undefined = self.wave.registers.get(slot, lane).to_le_bytes()[place as usize % 4];
            if undefined != 0 {
                let cause = self.wave.registers.cause_at(slot, facts.id);
                let bytes = found.get_or_insert(Bytes { any: 0, all: 0, cause });
                (bytes.any, bytes.all) = (bytes.any | 1 << byte, bytes.all | u64::from(undefined == 0xff) << byte);
                bytes.cause = if cause.is_computed && !bytes.cause.is_computed { cause } else { bytes.cause };
            }
        }
        found
    }

    /// Makes the results of a lane undefined where the bytes that it loads are.
    fn load(&mut self, lane: usize, undefined: u64, mut cause: Cause) {
        let (facts, position) = (self.facts, self.access.position);
        if facts.is_transfer {
            let occasion = self.occasion();
            let carried = &mut self.wave.carried;
            if std::mem::replace(&mut carried.occasion, occasion) != occasion {
                carried.lanes.clear();
            }
            carried.lanes.push((lane, undefined.unbounded_shl(position)));
            carried.cause = Some(cause);
        } else if facts.rearranges {
            self.evidence
                .give_up(facts.id, "this instruction loads uninitialised bytes, which are not followed through it");
        } else if !facts.is_seed || undefined == self.every_byte() {
            // Zeros around a narrow value must not pass for the rest of a structure.
            cause.is_computed |= self.access.size < 4 && !matches!(cause.source, Source::Global(_));
            for byte in bits(undefined) {
                let place = (facts.first_byte + position) as usize + byte;
                if let Some(&slot) = facts.results.get(place / 4) {
                    self.wave.registers.spoil(slot, lane, 0xff << (8 * (place % 4)), Some(cause));
                }
            }
        }
    }

    fn report(&mut self, lane: usize, what: Use, cause: Cause) {
        self.evidence.add(Kind::Uninitialized, [self.facts.id, cause.site], || {
            let (who, place) = (self.setting.work_item_name(self.group, self.wave, lane), |address| {
                transfers::describe(self.heap, address)
            });
            let made_at = match cause.source {
                Source::Global(address) => {
                    self.heap.neighbours(address).next().and_then(|shadow| shadow.made_at.as_ref())
                }
                _ => None,
            };
            words::uninitialized(&who, what, self.facts.id, cause, place).with_host("allocation", made_at)
        });
    }

    /// `shadow` is the index of the allocation, or `None` for LDS.
    #[inline]
    pub fn move_values(&mut self, shadow: Option<usize>, footprint: Footprint<'_>, lanes: u64) {
        let kind = self.access.kind;
        if self.facts.is_transfer && kind == Access::Read && self.access.position == 0 {
            self.wave.carried.lanes.clear();
        }
        let (blanks, start) = self.blanks(shadow);
        if blanks.any() {
            let mut undefined = 0;
            match kind {
                Access::Write => footprint.each_line(|line, bytes| blanks.set(line - start / LINE, bytes, 0)),
                _ => footprint.each_line(|line, bytes| undefined |= blanks.line(line - start / LINE) & bytes),
            }
            if undefined != 0 {
                self.read_blanks(shadow, lanes);
            }
        }
        if kind != Access::Read && self.has_undefined_data(lanes) {
            self.store_blanks(shadow, lanes);
        }
    }

    #[cold]
    fn read_blanks(&mut self, shadow: Option<usize>, lanes: u64) {
        let (access, site, every) = (self.access, self.facts.id, self.every_byte());
        for lane in bits(lanes) {
            let (blanks, start) = self.blanks(shadow);
            let offset = access.address(lane) - start;
            let undefined = blanks.get(offset, access.size);
            if undefined == 0 {
                continue;
            }
            let first = offset + u64::from(undefined.trailing_zeros());
            let stored = blanks.stored.get(&(first / LINE)).filter(|stored| stored.bytes >> (first % LINE) & 1 != 0);
            let source = if shadow.is_some() { Source::Global(start + first) } else { Source::Lds(first) };
            let cause = stored.map_or(Cause { source, site, is_computed: false }, |stored| stored.cause);
            if access.kind == Access::Read || self.facts.exchanges {
                self.load(lane, undefined, cause);
            }
            if access.kind == Access::Read {
                continue;
            }
            if self.facts.exchanges || undefined != every {
                self.mark(shadow, lane, 0, 0, cause);
            } else if shadow.is_some() {
                self.report(lane, Use::Update, cause);
                self.mark(shadow, lane, 0, 0, cause);
            } else {
                // A bin that is never read does no harm.
                let cause = Cause { is_computed: true, ..cause };
                self.load(lane, undefined, cause);
                self.mark(shadow, lane, undefined, 0, cause);
            }
        }
    }

    /// Sets which bytes of a lane's place are undefined, and which of those are more than padding.
    fn mark(&mut self, shadow: Option<usize>, lane: usize, undefined: u64, whole: u64, cause: Cause) {
        let (access, site) = (self.access, self.facts.id);
        let (blanks, start) = self.blanks(shadow);
        let (offset, mut done) = (access.address(lane) - start, 0);
        each_line(offset, offset + u64::from(access.size), |line, bytes| {
            let [undefined, whole] = [undefined, whole].map(|mask| mask >> done << bytes.trailing_zeros() & bytes);
            blanks.set(line, bytes, undefined);
            if undefined != 0 && blanks.is_tracked() {
                let stored = blanks.stored.entry(line).or_insert(Stored { cause, site, bytes: 0, whole: 0 });
                *stored = Stored { cause, site, bytes: stored.bytes | undefined, whole: stored.whole | whole };
            }
            done += bytes.count_ones();
        });
    }

    #[cold]
    fn store_blanks(&mut self, shadow: Option<usize>, lanes: u64) {
        let is_runtimes =
            shadow.and_then(|index| self.heap.shadows[index].as_ref()).is_some_and(|shadow| !shadow.checks_races());
        for lane in bits(lanes) {
            let Some(bytes @ Bytes { any, all, cause }) = self.stored(lane) else { continue };
            let is_whole = all == self.every_byte();
            let matters = match cause.source {
                _ if self.access.kind == Access::Atomic && !self.facts.exchanges => true,
                _ if shadow.is_none() => false,
                _ if cause.is_computed => true,
                // A copy within device memory is judged by what becomes of it.
                Source::Global(_) => is_whole && !is_runtimes && !self.blanks(shadow).0.is_tracked(),
                // Where a store's other bytes are defined, these are taken for a structure's padding.
                _ => (is_whole || any != all) && !is_runtimes,
            };
            match matters {
                true => self.report(lane, Use::Store, cause),
                false => self.mark(shadow, lane, bytes.kept(), if is_whole { all } else { 0 }, cause),
            }
        }
    }

    pub fn move_scratch(&mut self, footprint: Footprint<'_>) {
        let (access, site) = (self.access, self.facts.id);
        let dwords = |start: u64, end: u64| (start / 4..end.div_ceil(4)).map(|dword| Slot(dword as u32));
        let stores_blanks = access.kind != Access::Read && self.has_undefined_data(access.lanes);
        if !self.setting.checks_values || footprint.end > u64::from(self.setting.packet.private_segment_size) + 4 {
            return;
        } else if footprint.end - footprint.start == u64::from(access.size)
            && footprint.start.is_multiple_of(4)
            && access.size.is_multiple_of(4)
        {
            // All lanes are at one offset, as when they spill.
            let mut slots = dwords(footprint.start, footprint.end);
            if access.kind == Access::Write && !stores_blanks {
                return slots.for_each(|slot| self.wave.scratch.define(slot, 0xf, access.lanes));
            } else if access.kind == Access::Read
                && slots.all(|slot| self.wave.scratch.lanes(slot, 0xf) & access.lanes == 0)
            {
                return;
            }
        }
        for (lane, offset) in access.addresses() {
            let places = (0..access.size)
                .map(|byte| (byte, offset + u64::from(byte)))
                .map(|(byte, place)| (byte, Slot((place / 4) as u32), place % 4));
            if access.kind == Access::Write {
                let stored = if stores_blanks { self.stored(lane) } else { None };
                for (byte, slot, within) in places {
                    self.wave.scratch.define(slot, 1 << within, 1 << lane);
                    if let Some(stored) = stored.filter(|stored| stored.any >> byte & 1 != 0) {
                        // A spill must bring back just the bits that it took.
                        let place = (self.facts.first_byte + access.position + byte) as usize;
                        let undefined =
                            self.facts.data.get(place / 4).map_or(0, |&data| self.wave.registers.get(data, lane));
                        self.wave.scratch.spoil(
                            slot,
                            lane,
                            (undefined >> (8 * (place % 4)) & 0xff) << (8 * within),
                            Some(stored.cause),
                        );
                    }
                }
            } else if dwords(offset, offset + u64::from(access.size))
                .any(|slot| self.wave.scratch.lanes(slot, 0xf) >> lane & 1 != 0)
            {
                for (byte, slot, within) in places {
                    let undefined = self.wave.scratch.get(slot, lane) >> (8 * within) & 0xff;
                    let own = Cause { source: Source::Scratch(offset + u64::from(byte)), site, is_computed: false };
                    let place = (self.facts.first_byte + access.position + byte) as usize;
                    if let Some(&result) = self.facts.results.get(place / 4) {
                        self.wave.registers.spoil(
                            result,
                            lane,
                            undefined << (8 * (place % 4)),
                            self.wave.scratch.cause(slot).or(Some(own)),
                        );
                    }
                }
            }
        }
    }
}
