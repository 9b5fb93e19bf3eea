//! Counts the main loops of generated GEMMs beside other people's, and times their generation.
//!
//!     cargo bench -p wavetank-api --bench gemm_loops

mod count;
mod yardsticks;

use std::error::Error;
use std::time::{Duration, Instant};

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| Target | Types | Pass, waves | Matrix | LDS | Mem | VALU | SALU | Sync | Ratio | Peer's | Registers | Steps in flight | ms |"
    );
    println!("|{}", "---|".repeat(14));
    for yardstick in yardsticks::ALL {
        let (gemm, mut fastest) = (yardstick.generate()?, Duration::MAX);
        for _ in 0..5 {
            let start = Instant::now();
            yardstick.generate()?;
            fastest = fastest.min(start.elapsed());
        }
        let (counts, tuning, resources) = (count::Counts::of(&gemm)?, gemm.kernel.tuning(), gemm.kernel.resources());
        let [m, n, k] = tuning.tile.map(|size| size.unwrap_or(0));
        let cells = [
            yardstick.target.to_owned(),
            wavetank_api::gemm::type_name(gemm.solution.operands[0].data_type).to_owned(),
            format!("{m}×{n}×{}, {}", k * resources.steps_per_pass, tuning.waves.iter().flatten().product::<u32>()),
            counts.matrix.to_string(),
            counts.others.map(|count| count.to_string()).join(" | "),
            format!("{:.2} | {} {:.2}", counts.ratio(), yardstick.peer, yardstick.ratio),
            (resources.vgprs + resources.agprs).to_string(),
            format!("{:.2} | {:.0}", counts.steps_in_flight, 1e3 * fastest.as_secs_f64()),
        ];
        println!("| {} |", cells.join(" | "));
        yardstick.shortfalls(&counts).iter().for_each(|shortfall| println!("  but it {shortfall}"));
    }
    Ok(())
}
