//! Estimates how much memory a whole dispatch touches, from a few of its workgroups.
//!
//! If no two workgroups share a line, that is the lines of the few, scaled up. But it cannot be more than the range that
//! an instruction covers from the first workgroup to the last, which is what binds when they do share, as in a GEMM.

use rustc_hash::FxHashSet;

use crate::stream::OpId;

/// For reads, and for writes.
#[derive(Default)]
pub struct Footprint([Direction; 2]);

#[derive(Default)]
struct Direction {
    touched: FxHashSet<u64>,
    /// For each op, its lowest and its highest line.
    ranges: Vec<Option<(u64, u64)>>,
}

impl Footprint {
    /// Notes the sorted `lines` of one access. Those of a workgroup that is not timed only widen the range.
    pub fn add(&mut self, op: OpId, writes: bool, lines: &[u64], is_timed: bool) {
        let (direction, op) = (&mut self.0[usize::from(writes)], op as usize);
        let Some((&first, &last)) = lines.first().zip(lines.last()) else { return };
        if direction.ranges.len() <= op {
            direction.ranges.resize(op + 1, None);
        }
        let (low, high) = direction.ranges[op].get_or_insert((first, last));
        (*low, *high) = (first.min(*low), last.max(*high));
        if is_timed {
            direction.touched.extend(lines);
        }
    }

    /// The distinct lines that the timed workgroups read, and those that they wrote.
    pub fn touched(&self) -> usize {
        self.0.iter().map(|direction| direction.touched.len()).sum()
    }

    /// The same for a dispatch with `scale` times as many workgroups.
    pub fn lines(&self, scale: f64) -> f64 {
        self.0.iter().map(|direction| direction.lines(scale)).sum()
    }
}

impl Direction {
    fn lines(&self, scale: f64) -> f64 {
        let mut ranges: Vec<(u64, u64)> = self.ranges.iter().flatten().copied().collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, merged| {
            let overlaps = next.0 <= merged.1;
            merged.1 = if overlaps { merged.1.max(next.1) } else { merged.1 };
            overlaps
        });
        let mut touched = vec![0.0; ranges.len()];
        for &line in &self.touched {
            touched[ranges.partition_point(|&(_, high)| high < line)] += scale;
        }
        ranges.iter().zip(touched).map(|(&(low, high), touched)| f64::min(touched, (high - low + 1) as f64)).sum()
    }
}
