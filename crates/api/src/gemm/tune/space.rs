//! The solutions that a search may try: where it starts, and which are near one another.

use std::collections::BTreeMap;

use wavetank_isa::Generation;

use crate::gemm::Solution;
use crate::generator::{Error, ScaleMode};

/// Values for some of the keys that are searched. The generator chooses the others.
pub type Point = BTreeMap<String, String>;

const SIDES: [u32; 9] = [16, 32, 64, 96, 128, 160, 192, 224, 256];
/// A tile along M and N, and its waves along them.
const STARTS: [[u32; 4]; 14] = [
    [256, 256, 2, 2],
    [256, 256, 2, 4],
    [256, 128, 2, 2],
    [256, 128, 4, 2],
    [128, 256, 2, 2],
    [128, 128, 2, 2],
    [128, 128, 2, 4],
    [128, 64, 2, 2],
    [64, 128, 2, 2],
    [64, 64, 2, 2],
    [128, 16, 4, 1],
    [16, 128, 1, 4],
    [32, 32, 2, 2],
    [16, 16, 1, 1],
];

pub struct Space<'a> {
    base: &'a Solution,
    sizes: [u32; 3],
    lanes: u32,
    /// Each key that is open, and its values.
    axes: Vec<(&'static str, Vec<String>)>,
}

fn texts(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

impl<'a> Space<'a> {
    /// A key is open if `base` leaves it at its default, and it is not `held`.
    pub fn new(base: &'a Solution, sizes: [u32; 3], held: &[String]) -> Result<Self, Error> {
        let processor = base.target()?.processor;
        let (lanes, cdna) = (processor.default_wave_size().lanes(), processor.generation() == Generation::Gfx9);
        let bits = base.operands.iter().map(|operand| operand.data_type.bits().next_power_of_two()).fold(4, u32::max);
        let sides = |size: u32| texts(SIDES.into_iter().filter(|&side| is_useful(side, size)));
        let paths = texts(["BufferToLDSViaVGPR", "BufferToLDS", "BufferToVGPR", "TDMToLDS"]);
        let scale_paths = |side: usize| match base.operands[side].scale_mode {
            ScaleMode::Separate => texts(["BufferToVGPR", "BufferToLDSViaVGPR"]),
            _ => Vec::new(),
        };
        // The model has one compute unit, so it cannot tell which tiles the others should take: no mapping is searched.
        let mut axes = vec![
            ("mac_m", sides(sizes[0])),
            ("mac_n", sides(sizes[1])),
            ("mac_k", texts([16, 32, 64, 128, 256].map(|bytes| 8 * bytes / bits))),
            ("workgroup_size_x", texts([1, 2, 4].map(|waves| waves * lanes))),
            ("workgroup_size_y", texts([1, 2, 4])),
            ("wave_m", texts([16, 32].into_iter().filter(|_| cdna))),
            ("load_A", paths.clone()),
            ("load_B", paths),
            ("loadScale_A", scale_paths(0)),
            ("loadScale_B", scale_paths(1)),
            ("prefetchInFlight", texts([1, 2, 3].into_iter().filter(|_| base.prefetch != Some(false)))),
            ("ldsBuffers", texts([1, 2])),
            ("streamK", texts(["None", "Standard", "TwoTile"])),
            ("store", texts(["VGPRToGlobalMemoryWithBuffer", "VGPRToGlobalMemoryViaLDSWithBuffer"])),
            ("prefetchLDSFactor", texts([0, 1])),
            ("scheduler", texts(["Priority", "Cooperative"])),
        ];
        let (default, is_held) =
            (Solution::default(), |key: &str| held.iter().any(|own| own.eq_ignore_ascii_case(key)));
        axes.retain(|(key, values)| values.len() > 1 && base.get(key) == default.get(key) && !is_held(key));
        Ok(Self { base, sizes, lanes, axes })
    }

    pub fn solution(&self, point: &Point) -> Result<Solution, Error> {
        let mut solution = self.base.clone();
        point.iter().try_for_each(|(key, value)| solution.set(key, value))?;
        Ok(solution)
    }

    /// Where a solution with every choice made lies.
    pub fn locate(&self, solution: &Solution) -> Point {
        self.axes.iter().filter_map(|&(key, _)| Some((key.to_owned(), solution.get(key)?))).collect()
    }

    /// Tiles of all sizes, each with the generator's own choices for the rest.
    pub fn starts(&self) -> impl Iterator<Item = Point> {
        let useful = |start: &[u32; 4]| is_useful(start[0], self.sizes[0]) && is_useful(start[1], self.sizes[1]);
        STARTS.into_iter().filter(useful).map(|[m, n, x, y]| {
            let values = [("mac_m", m), ("mac_n", n), ("workgroup_size_x", x * self.lanes), ("workgroup_size_y", y)];
            let open = values.into_iter().filter(|(key, _)| self.axes.iter().any(|axis| axis.0 == *key));
            open.map(|(key, value)| (key.to_owned(), value.to_string())).collect()
        })
    }

    /// The points that differ in one key, or in the paths of both factors. A side changes by up to a factor of two.
    pub fn neighbours(&self, point: &Point) -> Vec<Point> {
        let mut found = Vec::new();
        for (key, values) in &self.axes {
            let own = point.get(*key).and_then(|own| own.parse::<u32>().ok()).filter(|_| key.starts_with("mac_"));
            let is_near = |value: &&String| {
                own.zip(value.parse().ok()).is_none_or(|(own, other)| own.max(other) <= 2 * own.min(other))
            };
            for value in values.iter().filter(is_near) {
                let mut near = point.clone();
                near.insert((*key).to_owned(), value.clone());
                found.push(near.clone());
                if let Some(other) = near.get_mut("load_B").filter(|_| *key == "load_A") {
                    other.clone_from(value);
                    found.push(near);
                }
            }
        }
        found
    }
}

/// A tile of which half is past the edge is never the best.
fn is_useful(side: u32, size: u32) -> bool {
    side / 2 < size.max(32)
}
