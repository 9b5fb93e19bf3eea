//! A layer of a network in one generated kernel: Y = GELU(W·X + bias), from and to half precision.
//!
//!     cargo run -p wavetank-api --example gemm_bias_gelu -- gfx1201

use std::error::Error;

use half::f16;
use wavetank_api::check::Kinds;
use wavetank_api::generator::{self, Arguments, Command, DataType, Expr, Tuning};
use wavetank_api::settings::Settings;
use wavetank_api::{Gpu, MemoryKind};

const ROOT_OF_TWO_OVER_PI: f32 = 0.797_884_6;
const CUBIC: f32 = 0.044_715;

/// The usual approximation, with (1 + tanh(u)) / 2 as 1 / (1 + e^(-2u)).
fn gelu(x: &Expr) -> Expr {
    let u = (x * x * CUBIC + 1.0_f32) * x * ROOT_OF_TWO_OVER_PI;
    x / ((u * (-2.0 * std::f32::consts::LOG2_E)).exp2() + 1.0_f32)
}

fn layer() -> Command {
    let mut command = Command::new("layer");
    let [outputs, batch, inputs] = ["outputs", "batch", "inputs"].map(|name| command.axis(name));
    let w = command.tensor("w", DataType::Half, &[inputs, outputs]);
    let x = command.tensor("x", DataType::Half, &[inputs, batch]);
    let bias = command.tensor("bias", DataType::Half, &[outputs]);
    let y = command.tensor("y", DataType::Half, &[outputs, batch]);
    let sum = command.contract(w, x) + command.load(bias);
    command.store(y, gelu(&sum));
    command
}

/// Generates the kernel, runs it under the checker, and gives its largest error against the host.
pub fn largest_error(target: &str) -> Result<f32, Box<dyn Error>> {
    let mut tuning = Tuning::default();
    tuning.tile = [Some(64), Some(64), None];
    let kernel = generator::generate(&layer(), target.parse()?, &tuning)?;

    let mut settings = Settings::default();
    (settings.gpu, settings.check) = (Some(target.to_owned()), Some(Kinds::ALL));
    let (gpu, mut random) = (Gpu::new(&settings)?, fastrand::Rng::with_seed(1));
    let (outputs, batch, inputs) = (75, 41, 90);
    let mut draw = |count| (0..count).map(|_| f16::from_f32(random.f32() - 0.5)).collect::<Vec<_>>();
    let [w, x, bias, y] = [outputs * inputs, batch * inputs, outputs, outputs * batch].map(&mut draw);

    let (mut arguments, mut buffers) = (Arguments::default(), Vec::new());
    for (name, values) in [("w", &w), ("x", &x), ("bias", &bias), ("y", &y)] {
        let buffer = gpu.allocate(2 * values.len(), MemoryKind::Device)?;
        buffer.write(0, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())?;
        arguments.set(name, buffer.address() as u64);
        buffers.push(buffer);
    }
    let sizes = [("outputs", outputs), ("batch", batch), ("inputs", inputs)];
    for (name, size) in sizes.into_iter().chain([("ldw", inputs), ("ldx", inputs), ("ldy", outputs)]) {
        arguments.set(name, size as u64);
    }
    generator::run(&gpu, &kernel, &arguments)?;
    if let Some(finding) = gpu.take_findings().findings.first() {
        return Err(finding.message.clone().into());
    }

    let mut bytes = vec![0; 2 * y.len()];
    buffers[3].read(0, &mut bytes)?;
    let errors = bytes.as_chunks().0.iter().enumerate().map(|(index, &got)| {
        let (row, column) = (&w[index % outputs * inputs..][..inputs], &x[index / outputs * inputs..]);
        let sum =
            row.iter().zip(column).map(|(w, x)| w.to_f32() * x.to_f32()).sum::<f32>() + bias[index % outputs].to_f32();
        let expected = 0.5 * sum * (1.0 + (ROOT_OF_TWO_OVER_PI * (sum + CUBIC * sum.powi(3))).tanh());
        (f16::from_le_bytes(got).to_f32() - expected).abs() / expected.abs().max(0.01)
    });
    Ok(errors.max_by(f32::total_cmp).unwrap_or(0.0))
}

#[cfg(not(test))]
fn main() -> Result<(), Box<dyn Error>> {
    let target = std::env::args().nth(1).unwrap_or("gfx942".to_owned());
    println!(
        "{target}: the largest relative error is {:.1e}; half precision rounds by 4.9e-4",
        largest_error(&target)?
    );
    Ok(())
}

#[test]
fn is_right_to_the_rounding_of_the_result() {
    for target in ["gfx90a", "gfx950", "gfx1030", "gfx1201"] {
        assert!(largest_error(target).unwrap() < 6e-4, "{target}");
    }
}
