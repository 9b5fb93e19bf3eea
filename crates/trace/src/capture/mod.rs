//! Captures on disk: the `.att` files that `rocprofv3 --att` writes, and the code objects that go with them.

mod archive;
mod code;
mod json;
mod manifest;
mod names;
mod parallel;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, TempPath};
use walkdir::WalkDir;
use wavetank_object::Bytes;

pub use code::{Code, CodeError, Function};
pub use json::{Json, JsonError, MOST_JSON_BYTES};
pub use manifest::Description;
pub use parallel::{in_parallel, in_parallel_with};

use crate::modelled::{FileNames, Modelled};
use crate::wave::Options;
use manifest::Manifests;

/// Why a capture cannot be used. Each names the file at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// A file or folder cannot be read, or an archive is damaged.
    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
    /// There is no room for what an archive or a compressed trace holds.
    #[error("cannot unpack {} into a temporary folder; set TMPDIR to one with more room", .0.display())]
    Unpack(PathBuf, #[source] io::Error),
    /// There is no trace.
    #[error("{} holds no .att file; `rocprofv3 --att` writes them into its output folder", .0.display())]
    NoTrace(PathBuf),
    /// An archive is past a limit, a path leads out of one, or a list of code objects has an id that cannot be.
    #[error("{} is refused: {}", .0.display(), .1)]
    Refused(PathBuf, String),
    /// A JSON file that describes the capture is not as it should be.
    #[error("cannot use {}", .0.display())]
    Json(PathBuf, #[source] JsonError),
    /// Different code has the same id, as in the captures of two programs.
    #[error("{} and {} are different code objects with the id {id}; choose one run with --run: {}",
        files[0].display(), files[1].display(), runs.join(", "))]
    MixedRuns {
        /// The id.
        id: u64,
        /// Two files that have it.
        files: [PathBuf; 2],
        /// The names of the runs.
        runs: Vec<String>,
    },
    /// The run or dispatch that was asked for is not there.
    #[error("{} has no {what} {wanted}; it has {}", path.display(), present.join(", "))]
    NoSuch {
        /// The capture.
        path: PathBuf,
        /// `run` or `dispatch`.
        what: &'static str,
        /// What was asked for.
        wanted: String,
        /// What there is.
        present: Vec<String>,
    },
}

/// Narrows a capture down.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only the traces of this [run](TraceFile::run).
    pub run: Option<String>,
    /// Only the traces of this dispatch.
    pub dispatch: Option<u64>,
}

/// The trace of one shader engine during one dispatch.
#[derive(Clone, Debug)]
pub struct TraceFile {
    /// The file as the user knows it. A member of an archive follows the archive's path.
    pub name: PathBuf,
    /// The profiled process: the file's path within the capture, up to the agent.
    pub run: String,
    /// The handle of the GPU, if the name has one.
    pub agent: Option<u64>,
    /// The number of the dispatch, or 0 if the name has none.
    pub dispatch: u64,
    /// The number of the shader engine, or 0 if the name has none.
    pub engine: u64,
    /// Its length in bytes.
    pub size: u64,
    /// How to decode it: with the code objects whose addresses the capture gives outside the trace.
    pub options: Options,
    path: PathBuf,
    /// Where `--profile` would have put its side file.
    side_file: Option<PathBuf>,
}

impl TraceFile {
    /// Whether `other` is a trace of the same launch.
    pub fn shares_dispatch(&self, other: &Self) -> bool {
        (self.dispatch, &self.run, self.agent) == (other.dispatch, &other.run, other.agent)
    }

    /// The figures that lie beside it, if `--profile` wrote it.
    pub fn modelled(&self) -> Result<Option<Modelled>, CaptureError> {
        let Some(file) = self.side_file.as_deref().filter(|file| file.is_file()) else { return Ok(None) };
        let name = || self.name.with_file_name(file.file_name().unwrap_or_default());
        Modelled::read(file).map(Some).map_err(|error| CaptureError::Json(name(), error))
    }

