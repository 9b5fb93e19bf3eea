//! `wavetank trace scan`: what a trace holds, without decoding it.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use wavetank_api::settings::LogLevel;
use wavetank_trace::capture::{Capture, Selection};
use wavetank_trace::scan::Chunk;
use wavetank_trace::token::Kind;
use wavetank_trace::wave::{Dispatch, Effect, Event, EventKind, Queue, Registers};
use wavetank_trace::{Generation, Header};

use super::input::TraceArgs;
use crate::log;

/// List the dispatches and events of one trace with their byte offsets, without decoding it
///
/// Kernels are named if their code objects lie beside the trace.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (name, trace) = (args.trace.file.display(), args.trace.read()?);
    let chunk = Chunk::first(&trace)?;
    // It only adds the names of kernels, so a scan does without it.
    let capture = Capture::open(&args.trace.file, &Selection::default()).ok();
    let mut registers = Registers::default();
    for &object in capture.iter().flat_map(Capture::traces).flat_map(|file| &file.options.loaded) {
        registers.assume_loaded(object);
    }

    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    writeln!(out, "{:>10}  queue  {} record", "offset", chunk.header().generation())?;
    let (mut dispatches, mut unknown, mut first_unknown) = (0, 0, None);
    for token in chunk.rare_tokens() {
        if token.kind == Kind::Unknown {
            unknown += 1;
            first_unknown.get_or_insert(token.offset());
        }
        let (Queue { me, pipe }, text) = match registers.follow(&chunk.header(), &token) {
            Some(Effect::Dispatch(dispatch)) => {
                dispatches += 1;
                (dispatch.queue, format!("dispatch {dispatches}: {}", describe_dispatch(&dispatch, capture.as_ref())))
            }
            Some(Effect::Event(event)) => (event.queue, describe_event(&event)),
            None => continue,
        };
        writeln!(out, "{:>10}    {me}.{pipe}  {text}", token.offset())?;
    }
    out.flush()?;

    if let Some(offset) = first_unknown {
        let what = format!("offset {offset}: no known token starts here ({unknown} in all), so the file is damaged");
        log::say(LogLevel::Warn, format_args!("warning: {name}: {what}."));
    }
    if dispatches == 0 {
        log::say(LogLevel::Warn, format_args!("warning: {name} {}.", no_dispatch(chunk.header())));
    }
    Ok(ExitCode::SUCCESS)
}

/// Says that a trace shows no dispatch, and why that can be.
pub fn no_dispatch(header: Header) -> &'static str {
    match header.generation() {
        Generation::Gfx10 => {
            "shows no dispatch: gfx10 does not always record them. `wavetank trace tokens` shows waves"
        }
        _ => "shows no dispatch: tracing began after the launch, or ended before it",
    }
}

fn describe_dispatch(dispatch: &Dispatch, capture: Option<&Capture>) -> String {
    let &Dispatch { entry_point, workgroup_size: [x, y, z], vgprs, sgprs, lds_bytes, .. } = dispatch;
    let function = capture.and_then(|capture| capture.code().function(entry_point));
    let name =
        function.map(|function| format!("{} at ", wavetank_object::demangle(&function.symbol.name).escape_debug()));
    let resources = format!("{vgprs} VGPRs, {sgprs} SGPRs, {lds_bytes} bytes of LDS");
    format!("{}{entry_point}; workgroup {x}x{y}x{z}, {resources}", name.unwrap_or_default())
}

fn describe_event(event: &Event) -> String {
    match event.kind {
        EventKind::CodeObjectLoad => format!("code object {} loaded", event.payload),
        EventKind::CodeObjectUnload => format!("code object {} unloaded", event.payload),
        EventKind::CsPartialFlush => "flush of compute waves".into(),
        EventKind::BottomOfPipeTimestamp => "timestamp at the bottom of the pipe".into(),
        EventKind::CacheFlush => "flush of caches".into(),
        EventKind::TraceFlush => "flush of the trace".into(),
        other => format!("{other:?}"),
    }
}
