//! The card that each processor stands for.
//!
//! Compute units, memory and L2 are from ROCm's "GPU hardware specifications", and the memory's bus and clock from AMD's
//! product pages. gfx1250 has no published card; its figures are those that AMD's own emulator reports.

use wavetank_isa::Processor;

pub(crate) struct Card {
    processor: &'static str,
    pub name: &'static str,
    /// As HIP counts them: workgroup processors on RDNA.
    pub compute_units: u32,
    pub memory_gib: usize,
    /// Of one die, which is what HIP reports.
    pub l2_mib: usize,
    pub bus_bits: u32,
    pub memory_mhz: u64,
}

macro_rules! cards {
    ($($processor:ident $name:literal $units:literal $memory:literal $l2:literal $bus:literal $clock:literal)*) => {
        &[$(Card {
            processor: stringify!($processor),
            name: $name,
            compute_units: $units,
            memory_gib: $memory,
            l2_mib: $l2,
            bus_bits: $bus,
            memory_mhz: $clock,
        }),*]
    };
}

const CARDS: &[Card] = cards! {
    //                              CUs GiB L2  bus  MHz
    gfx942  "AMD Instinct MI300X"   304 192  4 8192 1300
    gfx950  "AMD Instinct MI355X"   256 288  4 8192 2000
    gfx90a  "AMD Instinct MI210"    104  64  8 4096 1600
    gfx908  "AMD Instinct MI100"    120  32  8 4096 1200
    gfx906  "AMD Instinct MI60"      64  32  4 4096 1000
    gfx900  "AMD Instinct MI25"      64  16  4 2048  945
    gfx1010 "AMD Radeon RX 5700 XT"  20   8  4  256  875
    gfx1011 "AMD Radeon Pro V520"    18   8  4 2048 1000
    gfx1012 "AMD Radeon Pro W5500"   11   8  4  128  875
    gfx1030 "AMD Radeon RX 6900 XT"  40  16  4  256 1000
    gfx1031 "AMD Radeon RX 6700 XT"  20  12  3  192 1000
    gfx1032 "AMD Radeon RX 6600 XT"  16   8  2  128 1000
    gfx1100 "AMD Radeon RX 7900 XTX" 48  24  6  384 1250
    gfx1101 "AMD Radeon RX 7800 XT"  30  16  4  256 1219
    gfx1102 "AMD Radeon RX 7600"     16   8  2  128 1125
    gfx1151 "AMD Radeon 8060S"       20  96  2  256 1000
    gfx1201 "AMD Radeon RX 9070 XT"  32  16  8  256 1258
    gfx1200 "AMD Radeon RX 9060 XT"  16  16  4  128 1258
    gfx1250 "AMD gfx1250"           256 288  4 8192 1600
};

impl Card {
    /// The processor's own card, or else the first of its family.
    pub fn of(processor: Processor) -> &'static Self {
        let is_kin =
            |card: &&Self| Processor::from_name(card.processor).map(Processor::family) == Some(processor.family());
        let own = CARDS.iter().find(|card| card.processor == processor.name());
        own.or_else(|| CARDS.iter().find(is_kin)).unwrap_or(&CARDS[0])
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
