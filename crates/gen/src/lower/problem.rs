//! A command, checked and seen along the two axes of its results.

use super::atom::Operands;
use super::tile::in_bytes;
use super::window::{Blocks, OUT_OF_RANGE, Source};
use crate::command::Input;
use crate::error::{Result, require};
use crate::expression::{Kind, gcd};
use crate::names::is_identifier;
use crate::{ArgumentType, Axis, Command, DataType, Error, EvaluationTime, Expr, Factor, ScaleMode, Tensor};

/// The keywords of C and C++ that might be taken for names.
const KEYWORDS: &str = "and asm auto bool break case catch char class const continue default delete do double else enum \
    explicit export extern false float for friend goto if inline int long mutable namespace new not operator or private \
    protected public register restrict return short signed sizeof static struct switch template this throw true try \
    typedef typename union unsigned using virtual void volatile while xor";

/// Something that must hold at launch, and its words.
pub type Requirement = (Expr, String);

/// One factor, along its side of the result and K.
pub struct Side {
    pub factor: Factor,
    pub data: Source,
    /// Its scales, if it has one for each block.
    pub scales: Option<Source>,
}

pub struct Contraction {
    pub sides: [Side; 2],
    pub operands: Operands,
    pub depth: Expr,
}

pub struct Problem<'a> {
    pub command: &'a Command,
    /// Those of the first result, the contiguous one first.
    pub axes: [Option<Axis>; 2],
    pub sizes: [Expr; 2],
    pub contraction: Option<Contraction>,
    /// For each input, whether a result or an assertion uses it.
    pub used: Vec<bool>,
}

impl<'a> Problem<'a> {
    pub fn new(command: &'a Command) -> Result<Self> {
        check_names(command)?;
        let mut used = vec![false; command.inputs.len()];
        let values = command.stores.iter().map(|store| &store.1).chain(command.assertions.iter().map(|check| &check.0));
        let mut seen = rustc_hash::FxHashSet::default();
        values.into_iter().try_for_each(|value| mark(command, value, &mut used, &mut seen))?;
        let &(first, _) =
            command.stores.first().ok_or_else(|| Error::Invalid("the command stores nothing".to_owned()))?;
        let axes = [0, 1].map(|index| command.tensors[first.0].axes.get(index).copied());
        require!(axes[0].is_some(), Invalid, "the result `{}` has no axis", command.name_of(first));
        let sizes = axes.map(|axis| axis.map_or(1_u32.into(), |axis| command.size(axis)));
        let mut problem = Self { command, axes, sizes, contraction: None, used };
        for &(tensor, _) in &command.stores {
            problem.source(tensor)?;
            let (name, rank) = (command.name_of(tensor), axes.iter().flatten().count());
            require!(
                command.tensors[tensor.0].axes.len() == rank,
                Invalid,
                "the result `{name}` lacks an axis of the first"
            );
        }
        for (input, _) in command.inputs.iter().zip(problem.used.clone()).filter(|input| input.1) {
            match input {
                Input::Load(tensor, condition) => {
                    problem.source(*tensor)?;
                    at_launch(condition, DataType::Bool, "the condition of a load")?;
                }
                Input::Random(seed, _) => at_launch(seed, DataType::UInt32, "a seed")?,
                Input::Index(axis) => {
                    require!(axes.contains(&Some(*axis)), Invalid, "only a result's axes have indices")
                }
                Input::Contraction(factors) => {
                    require!(problem.contraction.is_none(), Invalid, "a command has at most one contraction");
                    problem.contraction = Some(problem.contract(*factors)?);
                }
            }
        }
        Ok(problem)
    }

    /// A tensor that is loaded or stored element by element.
    pub fn source(&self, tensor: Tensor) -> Result<Source> {
        let source = self.seen_along(tensor, self.axes)?;
        let (name, data_type) = (self.command.name_of(tensor), self.command.tensors[tensor.0].data_type);
        require!(
            source.bits >= 8 && !matches!(data_type, DataType::Bool32 | DataType::Bool64),
            Unsupported,
            "`{name}` cannot be loaded or stored as {data_type}; the nearest types are FP8 and Bool"
        );
        Ok(source)
    }

