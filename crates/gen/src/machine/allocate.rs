//! Register allocation. Each virtual register keeps one place for all its life, which may have holes. Nothing spills.

use std::cmp::Reverse;
use std::ops::Range;

use super::code::Code;
use super::liveness::{Bits, Liveness, class};
use crate::AllocatorScheme;

#[derive(Clone, Debug)]
pub struct Allocation {
    /// For each virtual register, its first physical one, and the instructions during which it holds them.
    pub places: Vec<u32>,
    pub lives: Vec<Vec<Range<usize>>>,
    /// VGPRs, SGPRs and AGPRs.
    pub used: [u32; 3],
}

fn lives(code: &Code, liveness: &Liveness, total: usize) -> Vec<Vec<Range<usize>>> {
    let mut lives: Vec<Vec<Range<usize>>> = vec![Vec::new(); code.registers.len()];
    let (mut live_units, mut at) = (vec![0; code.registers.len()], total);
    for (block, live_out) in
        code.blocks.iter().zip(&liveness.live_out).rev().filter(|block| !block.0.instructions.is_empty())
    {
        let mut change = |unit: usize, is_live: bool, at: usize| {
            let owner = liveness.owners[unit] as usize;
            live_units[owner] += if is_live { 1 } else { -1 };
            match lives[owner].last_mut() {
                Some(life) if life.start <= at + 1 || !is_live => life.start = at,
                _ if live_units[owner] == 1 => lives[owner].push(at..at + 1),
                _ => {}
            }
        };
        let mut live = live_out.clone();
        live.iter().for_each(|unit| change(unit, true, at - 1));
        for instruction in block.instructions.iter().rev() {
            at -= 1;
            liveness.step_back(instruction, &mut live, |unit, is_live| change(unit, is_live, at));
        }
        live.iter().for_each(|unit| change(unit, false, at));
    }
    lives
}

pub fn allocate(code: &Code, liveness: &Liveness, scheme: AllocatorScheme) -> Allocation {
    let total = code.blocks.iter().map(|block| block.instructions.len()).sum();
    let lives = lives(code, liveness, total);
    let fixed = |id: usize| code.initial.iter().find(|initial| initial.0.id as usize == id).map(|initial| initial.1);
    // Runs of registers go first, and long lives before short ones, so that single registers fill what is left.
    let mut order: Vec<usize> = (0..lives.len()).filter(|&id| !lives[id].is_empty()).collect();
    order.sort_by_cached_key(|&id| {
        let (start, length) =
            (lives[id].last().map_or(0, |life| life.start), lives[id].iter().map(Range::len).sum::<usize>());
        (fixed(id).is_none(), Reverse(code.registers[id].dwords.min(4)), Reverse((4 * length / total).min(1)), start)
    });
    let (mut places, mut files) = (vec![0; lives.len()], [const { Vec::<Bits>::new() }; 3]);
    // The hardware fills its registers whether or not they are read.
    for &(register, number) in &code.initial {
        files[class(code.file(register)).unwrap_or(2)].resize((number + register.count) as usize, Bits::new(total));
    }
    let mut free = Vec::new();
    for id in order {
        let (register, life) = (code.registers[id], &lives[id]);
        let (taken, size) = (&mut files[class(register.file).unwrap_or(2)], register.dwords as usize);
        let alignment = register.alignment() as usize;
        free.clear();
        free.extend(taken.iter().map(|taken| !life.iter().any(|life| taken.meets(life))));
        let place = fixed(id).map_or_else(|| fit(&free, size, alignment, scheme), |number| number as usize);
        if taken.len() < place + size {
            taken.resize(place + size, Bits::new(total));
        }
        taken[place..place + size].iter_mut().for_each(|taken| life.iter().for_each(|life| taken.fill(life)));
        places[id] = place as u32;
    }
    Allocation { places, lives, used: files.map(|file| file.len() as u32) }
}

/// Where `size` registers go. All those after `free` are free too.
fn fit(free: &[bool], size: usize, alignment: usize, scheme: AllocatorScheme) -> usize {
    let mut end = 0;
    let runs = free.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        (run[0], end - run.len()..end)
    });
    let mut gaps = runs.filter(|(is_free, gap)| *is_free && gap.start.next_multiple_of(alignment) + size <= gap.end);
    let inside = match scheme {
        AllocatorScheme::FirstFit => gaps.next().map(|(_, gap)| gap.start.next_multiple_of(alignment)),
        AllocatorScheme::PerfectFit => {
            gaps.min_by_key(|(_, gap)| gap.len()).map(|(_, gap)| (gap.end - size) / alignment * alignment)
        }
    };
    inside.unwrap_or_else(|| free.iter().rposition(|free| !free).map_or(0, |last| last + 1).next_multiple_of(alignment))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_fit_takes_the_lowest_gap_and_perfect_fit_an_exact_one_or_an_end() {
        let free: Vec<_> = "#.....#.#..#".chars().map(|cell| cell == '.').collect();
        let both = |size, alignment| {
            AllocatorScheme::ALL.iter().map(|&scheme| fit(&free, size, alignment, scheme)).collect::<Vec<_>>()
        };
        assert_eq!(both(1, 1), [1, 7]);
        assert_eq!(both(2, 2), [2, 4]);
        assert_eq!(both(4, 4), [12, 12]);
    }
}
