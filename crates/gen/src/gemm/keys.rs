//! A solution's settings by name: `rocroller-gemm`'s flags, which are also the keys of its YAML.

use std::str::FromStr;

use wavetank_isa::Setting;

use super::{LoadPath, Solution, StorePath};
use crate::error::{Result, require};
use crate::names::{choose, is_identifier};
use crate::{DataType, Error, GPUArchitectureGFX, StreamK, Target};

/// A setting that [`Solution::set`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// Its name. Case does not matter.
    pub name: &'static str,
    /// A word for its value; `BOOL` if as a flag it needs none.
    pub value: &'static str,
    /// What it does. Empty for one that is there only because rocRoller's files and scripts have it.
    pub help: &'static str,
}

macro_rules! keys {
    ($($name:literal $value:literal $help:literal)*) => {
        /// Every setting.
        pub const KEYS: &[Key] = &[$(Key { name: $name, value: $value, help: $help }),*];
    };
}

keys! {
    "arch" "GPU" "The target [default: gfx942]"
    "name" "PREFIX" "The prefix of the kernel's name and of the header's [default: gemm]"
    "type_A" "TYPE" "float (the default), half, bf16, fp8, bf8, fp6, bf6 or fp4"
    "type_B" "TYPE" "The same for B"
    "type_C" "TYPE" "float (the default), half, bf16, fp8 or bf8"
    "type_D" "TYPE" "The same for D"
    "type_acc" "TYPE" "The type of the sums: float"
    "hgemm" "BOOL" "Make A, B, C and D half"
    "trans_A" "N|T" "Whether memory holds A's transpose [default: N]"
    "trans_B" "N|T" "The same for B"
    "scale_A" "MODE" "None (the default), SingleScale, Separate or Inline"
    "scale_B" "MODE" "The same for B"
    "scaleType_A" "TYPE" "E8M0 (the default), or for fp4 on gfx1250 E4M3 or E5M3"
    "scaleType_B" "TYPE" "The same for B"
    "scaleBlockSize" "N" "The elements along K that share a scale: 32 (the default), or on gfx1250 16"
    "wgts" "MxNxK" "A workgroup's tile"
    "mac_m" "N" "Its M"
    "mac_n" "N" "Its N"
    "mac_k" "N" "Its K"
    "mi" "MxNxK[x1]" "The matrix instruction; 8x4x1 in a wave of 32, or 8x8x1, is plain FMAs"
    "wave_m" "N" "Its M"
    "wave_n" "N" "Its N"
    "wave_k" "N" "Its K"
    "wave_b" "N" "Its blocks: 1"
    "wgs" "XxY" "Both sizes of a workgroup"
    "workgroup_size_x" "N" "The work-items along M, in whole waves"
    "workgroup_size_y" "N" "The waves along N"
    "load_A" "PATH" "BufferToVGPR, BufferToLDSViaVGPR, BufferToLDS, GlobalToVGPR, GlobalToLDSViaVGPR or TDMToLDS"
    "load_B" "PATH" "The same for B"
    "loadScale_A" "PATH" "The same for A's scales"
    "loadScale_B" "PATH" "The same for B's scales"
    "store" "PATH" "VGPRToGlobalMemory, then ViaLDS or not, then WithBuffer or WithGlobal"
    "lds" "ABD" "Which of A, B and D go through VGPRs and LDS; the others bypass LDS"
    "d2lds" "AB" "Which of A and B go straight into LDS"
    "mxlds" "AB" "Whose scales go through VGPRs and LDS; the others bypass LDS"
    "mxd2lds" "AB" "Whose scales go straight into LDS"
    "loadLDS_A" "BOOL" "Send A through LDS"
    "loadLDS_B" "BOOL" "Send B through LDS"
    "direct2LDS_A" "BOOL" "Send A straight into LDS"
    "direct2LDS_B" "BOOL" "Send B straight into LDS"
    "loadLDSScale_A" "BOOL" "Send A's scales through LDS"
    "loadLDSScale_B" "BOOL" "Send B's scales through LDS"
    "storeLDS_D" "BOOL" "Send D through LDS"
    "padLDS_A" "EVERY,BYTES" "Pad A in LDS, in place of the swizzle"
    "padLDS_B" "EVERY,BYTES" "The same for B"
    "ldsBuffers" "N" "The tiles that alternate in LDS"
    "swizzleScale" "BOOL" "Order K so that each lane loads several scales at once"
    "prefetchScale" "BOOL" "Load scales ahead too [default: true]"
    "prefetch" "BOOL" "Load later tiles while this one is multiplied [default: true]"
    "prefetchInFlight" "N" "How many [default: 1]"
    "prefetchLDSFactor" "N" "Unless 0, read a step's first operands from LDS during the step before [default: 1]"
    "prefetchMixMemOps" "BOOL" "Spread loads among the multiplies [default: true]"
    "betaInFMA" "BOOL" "Round alpha·A·B and fuse beta·C, rather than the reverse [default: true]"
    "scheduler" "NAME" "Sequential, RoundRobin, Random, Cooperative or Priority (the default)"
    "schedulerCost" "NAME" "None, Uniform, MinNops, WaitCntNop or LinearWeighted (the default)"
    "schedulerSeed" "N" "The seed of the Random scheduler"
    "allocator" "NAME" "FirstFit or PerfectFit (the default)"
    "accumulators" "FILE" "AGPR or VGPR"
    "workgroupMappingDim" "0|1" "Take tiles in bands along M or N; -1 is off"
    "workgroupMappingValue" "N" "The tiles across a band [default: 8]"
    "workgroupRemapXCC" "BOOL" "Give each chiplet consecutive tiles"
    "workgroupRemapXCCValue" "N" "The chiplets [default: 8]"
    "streamK" "BOOL" "Share the steps along K evenly over a fixed grid; also None, Standard or TwoTile"
    "streamKTwoTile" "BOOL" "Share only one to two tiles for each workgroup"
    "numWGs" "N" "That grid's workgroups [default: one for each compute unit]"
    "assertions" "KIND" "What a NaN in A·B does: NoOp (the default), MemoryViolation or STrap"
    "assembler" "KIND" "InProcess (the default), or Subprocess for LLVM's"
    "comments" "LEVEL" "From None to Trace, which draws the liveness chart [default: Verbose]"
    "unroll_x" "N" "No effect: a wave's tile is always unrolled"
    "unroll_y" "N" "The same"
    "tailLoops" "BOOL" "No effect: every kernel takes any K"
    "ArchString" "GPU" "" "Xnack" "BOOL" "" "Sramecc" "BOOL" "" "workgroupMapping" "AXIS,N" "" "version" "" ""
    "loadScaleLDS_A" "BOOL" "" "loadScaleLDS_B" "BOOL" "" "matchMemoryAccess" "BOOL" "" "ldsBankSwizzle" "" ""
    "swizzleTileSize" "" "" "scaleSkipPermlane" "" "" "pretileScale" "" "" "pretileA" "" "" "pretileB" "" ""
    "scalePreTileA" "" "" "scalePreTileB" "" "" "scaleShuffleTileA" "" "" "scaleShuffleTileB" "" ""
    "workgroup_cluster_size_x" "N" "" "workgroup_cluster_size_y" "N" "" "workgroup_cluster_size_z" "N" "" "sts" "" ""
}

