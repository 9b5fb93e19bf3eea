//! From instructions to micro-operations. All that differs between generations ends here.
//!
//! Instructions are recognised by their mnemonics, split into a name and the types that follow it.

mod builder;
mod control;
mod cross_lane;
mod lds;
mod matrix;
mod memory;
mod operands;
mod salu;
mod valu;
mod valu_float;
mod valu_integer;
mod valu_mixed;

pub use builder::{Builder, Sequel};
use wavetank_isa::{Format, Instruction};

use crate::Fault;
use crate::exec::SystemUop;
use crate::uop::Uop;

/// The instruction is not modelled, or else this feature of it.
#[derive(Clone, Copy, Debug)]
struct Unsupported(Option<&'static str>);

const UNKNOWN: Unsupported = Unsupported(None);

type Result<T = ()> = std::result::Result<T, Unsupported>;

/// Appends the micro-operations of the instruction at `pc`. One that is not modelled becomes a fault when reached.
pub fn lower(builder: &mut Builder, instruction: &Instruction, pc: u64) -> Sequel {
    builder.begin(pc, instruction.size());
    let lowered = by_format(builder, instruction);
    if let Err(Unsupported(detail)) = lowered.and_then(|()| builder.commit()) {
        builder.abandon();
        let fault = Fault::Unsupported { mnemonic: instruction.mnemonic(), detail };
        builder.push(Uop::System(SystemUop::Fault { pc, fault }));
        return Sequel::None;
    }
    builder.sequel
}

fn by_format(builder: &mut Builder, instruction: &Instruction) -> Result {
    if control::lower(builder, instruction)? {
        return Ok(());
    }
    let mnemonic = instruction.mnemonic();
    match instruction.format() {
        Format::Sop1 | Format::Sop2 | Format::Sopc if mnemonic.contains("_f16") || mnemonic.contains("_f32") => {
            valu::lower(builder, instruction)
        }
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => salu::lower(builder, instruction),
        Format::Vop3p if mnemonic.starts_with("v_mfma") || mnemonic.starts_with("v_wmma") => {
            matrix::lower(builder, instruction)
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p => valu::lower(builder, instruction),
        // Results are written on commit, so both halves read the old registers.
        Format::Vopd => {
            valu::lower(builder, instruction)?;
            valu::lower(builder, &instruction.dual().ok_or(UNKNOWN)?)
        }
        Format::Smem => memory::lower_scalar(builder, instruction),
        Format::Ds => lds::lower(builder, instruction),
        Format::Flat | Format::Global | Format::Scratch | Format::Mubuf => memory::lower(builder, instruction),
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
