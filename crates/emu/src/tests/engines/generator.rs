//! Writes random kernels: random instructions, in random control flow, between accesses with random patterns.
//!
//! Random instructions use `v0` to `v39` and `s0` to `s63`. The rest belong to the frame around them. Each wave has
//! memory and LDS of its own, so the result does not depend on the order of the waves.

use std::fmt::Write;

use fastrand::Rng;
use wavetank_isa::{Decoder, Format, Generation, Instruction, Processor, Special, Value, WaveSize};

use super::super::awkward_word;
use super::super::opcodes::instructions;
use crate::exec::{LaneUop, SystemUop};
use crate::lower::{Builder, lower};
use crate::mode::Mode;
use crate::uop::Uop;

/// The bytes of inputs at the start of the buffer, and those of each wave after them.
pub const INPUTS: u32 = 8192;
pub const WAVE_BYTES: u32 = 16384;
pub const WAVE_LDS: u32 = 2048;
pub const MOST_WAVES: u32 = 4;
/// The registers that are busy enough to be worth a look at the end.
const BUSY: u32 = 10;

pub struct Generator {
    processor: Processor,
    wave_size: WaveSize,
    pool: Vec<Instruction>,
}

struct Kernel<'a> {
    generator: &'a Generator,
    rng: Rng,
    text: String,
    labels: u32,
    /// All waves get here together.
    is_convergent: bool,
}

macro_rules! line {
    ($kernel:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($kernel.text, "{line}").unwrap()
    }};
}

fn is_tame(instruction: &Instruction) -> bool {
    let mut builder = Builder::new(instruction.processor(), instruction.wave_size(), Mode::default());
    lower(&mut builder, instruction, 0);
    let computes = |uop: &Uop| match uop {
        Uop::Lane(uop) => !matches!(uop, LaneUop::MoveRelative { .. }),
        Uop::System(uop) => matches!(uop, SystemUop::Fence),
        _ => matches!(uop, Uop::Vector(_) | Uop::Scalar(_) | Uop::Fill(..) | Uop::Shuffle(_) | Uop::Matrix(_)),
    };
    let mut operands = [Some(*instruction), instruction.dual()]
        .into_iter()
        .flatten()
        .flat_map(|half| half.operands().collect::<Vec<_>>());
    let is_own = operands.all(|(_, operand)| match operand.value {
        Value::Vgpr(first) => first + u16::from(operand.dwords) <= 40,
        Value::Sgpr(first) => first + operand.dwords <= 64,
        Value::Special(special) => {
            use Special::{ExecLo, Execz, Null, Scc, VccLo, Vccz};
            matches!(special, ExecLo | Execz | Null | Scc | VccLo | Vccz)
        }
        Value::Agpr(_) | Value::Ttmp(_) => false,
        _ => true,
    });
    let steers = matches!(instruction.format(), Format::Sopp)
        || ["pc_", "call", "reg_"].iter().any(|part| instruction.mnemonic().contains(part));
    is_own && !steers && builder.uops.iter().all(computes)
}

impl Generator {
    pub fn new(processor: Processor, wave_size: WaveSize, seed: u64) -> Self {
        let mut pool = instructions(Decoder::new(processor, wave_size), &mut Rng::with_seed(seed));
        pool.retain(is_tame);
        Self { processor, wave_size, pool }
    }

    /// A source whose kernel `k` takes its buffer in place of its arguments.
    pub fn source(&self, seed: u64, width: u32) -> String {
        let mut rng = Rng::with_seed(seed);
        let group = if self.processor.capabilities().architected_sgprs { "ttmp9" } else { "s2" };
        let particulars = match self.processor.generation() {
            Generation::Gfx9 => ".amdhsa_accum_offset 128".into(),
            _ => format!(".amdhsa_wavefront_size32 {}", u8::from(self.wave_size == WaveSize::Wave32)),
        };
        let denormals = [3, 3, 0][rng.usize(..3)];
        let mut kernel = Kernel { generator: self, rng, text: String::new(), labels: 0, is_convergent: true };
        kernel.prologue(group, width);
        kernel.block(0, 30);
        kernel.epilogue();
        format!(
            ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{}s_endpgm
            .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 128\n.amdhsa_next_free_sgpr 100
            .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_float_denorm_mode_32 {denormals}
            .amdhsa_system_vgpr_workitem_id 1\n{particulars}\n.end_amdhsa_kernel\n",
            kernel.text
        )
    }
}

