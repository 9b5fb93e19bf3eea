//! The speed of each layer in MB/s of trace, on one thread, by CPU time. From the tokens on, each figure includes the
//! layers before it. The quick scan is measured on the best path that the CPU has, without AVX-512, and without vectors.
//!
//!     cargo bench -p wavetank-trace --bench layers -- [CAPTURE...]
//!
//! With no capture it uses a made-up trace of each generation.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[path = "../tests/decode/recorder.rs"]
mod recorder;

use std::hint::black_box;
use std::path::Path;

use cpu_time::ThreadTime;
use wavetank_trace::capture::{Capture, Selection};
use wavetank_trace::scan::{Chunk, RareTokens};
use wavetank_trace::stats::Tally;
use wavetank_trace::stitch::{CodeSource, Line, Stitcher};
use wavetank_trace::token::Tokens;
use wavetank_trace::wave::{self, Category, LoadedObject, Options, Pc, Sink, Wave};
use wavetank_trace::{Generation, Header};

struct EachWave<F>(F);

impl<F: FnMut(Wave)> Sink for EachWave<F> {
    fn wave(&mut self, wave: Wave) {
        self.0(wave);
    }
}

fn main() {
    println!(
        "{:<28}{:>8}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}",
        "MB/s", "MB", "scan", "AVX2", "portable", "tokens", "waves", "stitched", "stats"
    );
    let paths: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    for path in paths.iter().map(Path::new) {
        let capture = Capture::open(path, &Selection::default()).unwrap();
        let traces: Vec<_> =
            capture.traces().iter().map(|file| (file.read().unwrap().to_vec(), file.options.clone())).collect();
        measure(&path.file_name().unwrap_or_default().to_string_lossy(), &traces, capture.code());
    }
    for generation in Generation::ALL.into_iter().filter(|_| paths.is_empty()) {
        let code = |generation, pc: Pc| Line::from_text(generation, pc, LOOP.get(pc.address as usize / 4)?.0, 4);
        measure(&format!("made-up {generation}"), &[(made_up(generation), Options::default())], code);
    }
}

fn measure(name: &str, traces: &[(Vec<u8>, Options)], code: impl CodeSource + Copy) {
    let megabytes = traces.iter().map(|(trace, _)| trace.len()).sum::<usize>() as f64 / 1e6;
    let speed = |layer: &mut dyn FnMut(&[u8], &Options)| {
        let seconds = (0..5).map(|_| {
            let start = ThreadTime::now();
            traces.iter().for_each(|(trace, options)| layer(trace, options));
            start.elapsed().as_secs_f64()
        });
        megabytes / seconds.fold(f64::INFINITY, f64::min)
    };
    let paths: [fn(RareTokens<'_>) -> RareTokens<'_>; 3] =
        [|best| best, |best| best.without_avx512(), |best| best.portable()];
    let [scan, avx2, portable] = paths
        .map(|path| speed(&mut |trace, _| _ = black_box(path(Chunk::first(trace).unwrap().rare_tokens()).count())));
    let tokens = speed(&mut |trace, _| {
        let mut tokens = Tokens::new(trace).unwrap();
        while !black_box(tokens.next_batch()).is_empty() {}
    });
    let waves = speed(&mut |trace, options| {
        wave::decode(trace, options, &mut EachWave(|wave| drop(black_box(wave)))).unwrap();
    });
    let mut stitcher = Stitcher::new(code);
    let stitched = speed(&mut |trace, options| {
        wave::decode(trace, options, &mut EachWave(|mut wave| _ = black_box(stitcher.stitch(&mut wave)))).unwrap();
    });
    let mut tally = Tally::new(code);
    let stats = speed(&mut |trace, options| drop(black_box(tally.add(trace, options, &|_| {}).unwrap())));
    println!(
        "{name:<28}{megabytes:>8.1}{scan:>10.0}{avx2:>10.0}{portable:>10.0}{tokens:>10.0}{waves:>10.0}{stitched:>10.0}{stats:>10.0}"
    );
}

const LOOP: [(&str, Category); 8] = [
    ("ds_read_b32", Category::Lds),
    ("s_waitcnt 0", Category::Immed),
    ("v_fma_f32", Category::Valu),
    ("v_fma_f32", Category::Valu),
    ("v_fma_f32", Category::Valu),
    ("v_fma_f32", Category::Valu),
    ("s_add_u32", Category::Salu),
    ("s_branch 65528", Category::Jump),
];

/// Eight waves at a time go round the loop, taking turns at random.
fn made_up(generation: Generation) -> Vec<u8> {
    let mut recorder =
        recorder::Recorder::new(Header::new(generation), LoadedObject { id: 1, address: 1 << 40, size: 4096 }, 0);
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..40 {
        let mut done = [0; 8];
        (0..8).for_each(|slot| recorder.start(slot));
        for slot in std::iter::repeat_with(|| rng.usize(..8)).take(50_000) {
            recorder.run(slot as u64, LOOP[done[slot] % LOOP.len()].1);
            done[slot] += 1;
        }
        (0..8).for_each(|slot| recorder.end(slot));
    }
    recorder.writer.finish()
}
