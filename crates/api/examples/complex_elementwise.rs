//! An element-wise kernel on complex numbers: a Möbius map w = (a·z + b) / (z + 2i), and which of its values are large.
//!
//!     cargo run -p wavetank-api --example complex_elementwise -- gfx1100

use std::error::Error;

use wavetank_api::check::Kinds;
use wavetank_api::generator::{self, Arguments, Command, DataType, Expr, Tuning};
use wavetank_api::settings::Settings;
use wavetank_api::{Gpu, MemoryKind};

fn map() -> Command {
    let mut command = Command::new("moebius");
    let n = command.axis("n");
    let [z, b, w] = ["z", "b", "w"].map(|name| command.tensor(name, DataType::ComplexFloat, &[n]));
    let large = command.tensor("large", DataType::Bool, &[n]);
    let (a, z, b) = (command.scalar("a", DataType::ComplexFloat), command.load(z), command.load(b));
    let mapped = (a * &z + b) / (z + Expr::from(0.0_f32).complex(2.0_f32));
    let norm = mapped.real() * mapped.real() + mapped.imaginary() * mapped.imaginary();
    command.store(w, mapped);
    command.store(large, norm.sqrt().greater_than(0.5_f32));
    command
}

/// Generates the kernel, runs it under the checker, and gives its largest error against the host.
pub fn largest_error(target: &str) -> Result<f64, Box<dyn Error>> {
    let kernel = generator::generate(&map(), target.parse()?, &Tuning::default())?;
    let mut settings = Settings::default();
    (settings.gpu, settings.check) = (Some(target.to_owned()), Some(Kinds::ALL));
    let (gpu, mut random, n, a) = (Gpu::new(&settings)?, fastrand::Rng::with_seed(1), 1234, [0.5_f32, -1.25]);
    let [z, b] = [(); 2].map(|()| (0..2 * n).map(|_| 2.0 * random.f32() - 1.0).collect::<Vec<_>>());

    let (mut arguments, mut buffers) = (Arguments::default(), Vec::new());
    arguments.set("n", n as u64).set("a", Expr::from(a[0]).complex(a[1]));
    for (name, size, values) in [("w", 8 * n, &[][..]), ("large", n, &[]), ("z", 8 * n, &z), ("b", 8 * n, &b)] {
        let buffer = gpu.allocate(size, MemoryKind::Device)?;
        buffer.write(0, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())?;
        arguments.set(name, buffer.address() as u64);
        buffers.push(buffer);
    }
    generator::run(&gpu, &kernel, &arguments)?;
    if let Some(finding) = gpu.take_findings().findings.first() {
        return Err(finding.message.clone().into());
    }

    let (mut w, mut large, mut largest) = (vec![0; 8 * n], vec![0; n], 0.0);
    buffers[0].read(0, &mut w)?;
    buffers[1].read(0, &mut large)?;
    let w: Vec<_> = w.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let times = |x: [f64; 2], y: [f64; 2]| [x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]];
    for (index, &large) in large.iter().enumerate() {
        let [z, b, got] = [&z, &b, &w].map(|values| [0, 1].map(|part| f64::from(values[2 * index + part])));
        let (scaled, below) = (times(a.map(f64::from), z), [z[0], z[1] + 2.0]);
        let above = times([scaled[0] + b[0], scaled[1] + b[1]], [below[0], -below[1]]);
        let expected = above.map(|part| part / (below[0].powi(2) + below[1].powi(2)));
        if large != u8::from(expected[0].hypot(expected[1]) > 0.5) {
            return Err(format!("element {index} is flagged wrongly").into());
        }
        largest = std::cmp::max_by(largest, (got[0] - expected[0]).hypot(got[1] - expected[1]), f64::total_cmp);
    }
    Ok(largest)
}

#[cfg(not(test))]
fn main() -> Result<(), Box<dyn Error>> {
    let target = std::env::args().nth(1).unwrap_or("gfx942".to_owned());
    println!("{target}: the largest error is {:.1e}", largest_error(&target)?);
    Ok(())
}

#[test]
fn is_right_to_a_few_roundings() {
    for target in ["gfx908", "gfx942", "gfx1012", "gfx1100", "gfx1250"] {
        assert!(largest_error(target).unwrap() < 5e-7, "{target}");
    }
}
