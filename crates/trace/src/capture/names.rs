//! What the names of rocprofv3's files say. Each begins with the name of its run, by default `HOST/PID`.

use std::path::{Path, PathBuf};

/// From `RUN_AGENT_shader_engine_ENGINE_DISPATCH.att`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TraceName {
    pub run: String,
    pub agent: Option<u64>,
    pub engine: u64,
    pub dispatch: u64,
}

pub(super) fn is_trace(path: &Path) -> bool {
    has_extension(&uncompressed(path), &["att"])
}

/// Whether it names a trace that gzip has compressed.
pub(super) fn is_compressed_trace(path: &Path) -> bool {
    has_extension(path, &["gz"]) && is_trace(path)
}

/// The name that a file had before gzip compressed it, if it did.
pub(super) fn uncompressed(path: &Path) -> PathBuf {
    if has_extension(path, &["gz"]) { path.with_extension("") } else { path.to_owned() }
}

/// Reads as much as there is of a trace's name.
pub(super) fn trace(path: &Path) -> TraceName {
    let stem = stem(&uncompressed(path));
    let numbers = last_number(&stem).and_then(|(rest, dispatch)| Some((last_number(rest)?, dispatch)));
    let ((rest, engine), dispatch) = numbers.unwrap_or(((&stem, 0), 0));
    let rest = rest.strip_suffix("_shader_engine").unwrap_or(rest);
    let (run, agent) = last_number(rest).map_or((rest, None), |(run, agent)| (run, Some(agent)));
    TraceName { run: run.to_owned(), agent, engine, dispatch }
}

/// The run and the id in `RUN_GPU_code_object_id_ID.out`.
pub(super) fn code_object(path: &Path) -> Option<(String, u64)> {
    let stem = stem(path);
    let (rest, id) = last_number(&stem).filter(|_| has_extension(path, &["out", "hsaco", "co"]))?;
    let run = rest.strip_suffix("_code_object_id").and_then(|rest| rest.rsplit_once('_')).map_or(rest, |(run, _)| run);
    Some((run.to_owned(), id))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

fn stem(path: &Path) -> String {
    path.with_extension("").to_string_lossy().into_owned()
}

fn last_number(text: &str) -> Option<(&str, u64)> {
    let (rest, digits) = text.rsplit_once('_')?;
    Some((rest, digits.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces() {
        let read = |path| {
            let TraceName { run, agent, engine, dispatch } = trace(Path::new(path));
            (run, agent, engine, dispatch)
        };
        assert_eq!(read("node.lab/6810_979_shader_engine_2_20.att"), ("node.lab/6810".into(), Some(979), 2, 20));
        assert_eq!(read("renamed_3_7.att"), ("renamed".into(), None, 3, 7));
        assert_eq!(read("cut.att"), ("cut".into(), None, 0, 0));
    }

    #[test]
    fn code_objects() {
        let read = |path| code_object(Path::new(path));
        assert_eq!(read("node/my_run_gfx950_code_object_id_4.out"), Some(("node/my_run".into(), 4)));
        assert_eq!(read("kernel_12.hsaco"), Some(("kernel".into(), 12)));
        assert_eq!(read("a.out"), None);
        assert_eq!(read("notes_1.txt"), None);
    }
}
