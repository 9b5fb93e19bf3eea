//! Launches on several devices at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use wavetank_api::Launch;

use super::launch::as_module_error;
use crate::abi::*;
use crate::error::Result;
use crate::handle::Handle;
use crate::pointer::In;
use crate::runtime::command::Command;
use crate::runtime::device::Device;
use crate::runtime::launch::{Arguments, KernelCall, shape};
use crate::runtime::scheduler::{self, Job};
use crate::runtime::stream::Stream;

export!(
    fn hipLaunchCooperativeKernelMultiDevice(launches: In<LaunchParams>, count: u32, flags: u32) {
        launch_all(&one_for_each(launches, count)?, flags, true)
    }

    fn hipExtLaunchMultiKernelMultiDevice(launches: In<LaunchParams>, count: u32, flags: u32) {
        launch_all(&one_for_each(launches, count)?, flags, false)
    }

    fn hipModuleLaunchCooperativeKernelMultiDevice(launches: In<FunctionLaunchParams>, count: u32, flags: u32) {
        let launches = one_for_each(launches, count)?.into_iter().map(|launch| LaunchParams {
            func: launch.function,
            gridDim: [launch.gridDimX, launch.gridDimY, launch.gridDimZ].into(),
            blockDim: [launch.blockDimX, launch.blockDimY, launch.blockDimZ].into(),
            args: launch.kernelParams,
            sharedMem: launch.sharedMemBytes as usize,
            stream: launch.hStream,
        });
        launch_all(&launches.collect::<Vec<_>>(), flags, true).map_err(as_module_error)
    }
);

fn one_for_each<T>(launches: In<T>, count: u32) -> Result<Vec<T>> {
    let devices = Device::all().len();
    require!((1..=devices).contains(&(count as usize)), InvalidValue, "{count} launches for {devices} devices");
    launches.list(count as usize)
}

fn launch_all(launches: &[LaunchParams], flags: u32, cooperative: bool) -> Result {
    let known = hipCooperativeLaunchMultiDeviceNoPreSync | hipCooperativeLaunchMultiDeviceNoPostSync;
    require!(flags & !known == 0, InvalidValue, "bad flags {flags:#x}");
    let (mut devices, mut streams, mut calls) = (BTreeSet::new(), Vec::new(), Vec::new());
    for launch in launches {
        require!(launch.stream != 0, InvalidHandle, "a launch on several devices cannot use the null stream");
        let stream = Stream::find_or(Handle(launch.stream), Status::InvalidValue)?;
        require!(devices.insert(stream.device), InvalidDevice, "two of the streams are on {}", stream.device);
        let mut shape = shape(launch.gridDim, launch.blockDim, launch.sharedMem);
        shape.cooperative = cooperative;
        calls.push(KernelCall::new(Handle(launch.func), stream.device, shape, Arguments::each(launch.args))?);
        streams.push(stream);
    }
    let mut grids: Vec<_> = calls.iter().map(|call| call.launch.clone()).collect();
    Launch::join(&mut grids)?;

    if flags & hipCooperativeLaunchMultiDeviceNoPreSync == 0 {
        meet(&streams);
    }
    for ((stream, call), grid) in streams.iter().zip(calls).zip(grids) {
        stream.submit(Command::Kernel(Arc::new(call.with_launch(grid))))?;
    }
    if flags & hipCooperativeLaunchMultiDeviceNoPostSync == 0 {
        meet(&streams);
    }
    Ok(())
}

/// Makes each stream wait for the work so far of all.
fn meet(streams: &[Stream]) {
    let ends = scheduler::ends(|busy| streams.iter().any(|stream| stream.id == busy.id));
    for stream in streams {
        ends.iter().for_each(|&end| _ = stream.enqueue(Job::barrier(end)));
    }
}