    fn seen_along(&self, tensor: Tensor, axes: [Option<Axis>; 2]) -> Result<Source> {
        let command = self.command;
        let info =
            command.tensors.get(tensor.0).ok_or_else(|| Error::Invalid("a tensor is another command's".to_owned()))?;
        let own = |index: usize| axes.iter().position(|axis| axis.is_some() && *axis == info.axes.get(index).copied());
        let (name, bits) = (command.name_of(tensor), info.data_type.bits());
        require!(
            matches!(
                (info.axes.len(), own(0), own(1)),
                (0, ..) | (1, Some(_), _) | (2, Some(0), Some(1)) | (2, Some(1), Some(0))
            ),
            Invalid,
            "`{name}` must have up to two different axes, from among those of the results or of its contraction"
        );
        Ok(Source {
            address: command.parameter(info.address),
            bits,
            axes: [own(1), own(0)],
            stride: info.stride.map_or(0_u32.into(), |stride| in_bytes(&command.parameter(stride), bits.max(1))),
            sizes: axes.map(|axis| axis.map_or(1_u32.into(), |axis| command.size(axis))),
            blocks: None,
        })
    }

    fn contract(&self, mut factors: [Factor; 2]) -> Result<Contraction> {
        let command = self.command;
        let known = |factor: &Factor| factor.tensor.0.max(factor.scales.0) < command.tensors.len();
        require!(factors.iter().all(known), Invalid, "a tensor is another command's");
        let axes = |factor: &Factor| &command.tensors[factor.tensor.0].axes;
        if !axes(&factors[0]).iter().any(|&axis| Some(axis) == self.axes[0]) {
            factors.swap(0, 1);
        }
        let shared = axes(&factors[0]).iter().find(|&&axis| !self.axes.contains(&Some(axis))).copied();
        let matrices = factors.iter().all(|factor| axes(factor).len() == 2) && self.axes[1].is_some();
        let (Some(k), true) = (shared, matrices) else {
            return Err(Error::Invalid(
                "a contraction is of two matrices, along an axis that its result lacks".to_owned(),
            ));
        };
        let scaled: Vec<_> = factors.iter().filter(|factor| factor.mode != ScaleMode::None).collect();
        let block = scaled.first().map(|factor| factor.block);
        require!(
            scaled.iter().all(|factor| Some(factor.block) == block),
            Invalid,
            "both factors must have one block size"
        );
        require!(
            matches!(block, None | Some(16 | 32)),
            Unsupported,
            "a block of scales has 32 elements, or on gfx1250 16, not {}",
            block.unwrap_or(0)
        );
        let type_of = |tensor: Tensor| command.tensors[tensor.0].data_type;
        let scale_types = [0, 1].map(|side| match (factors[side].mode, factors[1 - side]) {
            // Two FP4 factors have scales of one type, even if one's are all 1.
            (ScaleMode::None, other) if type_of(factors[side].tensor) == DataType::FP4 => type_of(other.scales),
            (ScaleMode::None, _) => DataType::E8M0,
            _ => type_of(factors[side].scales),
        });
        let types = factors.map(|factor| type_of(factor.tensor));
        let sides = [self.side(factors[0], self.axes[0], k)?, self.side(factors[1], self.axes[1], k)?];
        let operands = Operands { types, scales: block.map(|block| (scale_types, block)) };
        Ok(Contraction { sides, operands, depth: command.size(k) })
    }

    fn side(&self, factor: Factor, axis: Option<Axis>, k: Axis) -> Result<Side> {
        let mut data = self.seen_along(factor.tensor, [axis, Some(k)])?;
        let sizes = [data.sizes[0].clone(), data.sizes[1].div_ceil(factor.block.clamp(1, 32))];
        let scales = match factor.mode {
            ScaleMode::None | ScaleMode::SingleScale => None,
            ScaleMode::Separate => {
                let address = self.command.parameter(self.command.tensors[factor.scales.0].address);
                Some(Source { address, bits: 8, stride: data.order(&sizes)[1].clone(), sizes, ..data.clone() })
            }
            ScaleMode::Inline => {
                let name = self.command.name_of(factor.tensor);
                require!(data.axes[1] == Some(1), Unsupported, "inline scales need K to be contiguous in `{name}`");
                let data_bytes = (factor.block * data.bits / 8).max(1);
                data.stride = &data.stride / data_bytes * (data_bytes + 1);
                data.blocks = Some(Blocks { data_bytes, of_scales: false });
                Some(Source { bits: 8, sizes, blocks: Some(Blocks { data_bytes, of_scales: true }), ..data.clone() })
            }
        };
        Ok(Side { factor, data, scales })
    }

