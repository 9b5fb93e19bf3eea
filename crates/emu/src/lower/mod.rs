//! From instructions to micro-operations. All that differs between generations ends here.
//!
//! Instructions are recognised by their mnemonics, split into a name and the types that follow it.

mod barrier;
mod builder;
mod control;
mod cross_lane;
mod formatted;
mod lds;
mod matrix;
mod memory;
mod operands;
mod salu;
mod scalar_memory;
mod small_float;
mod transfer;
mod valu;
mod valu_dot;
mod valu_float;
mod valu_integer;
mod valu_mixed;

pub use builder::{Builder, Sequel};
use wavetank_isa::{Format, Generation, Operand, Role, Value};

use crate::exec::SystemUop;
use crate::uop::Uop;
use crate::wave::Vreg;
use crate::{Accuracy, Fault};

/// The instruction is not modelled, or else this feature of it.
#[derive(Clone, Copy, Debug)]
struct Unsupported(Option<&'static str>);

const UNKNOWN: Unsupported = Unsupported(None);

type Result<T = ()> = std::result::Result<T, Unsupported>;

/// A decoded instruction, whose VGPRs have the high bits that gfx1250 keeps in MODE.
struct Instruction {
    decoded: wavetank_isa::Instruction,
    vgpr_msb: u8,
}

impl Instruction {
    fn operand(&self, role: Role) -> Option<Operand> {
        let mut operand = self.decoded.operand(role)?;
        if let Value::Vgpr(number) = &mut operand.value {
            *number += self.decoded.vgpr_base(role, self.vgpr_msb);
        }
        Some(operand)
    }

    fn dual(&self) -> Option<Self> {
        Some(Self { decoded: self.decoded.dual()?, ..*self })
    }

    fn has_all_its_registers(&self) -> bool {
        let limit = Vreg::vgprs(self.processor().family());
        self.operands().filter_map(|(role, _)| self.operand(role)).all(|operand| match operand.value {
            Value::Vgpr(number) | Value::Agpr(number) => number + u16::from(operand.dwords) <= limit,
            _ => true,
        })
    }
}

impl std::ops::Deref for Instruction {
    type Target = wavetank_isa::Instruction;

    fn deref(&self) -> &Self::Target {
        &self.decoded
    }
}

/// Appends the micro-operations of the instruction at `pc`. One that is not modelled becomes a fault when reached.
///
/// An instruction may change the builder's `mode`, which then holds for those that follow it and at their branches.
pub fn lower(builder: &mut Builder, instruction: &wavetank_isa::Instruction, pc: u64) -> Sequel {
    let mnemonic = instruction.mnemonic();
    if builder.reports_approximations
        && matches!(Accuracy::of(mnemonic, builder.generation()), Accuracy::Approximate(_))
    {
        builder.system(SystemUop::Approximated { mnemonic });
    }
    builder.begin(pc, instruction.size());
    let vgpr_msb = builder.mode.vgpr_msb(builder.processor.family());
    let lowered = by_format(builder, &Instruction { decoded: *instruction, vgpr_msb });
    if let Err(Unsupported(detail)) = lowered.and_then(|()| builder.commit()) {
        builder.abandon();
        let fault = Fault::Unsupported { mnemonic, detail };
        builder.push(Uop::System(SystemUop::Fault { pc, fault }));
        return Sequel::None;
    }
    builder.sequel
}

fn by_format(builder: &mut Builder, instruction: &Instruction) -> Result {
    let mnemonic = instruction.mnemonic();
    if builder.mode.skips_vector_instructions()
        && builder.generation() == Generation::Gfx9
        && !mnemonic.starts_with("s_")
    {
        return Ok(());
    } else if !instruction.has_all_its_registers() {
        return Err(Unsupported(Some("registers beyond the last")));
    } else if control::lower(builder, instruction)? || barrier::lower(builder, instruction)? {
        return Ok(());
    }
    match instruction.format() {
        Format::Sop1 | Format::Sop2 | Format::Sopc if mnemonic.contains("_f16") || mnemonic.contains("_f32") => {
            valu::lower(builder, instruction)
        }
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => salu::lower(builder, instruction),
        Format::Vop3p if mnemonic.contains("mfma") || mnemonic.contains("wmma") => matrix::lower(builder, instruction),
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p | Format::Vinterp => {
            valu::lower(builder, instruction)
        }
        // Results are written on commit, so both halves read the old registers.
        Format::Vopd | Format::Vopd3 => {
            valu::lower(builder, instruction)?;
            valu::lower(builder, &instruction.dual().ok_or(UNKNOWN)?)
        }
        Format::Smem => scalar_memory::lower(builder, instruction),
        Format::Ds => lds::lower(builder, instruction),
        Format::Flat | Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf => {
            memory::lower(builder, instruction)
        }
        Format::Mimg => transfer::lower_tensor(builder, instruction),
        _ => Err(UNKNOWN),
    }
}

/// Splits `cvt_f32_i32` into `cvt`, `f32` and `i32`. A single type stands for both the result and the sources.
fn split_types(name: &str) -> (&str, &str, &str) {
    fn last(name: &str) -> Option<(&str, &str)> {
        name.rsplit_once('_').filter(|(_, suffix)| {
            let kind = suffix.trim_end_matches(|c: char| c.is_ascii_digit());
            kind != *suffix && ["b", "u", "i", "iu", "f", "bf", "fp"].contains(&kind)
        })
    }
    let Some((rest, source)) = last(name) else { return (name, "", "") };
    let (stem, result) = last(rest).unwrap_or((rest, source));
    (stem, result, source)
}