    /// Its bytes, mapped.
    pub fn read(&self) -> Result<Bytes, CaptureError> {
        wavetank_object::read_file(&self.path).map_err(|error| CaptureError::Read(self.name.clone(), error))
    }
}

/// The bytes of one `.att` or `.att.gz` file, mapped.
pub fn read_trace(file: &Path) -> Result<Bytes, CaptureError> {
    let inflated = names::is_compressed_trace(file).then(|| archive::inflate(file, file, 0)).transpose()?;
    let path = inflated.as_ref().map_or(file, |(copy, _)| copy);
    wavetank_object::read_file(path).map_err(|error| CaptureError::Read(file.to_owned(), error))
}

/// Traces, and the code that they ran.
pub struct Capture {
    traces: Vec<TraceFile>,
    code: Code,
    description: Description,
    files: Vec<PathBuf>,
    unwritten: Vec<PathBuf>,
    /// These hold an unpacked archive and unpacked traces until the capture is dropped.
    _unpacked: Option<TempDir>,
    _inflated: Vec<TempPath>,
}

/// The folder in which a capture's files lie, and the path by which the user knows it.
#[derive(Clone, Copy)]
struct Root<'a> {
    folder: &'a Path,
    shown: &'a Path,
}

impl Root<'_> {
    fn relative<'p>(&self, file: &'p Path) -> &'p Path {
        file.strip_prefix(self.folder).unwrap_or(file)
    }

    fn show(&self, file: &Path) -> PathBuf {
        file.strip_prefix(self.folder).map_or_else(|_| file.to_owned(), |within| self.shown.join(within))
    }
}

impl Capture {
    /// Opens a folder, which is searched downwards; one trace, whose code is sought beside it; or a `.tar.gz` or `.zip`.
    pub fn open(path: &Path, selection: &Selection) -> Result<Self, CaptureError> {
        let unreadable = |error| CaptureError::Read(path.to_owned(), error);
        let is_folder = path.metadata().map_err(unreadable)?.is_dir();
        let unpacked = if is_folder { None } else { archive::unpack(path)? };
        let is_lone_trace = !is_folder && unpacked.is_none();
        let beside = path.parent().unwrap_or(path);
        let root = match &unpacked {
            Some(temporary) => Root { folder: temporary.path(), shown: path },
            None if is_folder => Root { folder: path, shown: path },
            None => Root { folder: if beside.as_os_str().is_empty() { Path::new(".") } else { beside }, shown: beside },
        };

        let files = files_in(root.folder, if is_lone_trace { 1 } else { usize::MAX });
        let mut traces: Vec<TraceFile> = match path.file_name().filter(|_| is_lone_trace) {
            Some(name) => vec![trace_file(root, &root.folder.join(name))?],
            // `gzip -k` leaves a trace there twice.
            None => (files.iter().filter(|file| names::is_trace(file)))
                .filter(|file| !(names::is_compressed_trace(file) && names::uncompressed(file).is_file()))
                .map(|file| trace_file(root, file))
                .collect::<Result<_, _>>()?,
        };
        if traces.is_empty() {
            return Err(CaptureError::NoTrace(path.to_owned()));
        }
        let all_runs: BTreeSet<String> = files
            .iter()
            .filter(|file| names::is_trace(file))
            .map(|file| names::trace(root.relative(file)).run)
            .collect();
        select(&mut traces, path, "run", selection.run.clone(), |trace| trace.run.clone())?;
        select(&mut traces, path, "dispatch", selection.dispatch, |trace| trace.dispatch)?;
        traces.sort_by(|a, b| (a.dispatch, &a.run, a.agent, a.engine).cmp(&(b.dispatch, &b.run, b.agent, b.engine)));

        let manifests = Manifests::read(root, &traces, unpacked.is_some())?;
        let code = Code::gather(root, &files, &manifests, &traces, &all_runs)?;
        let (mut inflated, mut inflated_bytes) = (Vec::new(), 0);
        for trace in &mut traces {
            trace.options.loaded = manifests.loaded(trace, &code);
            if names::is_compressed_trace(&trace.path) {
                let (copy, size) = archive::inflate(&trace.path, &trace.name, inflated_bytes)?;
                (trace.path, trace.size) = (copy.to_path_buf(), size);
                inflated.push(copy);
                inflated_bytes += size;
            }
        }
        let unwritten = if is_lone_trace { Vec::new() } else { unwritten(root, &files, &traces, selection) };
        let description = manifests.description;
        Ok(Self { traces, code, description, files, unwritten, _unpacked: unpacked, _inflated: inflated })
    }

