//! The run-time compiler's functions, which `libamdhip64.so` exports as well as `libhiprtc.so`.
//!
//! wavetank has no compiler. But this library is preloaded and would hide a real one, so each call is passed on.

use std::ffi::{CStr, CString};

use super::unsupported::refuse;

const SONAMES: [&CStr; 3] = [c"libhiprtc.so.7", c"libhiprtc.so.6", c"libhiprtc.so.5"];

/// Every function takes at most eight integers or pointers, and gives one. C's convention ignores those to spare.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> usize;

/// Finds a function in the `libhiprtc.so` that the program has loaded.
fn find(name: &str) -> Option<Function> {
    let name = CString::new(name).ok()?;
    SONAMES.into_iter().find_map(|soname| {
        // SAFETY: the strings are terminated, the library is never closed, and all its functions fit the type.
        unsafe {
            let library = libc::dlopen(soname.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD).as_mut()?;
            std::mem::transmute::<*mut libc::c_void, Option<Function>>(libc::dlsym(library, name.as_ptr()))
        }
    })
}

macro_rules! forward {
    ($otherwise:expr; $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize) -> usize {
            match find(stringify!($name)) {
                // SAFETY: these are the arguments that the program meant for that function.
                Some(function) => unsafe { function(a, b, c, d, e, f, g, h) },
                None => $otherwise(stringify!($name)),
            }
        }
    )*};
}

forward! {
    |_| c"wavetank has no run-time compiler".as_ptr() as usize;
    hiprtcGetErrorString
}

forward! {
    |name| refuse(name) as usize;
    hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram hiprtcGetBitcode
    hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize hiprtcGetLoweredName hiprtcGetProgramLog
    hiprtcGetProgramLogSize hiprtcLinkAddData hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy
    hiprtcVersion
}
