//! What changed between two captures. These types are the schema of `trace diff --json`.
//!
//! Times are cycles a wave, so that captures with different numbers of traced waves can be compared.

mod align;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use crate::model::{Instruction, Kernel, Loop, Place, Report, State, Unit, VERSION};
use crate::words;
use align::{Lines, Side};

/// A figure in capture A and in capture B.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Pair<T> {
    /// In A.
    pub a: T,
    /// In B.
    pub b: T,
}

impl<T> Pair<T> {
    fn map<U>(self, figure: impl Fn(T) -> U) -> Pair<U> {
        Pair { a: figure(self.a), b: figure(self.b) }
    }
}

impl Pair<f64> {
    /// B less A.
    pub fn change(&self) -> f64 {
        self.b - self.a
    }

    /// That as a share of A.
    pub fn growth(&self) -> f64 {
        self.change() / self.a.max(1.0)
    }
}

/// What changed between two captures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// [`VERSION`].
    pub version: u32,
    /// What the user calls them.
    pub names: Pair<String>,
    /// What each lacks.
    pub warnings: Pair<Vec<String>>,
    /// The kernels that have traced waves in both, in the order of A's report.
    pub kernels: Vec<KernelDiff>,
    /// The names of the others.
    pub unpaired: Pair<Vec<String>>,
}

/// What changed in one kernel.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KernelDiff {
    /// Its name.
    pub name: Pair<String>,
    /// Its traced waves.
    pub waves: Pair<u64>,
    /// Their mean length.
    pub wave_cycles: Pair<f64>,
    /// The mean duration of a dispatch.
    pub duration: Pair<f64>,
    /// The mean waves on a SIMD.
    pub occupancy: Pair<f64>,
    /// The vector registers of a wave.
    pub vgprs: Pair<Option<u32>>,
    /// The LDS of a workgroup.
    pub lds_bytes: Pair<Option<u32>>,
    /// The share of the time in which each unit was busy.
    pub utilisation: BTreeMap<Unit, Pair<f64>>,
    /// Where a wave's time went. This and the lists below begin with the largest change.
    pub time: Vec<TimeChange>,
    /// The loops.
    pub loops: Vec<Pair<Option<LoopSide>>>,
    /// The source lines. Empty unless both have line tables.
    pub lines: Vec<LineChange>,
    /// The instructions that ran.
    pub instructions: Vec<Pair<Option<InstructionSide>>>,
    /// What to keep in mind.
    pub notes: Vec<String>,
}

/// The time in one state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TimeChange {
    /// Which.
    pub state: State,
    /// All of it.
    pub cycles: Pair<f64>,
    /// The part at each unit.
    pub units: BTreeMap<Unit, Pair<f64>>,
}

/// A loop in one of the captures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoopSide {
    /// `file:line`, or else its address.
    pub place: String,
    /// How often a wave goes round each time that it enters.
    pub iterations: f64,
    /// The length of one round.
    pub cycles_per_iteration: f64,
    /// A wave's time in it.
    pub cycles: f64,
}

/// The time in a source line.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LineChange {
    /// `file:line`, then ` > file:line` for code that was inlined from another file. Nothing where it has no code.
    pub place: Pair<Option<String>>,
    /// The text of the first of those, if its file was found.
    pub text: Option<String>,
    /// A wave's time in it.
    pub cycles: Pair<f64>,
}

/// An instruction in one of the captures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InstructionSide {
    /// Its ELF address.
    pub address: u64,
    /// As LLVM prints it.
    pub text: String,
    /// `file:line`.
    pub place: Option<String>,
    /// How many times a wave runs it.
    pub runs: f64,
    /// A wave's time in it and in the gaps before it.
    pub cycles: f64,
}

impl Diff {
    /// Compares the kernels of the same name. If just one is left over on each side, it is taken to have been renamed.
    pub fn of(a: &Report, b: &Report) -> Self {
        let mut left = Pair { a, b }.map(|report| report.kernels.iter().filter(|of| of.waves > 0).collect::<Vec<_>>());
        let mut pairs = Vec::new();
        left.a.retain(|&old| {
            let same = left.b.iter().position(|new| new.symbol.is_some() && new.name == old.name);
            pairs.extend(same.map(|index| (old, left.b.remove(index))));
            same.is_none()
        });
        if let ([old], [new]) = (left.a.as_slice(), left.b.as_slice()) {
            pairs.push((old, new));
        }
        let is_paired = |kernel| pairs.iter().any(|&(old, new)| std::ptr::eq(old, kernel) || std::ptr::eq(new, kernel));
        let reports = Pair { a, b };
        Self {
            version: VERSION,
            names: reports.map(|report| report.name.clone()),
            warnings: reports.map(|report| report.warnings.clone()),
            unpaired: reports
                .map(|of| of.kernels.iter().filter(|of| !is_paired(*of)).map(|of| of.name.clone()).collect()),
            kernels: pairs.iter().map(|&(old, new)| compare(Pair { a: (a, old), b: (b, new) })).collect(),
        }
    }
}

