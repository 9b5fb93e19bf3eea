//! What a wave has learned of other workgroups, through flags.
//!
//! It is a persistent Patricia tree. The counter of a last-block reduction gathers every workgroup and hands what it has
//! to each, so copies must share their structure, and a union must cost only what differs.

use std::ops::Range;
use std::sync::Arc;

use super::clock::{Class, Clock, Times, join_times};

/// How far one wave had come when its workgroup wrote a flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Released {
    pub clock: Clock,
    /// Its stores up to here had been written back from the L2.
    pub written_back: Times,
    /// The write of the flag itself, which has arrived wherever it was seen.
    pub flag: Option<(Class, u32)>,
}

enum Node {
    /// A workgroup's number, and its waves.
    Leaf(u64, Box<[Released]>),
    /// The lowest and the highest key that it can hold, and its two halves.
    Branch(u64, u64, [Arc<Node>; 2]),
}

impl Node {
    fn keys(&self) -> (u64, u64) {
        match *self {
            Self::Leaf(key, _) => (key, key),
            Self::Branch(low, high, _) => (low, high),
        }
    }
}

fn half(low: u64, high: u64, key: u64) -> usize {
    usize::from(key - low > (high - low) / 2)
}

/// Gives one of the two where it holds the other.
fn union(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    let ((a_low, a_high), (b_low, b_high)) = (a.keys(), b.keys());
    let rebuilt = |halves: [Arc<Node>; 2]| {
        let is_same = |node: &&Arc<Node>| match &***node {
            Node::Branch(.., own) => Arc::ptr_eq(&own[0], &halves[0]) && Arc::ptr_eq(&own[1], &halves[1]),
            Node::Leaf(..) => false,
        };
        [b, a].into_iter().find(is_same).cloned().unwrap_or_else(|| Arc::new(Node::Branch(a_low, a_high, halves)))
    };
    match (&**a, &**b) {
        _ if Arc::ptr_eq(a, b) => Arc::clone(a),
        _ if a_high < b_low || b_high < a_low => {
            let free = u64::MAX >> (a_low ^ b_low).leading_zeros();
            let halves = if a_low < b_low { [a, b] } else { [b, a] };
            Arc::new(Node::Branch(a_low & !free, a_low | free, halves.map(Arc::clone)))
        }
        (Node::Leaf(key, own), Node::Leaf(_, other)) => {
            let joined: Box<[_]> = own.iter().zip(other).map(|(own, other)| join(*own, other)).collect();
            match (joined == *own, joined == *other) {
                (_, true) => Arc::clone(b),
                (true, _) => Arc::clone(a),
                _ => Arc::new(Node::Leaf(*key, joined)),
            }
        }
        (Node::Branch(.., own), Node::Branch(.., other)) if a_high - a_low == b_high - b_low => {
            rebuilt([union(&own[0], &other[0]), union(&own[1], &other[1])])
        }
        (Node::Branch(.., own), _) if a_high - a_low > b_high - b_low => {
            let (mut halves, side) = (own.clone(), half(a_low, a_high, b_low));
            halves[side] = union(&own[side], b);
            rebuilt(halves)
        }
        _ => union(b, a),
    }
}

fn join(mut own: Released, other: &Released) -> Released {
    let before = own.clock.issued;
    own.clock.join(&other.clock);
    join_times(&mut own.written_back, &other.written_back);
    own.flag = if own.clock.issued == before { own.flag.or(other.flag) } else { other.flag.or(own.flag) };
    own
}

/// For some workgroups, how far their waves are known to have come.
#[derive(Clone, Default)]
pub struct Knowledge(Option<Arc<Node>>);

impl Knowledge {
    pub fn of(workgroup: u64, waves: Box<[Released]>) -> Self {
        Self(Some(Arc::new(Node::Leaf(workgroup, waves))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether both are the very same tree. Equal ones need not be.
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| Arc::clone(other), |own| union(own, other)));
        }
    }

    pub fn get(&self, workgroup: u64) -> Option<&[Released]> {
        let mut node = self.0.as_deref()?;
        loop {
            match node {
                Node::Leaf(key, waves) => return (*key == workgroup).then_some(waves),
                Node::Branch(low, high, halves) => node = &halves[half(*low, *high, workgroup.max(*low))],
            }
        }
    }

    pub fn knows_any(&self, workgroups: &Range<u64>) -> bool {
        fn search(node: &Node, keys: &Range<u64>) -> bool {
            let (low, high) = node.keys();
            let inside = |node: &Arc<Node>| search(node, keys);
            low < keys.end
                && high >= keys.start
                && !matches!(node, Node::Branch(.., halves) if !halves.iter().any(inside))
        }
        self.0.as_ref().is_some_and(|node| search(node, workgroups))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn unions_agree_with_a_map() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sets = vec![(Knowledge::default(), BTreeMap::<u64, u32>::new()); 8];
        for _ in 0..2000 {
            let (key, time) = (random.u64(..90), random.u32(1..50));
            let mut released = Released::default();
            released.clock.issued[0] = time;
            let one = (Knowledge::of(key, [released].into()), BTreeMap::from([(key, time)]));
            let other = if random.u8(..10) == 0 { sets[random.usize(..8)].clone() } else { one };
            let (tree, map) = &mut sets[random.usize(..8)];
            tree.join(&other.0);
            for (key, time) in other.1 {
                map.insert(key, time.max(map.get(&key).copied().unwrap_or(0)));
            }
            let key = random.u64(..100);
            assert_eq!(tree.get(key).map(|waves| waves[0].clock.issued[0]), map.get(&key).copied());
            assert_eq!(tree.knows_any(&(key..key + 3)), map.range(key..key + 3).next().is_some());
        }
    }
}
