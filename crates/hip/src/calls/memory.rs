//! Allocating and freeing.

use wavetank_api::MemoryKind::{self, Device, Host, Managed, Registered};

use crate::abi::*;
use crate::error::Result;
use crate::pointer::Out;
use crate::runtime::device::{self, gpu};
use crate::runtime::transfer::MAX_PITCH;
use crate::runtime::{capture, graph_memory, memory};

/// Each row of a pitched allocation starts at a multiple of this.
const PITCH_ALIGNMENT: usize = 256;

export!(
    fn hipMalloc(pointer: Out<usize>, size: usize) {
        allocate(pointer, size, Device, 0)
    }

    fn hipExtMallocWithFlags(pointer: Out<usize>, size: usize, flags: u32) {
        require!(flags <= hipDeviceMallocContiguous, InvalidValue, "bad flags {flags:#x}");
        require!(flags != hipMallocSignalMemory || size == 8, InvalidValue, "a signal has 8 bytes, not {size}");
        allocate(pointer, size, if flags == hipMallocSignalMemory { Host } else { Device }, flags)
    }

    #[alias(hipHostAlloc)]
    #[alias(hipExtHostAlloc)]
    fn hipHostMalloc(pointer: Out<usize>, size: usize, flags: u32) {
        let coherence = hipHostMallocCoherent | hipHostMallocNonCoherent;
        let others = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined | hipHostMallocNumaUser;
        let valid = flags & !(coherence | others) == 0 && flags & coherence != coherence;
        require!(valid, InvalidValue, "bad flags {flags:#x}");
        allocate(pointer, size, Host, flags)
    }

    #[alias(hipMemAllocHost)]
    fn hipMallocHost(pointer: Out<usize>, size: usize) {
        allocate(pointer, size, Host, 0)
    }

    fn hipMallocManaged(pointer: Out<usize>, size: usize, flags: u32) {
        require!(matches!(flags, hipMemAttachGlobal | hipMemAttachHost), InvalidValue, "bad flags {flags:#x}");
        require!(size > 0, InvalidValue, "the size is 0");
        allocate(pointer, size, Managed, flags)
    }

    fn hipMallocPitch(pointer: Out<usize>, pitch: Out<usize>, width: usize, height: usize) {
        allocate_rows(pointer, pitch, width, height)
    }

    fn hipMemAllocPitch(pointer: Out<usize>, pitch: Out<usize>, width: usize, height: usize, element_size: u32) {
        require!(matches!(element_size, 4 | 8 | 16), InvalidValue, "the element size must be 4, 8 or 16");
        require!(width > 0 && height > 0, InvalidValue, "the width or the height is 0");
        allocate_rows(pointer, pitch, width, height)
    }

    fn hipMalloc3D(result: Out<PitchedPtr>, extent: Extent) {
        let (pitch, rows) = (pitch_for(extent.width)?, extent.height.saturating_mul(extent.depth));
        result.set(PitchedPtr { ptr: 0, pitch, xsize: extent.width, ysize: extent.height })?;
        // The pointer is the structure's first field.
        allocate(result.cast(), pitch.saturating_mul(rows), Device, 0)
    }

    /// As on ROCm, either call frees any kind of allocation.
    #[alias(hipHostFree)]
    #[alias(hipFreeHost)]
    fn hipFree(address: usize) {
        if address == 0 { device::check_health() } else { release(address, &[Device, Host, Managed]) }
    }

    fn hipHostRegister(address: usize, size: usize, flags: u32) {
        let known = hipHostRegisterPortable | hipHostRegisterMapped | hipHostRegisterIoMemory | hipHostRegisterReadOnly;
        require!(flags & !known == 0, InvalidValue, "bad flags {flags:#x}");
        capture::forbid_unrepeatable()?;
        memory::register(address, size, flags)
    }

    fn hipHostUnregister(address: usize) {
        require!(address != 0, InvalidValue, "the pointer is null");
        release(address, &[Registered])
            .map_err(|error| error.recode(Status::InvalidValue, Status::HostMemoryNotRegistered))
    }

    fn hipMemGetInfo(free: Out<usize>, total: Out<usize>) {
        free.offer(device::Device::current().free_memory());
        total.offer(gpu().properties().memory_size);
        Ok(())
    }
);

fn allocate(pointer: Out<usize>, size: usize, kind: MemoryKind, flags: u32) -> Result {
    pointer.set(0)?;
    capture::forbid_unrepeatable()?;
    pointer.set(memory::allocate(size, kind, flags)?)
}

fn pitch_for(width: usize) -> Result<usize> {
    require!(width < MAX_PITCH, InvalidValue, "a row has under {MAX_PITCH} bytes, not {width}");
    Ok(width.next_multiple_of(PITCH_ALIGNMENT))
}

fn allocate_rows(pointer: Out<usize>, pitch: Out<usize>, width: usize, height: usize) -> Result {
    pitch.set(pitch_for(width)?)?;
    allocate(pointer, pitch.get()?.saturating_mul(height), Device, 0)
}

/// Releases memory once all queued work is done with it.
fn release(address: usize, kinds: &[MemoryKind]) -> Result {
    capture::forbid_unrepeatable()?;
    if let Some(block) = graph_memory::starting_at(address).filter(|_| kinds.contains(&Device)) {
        block.check_allocated()?;
        device::drain();
        block.free()();
    } else {
        let owned = memory::take(address, kinds)?;
        device::drain();
        drop(owned);
    }
    device::check_health()
}
