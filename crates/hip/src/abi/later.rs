//! What HIP gained after 6.2, and so the SDK's headers cannot confirm. The source is HIP 7.2's `hip_runtime_api.h`.

use super::{Dim3, Extent, PitchedPtr, Pos};
use crate::handle::Handle;
use crate::pointer::In;

pub const hipLaunchAttributeClusterDimension: u32 = 4;
pub const hipMemLocationTypeHost: u32 = 2;
/// `hipEventRecordExternal` and `hipEventWaitExternal`: in a capture, the call becomes a node.
pub const hipEventExternal: u32 = 1;

/// `hipLaunchAttribute`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchAttribute {
    pub id: u32,
    pad: u32,
    pub value: [u32; 16],
}

/// `hipLaunchConfig_t`, and with an `Lds` of 32 bits `HIP_LAUNCH_CONFIG`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchConfig<Lds> {
    pub gridDim: Dim3,
    pub blockDim: Dim3,
    pub dynamicSmemBytes: Lds,
    pub stream: Handle,
    pub attrs: In<LaunchAttribute>,
    pub numAttrs: u32,
}

/// The fields that `hipMemcpy3DPeerParms` has for each side.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PeerSide {
    pub array: usize,
    pub pos: Pos,
    pub ptr: PitchedPtr,
    pub device: i32,
}

/// `hipMemcpy3DPeerParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Memcpy3DPeer {
    pub src: PeerSide,
    pub dst: PeerSide,
    pub extent: Extent,
}
