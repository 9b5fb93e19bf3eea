//! Solutions as YAML. Both of rocRoller's generations are read; the later one is written.

use std::fmt::Write;

use saphyr_parser::{Event, Parser};
use wavetank_isa::Setting;

use super::{Solution, type_name};
use crate::error::{Result, require};
use crate::{Error, GPUArchitectureGFX, MemoryType, ScaleMode};

/// What this program writes as `version`. rocRoller writes a commit there.
const VERSION: &str = "wavetank-1";
/// Far more than any solution takes.
const MAX_BYTES: usize = 1 << 20;
const MAX_KEYS: usize = 1000;

/// A key of a YAML file and its value. A list's items are joined by commas.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its line, from 1.
    pub line: usize,
    /// Its name, without those of the mappings around it.
    pub key: String,
    /// Its text.
    pub value: String,
}

/// The settings in a YAML file, for [`Solution::set`]. Keys with no value are left out.
pub fn read_yaml(text: &str) -> Result<Vec<Entry>> {
    let too_large = || Error::Invalid(format!("a solution has at most {} MiB", MAX_BYTES >> 20));
    // What is left for aliases to stand for.
    let mut room = MAX_BYTES.checked_sub(text.len()).ok_or_else(too_large)?;
    let (mut entries, mut key, mut items): (Vec<Entry>, Option<Entry>, Option<Vec<String>>) = Default::default();
    // The keys of the open mappings, and the values that have anchors.
    let (mut open, mut anchors) = (Vec::new(), std::collections::BTreeMap::new());
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) = event.map_err(|error| Error::Invalid(format!("not YAML: {error}")))?;
        let line = span.start.line();
        let wrong = |what: &str| Error::Invalid(format!("line {line}: {what}; a solution is lines of `key: value`"));
        let value = match event {
            Event::MappingStart(..) | Event::SequenceStart(..) if items.is_some() => {
                return Err(wrong("a list holds more than numbers"));
            }
            Event::MappingStart(..) => {
                open.push(key.take().map(|entry| entry.key).unwrap_or_default());
                continue;
            }
            Event::MappingEnd => {
                open.pop();
                continue;
            }
            Event::SequenceStart(..) if key.is_some() => {
                items = Some(Vec::new());
                continue;
            }
            Event::SequenceStart(..) => return Err(wrong("a list has no key")),
            Event::SequenceEnd => items.take().unwrap_or_default().join(","),
            Event::Scalar(text, _, anchor, _) => {
                anchors.insert(anchor, text.trim().to_owned());
                text.trim().to_owned()
            }
            Event::Alias(anchor) => {
                let value = anchors.get(&anchor).ok_or_else(|| wrong("an alias stands for more than a value"))?;
                room = room.checked_sub(value.len()).ok_or_else(too_large)?;
                value.clone()
            }
            _ => continue,
        };
        let unset = ["", "~", "null"].contains(&value.as_str());
        match (&mut items, key.take()) {
            (Some(items), own) => (items.push(value), key = own).0,
            (None, None) if open.is_empty() && unset => {}
            (None, None) if open.is_empty() => {
                // Escaped, to show a wrong kind of space or colon.
                let start: String = value.chars().take(30).flat_map(char::escape_default).collect();
                return Err(wrong(&format!("a value has no key, at `{start}`")));
            }
            (None, None) => key = Some(Entry { line, key: value, value: String::new() }),
            // Its members are `m`, `n`, `k` and `l`, which must not be taken for the problem's sizes.
            (None, Some(_)) if unset || open.last().is_some_and(|outer| outer == "swizzleTileSize") => {}
            (None, Some(entry)) => {
                let Entry { key, line, .. } = &entry;
                // At once, as what follows may have a shape that this release does not know.
                let is_later = key.eq_ignore_ascii_case("version") && value.starts_with("wavetank") && value != VERSION;
                require!(!is_later, Invalid, "line {line}: this release reads {VERSION}, not {value}");
                if let Some(earlier) =
                    entries.iter().find(|earlier| earlier.key.eq_ignore_ascii_case(key) && earlier.value != value)
                {
                    return Err(Error::Invalid(format!(
                        "line {line}: `{key}` is {value}, but {} on line {}",
                        earlier.value, earlier.line
                    )));
                }
                require!(entries.len() < MAX_KEYS, Invalid, "line {line}: a solution has at most {MAX_KEYS} keys");
                entries.push(Entry { value, ..entry });
            }
        }
    }
    // A target's features apply to the target, wherever they stand.
    entries.sort_by_key(|entry| !["arch", "ArchString"].iter().any(|name| entry.key.eq_ignore_ascii_case(name)));
    Ok(entries)
}

