//! Copies. Each call describes its copy as a `hipMemcpy3DParms`.

use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::device::Device;
use crate::runtime::stream::Stream;
use crate::runtime::transfer::Transfer;
use crate::runtime::{capture, module};

export!(
    #[per_thread(hipMemcpy_spt)]
    fn hipMemcpy(to: usize, from: usize, size: usize, kind: u32) {
        copy(Memcpy3D::range(to, from, size, kind), None)
    }

    #[per_thread(hipMemcpyAsync_spt)]
    fn hipMemcpyAsync(to: usize, from: usize, size: usize, kind: u32, stream: Handle) {
        copy(Memcpy3D::range(to, from, size, kind), Some(stream))
    }

    fn hipMemcpyWithStream(to: usize, from: usize, size: usize, kind: u32, stream: Handle) {
        // It waits, unless it is captured.
        submit(Memcpy3D::range(to, from, size, kind), stream, capture::mark(Stream::find(stream)?)?.is_some())
    }

    fn hipMemcpyHtoD(to: usize, from: usize, size: usize) {
        copy(Memcpy3D::range(to, from, size, hipMemcpyHostToDevice), None)
    }

    fn hipMemcpyHtoDAsync(to: usize, from: usize, size: usize, stream: Handle) {
        copy(Memcpy3D::range(to, from, size, hipMemcpyHostToDevice), Some(stream))
    }

    fn hipMemcpyDtoH(to: usize, from: usize, size: usize) {
        copy(Memcpy3D::range(to, from, size, hipMemcpyDeviceToHost), None)
    }

    fn hipMemcpyDtoHAsync(to: usize, from: usize, size: usize, stream: Handle) {
        copy(Memcpy3D::range(to, from, size, hipMemcpyDeviceToHost), Some(stream))
    }

    fn hipMemcpyDtoD(to: usize, from: usize, size: usize) {
        copy(Memcpy3D::range(to, from, size, hipMemcpyDeviceToDevice), None)
    }

    fn hipMemcpyDtoDAsync(to: usize, from: usize, size: usize, stream: Handle) {
        copy(Memcpy3D::range(to, from, size, hipMemcpyDeviceToDevice), Some(stream))
    }

    fn hipMemcpyPeer(to: usize, to_device: i32, from: usize, from_device: i32, size: usize) {
        Device::find(to_device).and(Device::find(from_device))?;
        copy(Memcpy3D::range(to, from, size, hipMemcpyDeviceToDevice), None)
    }

    fn hipMemcpyPeerAsync(to: usize, to_device: i32, from: usize, from_device: i32, size: usize, stream: Handle) {
        Device::find(to_device).and(Device::find(from_device))?;
        copy(Memcpy3D::range(to, from, size, hipMemcpyDeviceToDevice), Some(stream))
    }

    fn hipMemcpy3DPeer(parameters: In<Memcpy3DPeer>) {
        copy(from_peer(parameters.get()?)?, None)
    }

    fn hipMemcpy3DPeerAsync(parameters: In<Memcpy3DPeer>, stream: Handle) {
        copy(from_peer(parameters.get()?)?, Some(stream))
    }

    /// The attributes are hints about where the memory is and when it may be read.
    fn hipMemcpyBatchAsync(
        to: In<usize>,
        from: In<usize>,
        sizes: In<usize>,
        count: usize,
        _attributes: usize,
        _attribute_starts: usize,
        _attribute_count: usize,
        failed: Out<usize>,
        stream: Handle,
    ) {
        require!(count > 0, InvalidValue, "the batch is empty");
        failed.offer(usize::MAX);
        (0..count).try_for_each(|at| {
            let one = Memcpy3D::range(to.at(at).get()?, from.at(at).get()?, sizes.at(at).get()?, hipMemcpyDefault);
            copy(one, Some(stream)).inspect_err(|_| failed.offer(at))
        })
    }

    #[per_thread(hipMemcpy2D_spt)]
    fn hipMemcpy2D(to: usize, to_pitch: usize, from: usize, from_pitch: usize, width: usize, height: usize, kind: u32) {
        copy(Memcpy3D::rows((to, to_pitch), (from, from_pitch), width, height, kind), None)
    }

    #[per_thread(hipMemcpy2DAsync_spt)]
    fn hipMemcpy2DAsync(
        to: usize,
        to_pitch: usize,
        from: usize,
        from_pitch: usize,
        width: usize,
        height: usize,
        kind: u32,
        stream: Handle,
    ) {
        copy(Memcpy3D::rows((to, to_pitch), (from, from_pitch), width, height, kind), Some(stream))
    }

    #[per_thread(hipMemcpy3D_spt)]
    fn hipMemcpy3D(parameters: In<Memcpy3D>) {
        copy(parameters.get()?, None)
    }

    #[per_thread(hipMemcpy3DAsync_spt)]
    fn hipMemcpy3DAsync(parameters: In<Memcpy3D>, stream: Handle) {
        copy(parameters.get()?, Some(stream))
    }

    #[alias(hipDrvMemcpy2DUnaligned)]
    fn hipMemcpyParam2D(parameters: In<DriverMemcpy2D>) {
        copy(from_driver(deepen(parameters.get()?))?, None)
    }

    fn hipMemcpyParam2DAsync(parameters: In<DriverMemcpy2D>, stream: Handle) {
        copy(from_driver(deepen(parameters.get()?))?, Some(stream))
    }

    fn hipDrvMemcpy3D(parameters: In<DriverMemcpy3D>) {
        copy(from_driver(parameters.get()?)?, None)
    }

    fn hipDrvMemcpy3DAsync(parameters: In<DriverMemcpy3D>, stream: Handle) {
        copy(from_driver(parameters.get()?)?, Some(stream))
    }

    #[per_thread(hipMemcpyToSymbol_spt)]
    fn hipMemcpyToSymbol(symbol: usize, from: usize, size: usize, offset: usize, kind: u32) {
        copy(to_symbol(symbol, from, size, offset, kind)?, None)
    }

    #[per_thread(hipMemcpyToSymbolAsync_spt)]
    fn hipMemcpyToSymbolAsync(symbol: usize, from: usize, size: usize, offset: usize, kind: u32, stream: Handle) {
        copy(to_symbol(symbol, from, size, offset, kind)?, Some(stream))
    }

    #[per_thread(hipMemcpyFromSymbol_spt)]
    fn hipMemcpyFromSymbol(to: usize, symbol: usize, size: usize, offset: usize, kind: u32) {
        copy(from_symbol(to, symbol, size, offset, kind)?, None)
    }

    #[per_thread(hipMemcpyFromSymbolAsync_spt)]
    fn hipMemcpyFromSymbolAsync(to: usize, symbol: usize, size: usize, offset: usize, kind: u32, stream: Handle) {
        copy(from_symbol(to, symbol, size, offset, kind)?, Some(stream))
    }
);

