//! GEMM as `rocroller-gemm` has it: D = alpha·A·B + beta·C on column-major matrices, from a [`Solution`].
//!
//! ```
//! use wavetank_gen::gemm::Solution;
//!
//! let mut solution = Solution::default();
//! for (key, value) in [("arch", "gfx950"), ("type_A", "fp4"), ("type_B", "fp8"), ("trans_A", "T"), ("wgts", "64x64x128")] {
//!     solution.set(key, value)?;
//! }
//! assert!(solution.generate()?.kernel.assembly().contains("v_mfma_f32_16x16x128_f8f6f4"));
//! # Ok::<(), wavetank_gen::Error>(())
//! ```

mod keys;
mod yaml;

use crate::error::{Result, require};
use crate::names::named;
use crate::{Command, DataType, Error, Kernel, MemoryType, PointerType, Route, ScaleMode, Target, Tensor, Tuning};
pub use keys::{KEYS, Key, type_name};
pub use yaml::{Entry, read_yaml};

named! {
    /// How a factor or its scales reach the lanes.
    LoadPath {
        /// Each lane loads its own operands, through a descriptor.
        BufferToVGPR,
        /// Wide loads through a descriptor, and then LDS.
        BufferToLDSViaVGPR,
        /// Straight into LDS.
        BufferToLDS,
        /// As `BufferToVGPR`, by global instructions.
        GlobalToVGPR,
        /// As `BufferToLDSViaVGPR`, by global instructions.
        GlobalToLDSViaVGPR,
        /// Into LDS by gfx1250's tensor data mover.
        TDMToLDS,
    }

    /// How D leaves the lanes.
    StorePath {
        /// As the sums lie, through a descriptor.
        VGPRToGlobalMemoryWithBuffer,
        /// The same, by global instructions in whole tiles.
        VGPRToGlobalMemoryWithGlobal,
        /// Regrouped through LDS, and then through a descriptor.
        VGPRToGlobalMemoryViaLDSWithBuffer,
        /// The same, by global instructions in whole tiles.
        VGPRToGlobalMemoryViaLDSWithGlobal,
    }
}

impl LoadPath {
    fn route(self) -> Route {
        let (memory, pointer) = match self {
            Self::BufferToVGPR => (MemoryType::WAVE, PointerType::Buffer),
            Self::BufferToLDSViaVGPR => (MemoryType::WAVE_LDS, PointerType::Buffer),
            Self::BufferToLDS => (MemoryType::WAVE_Direct2LDS, PointerType::Buffer),
            Self::GlobalToVGPR => (MemoryType::WAVE_FROM_GLOBAL, PointerType::PointerGlobal),
            Self::GlobalToLDSViaVGPR => (MemoryType::WAVE_LDS, PointerType::PointerGlobal),
            Self::TDMToLDS => (MemoryType::WAVE_Direct2LDS, PointerType::TDM),
        };
        Route { memory, pointer, padding: None }
    }

    /// The path that the generator chose.
    fn of(route: Route) -> Self {
        let same = |path: &&Self| path.route() == Route { padding: None, ..route };
        Self::ALL.iter().find(same).copied().unwrap_or(Self::BufferToLDSViaVGPR)
    }
}

impl StorePath {
    fn route(self) -> Route {
        let memory = if self.name().contains("ViaLDS") { MemoryType::WAVE_SPLIT } else { MemoryType::WAVE };
        let pointer = if self.name().ends_with("Global") { PointerType::PointerGlobal } else { PointerType::Buffer };
        Route { memory, pointer, padding: None }
    }
}

/// What a [`Solution`] says of A, or of B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// The type of its elements.
    pub data_type: DataType,
    /// Whether memory holds its transpose.
    pub transposed: bool,
    /// How it is scaled.
    pub scale_mode: ScaleMode,
    /// The type of its scales.
    pub scale_type: DataType,
    /// Its path.
    pub load: Option<LoadPath>,
    /// That of its scales.
    pub scale_load: Option<LoadPath>,
    /// As [`Route::padding`].
    pub padding: Option<(u32, u32)>,
}

/// A GEMM's types and tuning. What is `None` is chosen to suit the target and the types.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Solution {
    /// The prefix of the kernel's name, and of all that its header defines.
    pub name: String,
    /// The target; without one, gfx942.
    pub architecture: Option<Target>,
    /// A and B.
    pub operands: [Operand; 2],
    /// The types of C and D.
    pub result_types: [DataType; 2],
    /// The elements along K that share a scale.
    pub scale_block: u32,
    /// D's path.
    pub store: Option<StorePath>,
    /// Whether `beta·C` is the product inside the epilogue's FMA, and `alpha·A·B` the one that is rounded first.
    pub beta_in_fma: bool,
    /// The work-items along M, which is a multiple of a wave, and the waves along N.
    pub workgroup_size: [Option<u32>; 2],
    /// `Some(false)` overrides [`Tuning::prefetch`].
    pub prefetch: Option<bool>,
    /// The rest. Its routes and its waves are replaced by what the fields above say.
    pub tuning: Tuning,
    /// Settings that make one only together: the mapping's axis and count, and whether and how chiplets are remapped.
    mapping: [Option<u32>; 2],
    remap: (Option<bool>, Option<u32>),
}

