//! The command processor's work: checks a packet, and gives each wave its first state.

use std::sync::Arc;

use wavetank_isa::{Family, Generation, WaveSize};
use wavetank_object::{KernelDescriptor, UserSgpr};

use super::Spares;
use super::workgroup::Seat;
use crate::exec::{Gws, PRIVATE_APERTURE, SCRATCH_RESOURCE, SHARED_APERTURE};
use crate::memory::Region;
use crate::mode::Mode;
use crate::translate::Entry;
use crate::wave::{Sreg, Vreg, Wave};
use crate::{Device, DispatchPacket, MemoryKind, PacketError};

const MAX_WORKGROUP_SIZE: u64 = 1024;
const MAX_USER_SGPRS: usize = 32;
/// Bytes for each work-item: what the widest scratch size field allows a wave32.
const MAX_SCRATCH: u32 = 2 << 20;
/// Where the runtime's page holds an `amd_queue_t` after the packet, and where that holds the two apertures.
const QUEUE: u64 = 256;
const QUEUE_APERTURES: u64 = QUEUE + 64;

/// A checked packet, with what all its waves start from.
pub struct Kernel {
    pub packet: DispatchPacket,
    pub entry: Entry,
    pub code: Arc<Region>,
    pub grid: [u32; 3],
    pub workgroups: u64,
    pub lds_bytes: u32,
    /// The work-item ids that the kernel asks for, as a mask over `v0`.
    pub id_mask: u32,
    pub gws: Gws,
    user_sgprs: [u32; MAX_USER_SGPRS],
    many_user_sgprs: bool,
    /// Where the workgroup's X, Y and Z, its description and the wave's offset in scratch go, if anywhere.
    system_sgprs: [Sreg; 5],
    mode: u32,
    generation: Generation,
    architected_sgprs: bool,
    packed_ids: bool,
    named_barriers: u32,
}

