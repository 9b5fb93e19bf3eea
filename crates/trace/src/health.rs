//! What is missing from a capture, how much, and what to change so that the next one has it.

use std::collections::BTreeMap;
use std::fmt;

use crate::capture::{Capture, Code, CodeError, TraceFile};
use crate::stitch::{Gap, Stitched};
use crate::wave::{Summary, Wave};
use crate::{Cause, Generation, TraceError};

/// A list in a message names at most so many things.
const LONGEST_LIST: usize = 8;

/// How the waves of one trace came out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaveCounts {
    /// The waves of the traced CU.
    pub waves: u64,
    /// Those whose end the trace lacks.
    pub unfinished: u64,
    /// Their entries.
    pub entries: u64,
    /// The entries that were not matched to an instruction, by the reason for each wave's first.
    pub unplaced: BTreeMap<Gap, u64>,
}

impl WaveCounts {
    /// Counts a wave that has been stitched.
    pub fn add(&mut self, wave: &Wave, stitched: Stitched) {
        self.waves += 1;
        self.unfinished += u64::from(!wave.ended);
        self.entries += (wave.entries_taken + wave.entries.len()) as u64;
        if let Some(gap) = stitched.gap {
            *self.unplaced.entry(gap).or_default() += stitched.unplaced;
        }
    }
}

/// How one trace came out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    /// What its tokens showed.
    pub summary: Summary,
    /// What its waves showed.
    pub waves: WaveCounts,
}

impl Summary {
    /// Whether some of the trace is no tokens. Garbage also reads as lost packets and as waves with no start or end,
    /// which then say nothing about the capture's settings.
    fn is_damaged(&self) -> bool {
        self.fault.is_some() || self.first_unknown.is_some()
    }
}

/// The kinds of [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Problem {
    /// A profile lacks the trace of a dispatch.
    Unwritten,
    /// A file ends before its first token.
    EmptyFile,
    /// A file has bits that are no tokens.
    Damaged,
    /// The hardware dropped tokens.
    PacketLoss,
    /// A trace ends while waves still run.
    CutShort,
    /// A trace lacks the starts of waves, or the targets of their jumps.
    MissingStart,
    /// A code object is missing or unusable, or nothing says where it was loaded.
    MissingCode,
    /// The code does not fit the trace.
    WrongCode,
    /// A dispatch has no traced instruction.
    NothingTraced,
}

/// Something that the figures of a capture lack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// Its kind.
    pub problem: Problem,
    /// What is missing, and how much.
    pub what: String,
    /// What to change.
    pub remedy: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}.", self.what, self.remedy)
    }
}

/// The verdict on a whole capture.
#[derive(Clone, Debug, Default)]
pub struct Checkup<'a> {
    /// The files that are no traces. Nothing of them is in the figures.
    pub failures: Vec<(&'a TraceFile, TraceError)>,
    /// What the others lack. Each kind of problem is summed over them.
    pub warnings: Vec<Warning>,
    /// Whether any file is a trace, so that there are figures to give.
    pub has_figures: bool,
}

type Decoded<'a> = (&'a TraceFile, Health);

