//! Copies and fills. Each is a box of rows; a plain range is a box of one row.

use std::sync::Arc;

use wavetank_api::MemoryKind;

use super::command::Command;
use super::device::{Device, gpu};
use super::scheduler::{Job, Point};
use super::stream::{self, Stream};
use super::{capture, checking, memory, virtual_memory};
use crate::abi::*;
use crate::error::Result;
use crate::pointer;

/// The device's `memPitch`.
pub const MAX_PITCH: usize = i32::MAX as usize;
/// The largest asynchronous copy from pageable memory that is staged. A larger one makes the host wait.
const MAX_STAGED: usize = 1 << 20;
/// From this size, zeroing gives pages back. Below it, the faults that follow would cost more than it saves.
const MIN_DISCARDED: usize = 256 << 20;
const HUGE_PAGE: usize = 2 << 20;

/// Where the rows of a box are.
#[derive(Clone, Copy)]
struct Rows {
    start: usize,
    pitch: usize,
    slice: usize,
    /// From the first byte to just past the last.
    span: usize,
}

impl Rows {
    fn new(role: &str, pointer: PitchedPtr, position: Pos, extent: Extent) -> Result<Self> {
        let (PitchedPtr { ptr, pitch, ysize, .. }, Extent { width, height, depth }) = (pointer, extent);
        require!(ptr != 0, InvalidValue, "{role} is null");
        require!(pitch >= width, InvalidPitchValue, "the pitch of {role}, {pitch}, is less than the width, {width}");
        require!(pitch <= MAX_PITCH || pitch == width, InvalidValue, "the pitch of {role} is over {MAX_PITCH}");
        require!(position.x <= pitch - width, InvalidValue, "each row of {role} runs past its pitch, {pitch}");
        let fits = depth <= 1 || position.y.saturating_add(height) <= ysize;
        require!(fits, InvalidValue, "each slice of {role} runs past its height, {ysize}");
        let slice = pitch.saturating_mul(ysize);
        // Saturation leaves a range that no allocation holds.
        let offset = |x: usize, y: usize, z: usize| {
            x.saturating_add(y.saturating_mul(pitch)).saturating_add(z.saturating_mul(slice))
        };
        let start = ptr.saturating_add(offset(position.x, position.y, position.z));
        Ok(Self { start, pitch, slice, span: offset(width, height.saturating_sub(1), depth.saturating_sub(1)) })
    }

    fn starts(self, extent: Extent) -> impl Iterator<Item = usize> {
        let slice = move |z| (0..extent.height).map(move |y| self.start + z * self.slice + y * self.pitch);
        (0..extent.depth).flat_map(slice)
    }
}

impl Extent {
    pub fn row(width: usize) -> Self {
        Self { width, height: 1, depth: 1 }
    }

    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }
}

impl PitchedPtr {
    pub fn new(ptr: usize, pitch: usize, ysize: usize) -> Self {
        Self { ptr, pitch, xsize: pitch, ysize }
    }
}

impl Memcpy3D {
    pub fn rows(to: (usize, usize), from: (usize, usize), width: usize, height: usize, kind: u32) -> Self {
        let [dstPtr, srcPtr] = [to, from].map(|(address, pitch)| PitchedPtr::new(address, pitch, height));
        Self { dstPtr, srcPtr, extent: Extent { width, height, depth: 1 }, kind, ..Self::default() }
    }

    pub fn range(to: usize, from: usize, size: usize, kind: u32) -> Self {
        Self::rows((to, size), (from, size), size, 1, kind)
    }
}

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side {
    role: &'static str,
    rows: Rows,
    /// `None` for the host's pageable memory.
    kind: Option<MemoryKind>,
    /// Whose memory it is, unless the host's.
    device: Option<Device>,
    /// `HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS`.
    synchronous: bool,
}

impl Side {
    fn new(role: &'static str, pointer: PitchedPtr, position: Pos, extent: Extent) -> Result<Self> {
        let rows = Rows::new(role, pointer, position, extent)?;
        // The box must lie in the allocation that the pointer names, wherever its position leads.
        let reach = (rows.start - pointer.ptr).saturating_add(rows.span);
        let allocation = memory::locate(role, pointer.ptr, reach)?;
        let kind = allocation.map(|allocation| allocation.kind);
        let on_device = allocation.filter(|allocation| allocation.kind == MemoryKind::Device);
        let notes = on_device.map(|allocation| memory::with_notes(&allocation, |notes| *notes));
        let (device, synchronous) = (notes.map(|notes| notes.device), notes.is_some_and(|notes| notes.sync_memops));
        let Rows { start, span, .. } = rows;
        if kind.is_none() && !extent.is_empty() && !pointer::ends_are_readable(start, span) {
            return Err(match gpu().freed_allocation(start) {
                Some(_) => memory::foreign(role, start),
                None => error!(InvalidValue, "{role}, {span} bytes at {start:#x}, is neither device nor host memory"),
            });
        }
        Ok(Self { role, rows, kind, device, synchronous })
    }

