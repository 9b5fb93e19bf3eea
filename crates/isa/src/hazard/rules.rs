//! The wait states that AMD's instruction set manuals require of software.
//!
//! RDNA 1 and 2 require none (section 4.5 of both). The co-execution rules of CDNA 5 are not here.

use super::Part::*;
use super::When::{Always, OtherOpcode, OtherRegisters, SameRegisters};
use super::class::*;
use super::{Filler, Part, Rule, When};
use crate::{Family, Registers, Role};

/// The rules of a family. There are at most 64 in all.
pub type Tables = &'static [&'static [Rule]];

pub fn of(family: Family) -> Tables {
    match family {
        Family::Gfx900 => &[GFX9, BEFORE_CDNA3],
        Family::Gfx908 => &[GFX9, BEFORE_CDNA3, CDNA1_MATRIX],
        Family::Gfx90a => const { &[GFX9, BEFORE_CDNA3, &shared_matrix("7.2"), CDNA2_MATRIX] },
        Family::Gfx942 => const { &[GFX9, FROM_CDNA3, &shared_matrix("7.5"), &split_matrix("7.5"), CDNA3_MATRIX] },
        Family::Gfx950 => const { &[GFX9, FROM_CDNA3, &shared_matrix("7.6"), &split_matrix("7.6"), CDNA4] },
        Family::Gfx1010 | Family::Gfx1012 | Family::Gfx1030 => &[],
        Family::Gfx1100 | Family::Gfx1151 => const { &[&wmma("7.9")] },
        Family::Gfx1201 => const { &[&wmma("7.12.1"), GFX12] },
        Family::Gfx1250 => &[GFX12],
    }
}

type Side = (Classes, Part);

const fn rule(section: &'static str, first: Side, then: Side, wait_states: u8, summary: &'static str) -> Rule {
    by_passes(section, first, then, [wait_states; 4], summary)
}

const fn by_passes(
    section: &'static str,
    first: Side,
    then: Side,
    wait_states: [u8; 4],
    summary: &'static str,
) -> Rule {
    Rule { summary, section, filler: Filler::Any, first, then, when: Always, wait_states }
}

impl Rule {
    const fn only(self, when: When) -> Self {
        Self { when, ..self }
    }
}

const WRITES_VCC: Side = (VALU, Writes(Registers::VCC));
const WRITES_EXEC: Side = (VALU, Writes(Registers::EXEC));
const STORE_DATA: Side = (WIDE_STORE, ReadsRole(Role::Data0));

const DATA_OVERWRITTEN: &str = "the data of a store of over 64 bits is overwritten";
const AS_C: &str = "an MFMA result is the C of another MFMA";
const AS_FACTOR: &str = "an MFMA result is the A or B of another MFMA";
const IN_VALU: &str = "an MFMA result is read or overwritten by the VALU";
const IN_MEMORY: &str = "an MFMA result is read by a memory instruction";
const C_OVERWRITTEN: &str = "the C of an MFMA is overwritten";
const INTO_MFMA: &str = "a VALU result is read by the matrix unit";
const EXEC_THEN_MFMA: &str = "a matrix instruction follows a VALU write of EXEC";

#[rustfmt::skip]
const GFX9: &[Rule] = &[
    rule("4.5", (SALU, WritesHardware), (GETREG, TouchesHardware), 2, "a hardware register that was just set is read"),
    rule("4.5", (NOT_SETVSKIP, WritesHardware), (NOT_SETVSKIP, WritesHardware), 2, "a hardware register is set again"),
    rule("4.5", (SALU, WritesHardware), (RFE, TouchesHardware), 1, "s_rfe follows a write of TRAPSTS"),
    rule("4.5", (SETS_VSKIP, Regardless), (VALU | MFMA | MEMORY, Regardless), 2, "a vector instruction follows a write of MODE.vskip"),
    rule("4.5", WRITES_VCC, (READS_VCCZ, Regardless), 5, "a read of VCCZ follows a VALU write of VCC"),
    rule("4.5", WRITES_EXEC, (READS_EXECZ, Regardless), 5, "a read of EXECZ follows a VALU write of EXEC"),
    rule("4.5", (VALU, WritesScalar), (SELECTS_LANE, ReadsRole(Role::Src1)), 4, "a VALU result selects a lane"),
    rule("4.5", WRITES_VCC, (DIV_FMAS, Regardless), 4, "v_div_fmas follows a VALU write of VCC"),
    rule("4.5", (VALU, WritesScalar), (VMEM, ReadsScalar), 5, "an SGPR from the VALU is read by vector memory"),
    rule("4.5", (SALU, Writes(Registers::M0)), (USES_M0, Reads(Registers::M0)), 1, "M0 from the SALU is used"),
    rule("4.5", (VALU, WritesVgpr), (DPP, ReadsRole(Role::Src0)), 2, "a VALU result is read through DPP"),
    rule("4.5", WRITES_EXEC, (DPP, Regardless), 5, "a DPP instruction follows a VALU write of EXEC"),
];

