//! Kernels of random instruction words finish or stop by name. None harms the host, or ignores being cancelled.

#![cfg(test)]

use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use wavetank_api::check::Kinds;
use wavetank_api::settings::Settings;
use wavetank_api::{Control, Gpu, MemoryKind, Shape};
use wavetank_isa::{Decoder, Generation, Processor, WaveSize};
use wavetank_object::assemble::{Options, assemble};

const TARGETS: [&str; 9] =
    ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"];
/// The room for random words, and what marks it.
const SLOTS: usize = 48;
const MARK: [u8; 4] = *b"slot";
const MEMORY: usize = 1 << 14;

/// A kernel whose first registers hold addresses, offsets and a buffer descriptor, so that many accesses succeed.
fn template(processor: Processor, wave_size: WaveSize) -> Vec<u8> {
    let lanes = wave_size.lanes();
    let particulars = match processor.generation() {
        _ if processor.capabilities().unified_register_file => ".amdhsa_accum_offset 128".to_owned(),
        Generation::Gfx9 => String::new(),
        _ if processor.name() == "gfx1250" => String::new(),
        _ => format!(".amdhsa_wavefront_size32 {}", u8::from(lanes == 32)),
    };
    let (load, wait) = match processor.generation() {
        Generation::Gfx9 | Generation::Gfx10 => ("s_load_dwordx16", "s_waitcnt 0"),
        Generation::Gfx11 => ("s_load_b512", "s_waitcnt 0"),
        _ => ("s_load_b512", "s_wait_kmcnt 0"),
    };
    let source = format!(
        ".text\n.globl noise\n.p2align 8\n.type noise,@function\nnoise:
        {load} s[0:15], s[0:1], 0\n{wait}
        v_lshlrev_b32 v0, 2, v0\nv_mov_b32 v1, 0\nv_or_b32 v2, s0, v0\nv_mov_b32 v3, s1\nv_mov_b32 v4, s0
        v_mov_b32 v5, s1\nv_xor_b32 v6, s8, v0\nv_mov_b32 v7, s9\nv_mov_b32 v8, s10\nv_mov_b32 v9, s11
        .rept {SLOTS}\n.long {}\n.endr\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel noise\n.amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 100
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n{particulars}\n.end_amdhsa_kernel
        .amdgpu_metadata\n{{amdhsa.version: [1, 2], amdhsa.kernels: [{{.name: noise, .symbol: noise.kd,
        .kernarg_segment_size: 64, .kernarg_segment_align: 8, .group_segment_fixed_size: 1024,
        .private_segment_fixed_size: 64, .wavefront_size: {lanes}, .sgpr_count: 100, .vgpr_count: 256,
        .max_flat_workgroup_size: 256}}]}}\n.end_amdgpu_metadata",
        u32::from_le_bytes(MARK)
    );
    let options = Options { target: Some(processor.name().parse().unwrap()), ..Options::default() };
    assemble(&source, &options).map_err(|error| error.to_string()).unwrap().code_object
}

/// Mostly words that decode, with few bits set among their operands so that they name the first registers.
fn instruction(decoder: Decoder, rng: &mut Rng) -> Vec<u8> {
    loop {
        let mask = rng.choice([!0, 0x0707_0707, 0x0e0e_0e0e, 0x8303_0703]).unwrap();
        let mut words = [(); 5].map(|()| rng.u32(..) & mask);
        words[0] |= rng.u32(..) << rng.choice([8, 14, 16, 18]).unwrap() | rng.choice([0, 2 << 30, 3 << 30]).unwrap();
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        match decoder.decode(&bytes) {
            Ok(instruction) => return bytes[..instruction.size()].to_vec(),
            Err(_) if rng.u16(..1000) == 0 => return bytes[..4].to_vec(),
            Err(_) => {}
        }
    }
}

