//! Taking in the files that `--profile` writes beside its traces.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use wavetank_trace::capture::{Capture, TraceFile};
use wavetank_trace::modelled::{InstructionFigures, Modelled as SideFile};
use wavetank_trace::wave::Pc;

use super::listing::find;
use crate::model::{Counts, Instruction, Kernel, Modelled};

/// The JSON files of a capture, by their last names.
pub(super) struct SideFiles<'a>(HashMap<&'a OsStr, Vec<&'a PathBuf>>);

impl<'a> SideFiles<'a> {
    pub fn new(capture: &'a Capture) -> Self {
        let mut files = HashMap::<_, Vec<_>>::new();
        for file in capture.files().iter().filter(|file| file.extension() == Some("json".as_ref())) {
            files.entry(file.file_name().unwrap_or_default()).or_default().push(file);
        }
        Self(files)
    }

    /// Adds the figures of the dispatches to which `traces` belong.
    pub fn add_to(&self, kernel: &mut Kernel, traces: impl Iterator<Item = &'a TraceFile>) {
        let mut names: Vec<PathBuf> =
            traces.filter_map(|file| Some(SideFile::file_name(&file.run, file.agent?, file.dispatch).into())).collect();
        names.dedup();
        let mut dispatches = Vec::new();
        for name in &names {
            let alike = name.file_name().and_then(|last| self.0.get(last));
            let Some(path) = alike.into_iter().flatten().find(|path| path.ends_with(name)) else { continue };
            match read(path) {
                Ok(dispatch) if kernel.symbol.as_ref().is_some_and(|symbol| *symbol != dispatch.kernel) => {}
                Ok(dispatch) => dispatches.push(dispatch),
                Err(cause) => {
                    kernel.notes.push(format!("The modelled figures of {} are left out: {cause}.", name.display()))
                }
            }
        }
        let Some(first) = dispatches.first() else { return };

        let mut counts = Counts::default();
        for figures in dispatches.iter().flat_map(|dispatch| &dispatch.instructions) {
            let pc = Pc { code_object: figures.code_object, address: figures.address };
            if let Some(index) = find(&kernel.instructions, pc) {
                let instruction = &mut kernel.instructions[index];
                let mut own = instruction.modelled.unwrap_or_default();
                add(&mut own, figures, Some(instruction));
                instruction.modelled = Some(own);
                add(&mut counts, figures, Some(instruction));
            } else {
                add(&mut counts, figures, None);
            }
        }
        let mean = |figure: fn(&SideFile) -> f64| dispatches.iter().map(figure).sum::<f64>() / dispatches.len() as f64;
        kernel.modelled = Some(Modelled {
            card: first.card.clone(),
            error: first.error,
            seconds: mean(|dispatch| dispatch.kernel_cycles as f64 / dispatch.clock_hz.max(1) as f64),
            flops: mean(|dispatch| dispatch.flops as f64),
            memory_bytes: mean(|dispatch| dispatch.memory_bytes as f64),
            peak_flops_per_second: first.peak_flops_per_second,
            peak_bytes_per_second: first.peak_bytes_per_second,
            counts,
        });
        if dispatches.iter().any(|dispatch| dispatch.truncated) {
            kernel.notes.push("Timing stopped before its workgroups had ended, so the estimates are too low.".into());
        }
    }
}

fn read(path: &Path) -> Result<SideFile, Box<dyn std::error::Error>> {
    let file: SideFile = serde_json::from_slice(&fs::read(path)?)?;
    match file.version {
        1..=SideFile::VERSION => Ok(file),
        version => Err(format!("it has version {version}, and this release reads up to {}", SideFile::VERSION).into()),
    }
}

fn add(counts: &mut Counts, figures: &InstructionFigures, instruction: Option<&Instruction>) {
    let name = instruction.map_or("", Instruction::mnemonic);
    if !name.starts_with("s_") {
        counts.lanes += figures.lanes as f64 * figures.executions as f64;
        counts.active_lanes += figures.active_lanes as f64;
    }
    counts.lds_cycles += figures.lds_cycles as f64;
    counts.lds_conflict_cycles += figures.lds_conflict_cycles as f64;
    counts.cache_lines += figures.cache_lines as f64;
    counts.ideal_cache_lines += figures.ideal_cache_lines as f64;
    if name.contains("load") || figures.cache_hits > 0 {
        counts.loaded_cache_lines += figures.cache_lines as f64;
        counts.cache_hits += figures.cache_hits as f64;
    }
}
