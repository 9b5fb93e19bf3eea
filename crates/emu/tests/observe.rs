//! What an observer hears, and what it can do.
#![cfg(test)]

mod support;

use support::{Loaded, assemble};
use wavetank_emu::observe::{Choice, MemoryAccess, Observer, Origin, Pace, Site, Tags, WaveView};
use wavetank_emu::{Backend, Control, Engine};
use wavetank_isa::{Processor, RegisterFile, WaveSize};

const BODY: &str = "v_lshlrev_b32 v1, 2, v0
    s_mov_b32 exec_lo, 6
    ds_load_2addr_b32 v[2:3], v1 offset0:1 offset1:64
    s_barrier
    v_mov_b32 v2, 1
    global_atomic_add_u32 v1, v2, s[92:93] offset:8";

struct Log {
    tags: Tags,
    buffer: u64,
    lines: Vec<String>,
}

impl Observer for Log {
    fn choose(&mut self, workgroup: u64) -> Choice {
        [Choice::Run, Choice::Observe, Choice::Skip][workgroup as usize]
    }

    fn wave_starts(&mut self, wave: &mut WaveView<'_, '_>, origin: Origin) {
        wave.attend(self.tags);
        self.lines.push(format!("start {} {}", origin.workgroup, origin.wave));
    }

    fn instruction(&mut self, wave: &mut WaveView<'_, '_>, site: &Site) -> Pace {
        let mut line = format!("{} {:x}", site.instruction.mnemonic(), wave.exec());
        if site.instruction.mnemonic() == "v_lshlrev_b32" {
            let registers = [(RegisterFile::Vgpr, 0), (RegisterFile::Vgpr, 1)];
            wave.rehearse(site, &registers, &mut |_, lanes| lanes.fill(5), &mut |_, lanes| {
                line += &format!(" {}", lanes[3]);
            });
        }
        self.lines.push(line);
        Pace::Yield
    }

    fn access(&mut self, _: &mut WaveView<'_, '_>, _: &Site, access: &MemoryAccess) {
        let addresses = access.addresses().map(|(_, address)| address.checked_sub(self.buffer).unwrap_or(address));
        self.lines.push(format!("{:?} {:?} {:?}", access.space, access.kind, Vec::from_iter(addresses)));
    }

    fn barrier_passed(&mut self, _: &mut WaveView<'_, '_>, _: &Site) {
        self.lines.push("passed".into());
    }

    fn wave_ends(&mut self, _: &mut WaveView<'_, '_>) {
        self.lines.push("end".into());
    }
}

fn observe(tags: Tags) -> Vec<String> {
    let code = assemble(Processor::from_name("gfx1100").unwrap(), WaveSize::Wave32, &[BODY.into()]);
    let loaded = Loaded::new(&code, Backend::best(), Engine::Tiered, 2);
    let packet = loaded.packet(0, 3, 32);
    let mut log = Log { tags, buffer: packet.kernarg_address, lines: Vec::new() };
    loaded.device.observe(&packet, &(), &Control::default(), &mut log).unwrap();
    assert_eq!([2, 3, 4, 5].map(|index| loaded.dword(&packet, index)), [0, 2, 2, 0]);
    log.lines
}

#[test]
#[ignore = "needs LLVM"]
fn every_instruction_and_access_of_a_chosen_workgroup_is_heard() {
    let expected = [
        "start 1 0",
        "s_mov_b64 ffffffff",
        "s_mov_b32 ffffffff",
        "v_lshlrev_b32 ffffffff 5 20",
        "s_mov_b32 ffffffff",
        "ds_load_2addr_b32 6",
        "Lds Read [8, 12]",
        "Lds Read [260, 264]",
        "s_barrier 6",
        "passed",
        "v_mov_b32 6",
        "global_atomic_add_u32 6",
        "Global Atomic [12, 16]",
        "s_endpgm 6",
        "end",
    ];
    assert_eq!(observe(Tags::ALL), expected);
}

#[test]
#[ignore = "needs LLVM"]
fn tags_choose_the_instructions() {
    let mut v2 = Tags::NONE;
    v2.vectors[0] = 1 << 2;
    assert_eq!(observe(v2), ["start 1 0", "ds_load_2addr_b32 6", "v_mov_b32 6", "global_atomic_add_u32 6", "end"]);
}
