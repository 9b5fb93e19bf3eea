//! What a GPU tells programs about itself.

use wavetank_emu::{Config, SHADER_CLOCK_HZ, WALL_CLOCK_HZ};
use wavetank_isa::{Setting, Target};
use wavetank_timing::machine::Card;

/// Memory costs only what is touched, so no target has less than this unless it is to have its card's size.
const AMPLE_MEMORY_GIB: usize = 192;

/// The SIMDs of a compute unit. From gfx10 on, HIP counts workgroup processors, which have as many.
pub(crate) const SIMDS: u32 = 4;

/// What a GPU has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The target, such as `gfx942`, with any features that were asked for.
    pub target: String,
    /// The target as its card reports it, with every feature set: `gfx942:sramecc+:xnack-`.
    pub target_id: String,
    /// The card that it stands for, such as `AMD Instinct MI300X`.
    pub card: &'static str,
    /// The major and minor version of the instruction set: 9 and 4 for gfx942.
    pub version: [u32; 2],
    /// The lanes of a wave, unless a kernel is compiled for the other size.
    pub wave_size: u32,
    /// How many compute units there are.
    pub compute_units: u32,
    /// The most work-items that are resident in a compute unit.
    pub work_items_per_compute_unit: u32,
    /// The 32-bit vector registers of a compute unit, over all lanes.
    pub registers_per_compute_unit: u32,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: u32,
    /// The most bytes of LDS for a workgroup.
    pub lds_size: usize,
    /// The most bytes that can be allocated at once. It costs only what is touched.
    pub memory_size: usize,
    /// The bytes of the card's L2 cache, which is not modelled.
    pub l2_size: usize,
    /// The bits of the card's memory bus.
    pub memory_bus_width: u32,
    /// The rate of the card's memory clock, in hertz.
    pub memory_clock_rate: u64,
    /// The rate of `clock64`, in hertz.
    pub clock_rate: u64,
    /// The rate of `wall_clock64`, in hertz.
    pub wall_clock_rate: u64,
}

impl Properties {
    pub(crate) fn new(config: &Config, full_size: bool) -> Self {
        let Target { processor, xnack, sramecc } = config.target;
        let card = Card::of(processor);
        let (capabilities, wave_size) = (processor.capabilities(), processor.default_wave_size());
        // A name is "gfx", the major version in decimal, and a hexadecimal digit each for minor version and stepping.
        let digits = processor.name().trim_start_matches("gfx");
        let (major, rest) = digits.split_at(digits.len() - 2);
        let usual = |given, exists, usual| if given == Setting::Any && exists { usual } else { given };
        let xnack = usual(xnack, capabilities.xnack, Setting::Off);
        let sramecc = usual(sramecc, capabilities.sramecc, Setting::On);
        Self {
            target_id: Target { processor, xnack, sramecc }.to_string(),
            card: card.name,
            target: config.target.to_string(),
            version: [major.parse().unwrap_or(0), u32::from_str_radix(&rest[..1], 16).unwrap_or(0)],
            wave_size: wave_size.lanes(),
            compute_units: config.compute_units.get(),
            work_items_per_compute_unit: SIMDS * capabilities.max_waves_per_simd * wave_size.lanes(),
            registers_per_compute_unit: SIMDS * processor.vgprs_per_simd(wave_size) * wave_size.lanes(),
            max_workgroup_size: 1024,
            lds_size: capabilities.lds_bytes_per_workgroup as usize,
            memory_size: card.memory_gib.max(if full_size { 0 } else { AMPLE_MEMORY_GIB }) << 30,
            l2_size: card.l2_mib << 20,
            memory_bus_width: card.bus_bits,
            memory_clock_rate: card.memory_mhz * 1_000_000,
            clock_rate: SHADER_CLOCK_HZ,
            wall_clock_rate: WALL_CLOCK_HZ,
        }
    }
}