const BEFORE_CDNA3: &[Rule] = &[rule("4.5", STORE_DATA, (VALU, WritesVector), 1, DATA_OVERWRITTEN)];

#[rustfmt::skip]
const FROM_CDNA3: &[Rule] = &[
    rule("4.5", STORE_DATA, (VALU | MFMA, WritesVector), 2, DATA_OVERWRITTEN),
    rule("4.5", (VALU, WritesScalar), (VALU, ReadsScalar), 2, "an SGPR from the VALU is read by the VALU"),
    rule("4.5", WRITES_EXEC, (READS_LANE | SELECTS_LANE, Regardless), 4, "a lane access follows a VALU write of EXEC"),
    rule("4.5", (VALU, WritesVgpr), (READS_LANE, ReadsVector), 1, "one lane of a VALU result is read"),
    rule("4.5", (SHIFTS_RESULT, WritesVector), (VALU, Consumes), 1, "a result placed by SDWA or op_sel is read by the VALU"),
    rule("4.5", (TRANS, WritesVector), (NOT_TRANS, ReadsVector), 1, "a transcendental result is read by the VALU"),
];

#[rustfmt::skip]
const CDNA1_MATRIX: &[Rule] = &[
    rule("7.2", (VALU, WritesVgpr), (XDL | ACCVGPR_WRITE, ReadsVector), 2, INTO_MFMA),
    rule("7.2", (XDL, WritesVector), (XDL, ReadsAddend), 2, AS_C).only(OtherRegisters),
    rule("7.2", (XDL, WritesVector), (XDL, ReadsFactor), 4, AS_FACTOR),
    by_passes("7.2", (XDL, WritesVector), (ACCVGPR_READ, ReadsVector), [4, 0, 10, 18], IN_VALU),
    by_passes("7.2", (XDL, WritesVector), (ACCVGPR_WRITE, WritesVector), [1, 0, 7, 15], IN_VALU),
    by_passes("7.2", (XDL, ReadsAddend), (ACCVGPR_WRITE, WritesVector), [0, 0, 5, 13], C_OVERWRITTEN),
    rule("7.2", (ACCVGPR_WRITE, WritesVector), (XDL, ReadsAddend), 1, INTO_MFMA),
    rule("7.2", (ACCVGPR_WRITE, WritesVector), (XDL | ACCVGPR_READ, ReadsFactor), 3, INTO_MFMA),
    rule("7.2", WRITES_EXEC, (XDL | ACCVGPR_WRITE, Regardless), 4, EXEC_THEN_MFMA),
];

/// What CDNA 2, 3 and 4 agree on.
#[rustfmt::skip]
const fn shared_matrix(section: &'static str) -> [Rule; 11] {
    const DOT_RESULT: &str = "the result of a dot product is used, other than as the C of the same opcode";
    [
        rule(section, (VALU, WritesVector), (MFMA, ReadsVector), 2, INTO_MFMA),
        rule(section, WRITES_EXEC, (MFMA, Regardless), 4, EXEC_THEN_MFMA),
        rule(section, (DOT, WritesVector), (DOT, ReadsFactor), 3, DOT_RESULT),
        rule(section, (DOT, WritesVector), (VALU | MFMA | MEMORY, TouchesVector), 3, DOT_RESULT).only(OtherOpcode),
        by_passes(section, (XDL, ReadsAddend), (VALU, WritesVector), [1, 3, 7, 15], C_OVERWRITTEN),
        rule(section, (DGEMM_4X4, WritesVector), (SGEMM | DGEMM, ReadsAddend), 4, AS_C),
        rule(section, (DGEMM_4X4, WritesVector), (MFMA, ReadsFactor), 6, AS_FACTOR),
        rule(section, (DGEMM_4X4, WritesVector), (VALU, TouchesVector), 6, IN_VALU),
        rule(section, (DGEMM_4X4, WritesVector), (MEMORY, ReadsVector), 9, IN_MEMORY),
        rule(section, (DGEMM_16X16, WritesVector), (MEMORY, ReadsVector), 18, IN_MEMORY),
        by_passes(section, (DGEMM_16X16, WritesVector), (SGEMM | DGEMM, ReadsAddend), [0, 0, 9, 17], AS_C).only(OtherRegisters),
    ]
}