const TYPES: [(&str, DataType); 8] = [
    ("float", DataType::Float),
    ("half", DataType::Half),
    ("bf16", DataType::BFloat16),
    ("fp8", DataType::FP8),
    ("bf8", DataType::BF8),
    ("fp6", DataType::FP6),
    ("bf6", DataType::BF6),
    ("fp4", DataType::FP4),
];

/// `rocroller-gemm`'s name for a type.
pub fn type_name(data_type: DataType) -> &'static str {
    TYPES.iter().find(|row| row.1 == data_type).map_or(data_type.name(), |row| row.0)
}

fn data_type(text: &str, choices: usize) -> Result<DataType> {
    let choices = TYPES.into_iter().take(choices);
    choose(text, choices.clone().map(|(_, own)| (own.name(), own))).or_else(|_| choose(text, choices))
}

fn boolean(text: &str) -> Result<bool> {
    let others = [("yes", true), ("no", false), ("on", true), ("off", false), ("1", true), ("0", false)];
    choose(text, others.into_iter()).or_else(|_| choose(text, [("true", true), ("false", false)].into_iter()))
}

/// A whole number, where -1 leaves a setting open.
fn number(text: &str) -> Result<Option<u32>> {
    let parsed = if text == "-1" { Ok(None) } else { text.parse().map(Some) };
    parsed.map_err(|_| Error::Invalid(format!("`{text}` is not a whole number from 0 to {}", u32::MAX)))
}

/// The same, where 0 does too.
fn count(text: &str) -> Result<Option<u32>> {
    Ok(number(text)?.filter(|&count| count > 0))
}

fn numbers<const N: usize>(text: &str) -> Result<[Option<u32>; N]> {
    let numbers = text.split(['x', 'X', ',']).map(|each| number(each.trim())).collect::<Result<Vec<_>>>()?;
    numbers.try_into().map_err(|_| Error::Invalid(format!("`{text}` is not {N} numbers")))
}

