//! The opaque handles that programs hold. They are numbers that are never reused, so a stale one is always noticed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::abi::Status;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);

    /// A handle greater than all before it.
    pub fn fresh() -> Self {
        // Like pointers, they are aligned and clear of the small numbers that HIP gives a meaning.
        static NEXT: AtomicUsize = AtomicUsize::new(0x10000);
        Self(NEXT.fetch_add(16, Ordering::Relaxed))
    }

    /// The error for using this handle as a `what`, which it is not.
    pub fn is_no(self, what: &str, status: Status) -> Error {
        let cause = match self {
            Self::NULL => format!("the {what} is null"),
            _ => format!("{what} {self} does not exist: it was destroyed, or never created"),
        };
        Error { status, cause: Some(cause) }
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Locks a mutex. A panic ends the process, so poison means nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The live objects of one kind.
pub struct Table<T> {
    what: &'static str,
    /// The code for a handle that is not here.
    invalid: Status,
    entries: Mutex<BTreeMap<Handle, T>>,
}

impl<T> Table<T> {
    pub const fn new(what: &'static str, invalid: Status) -> Self {
        Self { what, invalid, entries: Mutex::new(BTreeMap::new()) }
    }

    pub fn add(&self, value: T) -> Handle {
        let handle = Handle::fresh();
        self.all().insert(handle, value);
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<T>
    where
        T: Clone,
    {
        self.with(handle, |value| Ok(value.clone()))
    }

    pub fn with<R>(&self, handle: Handle, action: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        action(self.all().get_mut(&handle).ok_or_else(|| handle.is_no(self.what, self.invalid))?)
    }

    pub fn remove(&self, handle: Handle) -> Result<T> {
        self.all().remove(&handle).ok_or_else(|| handle.is_no(self.what, self.invalid))
    }

    pub fn all(&self) -> MutexGuard<'_, BTreeMap<Handle, T>> {
        lock(&self.entries)
    }
}
