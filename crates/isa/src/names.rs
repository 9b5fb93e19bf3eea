//! The names of hardware registers and messages, whose numbers change between families.

use crate::Family::{self, *};

/// A number, its name, and the first and the last family in which it has that name.
type Name = (u16, &'static str, Family, Family);

const HARDWARE_REGISTERS: &[Name] = &[
    (1, "MODE", Gfx900, Gfx1151),
    (1, "WAVE_MODE", Gfx1201, Gfx1250),
    (2, "STATUS", Gfx900, Gfx1151),
    (2, "WAVE_STATUS", Gfx1201, Gfx1250),
    (3, "TRAPSTS", Gfx900, Gfx1151),
    (4, "HW_ID", Gfx900, Gfx950),
    (4, "WAVE_STATE_PRIV", Gfx1201, Gfx1250),
    (5, "GPR_ALLOC", Gfx900, Gfx1151),
    (5, "WAVE_GPR_ALLOC", Gfx1201, Gfx1250),
    (6, "LDS_ALLOC", Gfx900, Gfx1151),
    (6, "WAVE_LDS_ALLOC", Gfx1201, Gfx1250),
    (7, "IB_STS", Gfx900, Gfx1250),
    (10, "PERF_SNAPSHOT_DATA", Gfx1201, Gfx1250),
    (11, "PERF_SNAPSHOT_PC_LO", Gfx1201, Gfx1250),
    (12, "PERF_SNAPSHOT_PC_HI", Gfx1201, Gfx1250),
    (15, "SH_MEM_BASES", Gfx900, Gfx1151),
    (15, "PERF_SNAPSHOT_DATA1", Gfx1201, Gfx1250),
    (16, "TBA_LO", Gfx900, Gfx1030),
    (16, "PERF_SNAPSHOT_DATA2", Gfx1201, Gfx1250),
    (17, "TBA_HI", Gfx900, Gfx1030),
    (17, "WAVE_EXCP_FLAG_PRIV", Gfx1201, Gfx1250),
    (18, "TMA_LO", Gfx900, Gfx1030),
    (18, "PERF_SNAPSHOT_PC_LO", Gfx1100, Gfx1151),
    (18, "WAVE_EXCP_FLAG_USER", Gfx1201, Gfx1250),
    (19, "TMA_HI", Gfx900, Gfx1030),
    (19, "PERF_SNAPSHOT_PC_HI", Gfx1100, Gfx1151),
    (19, "WAVE_TRAP_CTRL", Gfx1201, Gfx1250),
    (20, "XCC_ID", Gfx942, Gfx950),
    (20, "FLAT_SCR_LO", Gfx1010, Gfx1151),
    (20, "WAVE_SCRATCH_BASE_LO", Gfx1201, Gfx1250),
    (21, "SQ_PERF_SNAPSHOT_DATA", Gfx942, Gfx950),
    (21, "FLAT_SCR_HI", Gfx1010, Gfx1151),
    (21, "WAVE_SCRATCH_BASE_HI", Gfx1201, Gfx1250),
    (22, "SQ_PERF_SNAPSHOT_DATA1", Gfx942, Gfx950),
    (22, "XNACK_MASK", Gfx1010, Gfx1012),
    (23, "SQ_PERF_SNAPSHOT_PC_LO", Gfx942, Gfx950),
    (23, "HW_ID1", Gfx1010, Gfx1151),
    (23, "WAVE_HW_ID1", Gfx1201, Gfx1250),
    (24, "SQ_PERF_SNAPSHOT_PC_HI", Gfx942, Gfx950),
    (24, "HW_ID2", Gfx1010, Gfx1151),
    (24, "WAVE_HW_ID2", Gfx1201, Gfx1250),
    (25, "POPS_PACKER", Gfx1010, Gfx1030),
    (26, "WAVE_SCHED_MODE", Gfx1201, Gfx1250),
    (27, "PERF_SNAPSHOT_DATA", Gfx1100, Gfx1151),
    (28, "IB_STS2", Gfx1250, Gfx1250),
    (29, "SHADER_CYCLES", Gfx1030, Gfx1151),
    (29, "SHADER_CYCLES_LO", Gfx1201, Gfx1250),
    (30, "SHADER_CYCLES_HI", Gfx1201, Gfx1250),
    (31, "WAVE_DVGPR_ALLOC_LO", Gfx1201, Gfx1250),
    (32, "WAVE_DVGPR_ALLOC_HI", Gfx1201, Gfx1250),
    (33, "XNACK_STATE_PRIV", Gfx1250, Gfx1250),
    (34, "XNACK_MASK", Gfx1250, Gfx1250),
];

const MESSAGES: &[Name] = &[
    (1, "INTERRUPT", Gfx900, Gfx1250),
    (2, "GS", Gfx900, Gfx1030),
    (2, "HS_TESSFACTOR", Gfx1100, Gfx1250),
    (3, "GS_DONE", Gfx900, Gfx1030),
    (3, "DEALLOC_VGPRS", Gfx1100, Gfx1250),
    (4, "SAVEWAVE", Gfx900, Gfx1030),
    (5, "STALL_WAVE_GEN", Gfx900, Gfx1151),
    (6, "HALT_WAVES", Gfx900, Gfx1151),
    (7, "ORDERED_PS_DONE", Gfx900, Gfx1030),
    (8, "EARLY_PRIM_DEALLOC", Gfx900, Gfx1030),
    (9, "GS_ALLOC_REQ", Gfx900, Gfx1250),
    (10, "GET_DOORBELL", Gfx900, Gfx1030),
    (10, "SAVEWAVE_HAS_TDM", Gfx1250, Gfx1250),
    (11, "GET_DDID", Gfx1010, Gfx1030),
    (15, "SYSMSG", Gfx900, Gfx1030),
    (128, "RTN_GET_DOORBELL", Gfx1100, Gfx1250),
    (129, "RTN_GET_DDID", Gfx1100, Gfx1250),
    (130, "RTN_GET_TMA", Gfx1100, Gfx1250),
    (131, "RTN_GET_REALTIME", Gfx1100, Gfx1250),
    (132, "RTN_SAVE_WAVE", Gfx1100, Gfx1250),
    (133, "RTN_GET_TBA", Gfx1100, Gfx1250),
    (134, "RTN_GET_TBA_TO_PC", Gfx1100, Gfx1250),
    (135, "RTN_GET_SE_AID_ID", Gfx1201, Gfx1250),
    (136, "RTN_GET_CLUSTER_BARRIER_STATE", Gfx1250, Gfx1250),
];

impl Family {
    /// The name, after `HW_REG_`, of a register of `s_getreg_b32` and `s_setreg_b32`.
    pub fn hardware_register_name(self, id: u16) -> Option<&'static str> {
        self.name_in(HARDWARE_REGISTERS, id)
    }

    /// The name, after `MSG_`, of a message of `s_sendmsg`.
    pub fn message_name(self, id: u16) -> Option<&'static str> {
        self.name_in(MESSAGES, id)
    }

    fn name_in(self, names: &[Name], id: u16) -> Option<&'static str> {
        names
            .iter()
            .find(|&&(number, _, first, last)| number == id && (first..=last).contains(&self))
            .map(|name| name.1)
    }
}
