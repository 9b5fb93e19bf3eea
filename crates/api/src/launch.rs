//! A checked launch, and how it becomes a dispatch packet with its arguments.

use std::sync::Arc;

use wavetank_emu::DispatchPacket;
use wavetank_emu::observe::Observer;
use wavetank_object::ValueKind;

use crate::memory::Words;
use crate::services::{GridPlace, Session};
use crate::shape::{Triple, volume};
use crate::{Control, Error, Kernel, Shape, Stop, stop};

/// A kernel with a shape and arguments that suit it, from [`Kernel::prepare`]. It can be run any number of times.
#[derive(Clone, Debug)]
pub struct Launch {
    kernel: Kernel,
    shape: Shape,
    arguments: Vec<u8>,
    /// Where it stands, if it is one of several grids that work together.
    place: Option<GridPlace>,
}

impl Launch {
    pub(crate) fn new(kernel: Kernel, shape: Shape, arguments: Vec<u8>) -> Result<Self, Error> {
        check_size(&kernel, &shape)?;
        check_resources(&kernel, &shape)?;
        let (wanted, given) = (kernel.arguments_size(), arguments.len());
        // A kernel whose arguments are not described may be given any.
        if wanted != given && !kernel.object().metadata.args.is_empty() {
            return Err(Error::Arguments(format!("{} takes {wanted} bytes of arguments, not {given}", kernel.name())));
        }
        Ok(Self { kernel, shape, arguments, place: None })
    }

    /// Makes cooperative launches the grids of one `multi_grid_group`. They must then run at the same time.
    #[doc(hidden)]
    pub fn join(launches: &mut [Self]) -> Result<(), Error> {
        let Some(first) = launches.first() else { return Ok(()) };
        let barrier = Arc::new(Words::new(&first.kernel.module().gpu.0.allocator, 1)?);
        let sizes: Vec<_> = launches.iter().map(|launch| volume(launch.shape.grid_size)).collect();
        for (index, launch) in launches.iter_mut().enumerate() {
            launch.place = Some(GridPlace { barrier: Arc::clone(&barrier), index, sizes: sizes.clone() });
        }
        Ok(())
    }

    /// Its kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Its shape.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Its block of arguments.
    pub fn arguments(&self) -> &[u8] {
        &self.arguments
    }

    /// Runs the kernel to its end. Through `control`, other threads can follow it and cancel it.
    pub fn run(&self, control: &Control) -> Result<(), Stop> {
        if let Some(profiler) = &self.kernel.module().gpu.0.profiler {
            return profiler.run(self, control);
        }
        if let Some(checker) = self.kernel.module().gpu.checker() {
            return self.run_checked(checker, control);
        }
        self.run_under(control, None)
    }

    /// Runs the kernel under an observer, if there is one.
    pub(crate) fn run_under(&self, control: &Control, observer: Option<&mut dyn Observer>) -> Result<(), Stop> {
        let gpu = &self.kernel.module().gpu.0;
        let mut session = gpu.services.open(control, self.kernel.name());
        let packet = self.packet(&mut session).map_err(|error| Stop::Refused(error.to_string()))?;
        let outcome = match observer {
            Some(observer) => gpu.device.observe(&packet, &session, control, observer),
            None => gpu.device.dispatch(&packet, &session, control),
        };
        session
            .close(self.kernel.module().object(), outcome.is_ok())
            .map_err(|cause| Stop::Unsupported(format!("kernel {} {cause}", self.kernel.name())))?;
        outcome.map_err(|why| stop::explain(self, why, control))
    }

    /// Whether the kernel's scratch depends on [`Shape::stack`].
    pub(crate) fn has_dynamic_stack(&self) -> bool {
        self.kernel.object().metadata.uses_dynamic_stack || self.kernel.object().descriptor.uses_dynamic_stack()
    }

