//! Which instruction and which source line of one build are which of another, when addresses and lines have moved.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hash::Hash;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use crate::model::{Kernel, Place, Report};
use crate::words::{file_name, home};

/// A kernel, and the report that it is in.
pub(super) type Side<'a> = (&'a Report, &'a Kernel);

/// The indices of the items that `a` and `b` have in common, in order.
fn common<T: Eq + Hash>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> Vec<(usize, usize)> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
    input.update_before(a);
    input.update_after(b);
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept = (0..input.before.len()).filter(|&index| !diff.is_removed(index as u32));
    kept.zip((0..input.after.len()).filter(|&index| !diff.is_added(index as u32))).collect()
}

/// Pairs the instructions that ran, by what they are and how deep in loops. Registers and offsets are left out, since
/// any change moves them. With `lines`, a pair must come from the same line too.
pub(super) fn instructions(a: &Kernel, b: &Kernel, lines: Option<&Lines>) -> Vec<(usize, usize)> {
    let keys = |kernel: &Kernel, in_b: &dyn Fn(Place) -> Option<Place>| -> Vec<_> {
        let ran = kernel.instructions.iter().enumerate().filter(|(_, of)| of.runs > 0);
        ran.map(|(index, of)| {
            let line = home(of).filter(|_| lines.is_some()).map(in_b);
            (index, (of.mnemonic().to_owned(), of.unit, kernel.depth(of), line))
        })
        .collect()
    };
    let (a, b) = (keys(a, &|place| lines?.in_b(place)), keys(b, &Some));
    let mut pairs = common(a.iter().map(|(_, key)| key), b.iter().map(|(_, key)| key));

    // What the scheduler moved past other instructions is paired with its like, in order.
    let (paired_a, paired_b): (HashSet<usize>, HashSet<usize>) = pairs.iter().copied().unzip();
    let mut unpaired = HashMap::<_, VecDeque<usize>>::new();
    for (turn, (_, key)) in b.iter().enumerate().filter(|(turn, _)| !paired_b.contains(turn)) {
        unpaired.entry(key).or_default().push_back(turn);
    }
    for (turn, (_, key)) in a.iter().enumerate().filter(|(turn, _)| !paired_a.contains(turn)) {
        pairs.extend(unpaired.get_mut(key).and_then(VecDeque::pop_front).map(|other| (turn, other)));
    }
    pairs.into_iter().map(|(in_a, in_b)| (a[in_a].0, b[in_b].0)).collect()
}

/// Where the source lines of A are in B.
pub(super) struct Lines {
    /// For each file of A, that of B.
    files: Vec<Option<usize>>,
    /// The lines that are known to be the same. Any other has moved as far as the nearest before it.
    anchors: BTreeMap<Place, u32>,
}

impl Lines {
    pub fn new(a: Side<'_>, b: Side<'_>) -> Self {
        let (files_a, files_b) = (&a.0.files, &b.0.files);
        let own = |kernel: &Kernel| kernel.lines.first().map(|line| line.place.file);
        let counterpart = |(index, file): (usize, &crate::model::SourceFile)| {
            (files_b.iter().position(|other| other.path == file.path))
                .or_else(|| files_b.iter().position(|other| file_name(&other.path) == file_name(&file.path)))
                .or_else(|| own(b.1).filter(|_| own(a.1) == Some(index)))
        };
        let mut lines = Self { files: files_a.iter().enumerate().map(counterpart).collect(), anchors: BTreeMap::new() };

        // Equal texts prove nothing: without snapshots, both captures are shown today's file.
        let mut by_text = HashSet::new();
        for (file, other) in lines.files.iter().enumerate() {
            if let (Some(old), Some(new)) =
                (&files_a[file].lines, other.and_then(|other| files_b[other].lines.as_ref()))
                && old != new
            {
                let same = common(old.iter().map(|line| line.trim()), new.iter().map(|line| line.trim()));
                let anchor = |(old, new): (usize, usize)| (Place { file, line: old as u32 + 1 }, new as u32 + 1);
                lines.anchors.extend(same.into_iter().map(anchor));
                by_text.insert(file);
            }
        }
        let by_code = same_code(a.1, b.1).into_iter();
        let by_code =
            by_code.filter(|(old, new)| !by_text.contains(&old.file) && lines.files[old.file] == Some(new.file));
        lines.anchors.extend(by_code.map(|(old, new)| (old, new.line)));
        lines
    }

    pub fn in_b(&self, place: Place) -> Option<Place> {
        let before = self.anchors.range(Place { line: 1, ..place }.min(place)..=place).next_back();
        let line = before.map_or(place.line, |(anchor, &line)| line.saturating_add(place.line - anchor.line));
        Some(Place { file: self.files[place.file]?, line })
    }
}

/// The pairs of lines that compile to nearly the same instructions in the same places.
fn same_code(a: &Kernel, b: &Kernel) -> Vec<(Place, Place)> {
    let sizes = |kernel: &Kernel| {
        let mut sizes = HashMap::<Place, usize>::new();
        let places = kernel.instructions.iter().filter(|of| of.runs > 0).flat_map(|of| &of.stack);
        places.for_each(|&place| *sizes.entry(place).or_default() += 1);
        sizes
    };
    let mut votes = BTreeMap::<(Place, Place), usize>::new();
    for (in_a, in_b) in instructions(a, b, None) {
        for (&old, &new) in a.instructions[in_a].stack.iter().rev().zip(b.instructions[in_b].stack.iter().rev()) {
            *votes.entry((old, new)).or_default() += 1;
        }
    }
    let (sizes_a, sizes_b) = (sizes(a), sizes(b));
    let agree = |&((old, new), votes): &((Place, Place), usize)| {
        old.line > 0 && new.line > 0 && 5 * votes >= 4 * sizes_a[&old].max(sizes_b[&new])
    };
    let pairs: Vec<(Place, Place)> = votes.into_iter().filter(agree).map(|(pair, _)| pair).collect();
    // An edit moves lines but seldom reorders them, so a pair that is out of order with the rest is a coincidence.
    let mut in_order: Vec<_> = pairs.clone();
    in_order.sort_by_key(|&(old, new)| (old.file, new.line));
    common(pairs.iter(), in_order.iter()).into_iter().map(|(index, _)| pairs[index]).collect()
}
