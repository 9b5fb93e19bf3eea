//! Code objects in device memory.

use std::sync::Arc;

use wavetank_isa::Target;
use wavetank_object::CodeObject;

use crate::memory::pointer;
use crate::{Allocation, Device, Memory, MemoryError, MemoryKind};

/// Why a code object cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// It was built for another GPU.
    #[error("the code object is for {built_for}, but the device is {device}")]
    WrongTarget {
        /// The code object's target.
        built_for: Target,
        /// The device's.
        device: Target,
    },
    /// It is damaged, or not linked.
    #[error(transparent)]
    Object(#[from] wavetank_object::Error),
    /// There is no room for it.
    #[error(transparent)]
    Memory(#[from] MemoryError),
}

/// A loaded code object. Dropping it unloads it.
pub struct Image {
    code_object: CodeObject,
    allocation: Allocation,
    memory: Arc<Memory>,
}

impl Device {
    /// Copies a code object's segments to device memory, and applies its relocations.
    pub fn load(&self, code_object: &CodeObject) -> Result<Image, LoadError> {
        let (built_for, device) = (code_object.target(), self.config().target);
        if !device.runs(built_for) {
            return Err(LoadError::WrongTarget { built_for, device });
        }
        let allocation = self.memory().allocate(code_object.image_size().max(1), 1, MemoryKind::Code)?;
        let image = Image { code_object: code_object.clone(), allocation, memory: self.memory().clone() };
        // SAFETY: the allocation is that long, and no one else knows of it yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(pointer(allocation.address), allocation.size as usize) };
        code_object.load(bytes, allocation.address)?;
        Ok(image)
    }
}

impl Image {
    /// What was loaded.
    pub fn code_object(&self) -> &CodeObject {
        &self.code_object
    }

    /// The memory that it fills.
    pub fn allocation(&self) -> Allocation {
        self.allocation
    }

    /// Where an ELF address lies in device memory.
    pub fn address(&self, elf_address: u64) -> u64 {
        self.allocation.address.wrapping_add(elf_address)
    }

    /// The ELF address of a device address, if it lies in this image.
    pub fn elf_address(&self, address: u64) -> Option<u64> {
        self.allocation.holds(address, 1).then(|| address - self.allocation.address)
    }

    /// The device address of the symbol with this mangled name.
    pub fn symbol(&self, name: &str) -> Option<u64> {
        self.code_object.symbol(name).map(|symbol| self.address(symbol.address))
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // The caller may have released it by address already.
        self.memory.release(self.allocation.address).ok();
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Image").field("allocation", &self.allocation).finish_non_exhaustive()
    }
}
