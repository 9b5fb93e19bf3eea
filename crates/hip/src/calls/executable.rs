//! Instantiating, updating and launching graphs.

use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::Out;
use crate::runtime::executable::{self, EXECUTABLES, Executable};
use crate::runtime::graph::graphs;
use crate::runtime::stream::Stream;

export!(
    /// Errors go to standard error, so the arguments for a log are ignored.
    fn hipGraphInstantiate(executable: Out<Handle>, graph: Handle) {
        instantiate(executable, graph, 0)
    }

    fn hipGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64) {
        instantiate(executable, graph, flags)
    }

    fn hipGraphInstantiateWithParams(executable: Out<Handle>, graph: Handle, parameters: Out<InstantiateParams>) {
        let given = parameters.get()?;
        let result = instantiate(executable, graph, given.flags);
        let result_out = if result.is_ok() { hipGraphInstantiateSuccess } else { hipGraphInstantiateError };
        parameters.set(InstantiateParams { errNode_out: 0, result_out, ..given }).and(result)
    }

    fn hipGraphExecDestroy(executable: Handle) {
        EXECUTABLES.remove(executable).map(drop)
    }

    fn hipGraphExecGetFlags(executable: Handle, flags: Out<u64>) {
        EXECUTABLES.with(executable, |executable| flags.set(executable.flags))
    }

    #[per_thread(hipGraphLaunch_spt)]
    fn hipGraphLaunch(executable: Handle, stream: Handle) {
        executable::launch(executable, Stream::find(stream)?)
    }

    /// There is nothing to upload.
    fn hipGraphUpload(executable: Handle, stream: Handle) {
        EXECUTABLES.with(executable, |_| Stream::find(stream).map(drop))
    }

    fn hipGraphExecUpdate(executable: Handle, graph: Handle, culprit: Out<Handle>, result: Out<u32>) {
        culprit.set(Handle::NULL).and(result.set(hipGraphExecUpdateSuccess))?;
        let other = Executable::new(&graphs(), graph, 0)?;
        EXECUTABLES.with(executable, |executable| {
            executable.update(other).map_err(|(why, node)| {
                result.offer(why);
                culprit.offer(node);
                // Programs try an update and instantiate afresh if it fails, so this is no mistake to report.
                Status::GraphExecUpdateFailure.into()
            })
        })
    }

    fn hipGraphNodeSetEnabled(executable: Handle, node: Handle, enabled: u32) {
        with_switch(executable, node, |switch| *switch = enabled != 0)
    }

    fn hipGraphNodeGetEnabled(executable: Handle, node: Handle, enabled: Out<u32>) {
        enabled.set(with_switch(executable, node, |switch| u32::from(*switch))?)
    }
);

fn instantiate(executable: Out<Handle>, graph: Handle, flags: u64) -> Result {
    let is_one_flag = flags <= hipGraphInstantiateFlagUseNodePriority.into() && flags.count_ones() <= 1;
    require!(is_one_flag, InvalidValue, "bad flags {flags:#x}: ROCm takes one at a time");
    let mut graphs = graphs();
    let is_second = graphs.has_memory_nodes(graph)? && EXECUTABLES.all().contains_key(&graphs.graph(graph)?.instance);
    require!(!is_second, NotSupported, "a graph with memory nodes can have only one instance at a time");
    let instance = executable.check().and(Executable::new(&graphs, graph, flags)).map(|new| EXECUTABLES.add(new))?;
    graphs.graph_mut(graph)?.instance = instance;
    executable.set(instance)
}

fn with_switch<R>(executable: Handle, node: Handle, action: impl FnOnce(&mut bool) -> R) -> Result<R> {
    graphs().node(node)?;
    EXECUTABLES.with(executable, |executable| {
        let step = executable.step(node)?;
        let has_switch =
            matches!(step.node_type, hipGraphNodeTypeKernel | hipGraphNodeTypeMemcpy | hipGraphNodeTypeMemset);
        require!(has_switch, InvalidValue, "only kernel, memcpy and memset nodes can be disabled");
        Ok(action(&mut step.enabled))
    })
}
