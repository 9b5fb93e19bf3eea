//! The number types of ALU operands. The mnemonic gives the hardware's, and the way literals print gives LLVM's.

use wavetank_isa::NumberType::{self, *};
use wavetank_isa::Role;

fn named(part: &str) -> Option<NumberType> {
    Some(match part {
        "f16" => F16,
        "bf16" => Bf16,
        "f32" | "xf32" => F32,
        "f64" => F64,
        "i16" => I16,
        "u16" | "b16" => B16,
        "i32" | "i24" => I32,
        "i64" => I64,
        "u64" | "b64" => B64,
        "b32" | "u32" | "u24" | "b8" | "u8" | "i8" | "iu8" | "u4" | "i4" | "iu4" => B32,
        "fp8" | "bf8" | "fp6" | "bf6" | "fp4" | "f4" | "f8f6f4" => B32,
        _ if part.starts_with("ubyte") => B32,
        // gfx908 runs the shape and the type together: `32x32x4f16`.
        _ if part.starts_with(|first: char| first.is_ascii_digit()) => {
            return named(part.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == 'x'));
        }
        "bf16f32" => Bf16,
        _ => return None,
    })
}

fn packed(element: NumberType) -> NumberType {
    match element {
        B16 | I16 => PackedB16,
        F16 => PackedF16,
        Bf16 => PackedBf16,
        other => other,
    }
}

/// The type that a mnemonic suggests for an operand: its first type is the result's and its last the sources'.
pub fn from_name(mnemonic: &str, role: Role, dwords: u8, sources: usize) -> NumberType {
    let has = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
    let types: Vec<_> = mnemonic.split('_').filter_map(named).collect();
    let (result, source) = (*types.first().unwrap_or(&B32), *types.last().unwrap_or(&B32));
    let is_result = matches!(role, Role::Vdst | Role::Sdst);
    let matrix = has(&["mfma", "wmma"]);
    let takes_mask = has(&["cndmask", "v_addc_", "v_subb", "_co_ci_"]);
    let suggested = match role {
        Role::Sdst if mnemonic.starts_with("v_") && !has(&["lane", "v_s_"]) => return LaneMask,
        Role::Src2 if takes_mask => return LaneMask,
        Role::Src0 | Role::Src1 | Role::Src2 if has(&["_mix"]) => {
            if has(&["bf16"]) {
                Bf16
            } else {
                F16
            }
        }
        Role::ScaleSrc0 | Role::ScaleSrc1 => B32,
        Role::Src2 if has(&["smfmac", "swmmac"]) => B32,
        Role::Src2 if has(&["bf16f32"]) => F32,
        Role::Vdst | Role::Src2 if matrix => packed(result),
        _ if matrix => packed(source),
        Role::Src2 if has(&["_dot", "v_mad_"]) && !has(&["_mix"]) => result,
        Role::Src0 | Role::Src1 if has(&["dot2"]) => packed(source),
        Role::Src1 | Role::Src2 if has(&["cvt_scale"]) && role as usize - Role::Src0 as usize + 1 == sources => {
            if has(&["scalef32"]) { F32 } else { B32 }
        }
        Role::Src1 if has(&["_sr_"]) => B32,
        Role::Src1 | Role::Src2 if has(&["cvt_pk_u8", "cvt_pkaccum"]) => B32,
        Role::Src1 if has(&["ldexp", "trig_preop"]) => {
            if source == F16 {
                I16
            } else {
                I32
            }
        }
        Role::Src1 if has(&["_class_"]) => {
            if source == F16 {
                B16
            } else {
                B32
            }
        }
        _ if has(&["sad_", "s_pack_", "s_sext_", "v_sat_pk"]) => B32,
        _ if is_result && has(&["_pk"]) => packed(result),
        _ if is_result => result,
        _ if has(&["v_pk_"]) || has(&["_pk"]) && (sources == 1 || has(&["cvt_scale"])) => packed(source),
        _ => source,
    };
    match (suggested, dwords) {
        (B64 | F64, 1) => B32,
        (I64, 1) => I32,
        (B32 | I32, 2) if !matrix && !has(&["v_pk_", "cvt_scale"]) => B64,
        _ => suggested,
    }
}

/// LLVM's type for a source. `printed` gives its text for the operand when it is a literal.
///
/// LLVM wraps a literal in `lit()` if an inline constant of the operand's type has the same value, and cuts it to
/// 16 bits if the operand is no wider.
pub fn from_literals(suggested: NumberType, printed: impl Fn(u32) -> Option<String>) -> Option<NumberType> {
    let inline = |word| Some(printed(word)?.starts_with("lit("));
    let narrow = printed(0x1234_5678)? == "0x5678" || inline(0x1234_0001)?;
    let possible: &[NumberType] = match narrow {
        true if inline(0x3c00)? => &[F16],
        true if inline(0x3f80)? => &[Bf16],
        true => &[B16, I16],
        false if inline(0x3c00)? => &[PackedF16],
        false if inline(0x3f80)? => &[PackedBf16],
        false if printed(0x3ff0_0000)? == "1.0" => &[F64],
        false if inline(0x3f80_0000)? => &[B32, I32, F32, PackedB16, LaneMask],
        false => &[B64, LaneMask],
    };
    Some(if possible.contains(&suggested) { suggested } else { possible[0] })
}