impl Kernel {
    pub fn new(device: &Device, packet: &DispatchPacket, spares: &mut Spares) -> Result<Self, PacketError> {
        let (memory, processor) = (device.memory(), device.config().target.processor);
        let (lds, scratch) = (packet.group_segment_size, packet.private_segment_size);
        let size: u64 = packet.workgroup_size.iter().map(|&size| u64::from(size)).product();
        let capabilities = processor.capabilities();
        let limit = capabilities.lds_bytes_per_workgroup;
        if !(1..=MAX_WORKGROUP_SIZE).contains(&size) {
            return Err(PacketError::WorkgroupSize(size));
        } else if lds > limit {
            return Err(PacketError::Lds { size: lds, limit });
        } else if scratch > MAX_SCRATCH {
            return Err(PacketError::Scratch { size: scratch, limit: MAX_SCRATCH });
        }
        let grid = packet.workgroups();
        let workgroups = grid.iter().try_fold(1_u64, |count, &size| count.checked_mul(size.into()));

        let unreadable = |what, address| PacketError::Unreadable { what, address };
        let mut bytes = [0; KernelDescriptor::SIZE];
        memory.read(packet.kernel_object, &mut bytes).map_err(|_| unreadable("descriptor", packet.kernel_object))?;
        let descriptor = KernelDescriptor::parse(&bytes);
        let (pc, wave_size) = (descriptor.entry(packet.kernel_object), descriptor.wave_size());
        let code = memory.region(pc).filter(|region| region.holds_code(pc)).ok_or(unreadable("code", pc))?;
        if !processor.supports(wave_size) {
            return Err(PacketError::WaveSize(wave_size.lanes()));
        }

        let mut user_sgprs = [0; MAX_USER_SGPRS];
        for (kind, first) in descriptor.user_sgprs() {
            let value = match kind {
                UserSgpr::DispatchPtr => publish(device, packet, spares)?,
                UserSgpr::QueuePtr => publish(device, packet, spares)? + QUEUE,
                UserSgpr::KernargSegmentPtr => packet.kernarg_address,
                UserSgpr::PrivateSegmentSize => scratch.next_multiple_of(4).into(),
                UserSgpr::DispatchId | UserSgpr::FlatScratchInit => 0,
                UserSgpr::PrivateSegmentBuffer => {
                    user_sgprs[first as usize..][..4].copy_from_slice(&SCRATCH_RESOURCE);
                    continue;
                }
            };
            user_sgprs[first as usize..][..2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
        }
        let preloaded = user_sgprs.iter_mut().skip(descriptor.first_preload_sgpr() as usize);
        for (sgpr, dword) in preloaded.zip(0..descriptor.kernarg_preload_length()) {
            let address =
                packet.kernarg_address.wrapping_add(4 * u64::from(descriptor.kernarg_preload_offset() + dword));
            let mut word = [0; 4];
            memory.read(address, &mut word).map_err(|_| unreadable("arguments", address))?;
            *sgpr = u32::from_le_bytes(word);
        }

        let mut next = descriptor.user_sgpr_count() as u8;
        let system_sgprs = [
            descriptor.enable_sgpr_workgroup_id_x(),
            descriptor.enable_sgpr_workgroup_id_y(),
            descriptor.enable_sgpr_workgroup_id_z(),
            descriptor.enable_sgpr_workgroup_info(),
            descriptor.enable_private_segment() && !capabilities.architected_flat_scratch,
        ]
        .map(|enabled| {
            next += u8::from(enabled);
            if enabled { Sreg(next - 1) } else { Sreg::SINK }
        });
        let mode = Mode::initial(&descriptor, processor.generation());
        Ok(Self {
            packet: *packet,
            entry: Entry { pc, mode: Mode::new(mode, 0), wave_size, observed: false },
            code,
            grid,
            workgroups: workgroups.ok_or(PacketError::GridSize)?,
            lds_bytes: lds.next_multiple_of(processor.lds_block_bytes()),
            id_mask: (1 << (10 * (descriptor.enable_vgpr_workitem_id().min(2) + 1))) - 1,
            gws: Gws::default(),
            user_sgprs,
            many_user_sgprs: descriptor.user_sgpr_count() > 16,
            system_sgprs,
            mode,
            generation: processor.generation(),
            architected_sgprs: capabilities.architected_sgprs,
            packed_ids: capabilities.packed_workitem_ids,
            named_barriers: if processor.family() == Family::Gfx1250 {
                4 * descriptor.named_barrier_count()
            } else {
                0
            },
        })
    }

    /// Sets what the hardware sets. The other registers keep what an earlier wave left, as they do on a card.
    #[inline(always)]
    pub fn start(&self, wave: &mut Wave, seat: Seat, ids: &[u32; 1024]) {
        let Seat { workgroup: [x, y, z], unit, index, wave_count, items } = seat;
        let lanes = self.entry.wave_size.lanes();
        wave.set_size(self.entry.wave_size);
        (wave.index, wave.pc, wave.barrier, wave.repeats) = (index, self.entry.pc, 0, 0);
        wave.clock_reads = 0;
        wave.scalars(Sreg(0)).copy_from_slice(&self.user_sgprs[..16]);
        if self.many_user_sgprs {
            wave.scalars(Sreg(16)).copy_from_slice(&self.user_sgprs[16..]);
        }
        let description = match self.generation {
            Generation::Gfx9 | Generation::Gfx12 => 0,
            Generation::Gfx10 | Generation::Gfx11 => index << 20,
        } | u32::from(index == 0) << 31
            | wave_count;
        for (register, value) in self.system_sgprs.into_iter().zip([x, y, z, description, 0]) {
            wave.set_scalar(register, value);
        }
        if self.architected_sgprs {
            // Compilers take the whole register for Y where the descriptor does not ask for Z.
            let z = if self.system_sgprs[2] == Sreg::SINK { 0 } else { z };
            wave.scalars(Sreg::TTMP)[6..10].copy_from_slice(&[0, z << 16 | y & 0xffff, 1 << 30 | index << 25, x]);
        } else if self.generation == Generation::Gfx9 {
            wave.scalars(Sreg::TTMP)[8..12].copy_from_slice(&[x, y, z, index]);
        }
        // A lone wave counts as no workgroup, and has no barriers.
        let named_barriers = if wave_count > 1 { self.named_barriers } else { 0 };
        wave.scalars(Sreg::JOINED_BARRIER)[..5].copy_from_slice(&[0, named_barriers, 0, 0, index]);
        wave.set_scalar(Sreg::MODE, self.mode);
        wave.set_scalar(Sreg::UNIT, unit);
        let first = index * lanes;
        wave.set_pair(Sreg::EXEC, u64::MAX >> (64 - (items - first).min(lanes)));
        let ids = &ids[first as usize..];
        if !self.packed_ids {
            return self.unpack_ids(wave, &ids[..lanes as usize]);
        }
        let v0 = wave.lanes_mut(Vreg::VGPR);
        v0[..32].copy_from_slice(&ids[..32]);
        if self.entry.wave_size == WaveSize::Wave64 {
            v0[32..64].copy_from_slice(&ids[32..64]);
        }
    }

    /// Before gfx90a and gfx11, each id that the kernel asks for has a register of its own.
    #[inline(always)]
    fn unpack_ids(&self, wave: &mut Wave, ids: &[u32]) {
        for axis in 0..self.id_mask.count_ones() / 10 {
            for (lane, id) in wave.lanes_mut(Vreg::VGPR.plus(axis as u16)).iter_mut().zip(ids) {
                *lane = id >> (10 * axis) & 0x3ff;
            }
        }
    }
}

/// Puts the packet and a queue structure where the kernel can read them, and gives the packet's address.
fn publish(device: &Device, packet: &DispatchPacket, spares: &mut Spares) -> Result<u64, PacketError> {
    let memory = device.memory();
    let page = match spares.runtime_page {
        Some(page) => page,
        None => memory.allocate(2 * QUEUE, 1, MemoryKind::Runtime).map_err(|_| PacketError::OutOfMemory)?.address,
    };
    spares.runtime_page = Some(page);
    // SAFETY: the packet is 64 bytes of integers, with no padding.
    let bytes = unsafe { std::mem::transmute::<DispatchPacket, [u8; 64]>(*packet) };
    let apertures = u64::from(PRIVATE_APERTURE) << 32 | u64::from(SHARED_APERTURE);
    let written =
        memory.write(page, &bytes).and_then(|()| memory.write(page + QUEUE_APERTURES, &apertures.to_le_bytes()));
    written.map(|()| page).map_err(|_| PacketError::OutOfMemory)
}
