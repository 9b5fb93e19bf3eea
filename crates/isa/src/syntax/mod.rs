//! The words of LLVM's assembly language. The printer and the parser both read them from here.

pub mod immediate;
pub mod modifier;

use crate::Special;

impl Special {
    /// LLVM's name for it, alone or as the start of a pair.
    pub(crate) fn name(self, pair: bool) -> &'static str {
        let name = match self {
            Self::FlatScratchLo => "flat_scratch_lo",
            Self::FlatScratchHi => "flat_scratch_hi",
            Self::XnackMaskLo => "xnack_mask_lo",
            Self::XnackMaskHi => "xnack_mask_hi",
            Self::VccLo => "vcc_lo",
            Self::VccHi => "vcc_hi",
            Self::M0 => "m0",
            Self::Null => "null",
            Self::ExecLo => "exec_lo",
            Self::ExecHi => "exec_hi",
            Self::FlatScratchBaseLo => return "src_flat_scratch_base_lo",
            Self::FlatScratchBaseHi => "src_flat_scratch_base_hi",
            Self::SharedBase => "src_shared_base",
            Self::SharedLimit => "src_shared_limit",
            Self::PrivateBase => "src_private_base",
            Self::PrivateLimit => "src_private_limit",
            Self::PopsExitingWaveId => "src_pops_exiting_wave_id",
            Self::Vccz => "src_vccz",
            Self::Execz => "src_execz",
            Self::Scc => "src_scc",
            Self::LdsDirect => "src_lds_direct",
        };
        name.strip_suffix("_lo").filter(|_| pair).unwrap_or(name)
    }
}