fn compare(sides: Pair<Side<'_>>) -> KernelDiff {
    let kernels = sides.map(|(_, kernel)| kernel);
    let lines = (kernels.a.has_lines() && kernels.b.has_lines()).then(|| Lines::new(sides.a, sides.b));
    let pairs = align::instructions(kernels.a, kernels.b, lines.as_ref());
    let spent = |state, unit| kernels.map(|kernel| kernel.per_wave(kernel.spent(state, unit).0));
    let parts: BTreeSet<_> = kernels.a.time.iter().chain(&kernels.b.time).map(|part| (part.state, part.unit)).collect();
    let states: BTreeSet<State> = parts.iter().map(|&(state, _)| state).collect();
    let time = states.into_iter().map(|state| {
        let units = parts.iter().filter(|part| part.0 == state).filter_map(|part| part.1);
        let units = units.map(|unit| (unit, spent(state, Some(unit)))).collect();
        TimeChange { state, cycles: spent(state, None), units }
    });
    KernelDiff {
        name: kernels.map(|kernel| kernel.name.clone()),
        waves: kernels.map(|kernel| kernel.waves),
        wave_cycles: kernels.map(|kernel| kernel.per_wave(kernel.cycles)),
        duration: kernels.map(Kernel::duration),
        occupancy: kernels.map(|kernel| kernel.occupancy.mean),
        vgprs: kernels.map(|kernel| Some(kernel.occupancy.limit.as_ref()?.vgprs)),
        lds_bytes: kernels.map(|kernel| Some(kernel.occupancy.limit.as_ref()?.lds_bytes)),
        utilisation: Unit::ALL.into_iter().map(|unit| (unit, kernels.map(|kernel| kernel.busy(unit)))).collect(),
        time: by_change(time.collect(), |time| time.cycles),
        loops: by_change(loops(sides, &pairs), |of| cycles(of, |side| side.cycles)),
        lines: by_change(lines.map(|lines| line_changes(sides, &lines)).unwrap_or_default(), |line| line.cycles),
        instructions: by_change(instructions(sides, &pairs), |of| cycles(of, |side| side.cycles)),
        notes: notes(sides),
    }
}

fn by_change<T>(mut items: Vec<T>, cycles: impl Fn(&T) -> Pair<f64>) -> Vec<T> {
    items.sort_by(|x, y| cycles(y).change().abs().total_cmp(&cycles(x).change().abs()));
    items
}

/// What only one capture has takes no time in the other.
fn cycles<T>(pair: &Pair<Option<T>>, of: fn(&T) -> f64) -> Pair<f64> {
    Pair { a: &pair.a, b: &pair.b }.map(|side| side.as_ref().map_or(0.0, of))
}

/// The `pairs` of indices, then those of `all` that are in none, each as `describe` has it.
fn with_unpaired<'a, T>(
    sides: Pair<Side<'a>>,
    pairs: &[(usize, usize)],
    all: impl Fn(&Kernel) -> Vec<usize>,
    describe: impl Fn(Side<'a>, usize) -> T,
) -> Vec<Pair<Option<T>>> {
    let (paired_a, paired_b): (HashSet<usize>, HashSet<usize>) = pairs.iter().copied().unzip();
    let removed = all(sides.a.1).into_iter().filter(|index| !paired_a.contains(index)).map(|index| (Some(index), None));
    let added = all(sides.b.1).into_iter().filter(|index| !paired_b.contains(index)).map(|index| (None, Some(index)));
    let both = pairs.iter().map(|&(a, b)| (Some(a), Some(b)));
    let pair = |(a, b): (Option<usize>, Option<usize>)| Pair {
        a: a.map(|index| describe(sides.a, index)),
        b: b.map(|index| describe(sides.b, index)),
    };
    both.chain(removed).chain(added).map(pair).collect()
}

fn instructions(sides: Pair<Side<'_>>, pairs: &[(usize, usize)]) -> Vec<Pair<Option<InstructionSide>>> {
    let ran = |kernel: &Kernel| (0..kernel.instructions.len()).filter(|&at| kernel.instructions[at].runs > 0).collect();
    with_unpaired(sides, pairs, ran, |(report, kernel), index| {
        let of = &kernel.instructions[index];
        InstructionSide {
            address: of.address,
            text: of.text.clone(),
            place: words::home(of).map(|place| words::place(&report.files, place)),
            runs: kernel.per_wave(of.runs as i64),
            cycles: kernel.per_wave(of.cycles),
        }
    })
}

