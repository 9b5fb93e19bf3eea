//! What a GPU tells programs about itself.

use wavetank_emu::{Config, SHADER_CLOCK_HZ, WALL_CLOCK_HZ};

/// The SIMDs of a compute unit. From gfx10 on, HIP counts workgroup processors, which have as many.
pub(crate) const SIMDS: u32 = 4;

/// What a GPU has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The target, such as `gfx942`, with any features that were asked for.
    pub target: String,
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
    /// The most bytes that can be allocated at once. It is the same for all targets, and costs only what is touched.
    pub memory_size: usize,
    /// The rate of `clock64`, in hertz.
    pub clock_rate: u64,
    /// The rate of `wall_clock64`, in hertz.
    pub wall_clock_rate: u64,
}

impl Properties {
    pub(crate) fn new(config: &Config) -> Self {
        let processor = config.target.processor;
        let (capabilities, wave_size) = (processor.capabilities(), processor.default_wave_size());
        // A name is "gfx", the major version in decimal, and a hexadecimal digit each for minor version and stepping.
        let digits = processor.name().trim_start_matches("gfx");
        let (major, rest) = digits.split_at(digits.len() - 2);
        Self {
            target: config.target.to_string(),
            version: [major.parse().unwrap_or(0), u32::from_str_radix(&rest[..1], 16).unwrap_or(0)],
            wave_size: wave_size.lanes(),
            compute_units: config.compute_units.get(),
            work_items_per_compute_unit: SIMDS * capabilities.max_waves_per_simd * wave_size.lanes(),
            registers_per_compute_unit: SIMDS * processor.vgprs_per_simd(wave_size) * wave_size.lanes(),
            max_workgroup_size: 1024,
            lds_size: capabilities.lds_bytes_per_workgroup as usize,
            memory_size: 192 << 30,
            clock_rate: SHADER_CLOCK_HZ,
            wall_clock_rate: WALL_CLOCK_HZ,
        }
    }
}
