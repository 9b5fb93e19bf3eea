//! Finding the source files that debug information names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::Value;
use wavetank_trace::capture::{Capture, Json, MOST_JSON_BYTES, read_source};

/// Says that the sources compiled under one folder are now under another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceMap {
    /// As the debug information has it.
    pub from: PathBuf,
    /// On this machine.
    pub to: PathBuf,
}

impl FromStr for SourceMap {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (from, to) = text.split_once('=').ok_or("expected FROM=TO, such as /app/src=.")?;
        Ok(Self { from: from.into(), to: to.into() })
    }
}

pub(crate) struct Sources<'a> {
    maps: &'a [SourceMap],
    /// The copy that rocprofv3 or `trace export` made of each source.
    snapshots: HashMap<PathBuf, PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn new(capture: &Capture, maps: &'a [SourceMap]) -> Self {
        let mut snapshots = HashMap::new();
        for index in capture.files().iter().filter(|file| file.ends_with("snapshots.json")) {
            // Sources only adorn a report, which says so when it lacks them.
            if let Ok(tree) = Json::read(index, MOST_JSON_BYTES).and_then(|json| json.parse()) {
                gather(&tree, PathBuf::new(), index, &mut snapshots);
            }
        }
        Self { maps, snapshots }
    }

    /// The lines of a file: from the first map that leads to one, or else its snapshot, or else where it was compiled.
    pub fn read(&self, path: &str) -> Option<Vec<String>> {
        let path = Path::new(path);
        let mapped = self.maps.iter().filter_map(|map| Some(map.to.join(path.strip_prefix(&map.from).ok()?)));
        // Joining nothing, where a map names the file itself, leaves a slash at the end.
        let mapped = mapped.map(|path| path.components().collect());
        let mut places = mapped.chain(self.snapshots.get(path).cloned()).chain([path.to_owned()]);
        let bytes = places.find_map(|place| read_source(&place))?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::to_owned).collect())
    }
}

/// The tree has a level for each part of a path, and its leaves name files beside `index`.
fn gather(tree: &Value, path: PathBuf, index: &Path, snapshots: &mut HashMap<PathBuf, PathBuf>) {
    match tree {
        Value::Object(parts) => parts.iter().for_each(|(part, tree)| gather(tree, path.join(part), index, snapshots)),
        Value::String(name) if !name.contains('/') => {
            snapshots.entry(path).or_insert_with(|| index.with_file_name(name));
        }
        _ => {}
    }
}
