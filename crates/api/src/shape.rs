//! The size of a launch.

use std::fmt;

/// The size of a launch, and what each part of it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// The work-items of the grid, in each dimension.
    pub grid_size: [u64; 3],
    /// The work-items of a workgroup, in each dimension.
    pub workgroup_size: [u32; 3],
    /// The bytes of LDS that each workgroup gets beyond what the kernel declares.
    pub dynamic_lds: usize,
    /// The bytes of stack that each work-item gets, if the kernel recurses or calls through pointers.
    pub stack: u32,
    /// Whether all workgroups are resident together, so that they can use `grid.sync()`.
    pub cooperative: bool,
}

impl Shape {
    /// HIP's default for `hipLimitStackSize`.
    pub const DEFAULT_STACK: u32 = 1024;
    /// HIP's maximum for `hipLimitStackSize`.
    pub const MAX_STACK: u32 = (128 << 10) - 16;

    /// A grid of whole workgroups.
    pub fn new(workgroups: [u32; 3], workgroup_size: [u32; 3]) -> Self {
        let grid_size = std::array::from_fn(|axis| u64::from(workgroups[axis]) * u64::from(workgroup_size[axis]));
        Self { grid_size, ..Self::of_work_items([0; 3], workgroup_size) }
    }

    /// A grid that is counted in work-items, so that its last workgroups may be partial.
    pub fn of_work_items(grid_size: [u32; 3], workgroup_size: [u32; 3]) -> Self {
        let grid_size = grid_size.map(u64::from);
        Self { grid_size, workgroup_size, dynamic_lds: 0, stack: Self::DEFAULT_STACK, cooperative: false }
    }

    /// Sets [`dynamic_lds`](Self::dynamic_lds).
    pub fn with_dynamic_lds(self, dynamic_lds: usize) -> Self {
        Self { dynamic_lds, ..self }
    }

    /// Sets [`stack`](Self::stack).
    pub fn with_stack(self, stack: u32) -> Self {
        Self { stack, ..self }
    }

    /// Sets [`cooperative`](Self::cooperative).
    pub fn cooperatively(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// The workgroups in each dimension, partial ones included.
    pub fn workgroups(&self) -> [u32; 3] {
        let count = |axis: usize| self.grid_size[axis].div_ceil(self.workgroup_size[axis].max(1).into());
        std::array::from_fn(|axis| count(axis).try_into().unwrap_or(u32::MAX))
    }

    /// The workgroups in all.
    pub fn workgroup_count(&self) -> u64 {
        volume(self.workgroups())
    }
}

/// Such as "(4, 1, 1) workgroups of (64, 1, 1) work-items".
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} workgroups of {} work-items", Triple(self.workgroups()), Triple(self.workgroup_size))
    }
}

/// The product of three sizes, or `u64::MAX` if it is more.
pub(crate) fn volume(sizes: [impl Into<u64>; 3]) -> u64 {
    sizes.into_iter().fold(1, |product, size| product.saturating_mul(size.into()))
}

/// Prints as `(x, y, z)`.
pub(crate) struct Triple(pub [u32; 3]);

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x}, {y}, {z})")
    }
}
