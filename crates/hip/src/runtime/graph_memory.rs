//! Memory that graphs allocate. Its address is fixed when its node is made, but kernels can use it only from the run of
//! that node until it is freed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};

use wavetank_api::settings::MAX_DEVICES;
use wavetank_api::{Buffer, MemoryKind};

use super::device::{Charge, Device, gpu};
use super::pool::Gauge;
use super::scheduler::Job;
use crate::abi::*;
use crate::error::Result;
use crate::handle::lock;
use crate::pointer::In;

static BLOCKS: Mutex<BTreeMap<usize, Weak<GraphBlock>>> = Mutex::new(BTreeMap::new());
/// The blocks that are allocated, in the order of the program's calls. They outlive their graphs.
static ALLOCATED: Mutex<BTreeMap<usize, Allocated>> = Mutex::new(BTreeMap::new());
/// What graphs have allocated on each device.
pub static USED: Mutex<[Gauge; MAX_DEVICES]> = Mutex::new([Gauge { current: 0, high: 0 }; MAX_DEVICES]);

type Allocated = (Arc<GraphBlock>, Option<Charge>);

pub struct GraphBlock {
    pub buffer: Buffer,
    pub device: Device,
    pub access: Vec<MemAccessDesc>,
    pub has_free_node: AtomicBool,
}

impl GraphBlock {
    pub fn new(size: usize, device: Device, access: Vec<MemAccessDesc>) -> Result<Arc<Self>> {
        let buffer = gpu().allocate(size, MemoryKind::Device)?;
        buffer.suspend();
        let block = Arc::new(Self { buffer, device, access, has_free_node: AtomicBool::new(false) });
        lock(&BLOCKS).insert(block.buffer.address(), Arc::downgrade(&block));
        Ok(block)
    }

    pub fn parameters(&self) -> MemAllocNodeParams {
        let location = self.device.location();
        MemAllocNodeParams {
            poolProps: MemPoolProps { allocType: hipMemAllocationTypePinned, location, ..MemPoolProps::default() },
            accessDescs: In::to_program(if self.access.is_empty() { 0 } else { self.access.as_ptr() as usize }),
            accessDescCount: self.access.len(),
            bytesize: self.buffer.size(),
            dptr: self.buffer.address(),
        }
    }

    pub fn is_allocated(&self) -> bool {
        lock(&ALLOCATED).contains_key(&self.buffer.address())
    }

    pub fn check_allocated(&self) -> Result {
        require!(self.is_allocated(), InvalidValue, "{} is a graph's, and is not allocated", self.buffer.allocation());
        Ok(())
    }

    /// Counts it as allocated, and gives the job that lets kernels have it.
    pub fn allocate(self: Arc<Self>) -> Job {
        let size = self.buffer.size();
        // Its pages exist already, so a full device does not stop the graph.
        let entry = (Arc::clone(&self), self.device.charge(size).ok());
        if lock(&ALLOCATED).insert(self.buffer.address(), entry).is_none() {
            lock(&USED)[self.device.index()].add(size);
        }
        Job::new(move || self.buffer.resume())
    }

    /// Counts it as free, and gives what takes it from kernels.
    pub fn free(self: Arc<Self>) -> impl FnOnce() + Send {
        if lock(&ALLOCATED).remove(&self.buffer.address()).is_some() {
            lock(&USED)[self.device.index()].current -= self.buffer.size();
        }
        move || self.buffer.suspend()
    }
}

impl Drop for GraphBlock {
    fn drop(&mut self) {
        lock(&BLOCKS).remove(&self.buffer.address());
    }
}

/// The block that holds the byte at `address`.
pub fn find(address: usize) -> Option<Arc<GraphBlock>> {
    let block = lock(&BLOCKS).range(..=address).next_back()?.1.upgrade()?;
    (address - block.buffer.address() < block.buffer.size()).then_some(block)
}

pub fn starting_at(address: usize) -> Option<Arc<GraphBlock>> {
    find(address).filter(|block| block.buffer.address() == address)
}