    fn packet(&self, session: &mut Session) -> Result<DispatchPacket, Error> {
        let (kernel, shape, resources) = (self.kernel.object(), &self.shape, self.kernel.resources());
        let mut kernarg = self.arguments.clone();
        kernarg.resize(kernarg.len().max(kernel.metadata.kernarg_segment_size as usize), 0);
        for argument in &kernel.metadata.args {
            if let Some(value) = self.hidden(&argument.kind, session)? {
                let (start, size) = (argument.offset as usize, (argument.size as usize).min(8));
                kernarg.resize(kernarg.len().max(start + size), 0);
                kernarg[start..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
        let fixed = resources.scratch as u32;
        let stack = if self.has_dynamic_stack() { shape.stack.min(Shape::MAX_STACK.saturating_sub(fixed)) } else { 0 };
        Ok(DispatchPacket {
            header: DispatchPacket::HEADER,
            setup: 3,
            workgroup_size: shape.workgroup_size.map(|size| size as u16),
            grid_size: shape.grid_size.map(|size| size as u32),
            private_segment_size: fixed + stack,
            group_segment_size: (resources.lds + shape.dynamic_lds) as u32,
            kernel_object: self.kernel.module().image.address(kernel.descriptor_address),
            kernarg_address: session.kernarg(&kernarg)?,
            ..DispatchPacket::default()
        })
    }

    /// The value of an argument that the runtime gives, unless it is zero.
    fn hidden(&self, kind: &ValueKind, session: &mut Session) -> Result<Option<u64>, Error> {
        use ValueKind::*;
        let shape = &self.shape;
        let size = |axis: usize| u64::from(shape.workgroup_size[axis]);
        let (whole, rest) = (|axis| shape.grid_size[axis] / size(axis), |axis| shape.grid_size[axis] % size(axis));
        Ok(Some(match kind {
            HiddenBlockCountX => whole(0),
            HiddenBlockCountY => whole(1),
            HiddenBlockCountZ => whole(2),
            HiddenGroupSizeX => size(0),
            HiddenGroupSizeY => size(1),
            HiddenGroupSizeZ => size(2),
            HiddenRemainderX => rest(0),
            HiddenRemainderY => rest(1),
            HiddenRemainderZ => rest(2),
            HiddenGridDims => 3,
            HiddenDynamicLdsSize => shape.dynamic_lds as u64,
            HiddenHostcallBuffer => session.hostcall_buffer()?,
            HiddenPrintfBuffer => session.printf_buffer()?,
            HiddenHeapV1 => session.heap()?,
            HiddenMultigridSyncArg if shape.cooperative => session.grid_sync(shape, self.place.as_ref())?,
            _ => return Ok(None),
        }))
    }
}

fn check_size(kernel: &Kernel, shape: &Shape) -> Result<(), Error> {
    let limit = kernel.module().gpu.properties().max_workgroup_size;
    let size = volume(shape.workgroup_size);
    // There the workgroup's y and z share one 32-bit register.
    let has_short_ids = kernel.module().gpu.0.device.config().target.processor.capabilities().architected_sgprs;
    let cause = if !(1..=limit.into()).contains(&size) {
        format!("a workgroup has 1 to {limit} work-items")
    } else if shape.grid_size.contains(&0) {
        "the grid is empty".to_owned()
    } else if shape.grid_size.iter().any(|&size| size > u32::MAX.into()) {
        format!("a grid has at most {} work-items in each dimension", u32::MAX)
    } else if has_short_ids && shape.workgroups()[1..].iter().any(|&count| count > 1 << 16) {
        "this GPU has at most 65536 workgroups in y and in z".to_owned()
    } else if shape.workgroup_count() == u64::MAX {
        "there are too many workgroups to count".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::LaunchSize(format!("cannot launch {} with {shape}: {cause}", kernel.name())))
}

fn check_resources(kernel: &Kernel, shape: &Shape) -> Result<(), Error> {
    let (properties, resources) = (kernel.module().gpu.properties(), kernel.resources());
    let size = volume(shape.workgroup_size) as u32;
    let (fixed, dynamic, limit) = (resources.lds, shape.dynamic_lds, properties.lds_size);
    if fixed.saturating_add(dynamic) > limit {
        return Err(Error::TooMuchLds { fixed, dynamic, limit });
    }
    if size > resources.max_workgroup_size {
        let (name, bound, given) = (kernel.name(), resources.max_workgroup_size, Triple(shape.workgroup_size));
        return Err(Error::LaunchBounds(format!("{name} has launch bounds of {bound} work-items, fewer than {given}")));
    }
    if shape.cooperative {
        let resident = kernel.workgroups_per_compute_unit(size, dynamic) * properties.compute_units;
        if shape.workgroup_count() > resident.into() {
            return Err(Error::TooManyCooperativeWorkgroups {
                workgroups: shape.workgroup_count(),
                limit: resident.into(),
            });
        }
    }
    Ok(())
}
