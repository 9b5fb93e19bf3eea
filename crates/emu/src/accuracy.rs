//! How sure the emulator is of each instruction. `docs/instructions.md` is made from this table.

use wavetank_isa::Generation;

/// How an instruction's results compare with a card's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    /// The manuals define it to the bit, and it follows them.
    Exact,
    /// The manuals do not define it to the bit. This says how far from the true value the emulator's result may be.
    Approximate(&'static str),
    /// It stops the run. This says what it is for.
    Unsupported(&'static str),
}

pub(crate) struct Row {
    /// In these, `*` stands for any text, and `{a,b}` for each of its words.
    pub mnemonics: &'static [&'static str],
    /// The last generation that the row holds for.
    pub until: Generation,
    pub accuracy: Accuracy,
}

const fn row(accuracy: Accuracy, mnemonics: &'static [&'static str]) -> Row {
    Row { mnemonics, until: Generation::Gfx12, accuracy }
}

use Accuracy::{Approximate, Exact, Unsupported};

/// Every instruction that is not exact.
pub(crate) const TABLE: &[Row] = &[
    row(Approximate("1 ulp, as on a card"), &["v_{rcp,rsq,sqrt,exp,log}_*{f16,f32}", "v_s_{rcp,rsq,sqrt,exp,log}_*"]),
    row(Approximate("1 ulp, where a card has about 23 good bits"), &["v_{rcp,rsq,sqrt}_f64"]),
    row(Approximate("1 ulp, where a card's error is not published"), &["v_{sin,cos,tanh}_*"]),
    row(
        Approximate(
            "an ulp of the largest partial sum for each product, since a card's order and inner precision are not published",
        ),
        &["v_{mfma,smfmac,wmma,swmmac}_{f,bf,scale}*", "v_dot{2,2c,2acc,4}_{f,bf}*", "v_dual_dot2acc_*"],
    ),
    row(
        Approximate("1 ulp, with the right odds, though a card may use other bits of the random number"),
        &["v_cvt_sr_*", "v_cvt_scalef32_sr_*"],
    ),
    row(
        Approximate("the last bit of a channel, where the format is narrower than the register"),
        &["{buffer,tbuffer}_store_*format_*", "{buffer,tbuffer}_load_*d16*_{x,xy,xyz,xyzw}"],
    ),
    row(Unsupported("images and ray tracing"), &["image_*", "ds_bvh_*"]),
    row(
        Unsupported("graphics"),
        &[
            "exp",
            "export",
            "{ds,lds}_{param,direct}_load",
            "ds_*_gs_reg_rtn",
            "ds_ordered_count",
            "global_atomic_ordered_add_b64",
            "s_endpgm_ordered_ps_done",
            "v_screen_partition_4se_b32",
        ],
    ),
    Row { until: Generation::Gfx10, ..row(Unsupported("graphics, before gfx11"), &["v_interp_*"]) },
    row(
        Unsupported("trap handlers and debuggers"),
        &["s_rfe_*", "s_{sethalt,setkill,sendmsghalt,endpgm_saved}", "tensor_{save,stop}"],
    ),
    row(Unsupported("illegal on a card too"), &["s_code_end", "v_illegal"]),
];

impl Accuracy {
    /// That of the instruction with this mnemonic, in a generation that has it.
    pub fn of(mnemonic: &str, generation: Generation) -> Self {
        TABLE.iter().find(|row| row.holds_for(mnemonic, generation)).map_or(Exact, |row| row.accuracy)
    }
}

impl Row {
    pub fn holds_for(&self, mnemonic: &str, generation: Generation) -> bool {
        generation <= self.until && self.mnemonics.iter().any(|pattern| matches(pattern, mnemonic))
    }
}

pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let (literal, rest) = pattern.split_at(pattern.find(['*', '{']).unwrap_or(pattern.len()));
    let Some(name) = name.strip_prefix(literal) else { return false };
    if let Some(rest) = rest.strip_prefix('*') {
        return (0..=name.len()).filter_map(|skipped| name.get(skipped..)).any(|name| matches(rest, name));
    }
    match rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((words, rest)) => {
            words.split(',').filter_map(|word| name.strip_prefix(word)).any(|name| matches(rest, name))
        }
        None => name.is_empty(),
    }
}
