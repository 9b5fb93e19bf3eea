//! The kernels and functions of a code object, and their findings from the analysis of all paths.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wavetank_flow::{Code, Graph};
use wavetank_isa::{Decoder, Generation, WaveSize};
use wavetank_object::{CodeObject, Section, SymbolKind, demangle, demangle_without_parameters};

use crate::context::{Listing, site};
use crate::findings::{Finding, Report};
use crate::wording::{self, Draft};

/// Firmware that preloads arguments starts this many bytes into the kernel, past the code that loads them elsewhere.
const PRELOAD_PROLOGUE: u64 = 256;

/// A kernel, or a device function.
pub struct Subject<'a> {
    object: &'a CodeObject,
    name: &'a str,
    section: &'a Section,
    function_ends: Arc<[u64]>,
    entries: Vec<u64>,
    wave_size: WaveSize,
    is_kernel: bool,
}

impl<'a> Subject<'a> {
    /// The kernels of a code object, and then its other functions, which a kernel may call through a pointer.
    pub fn all(object: &'a CodeObject) -> wavetank_object::Result<Vec<Self>> {
        let (kernels, processor) = (object.kernels()?, object.target().processor);
        let functions = || object.symbols().iter().filter(|symbol| symbol.kind == SymbolKind::Function);
        let named: HashMap<_, _> = functions().map(|symbol| (symbol.name.as_str(), symbol.section)).collect();
        let mut ends: HashMap<usize, Vec<u64>> = HashMap::new();
        for symbol in functions().filter(|symbol| symbol.size > 0) {
            ends.entry(symbol.section).or_default().push(symbol.address.saturating_add(symbol.size));
        }
        ends.values_mut().for_each(|ends| ends.sort_unstable());
        let ends: HashMap<_, Arc<[u64]>> = ends.into_iter().map(|(section, ends)| (section, ends.into())).collect();
        let subject = |name: &'a str, entry: u64, wave_size, is_kernel| {
            // Before linking, every section starts at address 0.
            let holders = || object.text_sections().filter(|section| section.bytes_from(entry).is_some());
            let section = holders().find(|section| Some(&section.index) == named.get(name)).or(holders().next())?;
            let function_ends = ends.get(&section.index).cloned().unwrap_or_default();
            Some(Self { object, name, section, function_ends, entries: vec![entry], wave_size, is_kernel })
        };

        let mut subjects = Vec::new();
        for kernel in kernels {
            let Some(mut subject) = subject(&kernel.name, kernel.entry, kernel.descriptor.wave_size(), true) else {
                continue;
            };
            if processor.generation() == Generation::Gfx9 && kernel.descriptor.kernarg_preload_length() > 0 {
                subject.entries.push(kernel.entry.saturating_add(PRELOAD_PROLOGUE));
            }
            subjects.push(subject);
        }
        let wave_size = kernels.first().map_or(processor.default_wave_size(), |kernel| kernel.descriptor.wave_size());
        let mut seen: HashSet<_> = subjects.iter().map(|kernel| (kernel.section.index, kernel.entries[0])).collect();
        let others = functions().filter(|symbol| seen.insert((symbol.section, symbol.address)));
        subjects.extend(others.filter_map(|symbol| subject(&symbol.name, symbol.address, wave_size, false)));
        Ok(subjects)
    }

    /// Whether it is a kernel.
    pub fn is_kernel(&self) -> bool {
        self.is_kernel
    }

    /// Whether a user means it by `name`: mangled, demangled, or demangled without parameters.
    pub fn is_called(&self, name: &str) -> bool {
        name == self.name || name == demangle(self.name) || name == demangle_without_parameters(self.name)
    }

    /// The section that holds it.
    pub fn code(&self) -> Code<'_> {
        let decoder = Decoder::new(self.object.target().processor, self.wave_size);
        Code { decoder, address: self.section.address, bytes: &self.section.data, function_ends: &self.function_ends }
    }

    /// The addresses at which it can start.
    pub fn entries(&self) -> &[u64] {
        &self.entries
    }

    /// Adds its missing waits and hazards to the report's findings, and what else there is to say to its notes.
    pub fn check(&self, report: &mut Report) {
        let code = self.code();
        let graph = Graph::new(&code, &self.entries);
        let (waits, generation) = (graph.waits(), code.decoder.processor().generation());
        let name = demangle(self.name);
        let listing = std::cell::LazyCell::new(|| Listing::new(graph.instructions()));
        let finish = |Draft { kind, severity, message, fix, sites, lacks }| {
            let site = |(role, address)| {
                let instruction = code.bytes_from(address).and_then(|bytes| code.decoder.decode(bytes).ok());
                site(self.object, role, address, instruction)
            };
            let wait = lacks.and_then(|(span, needed)| listing.weak_wait(self.object, span, needed));
            let sites = sites.into_iter().map(site).chain(wait).collect();
            let finding = Finding::new(kind, severity, name.clone(), message, sites);
            Finding { fix, target: Some(self.object.target().to_string()), ..finding }
        };
        let missing = waits.missing.iter().map(|missing| wording::missing_wait(missing, generation));
        report.findings.extend(missing.chain(graph.hazards().iter().map(wording::hazard)).map(finish));
        // A device function cannot know what its callers have in flight.
        let strong =
            waits.strong.iter().filter(|_| self.is_kernel).map(|strong| wording::strong_wait(strong, generation));
        report.notes.extend(graph.gaps().iter().map(wording::gap).chain(strong).map(finish));
    }
}
