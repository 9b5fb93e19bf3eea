//! The JSON files that say what the traces do not: above all, where code was loaded before the trace began.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::{CaptureError, Code, Root, TraceFile};
use crate::wave::LoadedObject;

/// A larger `RUN_results.json` is not read: it would take longer than the traces, which seldom need it.
const LARGEST_RESULTS: u64 = 16 << 20;

/// The contents of `capture.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Description {
    /// The GPU, such as `gfx1100`.
    pub target: Option<String>,
    /// The name of the kernel.
    pub kernel: Option<String>,
    /// The shader engines that traced instructions. The others record only the starts and ends of waves.
    pub instruction_traced_engines: Option<Vec<u64>>,
}

/// An item of `code_objects.json`.
#[derive(Deserialize)]
pub(super) struct Listed {
    pub id: u64,
    pub file: PathBuf,
    #[serde(deserialize_with = "address")]
    load_address: u64,
}

/// What is needed of rocprofv3's `RUN_results.json`.
#[derive(Deserialize)]
struct Results {
    #[serde(rename = "rocprofiler-sdk-tool")]
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
struct Tool {
    code_objects: Vec<ResultsObject>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResultsObject {
    code_object_id: u64,
    load_delta: u64,
    load_size: u64,
}

#[derive(Default)]
pub(super) struct Manifests {
    pub description: Description,
    /// By the folder of the traces to which they apply. Each file's path is complete.
    listed: BTreeMap<PathBuf, Vec<Listed>>,
    /// By run.
    results: BTreeMap<String, Vec<LoadedObject>>,
}

impl Manifests {
    /// Reads the files that apply to `traces`. If the root is `sealed`, nothing outside it is looked at.
    pub fn read(root: Root<'_>, traces: &[TraceFile], sealed: bool) -> Result<Self, CaptureError> {
        let mut manifests = Self::default();
        let folders: BTreeSet<&Path> = traces.iter().filter_map(|trace| trace.path.parent()).collect();
        for folder in folders {
            // rocprofv3 puts traces in a folder named for the host, which the user may have given as the capture.
            let above = (!sealed && folder == root.folder).then(|| folder.join(".."));
            let within = folder.ancestors().take_while(|ancestor| ancestor.starts_with(root.folder));
            let places: Vec<PathBuf> = within.map(Path::to_owned).chain(above).collect();
            let nearest = |name| places.iter().map(|place| place.join(name)).find(|file| file.is_file());
            if let Some(file) = nearest("capture.json") {
                manifests.description = read_json(root, &file)?;
            }
            if let Some(file) = nearest("code_objects.json") {
                let mut listed: Vec<Listed> = read_json(root, &file)?;
                let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                if let Some(object) = listed.iter().find(|object| sealed && !object.file.components().all(stays_inside))
                {
                    let reason = format!("it names {}, which is outside the archive", object.file.display());
                    return Err(CaptureError::Refused(root.show(&file), reason));
                }
                listed.iter_mut().for_each(|object| object.file = file.with_file_name(&object.file));
                manifests.listed.insert(folder.to_owned(), listed);
            }
        }
        for trace in traces {
            let file = root.folder.join(format!("{}_results.json", trace.run));
            manifests
                .results
                .entry(trace.run.clone())
                .or_insert_with(|| loaded_by_results(root, &file).unwrap_or_default());
        }
        Ok(manifests)
    }

    pub fn listed(&self) -> impl Iterator<Item = &Listed> {
        self.listed.values().flatten()
    }

    /// The code objects that were loaded during `trace`, whether or not it has markers for them.
    pub fn loaded(&self, trace: &TraceFile, code: &Code) -> Vec<LoadedObject> {
        let listed =
            trace.path.parent().and_then(|folder| self.listed.get(folder)).into_iter().flatten().map(|listed| {
                // A file that is missing has no size. A generous one still lets a warning name it.
                let size = code.object(listed.id).map_or(1 << 20, |object| object.image_size());
                LoadedObject { id: listed.id, address: listed.load_address, size }
            });
        self.results.get(&trace.run).into_iter().flatten().copied().chain(listed).collect()
    }
}

/// The results are cut short when the program crashes, and are seldom needed, so any fault only means doing without.
fn loaded_by_results(root: Root<'_>, file: &Path) -> Option<Vec<LoadedObject>> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_RESULTS)?;
    let objects = read_json::<Results>(root, file).ok()?.tools.into_iter().flat_map(|tool| tool.code_objects);
    let loaded = objects.map(|object| LoadedObject {
        id: object.code_object_id,
        address: object.load_delta,
        size: object.load_size,
    });
    Some(loaded.filter(|object| object.id != 0).collect())
}

fn read_json<T: DeserializeOwned>(root: Root<'_>, file: &Path) -> Result<T, CaptureError> {
    let text = fs::read_to_string(file).map_err(|error| CaptureError::Read(root.show(file), error))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| CaptureError::Json(root.show(file), error))
}

/// A number, or a string of hexadecimal digits after `0x`. Digits alone could be meant either way.
fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let hexadecimal = || u64::from_str_radix(value.as_str()?.trim().to_ascii_lowercase().strip_prefix("0x")?, 16).ok();
    value.as_u64().or_else(hexadecimal).ok_or_else(|| {
        D::Error::custom(format_args!("the load address {value} is neither a number nor a string such as \"0x7f0000\""))
    })
}
