//! The folder of one dispatch, and the files in it that all its shader engines share.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Serialize;
use serde_json::{Value, json};

use super::code::Listing;
use super::engine::{Engine, Span};
use super::json::{VERSION, write};
use super::states::States;
use super::{ExportError, Summed};
use crate::capture::{Code, TraceFile};
use crate::stats::Totals;
use crate::wave::{Effect, EventKind, Occupancy, Pc};
use crate::{Generation, TraceError};

/// It is by this file that the viewer knows a folder. So an earlier export's goes first, and the new one comes last.
const INDEX: &str = "filenames.json";
const OCCUPANCY_FIELDS: [&str; 11] =
    ["time", "cu", "simd", "wave_id", "start", "kernel_id", "me_id", "pipe_id", "is_ext", "workgroup_id", "cluster_id"];

pub(super) struct Folder<'a> {
    pub path: PathBuf,
    csv: PathBuf,
    generation: Generation,
    /// The traces that decode.
    files: Vec<&'a TraceFile>,
    code: &'a Code,
    counter_names: &'a [String],
    totals: Vec<(Pc, Totals)>,
    /// Made by the first engine to need it, so that dispatches make theirs in parallel. Empty if that failed.
    listing: OnceLock<Option<Listing>>,
    done: Mutex<Vec<Engine>>,
}

#[derive(Serialize)]
struct OccupancyFile {
    #[serde(flatten)]
    engines: BTreeMap<String, Vec<[i64; OCCUPANCY_FIELDS.len()]>>,
    dispatches: BTreeMap<String, String>,
    events: BTreeMap<String, Vec<Value>>,
    occupancy_fields: [&'static str; OCCUPANCY_FIELDS.len()],
    version: &'static str,
}

impl<'a> Folder<'a> {
    /// Makes the folder for the traces of a dispatch, given their tallies, unless none of them decodes.
    pub fn create(
        parent: &Path,
        files: &'a [TraceFile],
        tallies: &[Result<Summed, TraceError>],
        code: &'a Code,
        counter_names: &'a [String],
    ) -> Result<Option<Self>, ExportError> {
        let (files, tallies): (Vec<&TraceFile>, Vec<&Summed>) =
            files.iter().zip(tallies).filter_map(|(file, tally)| Some((file, tally.as_ref().ok()?))).unzip();
        let (Some(file), Some(tally)) = (files.first(), tallies.first()) else { return Ok(None) };
        let name = format!("ui_output_agent_{}_dispatch_{}", file.agent.unwrap_or(0), file.dispatch);
        let path = parent.join(&name);
        fs::create_dir_all(&path).map_err(|error| ExportError::Write(path.clone(), error))?;
        match fs::remove_file(path.join(INDEX)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(ExportError::Write(path.join(INDEX), error));
            }
            _ => {}
        }
        Ok(Some(Self {
            path,
            csv: parent.join(format!("stats_{name}.csv")),
            generation: tally.health.summary.header.generation(),
            files,
            code,
            counter_names,
            totals: tallies.iter().flat_map(|tally| &tally.totals).copied().collect(),
            listing: OnceLock::new(),
            done: Mutex::default(),
        }))
    }

    pub fn takes(&self, file: &TraceFile) -> bool {
        self.files.iter().any(|own| std::ptr::eq(*own, file))
    }

    /// Writes the files of one engine. The last to finish writes the shared ones too.
    pub fn add(&self, file: &TraceFile, progress: &dyn Fn(u64)) -> Result<(), ExportError> {
        let mut outcome = Ok(());
        let listing = self.listing.get_or_init(|| {
            Listing::write(&self.path, &self.csv, self.code, &self.totals).map_err(|error| outcome = Err(error)).ok()
        });
        let Some(listing) = listing else { return outcome };
        let engine = Engine::write(&self.path, file, self.code, listing, progress)?;

        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        done.push(engine);
        if done.len() < self.files.len() {
            return Ok(());
        }
        let mut engines = std::mem::take(&mut *done);
        engines.sort_by_key(|engine| engine.number);
        let mut states = States::default();
        engines.iter_mut().for_each(|engine| states.append(std::mem::take(&mut engine.states)));
        states.write(&self.path)?;
        self.write_occupancy(&engines)?;
        self.write_realtime(&engines)?;
        self.write_index(&engines)
    }

    fn write_index(&self, engines: &[Engine]) -> Result<(), ExportError> {
        let mut waves = Value::Null;
        for engine in engines {
            for ((simd, slot), spans) in &engine.wave_files {
                let by_id = spans.iter().enumerate().map(|(id, span)| (id.to_string(), json!(span)));
                waves[engine.number.to_string()][simd.to_string()][slot.to_string()] = by_id.collect();
            }
        }
        let by_engine = |spans: fn(&Engine) -> &[Span]| {
            let mut map = Value::Null;
            for engine in engines.iter().filter(|engine| !spans(engine).is_empty()) {
                map[engine.number.to_string()] = json!(spans(engine));
            }
            map
        };
        let numbered = 0..engines.iter().map(|engine| engine.counters).max().unwrap_or(0);
        let counter_names = match self.counter_names {
            [] => numbered.map(|number| format!("counter_{number}")).collect(),
            names => names.to_vec(),
        };
        let index = json!({
            "counter_names": counter_names,
            "gfxip": self.generation.major(),
            "gfxv": if self.generation == Generation::Gfx9 { "vega" } else { "navi" },
            "global_begin_time": 0,
            "other_simd_filenames": by_engine(|engine| &engine.other_simd_files),
            "shaderdata_filenames": by_engine(|engine| &engine.shader_data_files),
            "version": VERSION,
            "wave_filenames": waves,
        });
        write(&self.path.join(INDEX), &index)
    }