    /// Fails if the memory was freed after the copy was described.
    fn check_alive(self) -> Result {
        self.kind.map_or(Ok(()), |_| memory::check_alive(self.role, self.rows.start, self.rows.span))
    }
}

/// The program's own memory may be constant.
fn check_writable(Rows { start, span, .. }: Rows, kind: Option<MemoryKind>) -> Result {
    let is_own = span > 0 && matches!(kind, None | Some(MemoryKind::Registered));
    require!(
        !is_own || pointer::ends_are_writable(start, span),
        InvalidValue,
        "the destination, {start:#x}, is read-only"
    );
    Ok(())
}

pub struct Transfer {
    pub parameters: Memcpy3D,
    /// How the program described it, if in the driver's style.
    pub driver: Option<Box<DriverMemcpy3D>>,
    to: Side,
    from: Side,
    /// What the source held, if the program may have changed it since.
    staged: Option<Vec<u8>>,
}

impl Transfer {
    pub fn new(parameters: Memcpy3D) -> Result<Self> {
        let Memcpy3D { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind } = parameters;
        require!(srcArray == 0 && dstArray == 0, InvalidValue, "arrays are not supported");
        let known = kind <= hipMemcpyDefault || kind == hipMemcpyDeviceToDeviceNoCU;
        require!(known, InvalidMemcpyDirection, "{kind} is not a hipMemcpyKind");
        let to = Side::new("the destination", dstPtr, dstPos, extent)?;
        let from = Side::new("the source", srcPtr, srcPos, extent)?;
        check_writable(to.rows, to.kind)?;
        // ROCm goes by the pointers rather than by `kind`, unless it knows neither of them.
        if to.kind.is_none() && from.kind.is_none() && !matches!(kind, hipMemcpyHostToHost | hipMemcpyDefault) {
            let side = if kind == hipMemcpyDeviceToHost { from } else { to };
            return Err(memory::foreign(side.role, side.rows.start));
        }
        Ok(Self { parameters, driver: None, to, from, staged: None })
    }

    /// Queues the copy. It waits where HIP does: for pageable memory, within the host, and unless both sides are on one device.
    pub fn submit(mut self, stream: Stream, asynchronous: bool) -> Result {
        let Rows { start, span, .. } = self.from.rows;
        if capture::mark(stream)?.is_none() {
            // An asynchronous copy may be what a kernel on the destination's device is waiting for.
            let devices = [self.from.device, self.to.device.filter(|_| !asynchronous)].into_iter().flatten();
            let earlier =
                devices.filter(|&device| device != stream.device).flat_map(|device| Stream::null(device).backlog());
            earlier.for_each(|point| _ = stream.enqueue(Job::barrier(point)));
        }
        let is_hosts = |kind| matches!(kind, None | Some(MemoryKind::Host | MemoryKind::Registered));
        let wait = match (self.to.kind, self.from.kind) {
            _ if [self.to.device, self.from.device] == [Some(stream.device); 2] => {
                !asynchronous && self.to.synchronous && self.from.synchronous
            }
            _ if !asynchronous => true,
            (to, from) if is_hosts(to) && is_hosts(from) => true,
            (Some(_), None) if span <= MAX_STAGED && capture::mark(stream)?.is_none() => {
                // SAFETY: the program passed this range to be read.
                self.staged = Some(unsafe { std::slice::from_raw_parts(start as *const u8, span) }.to_vec());
                false
            }
            (to, from) => to.is_none() || from.is_none(),
        };
        submit(stream, Command::Copy(Arc::new(self)), asynchronous, wait)
    }

    pub fn is_onto_itself(&self) -> bool {
        self.to.rows.start == self.from.rows.start
    }

    /// Whether the destination, and the source, are the host's pageable memory.
    pub fn pageable_sides(&self) -> [bool; 2] {
        [self.to.kind.is_none(), self.from.kind.is_none()]
    }