/// Whether the kernel ran to its end.
fn run(seed: u64, decoder: Decoder, template: &[u8]) -> bool {
    let rng = &mut Rng::with_seed(seed);
    let mut code: Vec<u8> = (0..rng.usize(1..8)).flat_map(|_| instruction(decoder, rng)).collect();
    let start = template.windows(4).position(|word| word == MARK).unwrap();
    code.extend(&template[start + 4 * SLOTS..][..4]);
    let mut image = template.to_vec();
    image[start..][..code.len()].copy_from_slice(&code);

    let mut settings = Settings::from_env().unwrap();
    (settings.gpu, settings.check) = (Some(decoder.processor().to_string()), rng.bool().then_some(Kinds::ALL));
    settings.seed = (rng.u8(..4) == 0).then_some(seed);
    let gpu = Gpu::new(&settings).unwrap();
    // The kernel gets the middle third.
    let mut host = vec![0xa5_u8; 3 * MEMORY];
    let address = (host.as_mut_ptr().expose_provenance() + MEMORY).next_multiple_of(1024);
    // SAFETY: `host` outlives the buffer and the launch.
    let lent = unsafe { gpu.register(address, MEMORY) }.unwrap();
    let own = gpu.allocate(MEMORY, MemoryKind::Device).unwrap();
    let base = rng.choice([address, own.address()]).unwrap() as u64;
    let mut awkward = || rng.choice([0, !0, 1 << 63, 0x7fff_ffff, 0x7fc0_0000_ff80_0000, rng.clone().u64(..)]).unwrap();
    let arguments = [base, 0x2_0000 << 32 | 4096, base, awkward(), awkward(), awkward(), base + 4096, awkward()];
    let arguments = arguments.iter().flat_map(|value| value.to_le_bytes()).collect();
    let shape = Shape::new([rng.u32(1..3), 1, 1], [rng.choice([1, 64, 100]).unwrap(), 1, 1]);
    let launch = gpu.load(&image).unwrap().kernel("noise").unwrap().prepare(shape, arguments).unwrap();

    let (control, is_timed, (sender, receiver)) = (Control::default(), rng.u8(..4) == 0, mpsc::channel());
    let outcome = std::thread::scope(|scope| {
        let work = || sender.send(if is_timed { launch.estimate(&control).map(drop) } else { launch.run(&control) });
        let worker = std::thread::Builder::new().name(format!("seed {seed}")).spawn_scoped(scope, work).unwrap();
        let outcome = receiver.recv_timeout(Duration::from_millis(50)).ok();
        control.cancel();
        worker.join().unwrap().unwrap();
        outcome.unwrap_or_else(|| receiver.recv().unwrap())
    });
    drop(lent);
    let offset = address - host.as_ptr().addr();
    assert!(host[..offset].iter().chain(&host[offset + MEMORY..]).all(|&byte| byte == 0xa5), "seed {seed}");
    outcome.map_err(|stop| assert!(stop.to_string().contains("noise"), "seed {seed}: {stop}")).is_ok()
}

#[test]
fn random_words_never_harm_the_host() {
    let number = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let (first, rounds): (u64, u64) = (number("WAVETANK_TEST_FIRST", 0), number("WAVETANK_TEST_ROUNDS", 1500));
    let processors = TARGETS.map(|name| Processor::from_name(name).unwrap());
    let kinds = processors.iter().flat_map(|&processor| {
        let sizes = [WaveSize::Wave32, WaveSize::Wave64].into_iter().filter(move |&size| processor.supports(size));
        sizes.map(move |size| (Decoder::new(processor, size), template(processor, size)))
    });
    let kinds = Vec::from_iter(kinds);
    let finishes = |&seed: &u64| {
        let (decoder, template) = &kinds[seed as usize % kinds.len()];
        run(seed, *decoder, template)
    };
    let finished = (first..first + rounds).filter(finishes).count() as u64;
    assert!((rounds / 10..=rounds - rounds / 10).contains(&finished), "{finished} of {rounds} kernels finished");
}
