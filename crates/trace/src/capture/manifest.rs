//! The JSON files that say what the traces do not: above all, where code was loaded before the trace began.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::json::{Json, JsonError, MOST_JSON_BYTES};
use super::{CaptureError, Code, Root, TraceFile};
use crate::wave::LoadedObject;

/// The newest version of `capture.json` and of `code_objects.json`.
const VERSION: u32 = 1;

/// The contents of `capture.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Description {
    /// The shader engines that traced instructions. The others record only the starts and ends of waves.
    pub instruction_traced_engines: Option<Vec<u64>>,
}

/// The contents of `code_objects.json`, unless it is the bare list.
#[derive(Deserialize)]
struct List {
    code_objects: Vec<Listed>,
}

/// An item of `code_objects.json`.
#[derive(Deserialize)]
#[serde(expecting = "an object with `id`, `file` and `load_address`")]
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
                let description = Json::read(&file, MOST_JSON_BYTES).and_then(|json| json.parse_up_to(VERSION));
                manifests.description = description.map_err(|error| CaptureError::Json(root.show(&file), error))?;
            }
            if let Some(file) = nearest("code_objects.json") {
                manifests.listed.insert(folder.to_owned(), read_list(root, &file, sealed)?);
            }
        }
        for trace in traces {
            let file = root.folder.join(format!("{}_results.json", trace.run));
            manifests.results.entry(trace.run.clone()).or_insert_with(|| loaded_by_results(&file).unwrap_or_default());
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

/// The items of a `code_objects.json`, with complete paths.
fn read_list(root: Root<'_>, file: &Path, sealed: bool) -> Result<Vec<Listed>, CaptureError> {
    let read = || -> Result<Vec<Listed>, JsonError> {
        let json = Json::read(file, MOST_JSON_BYTES)?;
        if json.is_list() { json.parse() } else { Ok(json.parse_up_to::<List>(VERSION)?.code_objects) }
    };
    let mut listed = read().map_err(|error| CaptureError::Json(root.show(file), error))?;
    let refuse = |reason| Err(CaptureError::Refused(root.show(file), reason));
    let mut files = BTreeMap::new();
    for Listed { id, file: name, .. } in &listed {
        if *id == 0 {
            return refuse(format!("it gives {} the id 0, which stands for no code object", name.display()));
        }
        if let Some(other) = files.insert(id, name).filter(|&other| other != name) {
            return refuse(format!("it gives both {} and {} the id {id}", other.display(), name.display()));
        }
        if sealed && !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return refuse(format!("it names {}, which is outside the archive", name.display()));
        }
    }
    listed.iter_mut().for_each(|object| object.file = file.with_file_name(&object.file));
    Ok(listed)
}

/// The results are cut short when the program crashes, and are seldom needed, so any fault only means doing without.
/// Large ones would take longer to read than the traces.
fn loaded_by_results(file: &Path) -> Option<Vec<LoadedObject>> {
    let results: Results = file.is_file().then(|| Json::read(file, MOST_JSON_BYTES))?.ok()?.parse().ok()?;
    let objects = results.tools.into_iter().flat_map(|tool| tool.code_objects);
    let loaded = objects.map(|object| LoadedObject {
        id: object.code_object_id,
        address: object.load_delta,
        size: object.load_size,
    });
    Some(loaded.filter(|object| object.id != 0).collect())
}

/// A number, or a string of hexadecimal digits after `0x`. Digits alone could be meant either way.
fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    let hexadecimal = || u64::from_str_radix(value.as_str()?.trim().to_ascii_lowercase().strip_prefix("0x")?, 16).ok();
    value.as_u64().or_else(hexadecimal).ok_or_else(|| {
        D::Error::custom(format_args!("the load address {value} is neither a number nor a string such as \"0x7f0000\""))
    })
}