fn letters(text: &str, allowed: &str) -> Result<impl Fn(char) -> bool + use<>> {
    let text = text.to_uppercase();
    require!(text.chars().all(|letter| allowed.contains(letter)), Invalid, "`{text}` has letters other than {allowed}");
    Ok(move |letter| text.contains(letter))
}

/// Whether or not a path goes through LDS. A transfer stays one, since `direct2LDS` may have come first.
fn through_lds(path: &mut Option<LoadPath>, through: bool) {
    if *path != Some(LoadPath::BufferToLDS) {
        *path = Some(if through { LoadPath::BufferToLDSViaVGPR } else { LoadPath::BufferToVGPR });
    }
}

fn store_path(through_lds: bool) -> Option<StorePath> {
    Some(if through_lds {
        StorePath::VGPRToGlobalMemoryViaLDSWithBuffer
    } else {
        StorePath::VGPRToGlobalMemoryWithBuffer
    })
}

impl Key {
    /// The setting that has a name, or else an error that offers the nearest.
    pub fn named(name: &str) -> Result<&'static Self> {
        KEYS.iter().find(|key| key.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let likeness = |key: &&Self| (1000.0 * strsim::jaro(&key.name.to_lowercase(), &name.to_lowercase())) as u32;
            let nearest = KEYS.iter().rev().max_by_key(likeness).filter(|key| likeness(key) > 800);
            Error::Invalid(format!(
                "unknown key `{name}`{}",
                nearest.map_or(String::new(), |key| format!("; did you mean `{}`?", key.name))
            ))
        })
    }
}