impl Kernel<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn vgpr(&mut self) -> String {
        format!("v{}", self.rng.u32(..BUSY))
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    /// The type of a lane mask, and the names of EXEC, VCC and one at a register.
    fn masks(&self, register: u32) -> (&'static str, &'static str, &'static str, String) {
        match self.generator.wave_size {
            WaveSize::Wave32 => ("b32", "exec_lo", "vcc_lo", format!("s{register}")),
            WaveSize::Wave64 => ("b64", "exec", "vcc", format!("s[{register}:{}]", register + 1)),
        }
    }

    fn is_before(&self, generation: Generation) -> bool {
        self.generator.processor.generation() < generation
    }

    /// `v40` gets the flat id, `v41` the lane, `s[94:95]` the wave's memory and `s96` its LDS.
    fn prologue(&mut self, group: &str, width: u32) {
        let shift = self.generator.wave_size.lanes().ilog2();
        line!(self, "s_mov_b64 s[92:93], s[0:1]\ns_mov_b32 s91, {group}\ns_mov_b32 s97, {width}");
        line!(self, "v_and_b32 v40, 0x3ff, v0\nv_bfe_u32 v41, v0, 10, 10\nv_mad_u32_u24 v40, v41, s97, v40");
        line!(
            self,
            "v_and_b32 v41, {}, v40\nv_readfirstlane_b32 s96, v40\ns_lshr_b32 s96, s96, {shift}",
            (1 << shift) - 1
        );
        line!(self, "s_mul_i32 s97, s91, {MOST_WAVES}\ns_add_u32 s97, s97, s96\ns_mul_i32 s96, s96, {WAVE_LDS}");
        line!(self, "s_mul_i32 s94, s97, {WAVE_BYTES}\ns_add_u32 s94, s94, {INPUTS}");
        line!(self, "s_add_u32 s94, s94, s92\ns_addc_u32 s95, s93, 0\ns_mul_i32 s98, s97, 68");
        line!(self, "s_load_dwordx8 s[0:7], s[92:93], s98\nv_lshl_add_u32 v42, v41, 2, s98\ns_mov_b64 vcc, s[6:7]");
        for register in 8..64 {
            let value = awkward_word(&mut self.rng);
            line!(self, "s_mov_b32 s{register}, {value:#x}");
        }
        for register in 0..40 {
            let (value, small) = (awkward_word(&mut self.rng), self.rng.u32(..5));
            match if register < BUSY { self.rng.u32(..5) } else { 0 } {
                0 => line!(self, "v_mov_b32 v{register}, {value:#x}"),
                1 => line!(self, "v_lshl_add_u32 v{register}, v40, {small}, s{}", 91 * (value & 1)),
                _ => line!(self, "global_load_dword v{register}, v42, s[92:93] offset:{}", 128 * register),
            }
        }
        // A random instruction may turn on lanes for which a loop has set no bound. The engines leave other junk there.
        line!(self, "v_mov_b32 v44, 0\nv_mov_b32 v45, 0\nv_mov_b32 v46, 0\nv_lshl_add_u32 v43, v41, 4, s96");
        for offset in (0..WAVE_LDS).step_by(16 << shift) {
            line!(self, "ds_write_b128 v43, v[{0}:{1}] offset:{offset}", offset / 256 % 8, offset / 256 % 8 + 3);
        }
    }

    /// Stores some registers. The rest are dead, which the JIT must not take too far.
    fn epilogue(&mut self) {
        let (bits, exec, _, _) = self.masks(0);
        line!(self, "s_cselect_b32 s8, 1, 0\ns_mov_b32 s9, vcc_lo\ns_mov_b32 s10, exec_lo\ns_mov_{bits} {exec}, -1");
        line!(self, "v_lshlrev_b32 v42, 2, v41\nv_or_b32 v42, 0x2000, v42");
        for register in 0..BUSY + 4 {
            if self.rng.u32(..4) != 0 {
                line!(self, "global_store_dword v42, v{register}, s[94:95] offset:{}", 256 * register);
            }
            if self.rng.bool() {
                line!(self, "v_writelane_b32 v41, s{register}, {register}");
            }
        }
        line!(self, "global_store_dword v42, v41, s[94:95] offset:-256");
    }

