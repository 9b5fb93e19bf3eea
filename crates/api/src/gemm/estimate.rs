//! A GEMM under the timing model. Its time does not depend on its data, so its tensors are zeros that take no memory.

use std::path::Path;

use super::{Gemm, Problem};
use crate::generator::{Arguments, Prepared, RunError, StreamK};
use crate::settings::Settings;
use crate::{Buffer, Estimate, Gpu, MemoryKind};

/// About the most multiplies of one compute unit that are timed.
const MOST_MULTIPLIES: u64 = 100_000;

/// A card with a problem's tensors.
struct Bench<'a> {
    gpu: Gpu,
    gemm: &'a Gemm,
    arguments: Arguments,
    _buffers: Vec<Buffer>,
}

impl<'a> Bench<'a> {
    fn new(gemm: &'a Gemm, problem: &Problem, profile: Option<&Path>) -> Result<Self, RunError> {
        let (gpu, profile) = (Some(gemm.kernel.target().to_string()), profile.map(Path::to_owned));
        let gpu = Gpu::new(&Settings { gpu, profile, full_size: true, ..Settings::default() })?;
        let (mut arguments, mut buffers) = (problem.arguments(&gemm.solution), Vec::new());
        for layout in problem.layouts(&gemm.solution) {
            let buffer = gpu.allocate(layout.bytes.max(1), MemoryKind::Device)?;
            arguments.set(layout.name, buffer.address() as u64);
            buffers.push(buffer);
        }
        Ok(Self { gpu, gemm, arguments, _buffers: buffers })
    }

    fn prepare(&mut self, k: u32) -> Result<Prepared, RunError> {
        Prepared::new(&self.gpu, &self.gemm.kernel, self.arguments.set("k", k))
    }
}

/// Estimates a GEMM's time on the card that stands for its target, in a fraction of a second.
///
/// A long K is timed at two shorter ones, with the same strides and the same last step, and the line through them is
/// extended.
pub fn estimate(gemm: &Gemm, problem: &Problem) -> Result<Estimate, RunError> {
    let (mut bench, tuning, [m, n, k]) = (Bench::new(gemm, problem, None)?, gemm.kernel.tuning(), problem.sizes);
    let ([tile, instruction], whole) =
        ([tuning.tile, tuning.instruction].map(|own| own.map(|size| size.unwrap_or(1))), bench.prepare(k)?);
    let tiles = u64::from(m.div_ceil(tile[0])) * u64::from(n.div_ceil(tile[1]));
    let resident =
        |launch: &crate::Launch| launch.kernel().workgroups_per_compute_unit(launch.shape().workgroup_size[0], 0);
    let at_once = whole.launch.as_ref().filter(|_| tuning.stream_k == StreamK::None).map_or(u32::MAX, resident);
    let timed_tiles = tiles.div_ceil(bench.gpu.properties().compute_units.into()).min(at_once.into());

    let steps = gemm.kernel.resources().steps_per_pass;
    let multiplies: u32 = (0..3).map(|axis| tile[axis] / instruction[axis]).product();
    let passes = (MOST_MULTIPLIES / (timed_tiles * u64::from(multiplies * steps)).max(1)).max(12) as u32;
    let pass = steps * tile[2];
    if k / pass <= passes {
        return whole.estimate();
    }
    let [short, long] = [passes / 4, passes - passes / 4].map(|passes| passes * pass + k % pass);
    let (first, second) = (bench.prepare(short)?.estimate()?, bench.prepare(long)?.estimate()?);
    let further = second.cycles.saturating_sub(first.cycles) as f64 * f64::from(k - long) / f64::from(long - short);
    Ok(with_cycles(&second, second.cycles + further as u64))
}

/// An estimate of so many cycles, on the same card as `other`.
pub(super) fn with_cycles(other: &Estimate, cycles: u64) -> Estimate {
    Estimate { cycles, time: other.time.mul_f64(cycles as f64 / other.cycles.max(1) as f64), ..other.clone() }
}

/// Runs a GEMM on its card's compute units, and writes its modelled thread trace into a folder.
///
/// Unlike [`estimate`], it runs every workgroup.
pub fn profile(gemm: &Gemm, problem: &Problem, folder: &Path) -> Result<(), RunError> {
    let mut bench = Bench::new(gemm, problem, Some(folder))?;
    bench.prepare(problem.sizes[2])?.run()
}