impl Solution {
    /// Sets one of [`KEYS`] from its text.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let name = Key::named(key)?.name;
        let done = match name.strip_suffix("_A").map(|stem| (stem, 0)).or(name.strip_suffix("_B").map(|stem| (stem, 1)))
        {
            Some((stem, side)) => self.set_operand(stem, side, value),
            None => self.set_other(name, value),
        };
        done.map_err(|error| match error {
            Error::Unsupported(why) => Error::Unsupported(format!("{name}: {why}")),
            other => Error::Invalid(format!("{name}: {other}")),
        })
    }

    fn set_operand(&mut self, stem: &str, side: usize, value: &str) -> Result<()> {
        let operand = &mut self.operands[side];
        match stem {
            "type" => operand.data_type = data_type(value, 8)?,
            "trans" => operand.transposed = choose(value, [("N", false), ("T", true)].into_iter())?,
            "scale" => operand.scale_mode = value.parse()?,
            "scaleType" => {
                let types = [DataType::E8M0, DataType::E4M3, DataType::E5M3].map(|own| (own.name(), own));
                operand.scale_type = choose(value, types.into_iter().chain([("None", DataType::E8M0)]))?;
            }
            "load" => operand.load = Some(value.parse()?),
            "loadScale" => operand.scale_load = Some(value.parse()?),
            "loadLDS" => through_lds(&mut operand.load, boolean(value)?),
            "direct2LDS" => operand.load = boolean(value)?.then_some(LoadPath::BufferToLDS).or(operand.load),
            "padLDS" if ["-1", "0"].contains(&value) => operand.padding = None,
            "padLDS" => {
                let [every, bytes] = numbers(value)?;
                operand.padding = every.zip(bytes).filter(|&padding| padding != (0, 0));
            }
            _ => through_lds(&mut operand.scale_load, boolean(value)?),
        }
        Ok(())
    }

    fn set_other(&mut self, name: &str, value: &str) -> Result<()> {
        let tuning = &mut self.tuning;
        let last = |letters: &str| letters.find(name.chars().last().unwrap_or_default()).unwrap_or(0);
        match name {
            "arch" | "ArchString" if value == GPUArchitectureGFX::UNKNOWN.name() => {}
            "arch" | "ArchString" => {
                self.architecture =
                    Some(Target::from_str(&value.to_lowercase()).map_err(|error| Error::Invalid(error.to_string()))?);
            }
            // rocRoller writes `false` for a feature that it leaves open.
            "Xnack" | "Sramecc" if boolean(value)? => {
                let mut target = self.target()?;
                *(if name == "Xnack" { &mut target.xnack } else { &mut target.sramecc }) = Setting::On;
                return self.set_other("arch", &target.to_string());
            }
            "name" => {
                require!(
                    is_identifier(value),
                    Invalid,
                    "{value:?} is not a letter followed by letters, digits and underscores"
                );
                value.clone_into(&mut self.name);
            }
            "type_C" | "type_D" => self.result_types[last("CD")] = data_type(value, 5)?,
            "type_acc" => {
                require!(data_type(value, 8)? == DataType::Float, Unsupported, "sums are kept as float, not {value}")
            }
            "hgemm" if boolean(value)? => {
                return ["type_A", "type_B", "type_C", "type_D"].iter().try_for_each(|key| self.set(key, "half"));
            }
            "scaleBlockSize" => self.scale_block = count(value)?.unwrap_or(32),
            "wgts" => tuning.tile = numbers(value)?,
            "mac_m" | "mac_n" | "mac_k" => tuning.tile[last("mnk")] = number(value)?,
            "mi" if value.matches(['x', 'X']).count() == 3 => {
                let (sizes, blocks) = value.rsplit_once(['x', 'X']).unwrap_or_default();
                return self.set_other("mi", sizes).and_then(|()| self.set_other("wave_b", blocks));
            }
            "mi" => tuning.instruction = numbers(value)?,
            "wave_m" | "wave_n" | "wave_k" => tuning.instruction[last("mnk")] = number(value)?,
            "wave_b" => require!(
                number(value)?.unwrap_or(1) == 1,
                Unsupported,
                "instructions of one block are used, not {value}"
            ),
            "wgs" => self.workgroup_size = numbers(value)?,
            "workgroup_size_x" | "workgroup_size_y" => self.workgroup_size[last("xy")] = number(value)?,
            "store" => self.store = Some(value.parse()?),
            "storeLDS_D" => self.store = store_path(boolean(value)?),
            "lds" | "d2lds" | "mxlds" | "mxd2lds" => {
                let has = letters(value, if name == "lds" { "ABD" } else { "AB" })?;
                for (operand, letter) in self.operands.iter_mut().zip(['A', 'B']) {
                    let path = if name.starts_with("mx") { &mut operand.scale_load } else { &mut operand.load };
                    match name.contains("d2") {
                        true => *path = has(letter).then_some(LoadPath::BufferToLDS).or(*path),
                        false => through_lds(path, has(letter)),
                    }
                }
                self.store = if name == "lds" { store_path(has('D')) } else { self.store };
            }
            "ldsBuffers" => tuning.lds_buffers = count(value)?,
            "swizzleScale" => tuning.swizzle_scales = Some(boolean(value)?),
            "prefetchScale" => tuning.prefetch_scales = boolean(value)?,
            "prefetch" => self.prefetch = Some(boolean(value)?),
            "prefetchInFlight" => tuning.prefetch = count(value)?,
            "prefetchLDSFactor" => tuning.prefetch_lds = number(value)? != Some(0),
            "prefetchMixMemOps" => tuning.mix_memory = boolean(value)?,
            "betaInFMA" => self.beta_in_fma = boolean(value)?,
            "scheduler" => tuning.scheduler = value.parse()?,
            "schedulerCost" => tuning.cost = value.parse()?,
            "schedulerSeed" => tuning.seed = number(value)?.unwrap_or(0),
            "allocator" => tuning.allocator = value.parse()?,
            "accumulators" => tuning.accumulators = value.parse()?,
            "workgroupMapping" => self.mapping = numbers(value)?,
            "workgroupMappingDim" => self.mapping[0] = number(value)?,
            "workgroupMappingValue" => self.mapping[1] = number(value)?,
            "workgroupRemapXCC" => self.remap.0 = Some(boolean(value)?),
            "workgroupRemapXCCValue" => self.remap.1 = number(value)?,
            "streamK" => {
                tuning.stream_k = match boolean(value) {
                    Ok(shares) if shares => tuning.stream_k.max(StreamK::Standard),
                    Ok(_) => StreamK::None,
                    Err(_) => value.strip_suffix("DPFirst").unwrap_or(value).parse()?,
                };
            }
            "streamKTwoTile" if boolean(value)? => tuning.stream_k = StreamK::TwoTile,
            "numWGs" => tuning.workgroups = count(value)?,
            "assertions" => tuning.assertions = value.parse()?,
            "assembler" => tuning.assembler = value.parse()?,
            "comments" => tuning.comments = value.parse()?,
            _ if name.starts_with("workgroup_cluster") => {
                require!(count(value)?.unwrap_or(1) == 1, Unsupported, "workgroups do not form clusters");
            }
            _ if name.starts_with("pretile") || name.starts_with("scale") => {
                let plain = ["", "false", "None"].iter().any(|plain| plain.eq_ignore_ascii_case(value));
                require!(plain, Unsupported, "tensors that were shuffled or tiled beforehand cannot be read");
            }
            _ => {}
        }
        Ok(())
    }
}