    fn block(&mut self, depth: u32, length: u32) {
        for _ in 0..self.rng.u32(1..=length) {
            match self.rng.u32(..20) {
                0..3 if depth < 3 => self.control(depth),
                3..6 => self.access(),
                6..13 => self.integer(),
                13 if self.rng.u32(..4) == 0 => self.division(),
                _ => {
                    let instruction = self.generator.pool[self.rng.usize(..self.generator.pool.len())];
                    let words: Vec<_> = instruction.words().iter().map(|word| format!("{word:#x}")).collect();
                    line!(self, ".long {} ; {instruction}", words.join(", "));
                }
            }
        }
    }

    fn operand(&mut self) -> String {
        match self.rng.u32(..6) {
            0 => self.rng.i32(-16..64).to_string(),
            1 => self.pick(&["1", "2", "4", "15", "16", "31"]).into(),
            2 => self.pick(&["v40", "v41"]).into(),
            _ => self.vgpr(),
        }
    }

    /// The instructions that keep a value affine.
    fn integer(&mut self) {
        let (result, b, c) = (self.vgpr(), self.operand(), self.operand());
        let a = if self.rng.u32(..4) == 0 { format!("s{}", self.pick(&[0, 1, 2, 91, 97])) } else { self.operand() };
        let two = [
            "and_b32",
            "or_b32",
            "xor_b32",
            "lshrrev_b32",
            "lshlrev_b32",
            "ashrrev_i32",
            "mul_lo_u32",
            "min_u32",
            "max_i32",
        ];
        let three = ["lshl_add_u32", "add3_u32", "lshl_or_b32", "bfe_u32", "mad_u32_u24", "xad_u32", "and_or_b32"];
        match self.rng.u32(..5) {
            0 => line!(self, "v_mov_b32 {result}, {a}"),
            1 | 2 => line!(self, "v_{} {result}, {a}, {b}", self.pick(&two)),
            _ => line!(self, "v_{} {result}, {a}, {b}, {c}", self.pick(&three)),
        }
    }

    /// A division as compilers write it. One in three is spoilt, and must not be taken for one.
    fn division(&mut self) {
        let (double, vcc, flags) = (self.rng.bool(), self.masks(0).2, self.masks(60).3);
        let name = |first: u32| if double { format!("v[{first}:{}]", first + 1) } else { format!("v{first}") };
        let [n, d, result] = [(); 3].map(|()| name(2 * self.rng.u32(..BUSY / 2)));
        let [sd, sn, r, e, q] = [20, 22, 24, 26, 12].map(name);
        let refine = [format!("fma# {e}, -{sd}, {r}, 1.0"), format!("fma# {r}, {e}, {r}, {r}")];
        let remainder = format!("fma# {e}, -{sd}, {q}, {sn}");
        let mut steps = vec![format!("div_scale# {sd}, {flags}, {d}, {d}, {n}"), format!("rcp# {r}, {sd}")];
        steps.extend(refine.iter().cycle().take(if double { 4 } else { 2 }).cloned());
        steps.extend([format!("div_scale# {sn}, {vcc}, {n}, {d}, {n}"), format!("mul# {q}, {sn}, {r}")]);
        steps.extend([remainder.clone(), format!("fma# {q}, {e}, {r}, {q}")].into_iter().filter(|_| !double));
        steps.extend([
            remainder,
            format!("div_fmas# {e}, {e}, {r}, {q}"),
            format!("div_fixup# {result}, {e}, {d}, {n}"),
        ]);
        let at = self.rng.usize(..steps.len());
        match self.rng.u32(..9) {
            0 => drop(steps.remove(at)),
            1 => steps.insert(at, format!("add# {}, {d}, {e}", self.pick(&[&n, &d, &r, &q, &result]))),
            2 => steps.push(format!("add# {d}, {d}, {e}")),
            _ => {}
        }
        for step in steps {
            line!(self, "v_{}", step.replace('#', if double { "_f64" } else { "_f32" }));
        }
    }

