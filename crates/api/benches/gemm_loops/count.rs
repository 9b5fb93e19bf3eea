//! Counts a GEMM's main loop from its code object alone: by decoding it, and by profiling it.

use std::error::Error;
use std::fs;
use std::ops::Range;

use wavetank_api::gemm::{self, Gemm, Problem};
use wavetank_api::settings::Settings;
use wavetank_isa::{Decoder, Format, Instruction, Role};
use wavetank_object::CodeObject;
use wavetank_trace::modelled::Modelled;

/// One pass of the loop, in one wave.
#[derive(Debug)]
pub struct Counts {
    /// Matrix instructions, or dual FMAs.
    pub matrix: u32,
    /// LDS, memory, VALU, SALU and branches, and then waits, barriers and no-ops.
    pub others: [u32; 5],
    /// Scratch accesses and moves to or from AGPRs.
    pub spills: u32,
    /// VALU instructions that write a register which the loop uses as an address.
    pub address_valu: u32,
    /// The cycles that bank conflicts add, in all waves and passes of a workgroup.
    pub conflicts: u64,
    /// The fewest steps, by matrix instructions, between a load and the wait that covers it.
    pub steps_in_flight: f64,
    /// It validates at a size that is no multiple of its tile.
    pub is_right: bool,
}

fn is_matrix(instruction: &Instruction) -> bool {
    ["v_mfma", "v_wmma", "v_dual_fmac"].iter().any(|start| instruction.mnemonic().starts_with(start))
}

impl Counts {
    pub fn of(gemm: &Gemm) -> Result<Self, Box<dyn Error>> {
        let (object, processor) =
            (CodeObject::parse(gemm.kernel.code_object().to_vec())?, gemm.kernel.target().processor);
        let entry = object.kernels()?[0].entry;
        let code = object.code_at(entry).ok_or("the kernel has no code")?;
        let decoded = Decoder::new(processor, processor.default_wave_size()).decode_all(code);
        let all: Vec<_> =
            decoded.map_while(|(offset, instruction)| Some((entry + offset as u64, instruction.ok()?))).collect();
        // It is the first loop.
        let backward =
            |(at, branch): &(u64, Instruction)| branch.branch_target(*at).filter(|to| to < at).map(|to| to..at + 4);
        let span = all.iter().find_map(backward).ok_or("the kernel has no loop")?;
        let body: Vec<_> =
            all.iter().filter(|(at, _)| span.contains(at)).map(|&(_, instruction)| instruction).collect();

        let count =
            |is: &dyn Fn(&Instruction) -> bool| body.iter().filter(|instruction| is(instruction)).count() as u32;
        let kind = |instruction: &Instruction| match instruction.mnemonic() {
            name if ["s_wait", "s_barrier", "s_nop", "v_nop"].iter().any(|start| name.starts_with(start)) => 4,
            _ if instruction.format() == Format::Ds => 0,
            _ if instruction.is_vmem() => 1,
            _ if instruction.is_valu() => 2,
            _ => 3,
        };
        let addresses: Vec<_> =
            body.iter().flat_map(|own| own.accesses(0)).filter(|read| read.role == Some(Role::Vaddr)).collect();
        let writes_address = |own: &Instruction| {
            own.accesses(0)
                .iter()
                .any(|write| write.writes && addresses.iter().any(|address| address.overlap(write).is_some()))
        };
        let (matrix, tile) = (count(&is_matrix), gemm.kernel.tuning().tile.map(|size| size.unwrap_or(1)));
        let problem = Problem::new([tile[0] + 9, tile[1] - 3, 3 * tile[2] + 21]);
        Ok(Self {
            matrix,
            others: [0, 1, 2, 3, 4].map(|wanted| count(&|own| !is_matrix(own) && kind(own) == wanted)),
            spills: count(&|own| own.format() == Format::Scratch || own.mnemonic().contains("accvgpr")),
            address_valu: count(&|own| own.is_valu() && writes_address(own)),
            conflicts: conflicts(gemm, &problem, span)?,
            steps_in_flight: f64::from(shortest_flight(&body) * gemm.kernel.resources().steps_per_pass)
                / f64::from(matrix),
            is_right: gemm::validate(gemm, &problem, &Settings::default())?.is_right(),
        })
    }

    pub fn ratio(&self) -> f64 {
        f64::from(self.others.iter().sum::<u32>()) / f64::from(self.matrix)
    }
}

/// The fewest matrix instructions between a load and the first wait that it must land for.
fn shortest_flight(body: &[Instruction]) -> u32 {
    let flight = |(at, load): (usize, &Instruction)| {
        let (counter, mut younger, mut matrix) = (load.counts().next()?.counter, 0, 0);
        for later in body.iter().cycle().skip(at + 1).take(8 * body.len()) {
            if later
                .wait()
                .and_then(|wait| wait.threshold(counter))
                .is_some_and(|threshold| u32::from(threshold) <= younger)
            {
                break;
            }
            younger += u32::from(later.counts().any(|count| count.counter == counter));
            matrix += u32::from(is_matrix(later));
        }
        Some(matrix)
    };
    body.iter().enumerate().filter(|load| load.1.is_vmem()).filter_map(flight).min().unwrap_or(0)
}

/// By the addresses that the lanes really use.
fn conflicts(gemm: &Gemm, problem: &Problem, span: Range<u64>) -> Result<u64, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    gemm::profile(gemm, problem, folder.path())?;
    let host = fs::read_dir(folder.path())?.next().ok_or("there is no profile")??.path();
    let mut files = fs::read_dir(host)?.flatten().map(|file| file.path());
    let side_file =
        files.find(|file| file.extension().is_some_and(|own| own == "json")).ok_or("there is no side file")?;
    let Modelled { mut instructions, .. } = serde_json::from_slice(&fs::read(side_file)?)?;
    instructions.retain(|row| span.contains(&row.address) && row.lds_cycles > 0);
    let conflicts = instructions.iter().map(|row| row.lds_conflict_cycles).reduce(|sum, cycles| sum + cycles);
    Ok(conflicts.ok_or("the loop did not touch LDS")?)
}
