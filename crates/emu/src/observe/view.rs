//! What an observer can see of a wave, and do to it.

use wavetank_isa::RegisterFile;

use super::{AddressSpace, MemoryAccess, Site, Tags};
use crate::exec::{Context, Transfer};
use crate::memory::pointer;
use crate::wave::{OwnedWave, Sreg, Vreg, Wave};

/// A wave, for the length of one call of an [`Observer`](super::Observer).
pub struct WaveView<'a, 'b> {
    pub(super) wave: &'a mut Wave,
    pub(super) context: &'a mut Context<'b>,
}

impl WaveView<'_, '_> {
    /// Its index in its workgroup.
    #[inline]
    pub fn index(&self) -> u32 {
        self.wave.index
    }

    /// 32 or 64.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.wave.lanes()
    }

    /// Its active lanes.
    #[inline]
    pub fn exec(&self) -> u64 {
        self.wave.mask(Sreg::EXEC)
    }

    /// What [`set_token`](Self::set_token) left, or else the flat index of its workgroup.
    #[inline]
    pub fn token(&self) -> usize {
        self.wave.watch.token
    }

    /// Leaves a number with the wave, such as the index of the observer's own state for it.
    #[inline]
    pub fn set_token(&mut self, token: usize) {
        self.wave.watch.token = token;
    }

    /// From now on, the observer hears only of the instructions that these tags meet.
    #[inline]
    pub fn attend(&mut self, tags: Tags) {
        self.wave.watch.attention = tags;
    }

    /// A register: one dword, or one for each lane. It is empty for a hardware register.
    #[inline]
    pub fn register(&mut self, file: RegisterFile, number: u16) -> &mut [u32] {
        register(self.wave, file, number)
    }

    /// Its workgroup's LDS, which may be longer than the packet asks.
    #[inline]
    pub fn lds(&mut self) -> &mut [u8] {
        let lds = self.context.lds;
        // SAFETY: the span is the running workgroup's own, which nothing else uses while this thread is in the observer.
        unsafe { std::slice::from_raw_parts_mut(pointer(lds.start), lds.length as usize) }
    }

    /// The lanes of a store or an atomic to LDS or global memory that are about to change what it holds.
    pub fn changing_lanes(&mut self, access: &MemoryAccess) -> u64 {
        let size = access.size as usize;
        let mut changing = 0;
        for (lane, address) in access.addresses() {
            let start = match access.space {
                AddressSpace::Global => self
                    .context
                    .span(0, address, false)
                    .filter(|span| span.holds(address, access.size))
                    .map(|_| address),
                AddressSpace::Lds => {
                    Some(self.context.lds.start + address).filter(|&start| self.context.lds.holds(start, access.size))
                }
                AddressSpace::Scratch => None,
            };
            let mut value = |first: Vreg| {
                let dwords =
                    (0..size.div_ceil(4).min(4) as u16).map(|dword| self.wave.lanes_mut(first.plus(dword))[lane]);
                let all = dwords.rfold(0, |all, dword| all << 32 | u128::from(dword));
                all & u128::MAX >> (128 - 8 * size.clamp(1, 16))
            };
            let is_same = start.is_some_and(|start| {
                let mut old = [0; 16];
                // SAFETY: the span holds that many bytes, and so does `old`.
                unsafe { std::ptr::copy_nonoverlapping(pointer(start), old.as_mut_ptr(), size.min(16)) };
                let old = u128::from_le_bytes(old);
                match access.transfer {
                    Transfer::Store => old == value(access.data),
                    Transfer::Atomic { op, other, .. } => {
                        let new = op(old as u64, value(access.data) as u64, value(other) as u64);
                        (new ^ old as u64) << (64 - 8 * size.clamp(1, 8)) == 0
                    }
                    _ => true,
                }
            });
            changing |= u64::from(!is_same) << lane;
        }
        changing
    }

    /// Executes a [pure](Site::is_pure) instruction on a copy of the wave, and says whether it could.
    ///
    /// The copy has the wave's scalar registers, and those vector registers that are listed. `before` may change each
    /// listed register, by its index in the list, and `after` sees what each then holds.
    pub fn rehearse(
        &mut self,
        site: &Site,
        registers: &[(RegisterFile, u16)],
        before: &mut dyn FnMut(usize, &mut [u32]),
        after: &mut dyn FnMut(usize, &[u32]),
    ) -> bool {
        let block = site.alone().filter(|_| site.instruction.wave_size() == self.wave.size());
        let Some((block, mut double)) = block.zip(self.context.double.take().or_else(|| OwnedWave::new().ok())) else {
            return false;
        };
        double.copy_scalars(self.wave);
        for (index, &(file, number)) in registers.iter().enumerate() {
            let copy = register(&mut double, file, number);
            copy.copy_from_slice(register(self.wave, file, number));
            before(index, copy);
        }
        // SAFETY: the site owns the block, which was translated for this wave size on a back end that the CPU has.
        unsafe { block.entry().run(&mut double, self.context) };
        for (index, &(file, number)) in registers.iter().enumerate() {
            after(index, register(&mut double, file, number));
        }
        self.context.double = Some(double);
        true
    }
}

#[inline]
fn register(wave: &mut Wave, file: RegisterFile, number: u16) -> &mut [u32] {
    let lanes = wave.lanes();
    match file {
        RegisterFile::Scalar => &mut wave.scalars(Sreg(number.min(127) as u8))[..1],
        RegisterFile::Scc => &mut wave.scalars(Sreg::SCC)[..1],
        RegisterFile::Vgpr => &mut wave.lanes_mut(Vreg::VGPR.plus(number))[..lanes],
        RegisterFile::Agpr => &mut wave.lanes_mut(Vreg::AGPR.plus(number))[..lanes],
        RegisterFile::Hardware => &mut [],
    }
}
