//! A report as one HTML file that works offline. The page's own sources are in `page/`.

mod timeline;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use base64::Engine as _;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::json;
use wavetank_trace::capture::TraceFile;

pub(crate) use timeline::Timeline;

use crate::{Analysis, text, words};

/// The timelines of a page hold at most so many instructions, which keeps it to about 15 MB.
const MOST_STEPS: u64 = 6_000_000;
/// And they are of at most so many traces.
const MOST_TIMELINES: usize = 256;

/// The modules of the page's script, each after those that it imports.
const MODULES: [&str; 13] = [
    include_str!("../../page/data.js"),
    include_str!("../../page/dom.js"),
    include_str!("../../page/state.js"),
    include_str!("../../page/list.js"),
    include_str!("../../page/roofline.js"),
    include_str!("../../page/summary.js"),
    include_str!("../../page/source.js"),
    include_str!("../../page/assembly.js"),
    include_str!("../../page/waves.js"),
    include_str!("../../page/paint.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/search.js"),
    include_str!("../../page/main.js"),
];

/// How many steps each trace that gets a timeline may have, by its name. The largest traces share them by their sizes.
pub(crate) fn rooms(traces: &[TraceFile]) -> HashMap<&Path, usize> {
    let mut largest: Vec<&TraceFile> = traces.iter().collect();
    largest.sort_by_key(|trace| (std::cmp::Reverse(trace.size), &trace.name));
    largest.truncate(MOST_TIMELINES);
    let bytes: u64 = largest.iter().map(|trace| trace.size).sum();
    let steps = |size: u64| (u128::from(MOST_STEPS) * u128::from(size) / u128::from(bytes.max(1))) as usize;
    largest.into_iter().map(|trace| (trace.name.as_path(), steps(trace.size))).collect()
}

/// Compressed, as Base64. Users' text in it cannot end the element that holds it.
fn pack(bytes: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
    // Writing to memory cannot fail.
    let compressed = encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap_or_default();
    base64::engine::general_purpose::STANDARD.encode(compressed)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Writes the page. It has timelines if [`Options::timelines`](crate::Options::timelines) asked for them.
pub fn write(analysis: &Analysis<'_>, mut out: impl Write) -> io::Result<()> {
    let report = &analysis.report;
    let title = report.kernels.first().map_or(&report.name, |kernel| &kernel.name);
    let sources: Vec<_> = report.files.iter().map(|file| &file.lines).collect();
    let trust: Vec<_> = report.kernels.iter().map(|kernel| kernel.modelled.as_ref().map(words::model_error)).collect();
    let data = json!({
        "report": pack(&serde_json::to_vec(report)?),
        "sources": pack(&serde_json::to_vec(&sources)?),
        "trust": pack(&serde_json::to_vec(&trust)?),
        "timelines": analysis.timelines,
    });
    // The modules become one, in which every name that they import is in scope already.
    let script = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let script: String = script.filter(|line| !line.starts_with("import ")).collect();

    for (index, part) in include_str!("../../page/page.html").split("@@").enumerate() {
        match (index % 2, part) {
            (1, "title") => out.write_all(escape(&words::clip(title, 100)).as_bytes())?,
            (1, "text") => out.write_all(escape(&text::summary(report)).as_bytes())?,
            (1, "style") => out.write_all(include_bytes!("../../page/page.css"))?,
            (1, "data") => serde_json::to_writer(&mut out, &data)?,
            (1, "script") => out.write_all(script.as_bytes())?,
            _ => out.write_all(part.as_bytes())?,
        }
    }
    out.flush()
}
