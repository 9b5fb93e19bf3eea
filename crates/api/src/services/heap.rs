//! The host's part in device `malloc`: the device library manages the heap, and asks for its slabs and large blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::memory::{Allocator, Words};
use crate::{Buffer, Error, MemoryKind};

/// The bytes in which the device library keeps its books. All zeroes is an empty heap.
const STATE_SIZE: usize = 128 << 10;
/// The device library finds a block's slab by rounding its address down to this.
const SLAB_SIZE: u64 = 2 << 20;

/// The heap of one GPU, which all its launches share.
pub struct Heap {
    state: Words,
    blocks: BTreeMap<u64, Buffer>,
}

impl Heap {
    pub fn new(allocator: &Arc<Allocator>) -> Result<Self, Error> {
        Ok(Self { state: Words::new(allocator, STATE_SIZE / 8)?, blocks: BTreeMap::new() })
    }

    pub fn address(&self) -> u64 {
        self.state.address(0)
    }

    /// Frees the block at `address`, or else gives a new one of `size` bytes. Gives 0 if there is no room.
    pub fn serve(&mut self, allocator: &Arc<Allocator>, address: u64, size: u64) -> u64 {
        if address != 0 {
            self.blocks.remove(&address);
            return 0;
        }
        let align = if size == SLAB_SIZE { SLAB_SIZE } else { 1 };
        allocator.allocate(size as usize, align, MemoryKind::Device).map_or(0, |block| {
            let address = block.address() as u64;
            self.blocks.insert(address, block);
            address
        })
    }
}
