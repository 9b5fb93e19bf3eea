//! Every gfx9 to gfx12 processor, and what it can do.

use std::fmt;
use std::str::FromStr;

use crate::TargetError;

/// A major version of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// Vega and CDNA 1 to 4.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4 and CDNA 5.
    Gfx12,
}

/// Processors that share one opcode table, named for the one that the table was made from. Oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// Vega 10 and the APUs.
    Gfx900,
    /// CDNA 1, and the late Vega parts.
    Gfx908,
    /// CDNA 2.
    Gfx90a,
    /// CDNA 3.
    Gfx942,
    /// CDNA 4.
    Gfx950,
    /// RDNA 1.
    Gfx1010,
    /// RDNA 1 with dot products.
    Gfx1012,
    /// RDNA 2.
    Gfx1030,
    /// RDNA 3.
    Gfx1100,
    /// RDNA 3.5.
    Gfx1151,
    /// RDNA 4.
    Gfx1201,
    /// CDNA 5.
    Gfx1250,
}

impl Family {
    /// The major version of this family's instruction set.
    pub const fn generation(self) -> Generation {
        match self {
            Gfx900 | Gfx908 | Gfx90a | Gfx942 | Gfx950 => Generation::Gfx9,
            Gfx1010 | Gfx1012 | Gfx1030 => Generation::Gfx10,
            Gfx1100 | Gfx1151 => Generation::Gfx11,
            Gfx1201 | Gfx1250 => Generation::Gfx12,
        }
    }
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    /// 32 or 64.
    pub const fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }

    /// The wave size with this many lanes.
    pub const fn from_lanes(lanes: u32) -> Option<Self> {
        match lanes {
            32 => Some(Self::Wave32),
            64 => Some(Self::Wave64),
            _ => None,
        }
    }
}

/// What a processor has. Vector register counts hold for the default wave size; [`Processor`]'s methods scale them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The wave sizes that it runs, the default first.
    pub wave_sizes: &'static [WaveSize],
    /// The most LDS that one workgroup can have.
    pub lds_bytes_per_workgroup: u32,
    /// The LDS that four SIMDs share: a compute unit's on gfx9, a workgroup processor's later.
    pub lds_bytes_per_unit: u32,
    /// It has accumulation registers.
    pub agprs: bool,
    /// AGPRs follow the VGPRs in one file, from the descriptor's `accum_offset`.
    pub unified_register_file: bool,
    /// The three work-item ids arrive in `v0`, ten bits each.
    pub packed_workitem_ids: bool,
    /// The hardware sets up the scratch base.
    pub architected_flat_scratch: bool,
    /// Workgroup ids arrive in `ttmp9` and `ttmp7`.
    pub architected_sgprs: bool,
    /// Kernel arguments can be preloaded into user SGPRs.
    pub kernarg_preload: bool,
    /// The `xnack` target feature exists.
    pub xnack: bool,
    /// The `sramecc` target feature exists.
    pub sramecc: bool,
    /// The most waves that one SIMD holds.
    pub max_waves_per_simd: u32,
    /// SGPRs that an instruction can name.
    pub addressable_sgprs: u32,
    /// Vector registers that one wave can have, AGPRs included where the file is unified.
    pub addressable_vgprs: u32,
    /// SGPRs that the waves of a SIMD share, or `None` where every wave has a full set.
    pub sgprs_per_simd: Option<u32>,
    vgprs_per_simd: u32,
    vgpr_allocation_granule: u32,
    vgpr_encoding_granule: u32,
}