/// Copies asynchronously in `stream`, or else synchronously in the default stream.
fn copy(parameters: Memcpy3D, stream: Option<Handle>) -> Result {
    submit(parameters, stream.unwrap_or_default(), stream.is_some())
}

fn submit(parameters: Memcpy3D, stream: Handle, asynchronous: bool) -> Result {
    let stream = Stream::find(stream)?;
    if parameters.extent.is_empty() { Ok(()) } else { Transfer::new(parameters)?.submit(stream, asynchronous) }
}

/// The address of `size` bytes from `offset` on in a variable.
fn within_symbol(symbol: usize, size: usize, offset: usize) -> Result<usize> {
    let variable = module::variable(symbol)?;
    let fits = offset.saturating_add(size) <= variable.size;
    require!(fits, InvalidValue, "{size} bytes from offset {offset} do not fit in a variable of {}", variable.size);
    Ok(variable.address + offset)
}

pub fn to_symbol(symbol: usize, from: usize, size: usize, offset: usize, kind: u32) -> Result<Memcpy3D> {
    let to_host = matches!(kind, hipMemcpyHostToHost | hipMemcpyDeviceToHost);
    require!(
        !to_host,
        InvalidMemcpyDirection,
        "the kind names the host as destination, but a variable is on the device"
    );
    Ok(Memcpy3D::range(within_symbol(symbol, size, offset)?, from, size, kind))
}

pub fn from_symbol(to: usize, symbol: usize, size: usize, offset: usize, kind: u32) -> Result<Memcpy3D> {
    let from_host = matches!(kind, hipMemcpyHostToHost | hipMemcpyHostToDevice);
    require!(!from_host, InvalidMemcpyDirection, "the kind names the host as source, but a variable is on the device");
    Ok(Memcpy3D::range(to, within_symbol(symbol, size, offset)?, size, kind))
}

fn from_peer(Memcpy3DPeer { src, dst, extent }: Memcpy3DPeer) -> Result<Memcpy3D> {
    Device::find(src.device).and(Device::find(dst.device))?;
    let (srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr) =
        (src.array, src.pos, src.ptr, dst.array, dst.pos, dst.ptr);
    Ok(Memcpy3D { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind: hipMemcpyDeviceToDevice })
}

/// The same copy, as one slice.
fn deepen(flat: DriverMemcpy2D) -> DriverMemcpy3D {
    macro_rules! with {
        ($($field:ident)*) => { DriverMemcpy3D { $($field: flat.$field,)* Depth: 1, ..DriverMemcpy3D::default() } };
    }
    with! {
        srcXInBytes srcY srcMemoryType srcHost srcDevice srcPitch WidthInBytes
        dstXInBytes dstY dstMemoryType dstHost dstDevice dstPitch Height
    }
}

pub fn from_driver(copy: DriverMemcpy3D) -> Result<Memcpy3D> {
    let side = |memory_type, host, device, pitch, height| {
        let address = match memory_type {
            hipMemoryTypeHost => host,
            hipMemoryTypeDevice | hipMemoryTypeManaged | hipMemoryTypeUnified => device,
            _ => return Err(error!(InvalidValue, "memory type {memory_type} is not supported")),
        };
        let width = copy.WidthInBytes;
        require!(pitch == 0 || pitch >= width, InvalidValue, "a pitch, {pitch}, is less than the width, {width}");
        // A pitch or a height of 0 means that the rows or the slices are packed.
        let or = |given, packed| if given == 0 { packed } else { given };
        Ok(PitchedPtr::new(address, or(pitch, width), or(height, copy.Height)))
    };
    Ok(Memcpy3D {
        srcPtr: side(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcPitch, copy.srcHeight)?,
        dstPtr: side(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstPitch, copy.dstHeight)?,
        srcPos: Pos { x: copy.srcXInBytes, y: copy.srcY, z: copy.srcZ },
        dstPos: Pos { x: copy.dstXInBytes, y: copy.dstY, z: copy.dstZ },
        extent: Extent { width: copy.WidthInBytes, height: copy.Height, depth: copy.Depth },
        kind: hipMemcpyDefault,
        ..Memcpy3D::default()
    })
}