impl Solution {
    /// The text that [its YAML](Self::to_yaml) has for a key, unless that is left out.
    pub fn get(&self, key: &str) -> Option<String> {
        let (yaml, named) = (self.to_yaml(), |(own, _): &(&str, &str)| own.eq_ignore_ascii_case(key));
        let mut settings = yaml.lines().filter_map(|line| line.trim_start().split_once(": "));
        settings.find(named).map(|(_, value)| value.trim_matches('"').to_owned())
    }

    /// The lines of its YAML, between `---` and `...`. What is open is -1, or is left out.
    pub fn to_yaml(&self) -> String {
        let (tuning, mut text) = (&self.tuning, String::new());
        let mut line =
            |key: &str, value: &dyn std::fmt::Display| _ = writeln!(text, "{}", format!("{key}: {value}").trim_end());
        let number = |number: Option<u32>| number.map_or(-1, i64::from);
        line("version", &VERSION);
        line("name", &format_args!("\"{}\"", self.name));
        line("architecture", &"");
        // Only the name can say that a feature is off.
        let name = |target: crate::Target| match [target.xnack, target.sramecc].contains(&Setting::Off) {
            true => target.to_string(),
            false => target.processor.to_string(),
        };
        line("  ArchString", &self.architecture.map_or(GPUArchitectureGFX::UNKNOWN.to_string(), name));
        line("  Xnack", &self.architecture.is_some_and(|target| target.xnack == Setting::On));
        line("  Sramecc", &self.architecture.is_some_and(|target| target.sramecc == Setting::On));
        line("types", &"");
        for (operand, letter) in self.operands.iter().zip(['A', 'B']) {
            line(&format!("  trans_{letter}"), &if operand.transposed { 'T' } else { 'N' });
            line(&format!("  type_{letter}"), &type_name(operand.data_type));
            line(&format!("  scale_{letter}"), &operand.scale_mode);
            let scaled = operand.scale_mode != ScaleMode::None;
            line(&format!("  scaleType_{letter}"), &if scaled { operand.scale_type.name() } else { "None" });
        }
        line("  type_C", &type_name(self.result_types[0]));
        line("  type_D", &type_name(self.result_types[1]));
        line("  type_acc", &"float");
        line("  scaleBlockSize", &self.scale_block);
        let mapping = tuning.workgroup_mapping.map_or([None; 2], |(axis, count)| [Some(axis), Some(count)]);
        let mapping = if self.mapping[0].is_some() { self.mapping } else { mapping };
        let numbers = [
            ("mac_m", tuning.tile[0]),
            ("mac_n", tuning.tile[1]),
            ("mac_k", tuning.tile[2]),
            ("wave_m", tuning.instruction[0]),
            ("wave_n", tuning.instruction[1]),
            ("wave_k", tuning.instruction[2]),
            ("wave_b", Some(1)),
            ("workgroup_size_x", self.workgroup_size[0]),
            ("workgroup_size_y", self.workgroup_size[1]),
            ("workgroupMappingDim", mapping[0]),
            ("workgroupMappingValue", mapping[1]),
            ("workgroupRemapXCCValue", self.remap.1.or(tuning.chiplets)),
            ("ldsBuffers", tuning.lds_buffers),
            ("prefetchInFlight", tuning.prefetch),
            ("prefetchLDSFactor", Some(tuning.prefetch_lds.into())),
            ("numWGs", tuning.workgroups),
            ("schedulerSeed", Some(tuning.seed)),
        ];
        numbers.into_iter().for_each(|(key, value)| line(key, &number(value)));
        for (operand, letter) in self.operands.iter().zip(['A', 'B']) {
            operand.load.inspect(|path| line(&format!("load_{letter}"), path));
            operand.scale_load.inspect(|path| line(&format!("loadScale_{letter}"), path));
            let (every, bytes) = operand.padding.unwrap_or_default();
            line(&format!("padLDS_{letter}"), &format_args!("[{every}, {bytes}]"));
        }
        self.store.inspect(|path| line("store", path));
        tuning.swizzle_scales.inspect(|swizzles| line("swizzleScale", swizzles));
        if tuning.accumulators != MemoryType::None {
            line("accumulators", &tuning.accumulators);
        }
        line("workgroupRemapXCC", &self.remap.0.unwrap_or(tuning.chiplets.is_some()));
        line("prefetch", &self.prefetch.unwrap_or(tuning.prefetch != Some(0)));
        line("prefetchScale", &tuning.prefetch_scales);
        line("prefetchMixMemOps", &tuning.mix_memory);
        line("betaInFma", &self.beta_in_fma);
        line("streamK", &tuning.stream_k);
        line("scheduler", &tuning.scheduler);
        line("schedulerCost", &tuning.cost);
        line("allocator", &tuning.allocator);
        line("assertions", &tuning.assertions);
        text
    }
}
