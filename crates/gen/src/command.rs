//! What a kernel computes: operations on tensors, apart from any tuning.

use crate::expression::Kind;
use crate::names::named;
use crate::{DataDirection, DataType, Expr, MemoryType, PointerType};

named! {
    /// Which part of a tensor, or of a scalar, a parameter is.
    ArgumentType {
        /// A tensor's address, or a scalar's value.
        Value,
        /// The size of an axis.
        Size,
        /// The elements from one column of a matrix to the next.
        Stride,
    }

    /// How a factor of a contraction is scaled.
    ScaleMode {
        /// It is not.
        None,
        /// By one scale.
        SingleScale,
        /// By a tensor of scales, one for each block along K.
        Separate,
        /// By a byte before each block of its own data. Its stride still counts elements of data.
        Inline,
    }

    /// Where a sequence of random numbers starts.
    SeedMode {
        /// At the seed, so every work-item draws the same sequence.
        Default,
        /// At the seed plus the work-item's index in the grid.
        PerThread,
    }
}

/// An axis of a [`Command`], whose size is given at launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Axis(pub(crate) usize);

/// A tensor of a [`Command`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tensor(pub(crate) usize);

/// Something that is given at launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in [`Arguments`](crate::Arguments) and in the launch header.
    pub name: String,
    /// What it is.
    pub argument_type: ArgumentType,
    /// Its type, or that of the elements that it points to.
    pub data_type: DataType,
    /// What the kernel does with the memory, if it is an address.
    pub direction: Option<DataDirection>,
}

impl Parameter {
    /// [`PointerType::PointerGlobal`] for an address, and else [`PointerType::Value`].
    pub fn pointer_type(&self) -> PointerType {
        if self.direction.is_some() { PointerType::PointerGlobal } else { PointerType::Value }
    }
}

/// A matrix as a factor of a contraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Factor {
    pub(crate) tensor: Tensor,
    pub(crate) mode: ScaleMode,
    pub(crate) scales: Tensor,
    pub(crate) block: u32,
}

impl From<Tensor> for Factor {
    fn from(tensor: Tensor) -> Self {
        Self { tensor, mode: ScaleMode::None, scales: tensor, block: 32 }
    }
}

impl Tensor {
    /// This matrix, with each `block` of elements along K scaled. `scales` comes from [`Command::scales`]; for
    /// [`ScaleMode::Inline`] only its type counts.
    pub fn scaled(self, mode: ScaleMode, scales: Self, block: u32) -> Factor {
        Factor { tensor: self, mode, scales, block }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TensorInfo {
    pub data_type: DataType,
    /// The contiguous one first.
    pub axes: Vec<Axis>,
    /// The indices of its parameters.
    pub address: usize,
    pub stride: Option<usize>,
}

/// A value that differs from element to element.
#[derive(Clone, Debug)]
pub(crate) enum Input {
    /// A tensor's element, or zero unless a condition holds.
    Load(Tensor, Expr),
    Contraction([Factor; 2]),
    Random(Expr, SeedMode),
    Index(Axis),
}

/// What a kernel computes: for each element of its results, expressions of tensors, scalars and at most one contraction.
///
/// Names become those of symbols and C fields, so each is a letter followed by letters, digits and underscores. Mistakes
/// are reported when a kernel is generated.
#[derive(Clone, Debug)]
pub struct Command {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) tensors: Vec<TensorInfo>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) stores: Vec<(Tensor, Expr)>,
    pub(crate) assertions: Vec<(Expr, String)>,
}

impl Command {
    /// The largest size or stride, so that a sum of two fits a signed register.
    pub const MAX_SIZE: u32 = (1 << 30) - 1;

    /// An empty command for a kernel called `name`.
    pub fn new(name: &str) -> Self {
        let (parameters, tensors, inputs, stores, assertions) = Default::default();
        Self { name: name.to_owned(), parameters, tensors, inputs, stores, assertions }
    }

    /// Adds an axis, whose size is the parameter `name`.
    pub fn axis(&mut self, name: &str) -> Axis {
        Axis(self.add_parameter(name, ArgumentType::Size, DataType::UInt32, None))
    }

    /// Adds a tensor with up to two axes, the contiguous one first. Its address is the parameter `name`, and a matrix's
    /// stride is `ld` followed by that name. With no axis it is one number in device memory, which can only be loaded.
    pub fn tensor(&mut self, name: &str, data_type: DataType, axes: &[Axis]) -> Tensor {
        let stride = (axes.len() > 1)
            .then(|| self.add_parameter(&format!("ld{name}"), ArgumentType::Stride, DataType::UInt32, None));
        let address = self.add_parameter(name, ArgumentType::Value, data_type, Some(DataDirection::ReadOnly));
        self.tensors.push(TensorInfo { data_type, axes: axes.to_vec(), address, stride });
        Tensor(self.tensors.len() - 1)
    }

