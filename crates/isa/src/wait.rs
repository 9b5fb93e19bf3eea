//! Wait counters: which memory operations a wave has in flight, and the instructions that wait for them.
//!
//! The hardware does not stop a wave from using a result that has not arrived. Issue raises a counter, completion
//! lowers it, and a wait stalls the wave until each counter that it names is at or below a threshold.
//!
//! ```
//! use wavetank_isa::wait::{Counter, WaitCounters};
//! use wavetank_isa::{Decoder, Processor, WaveSize};
//!
//! let gfx942: Processor = "gfx942".parse()?;
//! let decoder = Decoder::new(gfx942, WaveSize::Wave64);
//! let load = decoder.decode(&0x017f_0002_dc50_8000_u64.to_le_bytes())?; // global_load_dword v1, v[2:3], off
//! let wait = decoder.decode(&0xbf8c_0f70_u32.to_le_bytes())?.wait().ok_or("no wait")?; // s_waitcnt vmcnt(0)
//!
//! let mut counters = WaitCounters::new(gfx942);
//! load.counts().for_each(|count| counters.issue(count.counter, count.amount));
//! assert!(!counters.satisfy(&wait));
//! counters.complete(Counter::Load, 1);
//! assert!(counters.satisfy(&wait));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::{Family, Field, Format, Generation, Instruction, Processor, Role, Special, Value};

/// A wait counter. A counter and its renamed successor are one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Counter {
    /// `vmcnt`, later `loadcnt`: vector loads and atomics that return. On gfx9 it counts stores too.
    Load,
    /// `vscnt`, later `storecnt`: vector stores and atomics that do not return.
    Store,
    /// `samplecnt`: image samples, from gfx12.
    Sample,
    /// `bvhcnt`: ray intersections, from gfx12.
    Bvh,
    /// `expcnt`: exports, GDS data and parameter loads.
    Export,
    /// `lgkmcnt`: LDS, GDS, scalar memory and messages. gfx12 splits it into the next two, and it is their sum.
    Lgkm,
    /// `dscnt`: LDS.
    Ds,
    /// `kmcnt`: scalar memory and messages.
    Km,
    /// `asynccnt`: gfx1250's transfers between memory and LDS.
    Async,
    /// `tensorcnt`: gfx1250's tensor transfers.
    Tensor,
    /// `xcnt`: gfx1250's address translations.
    Translation,
}

use Counter::{Async, Bvh, Ds, Export, Km, Lgkm, Load, Sample, Store, Tensor, Translation};

impl Counter {
    /// Every counter of any processor.
    pub const ALL: [Self; 11] = [Load, Store, Sample, Bvh, Export, Lgkm, Ds, Km, Async, Tensor, Translation];

    /// The one that counts LDS operations.
    pub fn lds(generation: Generation) -> Self {
        if generation == Generation::Gfx12 { Ds } else { Lgkm }
    }

    /// The one that counts scalar memory operations and messages.
    pub fn scalar(generation: Generation) -> Self {
        if generation == Generation::Gfx12 { Km } else { Lgkm }
    }

    /// Its largest value, at which further operations stall; `None` if the processor lacks it.
    pub fn maximum(self, processor: Processor) -> Option<u8> {
        let cdna5 = processor.family() == Family::Gfx1250;
        match (self, processor.generation()) {
            (Lgkm, Generation::Gfx9) => Some(15),
            (Store, Generation::Gfx9) | (Lgkm, Generation::Gfx12) => None,
            (Load | Store | Lgkm, _) | (Ds, Generation::Gfx12) => Some(63),
            (Km, Generation::Gfx12) => Some(31),
            (Async | Tensor | Translation, _) if cdna5 => Some(63),
            _ if cdna5 => None,
            (Sample, Generation::Gfx12) => Some(63),
            (Export, _) | (Bvh, Generation::Gfx12) => Some(7),
            _ => None,
        }
    }

    /// Its name in a generation's assembly.
    pub fn name(self, generation: Generation) -> &'static str {
        match self {
            Load if generation < Generation::Gfx12 => "vmcnt",
            Store if generation < Generation::Gfx12 => "vscnt",
            Load => "loadcnt",
            Store => "storecnt",
            Sample => "samplecnt",
            Bvh => "bvhcnt",
            Export => "expcnt",
            Lgkm => "lgkmcnt",
            Ds => "dscnt",
            Km => "kmcnt",
            Async => "asynccnt",
            Tensor => "tensorcnt",
            Translation => "xcnt",
        }
    }
}

/// The thresholds of a wait. A counter that is not named is not waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wait([Option<u8>; Counter::ALL.len()]);

impl Wait {
    /// Also waits until `counter` is at most `threshold`. Of two thresholds the stricter holds.
    #[must_use]
    pub fn until(mut self, counter: Counter, threshold: u8) -> Self {
        let slot = &mut self.0[counter as usize];
        *slot = Some(slot.map_or(threshold, |other| other.min(threshold)));
        self
    }

