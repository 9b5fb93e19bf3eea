//! Reads LLVM's text.

use wavetank_isa::{Field, Format};

/// A register operand as printed.
#[derive(Clone, Copy)]
pub struct Register {
    /// `s`, `v` or `a`.
    pub file: char,
    pub dwords: u8,
    pub half: bool,
}

/// Reads `v3`, `v3.l`, `a[0:3]`, `s[4:5]`, `m0` or a VCC.
pub fn register(word: &str) -> Option<Register> {
    let (name, half) = word.strip_suffix(".l").map_or((word, false), |name| (name, true));
    let (file, dwords) = match name {
        "vcc" => ('s', 2),
        "vcc_lo" | "m0" => ('s', 1),
        _ => {
            let numbers = name.strip_prefix(['s', 'v', 'a'])?.trim_matches(['[', ']']);
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            (name.chars().next()?, last.parse::<u8>().ok()? - first.parse::<u8>().ok()? + 1)
        }
    };
    Some(Register { file, dwords, half })
}

/// Splits `v_add_f32_e32` into `v_add_f32` and `_e32`.
pub fn split_suffix(word: &str) -> (&str, &'static str) {
    ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"]
        .into_iter()
        .find_map(|suffix| Some((word.strip_suffix(suffix)?, suffix)))
        .unwrap_or((word, ""))
}

/// The entries of a list such as `op_sel:[0,1,0]`.
pub fn list(words: &[String], name: &str) -> Option<Vec<bool>> {
    let entries = words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix(":[")?.strip_suffix(']'))?;
    Some(entries.split(',').map(|entry| entry == "1").collect())
}

/// For a field that shares its bits with another, or that some opcodes fix: text that shows it to be in use.
pub fn keywords(format: Format, field: Field) -> &'static [&'static str] {
    use Field::*;
    match field {
        Offset if format == Format::Ds => &["offset:"],
        Offset0 => &["offset0:"],
        Offset1 => &["offset1:"],
        Clamp => &["clamp"],
        Omod => &["mul:", "div:"],
        Neg => &[" -v", " -s", "sext(", "neg_lo:"],
        NegHi => &["neg_hi:"],
        Abs => &["|"],
        OpSel => &["op_sel:", ".h"],
        Fi => &["dpp8:", "fi:"],
        BoundCtrl => &["bound_ctrl:"],
        Cbsz => &["cbsz:"],
        Abid => &["abid:"],
        Blgp => &["blgp:", "neg:"],
        Acc | AccSrc => &[" a0", " a["],
        IndexKey => &["index_key:"],
        MatrixAFormat => &["matrix_a_fmt:"],
        MatrixBFormat => &["matrix_b_fmt:"],
        MatrixAScale => &["matrix_a_scale:"],
        MatrixBScale => &["matrix_b_scale:"],
        MatrixAScaleFormat => &["matrix_a_scale_fmt:"],
        MatrixBScaleFormat => &["matrix_b_scale_fmt:"],
        MatrixAReuse => &["matrix_a_reuse"],
        MatrixBReuse => &["matrix_b_reuse"],
        ByteSel | DstByteSel => &["byte_sel:"],
        ScaleSel => &["scale_sel:"],
        Bitop => &["bitop3:"],
        Glc => &[" glc", " sc0"],
        Th => &[" th:"],
        Lds => &[" lds"],
        Gds => &[" gds"],
        Tfe => &[" tfe"],
        A16 => &[" a16"],
        R128 => &[" r128"],
        Dmask => &["dmask:"],
        Attr | AttrChan => &[" attr"],
        High => &[" high"],
        _ => &[],
    }
}
