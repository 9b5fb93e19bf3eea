//! A graph in Graphviz's language.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::In;
use crate::runtime::command::Command;
use crate::runtime::graph::{Graphs, Work, graphs};

export!(
    /// The flags choose among details, of which each node has just the one set.
    fn hipGraphDebugDotPrint(graph: Handle, path: In<c_char>, _flags: u32) {
        let text = format!("digraph dot {{\n{}}}\n", draw(&graphs(), graph)?);
        let path = path.bytes()?;
        let path = OsStr::from_bytes(&path);
        std::fs::write(path, text).map_err(|cause| error!(OperatingSystem, "cannot write {}: {cause}", path.display()))
    }
);

fn draw(graphs: &Graphs, graph: Handle) -> Result<String> {
    let mut text = format!("subgraph \"cluster_{graph}\" {{\nlabel=\"graph {graph}\";\n");
    for (handle, node) in graphs.nodes(graph)? {
        // Rust's quoting of plain text is also Graphviz's.
        text += &format!("\"{handle}\" [shape=box, label={:?}];\n", label(&node.work));
        text.extend(node.dependencies.iter().map(|from| format!("\"{from}\" -> \"{handle}\";\n")));
        if let Work::Child(child) = node.work {
            text += &draw(graphs, child)?;
        }
    }
    Ok(text + "}\n")
}

fn label(work: &Work) -> String {
    let command = match work {
        Work::Child(child) => return format!("graph {child}"),
        Work::Command(command) => command,
    };
    match command {
        Command::Kernel(call) => format!("KERNEL\n{}\n{}", call.launch.kernel().name(), call.launch.shape()),
        Command::Copy(transfer) => {
            let (copy, extent) = (transfer.parameters, transfer.parameters.extent);
            let size = extent.width * extent.height * extent.depth;
            format!("MEMCPY\n{size} bytes from {:#x} to {:#x}", copy.srcPtr.ptr, copy.dstPtr.ptr)
        }
        Command::Fill(fill) => format!("MEMSET\n{:#x} at {:#x}", fill.parameters().value, fill.parameters().dst),
        Command::Host(..) => "HOST".to_owned(),
        Command::WaitValue(wait) => format!("WAIT_VALUE\n{:#x}", wait.address),
        Command::Record(event) => format!("EVENT_RECORD\n{}", event.handle),
        Command::Wait(event) => format!("EVENT_WAIT\n{}", event.handle),
        Command::Allocate(block) => format!("MEM_ALLOC\n{}", block.buffer.allocation()),
        Command::Free(block) => format!("MEM_FREE\n{}", block.buffer.allocation()),
        Command::Release(block) => format!("MEM_FREE\n{}", block.buffer.allocation()),
        Command::Empty => "EMPTY".to_owned(),
    }
}
