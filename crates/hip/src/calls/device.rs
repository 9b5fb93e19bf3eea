//! Choosing, steering and waiting for a device.

use wavetank_api::Shape;

use crate::abi::*;
use crate::error::Result;
use crate::pointer::{In, Out};
use crate::runtime::device::{self, Device};
use crate::runtime::{capture, pool};

export!(
    fn hipGetDeviceCount(count: Out<i32>) {
        count.set(Device::all().len() as i32)
    }

    #[alias(hipCtxGetDevice)]
    fn hipGetDevice(ordinal: Out<i32>) {
        ordinal.set(Device::current().ordinal())
    }

    fn hipSetDevice(ordinal: i32) {
        Device::find(ordinal).map(Device::make_current)
    }

    fn hipSetValidDevices(ordinals: In<i32>, count: u32) {
        (0..count as usize).try_for_each(|index| Device::find(ordinals.at(index).get()?).map(drop))
    }

    fn hipDeviceGet(device: Out<i32>, ordinal: i32) {
        device.check()?.set(Device::find(ordinal)?.ordinal())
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
        Device::current().drain();
        pool::release_spare();
        device::check_health()
    }

    fn hipDeviceReset() {
        Device::current().reset();
        Ok(())
    }

    fn hipSetDeviceFlags(flags: u32) {
        let known = flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax) == 0;
        require!(known && (flags & hipDeviceScheduleMask).count_ones() <= 1, InvalidValue, "bad flags {flags:#x}");
        Device::current().state().flags = flags & hipDeviceScheduleMask;
        Ok(())
    }

    #[alias(hipCtxGetFlags)]
    fn hipGetDeviceFlags(flags: Out<u32>) {
        flags.set(Device::current().state().flags)
    }

    fn hipDeviceGetLimit(value: Out<usize>, limit: u32) {
        value.check()?.set(match limit {
            hipLimitStackSize => Device::current().state().stack_size as usize,
            hipLimitMallocHeapSize => Device::current().state().heap_size,
            _ => return refuse_limit(limit),
        })
    }

    fn hipDeviceSetLimit(limit: u32, value: usize) {
        match limit {
            hipLimitStackSize => {
                let most = Shape::MAX_STACK;
                require!(value <= most as usize, InvalidValue, "a stack has at most {most} bytes, not {value}");
                Device::current().state().stack_size = value as u32;
            }
            hipLimitMallocHeapSize => {
                let most = device::gpu().properties().memory_size;
                require!(value < most, InvalidValue, "the heap must be smaller than the device's {most} bytes");
                Device::current().state().heap_size = value;
            }
            _ => return refuse_limit(limit),
        }
        Ok(())
    }

    #[alias(hipCtxGetCacheConfig)]
    fn hipDeviceGetCacheConfig(config: Out<u32>) {
        config.set(Device::current().state().cache_config)
    }

    #[alias(hipCtxSetCacheConfig)]
    fn hipDeviceSetCacheConfig(config: u32) {
        check_cache_config(config)?;
        Device::current().state().cache_config = config;
        Ok(())
    }

    #[alias(hipCtxGetSharedMemConfig)]
    fn hipDeviceGetSharedMemConfig(config: Out<u32>) {
        config.set(hipSharedMemBankSizeFourByte)
    }

    #[alias(hipCtxSetSharedMemConfig)]
    fn hipDeviceSetSharedMemConfig(config: u32) {
        check_bank_size(config)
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
