//! The listing of a dispatch: `code.json`, its CSV, and copies of the source files that it names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::ExportError;
use super::json::{self, List, VERSION};
use super::waits::Usage;
use crate::capture::{Code, read_source};
use crate::stats::{self, Row, Totals};
use crate::wave::Pc;

/// A file so deep is no source, and it would also be more nesting than readers of JSON take.
const DEEPEST_SOURCE: usize = 100;

/// The numbered rows of a dispatch's listing.
pub(super) struct Listing {
    /// That of each row; unknown for a heading.
    pcs: Vec<Pc>,
    numbers: HashMap<Pc, u32>,
    pub usages: Vec<Usage>,
}

#[derive(Serialize)]
struct CodeFile<C> {
    code: C,
    header: &'static str,
    version: &'static str,
}

impl Listing {
    /// Writes the files for the totals of all engines, which are in the order in which the instructions were met.
    pub fn write(folder: &Path, csv: &Path, code: &Code, met: &[(Pc, Totals)]) -> Result<Self, ExportError> {
        let (mut totals, mut first_met) = (BTreeMap::<Pc, Totals>::new(), HashMap::new());
        for (turn, &(pc, more)) in met.iter().enumerate() {
            *totals.entry(pc).or_default() += more;
            first_met.entry(pc).or_insert(turn);
        }
        let by_address: Vec<Row> = stats::listing(code, &totals).collect();
        json::write_with(csv, |out| stats::write_csv(out, by_address.iter().cloned()))?;

        // A kernel comes before the functions that it calls.
        let mut functions: Vec<&[Row]> = by_address.chunk_by(|_, next| !next.is_heading).collect();
        functions.sort_by_cached_key(|rows| rows.iter().filter_map(|row| first_met.get(&row.pc)).min());
        let rows: Vec<&Row> = functions.into_iter().flatten().collect();
        let columns = rows.iter().enumerate().map(|(number, Row { pc, text, totals, source, .. })| {
            let Totals { hits, latency, stall, idle } = *totals;
            (text, 0, number, source, pc.code_object, pc.address, hits, latency, stall, idle)
        });
        let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
        json::write(&folder.join("code.json"), &CodeFile { code: List(columns), header, version: VERSION })?;
        copy_sources(folder, &rows)?;

        let pcs: Vec<Pc> = rows.iter().map(|row| if row.is_heading { Pc::UNKNOWN } else { row.pc }).collect();
        let usage = |pc: &Pc| totals.get(pc).and_then(|_| code.instruction(*pc)?.ok()).as_ref().map(Usage::of);
        Ok(Self {
            numbers: pcs.iter().copied().zip(0..).filter(|(pc, _)| pc.is_known()).collect(),
            usages: pcs.iter().map(|pc| usage(pc).unwrap_or_default()).collect(),
            pcs,
        })
    }

    /// The row of each program counter that has one.
    pub fn rows(&self, pcs: &[Pc]) -> Vec<Option<u32>> {
        let mut next = 0;
        let row = |pc: &Pc| {
            // Most instructions follow the one before.
            let follows = pc.is_known() && self.pcs.get(next as usize) == Some(pc);
            let row = if follows { next } else { *self.numbers.get(pc)? };
            next = row + 1;
            Some(row)
        };
        pcs.iter().map(row).collect()
    }
}

/// Copies the source files that this machine has, and writes the tree by which the viewer finds the copies.
fn copy_sources(folder: &Path, rows: &[&Row]) -> Result<(), ExportError> {
    let places = rows.iter().filter(|row| !row.is_heading).flat_map(|row| row.source.split(" -> "));
    let paths: BTreeSet<&Path> = places.filter_map(|place| Some(Path::new(place.rsplit_once(':')?.0))).collect();
    let mut tree = Value::Null;
    let sources = paths.into_iter().filter(|path| path.iter().count() <= DEEPEST_SOURCE);
    for (number, (path, text)) in sources.filter_map(|path| Some((path, read_source(path)?))).enumerate() {
        let name = format!("source_{number}_{}", path.file_name().unwrap_or_default().display());
        json::write_with(&folder.join(&name), |out| out.write_all(&text))?;
        let leaf = path
            .iter()
            .try_fold(&mut tree, |node, part| (!node.is_string()).then(|| &mut node[part.to_string_lossy().as_ref()]));
        if let Some(leaf) = leaf {
            *leaf = name.into();
        }
    }
    if tree.is_null() { Ok(()) } else { json::write(&folder.join("snapshots.json"), &tree) }
}