    /// Sets VCC for all lanes, for none or for some.
    fn compare(&mut self) {
        let (vcc, relation) = (self.masks(0).2, self.pick(&["lt_u32", "ge_i32", "ne_u32", "lt_f32"]));
        let bound = if self.rng.bool() { self.operand() } else { self.pick(&["s91", "s96", "s98", "s0"]).into() };
        let value = if self.rng.bool() { self.vgpr() } else { "v40".into() };
        line!(self, "v_cmp_{relation} {vcc}, {value}, {bound}");
    }

    fn control(&mut self, depth: u32) {
        let ((bits, exec, vcc, saved), counter) = (self.masks(64 + 4 * depth), 66 + 4 * depth);
        let (first, second, was_convergent, choice) =
            (self.label(), self.label(), self.is_convergent, self.rng.u32(..8));
        self.is_convergent &= choice == 3;
        match choice {
            0..2 => {
                self.compare();
                let skip = self.pick(&["s_cbranch_execz", ";"]);
                line!(self, "s_and_saveexec_{bits} {saved}, {vcc}\n{skip} {first}");
                self.block(depth + 1, 8);
                line!(self, "{first}:");
                if self.rng.bool() {
                    line!(self, "s_andn2_{bits} {exec}, {saved}, {exec}\n{skip} {second}");
                    self.block(depth + 1, 8);
                }
                line!(self, "{second}:\ns_or_{bits} {exec}, {exec}, {saved}");
            }
            2 => {
                line!(self, "s_cbranch_{} {first}", self.pick(&["scc0", "scc1", "vccz", "execnz"]));
                self.block(depth + 1, 8);
                line!(self, "{first}:");
            }
            // Half of these loops can be entered in the middle too.
            3 | 4 => {
                let entry = if choice == 4 { "s_cbranch_vccz" } else { ";" };
                line!(self, "s_mov_b32 s{counter}, 0\n{entry} {second}\n{first}:");
                self.block(depth + 1, 6);
                line!(self, "{second}:");
                self.block(depth + 1, 6);
                line!(self, "s_add_i32 s{counter}, s{counter}, 1\ns_cmp_lt_u32 s{counter}, 3\ns_cbranch_scc1 {first}");
            }
            5 => {
                let (left, from) = (44 + depth, self.operand());
                line!(
                    self,
                    "s_mov_{bits} {saved}, {exec}\nv_and_b32 v{left}, 3, {from}\ns_mov_b32 s{counter}, 0\n{first}:"
                );
                self.block(depth + 1, 8);
                line!(self, "s_add_i32 s{counter}, s{counter}, 1\ns_cmp_gt_u32 s{counter}, 4\ns_cbranch_scc1 {second}");
                line!(self, "v_cmp_gt_u32 {vcc}, s{counter}, v{left}\ns_andn2_{bits} {exec}, {exec}, {vcc}");
                line!(self, "s_cbranch_execnz {first}\n{second}:\ns_mov_{bits} {exec}, {saved}");
            }
            6 => line!(
                self,
                "s_getpc_b64 s[88:89]\n{first}:\ns_add_u32 s88, s88, {second}-{first}\ns_addc_u32 s89, s89, 0\ns_setpc_b64 s[88:89]\n{second}:"
            ),
            _ if !was_convergent => line!(self, "s_setreg_imm32_b32 hwreg(1, 4, 2), {}", self.rng.u32(..4)),
            _ if self.is_before(Generation::Gfx12) => line!(self, "s_barrier"),
            _ => line!(self, "s_barrier_signal -1\ns_barrier_wait -1"),
        }
        self.is_convergent = was_convergent;
    }

