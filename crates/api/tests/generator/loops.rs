//! The main loops of the kernels that have yardsticks. `benches/gemm_loops` prints what this checks.

#[path = "../../benches/gemm_loops/count.rs"]
mod count;
#[path = "../../benches/gemm_loops/yardsticks.rs"]
mod yardsticks;

#[test]
fn main_loops_beat_their_yardsticks() {
    for yardstick in yardsticks::ALL {
        let gemm = yardstick.generate().unwrap();
        let counts = count::Counts::of(&gemm).unwrap();
        assert_eq!(
            yardstick.shortfalls(&counts),
            Vec::<&str>::new(),
            "{} on {}: {counts:?}",
            yardstick.peer,
            yardstick.target
        );
    }
}

#[test]
fn the_counts_show_conflicts_and_early_waits() {
    let settings = "arch=gfx942 types=half trans=TN wgts=64x64x64 padLDS_A=4096,16 prefetch=false";
    let counts = count::Counts::of(&super::generate(settings).unwrap()).unwrap();
    assert!(counts.conflicts > 0 && counts.steps_in_flight < 0.5, "{counts:?}");
}
