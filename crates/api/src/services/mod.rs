//! What the runtime does for a running kernel: its arguments' memory, printf, malloc and grid synchronisation.

mod format;
mod heap;
mod hostcall;
mod printf;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use wavetank_emu::{Accuracy, Config, Host};
use wavetank_isa::Generation;
use wavetank_object::CodeObject;

use self::heap::Heap;
use self::hostcall::Hostcall;
use self::printf::{Messages, PrintfBuffer};
use crate::memory::{Allocator, Words};
use crate::shape::volume;
use crate::{Control, Error, Output, Shape};

/// The most waves that a compute unit, or a host thread, has resident.
const RESIDENT_WAVES: usize = 80;

const SERVICE_PRINTF: u32 = 2;
const SERVICE_DEVICE_MEMORY: u32 = 3;

/// Locks data that no panic can leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives what is in `slot`, making it first if need be.
fn provide<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    let value = slot.take().map_or_else(make, Ok)?;
    Ok(slot.insert(value))
}

/// The services of one GPU.
pub(crate) struct Services {
    allocator: Arc<Allocator>,
    output: Box<dyn Output>,
    /// How many waves of one launch can be in a hostcall at once.
    waves: usize,
    perf_map: bool,
    heap: Mutex<Option<Heap>>,
    idle: Mutex<Vec<Workspace>>,
    generation: Generation,
    /// The approximate instructions that have been reported.
    approximated: Mutex<HashSet<&'static str>>,
}

/// The memory that one launch at a time uses. Mapping it costs more than a small launch, so it is kept.
#[derive(Default)]
struct Workspace {
    kernarg: Option<Words>,
    grid_sync: Option<Words>,
    hostcall: Option<Hostcall>,
    printf: Option<PrintfBuffer>,
}

impl Services {
    pub fn new(config: &Config, allocator: Arc<Allocator>, output: Box<dyn Output>, perf_map: bool) -> Self {
        let waves = RESIDENT_WAVES * (config.compute_units.get() as usize + config.threads.get());
        let generation = config.target.processor.generation();
        Self {
            allocator,
            output,
            waves,
            perf_map,
            heap: Mutex::default(),
            idle: Mutex::default(),
            generation,
            approximated: Mutex::default(),
        }
    }

    pub fn open<'a>(&'a self, control: &'a Control, kernel: &'a str) -> Session<'a> {
        let workspace = lock(&self.idle).pop().unwrap_or_default();
        let (messages, unknown_service) = Default::default();
        Session { services: self, control, kernel, workspace, messages, unknown_service }
    }
}

/// One grid's place among several that synchronise with each other.
#[derive(Clone, Debug)]
pub(crate) struct GridPlace {
    /// The two counters that they share.
    pub barrier: Arc<Words>,
    pub index: usize,
    /// The work-items of each grid.
    pub sizes: Vec<u64>,
}

/// The services during one launch. The methods that give an address are for its arguments.
pub(crate) struct Session<'a> {
    services: &'a Services,
    control: &'a Control,
    kernel: &'a str,
    workspace: Workspace,
    messages: Mutex<Messages>,
    unknown_service: OnceLock<u32>,
}

impl Session<'_> {
    pub fn kernarg(&mut self, bytes: &[u8]) -> Result<u64, Error> {
        // Wide scalar loads may read past the last argument.
        let count = (bytes.len() + 256).next_multiple_of(4096) / 8;
        self.workspace.kernarg.take_if(|words| words.len() < count);
        let words = provide(&mut self.workspace.kernarg, || Words::new(&self.services.allocator, count))?;
        for (word, bytes) in words.iter().zip(bytes.chunks(8)) {
            word.store(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), Relaxed);
        }
        Ok(words.address(0))
    }

    /// The device library's `mg_info`.
    pub fn grid_sync(&mut self, shape: &Shape, place: Option<&GridPlace>) -> Result<u64, Error> {
        let alone = [volume(shape.grid_size)];
        let (barrier, index, sizes) =
            place.map_or((0, 0, &alone[..]), |place| (place.barrier.address(0), place.index, &place.sizes));
        let (before, all) = (sizes[..index].iter().sum(), sizes.iter().sum());
        // The zero is the two counters of the grid's own barrier.
        let info = [barrier, (sizes.len() as u64) << 32 | index as u64, before, all, 0, shape.workgroup_count()];
        let words = provide(&mut self.workspace.grid_sync, || Words::new(&self.services.allocator, info.len()))?;
        words.iter().zip(info).for_each(|(word, value)| word.store(value, Relaxed));
        Ok(words.address(0))
    }

    pub fn hostcall_buffer(&mut self) -> Result<u64, Error> {
        let Services { allocator, waves, .. } = self.services;
        provide(&mut self.workspace.hostcall, || Hostcall::new(allocator, *waves)).map(Hostcall::address)
    }

    pub fn printf_buffer(&mut self) -> Result<u64, Error> {
        provide(&mut self.workspace.printf, || PrintfBuffer::new(&self.services.allocator)).map(PrintfBuffer::address)
    }

    pub fn heap(&mut self) -> Result<u64, Error> {
        provide(&mut lock(&self.services.heap), || Heap::new(&self.services.allocator)).map(Heap::address)
    }

    /// Prints what the kernel buffered. Fails, saying what the kernel did, if it asked for an unknown service.
    pub fn close(self, object: &CodeObject, finished: bool) -> Result<(), String> {
        let output = &*self.services.output;
        let buffered = self.workspace.printf.as_ref().is_some_and(|buffer| buffer.drain(object, output));
        if buffered || lock(&self.messages).any_begun() {
            output.flush();
        }
        // Waves that did not finish may still hold packets.
        if finished {
            lock(&self.services.idle).push(self.workspace);
        }
        self.unknown_service
            .get()
            .map_or(Ok(()), |id| Err(format!("uses hostcall service {id}, which is not modelled")))
    }
}

impl Host for Session<'_> {
    fn approximated(&self, mnemonic: &'static str) {
        let Services { output, generation, approximated, .. } = self.services;
        if let Accuracy::Approximate(bound) = Accuracy::of(mnemonic, *generation)
            && lock(approximated).insert(mnemonic)
        {
            output.approximated(mnemonic, bound);
        }
    }

    fn compiled(&self, pc: u64, addresses: Range<u64>) {
        if self.services.perf_map {
            // `perf` looks nowhere else. Without the line it shows bare addresses, which is no reason to stop.
            let map = File::options().append(true).create(true).open(format!("/tmp/perf-{}.map", std::process::id()));
            let line =
                format!("{:x} {:x} {} [{pc:#x}]\n", addresses.start, addresses.end - addresses.start, self.kernel);
            let _ = map.and_then(|mut map| map.write_all(line.as_bytes()));
        }
    }

    fn interrupt(&self) {
        let Some(hostcall) = &self.workspace.hostcall else { return };
        // The lock also keeps the lines of one wave together.
        let mut messages = lock(&self.messages);
        hostcall.serve(|service, request| match service {
            SERVICE_PRINTF => messages.receive(request, &*self.services.output),
            SERVICE_DEVICE_MEMORY => {
                let mut heap = lock(&self.services.heap);
                heap.as_mut().map_or(0, |heap| heap.serve(&self.services.allocator, request[0], request[1]))
            }
            _ => {
                self.unknown_service.get_or_init(|| service);
                self.control.cancel();
                0
            }
        });
    }
}
