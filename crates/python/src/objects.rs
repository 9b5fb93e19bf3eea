//! What Python holds by number.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

pub type Handle = u64;
type Object = Arc<dyn Any + Send + Sync>;

/// The last handle that was given out, and the live ones.
static OBJECTS: Mutex<(Handle, BTreeMap<Handle, Object>)> = Mutex::new((0, BTreeMap::new()));

/// Locks a mutex whose contents a panic cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn hold(object: impl Any + Send + Sync) -> Handle {
    let (last, live) = &mut *lock(&OBJECTS);
    *last += 1;
    live.insert(*last, Arc::new(object));
    *last
}

pub fn find<T: Any + Send + Sync>(handle: Handle) -> Result<Arc<T>> {
    let object = lock(&OBJECTS).1.get(&handle).cloned().and_then(|object| object.downcast().ok());
    object.ok_or_else(|| Error::Internal(format!("there is no object {handle}")))
}

pub fn release(handle: Handle) {
    let object = lock(&OBJECTS).1.remove(&handle);
    drop(object);
}
