//! The kernel descriptor: the 64 bytes from which the command processor starts a kernel's waves.
//!
//! Field names are those of LLVM's "User Guide for AMDGPU Backend", section "Kernel Descriptor".

use wavetank_isa::WaveSize;

/// A kernel descriptor. Any 64 bytes parse; which fields mean something depends on the processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// Bytes of LDS per workgroup, without what a launch adds.
    pub group_segment_fixed_size: u32,
    /// Bytes of scratch per work-item, without a dynamic stack.
    pub private_segment_fixed_size: u32,
    /// Bytes of arguments, or 0 if not stated.
    pub kernarg_size: u32,
    /// From the descriptor's address to the kernel's first instruction.
    pub kernel_code_entry_byte_offset: i64,
    /// COMPUTE_PGM_RSRC1.
    pub rsrc1: u32,
    /// COMPUTE_PGM_RSRC2.
    pub rsrc2: u32,
    /// COMPUTE_PGM_RSRC3.
    pub rsrc3: u32,
    /// The user SGPR enables, the wave size and the dynamic stack flag.
    pub kernel_code_properties: u16,
    /// Length and offset of the arguments that are preloaded into SGPRs.
    pub kernarg_preload: u16,
}

/// A value that a wave finds in its first SGPRs. Those that are enabled are packed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserSgpr {
    /// A buffer resource for scratch.
    PrivateSegmentBuffer,
    /// The address of the AQL dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the arguments.
    KernargSegmentPtr,
    /// The packet's index in its queue.
    DispatchId,
    /// The base of scratch for flat addressing.
    FlatScratchInit,
    /// Bytes of scratch per work-item.
    PrivateSegmentSize,
}

impl UserSgpr {
    /// In register order, which is also the order of the enable bits.
    const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargSegmentPtr,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    /// How many SGPRs it fills.
    pub fn dwords(self) -> u32 {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }
}

/// How floating-point results are rounded. The discriminants are the MODE register's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundMode {
    /// To the nearest, ties to even.
    NearestEven = 0,
    /// Towards +infinity.
    PlusInfinity = 1,
    /// Towards -infinity.
    MinusInfinity = 2,
    /// Towards zero.
    Zero = 3,
}

/// Where denormals become zero. The discriminants are the MODE register's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DenormMode {
    /// In sources and results.
    FlushSrcDst = 0,
    /// In results only.
    FlushDst = 1,
    /// In sources only.
    FlushSrc = 2,
    /// Nowhere.
    FlushNone = 3,
}

const ROUND_MODES: [RoundMode; 4] =
    [RoundMode::NearestEven, RoundMode::PlusInfinity, RoundMode::MinusInfinity, RoundMode::Zero];
const DENORM_MODES: [DenormMode; 4] =
    [DenormMode::FlushSrcDst, DenormMode::FlushDst, DenormMode::FlushSrc, DenormMode::FlushNone];

fn bits(word: impl Into<u32>, low: u32, width: u32) -> u32 {
    (word.into() >> low) & ((1 << width) - 1)
}