    fn access(&mut self) {
        let (bytes, is_lds, stores) =
            (self.pick(&[1, 2, 4, 4, 4, 8, 12, 16_u32]), self.rng.u32(..3) == 0, self.rng.bool());
        let (shift, any) = (bytes.next_power_of_two().ilog2(), self.vgpr());
        // `v48` gets an index below 64.
        match self.rng.u32(..6) {
            0 => line!(self, "v_and_b32 v48, 63, {any}"),
            1 => line!(self, "v_mov_b32 v48, {}", self.rng.u32(..64)),
            2 => line!(self, "v_xor_b32 v48, {}, v41", self.rng.u32(..32)),
            3 => line!(self, "v_{}_b32 v48, {}, v41", self.pick(&["lshrrev", "and"]), self.pick(&[1, 4, 15])),
            4 => line!(self, "v_min_u32 v48, s98, v41"),
            _ => line!(self, "v_mov_b32 v48, v41"),
        }
        let first = 2 * self.rng.u32(..BUSY / 2);
        let data = if bytes > 4 { format!("v[{first}:{}]", first + bytes / 4 - 1) } else { format!("v{first}") };
        let offset = 16 * self.rng.u32(..16);
        if is_lds {
            line!(self, "v_lshl_add_u32 v48, v48, {shift}, s96");
            let bits = 8 * bytes;
            return match (stores, bytes, self.rng.u32(..4)) {
                (true, 4, 0) => line!(self, "ds_write2_b32 v48, {data}, {any} offset0:3 offset1:70"),
                (true, 4, 1) => line!(self, "ds_add_u32 v48, {data} offset:{offset}"),
                (true, ..) => line!(self, "ds_write_b{bits} v48, {data} offset:{offset}"),
                (false, 4, 0) => line!(self, "ds_read2_b32 v[{first}:{}], v48 offset0:9 offset1:2", first + 1),
                (false, 1 | 2, _) => {
                    line!(self, "ds_read_{}{bits} {data}, v48 offset:{offset}", self.pick(&["u", "i"]))
                }
                (false, ..) => line!(self, "ds_read_b{bits} {data}, v48 offset:{offset}"),
            };
        }
        let width =
            ["byte", "short", "dword", "dwordx2", "dwordx3", "dwordx4"][(shift + u32::from(bytes == 16)) as usize];
        let operation = match (stores, bytes) {
            (true, _) => format!("store_{width}"),
            (false, 1 | 2) => format!("load_{}{width}", self.pick(&["u", "s"])),
            _ => format!("load_{width}"),
        };
        if self.rng.u32(..4) == 0 {
            let (records, flags) = (
                self.pick(&[4096, 4096, 300, 64]),
                self.pick(&[3, 3, 1, 0]) << 28 | self.pick(&[0x27000, 0x27000, 0x27000, 0]),
            );
            line!(self, "s_mov_b64 s[80:81], s[94:95]\ns_mov_b32 s82, {records}\ns_mov_b32 s83, {flags:#x}");
            line!(self, "s_and_b32 s84, s98, 0xf0\nv_lshlrev_b32 v50, {shift}, v48");
            return line!(self, "buffer_{operation} {data}, v50, s[80:83], s84 offen offset:{offset}");
        }
        let (vcc, mut address) = (self.masks(0).2, ("v[50:51]", "off"));
        let carry = if self.is_before(Generation::Gfx10) { "v_addc_co_u32" } else { "v_add_co_ci_u32" };
        match self.rng.u32(..4) {
            0 => {
                line!(self, "v_lshlrev_b32 v50, {}, v48", shift + self.rng.u32(..2));
                address = ("v50", "s[94:95]");
            }
            1 => line!(self, "v_mad_u64_u32 v[50:51], {vcc}, v48, {}, s[94:95]", self.pick(&[1, 3]) << shift),
            choice => {
                let extend = if choice == 2 { "v_ashrrev_i32 v49, 31, v48" } else { "v_mov_b32 v49, 0" };
                line!(self, "{extend}\nv_lshlrev_b64 v[48:49], {shift}, v[48:49]\nv_mov_b32 v51, s95");
                line!(self, "v_add_co_u32 v50, {vcc}, s94, v48\n{carry} v51, {vcc}, v51, v49, {vcc}");
            }
        }
        let (vector, scalar) = address;
        if self.rng.u32(..3) == 0 {
            let label = self.label();
            line!(self, "s_cbranch_vccz {label}\nv_mov_b32 {any}, v41\n{label}:");
        }
        match (stores, bytes == 4 && self.rng.u32(..3) == 0) {
            (true, true) => {
                let (bits, exec, _, saved) = self.masks(88);
                line!(self, "s_and_saveexec_{bits} {saved}, {}", self.pick(&["1", "32", "-1"]));
                line!(
                    self,
                    "global_atomic_add {vector}, {data}, {scalar} offset:{offset}\ns_mov_{bits} {exec}, {saved}"
                );
            }
            (true, false) => line!(self, "global_{operation} {vector}, {data}, {scalar} offset:{offset}"),
            _ => line!(self, "global_{operation} {data}, {vector}, {scalar} offset:{offset}"),
        }
    }
}
