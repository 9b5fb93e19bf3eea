//! The card that each processor stands for.
//!
//! Compute units, memory and L2 are from ROCm's "GPU hardware specifications", and the clocks, bus and bandwidth from
//! AMD's product pages. gfx1250's units, shader clock and bandwidth are those of the CDNA 5 white paper; the rest of its
//! row is what AMD's own emulator reports.

use wavetank_isa::Processor;

/// What AMD states of a card.
#[derive(Debug)]
pub struct Card {
    processor: &'static str,
    /// Its name.
    pub name: &'static str,
    /// As HIP counts them: workgroup processors on RDNA.
    pub compute_units: u32,
    /// Its memory.
    pub memory_gib: usize,
    /// Of one die, which is what HIP reports.
    pub l2_mib: usize,
    /// The width of its memory bus.
    pub bus_bits: u32,
    /// The clock of its memory.
    pub memory_mhz: u64,
    shader_mhz: u64,
    gigabytes_per_second: u32,
}

macro_rules! cards {
    ($($processor:ident $name:literal $units:literal $memory:literal $l2:literal $bus:literal $clock:literal
        $shader:literal $bandwidth:literal)*) => {
        &[$(Card {
            processor: stringify!($processor),
            name: $name,
            compute_units: $units,
            memory_gib: $memory,
            l2_mib: $l2,
            bus_bits: $bus,
            memory_mhz: $clock,
            shader_mhz: $shader,
            gigabytes_per_second: $bandwidth,
        }),*]
    };
}

const CARDS: &[Card] = cards! {
    //                              CUs GiB L2  bus  MHz  MHz  GB/s
    gfx942  "AMD Instinct MI300X"   304 192  4 8192 1300 2100  5300
    gfx950  "AMD Instinct MI355X"   256 288  4 8192 2000 2400  8000
    gfx90a  "AMD Instinct MI210"    104  64  8 4096 1600 1700  1638
    gfx908  "AMD Instinct MI100"    120  32  8 4096 1200 1502  1229
    gfx906  "AMD Instinct MI60"      64  32  4 4096 1000 1800  1024
    gfx900  "AMD Instinct MI25"      64  16  4 2048  945 1500   484
    gfx1010 "AMD Radeon RX 5700 XT"  20   8  4  256  875 1905   448
    gfx1011 "AMD Radeon Pro V520"    18   8  4 2048 1000 1600   512
    gfx1012 "AMD Radeon Pro W5500"   11   8  4  128  875 1855   224
    gfx1030 "AMD Radeon RX 6900 XT"  40  16  4  256 1000 2250   512
    gfx1031 "AMD Radeon RX 6700 XT"  20  12  3  192 1000 2581   384
    gfx1032 "AMD Radeon RX 6600 XT"  16   8  2  128 1000 2589   256
    gfx1100 "AMD Radeon RX 7900 XTX" 48  24  6  384 1250 2500   960
    gfx1101 "AMD Radeon RX 7800 XT"  30  16  4  256 1219 2430   624
    gfx1102 "AMD Radeon RX 7600"     16   8  2  128 1125 2655   288
    gfx1151 "AMD Radeon 8060S"       20  96  2  256 1000 2900   256
    gfx1201 "AMD Radeon RX 9070 XT"  32  16  8  256 1258 2970   640
    gfx1200 "AMD Radeon RX 9060 XT"  16  16  4  128 1258 3130   320
    gfx1250 "AMD gfx1250"           256 288  4 8192 1600 2400 23300
};

impl Card {
    /// The processor's own card, or else the first of its family.
    pub fn of(processor: Processor) -> &'static Self {
        let is_kin =
            |card: &&Self| Processor::from_name(card.processor).map(Processor::family) == Some(processor.family());
        let own = CARDS.iter().find(|card| card.processor == processor.name());
        own.or_else(|| CARDS.iter().find(is_kin)).unwrap_or(&CARDS[0])
    }

    /// Its peak shader clock in hertz.
    pub fn clock_hz(&self) -> u64 {
        self.shader_mhz * 1_000_000
    }

    /// Its peak memory bandwidth.
    pub fn bytes_per_second(&self) -> f64 {
        f64::from(self.gigabytes_per_second) * 1e9
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_has_a_card_of_its_family() {
        for processor in Processor::all() {
            let card = Processor::from_name(Card::of(processor).processor).unwrap();
            assert_eq!(card.family(), processor.family(), "{processor}");
        }
    }
}
