//! Stream capture.

use crate::abi::*;
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::capture::{self, THREAD_MODE};
use crate::runtime::stream::Stream;

export!(
    #[per_thread(hipStreamBeginCapture_spt)]
    fn hipStreamBeginCapture(stream: Handle, mode: u32) {
        capture::begin(Stream::find(stream)?, mode, None)
    }

    fn hipStreamBeginCaptureToGraph(
        stream: Handle,
        graph: Handle,
        dependencies: In<Handle>,
        edge_data: In<u8>,
        count: usize,
        mode: u32,
    ) {
        require!(edge_data.is_null(), NotSupported, "edge data is not supported");
        capture::begin(Stream::find(stream)?, mode, Some((graph, dependencies.list(count)?)))
    }

    #[per_thread(hipStreamEndCapture_spt)]
    fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) {
        graph.check()?;
        let result = capture::end(Stream::find(stream)?);
        graph.set(result.clone().unwrap_or(Handle::NULL)).and(result.map(drop))
    }

    #[per_thread(hipStreamIsCapturing_spt)]
    fn hipStreamIsCapturing(stream: Handle, status: Out<u32>) {
        status.check()?.set(capture::info(Stream::find(stream)?)?.status)
    }

    #[per_thread(hipStreamGetCaptureInfo_spt)]
    fn hipStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<Handle>) {
        status.check()?;
        let info = capture::info(Stream::find(stream)?)?;
        id.offer(info.id);
        status.set(info.status)
    }

    #[per_thread(hipStreamGetCaptureInfo_v2_spt)]
    fn hipStreamGetCaptureInfo_v2(
        stream: Handle,
        status: Out<u32>,
        id: Out<Handle>,
        graph: Out<Handle>,
        dependencies: Out<usize>,
        count: Out<usize>,
    ) {
        status.check()?;
        let info = capture::info(Stream::find(stream)?)?;
        id.offer(info.id);
        graph.offer(info.graph);
        dependencies.offer(info.frontier);
        count.offer(info.frontier_length);
        status.set(info.status)
    }

    fn hipStreamUpdateCaptureDependencies(stream: Handle, nodes: In<Handle>, count: usize, flags: u32) {
        require!(flags <= hipStreamSetCaptureDependencies, InvalidValue, "bad flags {flags:#x}");
        capture::update_frontier(Stream::find(stream)?, &nodes.list(count)?, flags == hipStreamSetCaptureDependencies)
    }

    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) {
        capture::check_mode(mode.get()?)?;
        mode.set(THREAD_MODE.replace(mode.get()?))
    }
);
