//! The markers that an instrumented kernel writes with `s_ttracedata`, and their names in `.sqtt_funcmap`.
//!
//! Bit 0 of a marker leaves the wave's current scope, bit 1 enters one, and the bits above are an id. With neither bit
//! it is a point.

use std::sync::Arc;

use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use rustc_hash::FxHashMap;
use wavetank_trace::Cycle;
use wavetank_trace::capture::Code;
use wavetank_trace::wave::{Location, ShaderData};

use super::Stay;

const LEAVE: u32 = 1;
const ENTER: u32 = 2;

/// A scope that a wave was in, or a point that it passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// An index into the recording's stays.
    pub stay: usize,
    pub name: Arc<str>,
    pub begin: Cycle,
    /// A point has none.
    pub end: Option<Cycle>,
    /// How many scopes are around it.
    pub depth: usize,
}

#[derive(Default)]
pub(crate) struct Marks {
    /// In order of beginning.
    pub named: Vec<Mark>,
    /// The values of kernels that have no function map, each with its stay.
    pub raw: Vec<(usize, ShaderData)>,
}

/// What a code object's `.sqtt_funcmap` says.
#[derive(Default)]
struct FunctionMap {
    names: FxHashMap<u32, Arc<str>>,
    /// How many values after a marker are its payload.
    payloads: FxHashMap<u32, u32>,
    /// The top bits of a marker that hold part of the shader clock.
    clock_bits: u32,
}

impl FunctionMap {
    fn read(elf: &[u8]) -> Option<Self> {
        let sections = FileHeader64::<LE>::parse(elf).ok()?.sections(LE, elf).ok()?;
        let text = sections.section_by_name(LE, b".sqtt_funcmap")?.1.data(LE, elf).ok()?;
        let mut map = Self::default();
        for line in String::from_utf8_lossy(text).split(['\n', '\0']) {
            map.add(line.trim_end());
        }
        Some(map)
    }

    /// A line that is not understood is passed over.
    fn add(&mut self, line: &str) -> Option<()> {
        let setting = |list: &str, name: &str| {
            list.split(';').find_map(|item| item.strip_prefix(name)?.strip_prefix('=')?.parse::<u32>().ok())
        };
        let (kind, rest) = line.split_once(':')?;
        if kind == "M" {
            self.clock_bits = setting(rest, "shader_clock_bits")?.min(30);
            return Some(());
        }
        let (id, text) = rest.split_once(':')?;
        let name = match kind {
            "R" => return self.payloads.insert(id.parse().ok()?, setting(text, "extra_payload_count")?).map(drop),
            "F" | "P" => wavetank_object::demangle_without_parameters(text.split('@').next()?),
            "U" => text.to_owned(),
            _ => return None,
        };
        self.names.insert(id.parse().ok()?, name.into()).map(drop)
    }

    fn id(&self, marker: u32) -> u32 {
        marker << self.clock_bits >> self.clock_bits >> 2
    }
}

/// Where a wave is among its markers.
#[derive(Default)]
struct Progress {
    /// Indices of the scopes that it is in.
    open: Vec<usize>,
    payload_left: u32,
}

impl Marks {
    /// A scope that is never left ends with its wave.
    pub(super) fn read(code: &Code, stays: &[Stay], values: &[ShaderData]) -> Self {
        let mut marks = Self::default();
        let mut maps = FxHashMap::default();
        let mut occupants = FxHashMap::<Location, (usize, Progress)>::default();
        let mut arrivals = stays.iter().enumerate().peekable();
        for value in values {
            while let Some((index, stay)) = arrivals.next_if(|(_, stay)| stay.begin <= value.time) {
                occupants.insert(stay.location, (index, Progress::default()));
            }
            let Some((stay, progress)) = occupants.get_mut(&value.location) else { continue };
            let Stay { kernel, end, .. } = stays[*stay];
            let read = || FunctionMap::read(code.object(kernel.code_object).ok()?.bytes());
            let map = maps.entry(kernel.code_object).or_insert_with(read);
            let Some(map) = map else {
                marks.raw.push((*stay, *value));
                continue;
            };
            if progress.payload_left > 0 {
                progress.payload_left -= 1;
                continue;
            }
            let (id, time) = (map.id(value.value), value.time.min(end));
            if value.value & LEAVE != 0
                && let Some(scope) = progress.open.pop()
            {
                marks.named[scope].end = Some(time);
            }
            let enters = value.value & ENTER != 0;
            if enters || (value.value & LEAVE == 0 && id != 0) {
                let name = map.names.get(&id).cloned().unwrap_or_else(|| format!("marker {id}").into());
                let depth = progress.open.len();
                progress.open.extend(enters.then_some(marks.named.len()));
                progress.payload_left = map.payloads.get(&id).copied().unwrap_or(0);
                marks.named.push(Mark { stay: *stay, name, begin: time, end: enters.then_some(end), depth });
            }
        }
        marks
    }
}