    pub fn run(&self) -> Result {
        self.to.check_alive()?;
        self.from.check_alive()?;
        let start = self.staged.as_ref().map_or(self.from.rows.start, |bytes| bytes.as_ptr() as usize);
        let extent = self.parameters.extent;
        for (to, from) in self.to.rows.starts(extent).zip(Rows { start, ..self.from.rows }.starts(extent)) {
            // SAFETY: each row is in a live allocation, or in host memory that the program lent for this copy.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, extent.width) };
            checking::transfer(to, Some(from), extent.width);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Fill {
    rows: Rows,
    /// Its width is in bytes.
    extent: Extent,
    element_size: usize,
    value: u64,
    kind: MemoryKind,
    /// Whether its pages read as zero once they are given back. Those of virtual memory do not.
    is_private: bool,
}

impl Fill {
    pub fn new(to: PitchedPtr, extent: Extent, element_size: usize, value: u64) -> Result<Self> {
        let rows = Rows::new("the destination", to, Pos::default(), extent)
            .map_err(|error| error.recode(Status::InvalidPitchValue, Status::InvalidValue))?;
        let kind = memory::expect("the destination", rows.start, rows.span)?.kind;
        check_writable(rows, Some(kind))?;
        let is_private = kind == MemoryKind::Device && virtual_memory::device_at(rows.start).is_none();
        Ok(Self { rows, extent, element_size, value, kind, is_private })
    }

    pub fn from_parameters(parameters: MemsetParams) -> Result<Self> {
        let MemsetParams { dst, elementSize, height, pitch, value, width } = parameters;
        require!(matches!(elementSize, 1 | 2 | 4), InvalidValue, "the element size is {elementSize}, not 1, 2 or 4");
        let extent = Extent { width: width.saturating_mul(elementSize as usize), height, depth: 1 };
        require!(!extent.is_empty(), InvalidValue, "the width or the height is 0");
        let pitch = if height == 1 { pitch.max(extent.width) } else { pitch };
        Self::new(PitchedPtr::new(dst, pitch, height), extent, elementSize as usize, value.into())
    }

    pub fn parameters(&self) -> MemsetParams {
        MemsetParams {
            dst: self.rows.start,
            elementSize: self.element_size as u32,
            height: self.extent.height,
            pitch: self.rows.pitch,
            value: self.value as u32,
            width: self.extent.width / self.element_size,
        }
    }

    /// Queues the fill. Even `hipMemset` waits only if the host can see the memory.
    pub fn submit(self, stream: Stream, asynchronous: bool) -> Result {
        submit(stream, Command::Fill(self), asynchronous, !asynchronous && self.kind != MemoryKind::Device)
    }

    pub fn run(&self) -> Result {
        memory::check_alive("the destination", self.rows.start, self.rows.span)?;
        let (pattern, width) = (&self.value.to_le_bytes()[..self.element_size], self.extent.width);
        for start in self.rows.starts(self.extent) {
            // SAFETY: the row is in a live allocation, which the program has set aside for this fill.
            let row = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, width) };
            checking::transfer(start, None, width);
            match *pattern {
                _ if self.value == 0 && width >= MIN_DISCARDED && self.is_private => discard(row),
                [byte] => row.fill(byte),
                [a, b] => row.as_chunks_mut().0.fill([a, b]),
                [a, b, c, d] => row.as_chunks_mut().0.fill([a, b, c, d]),
                _ => row.as_chunks_mut().0.fill(self.value.to_le_bytes()),
            }
        }
        Ok(())
    }
}

/// Zeroes device memory by giving its pages back, so that clearing a huge allocation does not make it resident.
fn discard(bytes: &mut [u8]) {
    let (head, rest) = bytes.split_at_mut(bytes.as_ptr().align_offset(HUGE_PAGE));
    let (pages, tail) = rest.split_at_mut(rest.len() / HUGE_PAGE * HUGE_PAGE);
    head.fill(0);
    tail.fill(0);
    // SAFETY: device memory is a private anonymous mapping, so these whole pages just read as zero afterwards.
    if unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_DONTNEED) } != 0 {
        pages.fill(0);
    }
}

fn submit(stream: Stream, command: Command, asynchronous: bool, wait: bool) -> Result {
    if !asynchronous {
        capture::forbid_on(stream)?;
    }
    let point = stream.submit(command)?;
    // Programs take the calls without `Async` for finished, and ROCm seldom shows them otherwise.
    point.filter(|_| !asynchronous).into_iter().for_each(Point::count_as_seen);
    point.filter(|_| wait).map_or(Ok(()), stream::finish)
}