impl Default for Solution {
    fn default() -> Self {
        let operand = Operand {
            data_type: DataType::Float,
            transposed: false,
            scale_mode: ScaleMode::None,
            scale_type: DataType::E8M0,
            load: None,
            scale_load: None,
            padding: None,
        };
        Self {
            name: "gemm".to_owned(),
            architecture: None,
            operands: [operand; 2],
            result_types: [DataType::Float; 2],
            scale_block: 32,
            store: None,
            beta_in_fma: true,
            workgroup_size: [None; 2],
            prefetch: None,
            tuning: Tuning::default(),
            mapping: [None; 2],
            remap: (None, None),
        }
    }
}

/// A generated GEMM. Its parameters are `m n k lda ldb ldc ldd alpha beta a b c scale_a scale_b d workspace`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gemm {
    /// Its solution, with nothing left open.
    pub solution: Solution,
    /// Its kernel.
    pub kernel: Kernel,
}

impl Solution {
    /// Its target.
    pub fn target(&self) -> Result<Target> {
        self.architecture.map_or_else(|| "gfx942".parse().map_err(|error| Error::Invalid(format!("{error}"))), Ok)
    }

    /// Its command, and that command's A, B, their scales and D. As in BLAS, C is not read if beta is zero.
    fn command(&self) -> (Command, [Tensor; 5]) {
        let [a, b] =
            self.operands.map(|operand| (type_name(operand.data_type), if operand.transposed { 't' } else { 'n' }));
        let mut command = Command::new(&format!("{}_{}_{}_{}{}", self.name, a.0, b.0, a.1, b.1));
        let [m, n, k] = ["m", "n", "k"].map(|name| command.axis(name));
        let mut matrix = |name, data_type, [rows, columns]: [_; 2], transposed| {
            command.tensor(name, data_type, &if transposed { [columns, rows] } else { [rows, columns] })
        };
        let [own_a, own_b] = self.operands;
        let (a, b) = (
            matrix("a", own_a.data_type, [m, k], own_a.transposed),
            matrix("b", own_b.data_type, [k, n], own_b.transposed),
        );
        let [c, d] = [("c", 0), ("d", 1)].map(|(name, index)| matrix(name, self.result_types[index], [m, n], false));
        let (scale_a, scale_b) =
            (command.scales("scale_a", own_a.scale_type), command.scales("scale_b", own_b.scale_type));
        let [alpha, beta] = ["alpha", "beta"].map(|name| command.scalar(name, DataType::Float));
        let block = self.scale_block;
        let product =
            command.contract(a.scaled(own_a.scale_mode, scale_a, block), b.scaled(own_b.scale_mode, scale_b, block));
        let addend = command.load_if(c, !beta.equals(0.0_f32));
        command.assert(product.equals(&product), "A·B is not NaN");
        command.store(
            d,
            if self.beta_in_fma {
                beta.multiply_add(addend, alpha * product)
            } else {
                alpha.multiply_add(product, beta * addend)
            },
        );
        (command, [a, b, scale_a, scale_b, d])
    }

    /// Generates its kernel.
    pub fn generate(&self) -> Result<Gemm> {
        let (target, (command, [a, b, scale_a, scale_b, d])) = (self.target()?, self.command());
        let (lanes, [x, y]) = (target.processor.default_wave_size().lanes(), self.workgroup_size);
        if let Some(x) = x {
            let nearest = ((x.min(1024) + lanes / 2) / lanes).max(1) * lanes;
            require!(
                x == nearest,
                Limit,
                "workgroup_size_x is up to 1024 in whole waves of {lanes}, not {x}; the nearest is {nearest}"
            );
        }
        let mut tuning = Tuning { waves: [x.map(|x| x / lanes), y], routes: Default::default(), ..self.tuning.clone() };
        tuning.prefetch = if self.prefetch == Some(false) { Some(0) } else { tuning.prefetch };
        if let [Some(axis), count] = self.mapping {
            tuning.workgroup_mapping = Some((axis, count.unwrap_or(8)));
        }
        if let (Some(remaps), count) = self.remap {
            tuning.chiplets = remaps.then(|| count.unwrap_or(8));
        }
        let route = |path: Option<LoadPath>| path.map_or(MemoryType::None.into(), LoadPath::route);
        for (operand, (data, scales)) in self.operands.iter().zip([(a, scale_a), (b, scale_b)]) {
            tuning
                .route(data, Route { padding: operand.padding, ..route(operand.load) })
                .route(scales, route(operand.scale_load));
        }
        tuning.routes.extend(self.store.map(|path| (d, path.route())));
        let kernel = crate::generate(&command, target, &tuning)?;

        let (tuning, mut solution) = (kernel.tuning(), self.clone());
        for (operand, (data, scales)) in solution.operands.iter_mut().zip([(a, scale_a), (b, scale_b)]) {
            operand.load = Some(LoadPath::of(tuning.route_of(data)));
            let unused = tuning.route_of(scales).memory == MemoryType::None;
            operand.scale_load =
                Some(if unused { LoadPath::BufferToVGPR } else { LoadPath::of(tuning.route_of(scales)) });
        }
        solution.store.get_or_insert(StorePath::VGPRToGlobalMemoryWithBuffer);
        solution.workgroup_size = [tuning.waves[0].map(|waves| waves * lanes), tuning.waves[1]];
        (solution.architecture, solution.prefetch) = (Some(target), Some(tuning.prefetch != Some(0)));
        solution.tuning = Tuning { routes: Default::default(), waves: [None; 2], ..tuning.clone() };
        Ok(Gemm { solution, kernel })
    }
}