/// One accessor per row: `word[bit]` is a flag, `word[low; width]` a number.
macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident: $word:ident[$($place:tt)*],)*) => {
        $(fields!(@one $(#[$doc])* $name $word $($place)*);)*

        /// The lowest bit and the width of the field that has this accessor.
        fn place(name: &str) -> (u32, u32) {
            match name {
                $(stringify!($name) => fields!(@place $($place)*),)*
                _ => (0, 0),
            }
        }

        /// Adds `bits` to the word that holds that field.
        fn add_bits(&mut self, name: &str, bits: u32) {
            match name {
                $(stringify!($name) => self.$word |= bits.try_into().unwrap_or(self.$word),)*
                _ => {}
            }
        }
    };
    (@place $bit:literal) => { ($bit, 1) };
    (@place $low:literal; $width:literal) => { ($low, $width) };
    (@one $(#[$doc:meta])* $name:ident $word:ident $bit:literal) => {
        $(#[$doc])*
        pub fn $name(&self) -> bool {
            bits(self.$word, $bit, 1) != 0
        }
    };
    (@one $(#[$doc:meta])* $name:ident $word:ident $low:literal; $width:literal) => {
        $(#[$doc])*
        pub fn $name(&self) -> u32 {
            bits(self.$word, $low, $width)
        }
    };
}

impl KernelDescriptor {
    /// The size of a descriptor in bytes.
    pub const SIZE: usize = 64;

    /// Reads a descriptor.
    pub fn parse(bytes: &[u8; Self::SIZE]) -> Self {
        fn at<const N: usize>(bytes: &[u8; KernelDescriptor::SIZE], offset: usize) -> [u8; N] {
            std::array::from_fn(|i| bytes[offset + i])
        }
        Self {
            group_segment_fixed_size: u32::from_le_bytes(at(bytes, 0)),
            private_segment_fixed_size: u32::from_le_bytes(at(bytes, 4)),
            kernarg_size: u32::from_le_bytes(at(bytes, 8)),
            kernel_code_entry_byte_offset: i64::from_le_bytes(at(bytes, 16)),
            rsrc3: u32::from_le_bytes(at(bytes, 44)),
            rsrc1: u32::from_le_bytes(at(bytes, 48)),
            rsrc2: u32::from_le_bytes(at(bytes, 52)),
            kernel_code_properties: u16::from_le_bytes(at(bytes, 56)),
            kernarg_preload: u16::from_le_bytes(at(bytes, 58)),
        }
    }

    /// Writes a descriptor.
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let sizes = [self.group_segment_fixed_size, self.private_segment_fixed_size, self.kernarg_size, 0];
        let parts = [
            sizes.map(u32::to_le_bytes).as_flattened(),
            &self.kernel_code_entry_byte_offset.to_le_bytes(),
            &[0; 20],
            [self.rsrc3, self.rsrc1, self.rsrc2].map(u32::to_le_bytes).as_flattened(),
            [self.kernel_code_properties, self.kernarg_preload].map(u16::to_le_bytes).as_flattened(),
        ]
        .concat();
        std::array::from_fn(|index| parts.get(index).copied().unwrap_or(0))
    }

    /// The largest value of the field that has this accessor.
    pub(crate) fn largest(name: &str) -> u32 {
        (1 << Self::place(name).1) - 1
    }

    /// Sets bits of that field.
    pub(crate) fn add(&mut self, name: &str, value: u32) {
        self.add_bits(name, (value & Self::largest(name)) << Self::place(name).0);
    }

    fields! {
        /// VGPR blocks per work-item, less one.
        granulated_workitem_vgpr_count: rsrc1[0; 6],
        /// SGPR blocks per wave, less one. Unused from gfx10.
        granulated_wavefront_sgpr_count: rsrc1[6; 4],
        /// The wave's first priority.
        priority: rsrc1[10; 2],
        /// Both rounding and both denormal modes, laid out as bits 7:0 of the MODE register.
        float_mode: rsrc1[12; 8],
        /// Clamping turns NaN into zero. Before gfx12 only.
        enable_dx10_clamp: rsrc1[21],
        /// Signalling NaNs are quieted as IEEE 754-2008 asks. Before gfx12 only.
        enable_ieee_mode: rsrc1[23],
        /// The waves of a SIMD take turns by workgroup. From gfx12.
        workgroup_round_robin: rsrc1[21],
        /// An f16 result that overflows becomes the largest finite value.
        fp16_ovfl: rsrc1[26],
        /// A workgroup may span both compute units of a workgroup processor. From gfx10.
        wgp_mode: rsrc1[29],
        /// Loads and samples return in order. From gfx10.
        mem_ordered: rsrc1[30],
        /// The scheduler ensures that every wave makes progress. From gfx10.
        fwd_progress: rsrc1[31],

        /// The wave uses scratch. Without architected flat scratch, the last system SGPR holds its offset.
        enable_private_segment: rsrc2[0],
        /// The first system SGPR. Its sixth bit exists on gfx125x only, and is zero in a descriptor elsewhere, except
        /// in gfx120x's dynamic VGPR mode, which compute dispatches do not use.
        user_sgpr_count: rsrc2[1; 6],
        /// A system SGPR holds the workgroup's X index.
        enable_sgpr_workgroup_id_x: rsrc2[7],
        /// A system SGPR holds the workgroup's Y index.
        enable_sgpr_workgroup_id_y: rsrc2[8],
        /// A system SGPR holds the workgroup's Z index.
        enable_sgpr_workgroup_id_z: rsrc2[9],
        /// A system SGPR describes the wave's place in its workgroup.
        enable_sgpr_workgroup_info: rsrc2[10],
        /// The work-item indices in VGPRs: 0 for X, 1 for X and Y, 2 for all three.
        enable_vgpr_workitem_id: rsrc2[11; 2],
        /// The arithmetic exceptions that trap, laid out as the MODE register's EXCP_EN.
        enable_exceptions: rsrc2[24; 7],

        /// Blocks of 4 VGPRs before the AccVGPRs, less one. gfx90a, gfx942 and gfx950 only.
        granulated_accum_offset: rsrc3[0; 6],
        /// Lines of 128 bytes of code to prefetch. From gfx11, where it has 6 bits.
        inst_pref_size: rsrc3[4; 8],
        /// A workgroup's waves may run on different compute units. gfx90a, gfx942 and gfx950 only.
        tg_split: rsrc3[16],
        /// Blocks of 8 VGPRs shared by the halves of a wave64. gfx10 and gfx11 only.
        shared_vgpr_count: rsrc3[0; 4],
        /// Blocks of 4 named barriers. gfx125x only.
        named_barrier_count: rsrc3[14; 3],

        /// One bit for each [`UserSgpr`].
        user_sgpr_enables: kernel_code_properties[0; 7],
        /// Waves have 32 lanes. From gfx10.
        enable_wavefront_size32: kernel_code_properties[10],
        /// The stack's depth is not known, so the runtime must add room for it.
        uses_dynamic_stack: kernel_code_properties[11],
        /// Dwords of arguments that follow the other user SGPRs.
        kernarg_preload_length: kernarg_preload[0; 7],
        /// The first preloaded dword of the arguments.
        kernarg_preload_offset: kernarg_preload[7; 9],
    }

    /// The address of the first instruction, given the descriptor's own.
    pub fn entry(&self, descriptor_address: u64) -> u64 {
        descriptor_address.wrapping_add_signed(self.kernel_code_entry_byte_offset)
    }

    /// The lanes in each wave.
    pub fn wave_size(&self) -> WaveSize {
        if self.enable_wavefront_size32() { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    /// The enabled user SGPRs, each with its first register. Preloaded arguments follow them.
    pub fn user_sgprs(&self) -> impl Iterator<Item = (UserSgpr, u32)> + use<> {
        let enables = self.user_sgpr_enables();
        UserSgpr::ALL.into_iter().filter(move |&value| bits(enables, value as u32, 1) == 1).scan(0, |next, value| {
            let first = *next;
            *next += value.dwords();
            Some((value, first))
        })
    }

    /// The SGPR that receives the first preloaded dword of the arguments.
    pub fn first_preload_sgpr(&self) -> u32 {
        self.user_sgprs().map(|(value, _)| value.dwords()).sum()
    }

    /// The register of the unified file at which the AccVGPRs start. gfx90a, gfx942 and gfx950 only.
    pub fn accum_offset(&self) -> u32 {
        (self.granulated_accum_offset() + 1) * 4
    }

    /// Rounding for f32.
    pub fn float_round_mode_32(&self) -> RoundMode {
        ROUND_MODES[bits(self.float_mode(), 0, 2) as usize]
    }

    /// Rounding for f16 and f64.
    pub fn float_round_mode_16_64(&self) -> RoundMode {
        ROUND_MODES[bits(self.float_mode(), 2, 2) as usize]
    }

    /// Denormals for f32.
    pub fn float_denorm_mode_32(&self) -> DenormMode {
        DENORM_MODES[bits(self.float_mode(), 4, 2) as usize]
    }

    /// Denormals for f16 and f64.
    pub fn float_denorm_mode_16_64(&self) -> DenormMode {
        DENORM_MODES[bits(self.float_mode(), 6, 2) as usize]
    }
}