const VEGA: Capabilities = Capabilities {
    wave_sizes: &[WaveSize::Wave64],
    lds_bytes_per_workgroup: 64 << 10,
    lds_bytes_per_unit: 64 << 10,
    agprs: false,
    unified_register_file: false,
    packed_workitem_ids: false,
    architected_flat_scratch: false,
    architected_sgprs: false,
    kernarg_preload: false,
    xnack: true,
    sramecc: false,
    max_waves_per_simd: 10,
    addressable_sgprs: 102,
    addressable_vgprs: 256,
    sgprs_per_simd: Some(800),
    vgprs_per_simd: 256,
    vgpr_allocation_granule: 4,
    vgpr_encoding_granule: 4,
};
const VEGA20: Capabilities = Capabilities { sramecc: true, ..VEGA };
const CDNA1: Capabilities = Capabilities { agprs: true, ..VEGA20 };
const CDNA2: Capabilities = Capabilities {
    unified_register_file: true,
    packed_workitem_ids: true,
    kernarg_preload: true,
    max_waves_per_simd: 8,
    addressable_vgprs: 512,
    vgprs_per_simd: 512,
    vgpr_allocation_granule: 8,
    vgpr_encoding_granule: 8,
    ..CDNA1
};
const CDNA3: Capabilities = Capabilities { architected_flat_scratch: true, ..CDNA2 };
const CDNA4: Capabilities = Capabilities { lds_bytes_per_workgroup: 160 << 10, lds_bytes_per_unit: 160 << 10, ..CDNA3 };
const RDNA1: Capabilities = Capabilities {
    wave_sizes: &[WaveSize::Wave32, WaveSize::Wave64],
    lds_bytes_per_unit: 128 << 10,
    max_waves_per_simd: 20,
    addressable_sgprs: 106,
    sgprs_per_simd: None,
    vgprs_per_simd: 1024,
    vgpr_allocation_granule: 8,
    vgpr_encoding_granule: 8,
    ..VEGA
};
const RDNA2: Capabilities = Capabilities { xnack: false, max_waves_per_simd: 16, vgpr_allocation_granule: 16, ..RDNA1 };
const RDNA3: Capabilities = Capabilities { packed_workitem_ids: true, architected_flat_scratch: true, ..RDNA2 };
const RDNA3_LARGE: Capabilities = Capabilities { vgprs_per_simd: 1536, vgpr_allocation_granule: 24, ..RDNA3 };
const RDNA4: Capabilities = Capabilities { architected_sgprs: true, ..RDNA3_LARGE };
const CDNA5: Capabilities = Capabilities {
    wave_sizes: &[WaveSize::Wave32],
    lds_bytes_per_workgroup: 320 << 10,
    lds_bytes_per_unit: 320 << 10,
    architected_sgprs: true,
    kernarg_preload: true,
    xnack: true,
    sramecc: true,
    addressable_vgprs: 1024,
    vgpr_encoding_granule: 16,
    ..RDNA3
};

struct Row {
    name: &'static str,
    elf_machine: u8,
    family: Family,
    capabilities: &'static Capabilities,
    /// The generic target whose code also runs here.
    generic: Option<&'static str>,
}

const fn row(
    name: &'static str,
    elf_machine: u8,
    family: Family,
    capabilities: &'static Capabilities,
    generic: Option<&'static str>,
) -> Row {
    Row { name, elf_machine, family, capabilities, generic }
}

use Family::{Gfx90a, Gfx900, Gfx908, Gfx942, Gfx950, Gfx1010, Gfx1012, Gfx1030, Gfx1100, Gfx1151, Gfx1201, Gfx1250};

static PROCESSORS: &[Row] = &[
    row("gfx900", 0x2c, Gfx900, &VEGA, Some("gfx9-generic")),
    row("gfx902", 0x2d, Gfx900, &VEGA, Some("gfx9-generic")),
    row("gfx904", 0x2e, Gfx908, &VEGA, Some("gfx9-generic")),
    row("gfx906", 0x2f, Gfx908, &VEGA20, Some("gfx9-generic")),
    row("gfx908", 0x30, Gfx908, &CDNA1, None),
    row("gfx909", 0x31, Gfx900, &VEGA, Some("gfx9-generic")),
    row("gfx90a", 0x3f, Gfx90a, &CDNA2, None),
    row("gfx90c", 0x32, Gfx900, &VEGA, Some("gfx9-generic")),
    row("gfx942", 0x4c, Gfx942, &CDNA3, Some("gfx9-4-generic")),
    row("gfx950", 0x4f, Gfx950, &CDNA4, Some("gfx9-4-generic")),
    row("gfx1010", 0x33, Gfx1010, &RDNA1, Some("gfx10-1-generic")),
    row("gfx1011", 0x34, Gfx1012, &RDNA1, Some("gfx10-1-generic")),
    row("gfx1012", 0x35, Gfx1012, &RDNA1, Some("gfx10-1-generic")),
    row("gfx1013", 0x42, Gfx1010, &RDNA1, Some("gfx10-1-generic")),
    row("gfx1030", 0x36, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1031", 0x37, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1032", 0x38, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1033", 0x39, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1034", 0x3e, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1035", 0x3d, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1036", 0x45, Gfx1030, &RDNA2, Some("gfx10-3-generic")),
    row("gfx1100", 0x41, Gfx1100, &RDNA3_LARGE, Some("gfx11-generic")),
    row("gfx1101", 0x46, Gfx1100, &RDNA3_LARGE, Some("gfx11-generic")),
    row("gfx1102", 0x47, Gfx1100, &RDNA3, Some("gfx11-generic")),
    row("gfx1103", 0x44, Gfx1100, &RDNA3, Some("gfx11-generic")),
    row("gfx1150", 0x43, Gfx1151, &RDNA3, Some("gfx11-generic")),
    row("gfx1151", 0x4a, Gfx1151, &RDNA3_LARGE, Some("gfx11-generic")),
    row("gfx1152", 0x55, Gfx1151, &RDNA3, Some("gfx11-generic")),
    row("gfx1153", 0x58, Gfx1151, &RDNA3, Some("gfx11-generic")),
    row("gfx1200", 0x48, Gfx1201, &RDNA4, Some("gfx12-generic")),
    row("gfx1201", 0x4e, Gfx1201, &RDNA4, Some("gfx12-generic")),
    row("gfx1250", 0x49, Gfx1250, &CDNA5, None),
    row("gfx1251", 0x5a, Gfx1250, &CDNA5, None),
    row("gfx9-generic", 0x51, Gfx900, &VEGA, None),
    row("gfx9-4-generic", 0x5f, Gfx942, &CDNA3, None),
    row("gfx10-1-generic", 0x52, Gfx1010, &RDNA1, None),
    row("gfx10-3-generic", 0x53, Gfx1030, &RDNA2, None),
    row("gfx11-generic", 0x54, Gfx1100, &RDNA3, None),
    row("gfx12-generic", 0x59, Gfx1201, &RDNA4, None),
];

