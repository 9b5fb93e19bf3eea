//! Runs random kernels on the JIT and on the interpreter. Both must leave the same memory behind.

mod faults;
mod generator;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use wavetank_isa::Target;
use wavetank_object::CodeObject;
use wavetank_object::assemble::{Options, assemble};

use self::generator::{Generator, INPUTS, MOST_WAVES, WAVE_BYTES, WAVE_LDS};
use super::awkward_word;
use super::opcodes::TARGETS;
use crate::{Backend, Config, Control, Device, DispatchPacket, Engine, Host};

const WORKGROUPS: u32 = 8;

/// Counts the versions that were compiled.
#[derive(Default)]
struct Versions(AtomicUsize);

impl Host for Versions {
    fn interrupt(&self) {}

    fn compiled(&self, _: u64, _: Range<u64>) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// What each engine leaves in one buffer, so that both see the same addresses.
fn outcomes(
    code: &CodeObject,
    backend: Backend,
    [width, height]: [u16; 2],
    seed: u64,
    host: &Versions,
) -> [Vec<u32>; 2] {
    let mut rng = Rng::with_seed(seed);
    let inputs: Vec<u32> = (0..INPUTS / 4).map(|_| awkward_word(&mut rng)).collect();
    let mut buffer = vec![0; (INPUTS + WORKGROUPS * MOST_WAVES * WAVE_BYTES) as usize / 4];
    [Engine::Interpreter, Engine::Jit].map(|engine| {
        buffer.chunks_mut(inputs.len()).for_each(|chunk| chunk.copy_from_slice(&inputs));
        let config = Config { backend, engine, threads: NonZeroUsize::MIN, ..Config::new(code.target()) };
        let (device, address) = (Device::new(config).unwrap(), buffer.as_mut_ptr().expose_provenance() as u64);
        // SAFETY: the buffer outlives the device, and is left alone while it runs.
        unsafe { device.memory().register(address, 4 * buffer.len() as u64, true) }.unwrap();
        let image = device.load(code).unwrap();
        let packet = DispatchPacket {
            workgroup_size: [width, height, 1],
            grid_size: [WORKGROUPS * u32::from(width), height.into(), 1],
            group_segment_size: MOST_WAVES * WAVE_LDS,
            kernel_object: image.symbol("k.kd").unwrap(),
            kernarg_address: address,
            ..DispatchPacket::default()
        };
        device.dispatch(&packet, host, &Control::default()).unwrap_or_else(|stop| panic!("{engine:?}: {stop:?}"));
        buffer.clone()
    })
}

/// `WAVETANK_TEST_SEEDS=FIRST..END` chooses other kernels.
fn agrees_with_the_interpreter(backend: Backend) {
    let seeds = std::env::var("WAVETANK_TEST_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (seeds, versions): (Range<u64>, _) = (first.parse().unwrap()..end.parse().unwrap(), Versions::default());
    let targets = TARGETS.iter().filter(|(name, _)| ["gfx950", "gfx1100", "gfx1201"].contains(name));
    for &(name, wave_size) in targets {
        let (target, lanes): (Target, _) = (name.parse().unwrap(), wave_size.lanes() as u16);
        let generator = Generator::new(target.processor, wave_size, seeds.start);
        for seed in seeds.clone() {
            let size =
                [[4 * lanes, 1], [lanes, 1], [16, lanes / 4], [8, lanes / 4], [24, lanes / 8]][seed as usize % 5];
            let source = generator.source(seed, size[0].into());
            let options = Options { target: Some(target), wave_size: Some(wave_size), ..Options::default() };
            let code = CodeObject::parse(
                assemble(&source, &options).unwrap_or_else(|error| panic!("{name}: {error}")).code_object,
            );
            let before = versions.0.load(Relaxed);
            let [want, got] = outcomes(&code.unwrap(), backend, size, seed, &versions);
            assert!(versions.0.load(Relaxed) > before, "nothing was compiled:\n{source}");
            if let Some(index) = want.iter().zip(&got).position(|(want, got)| want != got) {
                let (wave, offset) =
                    ((4 * index as u32 - INPUTS) / WAVE_BYTES, (4 * index as u32 - INPUTS) % WAVE_BYTES);
                let (want, got) = (want[index], got[index]);
                panic!(
                    "{source}\nseed {seed} on {name} {wave_size:?}: wave {wave}, byte {offset:#x}: {got:#x}, not {want:#x}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs AVX2"]
fn avx2_code_agrees_with_the_interpreter() {
    agrees_with_the_interpreter(Backend::Avx2);
}

#[test]
#[ignore = "needs AVX-512"]
fn avx512_code_agrees_with_the_interpreter() {
    agrees_with_the_interpreter(Backend::Avx512);
}
