//! A capture as the `ui_output_*` folders and `stats_*.csv` files of rocprofv3, which AMD's viewer opens.
//!
//! A wave's file names each instruction by its row in a listing that all engines of the dispatch share. So the traces
//! are first summed, which is quick and gives the listing, and then decoded again and written, each by itself.

mod code;
mod engine;
mod folder;
mod json;
mod states;
mod waits;

use std::io;
use std::path::{Path, PathBuf};

use crate::TraceError;
use crate::capture::{self, Capture, CaptureError, Code, TraceFile};
use crate::health::{Checkup, Health};
use crate::stats::{Tally, Totals};
use crate::wave::Pc;
use folder::Folder;

/// Dispatches are worked on together until they reach one of these sizes. That bounds the memory for a long capture.
const BATCH_BYTES: u64 = 64 << 20;
const BATCH_DISPATCHES: usize = 64;

/// Why an export failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// A trace cannot be read.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// A file or folder cannot be written.
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
}

/// What was written.
pub struct Exported<'a> {
    /// The folder of each dispatch that has a trace which decodes.
    pub folders: Vec<PathBuf>,
    /// What they lack.
    pub checkup: Checkup<'a>,
}

/// Writes a folder and a CSV file into `out` for each dispatch, replacing files of the same names.
///
/// `counter_names` are those of the sampled counters, which a trace does not hold; without them they are numbered.
/// `progress` is told of each further number of the traces' bytes that is done.
pub fn rocprofv3<'a>(
    capture: &'a Capture,
    out: &Path,
    counter_names: &[String],
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Exported<'a>, ExportError> {
    let (code, traces) = (capture.code(), capture.traces());
    let several_runs = traces.iter().any(|file| file.run != traces[0].run);
    let (mut written, mut outcomes) = (Vec::new(), Vec::new());
    let mut dispatches = capture.dispatches().peekable();
    while dispatches.peek().is_some() {
        let batch = next_batch(&mut dispatches);
        let files = &traces[outcomes.len()..][..batch.iter().map(|files| files.len()).sum()];
        let tallies = capture::in_parallel(files, |file| sum(file, code)).into_iter().collect::<Result<Vec<_>, _>>()?;

        let (mut folders, mut rest) = (Vec::new(), tallies.as_slice());
        for files in batch {
            let own = rest.split_off(..files.len()).unwrap_or_default();
            // Dispatch numbers start again in each run.
            let parent = if several_runs { out.join(files[0].run.replace(['/', '.'], "_")) } else { out.to_owned() };
            folders.extend(Folder::create(&parent, files, own, code, counter_names)?);
        }
        let write = |file: &TraceFile| match folders.iter().find(|folder| folder.takes(file)) {
            Some(folder) => folder.add(file, progress),
            None => Ok(()),
        };
        capture::in_parallel(files, write).into_iter().collect::<Result<(), _>>()?;
        written.extend(folders.into_iter().map(|folder| folder.path));
        outcomes.extend(files.iter().zip(tallies).map(|(file, tally)| (file, tally.map(|tally| tally.health))));
    }
    Ok(Exported { folders: written, checkup: Checkup::new(capture, outcomes) })
}

/// What the first pass finds in a trace.
struct Summed {
    health: Health,
    totals: Vec<(Pc, Totals)>,
}

fn sum(file: &TraceFile, code: &Code) -> Result<Result<Summed, TraceError>, CaptureError> {
    let mut tally = Tally::new(code);
    let health = tally.add(&file.read()?, &file.options, &|_| {});
    Ok(health.map(|health| Summed { health, totals: tally.totals().collect() }))
}

fn next_batch<'a>(dispatches: &mut impl Iterator<Item = &'a [TraceFile]>) -> Vec<&'a [TraceFile]> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && batch.len() < BATCH_DISPATCHES
        && let Some(files) = dispatches.next()
    {
        bytes += files.iter().map(|file| file.size).sum::<u64>();
        batch.push(files);
    }
    batch
}
