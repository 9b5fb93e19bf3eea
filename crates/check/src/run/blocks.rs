//! The blocks that kernels get from `malloc`. The device library cuts them from slabs, so only its calls show them.

use std::collections::BTreeMap;
use std::ops::Range;

use wavetank_emu::observe::WaveView;
use wavetank_isa::{RegisterFile, Role};
use wavetank_object::CodeObject;

use super::evidence::Case;
use super::facts::Facts;
use super::footprint::bits;
use super::memory::Scene;
use super::words;
use crate::findings::Kind;

/// How far past a block's end an access still counts as meant for it.
const SLACK: u64 = 256;

/// The ELF addresses of the device library's `malloc` and `free`.
pub struct Allocator([Range<u64>; 2]);

impl Allocator {
    pub fn find(object: &CodeObject) -> Self {
        Self(["__ockl_dm_alloc", "__ockl_dm_dealloc"].map(|name| {
            let symbol = object.symbols().iter().find(|symbol| symbol.name == name);
            symbol.map_or(0..0, |symbol| symbol.address..symbol.address.saturating_add(symbol.size))
        }))
    }

    /// Whether it is the first instruction of one of the two.
    pub fn starts_at(&self, address: u64) -> bool {
        self.0.iter().any(|code| code.start == address && !code.is_empty())
    }
}

/// A wave's call of `malloc` or `free`.
pub struct Call {
    code: Range<u64>,
    /// What each lane asks for. `free` has none.
    sizes: Vec<(usize, u64)>,
}

/// By address: each block's size, and whether it was freed.
#[derive(Default)]
pub struct Blocks(BTreeMap<u64, (u64, bool)>);

/// Each active lane's first argument, or its result.
fn values(view: &mut WaveView<'_, '_>) -> Vec<(usize, u64)> {
    let [low, high] = [0, 1].map(|number| view.register(RegisterFile::Vgpr, number).to_vec());
    bits(view.exec()).map(|lane| (lane, u64::from(high[lane]) << 32 | u64::from(low[lane]))).collect()
}

impl Blocks {
    /// Steps a wave that is in a call, or starts one.
    #[cold]
    pub fn step(&mut self, call: &mut Option<Call>, view: &mut WaveView<'_, '_>, facts: &Facts) {
        let [allocate, free] = &facts.program.allocator.0;
        // The calling convention keeps the return address in s[30:31].
        let returns = matches!(facts.instruction.mnemonic(), "s_setpc_b64" | "s_set_pc_i64")
            && facts
                .instruction
                .accesses(0)
                .iter()
                .any(|one| one.role == Some(Role::Src0) && one.registers.first == 30);
        if call.is_none() && facts.address == allocate.start {
            *call = Some(Call { code: allocate.clone(), sizes: values(view) });
        } else if call.is_none() {
            for (_, address) in values(view) {
                self.0.entry(address).and_modify(|(_, is_freed)| *is_freed = true);
            }
            *call = Some(Call { code: free.clone(), sizes: Vec::new() });
        } else if let Some(call) = call.take_if(|call| returns && call.code.contains(&facts.address)) {
            for ((_, size), (_, address)) in
                call.sizes.into_iter().zip(values(view)).filter(|(_, result)| result.1 != 0)
            {
                let end = address.saturating_add(size);
                while let Some((&old, _)) = self.0.range(address..end).next() {
                    self.0.remove(&old);
                }
                self.0.insert(address, (size, false));
            }
        }
    }

    /// Forgets them all, since code that was not watched may have called either function.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Scene<'_, '_, '_> {
    /// Checks the lanes of an access to memory of the device library's heap.
    #[cold]
    pub fn check_blocks(&mut self, heap: u64, lanes: u64) {
        let (access, site) = (self.access, self.facts.id);
        for lane in bits(lanes).filter(|_| self.wave.call.is_none()) {
            let (address, size) = (access.address(lane), u64::from(access.size));
            let Some((&start, &(length, is_freed))) = self.heap.blocks.0.range(heap..=address).next_back() else {
                continue;
            };
            let (offset, end) = (address - start, start.saturating_add(length));
            let (kind, fix) = match is_freed {
                true if offset < length => (Kind::UseAfterFree, "free it only after its last use"),
                false if address + size > end.next_multiple_of(self.granule()) && address < end + SLACK => {
                    (Kind::OutOfBounds, "check the index against the size that was allocated")
                }
                _ => continue,
            };
            self.evidence.add(kind, [site; 2], || {
                let (who, (role, verb)) = (self.setting.work_item_name(self.group, self.wave, lane), words::deed(access.kind));
                let place = if is_freed { format!("{offset} bytes into") } else { words::beside(address, size, start, end) };
                let state = if is_freed { ", which was freed" } else { "" };
                let message = format!("{who} {verb} {size} bytes at {address:#x}, {place} a {length}-byte block from the device's `malloc`{state}");
                Case::new(kind, message, &[(role, site)], fix)
            });
        }
    }
}
