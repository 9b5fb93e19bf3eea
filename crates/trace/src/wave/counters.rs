//! gfx9's samples of performance counters. Quiet periods have no tokens, so samples of zeros are added to mark them.

use std::collections::BTreeMap;

use super::Counters;
use crate::Cycle;
use crate::token::{Field, Token};

#[derive(Default)]
pub(super) struct CounterLog {
    samples: Vec<Counters>,
    /// The last sample of each CU and bank since the interval became known.
    last: BTreeMap<(u8, u8), Cycle>,
    knows_interval: bool,
}

impl CounterLog {
    /// Follows a PERF token.
    pub fn sample(&mut self, token: &Token, interval: Option<u32>) {
        if token.flag(Field::Sa) {
            return;
        }
        let (cu, bank) = (token.byte(Field::Cu), token.byte(Field::Bank));
        // The CUs report one after another, a round apart.
        let time = token.time - 4 * Cycle::from(cu);
        if let Some(interval) = interval
            && self.last.insert((cu, bank), time).is_some_and(|last| is_gap(last, time, interval))
        {
            // AMD puts it at the end of the quiet period, not at its start.
            self.samples.push(zeros((cu, bank), time));
        }
        let counts =
            [Field::Counter0, Field::Counter1, Field::Counter2, Field::Counter3].map(|field| token.get(field) as u16);
        self.samples.push(Counters { time, cu, bank, counts });
    }

    /// Marks the quiet periods among the samples that came before the interval was first announced.
    pub fn learn_interval(&mut self, interval: u32) {
        if std::mem::replace(&mut self.knows_interval, true) {
            return;
        }
        let mut before = BTreeMap::new();
        let added: Vec<_> = (self.samples.iter())
            .filter_map(|sample| {
                let key = (sample.cu, sample.bank);
                let last = before.insert(key, sample.time).filter(|&last| is_gap(last, sample.time, interval))?;
                Some(zeros(key, last + Cycle::from(interval)))
            })
            .collect();
        if !added.is_empty() {
            self.samples.extend(added);
            self.samples.sort_by_key(|sample| sample.time);
        }
    }

    pub fn finish(mut self, interval: Option<u32>) -> Vec<Counters> {
        if let Some(interval) = interval {
            let last = self.last.into_iter().filter(|&(_, time)| time != 0);
            self.samples.extend(last.map(|(key, time)| zeros(key, time + Cycle::from(interval))));
        }
        self.samples
    }
}

fn is_gap(last: Cycle, time: Cycle, interval: u32) -> bool {
    last > 0 && time - last > interval.into()
}

fn zeros((cu, bank): (u8, u8), time: Cycle) -> Counters {
    Counters { time, cu, bank, counts: [0; 4] }
}
