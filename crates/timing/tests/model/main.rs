//! The model on straight-line programs, whose traces are read back as a real card's would be, and on real captures.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod figures;
mod mechanisms;
mod real;
mod traces;

use wavetank_isa::{Decoder, Format, Instruction, Processor};
use wavetank_object::CodeObject;
use wavetank_object::assemble::{Options, assemble};
use wavetank_timing::machine::Machine;
use wavetank_timing::profile::{Dispatch, Profile, Recorder, Space};
use wavetank_trace::modelled::InstructionFigures;
use wavetank_trace::stitch::{Line, Stitcher};
use wavetank_trace::wave::{Pc, Records, Wave};

/// Which access of which lane is being asked about.
struct At {
    workgroup: u64,
    /// Counts the wave's LDS and vector memory instructions.
    access: u64,
    lane: u64,
}

type Address = fn(At) -> u64;

/// A kernel, and what its waves do.
struct Case<'a> {
    gpu: &'a str,
    code: &'a str,
    workgroups: u64,
    work_items: u32,
    lds_bytes: u32,
    /// The bytes of each lane's access, and where that is.
    size: u32,
    address: Address,
    /// Whether a wave, by its workgroup and its index there, leaves an instruction out.
    skips: fn(u64, u32, &Instruction) -> bool,
}

const ONE_WAVE: Case = Case {
    gpu: "gfx942",
    code: "",
    workgroups: 1,
    work_items: 32,
    lds_bytes: 0,
    size: 4,
    address: |at| 4 * at.lane,
    skips: |_, _, _| false,
};

struct Outcome {
    profile: Profile,
    program: Vec<(u64, Instruction)>,
    records: Records,
}

impl Case<'_> {
    fn run(&self) -> Outcome {
        let processor: Processor = self.gpu.parse().unwrap();
        let accum_offset = if processor.capabilities().unified_register_file { ".amdhsa_accum_offset 32" } else { "" };
        let source = format!(
            ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n\
             .amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 16\n{accum_offset}\n.end_amdhsa_kernel",
            self.code.replace(';', "\n")
        );
        let assembly = assemble(&source, &Options { target: self.gpu.parse().ok(), ..Options::default() }).unwrap();
        let object = CodeObject::parse(assembly.code_object).unwrap();
        let kernel = &object.kernels().unwrap()[0];
        let decoder = Decoder::new(processor, kernel.descriptor.wave_size());
        let program: Vec<_> = (decoder.decode_all(object.code_at(kernel.entry).unwrap()))
            .map(|(offset, instruction)| (kernel.entry + offset as u64, instruction.unwrap()))
            .collect();

        let (machine, lanes) = (Machine::of(processor), kernel.descriptor.wave_size().lanes());
        let (workgroups, lds_bytes, units) = (self.workgroups, self.lds_bytes, machine.card.compute_units);
        let workgroup_size = [self.work_items, 1, 1];
        let dispatch = Dispatch { machine, units, kernel, code_object: 7, workgroups, workgroup_size, lds_bytes };
        let mut recorder = Recorder::new(dispatch, 8);
        for workgroup in 0..workgroups {
            for index in 0..if recorder.wants(workgroup) { self.work_items.div_ceil(lanes) } else { 0 } {
                let active = (self.work_items - index * lanes).min(lanes);
                self.run_wave(&mut recorder, &program, (workgroup, index), active);
            }
        }
        let profile = recorder.profile().unwrap();

        let (mut records, summary) = Records::decode(&profile.trace, &Default::default()).unwrap();
        assert_eq!((summary.fault, summary.unknown_tokens, summary.still_running), (None, 0, 0));
        let mut stitcher = Stitcher::new(|generation, pc: Pc| Line::decode(generation, pc, &object, pc.address));
        records.waves.iter_mut().for_each(|wave| _ = stitcher.stitch(wave));
        records.waves.sort_by_key(|wave| wave.begin);
        Outcome { profile, program, records }
    }

    fn run_wave(
        &self,
        recorder: &mut Recorder,
        program: &[(u64, Instruction)],
        (workgroup, index): (u64, u32),
        lanes: u32,
    ) {
        let (wave, mut access) = (recorder.wave(workgroup), 0);
        for (address, instruction) in
            program.iter().filter(|(_, instruction)| !(self.skips)(workgroup, index, instruction))
        {
            let op = recorder.op(Some(*address), instruction);
            recorder.instruction(wave, op, u64::MAX >> (64 - lanes));
            if instruction.is_vmem() || instruction.format() == Format::Ds {
                let space = if instruction.is_vmem() { Space::Global } else { Space::Lds };
                let writes = ["store", "write"].iter().any(|part| instruction.mnemonic().contains(part));
                let place = |lane: u32| (lane as usize, (self.address)(At { workgroup, access, lane: lane.into() }));
                recorder.access(space, writes, self.size, (0..lanes).map(place));
                access += 1;
            }
        }
    }
}

impl Outcome {
    fn address(&self, mnemonic: &str) -> impl Iterator<Item = u64> {
        self.program
            .iter()
            .filter(move |(_, found)| found.mnemonic().starts_with(mnemonic))
            .map(|&(address, _)| address)
    }

    /// When a wave issued each instruction whose mnemonic starts so. For a wait that is when it was over.
    fn issues(&self, wave: &Wave, mnemonic: &str) -> Vec<i64> {
        let own = wave.instructions().filter(|(_, pc)| self.address(mnemonic).any(|address| address == pc.address));
        own.map(|(entry, _)| entry.time + entry.stall).collect()
    }

    /// The cycles between those in the first wave.
    fn gaps(&self, mnemonic: &str) -> Vec<i64> {
        self.issues(&self.records.waves[0], mnemonic).windows(2).map(|pair| pair[1] - pair[0]).collect()
    }

    fn figures(&self, mnemonic: &str) -> Vec<InstructionFigures> {
        let all = self.profile.modelled.instructions.iter().copied();
        all.filter(|figures| self.address(mnemonic).any(|address| address == figures.address)).collect()
    }
}
