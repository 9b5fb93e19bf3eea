//! The smallest product that a wave computes: one matrix instruction, or one FMA in each lane.

use wavetank_isa::{Family, Generation, MatrixLayout, MatrixShape};

use crate::error::{Result, require};
use crate::target::Gpu;
use crate::{DataType, Error};

/// The formats of an `f8f6f4` instruction, in the order of their codes.
const NARROW: [DataType; 5] = [DataType::FP8, DataType::BF8, DataType::FP6, DataType::BF6, DataType::FP4];

/// What a contraction's factors hold.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub types: [DataType; 2],
    /// The types of the scales and their block, if either factor has any.
    pub scales: Option<([DataType; 2], u32)>,
}

#[derive(Clone, Debug)]
pub struct Atom {
    /// `None` for plain FMAs.
    pub mnemonic: Option<&'static str>,
    /// Along M, N and K.
    pub shape: [u32; 3],
    pub operands: Operands,
}

/// For each group of lanes, the index of each of its items.
pub type Groups = Vec<Vec<u32>>;

fn name_in_mnemonics(data_type: DataType) -> &'static str {
    match data_type {
        DataType::Float => "f32",
        DataType::Half => "f16",
        DataType::BFloat16 => "bf16",
        DataType::FP8 => "fp8",
        DataType::BF8 => "bf8",
        _ => "",
    }
}

impl Atom {
    /// The matrix instructions for some operands, the best first.
    pub fn matrix_instructions(gpu: &Gpu, operands: Operands) -> Vec<Self> {
        let [a, b] = operands.types.map(name_in_mnemonics);
        let unit = if gpu.generation() == Generation::Gfx9 { "v_mfma" } else { "v_wmma" };
        let narrow = operands.types.iter().all(|factor| NARROW.contains(factor));
        let mut found = Vec::new();
        for (side, k) in [16, 32].into_iter().flat_map(|side| [128, 64, 32, 16, 8, 4, 2].map(|k| (side, k))) {
            let stem = |scale| format!("{unit}{scale}_f32_{side}x{side}x{k}");
            let names = match operands.scales {
                Some((_, 32)) if narrow => vec![stem("_scale") + "_f8f6f4"],
                Some((_, 16)) if narrow => vec![stem("_scale16") + "_f8f6f4"],
                Some(_) => vec![],
                None if narrow => vec![format!("{}_{a}_{b}", stem("")), stem("") + "_f8f6f4"],
                None if a == b => ["_{}", "{}_1k", "{}"].map(|end| stem("") + &end.replace("{}", a)).into(),
                None => vec![],
            };
            // gfx1250 still decodes RDNA 4's instructions, but its manual does not have them.
            let retired = gpu.is(Family::Gfx1250) && k == 16;
            let single = |name: &&str| !retired && MatrixShape::of(name).is_some_and(|shape| shape.blocks == 1);
            let mnemonic = names.iter().filter_map(|name| gpu.mnemonic(name)).find(single);
            found.extend(mnemonic.map(|_| Self { mnemonic, shape: [side, side, k], operands }));
        }
        found
    }

    /// Plain FMAs, with the lanes in eight rows.
    pub fn plain(gpu: &Gpu, operands: Operands) -> Result<Self> {
        let ([a, b], processor) = (operands.types, gpu.processor);
        let widens = |factor| matches!(factor, DataType::Float | DataType::Half | DataType::BFloat16);
        if operands.scales.is_none() && widens(a) && widens(b) {
            return Ok(Self { mnemonic: None, shape: [8, gpu.lanes / 8, 1], operands });
        }
        let scaled = operands.scales.map_or(String::new(), |(_, block)| format!(" with scales on blocks of {block}"));
        let with = |target: &&str| {
            let gpu = target.parse().ok().and_then(|target| Gpu::new(target).ok());
            gpu.is_some_and(|gpu| !Self::matrix_instructions(&gpu, operands).is_empty())
        };
        let others: Vec<_> = ["gfx942", "gfx950", "gfx1201", "gfx1250"].into_iter().filter(with).collect();
        let instead = match &others[..] {
            _ if others.contains(&processor.name()) => "its matrix instructions can, by the WAVE routes".to_owned(),
            [] => "no target can: use two types of 8 bits or fewer, or unscaled Float, Half or BFloat16".to_owned(),
            others => format!("{} can; here the nearest is unscaled Half", others.join(" and ")),
        };
        Err(Error::Unsupported(format!("{processor} cannot multiply {a} by {b}{scaled}; {instead}")))
    }