    /// The traces, by dispatch and then by shader engine. There is at least one.
    pub fn traces(&self) -> &[TraceFile] {
        &self.traces
    }

    /// The traces of each dispatch.
    pub fn dispatches(&self) -> impl Iterator<Item = &[TraceFile]> {
        self.traces.chunk_by(TraceFile::shares_dispatch)
    }

    /// The code objects.
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// Where each of its files is on disk, whatever its kind, until the capture is dropped.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The traces that `--profile` did not get to write, as their side files show.
    pub(crate) fn unwritten(&self) -> &[PathBuf] {
        &self.unwritten
    }

    /// What `capture.json` says, if there is one.
    pub fn description(&self) -> &Description {
        &self.description
    }
}

/// The file that debug information names, if this machine has it and it could be a source.
pub fn read_source(path: &Path) -> Option<Vec<u8>> {
    const LARGEST: u64 = 16 << 20;
    let found = path.metadata().ok()?;
    // The files of /proc claim to be empty, and some never end.
    (found.is_file() && (1..=LARGEST).contains(&found.len())).then(|| std::fs::read(path).ok())?
}

/// The files under `folder`, sorted. What cannot be read is passed over, as is the litter that macOS adds to archives.
fn files_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name().into_iter().flatten();
    walk.filter(|entry| entry.file_type().is_file() && !entry.file_name().as_encoded_bytes().starts_with(b"._"))
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn trace_file(root: Root<'_>, path: &Path) -> Result<TraceFile, CaptureError> {
    let name = root.show(path);
    let size = path.metadata().map_err(|error| CaptureError::Read(name.clone(), error))?.len();
    let names::TraceName { run, agent, engine, dispatch } = names::trace(root.relative(path));
    let side_file = agent.map(|agent| root.folder.join(FileNames { run: &run, agent, dispatch }.side_file()));
    let (options, path) = (Options::default(), path.to_owned());
    Ok(TraceFile { name, run, agent, dispatch, engine, size, options, path, side_file })
}

/// The names of the selected traces that are not there although their side files are.
fn unwritten(root: Root<'_>, files: &[PathBuf], traces: &[TraceFile], selection: &Selection) -> Vec<PathBuf> {
    let claimed: BTreeSet<&PathBuf> = traces.iter().filter_map(|trace| trace.side_file.as_ref()).collect();
    (files.iter().filter(|file| !claimed.contains(file)))
        .filter_map(|file| FileNames::of_side_file(root.relative(file)))
        .filter(|names| selection.run.as_ref().is_none_or(|run| run == names.run))
        .filter(|names| selection.dispatch.is_none_or(|dispatch| dispatch == names.dispatch))
        .map(|names| root.shown.join(names.trace()))
        .collect()
}

/// Keeps the traces whose `key` is the one `wanted`, if one is.
fn select<K: Ord + ToString>(
    traces: &mut Vec<TraceFile>,
    path: &Path,
    what: &'static str,
    wanted: Option<K>,
    key: impl Fn(&TraceFile) -> K,
) -> Result<(), CaptureError> {
    let Some(wanted) = wanted else { return Ok(()) };
    let present: BTreeSet<K> = traces.iter().map(&key).collect();
    if !present.contains(&wanted) {
        let present = present.iter().map(K::to_string).collect();
        return Err(CaptureError::NoSuch { path: path.to_owned(), what, wanted: wanted.to_string(), present });
    }
    traces.retain(|trace| key(trace) == wanted);
    Ok(())
}