    /// Adds a tensor of scales, which is packed and ordered as the matrix that it [scales](Tensor::scaled).
    pub fn scales(&mut self, name: &str, data_type: DataType) -> Tensor {
        self.tensor(name, data_type, &[])
    }

    /// Adds a scalar parameter of 32 or 64 bits.
    pub fn scalar(&mut self, name: &str, data_type: DataType) -> Expr {
        let index = self.add_parameter(name, ArgumentType::Value, data_type, None);
        self.parameter(index)
    }

    /// The size of an axis, as a `UInt32`.
    pub fn size(&self, axis: Axis) -> Expr {
        self.parameter(axis.0)
    }

    /// The element's index along an axis, as a `UInt32`.
    pub fn index(&mut self, axis: Axis) -> Expr {
        self.input(Input::Index(axis), DataType::UInt32)
    }

    /// A tensor's element. It is repeated along any axis that the tensor lacks.
    pub fn load(&mut self, tensor: Tensor) -> Expr {
        self.load_if(tensor, true)
    }

    /// A tensor's element if a condition on scalars holds. Otherwise it is zero, and the tensor need not exist.
    pub fn load_if(&mut self, tensor: Tensor, condition: impl Into<Expr>) -> Expr {
        let data_type = self.tensors.get(tensor.0).map_or(DataType::None, |tensor| tensor.data_type);
        self.input(Input::Load(tensor, condition.into()), data_type)
    }

    /// The sum, in `Float`, of the products of two matrices along the axis that they share.
    pub fn contract(&mut self, a: impl Into<Factor>, b: impl Into<Factor>) -> Expr {
        self.input(Input::Contraction([a.into(), b.into()]), DataType::Float)
    }

    /// A random `UInt32`: each work-item draws one for each of its elements. The numbers depend on the tuning.
    pub fn random(&mut self, seed: impl Into<Expr>, mode: SeedMode) -> Expr {
        self.input(Input::Random(seed.into().convert(DataType::UInt32), mode), DataType::UInt32)
    }

    /// Stores a value in each element of a tensor, converted to its type. All results have the same axes. A tensor may
    /// be both loaded and stored; the loads see its old elements.
    pub fn store(&mut self, tensor: Tensor, value: impl Into<Expr>) {
        let data_type = self.tensors.get(tensor.0).map_or(DataType::None, |tensor| tensor.data_type);
        self.stores.push((tensor, value.into().convert(data_type)));
    }

    /// Asserts a condition for each element. [`Tuning::assertions`](crate::Tuning::assertions) says what a failure does.
    pub fn assert(&mut self, condition: impl Into<Expr>, message: &str) {
        self.assertions.push((condition.into().and(true), message.to_owned()));
    }

    /// Where a value of this command starts: a tensor's elements in `Global`, a constant as a `Literal`, and what is
    /// computed in a `VGPR`.
    pub fn memory_type(&self, value: &Expr) -> MemoryType {
        match value.kind() {
            Kind::Constant(_) => MemoryType::Literal,
            Kind::Parameter(..) => MemoryType::Global,
            Kind::Input(index) if matches!(self.inputs.get(*index), Some(Input::Load(..))) => MemoryType::Global,
            Kind::IllTyped(_) => MemoryType::None,
            _ => MemoryType::VGPR,
        }
    }

    pub(crate) fn parameter(&self, index: usize) -> Expr {
        let Some(parameter) = self.parameters.get(index) else { return Expr::bits(0, DataType::None) };
        let kind = Kind::Parameter(index, parameter.name.as_str().into());
        match parameter {
            Parameter { direction: Some(_), .. } => Expr::leaf(kind, DataType::UInt64),
            Parameter { argument_type: ArgumentType::Value, .. } => Expr::leaf(kind, parameter.data_type),
            _ => Expr::index(kind, Self::MAX_SIZE),
        }
    }

    pub(crate) fn add_parameter(
        &mut self,
        name: &str,
        argument_type: ArgumentType,
        data_type: DataType,
        direction: Option<DataDirection>,
    ) -> usize {
        self.parameters.push(Parameter { name: name.to_owned(), argument_type, data_type, direction });
        self.parameters.len() - 1
    }

    pub(crate) fn name_of(&self, tensor: Tensor) -> &str {
        &self.parameters[self.tensors[tensor.0].address].name
    }

    fn input(&mut self, input: Input, data_type: DataType) -> Expr {
        self.inputs.push(input);
        Expr::leaf(Kind::Input(self.inputs.len() - 1), data_type)
    }
}
