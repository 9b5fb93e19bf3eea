//! Handles, and what is set on them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use crate::abi::{Callback, DataCallback, HandleId, IsaCallback, Result, Status, TraceCallback};
use crate::chunks::Chunks;
use crate::parse::{Input, parse};
use crate::source::{ClientText, LoadedCode};

/// A call holds its handle by an `Arc`, so destroying one that is in use is safe.
static HANDLES: Mutex<BTreeMap<u64, Arc<Handle>>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
pub struct Handle {
    /// Parses hold this throughout, so once a setter returns, the callback that it replaced is no longer in use.
    settings: RwLock<Settings>,
    pub chunks: Chunks,
}

#[derive(Default)]
pub struct Settings {
    pub isa: Option<Callback<IsaCallback>>,
    pub data: Option<Callback<DataCallback>>,
    pub code: LoadedCode,
}

fn handles() -> MutexGuard<'static, BTreeMap<u64, Arc<Handle>>> {
    HANDLES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Handle {
    pub fn create() -> HandleId {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        handles().insert(id, Arc::default());
        HandleId(id)
    }

    pub fn find(HandleId(id): HandleId) -> Result<Arc<Self>> {
        handles().get(&id).cloned().ok_or(Status::INVALID_ARGUMENT)
    }

    pub fn destroy(HandleId(id): HandleId) -> Result {
        handles().remove(&id).map(drop).ok_or(Status::INVALID_ARGUMENT)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Settings) -> T) -> T {
        change(&mut self.settings.write().unwrap_or_else(PoisonError::into_inner))
    }

    /// `trace` is not asked for if a data callback is set.
    pub fn parse<'a>(&self, trace: impl FnOnce() -> Result<&'a [u8]>, records: Callback<TraceCallback>) -> Result {
        let settings = self.settings.read().unwrap_or_else(PoisonError::into_inner);
        let input = match settings.data {
            Some(callback) => Input::FromClient(callback),
            None => Input::One(trace()?),
        };
        match settings.isa {
            Some(callback) => parse(input, ClientText::new(callback), records),
            None => parse(input, &settings.code, records),
        }
    }
}
