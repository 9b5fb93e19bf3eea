//! `wavetank trace report`: why a kernel is slow.

use std::io::BufWriter;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use wavetank_report::limit::Limit;
use wavetank_report::text::{self, Target};
use wavetank_report::{Analysis, html};

use super::input::{CaptureArgs, Focus};
use super::outcome::{conclude, ensure_whole, print, print_json, say_all, say_failures};
use crate::output;

/// Say where a kernel's time goes, and what to try
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    focus: Focus,
    /// Print the assembly around FILE:LINE, LINE or 0xADDRESS instead of the summary
    #[arg(long, value_name = "PLACE", conflicts_with = "json")]
    around: Option<Target>,
    /// The instructions on each side of that place
    #[arg(long, value_name = "N", default_value_t = 20, requires = "around")]
    context: usize,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
    /// Also write a page with the source, the assembly and a timeline. It works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 66 if a figure is worse than this, such as wave-cycles=50000 or lds-conflicts=0. May be repeated
    #[arg(long, value_name = "NAME=NUMBER")]
    limit: Vec<Limit>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let capture = args.capture.open()?;
    let analysis = args.focus.analyse(&capture, &args.capture.path, args.html.is_some())?;
    let Analysis { report, checkup, .. } = &analysis;
    if !checkup.has_figures {
        return Ok(say_all(checkup));
    }

    if let Some(page) = &args.html {
        output::write_with(page, |file| html::write(&analysis, BufWriter::new(file)))?;
    }
    let written = match &args.around {
        Some(target) => print(&text::window(report, target, args.context)?),
        None if args.json => print_json(report),
        None => print(&text::summary(report)),
    };
    // The summary has the warnings in it already.
    let status = if args.json || args.around.is_some() { say_all(checkup) } else { say_failures(checkup) };
    if !args.limit.is_empty() {
        ensure_whole(checkup, &report.name, "the limits")?;
    }
    let breaches = args.limit.iter().map(|limit| limit.breaches(report)).collect::<Result<Vec<_>, _>>()?;
    conclude(written, &breaches.concat(), status)
}
