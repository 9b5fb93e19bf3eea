//! The work that a stream runs and a graph stores.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use super::event::Event;
use super::graph_memory::GraphBlock;
use super::launch::KernelCall;
use super::memory::Block;
use super::scheduler::{Job, Point};
use super::stream::Stream;
use super::transfer::{Fill, Transfer};
use super::{device, memory};
use crate::abi::*;
use crate::console;
use crate::error::Result;

#[derive(Clone)]
pub enum Command {
    Kernel(Arc<KernelCall>),
    Copy(Arc<Transfer>),
    Fill(Fill),
    Host(HostFunction, usize),
    Record(Arc<Event>),
    Wait(Arc<Event>),
    WaitValue(ValueWait),
    Allocate(Arc<GraphBlock>),
    Free(Arc<GraphBlock>),
    /// Memory from outside the graph, which is freed when the last copy of this command is gone.
    Release(Arc<Block>),
    Empty,
}

impl Command {
    pub fn host(parameters: HostNodeParams) -> Result<Self> {
        let function = parameters.r#fn.ok_or_else(|| error!(InvalidValue, "the host function is null"))?;
        Ok(Self::Host(function, parameters.userData))
    }

    pub fn enqueue(self, stream: Stream) -> Point {
        stream.enqueue(match self {
            Self::Kernel(call) => unless_broken(move || call.run()),
            Self::Copy(transfer) => unless_broken(move || transfer.run()),
            Self::Fill(fill) => unless_broken(move || fill.run()),
            Self::WaitValue(wait) => {
                super::checking::lose_order();
                unless_broken(move || wait.run())
            }
            Self::Host(function, data) => Job::callback(move || {
                if device::check_health().is_ok() {
                    function(data);
                }
            }),
            Self::Record(event) => return event.enqueue_record(stream),
            Self::Wait(event) => return event.enqueue_wait(stream),
            Self::Allocate(block) => block.allocate(),
            Self::Free(block) => Job::new(block.free()),
            Self::Release(_) | Self::Empty => Job::new(move || drop(self)),
        })
    }

    /// The command as it is when it takes the place of `old` in a node, whose attributes stay.
    pub fn replacing(self, old: &Self) -> Result<Self> {
        match (self, old) {
            (Self::Kernel(new), Self::Kernel(old)) => new.with_attributes(old.attributes).map(Self::Kernel),
            (Self::Copy(new), _) if new.is_onto_itself() => Err(error!(InvalidValue, "the source is the destination")),
            (new, _) => Ok(new),
        }
    }

    /// Its `hipGraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Kernel(_) => hipGraphNodeTypeKernel,
            Self::Copy(_) => hipGraphNodeTypeMemcpy,
            Self::Fill(_) => hipGraphNodeTypeMemset,
            Self::Host(..) | Self::WaitValue(_) => hipGraphNodeTypeHost,
            Self::Record(_) => hipGraphNodeTypeEventRecord,
            Self::Wait(_) => hipGraphNodeTypeWaitEvent,
            Self::Allocate(_) => hipGraphNodeTypeMemAlloc,
            Self::Free(_) | Self::Release(_) => hipGraphNodeTypeMemFree,
            Self::Empty => hipGraphNodeTypeEmpty,
        }
    }
}

/// A job that is dropped after a sticky error, and whose own failure is one.
fn unless_broken(work: impl FnOnce() -> Result + Send + 'static) -> Job {
    Job::new(move || {
        if let Err(error) = device::check_health().and_then(|()| work()) {
            error.cause.into_iter().for_each(|cause| console::warn(format!("queued work failed: {cause}")));
            device::set_sticky_error(error.status);
        }
    })
}

/// What `hipStreamWaitValue32` or `hipStreamWaitValue64` waits for.
#[derive(Clone, Copy)]
pub struct ValueWait {
    pub address: usize,
    /// 4 or 8 bytes.
    pub size: usize,
    pub value: u64,
    pub mask: u64,
    pub comparison: u32,
}

impl ValueWait {
    pub fn is_met(&self) -> Result<bool> {
        let Self { address, size, value, mask, comparison } = *self;
        require!(address.is_multiple_of(size), InvalidValue, "{address:#x} is not aligned to {size} bytes");
        memory::expect("the value", address, size)?;
        // SAFETY: the address is aligned, and within an allocation.
        let current = unsafe {
            match size {
                4 => AtomicU32::from_ptr(address as *mut u32).load(Ordering::Acquire).into(),
                _ => AtomicU64::from_ptr(address as *mut u64).load(Ordering::Acquire),
            }
        };
        match comparison {
            hipStreamWaitValueGte => Ok(current & mask >= value),
            hipStreamWaitValueEq => Ok(current & mask == value),
            hipStreamWaitValueAnd => Ok(current & mask & value != 0),
            hipStreamWaitValueNor => Ok(!(current | value) & mask != 0),
            _ => Err(error!(InvalidValue, "{comparison} is not a comparison")),
        }
    }

    fn run(&self) -> Result {
        while !self.is_met()? {
            device::check_health()?;
            std::thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    }
}
