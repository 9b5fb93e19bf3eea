//! `wstates*.json`: how many waves are in each state, over time.

use std::path::Path;

use serde::Serialize;

use super::ExportError;
use super::json::{self, List};
use crate::Cycle;
use crate::wave::{State, Wave};

/// The times at which waves enter and leave each state.
#[derive(Default)]
pub(super) struct States([[Vec<Cycle>; 2]; State::Stall as usize + 1]);

#[derive(Serialize)]
struct StateFile<'a, S, T> {
    name: &'a str,
    state: S,
    time: T,
}

impl States {
    pub fn add(&mut self, wave: &Wave) {
        let mut time = wave.begin;
        for segment in &wave.timeline {
            let [entered, left] = &mut self.0[segment.state as usize];
            entered.push(time);
            time += segment.cycles;
            left.push(time);
        }
    }

    pub fn append(&mut self, other: Self) {
        for (times, more) in self.0.iter_mut().flatten().zip(other.0.into_iter().flatten()) {
            if times.is_empty() { *times = more } else { times.extend(more) }
        }
    }

    pub fn write(self, folder: &Path) -> Result<(), ExportError> {
        for (state, [mut entered, mut left]) in
            self.0.into_iter().enumerate().filter(|(_, [times, _])| !times.is_empty())
        {
            // Each wave's times are in order already, which the stable sort makes use of.
            entered.sort();
            left.sort();
            let (name, steps) = (&format!("wstates{state}.json"), steps(&entered, &left));
            let (state, time) = (List(steps.clone().map(|(_, waves)| waves)), List(steps.map(|(time, _)| time)));
            json::write(&folder.join(name), &StateFile { name, state, time })?;
        }
        Ok(())
    }
}

/// Each time at which a wave enters or leaves, with the number that are in from then on.
fn steps(entered: &[Cycle], left: &[Cycle]) -> impl Iterator<Item = (Cycle, i64)> + Clone {
    let (mut entries, mut exits) = (0, 0);
    std::iter::from_fn(move || {
        let time = *entered.get(entries).into_iter().chain(left.get(exits)).min()?;
        entries += entered[entries..].iter().take_while(|&&next| next == time).count();
        exits += left[exits..].iter().take_while(|&&next| next == time).count();
        Some((time, entries as i64 - exits as i64))
    })
}
