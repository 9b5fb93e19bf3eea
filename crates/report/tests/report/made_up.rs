//! Captures of gfx1100 that are made with LLVM and the trace writer.
//!
//! Tokens come 4 cycles apart. So an instruction takes 1 cycle after a gap of 3, and a wait takes 4 and its delay.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use wavetank_isa::{Decoder, WaveSize};
use wavetank_object::CodeObject;
use wavetank_trace::stitch::Class;
use wavetank_trace::token::{Field, Kind};
use wavetank_trace::wave::{Category, LoadedObject, register};
use wavetank_trace::{Cycle, Generation, Header};

use crate::recorder::Recorder;

pub const CODE: &str = "run_gfx1100_code_object_id_3.out";
const LOADED: LoadedObject = LoadedObject { id: 3, address: 0x7f12_0000_0000, size: 1 << 20 };

/// A loop that waits for two loads, one at a time. Its first instruction is on line 2 of its file.
pub const SUM: &str = "
    s_load_b64 s[0:1], s[0:1], 0
    s_waitcnt lgkmcnt(0)
.Lloop:
    global_load_b32 v1, v0, s[0:1]
    global_load_b64 v[2:3], v0, s[0:1]
    ds_load_b32 v4, v0
    s_waitcnt vmcnt(1)
    v_add_f32 v5, v1, v5
    s_waitcnt vmcnt(0) lgkmcnt(0)
    v_mul_f32 v5, v2, v4
    s_cbranch_scc1 .Lloop
    s_endpgm
";

/// An instruction that a wave runs.
#[derive(Clone)]
pub struct Step {
    pub text: String,
    pub category: Category,
}

pub struct MadeUp {
    pub folder: TempDir,
    pub object: CodeObject,
    pub source: PathBuf,
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

impl MadeUp {
    /// A kernel called `sum`, whose line table is that of its assembly source.
    pub fn assemble(body: &str) -> Self {
        Self::assemble_as("sum", "sum.s", body, &["-g"])
    }

    pub fn assemble_as(name: &str, file: &str, body: &str, flags: &[&str]) -> Self {
        let text = format!(
            ".text\r.p2align 8\r.protected \"{name}\"\r.globl \"{name}\"\r.type \"{name}\",@function\r\"{name}\":{body}
            .rodata\n.p2align 6\n.amdhsa_kernel \"{name}\"\n.amdhsa_next_free_vgpr 200\n.amdhsa_next_free_sgpr 8
            .amdhsa_wavefront_size32 1\n.end_amdhsa_kernel\n"
        );
        Self::build(
            file,
            &text,
            Command::new("llvm-mc-22").args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"]).args(flags),
        )
    }

    pub fn compile(opencl: &str) -> Self {
        let flags = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-c", "-g", "-O2"];
        Self::build("kernel.cl", opencl, Command::new("clang-22").args(flags))
    }