/// A processor such as `gfx942`, or a generic target such as `gfx11-generic`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(u8);

impl Processor {
    /// Every processor, oldest first, and then every generic target.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..PROCESSORS.len() as u8).map(Self)
    }

    /// The processor that each family is named for.
    pub fn namesakes() -> impl Iterator<Item = Self> {
        Self::all().filter(|processor| format!("{:?}", processor.family()).eq_ignore_ascii_case(processor.name()))
    }

    /// Looks up LLVM's name for a processor.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|processor| processor.name() == name)
    }

    /// Looks up `EF_AMDGPU_MACH`, the low byte of a code object's `e_flags`.
    pub fn from_elf_machine(machine: u8) -> Option<Self> {
        Self::all().find(|processor| processor.elf_machine() == machine)
    }

    fn row(self) -> &'static Row {
        &PROCESSORS[usize::from(self.0)]
    }

    /// LLVM's name for it.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its `EF_AMDGPU_MACH` value.
    pub fn elf_machine(self) -> u8 {
        self.row().elf_machine
    }

    /// The family whose opcode table it uses.
    pub fn family(self) -> Family {
        self.row().family
    }

    /// The major version of its instruction set.
    pub fn generation(self) -> Generation {
        self.family().generation()
    }

    /// What it has.
    pub fn capabilities(self) -> &'static Capabilities {
        self.row().capabilities
    }

    /// Whether this names a group of processors.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// The generic target whose code also runs on this processor.
    pub fn generic(self) -> Option<Self> {
        self.row().generic.and_then(Self::from_name)
    }

    /// The real processors that run code built for this one: a generic target's members, or else itself.
    pub fn covers(self) -> impl Iterator<Item = Self> {
        Self::all().filter(move |other| !other.is_generic() && other.runs(self))
    }

    /// Whether code built for `built_for` runs on this processor.
    pub fn runs(self, built_for: Self) -> bool {
        self == built_for || self.row().generic == Some(built_for.name())
    }

    /// The wave size that compilers choose unless told otherwise.
    pub fn default_wave_size(self) -> WaveSize {
        self.capabilities().wave_sizes[0]
    }

    /// Whether it runs waves of this size.
    pub fn supports(self, wave_size: WaveSize) -> bool {
        self.capabilities().wave_sizes.contains(&wave_size)
    }

    /// LDS is allocated in blocks of this size, and the rest of the last one is usable.
    pub fn lds_block_bytes(self) -> u32 {
        match self.family() {
            Family::Gfx950 => 1280,
            Family::Gfx1250 => 2048,
            _ => 512,
        }
    }

    /// The vector registers that the waves of one SIMD share.
    pub fn vgprs_per_simd(self, wave_size: WaveSize) -> u32 {
        self.scale(self.capabilities().vgprs_per_simd, wave_size)
    }

    /// A wave's vector registers are allocated in multiples of this.
    pub fn vgpr_allocation_granule(self, wave_size: WaveSize) -> u32 {
        self.scale(self.capabilities().vgpr_allocation_granule, wave_size)
    }

    /// The unit in which a kernel descriptor counts vector registers.
    pub fn vgpr_encoding_granule(self, wave_size: WaveSize) -> u32 {
        self.scale(self.capabilities().vgpr_encoding_granule, wave_size)
    }

    /// How many waves with these register counts fit in one SIMD. LDS may allow fewer.
    pub fn waves_per_simd(self, wave_size: WaveSize, vgprs: u32, sgprs: u32) -> u32 {
        let capabilities = self.capabilities();
        let granule = self.vgpr_allocation_granule(wave_size);
        let by_vgprs = self.vgprs_per_simd(wave_size) / granule / vgprs.div_ceil(granule).max(1);
        let by_sgprs = capabilities.sgprs_per_simd.map_or(u32::MAX, |total| total / sgprs.max(1));
        capabilities.max_waves_per_simd.min(by_vgprs).min(by_sgprs)
    }

    fn scale(self, registers: u32, wave_size: WaveSize) -> u32 {
        registers * self.default_wave_size().lanes() / wave_size.lanes()
    }
}

impl FromStr for Processor {
    type Err = TargetError;

    fn from_str(name: &str) -> Result<Self, TargetError> {
        Self::from_name(name).ok_or_else(|| TargetError::UnknownProcessor(name.to_owned()))
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
