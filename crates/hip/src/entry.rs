//! What happens around every exported function: errors become codes, and no panic reaches C.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavetank_api::settings::LogLevel;

use crate::abi::{self, Status};
use crate::error::Result;
use crate::{console, fork};

thread_local! {
    /// The latest error that the program has not fetched.
    pub static LAST_ERROR: Cell<Status> = const { Cell::new(Status::Success) };
    /// The result of the latest call.
    pub static LAST_RESULT: Cell<Status> = const { Cell::new(Status::Success) };
}

/// Exports functions that return `hipError_t`. Each body gives a [`Result`].
///
/// `#[alias(name)]` exports it under a second name. `#[per_thread(name)]` exports the variant in which the default
/// stream is the calling thread's own.
macro_rules! export {
    ($(
        $(#[doc = $doc:literal])* $(#[alias($alias:ident)])* $(#[per_thread($spt:ident)])?
        fn $name:ident $parameters:tt $body:block
    )*) => {$(
        export!(@function $name $parameters $body);
        $(export!(@alias $alias $name $parameters);)*
        $(export!(@per_thread $spt $name $parameters);)?
    )*};
    (@function $name:ident ($($parameter:ident: $type:ty),* $(,)?) $body:block) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> $crate::abi::Status {
            $crate::entry::call(stringify!($name), &mut || $body)
        }
    };
    (@alias $alias:ident $name:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        #[unsafe(no_mangle)]
        extern "C" fn $alias($($parameter: $type),*) -> $crate::abi::Status {
            $name($($parameter),*)
        }
    };
    (@per_thread $spt:ident $name:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        #[unsafe(no_mangle)]
        extern "C" fn $spt($($parameter: $type),*) -> $crate::abi::Status {
            $crate::runtime::stream::with_per_thread_default(|| $name($($parameter),*))
        }
    };
}

/// Runs the body of the exported function `name`.
pub fn call(name: &str, body: &mut dyn FnMut() -> Result) -> Status {
    let status = contain(|| {
        let result = if fork::is_orphaned() { refuse_child(name) } else { body() };
        let status = result.as_ref().map_or_else(|error| error.status, |()| Status::Success);
        let code = || abi::describe(status as i32).map(|(code, _)| code.to_string_lossy()).unwrap_or_default();
        match result.err().and_then(|error| error.cause) {
            Some(cause) => console::warn(format!("{name}: {cause} ({})", code())),
            None if console::shows(LogLevel::Debug) => console::say(format_args!("{name}: {}", code())),
            None => {}
        }
        status
    });
    LAST_RESULT.set(status);
    if !matches!(status, Status::Success | Status::NotReady) {
        LAST_ERROR.set(status);
    }
    status
}

/// Waiting would never end. The compiler's own calls, which a child makes as it exits, are let go in silence.
fn refuse_child(name: &str) -> Result {
    require!(name.starts_with("__hip"), NotInitialized, "this process was forked after its parent had used the device");
    Ok(())
}

/// Runs `work`. If it panics the runtime's state is in doubt, so the process ends.
pub fn contain<T>(work: impl FnOnce() -> T) -> T {
    let _inside = fork::Inside::enter();
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| console::fail("internal error; please report it".into()))
}