#[rustfmt::skip]
const CDNA2_MATRIX: &[Rule] = &[
    by_passes("7.2", (XDL, WritesVector), (XDL, ReadsAddend), [2, 0, 8, 16], AS_C).only(OtherRegisters),
    by_passes("7.2", (XDL, WritesVector), (DGEMM, ReadsAddend), [3, 0, 9, 17], AS_C).only(OtherRegisters),
    by_passes("7.2", (XDL | DGEMM_16X16, WritesVector), (MFMA, ReadsFactor), [5, 0, 11, 19], AS_FACTOR),
    by_passes("7.2", (XDL | DGEMM_16X16, WritesVector), (VALU, TouchesVector), [5, 0, 11, 19], IN_VALU),
    by_passes("7.2", (XDL, WritesVector), (MEMORY, ReadsVector), [5, 0, 11, 19], IN_MEMORY),
];

/// What CDNA 3 and 4 agree on, which run f32 apart from the narrow types.
#[rustfmt::skip]
const fn split_matrix(section: &'static str) -> [Rule; 7] {
    [
        by_passes(section, (XDL | SGEMM, WritesVector), (MFMA, ReadsAddend), [2, 0, 0, 0], AS_C).only(SameRegisters),
        by_passes(section, (SGEMM, WritesVector), (SGEMM | DGEMM, ReadsAddend), [2, 4, 8, 16], AS_C).only(OtherRegisters),
        by_passes(section, (SGEMM, WritesVector), (MFMA, ReadsFactor), [4, 6, 10, 18], AS_FACTOR),
        by_passes(section, (SGEMM, WritesVector), (VALU, TouchesVector), [4, 6, 10, 18], IN_VALU),
        by_passes(section, (SGEMM, WritesVector), (MEMORY, ReadsVector), [4, 6, 10, 18], IN_MEMORY),
        by_passes(section, (DGEMM_16X16, WritesVector), (MFMA, ReadsFactor), [0, 0, 11, 19], AS_FACTOR),
        by_passes(section, (DGEMM_16X16, WritesVector), (VALU, TouchesVector), [0, 0, 11, 19], IN_VALU),
    ]
}

#[rustfmt::skip]
const CDNA3_MATRIX: &[Rule] = &[
    by_passes("7.5", (XDL, WritesVector), (MFMA, ReadsAddend), [3, 5, 9, 17], AS_C).only(OtherRegisters),
    by_passes("7.5", (SGEMM, WritesVector), (XDL, ReadsAddend), [2, 4, 8, 16], AS_C).only(OtherRegisters),
    by_passes("7.5", (XDL, WritesVector), (MFMA, ReadsFactor), [5, 7, 11, 19], AS_FACTOR),
    by_passes("7.5", (XDL, WritesVector), (VALU, TouchesVector), [5, 7, 11, 19], IN_VALU),
    by_passes("7.5", (XDL, WritesVector), (MEMORY, ReadsVector), [5, 7, 11, 19], IN_MEMORY),
];

#[rustfmt::skip]
const CDNA4: &[Rule] = &[
    rule("4.5", WRITES_EXEC, (PERMLANE, Regardless), 4, "v_permlane follows a VALU write of EXEC"),
    rule("4.5", (VALU, WritesVgpr), (PERMLANE, ReadsVector), 2, "a VALU result is read by v_permlane"),
    by_passes("7.6", (XDL, WritesVector), (XDL, ReadsAddend), [4, 6, 10, 18], AS_C).only(OtherRegisters),
    by_passes("7.6", (XDL, WritesVector), (SGEMM | DGEMM, ReadsAddend), [3, 6, 10, 18], AS_C).only(OtherRegisters),
    by_passes("7.6", (XDL, WritesVector), (MFMA, ReadsFactor), [5, 8, 12, 20], AS_FACTOR),
    by_passes("7.6", (XDL, WritesVector), (VALU, TouchesVector), [5, 8, 12, 20], IN_VALU),
    by_passes("7.6", (XDL, WritesVector), (MEMORY, ReadsVector), [5, 8, 12, 20], IN_MEMORY),
];

const fn wmma(section: &'static str) -> [Rule; 1] {
    let summary = "a WMMA result is the A, B or index of the next WMMA";
    [Rule { filler: Filler::Valu, ..rule(section, (WMMA, WritesVector), (WMMA, ReadsFactor), 1, summary) }]
}

const GFX12: &[Rule] = &[rule(
    "5.7.2",
    (SETS_STATE, Regardless),
    (GETS_STATE, Regardless),
    1,
    "s_getreg follows a change of the wave's state",
)];
