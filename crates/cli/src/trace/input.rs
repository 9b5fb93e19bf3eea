//! The arguments by which the commands name what they read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavetank_object::Bytes;
use wavetank_report::{Analysis, Options, SourceMap};
use wavetank_trace::Header;
use wavetank_trace::capture::{self, Capture, Selection};

use super::progress::Progress;

/// One trace.
#[derive(clap::Args)]
pub struct TraceArgs {
    /// An .att or .att.gz file
    pub file: PathBuf,
}

impl TraceArgs {
    /// Its bytes, if it starts as a trace does.
    pub fn read(&self) -> Result<Bytes> {
        let trace = capture::read_trace(&self.file)?;
        Header::parse(&trace).with_context(|| self.file.display().to_string())?;
        Ok(trace)
    }
}

/// A capture.
#[derive(clap::Args)]
pub struct CaptureArgs {
    /// A capture's folder, one .att file, or a .tar.gz or .zip of a capture
    pub path: PathBuf,
    /// Only this dispatch: the last number in the names of its .att files
    #[arg(long, value_name = "N")]
    dispatch: Option<u64>,
    /// Only this run, where PATH holds several: the start of its files' names, such as HOST/PID
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
}

impl CaptureArgs {
    pub fn open(&self) -> Result<Capture> {
        Ok(Capture::open(&self.path, &Selection { run: self.run.clone(), dispatch: self.dispatch })?)
    }
}

/// What to analyse of a capture.
#[derive(clap::Args)]
pub struct Focus {
    /// Only the kernel of this name, or those that have it in their names
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Look under TO for the sources that were compiled under FROM. May be repeated
    #[arg(long, value_name = "FROM=TO")]
    source_map: Vec<SourceMap>,
}

impl Focus {
    /// Analyses a capture that was opened from `path`.
    pub fn analyse<'a>(&self, capture: &'a Capture, path: &Path, timelines: bool) -> Result<Analysis<'a>> {
        let (name, kernel) = (path.display().to_string(), self.kernel.clone());
        let options = Options { name, kernel, source_maps: self.source_map.clone(), timelines };
        let progress = Progress::new(capture);
        Ok(Analysis::of(capture, &options, &|bytes| progress.advance(bytes))?)
    }
}
