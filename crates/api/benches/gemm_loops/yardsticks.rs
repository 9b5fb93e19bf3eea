//! Other people's GEMM loops, and the solutions with their tiles and waves.

use wavetank_api::gemm::{self, Gemm, Solution};
use wavetank_api::generator::Error;

use super::count::Counts;

pub struct Yardstick {
    pub peer: &'static str,
    pub target: &'static str,
    data_type: &'static str,
    /// Where a pass of the peer's loop is two steps, the tile has half its K.
    settings: &'static str,
    /// The peer's matrix instructions in a pass, and its other instructions for each.
    pub matrix: u32,
    pub ratio: f64,
}

macro_rules! yardsticks {
    ($($peer:literal $target:ident $data_type:ident $matrix:literal $ratio:literal $settings:literal)*) => {
        pub const ALL: &[Yardstick] = &[$(Yardstick {
            peer: $peer,
            target: stringify!($target),
            data_type: stringify!($data_type),
            settings: $settings,
            matrix: $matrix,
            ratio: $ratio,
        }),*];
    };
}

// Triton 3.9.0's plain f16 GEMM, two of ROCm/aiter's kernels, and kernel 8 of seb-v/fp32_sgemm_amd.
yardsticks! {
    "Triton" gfx90a  half   64 1.08 "wgts=128x128x64"
    "Triton" gfx942  half   64 1.19 "wgts=128x128x64"
    "Triton" gfx942  half  128 0.70 "wgts=256x256x64 wgs=128x4"
    "Triton" gfx950  half   32 2.34 "wgts=128x128x64 lds=AB ldsBuffers=1"
    "Triton" gfx950  half  128 1.25 "wgts=256x256x64 lds=AB ldsBuffers=1"
    "aiter"  gfx950  bf16  256 0.71 "wgts=256x256x64"
    "aiter"  gfx950  fp4   256 0.89 "wgts=256x256x256 scale_A=Separate scale_B=Separate"
    "Triton" gfx1100 half   32 2.75 "wgts=128x128x32 ldsBuffers=1"
    "Triton" gfx1201 half   32 2.38 "wgts=128x128x32 ldsBuffers=1"
    "Triton" gfx1250 half   32 5.47 "wgts=128x128x32"
    "seb-v"  gfx1100 float 512 0.40 "wgts=128x128x8 ldsBuffers=1 trans_A=N trans_B=T"
}

impl Yardstick {
    pub fn generate(&self) -> Result<Gemm, Error> {
        let mut solution = Solution::default();
        let common = [("arch", self.target), ("type_A", self.data_type), ("type_B", self.data_type), ("trans_A", "T")];
        let own = self.settings.split(' ').filter_map(|setting| setting.split_once('='));
        common.into_iter().chain(own).try_for_each(|(key, value)| solution.set(key, value))?;
        gemm::generate(&solution)
    }

    /// The bars that a loop misses.
    pub fn shortfalls(&self, counts: &Counts) -> Vec<&'static str> {
        let bars = [
            (counts.is_right, "is wrong"),
            (counts.matrix == self.matrix, "has another number of matrix instructions"),
            (counts.ratio() < self.ratio, "has no lower ratio"),
            (counts.spills == 0, "spills"),
            (counts.address_valu == 0, "computes addresses"),
            (counts.conflicts == 0, "has bank conflicts"),
            (counts.steps_in_flight >= 1.0, "waits for a load within a step"),
        ];
        bars.into_iter().filter(|bar| !bar.0).map(|bar| bar.1).collect()
    }
}
