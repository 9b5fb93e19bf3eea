//! Holds nodes, so that equal ones are the same and those of constants are constants.

use rustc_hash::FxHashMap;

use super::{Class, Id, Integer, Node, Op, Unary, Value, Vector, Width};

#[derive(Default)]
pub struct Graph {
    /// The lanes in a host vector.
    pub lanes: usize,
    pub nodes: Vec<Node>,
    pub constants: Vec<Vector>,
    /// For each node, the bits that may be set in it, or in any of its lanes.
    possible: Vec<u64>,
    known: FxHashMap<Node, Id>,
    known_constants: FxHashMap<Vector, Id>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

fn padded(arguments: &[Id]) -> [Id; 3] {
    std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(Id::NONE))
}

/// All bits up to the highest that is set.
fn up_to(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

/// The bits that may be set in a result, from those that may be in the arguments. `count` is the second, if known.
pub fn possible_result(op: Integer, width: Width, a: u64, b: u64, count: Option<u64>) -> u64 {
    let (a, b) = (a & width.ones(), b & width.ones());
    let from = |zeros: u32| u64::MAX.unbounded_shl(zeros);
    width.ones()
        & match (op, count) {
            (Integer::And, _) => a & b,
            (Integer::AndNot, _) => b,
            (Integer::Or | Integer::Xor, _) => a | b,
            (Integer::Add, _) if a & b == 0 => a | b,
            (Integer::Add, _) => from((a | b).trailing_zeros()) & up_to(a.saturating_add(b)),
            (Integer::Sub, _) => from((a | b).trailing_zeros()),
            (Integer::Mul, _) => from(a.trailing_zeros() + b.trailing_zeros()) & up_to(a.saturating_mul(b)),
            (_, Some(count)) => op.on_scalars(width, a, count),
            (Integer::Shl, None) => from(a.trailing_zeros()),
            (Integer::Shr | Integer::Sar, None) => up_to(a),
        }
}

impl Graph {
    pub fn new(lanes: usize) -> Self {
        Self { lanes, ..Self::default() }
    }

    /// Drops what only building needs.
    pub fn freeze(&mut self) {
        (self.possible, self.known, self.known_constants) = Default::default();
    }

    /// One bit for each lane of a vector.
    pub fn all(&self) -> u32 {
        (1 << self.lanes) - 1
    }

    pub fn possible(&self, id: Id) -> u64 {
        self.possible.get(id.index()).copied().unwrap_or(u64::MAX)
    }

    /// A node that equals no other, since it reads what may change.
    pub fn unique(&mut self, op: Op, arguments: &[Id], possible: u64) -> Id {
        self.nodes.push(Node { op, arguments: padded(arguments) });
        self.possible.push(if op.class() == Class::Scalar { possible } else { possible & Width::W32.ones() });
        Id(self.nodes.len() as u32 - 1)
    }

    /// A node as it stands.
    pub fn intern(&mut self, op: Op, arguments: &[Id]) -> Id {
        let node = Node { op, arguments: padded(arguments) };
        if let Some(&id) = self.known.get(&node) {
            return id;
        }
        let id = match self.bound(node) {
            0 if op.class() == Class::Vector && op != Op::Splat => self.uniform(0),
            0 if op.class() == Class::Scalar && op != Op::Word(0) => self.word(0),
            possible => self.unique(op, arguments, possible),
        };
        self.known.insert(node, id);
        id
    }

    /// A node, or its value if its arguments are constants.
    pub fn node(&mut self, op: Op, arguments: &[Id]) -> Id {
        self.fold(op, arguments).unwrap_or_else(|| self.intern(op, arguments))
    }

    pub(super) fn fold(&mut self, op: Op, arguments: &[Id]) -> Option<Id> {
        if !arguments.iter().all(|&argument| self.is_constant(argument)) {
            return None;
        }
        let value = self.apply(op, &padded(arguments).map(|id| self.constant(id).unwrap_or_default()))?;
        Some(match op.class() {
            Class::Scalar => self.word(value.word),
            Class::Vector => self.vector(value.lanes),
            Class::Truths => self.mask(value.word as u32),
        })
    }

    fn bound(&self, Node { op, arguments: [a, b, c] }: Node) -> u64 {
        let (x, y) = (self.possible(a), self.possible(b));
        match op {
            Op::Word(word) => word,
            Op::Scalar(op, width) => possible_result(op, width, x, y, self.as_word(b)),
            Op::Test(..) => 1,
            Op::Choose | Op::Select => y | self.possible(c),
            Op::Low | Op::First | Op::Splat => x & Width::W32.ones(),
            Op::High => x >> 32,
            Op::Concat(bits) => x | y << bits,
            Op::TrailingZeros => 127,
            Op::Bits => self.all().into(),
            Op::Integer(op) => {
                possible_result(op, Width::W32, x, y, self.as_uniform(b).filter(|&count| count < 32).map(u64::from))
            }
            Op::Unary(Unary::F32ToF16) => 0xffff,
            _ => u64::MAX,
        }
    }

    pub fn word(&mut self, word: u64) -> Id {
        self.intern(Op::Word(word), &[])
    }

    pub fn mask(&mut self, bits: u32) -> Id {
        self.intern(Op::Mask(bits & self.all()), &[])
    }

    /// The vector with this constant in every lane.
    pub fn uniform(&mut self, value: u32) -> Id {
        let word = self.word(value.into());
        self.intern(Op::Splat, &[word])
    }

    pub fn vector(&mut self, lanes: Vector) -> Id {
        if self.is_flat(&lanes) {
            return self.uniform(lanes[0]);
        } else if let Some(&id) = self.known_constants.get(&lanes) {
            return id;
        }
        self.constants.push(lanes);
        let possible = lanes.iter().fold(0, |all, lane| all | lane);
        let id = self.unique(Op::Lanes(self.constants.len() as u32 - 1), &[], possible.into());
        self.known_constants.insert(lanes, id);
        id
    }

    /// Whether all lanes are equal.
    pub fn is_flat(&self, lanes: &Vector) -> bool {
        lanes[..self.lanes].iter().all(|&lane| lane == lanes[0])
    }

    pub fn as_word(&self, id: Id) -> Option<u64> {
        match self.nodes.get(id.index())?.op {
            Op::Word(word) => Some(word),
            _ => None,
        }
    }

    pub fn as_mask(&self, id: Id) -> Option<u32> {
        match self.nodes.get(id.index())?.op {
            Op::Mask(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn as_uniform(&self, id: Id) -> Option<u32> {
        let node = self.nodes.get(id.index()).filter(|node| node.op == Op::Splat)?;
        self.as_word(node.arguments[0]).map(|word| word as u32)
    }

    pub fn is_constant(&self, id: Id) -> bool {
        matches!(self[id].op, Op::Word(_) | Op::Mask(_) | Op::Lanes(_)) || self.as_uniform(id).is_some()
    }

    pub fn constant(&self, id: Id) -> Option<Value> {
        match self.nodes.get(id.index())?.op {
            Op::Word(word) => Some(word.into()),
            Op::Mask(bits) => Some(u64::from(bits).into()),
            Op::Lanes(index) => Some(self.constants[index as usize].into()),
            _ => self.as_uniform(id).map(|value| self.each_lane(|_| value).into()),
        }
    }
}