    /// The threshold for a counter, if it is waited for.
    pub fn threshold(&self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }

    /// Each counter that is waited for, and its threshold.
    pub fn thresholds(&self) -> impl Iterator<Item = (Counter, u8)> {
        Counter::ALL.into_iter().filter_map(|counter| Some((counter, self.threshold(counter)?)))
    }

    /// The lines of assembly that wait so.
    pub fn assembly(&self, generation: Generation) -> Vec<String> {
        let (mut lines, mut fields) = (Vec::new(), String::new());
        for (counter, threshold) in self.thresholds() {
            let name = counter.name(generation);
            match (generation, counter) {
                (Generation::Gfx12, _) => lines.push(format!("s_wait_{name} {threshold}")),
                (_, Store) => lines.push(format!("s_waitcnt_{name} null, {threshold}")),
                _ => fields += &format!(" {name}({threshold})"),
            }
        }
        lines.extend((!fields.is_empty()).then(|| format!("s_waitcnt{fields}")));
        lines
    }
}

/// The counters of one wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCounters {
    processor: Processor,
    counts: [u8; Counter::ALL.len()],
}

impl WaitCounters {
    /// A wave with nothing in flight.
    pub fn new(processor: Processor) -> Self {
        Self { processor, counts: Default::default() }
    }

    /// The value of a counter. One that the processor lacks is zero, except for [`Counter::Lgkm`].
    pub fn get(&self, counter: Counter) -> u8 {
        let own = self.counts[counter as usize];
        if counter == Lgkm { own + self.get(Ds) + self.get(Km) } else { own }
    }

    /// Whether a counter is at its maximum, so that the hardware would stall the next operation that raises it.
    pub fn is_full(&self, counter: Counter) -> bool {
        counter.maximum(self.processor) == Some(self.get(counter))
    }

    /// Raises a counter. It stops at its maximum.
    pub fn issue(&mut self, counter: Counter, amount: u8) {
        let count = &mut self.counts[counter as usize];
        *count = count.saturating_add(amount).min(counter.maximum(self.processor).unwrap_or(0));
    }

    /// Lowers a counter. It stops at zero.
    pub fn complete(&mut self, counter: Counter, amount: u8) {
        let count = &mut self.counts[counter as usize];
        *count = count.saturating_sub(amount);
    }

    /// Whether a wave with these counters gets past a wait.
    pub fn satisfy(&self, wait: &Wait) -> bool {
        wait.thresholds().all(|(counter, threshold)| self.get(counter) <= threshold)
    }
}

/// Operations that complete in the order of their issue, among those on one counter.
///
/// A wait for N proves that an operation is done if N or more of its own stream are younger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stream {
    /// Vector loads; on gfx9 stores too.
    Loads,
    /// Vector stores.
    Stores,
    /// Image samples.
    Samples,
    /// Ray intersections.
    Rays,
    /// LDS operations.
    Lds,
    /// Tensor transfers.
    Tensors,
}

/// One instruction's share of one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Count {
    /// The counter.
    pub counter: Counter,
    /// How much it rises: 2 for a scalar load wider than a dword and for a message that returns, else 1.
    pub amount: u8,
    /// What it stays in order with. With `None`, only a wait for zero proves it done.
    pub stream: Option<Stream>,
}

const fn ordered(counter: Counter, stream: Stream) -> Count {
    Count { counter, amount: 1, stream: Some(stream) }
}

const fn unordered(counter: Counter) -> Count {
    Count { counter, amount: 1, stream: None }
}

/// The `vmcnt`, `expcnt` and `lgkmcnt` in the immediate of `s_waitcnt`.
pub(crate) fn unpack_waitcnt(generation: Generation, immediate: u16) -> [(Counter, u8); 3] {
    let take = |high: u32, low: u32| (immediate >> low & ((1 << (high - low + 1)) - 1)) as u8;
    let (load, export, lgkm) = match generation {
        Generation::Gfx9 => (take(15, 14) << 4 | take(3, 0), take(6, 4), take(11, 8)),
        Generation::Gfx10 => (take(15, 14) << 4 | take(3, 0), take(6, 4), take(13, 8)),
        Generation::Gfx11 | Generation::Gfx12 => (take(15, 10), take(2, 0), take(9, 4)),
    };
    [(Load, load), (Export, export), (Lgkm, lgkm)]
}

