//! `wavetank launch`: one kernel of any code object, on arrays in `.npy` files.

mod argument;
mod number;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};

use anyhow::{Context, Result, bail};
use wavetank_api::findings::{EXIT_FINDINGS, Kind, Report};
use wavetank_api::settings::{LogLevel, Settings};
use wavetank_api::{Control, Gpu, Launch, Shape, Stop};
use wavetank_isa::Target;
use wavetank_isa::parse::suggest;
use wavetank_object::{CodeObject, Kernel, demangle_without_parameters};

use crate::{emulation, findings, input, log, profile};
use argument::Argument;

/// Run one kernel of a code object, on arrays in .npy files
#[derive(clap::Args)]
#[command(after_help = argument::HELP)]
pub struct Args {
    /// A code object, a bundle, or a host program or library that holds bundles
    object: PathBuf,
    /// The kernel's arguments, in order
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    arguments: Vec<Argument>,
    /// The kernel, by its mangled or its source name [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// How many workgroups
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    grid: [u32; 3],
    /// How many work-items each has
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    block: [u32; 3],
    /// The bytes of LDS that each gets beyond what the kernel declares
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: usize,
    /// Keep all workgroups resident together, for grid.sync()
    #[arg(long)]
    cooperative: bool,
    #[command(flatten)]
    gpus: emulation::Gpus,
    #[command(flatten)]
    flags: emulation::Flags,
    #[command(flatten)]
    files: findings::Files,
}

fn dimensions(text: &str) -> Result<[u32; 3], &'static str> {
    let sizes: Option<Vec<u32>> =
        text.split(',').map(|size| size.trim().parse().ok().filter(|&size| size > 0)).collect();
    let sizes = sizes.filter(|sizes| sizes.len() <= 3).ok_or("expected one to three numbers above 0, such as 16,16")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.files.record(|report| {
        let settings = args.flags.settings()?;
        for gpu in args.gpus.targets(&settings)? {
            if let Some(gpu) = gpu.filter(|_| args.gpus.are_several()) {
                log::say(LogLevel::Warn, format_args!("launching on {gpu}"));
            }
            profile::announcing(&settings, || launch_on(gpu, &args, settings.clone(), report))?;
        }
        Ok(if report.has_errors() { EXIT_FINDINGS.into() } else { ExitCode::SUCCESS })
    })
}

/// The kernel that the user means, and the first code object that has it.
fn find_kernel<'a>(objects: &'a [CodeObject], args: &Args) -> Result<(&'a CodeObject, &'a Kernel)> {
    let path = args.object.display();
    let mut all: Vec<(&CodeObject, &Kernel)> = Vec::new();
    for object in objects {
        all.extend(object.kernels().with_context(|| path.to_string())?.iter().map(|kernel| (object, kernel)));
    }
    let mut found = all.clone();
    found.retain(|(_, kernel)| args.kernel.as_ref().is_none_or(|name| kernel.is_called(name)));
    let short_names = || all.iter().map(|(_, kernel)| demangle_without_parameters(&kernel.name));
    match (found.first(), args.kernel.as_deref()) {
        (Some(&first), _) if found.iter().all(|other| other.1.name == first.1.name) => Ok(first),
        (Some(_), Some(name)) => {
            let full_names = found.iter().map(|(_, kernel)| format!("`{}`", kernel.demangled_name()));
            bail!("{path} has several kernels called `{name}`{}", suggest(name, full_names))
        }
        (Some(_), None) => bail!("{path} has several kernels; name one with --kernel{}", suggest("", short_names())),
        (None, Some(name)) if !all.is_empty() => match suggest(name, short_names()) {
            none if none.is_empty() => Err(input::no_kernel(&args.object, name)),
            choices => bail!("{path} has no kernel `{name}`{choices}"),
        },
        (None, _) => bail!("{path} has no kernel"),
    }
}

fn launch_on(target: Option<Target>, args: &Args, mut settings: Settings, report: &mut Report) -> Result<()> {
    let objects = input::code_objects(&args.object, target)?;
    let (object, described) = find_kernel(&objects, args)?;
    settings.gpu = target.map(|target| target.to_string()).or_else(|| Gpu::target_for(object.bytes()));
    let gpu = Gpu::new(&settings)?;
    let module = gpu.load(object.bytes()).with_context(|| args.object.display().to_string())?;
    let (block, arrays) = argument::prepare(&gpu, described, &args.arguments)?;
    let shape = Shape::new(args.grid, args.block).with_dynamic_lds(args.lds);
    let shape = if args.cooperative { shape.cooperatively() } else { shape };
    let launch = module.kernel(&described.name)?.prepare(shape, block)?;

    let outcome = module.construct().and_then(|()| run_in_time(&launch, &settings));
    let mut found = gpu.take_findings();
    if let Err(Stop::Fault(finding) | Stop::Cancelled(finding)) = &outcome {
        found.add((**finding).clone());
    }
    show(&found, &arrays, &settings);
    report.merge(found);
    match outcome {
        Ok(()) => {
            let suffix = target.filter(|_| args.gpus.are_several()).map(|target| target.processor);
            arrays.iter().try_for_each(|array| array.save(suffix))
        }
        Err(Stop::Fault(_) | Stop::Cancelled(_)) => Ok(()),
        Err(stop) => Err(stop.into()),
    }
}

fn run_in_time(launch: &Launch, settings: &Settings) -> Result<(), Stop> {
    let control = &Control::default();
    let Some(limit) = settings.timeout else { return launch.run(control) };
    let (running, ended) = mpsc::channel::<()>();
    let mut outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                control.cancel();
            }
        });
        let _running = running;
        launch.run(control)
    });
    if let Err(Stop::Cancelled(finding)) = &mut outcome {
        finding.message = format!("stopped at the time limit of {} s; {}", limit.as_secs_f64(), finding.message);
    }
    outcome
}

fn show(found: &Report, arrays: &[argument::Array], settings: &Settings) {
    findings::print(found.notes.iter().chain(&found.findings));
    // A finding knows an allocation only by its address.
    if found.findings.iter().any(|finding| finding.kind == Kind::OutOfBounds) {
        arrays.iter().for_each(|array| log::say(LogLevel::Error, format_args!("note: {array}")));
    }
    if settings.check.is_some() {
        log::say(LogLevel::Warn, findings::summary(found, false));
    }
}
