//! Pointers that a program passes in.
//!
//! Only C makes an [`In`] or an [`Out`], and HIP's contract is that each is null or valid for what its function
//! documents. That promise is what makes their methods safe to call; null is an error that they report.

use std::ffi::{CStr, c_char};

use crate::error::Result;

/// A pointer to something that the call reads.
#[repr(transparent)]
pub struct In<T>(*const T);

/// A pointer to where the call stores a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

macro_rules! pointers {
    ($($name:ident)*) => {$(
        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> $name<T> {
            pub fn is_null(self) -> bool {
                self.0.is_null()
            }

            /// Element `index` of the array that this points to. Null stays null.
            pub fn at(self, index: usize) -> Self {
                if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
            }

            pub fn cast<U>(self) -> $name<U> {
                $name(self.0.cast())
            }

            pub fn get(self) -> Result<T> {
                require!(!self.is_null(), InvalidValue, "a pointer that it must read is null");
                // SAFETY: by the caller's promise; see the module's comment.
                Ok(unsafe { self.0.read_unaligned() })
            }
        }
    )*};
}

pointers!(In Out);

impl<T> In<T> {
    /// A pointer that is only handed to the program.
    pub fn to_program(address: usize) -> Self {
        Self(address as *const T)
    }

    pub fn list(self, count: usize) -> Result<Vec<T>> {
        (0..count).map(|index| self.at(index).get()).collect()
    }
}

impl In<u8> {
    pub fn copy_to(self, bytes: &mut [u8]) -> Result {
        require!(!self.is_null() || bytes.is_empty(), InvalidValue, "a pointer to an argument is null");
        // SAFETY: by the caller's promise, and `bytes` is ours, so they do not overlap.
        unsafe { self.0.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }
}

impl In<c_char> {
    /// The C string that this points to.
    pub fn bytes(self) -> Result<Vec<u8>> {
        require!(!self.is_null(), InvalidValue, "a string is null");
        // SAFETY: by the caller's promise.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }

    /// Like [`bytes`](Self::bytes), for a string that must not be empty.
    pub fn name(self) -> Result<Vec<u8>> {
        require!(self.get().is_ok_and(|first| first != 0), InvalidValue, "the name is null or empty");
        self.bytes()
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.name()?).into_owned())
    }
}

impl<T> Out<T> {
    /// Fails if null, for calls that must know before they do anything.
    pub fn check(self) -> Result<Self> {
        require!(!self.is_null(), InvalidValue, "the pointer for the result is null");
        Ok(self)
    }

    pub fn set(self, value: T) -> Result {
        self.check()?.offer(value);
        Ok(())
    }

    /// Stores a result that the program may decline by passing null.
    pub fn offer(self, value: T) {
        if !self.is_null() {
            // SAFETY: by the caller's promise; see the module's comment.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

impl Out<u8> {
    pub fn set_bytes(self, bytes: &[u8]) -> Result {
        // SAFETY: by the caller's promise, and `bytes` is ours, so they do not overlap.
        unsafe { self.check()?.0.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// Stores as much of `text` as fits in `capacity` bytes with its terminator.
    pub fn set_text(self, capacity: i32, text: &str) -> Result {
        require!(capacity > 0, InvalidValue, "the buffer's length is {capacity}");
        let bytes = text.bytes().take(capacity as usize - 1).chain([0]);
        bytes.enumerate().try_for_each(|(index, byte)| self.at(index).set(byte))
    }
}

const PAGE: usize = 4096;

/// Whether every page of a range of the host's memory can be read.
pub fn is_readable(address: usize, size: usize) -> bool {
    let Some(end) = address.checked_add(size) else { return false };
    let batch = libc::UIO_MAXIOV as usize * PAGE;
    (address / PAGE * PAGE..end).step_by(batch).all(|start| probe((start..end).step_by(PAGE).take(batch / PAGE)))
}

/// Whether the first and the last byte of a range can be read. It catches most wild pointers, at a fixed cost.
pub fn ends_are_readable(address: usize, size: usize) -> bool {
    address.checked_add(size.saturating_sub(1)).is_some_and(|last| probe([address, last].into_iter()))
}

/// Whether the first and the last byte of a readable range can be written.
pub fn ends_are_writable(address: usize, size: usize) -> bool {
    [address, address.wrapping_add(size.saturating_sub(1))].into_iter().all(|byte| {
        let (nobody, or_zero) = (0_u32, libc::FUTEX_OP(libc::FUTEX_OP_OR, 0, libc::FUTEX_OP_CMP_LT, 0));
        let operation = libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the kernel checks the address, and ORs zero into its dword atomically, which changes nothing.
        let woken = unsafe { libc::syscall(libc::SYS_futex, &raw const nobody, operation, 0, 0, byte & !3, or_zero) };
        woken >= 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
    })
}

/// Has the kernel read a byte at each address, so that a bad one is an error rather than a signal.
fn probe(addresses: impl Iterator<Item = usize>) -> bool {
    let remote: Vec<_> = addresses.map(|address| libc::iovec { iov_base: address as *mut _, iov_len: 1 }).collect();
    let mut bytes = vec![0u8; remote.len()];
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    // SAFETY: the kernel writes only to `bytes`, and checks the other addresses.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, remote.as_ptr(), remote.len() as _, 0) };
    match usize::try_from(read) {
        Ok(count) => count == bytes.len(),
        // Where a sandbox forbids the call, the program gets the benefit of the doubt.
        Err(_) => std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probes_notice_a_page_that_cannot_be_read() {
        let (protection, flags) = (libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a fresh mapping, of which only the middle page is changed.
        let start = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 3 * PAGE, protection, flags, -1, 0);
            assert_eq!(libc::mprotect(start.byte_add(PAGE), PAGE, libc::PROT_NONE), 0);
            start as usize
        };
        assert!(is_readable(start + 1, PAGE - 1));
        assert!(!is_readable(start + 1, PAGE));
        assert!(!is_readable(start, 3 * PAGE));
        assert!(!is_readable(start, usize::MAX));
        assert!(ends_are_readable(start, PAGE));
        assert!(!ends_are_readable(start, PAGE + 1));
        assert!(!ends_are_readable(8, 1));
    }
}
