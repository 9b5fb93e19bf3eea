//! Launches.

use std::cell::{Cell, RefCell};

use wavetank_api::Shape;

use crate::abi::*;
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::pointer::{In, Out};
use crate::runtime::command::Command;
use crate::runtime::device::gpu;
use crate::runtime::event::EVENTS;
use crate::runtime::launch::{Arguments, KernelCall, MAX_GRID, shape};
use crate::runtime::stream::Stream;

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
struct Configuration {
    grid: Dim3,
    block: Dim3,
    lds: usize,
    stream: Handle,
}

/// How many launches can be under way in one another's arguments.
const MAX_NESTING: usize = 16;

/// Far more than any kernel takes.
const MAX_ARGUMENTS: usize = 1 << 20;

thread_local! {
    /// A stack, of fixed size: one that had to be dropped would be gone for launches from exit handlers.
    static CONFIGURATIONS: [Cell<Option<Configuration>>; MAX_NESTING] =
        const { [const { Cell::new(None) }; MAX_NESTING] };
    /// What `hipSetupArgument` has laid out.
    static SET_UP: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The events to record before and after a launch. Either may be null.
type Timing = [Handle; 2];
const UNTIMED: Timing = [Handle::NULL; 2];

export!(
    #[alias(hipConfigureCall)]
    fn __hipPushCallConfiguration(grid: Dim3, block: Dim3, lds: usize, stream: Handle) {
        CONFIGURATIONS.with(|stack| {
            let free = stack.iter().find(|slot| slot.get().is_none());
            let free = free.ok_or_else(|| error!(InvalidConfiguration, "launches nest over {MAX_NESTING} deep"))?;
            free.set(Some(Configuration { grid, block, lds, stream }));
            Ok(())
        })
    }

    fn __hipPopCallConfiguration(grid: Out<Dim3>, block: Out<Dim3>, lds: Out<usize>, stream: Out<Handle>) {
        let top = pop_configuration()?;
        grid.set(top.grid).and(block.set(top.block)).and(lds.set(top.lds)).and(stream.set(top.stream))
    }

    fn hipSetupArgument(argument: In<u8>, size: usize, offset: usize) {
        let end = offset.saturating_add(size);
        require!(end <= MAX_ARGUMENTS, InvalidValue, "the arguments end past {MAX_ARGUMENTS} bytes");
        SET_UP.with_borrow_mut(|bytes| {
            bytes.resize(bytes.len().max(end), 0);
            argument.copy_to(&mut bytes[offset..end])
        })
    }

    fn hipLaunchByPtr(function: Handle) {
        let (Configuration { grid, block, lds, stream }, bytes) = (pop_configuration()?, SET_UP.take());
        Arguments::with_packed(&bytes, |arguments| {
            launch(function, shape(grid, block, lds), arguments, stream, UNTIMED)
        })
    }

    fn hipLaunchKernelExC(config: In<LaunchConfig<usize>>, function: Handle, each: In<In<u8>>) {
        let config = config.get()?;
        launch(function, configured(&config, config.dynamicSmemBytes)?, Arguments::each(each), config.stream, UNTIMED)
    }

    fn hipDrvLaunchKernelEx(config: In<LaunchConfig<u32>>, function: Handle, each: In<In<u8>>, extra: In<usize>) {
        let config = config.get()?;
        let shape = configured(&config, config.dynamicSmemBytes as usize)?;
        launch(function, shape, Arguments { each, extra }, config.stream, UNTIMED).map_err(as_module_error)
    }

    #[per_thread(hipLaunchKernel_spt)]
    fn hipLaunchKernel(function: Handle, grid: Dim3, block: Dim3, each: In<In<u8>>, lds: usize, stream: Handle) {
        launch(function, shape(grid, block, lds), Arguments::each(each), stream, UNTIMED)
    }

    fn hipExtLaunchKernel(
        function: Handle,
        grid: Dim3,
        block: Dim3,
        each: In<In<u8>>,
        lds: usize,
        stream: Handle,
        start: Handle,
        stop: Handle,
    ) {
        launch(function, shape(grid, block, lds), Arguments::each(each), stream, [start, stop])
    }

    #[per_thread(hipLaunchCooperativeKernel_spt)]
    fn hipLaunchCooperativeKernel(
        function: Handle,
        grid: Dim3,
        block: Dim3,
        each: In<In<u8>>,
        lds: u32,
        stream: Handle,
    ) {
        launch(function, shape(grid, block, lds as usize).cooperatively(), Arguments::each(each), stream, UNTIMED)
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds: u32,
        stream: Handle,
        each: In<In<u8>>,
        extra: In<usize>,
    ) {
        let shape = shape(within_limits([grid_x, grid_y, grid_z])?, [block_x, block_y, block_z], lds as usize);
        launch(function, shape, Arguments { each, extra }, stream, UNTIMED).map_err(as_module_error)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds: u32,
        stream: Handle,
        each: In<In<u8>>,
    ) {
        let shape = shape([grid_x, grid_y, grid_z], [block_x, block_y, block_z], lds as usize).cooperatively();
        launch(function, shape, Arguments::each(each), stream, UNTIMED).map_err(as_module_error)
    }

    /// Its grid counts work-items. The last argument, a flag that lets launches overlap, is ignored.
    #[alias(hipHccModuleLaunchKernel)]
    #[alias(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j)]
    #[alias(_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_)]
    fn hipExtModuleLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds: usize,
        stream: Handle,
        each: In<In<u8>>,
        extra: In<usize>,
        start: Handle,
        stop: Handle,
    ) {
        let mut shape = Shape::of_work_items([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        // ROCm shrinks a workgroup that is valid, but larger than the whole grid.
        if shape.workgroup_size.iter().all(|&size| size <= gpu().properties().max_workgroup_size) {
            shape.workgroup_size = [block_x.min(grid_x), block_y.min(grid_y), block_z.min(grid_z)];
        }
        launch(function, shape.with_dynamic_lds(lds), Arguments { each, extra }, stream, [start, stop])
            .map_err(as_module_error)
    }
);

fn launch(function: Handle, shape: Shape, arguments: Arguments, stream: Handle, timing: Timing) -> Result {
    let stream = Stream::find_or(stream, Status::InvalidValue)?;
    let [start, stop] = timing.map(|event| (event != Handle::NULL).then(|| EVENTS.get(event)).transpose());
    let (start, stop, call) = (start?, stop?, KernelCall::new(function, stream.device, shape, arguments)?);
    start.map_or(Ok(()), |event| event.record(stream))?;
    stream.submit(Command::Kernel(call))?;
    stop.map_or(Ok(()), |event| event.record(stream))
}

fn pop_configuration() -> Result<Configuration> {
    let top = CONFIGURATIONS.with(|stack| stack.iter().rev().find_map(Cell::take));
    top.ok_or_else(|| error!(MissingConfiguration, "a kernel was called without <<<...>>>"))
}

/// The shape of a launch with attributes. Those that are not read here are hints.
fn configured<Lds>(config: &LaunchConfig<Lds>, lds: usize) -> Result<Shape> {
    let mut shape = shape(config.gridDim, config.blockDim, lds);
    for LaunchAttribute { id, value, .. } in config.attrs.list(config.numAttrs as usize)? {
        let has_clusters = id == hipLaunchAttributeClusterDimension && value[..3].iter().any(|&size| size > 1);
        require!(!has_clusters, NotSupported, "clusters of workgroups are not supported");
        shape.cooperative |= id == hipLaunchAttributeCooperative && value[0] != 0;
    }
    Ok(shape)
}

fn within_limits(grid: [u32; 3]) -> Result<[u32; 3]> {
    let fits = grid.into_iter().zip(MAX_GRID).all(|(size, limit)| size <= limit);
    require!(fits, InvalidValue, "a grid of {grid:?} blocks is beyond the device's limit of {MAX_GRID:?}");
    Ok(grid)
}

/// The module calls have their own codes for a bad function and a bad size.
pub fn as_module_error(error: Error) -> Error {
    error
        .recode(Status::InvalidDeviceFunction, Status::InvalidHandle)
        .recode(Status::InvalidConfiguration, Status::InvalidValue)
}
