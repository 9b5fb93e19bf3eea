//! Thread traces as tables.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use wavetank_api::Control;
use wavetank_trace::capture::{Capture, Code, Selection, TraceFile};
use wavetank_trace::health::{Checkup, Health, WaveCounts};
use wavetank_trace::stats::{self, Row, Stats};
use wavetank_trace::stitch::Stitcher;
use wavetank_trace::wave::{self, Category, Location, Occupancy, Sink, Wave};

use crate::error::{Error, Result};
use crate::job::Context;
use crate::table::Type::{Flag, Integer, Label, Text, Unsigned};
use crate::table::{Cell, Table, Type};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Stats,
    Waves,
    Instructions,
    Occupancy,
}

const PC: [(&str, Type); 2] = [("code_object", Unsigned), ("address", Unsigned)];
const PLACE: [(&str, Type); 5] =
    [("dispatch", Unsigned), ("engine", Unsigned), ("cu", Integer), ("simd", Integer), ("slot", Integer)];
const CATEGORIES: [&str; 13] =
    ["smem", "salu", "vmem", "flat", "lds", "valu", "jump", "next", "immed", "context", "message", "bvh", "unresolved"];

impl Kind {
    fn table(self) -> Table {
        let integers = |names: &[&'static str]| Vec::from_iter(names.iter().map(|&name| (name, Integer)));
        let parts: [&[(&str, Type)]; 3] = match self {
            Self::Stats => [
                &PC,
                &[("function", Text), ("instruction", Text), ("source", Text)],
                &integers(&["hits", "latency", "stall", "idle"]),
            ],
            Self::Waves => [&PLACE, &integers(&["wave", "begin", "end", "instructions"]), &[("ended", Flag)]],
            Self::Instructions => {
                [&PC, &integers(&["wave", "time", "stall", "duration"]), &[("category", Label(&CATEGORIES))]]
            }
            Self::Occupancy => [&PLACE, &[("time", Integer)], &[("start", Flag)]],
        };
        Table::new(parts.concat())
    }
}

#[derive(Deserialize)]
pub struct Query {
    path: PathBuf,
    run: Option<String>,
    dispatch: Option<u64>,
    table: Kind,
}

impl Query {
    pub fn serve(self, context: &mut Context) -> Result<Value> {
        let selection = Selection { run: self.run, dispatch: self.dispatch };
        let capture = Capture::open(&self.path, &selection).map_err(Error::refused)?;
        let mut table = self.table.table();
        let checkup = match self.table {
            Kind::Stats => add_totals(&capture, &mut table)?,
            kind => add_records(&capture, kind, &mut table, &context.control)?,
        };
        if let Some((file, error)) = checkup.failures.first() {
            return Err(Error::Refused(format!("{}: {error}", file.name.display())));
        }
        let warnings = Vec::from_iter(checkup.warnings.iter().map(ToString::to_string));
        Ok(json!({"columns": table.reply(context), "warnings": warnings}))
    }
}

fn add_totals<'a>(capture: &'a Capture, table: &mut Table) -> Result<Checkup<'a>> {
    let Stats { totals, checkup } = Stats::of(capture, &|_| {}).map_err(Error::refused)?;
    let mut function = String::new();
    for Row { pc, is_heading, text, totals, source } in stats::listing(capture.code(), &totals) {
        if is_heading {
            function = if source.is_empty() { text.trim_start_matches("; ").to_owned() } else { source };
            continue;
        }
        let place = [pc.code_object as i64, pc.address as i64].map(Cell::Number);
        let costs = [totals.hits as i64, totals.latency, totals.stall, totals.idle].map(Cell::Number);
        table.push(place.into_iter().chain([function.clone(), text, source].map(Cell::Text)).chain(costs));
    }
    Ok(checkup)
}

fn add_records<'a>(capture: &'a Capture, kind: Kind, table: &mut Table, control: &Control) -> Result<Checkup<'a>> {
    let (mut stitcher, mut outcomes, mut number) = (Stitcher::new(capture.code()), Vec::new(), 0);
    for file in capture.traces().iter().take_while(|_| !control.is_cancelled()) {
        stitcher.forget_findings();
        let mut rows = Rows { kind, table, file, stitcher: &mut stitcher, number, waves: WaveCounts::default() };
        let summary = wave::decode(&file.read().map_err(Error::refused)?, &file.options, &mut rows);
        number = rows.number;
        outcomes.push((file, summary.map(|summary| Health { summary, waves: rows.waves })));
    }
    Ok(Checkup::new(capture, outcomes))
}

struct Rows<'a, 'c> {
    kind: Kind,
    table: &'a mut Table,
    file: &'a TraceFile,
    stitcher: &'a mut Stitcher<&'c Code>,
    /// That of the next wave. They run on through the whole capture.
    number: i64,
    waves: WaveCounts,
}

impl Rows<'_, '_> {
    fn push_at(&mut self, Location { cu, simd, slot }: Location, rest: &[i64]) {
        let place = [self.file.dispatch as i64, self.file.engine as i64, cu.into(), simd.into(), slot.into()];
        self.table.push_numbers(&[&place, rest].concat());
    }
}

impl Sink for Rows<'_, '_> {
    fn wave(&mut self, mut wave: Wave) {
        let stitched = self.stitcher.stitch(&mut wave);
        self.waves.add(&wave, stitched);
        if self.kind == Kind::Waves {
            let row = [self.number, wave.begin, wave.end, wave.entries.len() as i64, wave.ended.into()];
            self.push_at(wave.location, &row);
        } else if self.kind == Kind::Instructions {
            for (entry, pc) in wave.instructions() {
                // AMD numbers them from 1, and skips one before the last.
                let category = entry.category as i64 - if entry.category == Category::Unresolved { 2 } else { 1 };
                let (object, address) = (pc.code_object as i64, pc.address as i64);
                self.table.push_numbers(&[
                    object,
                    address,
                    self.number,
                    entry.time,
                    entry.stall,
                    entry.duration,
                    category,
                ]);
            }
        }
        self.number += 1;
    }

    fn occupancy(&mut self, records: &[Occupancy]) {
        if self.kind == Kind::Occupancy {
            records.iter().for_each(|record| self.push_at(record.location, &[record.time, record.start.into()]));
        }
    }
}
