//! The library itself: its version, its functions by name, and its errors.

use std::ffi::{CStr, CString, c_char};

use crate::abi::{self, *};
use crate::entry::{self, LAST_ERROR, LAST_RESULT};
use crate::error::Result;
use crate::pointer::{In, Out};
use crate::runtime::{device, stream};
use crate::{CORE_SONAME, fork};

/// HIP 6.2, whose headers the structures are checked against.
const VERSION: i32 = 60_241_134;
/// The flag of `hipGetProcAddress` that asks for the variant with a default stream for each thread.
const PER_THREAD_DEFAULT_STREAM: u64 = 2;

export!(
    fn hipInit(flags: u32) {
        require!(flags == 0, InvalidValue, "the flags must be 0");
        Ok(())
    }

    #[alias(hipDriverGetVersion)]
    fn hipRuntimeGetVersion(version: Out<i32>) {
        version.set(VERSION)
    }

    #[per_thread(hipGetProcAddress_spt)]
    fn hipGetProcAddress(name: In<c_char>, function: Out<usize>, version: i32, flags: u64, status: Out<u32>) {
        get_function(&name.text()?, function, version, flags, status)
    }

    #[per_thread(hipGetDriverEntryPoint_spt)]
    fn hipGetDriverEntryPoint(name: In<c_char>, function: Out<usize>, flags: u64, status: Out<u32>) {
        get_function(&name.text()?, function, VERSION, flags, status)
    }

    fn hipDrvGetErrorName(code: i32, name: Out<*const c_char>) {
        name.set(hipGetErrorName(code))?;
        check_code(code)
    }

    fn hipDrvGetErrorString(code: i32, text: Out<*const c_char>) {
        text.set(hipGetErrorString(code))?;
        check_code(code)
    }

    /// There is no profiler to start or stop.
    #[alias(hipProfilerStop)]
    fn hipProfilerStart() {
        Ok(())
    }
);

fn check_code(code: i32) -> Result {
    abi::describe(code).map(drop).ok_or_else(|| error!(InvalidValue, "{code} is not a hipError_t"))
}

fn get_function(name: &str, function: Out<usize>, version: i32, flags: u64, status: Out<u32>) -> Result {
    // `version` is 600 for HIP 6.0, but some callers pass a whole driver version.
    let revised = (version >= 600).then(|| format!("{name}R0600"));
    let is_per_thread = flags == PER_THREAD_DEFAULT_STREAM || (flags == 0 && stream::default_is_per_thread());
    let per_thread = is_per_thread.then(|| format!("{name}_spt"));
    let address = [revised, per_thread, Some(name.to_owned())].into_iter().flatten().find_map(own_function);
    function.set(address.unwrap_or(0))?;
    status.offer(address.map_or(HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, |_| HIP_GET_PROC_ADDRESS_SUCCESS));
    address.map(drop).ok_or_else(|| error!(InvalidValue, "there is no function named {name}"))
}

fn own_function(name: String) -> Option<usize> {
    // The search goes on into the C library, which must not answer.
    let name = CString::new(name).ok().filter(|name| name.to_string_lossy().contains("hip"))?;
    let soname = CString::new(CORE_SONAME).ok()?;
    // SAFETY: both strings are terminated, and the library is this one, so it stays loaded.
    let address = unsafe {
        let library = libc::dlopen(soname.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        libc::dlsym(library, name.as_ptr())
    };
    (!address.is_null()).then_some(address as usize)
}

fn sticky_or(status: Status) -> Status {
    let sticky = || if fork::is_orphaned() { None } else { device::check_health().err() };
    entry::contain(sticky).map_or(status, |error| error.status)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Status {
    LAST_RESULT.set(Status::Success);
    sticky_or(LAST_ERROR.replace(Status::Success))
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> Status {
    sticky_or(LAST_ERROR.get())
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> Status {
    LAST_ERROR.set(Status::Success);
    sticky_or(LAST_RESULT.replace(Status::Success))
}

fn describe(code: i32) -> (&'static CStr, &'static CStr) {
    abi::describe(code).or(abi::describe(Status::Unknown as i32)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: i32) -> *const c_char {
    describe(code).0.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: i32) -> *const c_char {
    describe(code).1.as_ptr()
}
