//! The AQL kernel dispatch packet of the HSA Platform System Architecture specification, section 2.9.6.

/// A request to run a kernel. Kernels read it through their dispatch pointer, so it has the hardware's layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DispatchPacket {
    /// The packet type and its fences. Every dispatch here is fenced on both sides.
    pub header: u16,
    /// The number of dimensions.
    pub setup: u16,
    /// Work-items in a workgroup.
    pub workgroup_size: [u16; 3],
    /// Zero.
    pub reserved0: u16,
    /// Work-items in the grid. A size that is no multiple of the workgroup's leaves the last workgroups partial.
    pub grid_size: [u32; 3],
    /// Bytes of scratch for each work-item, a dynamic stack included.
    pub private_segment_size: u32,
    /// Bytes of LDS for each workgroup, static and dynamic.
    pub group_segment_size: u32,
    /// The address of the kernel descriptor.
    pub kernel_object: u64,
    /// The address of the arguments, inside an allocation. It may be null if the kernel reads none.
    pub kernarg_address: u64,
    /// Zero.
    pub reserved2: u64,
    /// Unused: [`Device::dispatch`](crate::Device::dispatch) returns on completion.
    pub completion_signal: u64,
}

impl DispatchPacket {
    /// The header of a kernel dispatch with the barrier bit and system-scope fences.
    pub const HEADER: u16 = 2 | 1 << 8 | 2 << 9 | 2 << 11;

    /// Workgroups in each dimension, partial ones included.
    pub fn workgroups(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid_size[axis].div_ceil(self.workgroup_size[axis].max(1).into()))
    }
}
