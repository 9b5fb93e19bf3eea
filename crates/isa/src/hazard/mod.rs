//! Hazards: pairs of instructions that software must keep some wait states apart, since the hardware does not.
//!
//! ```
//! use wavetank_isa::hazard::Party;
//! use wavetank_isa::{Decoder, WaveSize};
//!
//! let decoder = Decoder::new("gfx942".parse()?, WaveSize::Wave64);
//! let party = |code: u64| decoder.decode(&code.to_le_bytes()).map(|instruction| Party::new(&instruction, 0));
//! let write = party(0x7e02_0280)?; // v_mov_b32 v1, 0
//! let swap = party(0xff00_b101_7e04_02fa)?; // v_mov_b32_dpp v2, v1 quad_perm:[1,0,3,2]
//! assert_eq!(write.hazards(&swap).map(|hazard| hazard.wait_states).max(), Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod class;
mod rules;

use crate::{Access, Field, Instruction, RegisterFile, Registers, Role};
use class::Classes;

/// The instructions that give wait states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    /// Any instruction gives one, and `s_nop N` gives N + 1.
    Any,
    /// Only vector ALU instructions, such as `v_nop`.
    Valu,
}

impl Filler {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Any, Self::Valu];
}

/// The accesses of an instruction that a rule is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    /// The rule holds whatever the registers.
    Regardless,
    WritesVector,
    WritesVgpr,
    WritesScalar,
    Writes(Registers),
    WritesHardware,
    ReadsVector,
    /// Names a scalar register as a source, other than as a carry in or a lane mask.
    ReadsScalar,
    Reads(Registers),
    ReadsRole(Role),
    /// The A and B of a matrix or dot product, with their index and scales.
    ReadsFactor,
    /// Its C.
    ReadsAddend,
    /// Reads, or writes a part and so has to read the rest.
    Consumes,
    TouchesVector,
    TouchesHardware,
}

/// A further condition of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum When {
    Always,
    SameRegisters,
    OtherRegisters,
    OtherOpcode,
}

/// One row of a manual's table.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// The pair in words, such as `a VALU result is read through DPP`.
    pub summary: &'static str,
    /// The section of the processor's manual that has it.
    pub section: &'static str,
    /// What gives wait states.
    pub filler: Filler,
    first: (Classes, Part),
    then: (Classes, Part),
    when: When,
    /// By the passes of the first instruction: 2 (or no matrix instruction), 4, 8 and 16.
    wait_states: [u8; 4],
}

/// A rule that applies to two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hazard {
    /// The rule.
    pub rule: &'static Rule,
    /// The wait states that must lie between them.
    pub wait_states: u8,
    /// The registers at stake, if it is about any.
    pub registers: Option<Registers>,
}

/// What the rules need to know of an instruction, worked out once.
#[derive(Clone, Debug)]
pub struct Party {
    mnemonic: &'static str,
    classes: Classes,
    accesses: Vec<Access>,
    rules: rules::Tables,
    /// One bit for each rule in which it can come first, and for each in which it can come second.
    opens: u64,
    closes: u64,
    /// Its index in [`Rule::wait_states`].
    column: usize,
    gives: u8,
    reach: [u8; 2],
}

impl Party {
    /// `vgpr_msb` is as for [`Instruction::vgpr_base`].
    pub fn new(instruction: &Instruction, vgpr_msb: u8) -> Self {
        let nops = if instruction.mnemonic() == "s_nop" { instruction.raw(Field::Simm16) as u8 & 0xf } else { 0 };
        let mut party = Self {
            mnemonic: instruction.mnemonic(),
            classes: class::of(instruction),
            accesses: instruction.accesses(vgpr_msb),
            rules: rules::of(instruction.family()),
            opens: 0,
            closes: 0,
            column: instruction.passes().map_or(0, |passes| passes.ilog2() as usize - 1),
            gives: 1 + nops,
            reach: [0; 2],
        };
        for (index, rule) in party.rules().enumerate() {
            if party.plays(rule.first) {
                party.opens |= 1 << index;
                let reach = &mut party.reach[rule.filler as usize];
                *reach = rule.wait_states[party.column].max(*reach);
            }
            party.closes |= u64::from(party.plays(rule.then)) << index;
        }
        party
    }

