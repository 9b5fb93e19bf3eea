//! Choosing, steering and waiting for the device. There is one, so it has no peers.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wavetank_api::Shape;

use crate::abi::*;
use crate::error::Result;
use crate::pointer::{In, Out};
use crate::runtime::capture;
use crate::runtime::device::{self, FLAGS, HEAP_SIZE, STACK_SIZE, check_ordinal};

/// What `hipDeviceSetCacheConfig` set. AMD GPUs have nothing to configure.
static CACHE_CONFIG: AtomicU32 = AtomicU32::new(0);

export!(
    fn hipGetDeviceCount(count: Out<i32>) {
        count.set(1)
    }

    #[alias(hipCtxGetDevice)]
    fn hipGetDevice(ordinal: Out<i32>) {
        ordinal.set(0)
    }

    fn hipSetDevice(ordinal: i32) {
        check_ordinal(ordinal)
    }

    fn hipSetValidDevices(ordinals: In<i32>, count: u32) {
        (0..count as usize).try_for_each(|index| check_ordinal(ordinals.at(index).get()?))
    }

    fn hipDeviceGet(device: Out<i32>, ordinal: i32) {
        device.check()?;
        check_ordinal(ordinal)?;
        device.set(ordinal)
    }

    #[alias(hipChooseDeviceR0000)]
    #[alias(hipChooseDeviceR0600)]
    fn hipChooseDevice(ordinal: Out<i32>, wishes: In<u8>) {
        wishes.get()?;
        ordinal.set(0)
    }

    #[alias(hipCtxSynchronize)]
    fn hipDeviceSynchronize() {
        capture::forbid_any()?;
        device::drain();
        device::check_health()
    }

    fn hipDeviceReset() {
        device::reset();
        Ok(())
    }

    fn hipSetDeviceFlags(flags: u32) {
        let known = flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax) == 0;
        require!(known && (flags & hipDeviceScheduleMask).count_ones() <= 1, InvalidValue, "bad flags {flags:#x}");
        FLAGS.store(flags & hipDeviceScheduleMask, Relaxed);
        Ok(())
    }

    #[alias(hipCtxGetFlags)]
    fn hipGetDeviceFlags(flags: Out<u32>) {
        flags.set(FLAGS.load(Relaxed))
    }

    fn hipDeviceGetLimit(value: Out<usize>, limit: u32) {
        value.check()?.set(match limit {
            hipLimitStackSize => STACK_SIZE.load(Relaxed) as usize,
            hipLimitMallocHeapSize => HEAP_SIZE.load(Relaxed),
            _ => return refuse_limit(limit),
        })
    }

    fn hipDeviceSetLimit(limit: u32, value: usize) {
        match limit {
            hipLimitStackSize => {
                let most = Shape::MAX_STACK;
                require!(value <= most as usize, InvalidValue, "a stack has at most {most} bytes, not {value}");
                STACK_SIZE.store(value as u32, Relaxed);
            }
            hipLimitMallocHeapSize => {
                let most = device::gpu().properties().memory_size;
                require!(value < most, InvalidValue, "the heap must be smaller than the device's {most} bytes");
                HEAP_SIZE.store(value, Relaxed);
            }
            _ => return refuse_limit(limit),
        }
        Ok(())
    }

    fn hipDeviceGetCacheConfig(config: Out<u32>) {
        config.set(CACHE_CONFIG.load(Relaxed))
    }

    fn hipDeviceSetCacheConfig(config: u32) {
        check_cache_config(config)?;
        CACHE_CONFIG.store(config, Relaxed);
        Ok(())
    }

    fn hipDeviceGetSharedMemConfig(config: Out<u32>) {
        config.set(hipSharedMemBankSizeFourByte)
    }

    fn hipDeviceSetSharedMemConfig(config: u32) {
        check_bank_size(config)
    }

    fn hipDeviceCanAccessPeer(can: Out<i32>, ordinal: i32, peer: i32) {
        can.set(0)?;
        check_ordinal(ordinal).and(check_ordinal(peer))
    }

    fn hipDeviceEnablePeerAccess(peer: i32, _flags: u32) {
        check_ordinal(peer)?;
        Err(error!(InvalidDevice, "a device is not its own peer"))
    }

    fn hipDeviceDisablePeerAccess(peer: i32) {
        check_ordinal(peer)?;
        Err(error!(PeerAccessNotEnabled, "a device is not its own peer"))
    }
);

fn refuse_limit(limit: u32) -> Result {
    require!(limit < hipLimitRange, InvalidValue, "{limit} is not a hipLimit_t");
    Err(error!(UnsupportedLimit, "AMD GPUs have no limit {limit}"))
}

pub fn check_cache_config(config: u32) -> Result {
    require!(config <= hipFuncCachePreferEqual, InvalidValue, "{config} is not a hipFuncCache_t");
    Ok(())
}

pub fn check_bank_size(config: u32) -> Result {
    require!(config <= hipSharedMemBankSizeEightByte, InvalidValue, "{config} is not a hipSharedMemConfig");
    Ok(())
}
