//! User objects.

use crate::abi::*;
use crate::console;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::Out;
use crate::runtime::graph::graphs;
use crate::runtime::user_object::{self, References};

export!(
    fn hipUserObjectCreate(object: Out<Handle>, data: usize, destroy: Option<HostFunction>, count: u32, flags: u32) {
        require!(
            flags == hipUserObjectNoDestructorSync,
            InvalidValue,
            "the flag hipUserObjectNoDestructorSync is needed"
        );
        let destroy = destroy.ok_or_else(|| error!(InvalidValue, "the destructor is null"))?;
        object.check()?.set(user_object::create(destroy, data, checked(count)?))
    }

    fn hipUserObjectRetain(object: Handle, count: u32) {
        tolerate(object, user_object::retain(object, checked(count)?))
    }

    fn hipUserObjectRelease(object: Handle, count: u32) {
        tolerate(object, user_object::release(object, checked(count)?))
    }

    fn hipGraphRetainUserObject(graph: Handle, object: Handle, count: u32, flags: u32) {
        require!(flags <= hipGraphUserObjectMove, InvalidValue, "bad flags {flags:#x}");
        let (count, mut graphs) = (checked(count)?, graphs());
        let objects = &mut graphs.graph_mut(graph)?.objects;
        let retained = user_object::retain(object, if flags == hipGraphUserObjectMove { 0 } else { count });
        tolerate(object, retained.map(|()| objects.push(References { object, count })))
    }

    fn hipGraphReleaseUserObject(graph: Handle, object: Handle, count: u32) {
        let (mut left, mut graphs) = (checked(count)?, graphs());
        for held in graphs.graph_mut(graph)?.objects.iter_mut().filter(|held| held.object == object) {
            let taken = left.min(held.count);
            (left, held.count) = (left - taken, held.count - taken);
        }
        drop(graphs);
        tolerate(object, user_object::release(object, count - left))
    }
);

fn checked(count: u32) -> Result<u32> {
    require!((1..=i32::MAX as u32).contains(&count), InvalidValue, "the count is {count}");
    Ok(count)
}

/// ROCm lets a program use an object that is gone, or release too many references, and does nothing.
fn tolerate(object: Handle, result: Result) -> Result {
    match result {
        Err(error) if object != Handle::NULL => {
            error.cause.into_iter().for_each(|cause| console::warn(format!("warning: {cause}")));
            Ok(())
        }
        _ => result,
    }
}