/// Two loops are the same if more paired instructions are in both than in either and any other.
fn loops(sides: Pair<Side<'_>>, instructions: &[(usize, usize)]) -> Vec<Pair<Option<LoopSide>>> {
    let mut shared = BTreeMap::<(usize, usize), usize>::new();
    for &(a, b) in instructions {
        if let Some(loops) = sides.a.1.instructions[a].in_loop.zip(sides.b.1.instructions[b].in_loop) {
            *shared.entry(loops).or_default() += 1;
        }
    }
    let mut pairs: Vec<_> = shared.keys().copied().collect();
    pairs.sort_by_key(|pair| std::cmp::Reverse(shared[pair]));
    let (mut taken_a, mut taken_b) = (HashSet::new(), HashSet::new());
    pairs.retain(|&(a, b)| !taken_b.contains(&b) && taken_a.insert(a) && taken_b.insert(b));
    with_unpaired(
        sides,
        &pairs,
        |kernel| (0..kernel.loops.len()).collect(),
        |(report, kernel), index| {
            let &Loop { header, place, iterations, entries, cycles, .. } = &kernel.loops[index];
            let address = || format!("{:#x}", kernel.instructions[header].address);
            LoopSide {
                place: place.map_or_else(address, |place| words::place(&report.files, place)),
                iterations: iterations as f64 / entries as f64,
                cycles_per_iteration: cycles as f64 / iterations.max(1) as f64,
                cycles: kernel.per_wave(cycles),
            }
        },
    )
}

fn line_changes(sides: Pair<Side<'_>>, lines: &Lines) -> Vec<LineChange> {
    // The line in the kernel's own file, and the innermost. A line of A that B lacks stays apart as an `Err`.
    type Key = [Result<Place, Place>; 2];
    let places = |of: &Instruction| Some([words::home(of).filter(|_| of.runs > 0)?, *of.stack.first()?]);
    let name = |report: &Report, [home, inner]: [Place; 2]| {
        let inner = (inner.file != home.file).then(|| format!(" > {}", words::place(&report.files, inner)));
        words::place(&report.files, home) + &inner.unwrap_or_default()
    };
    let mut changes = BTreeMap::<Key, LineChange>::new();
    for (is_b, (report, kernel)) in [(false, sides.a), (true, sides.b)] {
        for (of, places) in kernel.instructions.iter().filter_map(|of| Some((of, places(of)?))) {
            let key = places.map(|place| if is_b { Ok(place) } else { lines.in_b(place).ok_or(place) });
            let LineChange { place, text, cycles } = changes.entry(key).or_default();
            let (place, cycles) = if is_b { (&mut place.b, &mut cycles.b) } else { (&mut place.a, &mut cycles.a) };
            *cycles += kernel.per_wave(of.cycles);
            if place.is_none() {
                *place = Some(name(report, places));
                *text = report.source(places[0]).map(str::to_owned).or(text.take());
            }
        }
    }
    changes.into_values().collect()
}

fn notes(sides: Pair<Side<'_>>) -> Vec<String> {
    let (kernels, mut notes) = (sides.map(|(_, kernel)| kernel), Vec::new());
    let lacking = |has: fn(&Kernel) -> bool| match (has(kernels.a), has(kernels.b)) {
        (true, true) => None,
        (true, false) => Some("B has no"),
        (false, true) => Some("A has no"),
        (false, false) => Some("Neither has a"),
    };
    if let Some(which) = lacking(|kernel| !kernel.instructions.is_empty()) {
        notes.push(format!("{which} code object that fits, so only the totals can be compared."));
    } else if let Some(which) = lacking(Kernel::has_lines) {
        notes.push(format!("{which} line table, so the two are aligned by instruction alone."));
    }
    let launched = kernels.map(|kernel| {
        kernel.dispatches.iter().map(|of| of.launched_waves as f64).sum::<f64>() / kernel.dispatches.len() as f64
    });
    if launched.growth().abs() > 0.1 {
        let Pair { a, b } = launched.map(words::number);
        notes.push(format!(
            "A dispatch has {a} waves on the traced engines in A and {b} in B. If a wave does other work now, judge by \
             the duration."
        ));
    }
    if sides.a.0.target != sides.b.0.target {
        notes.push(format!("A is of {} and B of {}, whose cycles differ.", sides.a.0.target, sides.b.0.target));
    }
    for (name, kernel) in [("A", kernels.a), ("B", kernels.b)] {
        notes.extend(kernel.modelled.as_ref().map(|modelled| format!("{name}: {}", words::model_error(modelled))));
        notes.extend(kernel.is_truncated().then(|| format!("{name}: {}", words::TRUNCATED)));
    }
    notes
}
