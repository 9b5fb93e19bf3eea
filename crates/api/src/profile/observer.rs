//! Tells the timing model's recorder what the emulator's waves do.

use wavetank_emu::observe::{AddressSpace, Choice, MemoryAccess, Observer, Origin, Pace, Site, WaveView};
use wavetank_emu::{Access, Image};
use wavetank_timing::profile::{Recorder, Space};

pub struct Watcher<'a> {
    pub recorder: Recorder<'a>,
    image: &'a Image,
    others: Choice,
    /// The recorder's number for each site, by its id.
    ops: Vec<Option<u32>>,
}

impl<'a> Watcher<'a> {
    pub fn new(recorder: Recorder<'a>, image: &'a Image, others: Choice) -> Self {
        Self { recorder, image, others, ops: Vec::new() }
    }

    #[cold]
    fn learn(&mut self, site: &Site) -> u32 {
        let op = self.recorder.op(self.image.elf_address(site.pc), &site.instruction);
        self.ops.resize(self.ops.len().max(site.id + 1), None);
        *self.ops[site.id].insert(op)
    }
}

impl Observer for Watcher<'_> {
    fn choose(&mut self, workgroup: u64) -> Choice {
        if self.recorder.wants(workgroup) { Choice::Observe } else { self.others }
    }

    fn wave_starts(&mut self, wave: &mut WaveView<'_, '_>, origin: Origin) {
        wave.set_token(self.recorder.wave(origin.workgroup));
    }

    fn instruction(&mut self, wave: &mut WaveView<'_, '_>, site: &Site) -> Pace {
        let op = self.ops.get(site.id).copied().flatten().unwrap_or_else(|| self.learn(site));
        self.recorder.instruction(wave.token(), op, wave.exec());
        Pace::Go
    }

    fn access(&mut self, _: &mut WaveView<'_, '_>, _: &Site, access: &MemoryAccess) {
        let space = match access.space {
            AddressSpace::Global => Space::Global,
            AddressSpace::Lds => Space::Lds,
            AddressSpace::Scratch => Space::Scratch,
        };
        self.recorder.access(space, access.kind != Access::Read, access.size, access.addresses());
    }
}
