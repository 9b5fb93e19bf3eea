//! Fills.

use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::runtime::stream::Stream;
use crate::runtime::transfer::Fill;

export!(
    #[per_thread(hipMemset_spt)]
    fn hipMemset(to: usize, value: i32, size: usize) {
        fill_range(to, value as u8, size, None)
    }

    #[per_thread(hipMemsetAsync_spt)]
    fn hipMemsetAsync(to: usize, value: i32, size: usize, stream: Handle) {
        fill_range(to, value as u8, size, Some(stream))
    }

    fn hipMemsetD8(to: usize, value: u8, count: usize) {
        fill_range(to, value, count, None)
    }

    fn hipMemsetD8Async(to: usize, value: u8, count: usize, stream: Handle) {
        fill_range(to, value, count, Some(stream))
    }

    fn hipMemsetD16(to: usize, value: u16, count: usize) {
        fill_range(to, value, count, None)
    }

    fn hipMemsetD16Async(to: usize, value: u16, count: usize, stream: Handle) {
        fill_range(to, value, count, Some(stream))
    }

    fn hipMemsetD32(to: usize, value: u32, count: usize) {
        fill_range(to, value, count, None)
    }

    fn hipMemsetD32Async(to: usize, value: u32, count: usize, stream: Handle) {
        fill_range(to, value, count, Some(stream))
    }

    #[per_thread(hipMemset2D_spt)]
    fn hipMemset2D(to: usize, pitch: usize, value: i32, width: usize, height: usize) {
        fill(PitchedPtr::new(to, pitch, height), value as u8, Extent { width, height, depth: 1 }, None)
    }

    #[per_thread(hipMemset2DAsync_spt)]
    fn hipMemset2DAsync(to: usize, pitch: usize, value: i32, width: usize, height: usize, stream: Handle) {
        fill(PitchedPtr::new(to, pitch, height), value as u8, Extent { width, height, depth: 1 }, Some(stream))
    }

    #[per_thread(hipMemset3D_spt)]
    fn hipMemset3D(to: PitchedPtr, value: i32, extent: Extent) {
        fill(to, value as u8, extent, None)
    }

    #[per_thread(hipMemset3DAsync_spt)]
    fn hipMemset3DAsync(to: PitchedPtr, value: i32, extent: Extent, stream: Handle) {
        fill(to, value as u8, extent, Some(stream))
    }
);

/// Exports the two-dimensional fills of each size of element. As on ROCm, their width counts bytes.
macro_rules! rows {
    ($($name:ident $asynchronous:ident: $type:ty;)*) => {
        export!($(
            fn $name(to: usize, pitch: usize, value: $type, width: usize, height: usize) {
                fill(PitchedPtr::new(to, pitch, height), value, Extent { width, height, depth: 1 }, None)
            }

            fn $asynchronous(to: usize, pitch: usize, value: $type, width: usize, height: usize, stream: Handle) {
                fill(PitchedPtr::new(to, pitch, height), value, Extent { width, height, depth: 1 }, Some(stream))
            }
        )*);
    };
}

rows! {
    hipMemsetD2D8 hipMemsetD2D8Async: u8;
    hipMemsetD2D16 hipMemsetD2D16Async: u16;
    hipMemsetD2D32 hipMemsetD2D32Async: u32;
}

fn fill_range<T: Into<u64>>(to: usize, value: T, count: usize, stream: Option<Handle>) -> Result {
    let size = count.saturating_mul(size_of::<T>());
    fill(PitchedPtr::new(to, size, 1), value, Extent::row(size), stream)
}

/// Fills asynchronously in `stream`, or else in the default stream.
fn fill<T: Into<u64>>(to: PitchedPtr, value: T, extent: Extent, stream: Option<Handle>) -> Result {
    let (asynchronous, stream) = (stream.is_some(), Stream::find(stream.unwrap_or_default())?);
    if extent.is_empty() {
        return Ok(());
    }
    Fill::new(to, extent, size_of::<T>(), value.into())?.submit(stream, asynchronous)
}
