//! Rolling the cost of instructions up through the calls that they were inlined into.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Instruction, Line, Place};

/// The outermost lines, each with those within it.
pub(super) fn tree(instructions: &[Instruction]) -> Vec<Line> {
    level(instructions, (0..instructions.len()).filter(|&index| instructions[index].runs > 0).collect(), 0)
}

/// `members` share the `depth` outermost places of their stacks.
fn level(instructions: &[Instruction], members: Vec<usize>, depth: usize) -> Vec<Line> {
    let mut by_place = BTreeMap::<Place, Vec<usize>>::new();
    for index in members {
        if let Some(&place) = instructions[index].stack.iter().nth_back(depth) {
            by_place.entry(place).or_default().push(index);
        }
    }
    let line = |(place, members): (Place, Vec<usize>)| Line {
        place,
        cycles: members.iter().map(|&index| instructions[index].cycles).sum(),
        exposed: members.iter().map(|&index| instructions[index].exposed).sum(),
        instruction: members.iter().copied().min_by_key(|&index| Reverse(instructions[index].exposed)).unwrap_or(0),
        inlined: level(instructions, members, depth + 1),
    };
    let mut lines: Vec<Line> = by_place.into_iter().map(line).collect();
    lines.sort_by_key(|line| Reverse(line.exposed));
    lines
}
