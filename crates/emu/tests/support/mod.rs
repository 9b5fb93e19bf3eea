//! Assembles kernels with LLVM, and dispatches them.

use std::fmt::Write;
use std::process::Command;

use wavetank_emu::{Backend, Config, Device, DispatchPacket, Engine, Image, MemoryKind};
use wavetank_isa::{Family, Generation, Processor, WaveSize};
use wavetank_object::CodeObject;

/// One kernel for each body, named `k0`, `k1` and so on. Each starts with its buffer's address in `s[92:93]`, its
/// workgroup's X index in `s91`, IEEE mode where there is one, and denormals on.
pub fn assemble(processor: Processor, wave_size: WaveSize, bodies: &[String]) -> CodeObject {
    let group = if processor.capabilities().architected_sgprs { "ttmp9" } else { "s2" };
    let particulars = match processor.generation() {
        _ if processor.capabilities().unified_register_file => ".amdhsa_accum_offset 256".into(),
        _ if processor.family() == Family::Gfx1250 => ".amdhsa_named_barrier_count 1".into(),
        Generation::Gfx9 => String::new(),
        _ => format!(".amdhsa_wavefront_size32 {}", u8::from(wave_size == WaveSize::Wave32)),
    };
    let mut source = String::new();
    for (index, body) in bodies.iter().enumerate() {
        writeln!(
            source,
            ".text\n.globl k{index}\n.p2align 8\n.type k{index},@function\nk{index}:
            s_mov_b64 s[92:93], s[0:1]\ns_mov_b32 s91, {group}\n{body}\ns_endpgm
            .rodata\n.p2align 6\n.amdhsa_kernel k{index}\n.amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 100
            .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_float_denorm_mode_32 3\n.amdhsa_system_vgpr_workitem_id 2
            {particulars}\n.end_amdhsa_kernel"
        )
        .unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.s"), source).unwrap();
    let mut features = format!("-mattr=+wavefrontsize{}", wave_size.lanes());
    if processor.generation() >= Generation::Gfx11 {
        features += ",+real-true16";
    }
    let cpu = format!("-mcpu={processor}");
    let assemble =
        ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", &cpu, &features, "-filetype=obj", "test.s", "-o", "test.o"];
    for command in [&assemble[..], &["ld.lld-22", "-shared", "test.o", "-o", "test.co"]] {
        let output = Command::new(command[0]).args(&command[1..]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{processor}: {}", String::from_utf8_lossy(&output.stderr));
    }
    CodeObject::parse(std::fs::read(folder.path().join("test.co")).unwrap()).unwrap()
}

pub struct Loaded {
    pub device: Device,
    pub image: Image,
}

impl Loaded {
    pub fn new(code: &CodeObject, backend: Backend, engine: Engine, threads: usize) -> Self {
        let mut config = Config::new(code.target());
        (config.backend, config.engine, config.threads) = (backend, engine, threads.try_into().unwrap());
        let device = Device::new(config).unwrap();
        Self { image: device.load(code).unwrap(), device }
    }

    /// A packet with 1 KiB of LDS, 64 bytes of scratch, and 64 KiB of zeros in place of the arguments.
    pub fn packet(&self, kernel: usize, workgroups: u32, size: u16) -> DispatchPacket {
        DispatchPacket {
            workgroup_size: [size, 1, 1],
            grid_size: [workgroups * u32::from(size), 1, 1],
            private_segment_size: 64,
            group_segment_size: 1024,
            kernel_object: self.image.symbol(&format!("k{kernel}.kd")).unwrap(),
            kernarg_address: self.device.memory().allocate(1 << 16, 1, MemoryKind::Device).unwrap().address,
            ..DispatchPacket::default()
        }
    }

    pub fn dword(&self, packet: &DispatchPacket, index: usize) -> u32 {
        let mut bytes = [0; 4];
        self.device.memory().read(packet.kernarg_address + 4 * index as u64, &mut bytes).unwrap();
        u32::from_le_bytes(bytes)
    }
}
