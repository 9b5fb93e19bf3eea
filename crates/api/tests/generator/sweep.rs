//! Random solutions: each is refused with a reason, or is right and clean.
//!
//! `WAVETANK_TEST_ROUNDS` sets how many, and `WAVETANK_TEST_SEED` the first one's seed.

use fastrand::Rng;
use wavetank_api::gemm::Problem;
use wavetank_api::generator::{AllocatorScheme, CostFunction, Error, SchedulerProcedure};

const TARGETS: [&str; 10] =
    ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1012", "gfx1030", "gfx1100", "gfx1200", "gfx1201", "gfx1250"];
const TYPES: [&str; 8] = ["float", "half", "bf16", "fp8", "bf8", "fp6", "bf6", "fp4"];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Mostly what the target has, and now and then anything.
fn settings(random: &mut Rng) -> String {
    let target = pick(random, &[&TARGETS[..], &["gfx950", "gfx950", "gfx1250"]].concat());
    let (cdna, narrow, wild) =
        (target.starts_with("gfx9"), ["gfx950", "gfx1250"].contains(&target), random.u8(..16) == 0);
    let types = if narrow || wild { 8 } else { 3 + 2 * usize::from(target == "gfx942" || target.starts_with("gfx12")) };
    let a = random.usize(..types);
    let b = match a {
        _ if wild => random.usize(..types),
        3.. => random.usize(3..types),
        _ if random.u8(..8) == 0 => random.usize(..3),
        _ => a,
    };
    let scaled = a >= 3 && (narrow || wild) && random.bool();
    let waves = pick(random, &[[1, 1], [2, 1], [1, 2], [2, 2], [2, 2], [4, 1], [2, 4], [3, 1]]);
    let side = if cdna && a == b && random.u8(..3) == 0 { 32 } else { 16 };
    let [m, n] = waves.map(|waves| waves * side * pick(random, if a >= 5 { &[2, 4, 4][..] } else { &[1, 2, 2, 3, 4] }));
    let k = [4, 16, 16, 32, 32, 128, 128, 128][if scaled { 7 } else { a.max(b) }] * pick(random, &[1, 2, 2, 3, 4]);
    let k = if target == "gfx1250" && (1..5).contains(&a) && !scaled { 2 * k } else { k };
    let mut words = vec![
        format!("arch={target} type_A={} type_B={}", TYPES[a], TYPES[b]),
        format!("wgts={m}x{n}x{k} wgs={}x{}", waves[0] * if cdna { 64 } else { 32 }, waves[1]),
        format!("scheduler={} schedulerSeed={}", pick(random, SchedulerProcedure::ALL), random.u8(..)),
        format!("schedulerCost={}", pick(random, &CostFunction::ALL[usize::from(!wild)..])),
        format!("allocator={}", pick(random, AllocatorScheme::ALL)),
    ];
    words.extend((side == 32).then(|| "wave_m=32".to_owned()));
    let mut paths =
        vec!["BufferToVGPR", "BufferToLDSViaVGPR", "BufferToLDSViaVGPR", "GlobalToVGPR", "GlobalToLDSViaVGPR"];
    paths.extend(
        (wild || !["gfx1100", "gfx1200", "gfx1201"].contains(&target))
            .then_some(["BufferToLDS"; 2])
            .into_iter()
            .flatten(),
    );
    paths.extend((wild || target == "gfx1250").then_some("TDMToLDS"));
    for (letter, own, k_first) in [('A', a, "T"), ('B', b, "N")] {
        let (trans, mode) =
            (pick(random, &["N", "T"]), pick(random, &["None", "SingleScale", "Separate", "Separate", "Inline"]));
        let mode = if mode == "Inline" && trans != k_first { "Separate" } else { mode };
        words.push(format!("trans_{letter}={trans} load_{letter}={}", pick(random, &paths)));
        words.extend(scaled.then(|| format!("scale_{letter}={mode}")));
        words.extend((scaled && mode == "Separate").then(|| format!("loadScale_{letter}={}", pick(random, &paths))));
        words.extend(
            (scaled && own == 7 && target == "gfx1250")
                .then(|| format!("scaleType_{letter}={}", pick(random, &["E8M0", "E4M3", "E5M3"]))),
        );
        words.extend((random.u8(..12) == 0).then(|| format!("padLDS_{letter}=1024,32")));
    }
    let results = &TYPES[..types.min(5)];
    let options: [(&str, &[&str]); 19] = [
        ("type_C", results),
        ("type_D", results),
        ("scaleBlockSize", if target == "gfx1250" { &["16"] } else { &["32"] }),
        ("storeLDS_D", &["true"]),
        ("store", &["VGPRToGlobalMemoryWithGlobal", "VGPRToGlobalMemoryViaLDSWithGlobal"]),
        ("prefetch", &["false"]),
        ("prefetchInFlight", &["2", "2", "3"]),
        ("prefetchLDSFactor", &["0"]),
        ("prefetchMixMemOps", &["false"]),
        ("prefetchScale", &["false"]),
        ("swizzleScale", &["true", "false"]),
        ("ldsBuffers", &["1", "2"]),
        ("betaInFMA", &["false"]),
        ("accumulators", if target == "gfx908" { &["None"] } else { &["VGPR"] }),
        ("workgroupMappingDim", &["0 workgroupMappingValue=2", "1 workgroupMappingValue=3"]),
        ("workgroupRemapXCC", &["true", "true workgroupRemapXCCValue=3"]),
        (
            "streamK",
            &["Standard numWGs=1", "Standard numWGs=5", "TwoTile numWGs=2", "TwoTile numWGs=3", "true numWGs=40"],
        ),
        ("assertions", &["NoOp", "STrap", "MemoryViolation"]),
        ("comments", &["None", "Debug"]),
    ];
    for (key, values) in options {
        words.extend((random.u8(..4) == 0).then(|| format!("{key}={}", pick(random, values))));
    }
    words.join(" ")
}

#[test]
fn random_solutions_are_refused_or_right() {
    let variable = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, rounds): (u64, u64) = (variable("WAVETANK_TEST_SEED", 0), variable("WAVETANK_TEST_ROUNDS", 24));
    let (mut right, mut faults) = (0, Vec::new());
    for seed in first..first + rounds {
        let mut random = Rng::with_seed(seed);
        let settings = settings(&mut random);
        let fault = match super::generate(&settings) {
            Ok(gemm) => {
                let tile = gemm.kernel.tuning().tile.map(Option::unwrap);
                // Up to several tiles and steps, and sometimes whole ones.
                let mut size = |tile: u32, most| {
                    if random.u8(..5) == 0 { tile * random.u32(1..=most) } else { random.u32(1..=most * tile) }
                };
                let mut problem = Problem::new([size(tile[0], 3), size(tile[1], 2), size(tile[2], 6)]);
                (problem.seed, problem.padding) = (seed, pick(&mut random, &[0, 0, 1, 8]));
                super::fault(&gemm, &problem).map(|fault| format!("{:?}+{}: {fault}", problem.sizes, problem.padding))
            }
            Err(Error::Invalid(why) | Error::Unsupported(why) | Error::Limit(why)) => {
                println!("{seed} is refused: {why}");
                continue;
            }
            Err(other) => Some(other.to_string()),
        };
        right += u64::from(fault.is_none());
        faults.extend(fault.map(|fault| format!("{seed}: {settings}\n  {fault}")));
    }
    println!("{right} of {rounds} are right and clean, and {} are wrong", faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(3 * right >= 2 * rounds, "only {right} of {rounds} were generated");
}