impl Instruction {
    /// The counters that this instruction raises.
    pub fn counts(&self) -> impl Iterator<Item = Count> + use<> {
        let name = self.mnemonic();
        let (lds, scalar) = (Counter::lds(self.generation()), Counter::scalar(self.generation()));
        let translation = (self.family() == Family::Gfx1250).then_some(unordered(Translation));
        let counts = match self.format() {
            _ if name.contains("prefetch") || name.starts_with("s_atc_probe") || name == "ds_nop" => [None; 3],
            Format::Smem => {
                let wide = !name.contains("store") && self.operand(Role::Sdata).is_some_and(|data| data.dwords > 1);
                [Some(Count { amount: 1 + u8::from(wide), ..unordered(scalar) }), translation, None]
            }
            Format::Sop1 if name.starts_with("s_sendmsg_rtn") => {
                [Some(Count { amount: 2, ..unordered(scalar) }), None, None]
            }
            Format::Sopp if name.starts_with("s_sendmsg") => [Some(unordered(scalar)), None, None],
            Format::Sop1 if matches!(name, "s_get_barrier_state" | "s_barrier_signal_isfirst") => {
                [Some(unordered(scalar)), None, None]
            }
            Format::Ds if name.starts_with("ds_atomic_async") => [Some(ordered(Async, Stream::Loads)), None, None],
            Format::Ds if self.flag(Field::Gds) => [Some(unordered(lds)), Some(unordered(Export)), None],
            Format::Ds => [Some(ordered(lds, Stream::Lds)), None, None],
            Format::Exp | Format::Ldsdir => [Some(unordered(Export)), None, None],
            Format::Mimg if name.starts_with("tensor_") => [Some(ordered(Tensor, Stream::Tensors)), None, None],
            // The halves of a flat access return apart, and on gfx9 out of order.
            Format::Flat if self.generation() == Generation::Gfx9 => {
                [Some(unordered(Load)), Some(unordered(lds)), None]
            }
            Format::Flat => [self.vector_memory_count(), Some(ordered(lds, Stream::Lds)), translation],
            Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf | Format::Mimg | Format::Vsample => {
                [self.vector_memory_count(), translation, None]
            }
            _ => [None; 3],
        };
        counts.into_iter().flatten()
    }

    fn vector_memory_count(&self) -> Option<Count> {
        let name = self.mnemonic();
        let own = |counter| if self.generation() == Generation::Gfx12 { counter } else { Load };
        let writes =
            name.contains("store") || name.starts_with("global_wb") || name.contains("atomic") && !self.returns();
        Some(match name {
            // The manuals name no counter for these. Leaving them out never makes a wait seem to prove more than it does.
            "buffer_gl0_inv" | "buffer_gl1_inv" => return None,
            _ if self.generation() == Generation::Gfx9 => ordered(Load, Stream::Loads),
            _ if name.contains("_async_") => ordered(Async, if writes { Stream::Stores } else { Stream::Loads }),
            _ if writes => ordered(Store, Stream::Stores),
            _ if name.starts_with("image_bvh") => ordered(own(Bvh), Stream::Rays),
            _ if self.format() == Format::Vsample || self.signature.uses(Field::Ssamp) => {
                ordered(own(Sample), Stream::Samples)
            }
            _ => ordered(Load, Stream::Loads),
        })
    }

    /// What this instruction waits for, if it waits for counters at all. A threshold of all ones is left out.
    ///
    /// `s_waitcnt_vscnt` and its kin take a register besides the immediate. Compilers pass `null`; with any other the
    /// threshold is known only at run time, and is left out too.
    pub fn wait(&self) -> Option<Wait> {
        let (processor, generation) = (self.processor(), self.generation());
        let immediate = self.raw(Field::Simm16) as u16;
        let until = |wait: Wait, (counter, threshold): (Counter, u8)| match counter.maximum(processor) {
            Some(maximum) if threshold & maximum != maximum => wait.until(counter, threshold & maximum),
            _ => wait,
        };
        let all = |thresholds: &[(Counter, u8)]| Some(thresholds.iter().copied().fold(Wait::default(), until));
        let [low, high] = immediate.to_le_bytes();
        match self.mnemonic() {
            "s_wait_idle" => all(&Counter::ALL.map(|counter| (counter, 0))),
            // gfx12 keeps the opcode, and ignores its operand.
            "s_waitcnt" if generation == Generation::Gfx12 => all(&Counter::ALL.map(|counter| (counter, 0))),
            "s_waitcnt" => all(&unpack_waitcnt(generation, immediate)),
            "s_wait_loadcnt_dscnt" => all(&[(Load, high), (Ds, low)]),
            "s_wait_storecnt_dscnt" => all(&[(Store, high), (Ds, low)]),
            _ if self.format() == Format::Vinterp => all(&[(Export, self.raw(Field::WaitExp) as u8)]),
            name => {
                let name = name.strip_prefix("s_wait_").or(name.strip_prefix("s_waitcnt_"))?;
                let counter = Counter::ALL.into_iter().find(|counter| counter.name(generation) == name)?;
                let known =
                    self.operand(Role::Src0).is_none_or(|register| register.value == Value::Special(Special::Null));
                if known { all(&[(counter, low)]) } else { all(&[]) }
            }
        }
    }
}