    /// Checks the types of the scales against section 7.12.6 of the CDNA 5 manual. CDNA 4 has only E8M0.
    pub fn check_scales(&self, gpu: &Gpu) -> Result<()> {
        let Operands { types, scales: Some((scales, _)) } = self.operands else { return Ok(()) };
        let allowed = |side: usize| match scales[side] {
            DataType::E8M0 => true,
            DataType::E4M3 | DataType::E5M3 => gpu.is(Family::Gfx1250) && types[side] == DataType::FP4,
            _ => false,
        };
        require!(
            allowed(0) && allowed(1) && (types != [DataType::FP4; 2] || scales[0] == scales[1]),
            Unsupported,
            "{} cannot scale {} by {} and {} by {}; E8M0 suits all types, and gfx1250 has E4M3 and E5M3 for FP4, the same \
             for both if both are FP4",
            gpu.processor,
            types[0],
            scales[0],
            types[1],
            scales[1]
        );
        Ok(())
    }

    /// Whether its factors may differ in width, so that their places along K matter.
    pub fn is_mixed(&self) -> bool {
        self.mnemonic.is_some_and(|mnemonic| mnemonic.ends_with("f8f6f4"))
    }

    fn layout(&self, gpu: &Gpu, side: usize) -> MatrixLayout {
        let [m, n, k] = self.shape;
        let shape = MatrixShape { m, n, k, blocks: 1, sparse: false };
        let element_bits = self.operands.types[side].bits();
        MatrixLayout { shape, element_bits, family: gpu.processor.family(), wave_size: gpu.wave_size }
    }

    /// Sorts `count` indices by the `(lane, item)` that holds each.
    fn groups(&self, count: u32, place: impl Fn(u32) -> (u32, u32)) -> Groups {
        let mut indices: Vec<_> = (0..count).map(|index| (place(index), index)).collect();
        indices.sort_unstable();
        indices.chunk_by(|a, b| a.0.0 == b.0.0).map(|group| group.iter().map(|item| item.1).collect()).collect()
    }

    /// The places along K of a factor's elements. Where both factors lie alike, any order will do, and runs are longest.
    pub fn depths(&self, gpu: &Gpu, side: usize) -> Groups {
        if self.mnemonic.is_none() {
            return vec![vec![0]];
        }
        let layout = self.layout(gpu, side);
        let mut groups = self.groups(self.shape[2], |k| (layout.factor(0, 0, k).lane, layout.factor(0, 0, k).item));
        if !self.is_mixed() {
            groups.iter_mut().flatten().zip(0..).for_each(|(depth, index)| *depth = index);
        }
        groups
    }

    /// The places along K at which the blocks of a factor's scales start.
    pub fn scale_depths(&self, gpu: &Gpu, block: u32) -> Groups {
        let layout = self.layout(gpu, 0);
        let mut groups = self.groups(self.shape[2] / block, |at| (layout.scale(0, at).lane, layout.scale(0, at).item));
        groups.iter_mut().flatten().for_each(|depth| *depth *= block);
        groups
    }

    /// The rows of the sums.
    pub fn rows(&self, gpu: &Gpu) -> Groups {
        let layout = self.layout(gpu, 0);
        match self.mnemonic {
            Some(_) => self.groups(self.shape[0], |row| (layout.result(0, row, 0).lane, layout.result(0, row, 0).item)),
            None => (0..self.shape[0]).map(|row| vec![row]).collect(),
        }
    }

    /// About how long it keeps the matrix unit busy.
    pub fn cycles(&self) -> u32 {
        match (self.mnemonic, self.operands.types[0]) {
            (None, _) => 1,
            (_, DataType::Float) => 2 * self.shape[0],
            _ => self.shape[0],
        }
    }

    /// The modifiers that name the formats.
    pub fn modifiers(&self, gpu: &Gpu) -> String {
        let mut text = String::new();
        for (side, letter) in ["a", "b"].into_iter().enumerate().filter(|_| self.is_mixed()) {
            let factor = self.operands.types[side];
            match NARROW.iter().position(|&format| format == factor) {
                Some(0) | None => {}
                Some(code) if gpu.generation() == Generation::Gfx9 => {
                    text += &format!(" {}:{code}", ["cbsz", "blgp"][side])
                }
                Some(_) => text += &format!(" matrix_{letter}_fmt:MATRIX_FMT_{factor}"),
            }
        }
        for (scale, letter) in self.operands.scales.iter().flat_map(|scales| scales.0).zip(["a", "b"]) {
            if scale != DataType::E8M0 {
                text += &format!(" matrix_{letter}_scale_fmt:MATRIX_SCALE_FMT_{scale}");
            }
        }
        text
    }
}