impl<'a> Checkup<'a> {
    /// Judges how each trace of `capture` came out.
    pub fn new(capture: &Capture, outcomes: Vec<(&'a TraceFile, Result<Health, TraceError>)>) -> Self {
        let (mut checkup, mut decoded) = (Self::default(), Vec::new());
        for (file, outcome) in outcomes {
            match outcome {
                // Any bytes can pass for a few gfx9 tokens.
                Ok(Health { summary: Summary { fault: Some(fault), .. }, waves }) if is_noise(&waves) => {
                    checkup.failures.push((file, fault));
                }
                Ok(health) => decoded.push((file, health)),
                Err(error) => checkup.failures.push((file, error)),
            }
        }
        checkup.has_figures = !decoded.is_empty();
        if checkup.has_figures {
            checkup.excuse_empty_files();
        }
        checkup.unwritten(capture);
        checkup.damage(&decoded);
        let sound: Vec<_> = decoded.iter().filter(|(_, health)| !health.summary.is_damaged()).cloned().collect();
        checkup.loss(&sound);
        checkup.cut_short(&sound);
        checkup.unplaced(capture.code(), &decoded);
        checkup.nothing_traced(capture, &decoded);
        checkup
    }

    /// Whether instructions ran on the traced CU that the totals lack.
    pub fn totals_are_lower_bounds(&self) -> bool {
        !self.failures.is_empty() || self.warnings.iter().any(|warning| warning.problem != Problem::NothingTraced)
    }

    /// Whether a trace is absent, cut short or garbled. Its kernel may then look faster than it was.
    pub fn is_partial(&self) -> bool {
        use Problem::{CutShort, Damaged, EmptyFile, Unwritten};
        self.warnings.iter().any(|warning| matches!(warning.problem, Unwritten | EmptyFile | Damaged | CutShort))
    }

    fn warn(&mut self, problem: Problem, what: String, remedy: impl Into<String>) {
        self.warnings.push(Warning { problem, what, remedy: remedy.into() });
    }

    fn unwritten(&mut self, capture: &Capture) {
        if !capture.unwritten().is_empty() {
            let what = format!("the profile lacks {}", list(capture.unwritten().iter().map(|file| file.display())));
            self.warn(Problem::Unwritten, what, "Its run was killed or the disk was full; profile it again");
        }
    }

    fn excuse_empty_files(&mut self) {
        let empty: Vec<_> =
            self.failures.extract_if(.., |(_, error)| matches!(error.cause, Cause::Empty | Cause::TooShort)).collect();
        if !empty.is_empty() {
            let what = format!("there are no tokens in {}", list(empty.iter().map(|(file, _)| file.name.display())));
            self.warn(
                Problem::EmptyFile,
                what,
                "Check that the program exited normally and that the disk was not full",
            );
        }
    }

    fn damage(&mut self, decoded: &[Decoded<'_>]) {
        for (file, Health { summary, .. }) in decoded {
            let (name, remedy) =
                (file.name.display(), "If the file was copied, copy it again; otherwise capture again");
            if let Some(fault) = summary.fault {
                let rest = count(file.size.saturating_sub(fault.offset as u64), "byte");
                self.warn(Problem::Damaged, format!("{name}: {fault}; the {rest} from there on are left out"), remedy);
            }
            if let Some(offset) = summary.first_unknown {
                let places = count(summary.unknown_tokens, "place");
                let what = format!(
                    "{name}: offset {offset}: no known token starts here ({places} in all), so the file is damaged"
                );
                self.warn(Problem::Damaged, what, remedy);
            }
        }
    }

    fn loss(&mut self, decoded: &[Decoded<'_>]) {
        let first =
            decoded.iter().find_map(|(file, health)| Some((file, health.summary.first_loss?, health.summary.end)));
        if let Some((file, time, end)) = first {
            let times = count(sum(decoded, |health| health.summary.losses), "time");
            let what = format!(
                "the hardware dropped packets {times}, first at cycle {time} of {end} in {}",
                file.name.display()
            );
            let remedy = "Trace fewer SIMDs or shader engines (--att-simd-select, --att-shader-engine-mask), \
                or sample counters less often (--att-perfcounter-ctrl)";
            self.warn(Problem::PacketLoss, what, remedy);
        }
    }

    fn cut_short(&mut self, decoded: &[Decoded<'_>]) {
        // Lost packets explain a missing end as well.
        let is_cut = |health: &Health| {
            health.waves.unfinished > 0 || (health.summary.still_running > 0 && health.summary.losses == 0)
        };
        let cut: Vec<_> = decoded.iter().filter(|(_, health)| is_cut(health)).cloned().collect();
        if let Some(size) = cut.iter().map(|(file, _)| file.size).max() {
            let unfinished = sum(decoded, |health| health.waves.unfinished);
            let what = format!(
                "the trace ends with {} still running, {unfinished} of the {} traced among them, in {}",
                count(sum(&cut, |health| health.summary.still_running.max(health.waves.unfinished)), "wave"),
                sum(decoded, |health| health.waves.waves),
                list(cut.iter().map(|(file, _)| file.name.display())),
            );
            let remedy = format!("Raise --att-buffer-size ({size} bytes were not enough), or trace a shorter dispatch");
            self.warn(Problem::CutShort, what, remedy);
        }
    }

    fn unplaced(&mut self, code: &Code, decoded: &[Decoded<'_>]) {
        // Gaps with one cause and remedy are summed, and the first is named.
        let mut by_cause: BTreeMap<(Problem, String), (String, u64)> = BTreeMap::new();
        for (_, Health { summary, waves }) in decoded {
            let orphans = (summary.orphans > 0).then_some((&Gap::NoAnchor, &summary.orphans));
            for (&gap, &entries) in waves.unplaced.iter().chain(orphans) {
                let (problem, why, remedy) = explain(gap, code, summary);
                by_cause.entry((problem, remedy)).or_insert((why, 0)).1 += entries;
            }
        }
        let all = count(sum(decoded, |health| health.waves.entries + health.summary.orphans), "traced instruction");
        for ((problem, remedy), (why, entries)) in by_cause {
            self.warn(problem, format!("{entries} of {all} could not be matched to code: {why}"), remedy);
        }
    }

    fn nothing_traced(&mut self, capture: &Capture, decoded: &[Decoded<'_>]) {
        let mut by_cause: BTreeMap<(String, String), Vec<u64>> = BTreeMap::new();
        for traces in decoded.chunk_by(|(a, _), (b, _)| a.shares_dispatch(b)) {
            if sum(traces, |health| health.waves.entries + health.summary.orphans) == 0 {
                by_cause.entry(why_nothing(capture, traces)).or_default().push(traces[0].0.dispatch);
            }
        }
        for ((why, remedy), dispatches) in by_cause {
            let which = if dispatches.len() == 1 { "dispatch" } else { "dispatches" };
            self.warn(
                Problem::NothingTraced,
                format!("no instruction was traced in {which} {}: {why}", list(dispatches)),
                remedy,
            );
        }
    }
}

fn is_noise(waves: &WaveCounts) -> bool {
    waves.entries < 100 && waves.entries == waves.unplaced.values().sum::<u64>()
}

/// The problem behind a gap, its cause in words, and the remedy.
fn explain(gap: Gap, code: &Code, summary: &Summary) -> (Problem, String, String) {
    let generation = summary.header.generation();
    let after_loss = |why: String| (Problem::PacketLoss, why, "The lost packets are the likely cause".to_owned());
    let same_run = |id| format!("Check that code object {id} comes from the same run as the trace");
    match gap {
        Gap::Misfit(_) | Gap::NoAnchor | Gap::Unresolved if summary.is_damaged() => {
            (Problem::Damaged, "tokens of their waves are garbled".into(), "The damage is the likely cause".into())
        }
        Gap::Misfit(pc) if summary.losses > 0 => after_loss(format!("the trace stops fitting at {pc}")),
        Gap::NoAnchor | Gap::Unresolved if summary.losses > 0 => after_loss("tokens of their waves are missing".into()),
        Gap::Unresolved => {
            (Problem::CutShort, "the trace ends before their types".into(), "Raise --att-buffer-size".into())
        }
        Gap::NoAnchor => (
            Problem::MissingStart,
            "the trace does not show where their waves started or jumped to".into(),
            "Start the trace, or the cut, before the dispatch".into(),
        ),
        Gap::Misfit(pc) => (Problem::WrongCode, format!("the trace stops fitting at {pc}"), same_run(pc.code_object)),
        Gap::NoCode(pc) if pc.code_object == 0 => (
            Problem::MissingCode,
            format!("nothing says which code object was loaded at {pc}"),
            "Give each code object's file and load address in a code_objects.json beside the trace".into(),
        ),
        Gap::NoCode(pc) => {
            let id = pc.code_object;
            let supply = format!("Put the run's *_code_object_id_{id}.out beside the trace");
            match code.object(id) {
                Err(CodeError::Missing) => (Problem::MissingCode, format!("code object {id} is missing"), supply),
                Err(error) => (Problem::MissingCode, error.to_string(), supply),
                Ok(object) if generation.runs(object) => {
                    (Problem::WrongCode, format!("there is no instruction at {pc}"), same_run(id))
                }
                Ok(object) => {
                    let why = format!(
                        "code object {id} is for {}, and the trace is of {generation}",
                        object.target().processor
                    );
                    (Problem::WrongCode, why, same_run(id))
                }
            }
        }
    }
}

/// Why the traces of a dispatch have no instruction, and the remedy.
fn why_nothing(capture: &Capture, traces: &[Decoded<'_>]) -> (String, String) {
    let tracing = capture.description().instruction_traced_engines.as_ref();
    let traces_instructions = |file: &TraceFile| tracing.is_none_or(|engines| engines.contains(&file.engine));
    let busy: Vec<_> = traces.iter().filter(|(_, health)| !health.summary.launches.is_empty()).collect();
    let Some((_, first)) = busy.iter().find(|(file, _)| traces_instructions(file)) else {
        let why = match busy.len() {
            0 => "no wave ran on the traced shader engines before the trace ended".to_owned(),
            _ => format!(
                "its waves ran on shader engine {}, which traced none",
                list(busy.iter().map(|(file, _)| file.engine))
            ),
        };
        return (why, "Trace more engines (--att-shader-engine-mask), or launch more workgroups".into());
    };
    let (header, launches) = (first.summary.header, &first.summary.launches);
    let unit = if header.generation() == Generation::Gfx9 { "CU" } else { "WGP" };
    let target = header.target_cu();
    if sum(traces, |health| health.waves.waves) > 0 {
        let why = format!("waves ran on the traced {unit}, but left no instruction tokens");
        let remedy = "Unless the kernel is only an s_endpgm, check that instruction tracing is on and that \
            --att-simd-select includes their SIMDs";
        (why, remedy.into())
    } else if let Some(simd) = header.target_simd().filter(|_| launches.contains_key(&target)) {
        let why = format!("waves ran on the traced WGP, but none on its SIMD {simd}");
        (why, "Choose another with --att-simd-select, or launch more waves".into())
    } else {
        let why = format!("{unit} {target} was traced, and the waves ran on {unit} {}", list(launches.keys()));
        (why, "Choose one of those with --att-target-cu, or launch more workgroups".into())
    }
}

fn sum(decoded: &[Decoded<'_>], figure: impl Fn(&Health) -> u64) -> u64 {
    decoded.iter().map(|(_, health)| figure(health)).sum()
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn list(items: impl IntoIterator<Item: fmt::Display>) -> String {
    let mut items = items.into_iter();
    let named: Vec<String> = items.by_ref().take(LONGEST_LIST).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
