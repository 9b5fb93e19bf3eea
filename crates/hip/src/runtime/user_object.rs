//! User objects: things of the program's that are destroyed when neither it nor any graph refers to them.

use crate::abi::{HostFunction, Status};
use crate::error::Result;
use crate::handle::{Handle, Table};

static OBJECTS: Table<Object> = Table::new("user object", Status::InvalidValue);

struct Object {
    references: u64,
    destroy: HostFunction,
    data: usize,
}

pub fn create(destroy: HostFunction, data: usize, references: u32) -> Handle {
    OBJECTS.add(Object { references: references.into(), destroy, data })
}

pub fn retain(object: Handle, count: u32) -> Result {
    OBJECTS.with(object, |object| {
        object.references += u64::from(count);
        Ok(())
    })
}

pub fn release(handle: Handle, count: u32) -> Result {
    let is_last = OBJECTS.with(handle, |Object { references, .. }| {
        require!(*references >= count.into(), InvalidValue, "user object {handle} has only {references} references");
        *references -= u64::from(count);
        Ok(*references == 0)
    })?;
    if is_last {
        let Object { destroy, data, .. } = OBJECTS.remove(handle)?;
        destroy(data);
    }
    Ok(())
}

/// The references that a graph has to an object. A clone has as many of its own.
pub struct References {
    pub object: Handle,
    pub count: u32,
}

// The program may have released more than its own references, and so destroyed the object early.
impl Clone for References {
    fn clone(&self) -> Self {
        let _ = retain(self.object, self.count);
        Self { ..*self }
    }
}

impl Drop for References {
    fn drop(&mut self) {
        let _ = release(self.object, self.count);
    }
}