    /// [`Instruction::accesses`].
    pub fn accesses(&self) -> &[Access] {
        &self.accesses
    }

    /// [`Instruction::passes`].
    pub fn passes(&self) -> Option<u8> {
        (self.classes & class::MFMA != 0).then_some(2 << self.column)
    }

    /// The wait states that it gives to a pair around it.
    pub fn gives(&self, filler: Filler) -> u8 {
        match filler {
            Filler::Any => self.gives,
            Filler::Valu => u8::from(self.classes & (class::VALU | class::WMMA) != 0),
        }
    }

    /// The most wait states that any later instruction needs after it.
    pub fn reach(&self, filler: Filler) -> u8 {
        self.reach[filler as usize]
    }

    /// The rules that keep `later` away from it.
    pub fn hazards<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = Hazard> + 'a {
        let shared = self.opens & later.closes;
        let rules = self.rules().enumerate().take_while(move |(index, _)| shared >> index != 0);
        rules.filter(move |(index, _)| shared >> index & 1 != 0).filter_map(|(_, rule)| self.hazard(rule, later))
    }

    fn hazard(&self, rule: &'static Rule, later: &Self) -> Option<Hazard> {
        let hazard = |registers| Hazard { rule, wait_states: rule.wait_states[self.column], registers };
        let holds = |first: &Access, then: &Access| match rule.when {
            When::Always => true,
            When::SameRegisters => first.registers == then.registers,
            When::OtherRegisters => first.registers != then.registers,
            When::OtherOpcode => self.mnemonic != later.mnemonic,
        };
        if rule.then.1 == Part::Regardless {
            return Some(hazard(self.part(rule.first.1).next().map(|access| access.registers)));
        }
        let registers = self.part(rule.first.1).find_map(|first| {
            let mut later = later.part(rule.then.1).filter(|then| holds(first, then));
            later.find_map(|then| first.registers.overlap(then.registers))
        });
        registers.map(|registers| hazard(Some(registers)))
    }

    fn rules(&self) -> impl Iterator<Item = &'static Rule> + use<> {
        self.rules.iter().copied().flatten()
    }

    fn plays(&self, (classes, part): (Classes, Part)) -> bool {
        self.classes & classes != 0 && (part == Part::Regardless || self.part(part).next().is_some())
    }

    fn part(&self, part: Part) -> impl Iterator<Item = &Access> {
        // An instruction that accumulates in place has no `Src2`, or has its sparse index there.
        let in_place = self.classes & class::IN_PLACE != 0;
        let addend = Some(if in_place { Role::Vdst } else { Role::Src2 });
        let has_mask = self.classes & class::CARRY_IN != 0;
        self.accesses.iter().filter(move |&&Access { registers, bytes, writes, role }| match part {
            Part::Regardless => false,
            Part::WritesVector => writes && registers.is_vector(),
            Part::WritesVgpr => writes && registers.file == RegisterFile::Vgpr,
            Part::WritesScalar => writes && registers.file == RegisterFile::Scalar,
            Part::Writes(these) => writes && registers.overlap(these).is_some(),
            Part::WritesHardware => writes && registers.file == RegisterFile::Hardware,
            Part::ReadsVector => !writes && registers.is_vector(),
            Part::ReadsScalar => {
                let named = role.is_some_and(|role| !has_mask || role != Role::Src2);
                !writes && registers.file == RegisterFile::Scalar && named
            }
            Part::Reads(these) => !writes && role.is_none() && registers.overlap(these).is_some(),
            Part::ReadsRole(this) => !writes && role == Some(this),
            Part::ReadsFactor => !writes && registers.is_vector() && role != addend,
            Part::ReadsAddend => !writes && registers.is_vector() && role == addend,
            Part::Consumes => registers.is_vector() && (!writes || bytes != Access::WHOLE),
            Part::TouchesVector => registers.is_vector(),
            Part::TouchesHardware => registers.file == RegisterFile::Hardware,
        })
    }
}
