//! What a search has tried, kept in a file as it goes: a line of JSON for the search, and one for each trial.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Search;
use super::space::Point;
use crate::generator::RunError;

const VERSION: u32 = 1;
/// About 200,000 trials.
const MAX_MIB: u64 = 128;

#[derive(PartialEq, Serialize, Deserialize)]
struct Heading {
    version: u32,
    /// Another release has another generator or model, so its times do not rank beside this one's.
    release: String,
    solution: String,
    sizes: [u32; 3],
    padding: u32,
    reads_c: bool,
}

/// What came of a point.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The point with every choice made, and its modelled time.
    Timed {
        chosen: Point,
        cycles: u64,
    },
    Refused(String),
}

/// A point, and what came of it.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub(super) asked: Point,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
}

#[derive(Default)]
pub struct Journal {
    file: Option<(PathBuf, File)>,
    /// From earlier runs.
    pub earlier: BTreeMap<Point, Outcome>,
}

impl Journal {
    pub fn of(search: &Search) -> Result<Self, RunError> {
        let Some(path) = &search.journal else { return Ok(Self::default()) };
        let refusal = |cause: &dyn std::fmt::Display| RunError::Journal(format!("{}: {cause}", path.display()));
        let failed = |error: io::Error| refusal(&error);
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        if matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            return Err(refusal(&"another search is using it"));
        }
        let mut bytes = Vec::new();
        if (&file).take(MAX_MIB << 20).read_to_end(&mut bytes).map_err(failed)? as u64 == MAX_MIB << 20 {
            return Err(refusal(&format_args!("a journal has less than {MAX_MIB} MiB")));
        }
        let (problem, release) = (&search.problem, env!("CARGO_PKG_VERSION").to_owned());
        let (solution, sizes, padding) = (search.solution.to_yaml(), problem.sizes, problem.padding);
        let heading = Heading { version: VERSION, release, solution, sizes, padding, reads_c: problem.beta != 0.0 };

        // A full disk or a kill may have left only the start of the heading.
        let is_begun = serde_json::to_vec(&heading).is_ok_and(|whole| whole.starts_with(&bytes));
        let foreign = || refusal(&format_args!("it is not the journal of a search, in version {VERSION}"));
        let stored = (!is_begun).then(|| read_heading(&bytes).ok_or_else(foreign)).transpose()?;
        let mut earlier = BTreeMap::new();
        match stored.filter(|stored| stored.release == heading.release) {
            Some(stored) if stored != heading => {
                let [m, n, k] = stored.sizes;
                let other =
                    format_args!("it is of a search at {m}x{n}x{k} with other settings; delete it, or use another");
                return Err(refusal(&other));
            }
            Some(_) => {
                earlier = read_trials(&bytes);
                file.write_all(if bytes.ends_with(b"\n") { b"" } else { b"\n" }).map_err(failed)?;
            }
            None => file.set_len(0).and_then(|()| append(&file, &heading)).map_err(failed)?,
        }
        Ok(Self { file: Some((path.to_owned(), file)), earlier })
    }

    pub fn add(&self, asked: &Point, outcome: &Outcome) -> Result<(), RunError> {
        let Some((path, file)) = &self.file else { return Ok(()) };
        let trial = Trial { asked: asked.clone(), outcome: outcome.clone() };
        append(file, &trial).map_err(|error| RunError::Journal(format!("{}: {error}", path.display())))
    }
}

fn read_heading(bytes: &[u8]) -> Option<Heading> {
    let heading: Heading = serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next()?).ok()?;
    (heading.version == VERSION).then_some(heading)
}

/// A search that was killed may have left half a line.
fn read_trials(bytes: &[u8]) -> BTreeMap<Point, Outcome> {
    let lines = bytes.split(|&byte| byte == b'\n').skip(1);
    let trials = lines.filter_map(|line| serde_json::from_slice::<Trial>(line).ok());
    trials.map(|trial| (trial.asked, trial.outcome)).collect()
}

/// In one write, so that the lines of several threads do not mix.
fn append(mut file: &File, value: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_of_version_1_opens_whole() {
        let stored = include_str!("../../../tests/generator/search-1.jsonl");
        let mut lines = vec![serde_json::to_string(&read_heading(stored.as_bytes()).unwrap()).unwrap()];
        for (asked, outcome) in read_trials(stored.as_bytes()) {
            lines.push(serde_json::to_string(&Trial { asked, outcome }).unwrap());
        }
        assert_eq!(stored.lines().find(|line| !lines.iter().any(|read| read == line)), None);
    }
}