    /// What a kernel assumes of a matrix of which a tile spans `lines` lines.
    pub fn requirements(&self, tensor: Tensor, source: &Source, lines: u32) -> Vec<Requirement> {
        let (command, info) = (self.command, &self.command.tensors[tensor.0]);
        let Some(stride) = info.stride.map(|stride| command.parameter(stride)) else { return Vec::new() };
        let length = command.size(info.axes[0]);
        let unit = source.blocks.map_or(8 / gcd(source.bits, 8), |_| source.pitch().0);
        // Half as much again leaves room for inline scales.
        let widening = if source.blocks.is_some() { 3 } else { 2 };
        let most = (16 * u64::from(OUT_OF_RANGE) / u64::from((lines + 1) * source.bits * widening)) as u32;
        let mut found = vec![
            (length.at_most(&stride), format!("{stride} must be at least {length}")),
            (stride.at_most(most), format!("{stride} must be at most {most}, since a tile's offsets have 30 bits")),
        ];
        if unit > 1 {
            found.push(((&stride % unit).equals(0_u32), format!("{stride} must be a multiple of {unit}")));
        }
        found
    }
}

fn check_names(command: &Command) -> Result<()> {
    let names: Vec<_> = command.parameters.iter().map(|parameter| &parameter.name).collect();
    for name in names.iter().copied().chain([&command.name]) {
        require!(
            is_identifier(name),
            Invalid,
            "{name:?} cannot be a name: use a letter, and then at most 199 letters, digits and underscores"
        );
    }
    for (index, parameter) in command.parameters.iter().enumerate() {
        let (name, data_type) = (&parameter.name, parameter.data_type);
        require!(!names[..index].contains(&name) && name != "workspace", Invalid, "the name `{name}` is taken");
        require!(
            !KEYWORDS.split(' ').any(|keyword| keyword == name),
            Invalid,
            "`{name}` cannot be a field's name in C or C++"
        );
        let scalar = parameter.argument_type == ArgumentType::Value && parameter.direction.is_none();
        require!(
            !scalar || matches!(data_type.bits(), 32 | 64) && !matches!(data_type, DataType::Bool32 | DataType::Bool64),
            Invalid,
            "the scalar `{name}` must be a number of 32 or 64 bits, not {data_type}"
        );
    }
    let known = |&(tensor, _): &(Tensor, Expr)| tensor.0 < command.tensors.len();
    let axes = command.tensors.iter().flat_map(|tensor| &tensor.axes);
    let is_size =
        |axis: &Axis| command.parameters.get(axis.0).is_some_and(|size| size.argument_type == ArgumentType::Size);
    require!(
        command.stores.iter().all(known) && axes.into_iter().all(is_size),
        Invalid,
        "a tensor or an axis is another command's"
    );
    Ok(())
}

/// Marks the inputs that a value uses, and checks that it is typed and is this command's.
fn mark<'a>(
    command: &Command,
    value: &'a Expr,
    used: &mut [bool],
    seen: &mut rustc_hash::FxHashSet<&'a Expr>,
) -> Result<()> {
    let foreign = || Error::Invalid("a value is another command's".to_owned());
    match value.kind() {
        Kind::IllTyped(why) => return Err(Error::Invalid(why.to_string())),
        Kind::Input(index) => *used.get_mut(*index).ok_or_else(foreign)? = true,
        Kind::Parameter(index, _) if command.parameter(*index) != *value => return Err(foreign()),
        _ => {}
    }
    value
        .operands()
        .try_for_each(|operand| if seen.insert(operand) { mark(command, operand, used, seen) } else { Ok(()) })
}

fn at_launch(value: &Expr, data_type: DataType, what: &str) -> Result<()> {
    let suits = value.data_type() == data_type && value.evaluation_time() <= EvaluationTime::KernelLaunch;
    require!(suits, Invalid, "{what} must be a {data_type} of scalars and constants, not {value}");
    Ok(())
}
