//! Code objects and bundles in the program's memory. HIP is told where each starts, but not how long it is.

use std::io::{self, Read, Seek, SeekFrom};

use crate::error::Result;
use crate::pointer::is_readable;

/// Starts the wrapper that the compiler makes for a bundle. A version and a pointer to the bundle follow.
const WRAPPER_MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
/// Starts a wrapper whose code is in an archive outside the program.
const KPACK_MAGIC: u32 = u32::from_le_bytes(*b"HIPK");

/// Reads the program's memory from `start` on, and fails where a plain read would crash.
struct Reader {
    start: usize,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let address = self.start.saturating_add(self.position as usize);
        let size = buffer.len().min(4096 - address % 4096);
        if !is_readable(address, size) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // SAFETY: the bytes were just found to be readable.
        unsafe { std::ptr::copy(address as *const u8, buffer.as_mut_ptr(), size) };
        self.position += size as u64;
        Ok(size)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        Ok(self.position)
    }
}

/// Lends `action` the code object or bundle at `address`.
pub fn with_image<T>(address: usize, action: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    require!(address != 0, InvalidValue, "the image is null");
    let size = wavetank_object::image_size(Reader { start: address, position: 0 });
    let size = size.map_err(|cause| error!(InvalidImage, "{cause}"))? as usize;
    require!(
        is_readable(address, size),
        InvalidImage,
        "truncated: its headers claim {size} bytes, but memory ends sooner"
    );
    // SAFETY: the bytes are readable, and the program lends them for the call.
    action(unsafe { std::slice::from_raw_parts(address as *const u8, size) })
}

/// Lends `action` the bundle that the wrapper at `address` points to.
pub fn with_fat_binary<T>(address: usize, action: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let mut wrapper = [0; 16];
    let read = Reader { start: address, position: 0 }.read_exact(&mut wrapper);
    let wrapper = u128::from_le_bytes(wrapper);
    require!(
        wrapper as u32 != KPACK_MAGIC,
        NotSupported,
        "the device code is in a .kpack archive, which is not supported"
    );
    require!(read.is_ok() && wrapper as u32 == WRAPPER_MAGIC, InvalidImage, "the fat binary's wrapper is damaged");
    with_image((wrapper >> 64) as usize, action)
}