    fn build(file: &str, text: &str, compiler: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let [source, unlinked, linked] =
            [&format!("src/{file}"), "unlinked", CODE].map(|name| folder.path().join(name));
        fs::create_dir_all(source.parent().unwrap()).unwrap();
        fs::write(&source, text).unwrap();
        run(compiler.arg("-mcpu=gfx1100").arg(&source).arg("-o").arg(&unlinked));
        run(Command::new("ld.lld-22").arg("-shared").arg(unlinked).arg("-o").arg(&linked));
        Self { object: CodeObject::parse(fs::read(linked).unwrap()).unwrap(), folder, source }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The course of a wave. A conditional branch backwards closes a loop of `trips`, and one forwards is not taken.
    pub fn course(&self, kernel: usize, trips: u32) -> Vec<Step> {
        let decoder = Decoder::new(self.object.target().processor, WaveSize::Wave32);
        let (mut address, mut course) = (self.object.kernels().unwrap()[kernel].entry, Vec::new());
        let mut rounds = std::collections::HashMap::new();
        loop {
            let instruction = decoder.decode(self.object.code_at(address).unwrap()).unwrap();
            let mut next = address + instruction.size() as u64;
            let category =
                match (Class::of(Generation::Gfx11, instruction.mnemonic()), instruction.branch_target(address)) {
                    _ if instruction.mnemonic() == "s_endpgm" => return course,
                    (Class::Plain(category), _) => Some(category),
                    (Class::Branch, Some(target)) => {
                        let round = rounds.entry(address).and_modify(|round| *round += 1).or_insert(1);
                        let is_taken =
                            instruction.mnemonic() == "s_branch" || (target <= address && *round % trips != 0);
                        next = if is_taken { target } else { next };
                        Some(if is_taken { Category::Jump } else { Category::Next })
                    }
                    _ => None,
                };
            course.extend(category.map(|category| Step { text: instruction.to_string(), category }));
            address = next;
        }
    }

    /// A trace up to the launch of a kernel, in workgroups of 64 with 1,024 bytes of LDS.
    pub fn launch(&self, kernel: usize) -> Recorder {
        let entry = self.object.kernels().unwrap()[kernel].entry;
        let mut recorder = Recorder::new(Header::new(Generation::Gfx11), LOADED, entry);
        for (address, value) in
            register::NUM_THREAD.into_iter().zip([64, 1, 1]).chain([(register::PGM_RSRC[1], 2 << 15)])
        {
            recorder.register(address, value);
        }
        recorder.write(Kind::RegInit, &[(Field::Type, 2), (Field::Data, 1)]);
        recorder
    }

    pub fn save(&self, dispatch: u64, recorder: Recorder) -> &Path {
        fs::write(self.trace(dispatch), recorder.writer.finish()).unwrap();
        self.path()
    }

    pub fn trace(&self, dispatch: u64) -> PathBuf {
        self.path().join(format!("run_5_shader_engine_0_{dispatch}.att"))
    }

    /// Saves a dispatch of two waves, one after the other, that each go round a loop 10 times.
    pub fn record(&self, delay: impl Fn(&str) -> Cycle) -> &Path {
        let mut recorder = self.launch(0);
        (0..2).for_each(|slot| wave(&mut recorder, slot, &self.course(0, 10), &delay));
        self.save(1, recorder)
    }
}

/// Waits for memory take 100 cycles, or 300 if they are for all of it.
pub fn usual(text: &str) -> Cycle {
    if text.contains("vmcnt(0)") { 296 } else { 96 * Cycle::from(text.contains("vmcnt")) }
}

/// Writes a wave. `s_ttracedata_imm` writes its operand as a marker.
pub fn wave(recorder: &mut Recorder, slot: u64, course: &[Step], delay: impl Fn(&str) -> Cycle) {
    recorder.start(slot);
    for step in course {
        recorder.time += delay(&step.text);
        recorder.run(slot, step.category);
        if let Some(value) = step.text.strip_prefix("s_ttracedata_imm 0x") {
            let fields = [(Field::Slot, slot), (Field::Data, u64::from_str_radix(value, 16).unwrap())];
            recorder.writer.write(recorder.time, Kind::ShaderData, &fields).unwrap();
        }
    }
    recorder.end(slot);
}

/// [`SUM`] within a scope `outer`, with the loop's waits in a scope `fetch(int)` and a point `tick` after them.
pub fn marked(outer: &str) -> String {
    let body = SUM.replace("    s_load", "s_ttracedata_imm 0x6\r    s_load");
    let body = body.replace("    ds_load", "s_ttracedata_imm 0xa\r    ds_load");
    // The value after the point is its payload, and would otherwise leave a scope.
    let body = body.replace("    v_mul", "s_ttracedata_imm 0x1\rs_ttracedata_imm 0xc\rs_ttracedata_imm 0x1\r    v_mul");
    let map = format!("K:sum\\nU:1:{outer}\\nF:2:_Z5fetchi@a.hip:3\\nP:3:tick\\nR:3:extra_payload_count=1\\nW:32\\n");
    format!("{body}.section .sqtt_funcmap\n.asciz \"{map}\"\n")
}