    fn write_realtime(&self, engines: &[Engine]) -> Result<(), ExportError> {
        let mut file = Value::Null;
        for engine in engines.iter().filter(|engine| !engine.realtime.is_empty()) {
            let samples = engine.realtime.iter().map(|sample| json!([sample.time, sample.realtime]));
            file[format!("SE{}", engine.number)] = samples.collect();
        }
        if file.is_null() {
            return Ok(());
        }
        let frequency = engines.iter().find_map(|engine| engine.realtime_frequency).unwrap_or(0);
        file["metadata"] = json!({"descriptor": "[gfx_clock, realtime_clock]", "frequency": frequency});
        write(&self.path.join("realtime.json"), &file)
    }

    fn write_occupancy(&self, engines: &[Engine]) -> Result<(), ExportError> {
        let mut kernels = Kernels { code: self.code, numbers: BTreeMap::from([(Pc::UNKNOWN, 0)]) };
        let (mut rows, mut events) = (BTreeMap::new(), BTreeMap::new());
        for engine in engines.iter().filter(|engine| !engine.occupancy.is_empty()) {
            rows.insert(engine.number.to_string(), engine.occupancy.iter().map(|record| kernels.row(record)).collect());
        }
        for engine in engines.iter().filter(|engine| !engine.effects.is_empty()) {
            let mut effects: Vec<&Effect> = engine.effects.iter().collect();
            effects.sort_by_key(|effect| match effect {
                Effect::Dispatch(dispatch) => (dispatch.time, 0),
                Effect::Event(event) => (event.time, 1),
            });
            events.insert(engine.number.to_string(), effects.into_iter().map(|effect| kernels.event(effect)).collect());
        }
        let dispatches = kernels.numbers.iter().map(|(&pc, number)| (number.to_string(), kernels.name(pc))).collect();
        let file =
            OccupancyFile { engines: rows, dispatches, events, occupancy_fields: OCCUPANCY_FIELDS, version: VERSION };
        write(&self.path.join("occupancy.json"), &file)
    }
}

/// Numbers the entry points of kernels as they are met.
struct Kernels<'a> {
    code: &'a Code,
    numbers: BTreeMap<Pc, i64>,
}

impl Kernels<'_> {
    fn number(&mut self, pc: Pc) -> i64 {
        let next = self.numbers.len() as i64;
        *self.numbers.entry(pc).or_insert(next)
    }

    fn name(&self, pc: Pc) -> String {
        match self.code.function(pc) {
            Some(function) if function.symbol.address == pc.address => function.symbol.name.to_string(),
            _ => format!("{} / {:#x}", pc.code_object, pc.address),
        }
    }

    fn row(&mut self, record: &Occupancy) -> [i64; OCCUPANCY_FIELDS.len()] {
        let Occupancy { time, start, location, pc, queue, workgroup, cluster } = *record;
        [
            time,
            location.cu.into(),
            location.simd.into(),
            location.slot.into(),
            start.into(),
            self.number(pc),
            queue.me.into(),
            queue.pipe.into(),
            workgroup.is_some().into(),
            workgroup.unwrap_or(0).into(),
            cluster.into(),
        ]
    }

    fn event(&mut self, effect: &Effect) -> Value {
        match effect {
            Effect::Dispatch(dispatch) => {
                let (pc, [x, y, z]) = (dispatch.entry_point, dispatch.workgroup_size);
                json!({
                    "kind": "dispatch", "time": dispatch.time, "byte_offset": dispatch.offset,
                    "me_id": dispatch.queue.me, "pipe_id": dispatch.queue.pipe, "flags": dispatch.flags,
                    "kernel_id": self.number(pc), "kernel_name": self.name(pc),
                    "entry_point": {"address": pc.address, "code_object_id": pc.code_object},
                    "user_sgprs": dispatch.user_sgprs, "vgprs": dispatch.vgprs, "sgprs": dispatch.sgprs,
                    "lds_size": dispatch.lds_bytes, "thread_dim_x": x, "thread_dim_y": y, "thread_dim_z": z,
                    "dispatch_pkt_addr": dispatch.packet_address,
                })
            }
            Effect::Event(event) => {
                let mut object = json!({
                    "kind": "event", "time": event.time, "byte_offset": event.offset, "type": event.kind as u8,
                    "me_id": event.queue.me, "pipe_id": event.queue.pipe, "flags": event.flags(),
                    "payload": event.payload,
                });
                if matches!(event.kind, EventKind::CodeObjectLoad | EventKind::CodeObjectUnload) {
                    object["code_object_id"] = event.payload.into();
                }
                object
            }
        }
    }
}
