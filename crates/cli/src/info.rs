//! `wavetank info`: what a file's kernels take and need.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;
use wavetank_isa::{Processor, Target};
use wavetank_object::{CodeObject, Kernel, Limit};

use crate::findings::counted;
use crate::input;

/// List the targets and kernels in a file, with their arguments, registers, LDS and occupancy
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    object: input::Object,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Later versions of the JSON may add keys under this number, but change none.
const VERSION: u32 = 1;

/// The largest workgroup of every processor, and the limit of a kernel that states none.
const MAX_WORKGROUP_SIZE: u32 = 1024;

#[derive(Serialize)]
struct Info {
    version: u32,
    code_objects: Vec<ObjectInfo>,
}

#[derive(Serialize)]
struct ObjectInfo {
    target: String,
    code_object_version: u32,
    bytes: usize,
    kernels: Vec<KernelInfo>,
}

#[derive(Serialize)]
struct KernelInfo {
    name: String,
    symbol: String,
    address: u64,
    code_bytes: u64,
    wave_size: u32,
    max_workgroup_size: u32,
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    vgpr_spills: u32,
    sgpr_spills: u32,
    lds_bytes: u32,
    scratch_bytes: u32,
    dynamic_stack: bool,
    occupancy: OccupancyInfo,
    kernarg_bytes: u32,
    arguments: Vec<ArgumentInfo>,
}

#[derive(Serialize)]
struct OccupancyInfo {
    waves_per_simd: u32,
    max_waves_per_simd: u32,
    limited_by: &'static str,
}

#[derive(Serialize)]
struct ArgumentInfo {
    offset: u32,
    size: u32,
    kind: String,
    hidden: bool,
    name: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let objects = args.object.read()?;
    let described = objects.iter().map(|object| describe_object(object, args.object.gpu)).collect::<Result<_>>();
    let info =
        Info { version: VERSION, code_objects: described.with_context(|| args.object.path.display().to_string())? };

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        serde_json::to_writer_pretty(&mut out, &info)?;
        writeln!(out)?;
    } else {
        for (index, object) in info.code_objects.iter().enumerate() {
            write!(out, "{}", if index == 0 { "" } else { "\n" })?;
            print_object(&mut out, object)?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn describe_object(object: &CodeObject, gpu: Option<Target>) -> Result<ObjectInfo> {
    let processor = gpu.unwrap_or(object.target()).processor;
    Ok(ObjectInfo {
        target: object.target().to_string(),
        code_object_version: object.version(),
        bytes: object.bytes().len(),
        kernels: object.kernels()?.iter().map(|kernel| describe_kernel(object, kernel, processor)).collect(),
    })
}

fn describe_kernel(object: &CodeObject, kernel: &Kernel, processor: Processor) -> KernelInfo {
    let metadata = &kernel.metadata;
    let max_workgroup_size = metadata.max_flat_workgroup_size.unwrap_or(MAX_WORKGROUP_SIZE);
    let occupancy = kernel.occupancy(processor, max_workgroup_size, 0);
    let arguments = metadata.args.iter().map(|argument| ArgumentInfo {
        offset: argument.offset,
        size: argument.size,
        kind: argument.kind.name().to_owned(),
        hidden: argument.kind.is_hidden(),
        name: argument.name.clone(),
    });
    KernelInfo {
        name: kernel.demangled_name(),
        symbol: kernel.name.clone(),
        address: kernel.entry,
        code_bytes: object.function_at(kernel.entry).map_or(0, |function| function.size),
        wave_size: kernel.descriptor.wave_size().lanes(),
        max_workgroup_size,
        vgprs: if metadata.vgpr_count == 0 { kernel.allocated_vgprs(processor) } else { metadata.vgpr_count },
        agprs: metadata.agpr_count,
        sgprs: metadata.sgpr_count,
        vgpr_spills: metadata.vgpr_spill_count,
        sgpr_spills: metadata.sgpr_spill_count,
        lds_bytes: kernel.descriptor.group_segment_fixed_size,
        scratch_bytes: kernel.descriptor.private_segment_fixed_size,
        dynamic_stack: metadata.uses_dynamic_stack,
        occupancy: OccupancyInfo {
            waves_per_simd: occupancy.waves_per_simd,
            max_waves_per_simd: processor.capabilities().max_waves_per_simd,
            limited_by: match occupancy.limit {
                Limit::WaveSlots => "wave slots",
                Limit::Vgprs => "VGPRs",
                Limit::Sgprs => "SGPRs",
                Limit::Lds => "LDS",
            },
        },
        kernarg_bytes: metadata.kernarg_segment_size,
        arguments: arguments.collect(),
    }
}

fn print_object(out: &mut impl Write, object: &ObjectInfo) -> io::Result<()> {
    let ObjectInfo { target, code_object_version, bytes, kernels } = object;
    writeln!(out, "{target}: code object v{code_object_version}, {bytes} bytes, {}", counted(kernels.len(), "kernel"))?;
    kernels.iter().try_for_each(|kernel| print_kernel(out, kernel))
}

fn print_kernel(out: &mut impl Write, kernel: &KernelInfo) -> io::Result<()> {
    writeln!(out, "\n  {}", kernel.name)?;
    let mut row = |label: &str, value: String| writeln!(out, "    {label:<11}{value}");
    if kernel.symbol != kernel.name {
        row("symbol", kernel.symbol.clone())?;
    }
    let size = if kernel.code_bytes == 0 { String::new() } else { format!("{} bytes ", kernel.code_bytes) };
    row("code", format!("{size}at {:#x}", kernel.address))?;
    row("workgroup", format!("up to {} work-items, in waves of {}", kernel.max_workgroup_size, kernel.wave_size))?;

    let counts = [
        (kernel.vgprs, "VGPRs"),
        (kernel.agprs, "AGPRs"),
        (kernel.sgprs, "SGPRs"),
        (kernel.vgpr_spills, "VGPR spills"),
        (kernel.sgpr_spills, "SGPR spills"),
    ];
    let counts = counts.iter().filter(|&&(count, _)| count > 0).map(|(count, what)| format!("{count} {what}"));
    row("registers", counts.collect::<Vec<_>>().join(", "))?;
    row("LDS", format!("{} bytes", kernel.lds_bytes))?;
    let stack = if kernel.dynamic_stack { ", and a dynamic stack" } else { "" };
    row("scratch", format!("{} bytes per work-item{stack}", kernel.scratch_bytes))?;

    let OccupancyInfo { waves_per_simd, max_waves_per_simd, limited_by } = kernel.occupancy;
    let limit = if waves_per_simd < max_waves_per_simd { format!(", limited by {limited_by}") } else { String::new() };
    row("occupancy", format!("{waves_per_simd} of {max_waves_per_simd} waves per SIMD{limit}"))?;

    let hidden = kernel.arguments.iter().filter(|argument| argument.hidden).count();
    let explicit = kernel.arguments.len() - hidden;
    row("arguments", format!("{explicit} explicit and {hidden} hidden, in {} bytes", kernel.kernarg_bytes))?;
    for ArgumentInfo { offset, size, kind, name, .. } in kernel.arguments.iter().filter(|argument| !argument.hidden) {
        let line = format!("at {offset:<4} {size:>3} bytes  {kind:<14} {}", name.as_deref().unwrap_or_default());
        row("", line.trim_end().to_owned())?;
    }
    Ok(())
}
