//! Peers. Every device is one hop from every other.

use crate::abi::*;
use crate::error::Result;
use crate::pointer::Out;
use crate::runtime::device::Device;

/// `HSA_AMD_LINK_INFO_TYPE_XGMI`.
const LINK_TYPE: u32 = 4;

export!(
    fn hipDeviceCanAccessPeer(can: Out<i32>, ordinal: i32, peer: i32) {
        can.set(0)?;
        can.set((Device::find(ordinal)? != Device::find(peer)?).into())
    }

    fn hipDeviceEnablePeerAccess(peer: i32, flags: u32) {
        require!(flags == 0, InvalidValue, "the flags must be 0");
        set_access(Device::find(peer)?, true)
    }

    fn hipDeviceDisablePeerAccess(peer: i32) {
        set_access(Device::find(peer)?, false)
    }

    fn hipDeviceGetP2PAttribute(value: Out<i32>, attribute: u32, from: i32, to: i32) {
        value.check()?;
        check_distinct(Device::find(from)?, Device::find(to)?)?;
        value.set(match attribute {
            hipDevP2PAttrPerformanceRank => LINK_TYPE as i32,
            hipDevP2PAttrAccessSupported | hipDevP2PAttrNativeAtomicSupported => 1,
            hipDevP2PAttrHipArrayAccessSupported => 0,
            _ => return Err(error!(InvalidValue, "{attribute} is not a hipDeviceP2PAttr")),
        })
    }

    fn hipExtGetLinkTypeAndHopCount(from: i32, to: i32, link_type: Out<u32>, hops: Out<u32>) {
        require!(from != to && from.min(to) >= 0, InvalidValue, "{from} and {to} are not two devices");
        Device::find(from).and(Device::find(to))?;
        link_type.set(LINK_TYPE).and(hops.set(1))
    }
);

fn check_distinct(device: Device, peer: Device) -> Result {
    require!(device != peer, InvalidDevice, "a device is not its own peer");
    Ok(())
}

pub fn set_access(peer: Device, enabled: bool) -> Result {
    let device = Device::current();
    check_distinct(device, peer)?;
    let was_enabled = std::mem::replace(&mut device.state().peers[peer.index()], enabled);
    match (was_enabled, enabled) {
        // Programs enable access without knowing whether it is, so this is no mistake to report.
        (true, true) => Err(Status::PeerAccessAlreadyEnabled.into()),
        (false, false) => Err(error!(PeerAccessNotEnabled, "{device} has no access to {peer}")),
        _ => Ok(()),
    }
}
