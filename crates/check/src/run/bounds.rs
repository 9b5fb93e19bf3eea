//! Whether an access stays within what was asked for, and within the allocation that it was meant for.

use wavetank_emu::{Access, Allocation, MemoryKind};
use wavetank_object::{Symbol, demangle};

use super::clock::Class;
use super::evidence::Case;
use super::footprint::{Footprint, bits};
use super::heap::Shadow;
use super::memory::Scene;
use super::words;
use crate::findings::Kind;

/// The most bytes of memory that one dispatch has searched for pointers.
const MOST_SEARCHED: u64 = 64 << 20;
/// A pointer may lie this far outside its allocation, as one to a 1-based array or to a halo does.
const SLACK: u64 = 4096;
/// Triton masks a lane off by giving it the LDS address `i32::MAX`, to which the instruction adds its offset.
const DROPPED: std::ops::Range<u64> = 0x7fff_ffff..0x8004_0000;
/// A pointer to the start of a smaller variable may be one to the next, less a constant that the compiler has folded in.
const SMALLEST_ARRAY: u64 = 20;

/// Which allocations a dispatch can have been given.
#[derive(Default)]
pub struct Reach {
    /// The indices of the shadows that it has touched.
    touched: Vec<usize>,
    /// It may take pointers from memory, so any allocation is within its reach.
    follows_pointers: bool,
    pub wild_accesses: u64,
    /// The site of the last access to the code object, and the ELF address at which that ended.
    last_access: (u32, u64),
}

fn limit(variable: &Symbol) -> u64 {
    variable.address.saturating_add(variable.size)
}

impl Scene<'_, '_, '_> {
    /// Whether the whole access is good, and lies in an allocation that the dispatch has entered.
    #[inline]
    pub fn is_within(&mut self, index: usize, footprint: Footprint<'_>) -> bool {
        let Some(Some(shadow)) = self.heap.shadows.get_mut(index) else { return false };
        let (start, end) = (shadow.allocation.address, shadow.allocation.end());
        let is_within = shadow.dispatch == self.setting.rules.groups.start
            && start <= footprint.start
            && footprint.end <= end
            && self.access.pointer.is_none_or(|pointer| (start.saturating_sub(SLACK)..=end).contains(&pointer));
        shadow.uses[usize::from(self.access.kind != Access::Read)] |= is_within;
        is_within
            && !shadow.is_device_heap()
            && (shadow.allocation.kind != MemoryKind::Code || self.keeps_to_a_variable(footprint))
    }

    /// Compilers widen a scalar load to a dword, and do an atomic on less as one on the dword around it.
    pub fn granule(&self) -> u64 {
        let widens = self.facts.classes[0] == Class::Scalar || self.facts.is_seed || self.access.kind == Access::Atomic;
        if widens { 4 } else { 1 }
    }

    fn keeps_to_a_variable(&mut self, Footprint { start, end, .. }: Footprint<'_>) -> bool {
        let program = &self.setting.program;
        let [first, last] = [start, end - 1].map(|address| address.wrapping_sub(program.base));
        let crosses = program
            .variable_from(first)
            .is_some_and(|variable| (first.saturating_add(1)..=last).contains(&limit(variable)));
        let keeps = !crosses && self.variable_overrun(start, end).is_none();
        if keeps {
            self.reach.last_access = (self.facts.id, last.wrapping_add(1));
        }
        keeps
    }

    pub fn lanes_within_lds(&mut self) -> u64 {
        let (access, limit) = (self.access, u64::from(self.setting.packet.group_segment_size));
        let strays = access.addresses().filter(|&(_, address)| address + u64::from(access.size) > limit);
        let strays = strays.fold(0_u64, |lanes, (lane, _)| lanes | 1 << lane);
        let Some(lane) = bits(strays).find(|&lane| !DROPPED.contains(&access.address(lane))) else {
            return access.lanes & !strays;
        };
        let (who, (role, verb), address) = (self.who(lane), words::deed(access.kind), access.address(lane));
        let fixed = self.setting.program.kernel.descriptor.group_segment_fixed_size.into();
        self.evidence.add(Kind::LdsOutOfBounds, [self.facts.id; 2], || {
            let (size, dynamic) = (access.size, limit.saturating_sub(fixed));
            let place = match address as i32 {
                below @ ..0 => format!("{} bytes before", below.unsigned_abs()),
                _ => words::beside(address, size.into(), 0, limit),
            };
            let message = format!("{who} {verb} {size} bytes at LDS offset {}, {place} its {limit} bytes ({fixed} static, {dynamic} dynamic)", address as i32);
            let fix = if dynamic > 0 || fixed == 0 { "check the index, and that the launch gives dynamic LDS in bytes" } else { "check the index against the array's size" };
            Case::new(Kind::LdsOutOfBounds, message, &[(role, self.facts.id)], fix)
        });
        access.lanes & !strays
    }

    /// Takes from `left` the good lanes of one allocation, and the bad lanes before them, which it reports.
    pub fn next_allocation(&mut self, left: &mut u64) -> Option<(usize, u64)> {
        let (access, size) = (self.access, u64::from(self.access.size));
        while let Some(lane) = bits(*left).next() {
            let address = access.address(lane);
            let index = self.heap.find(self.setting.memory, address);
            let Some((index, allocation)) =
                index.and_then(|index| Some((index, self.heap.shadows[index].as_ref()?.allocation)))
            else {
                *left &= !(1 << lane);
                self.report_wild(lane);
                continue;
            };
            let end = match allocation.kind {
                MemoryKind::Runtime => allocation.end().next_multiple_of(4096),
                _ => allocation.end().next_multiple_of(self.granule()),
            };
            let inside = bits(*left)
                .filter(|&lane| allocation.holds(access.address(lane), 1))
                .fold(0, |lanes, lane| lanes | 1 << lane);
            *left &= !inside;
            let mut good = inside;
            for lane in bits(inside) {
                let address = access.address(lane);
                let overrun = match allocation.kind {
                    MemoryKind::Code => {
                        let overrun = self.variable_overrun(address, address + size);
                        self.reach.last_access =
                            (self.facts.id, (address + size).wrapping_sub(self.setting.program.base));
                        overrun
                    }
                    _ => {
                        (address + size > end).then(|| (allocation.address, allocation.end(), words::name(&allocation)))
                    }
                };
                if let Some((start, end, name)) = overrun {
                    good &= !(1 << lane);
                    self.report_stray(lane, Some(index), || {
                        format!("{} {name}", words::beside(address, size, start, end))
                    });
                }
            }
            self.check_aim(index, allocation, lane);
            if self.heap.shadows[index].as_ref().is_some_and(Shadow::is_device_heap) {
                self.check_blocks(allocation.address, good);
            }
            if good != 0 {
                return Some((index, good));
            }
        }
        None
    }

    /// The variable of the kernel's code object that a range runs out of.
    fn variable_overrun(&self, start: u64, end: u64) -> Option<(u64, u64, String)> {
        let program = &self.setting.program;
        let (start, end) = (start.checked_sub(program.base)?, end - program.base);
        let mut segments = program.object.segments().iter();
        let segment = segments.rfind(|segment| start.wrapping_sub(segment.address) < segment.size + 64)?;
        let last_from = |address| program.variable_from(address);
        let pointer = self.access.pointer.map(|pointer| pointer.wrapping_sub(program.base));
        let aimed =
            pointer.and_then(last_from).filter(|one| Some(one.address) == pointer && one.size >= SMALLEST_ARRAY);
        let variable = aimed.or(last_from(start)).filter(|variable| variable.address >= segment.address)?;
        // A load may have been merged from those of neighbours, and a stripped object hides its static variables.
        let is_spanned = last_from(end - 1).is_some_and(|other| end <= limit(other));
        let is_stripped = || {
            program.object.symbols().iter().all(|symbol| symbol.dynamic) && start >= limit(variable).saturating_add(4)
        };
        // Constants that the compiler makes have no symbols, and neither has the table of addresses.
        let may_be_nameless = || !segment.writable && self.reach.last_access != (self.facts.id, limit(variable));
        let is_stray = aimed.is_some() || !is_spanned && !is_stripped() && !may_be_nameless();
        let name = || format!("the {}-byte variable {}", variable.size, demangle(&variable.name));
        (end > limit(variable).next_multiple_of(4) && is_stray)
            .then(|| (program.base + variable.address, program.base + limit(variable), name()))
    }

    #[cold]
    fn report_stray(&mut self, lane: usize, shadow: Option<usize>, place: impl FnOnce() -> String) {
        let (access, site) = (self.access, self.facts.id);
        let made_at = shadow.and_then(|index| self.heap.shadows[index].as_ref()?.made_at.clone());
        let who = self.who(lane);
        self.evidence.add(Kind::OutOfBounds, [site; 2], || {
            let (role, verb) = words::deed(access.kind);
            let message = format!("{who} {verb} {} bytes at {:#x}, {}", access.size, access.address(lane), place());
            Case::new(
                Kind::OutOfBounds,
                message,
                &[(role, site)],
                "check the index against the size that was allocated",
            )
            .with_host("allocation", made_at.as_ref())
        });
    }

    /// Reports a lane whose first byte is in no allocation.
    #[cold]
    fn report_wild(&mut self, lane: usize) {
        let (access, site, address) = (self.access, self.facts.id, self.access.address(lane));
        self.reach.wild_accesses += 1;
        let (heap, (role, verb)) = (&*self.heap, words::deed(access.kind));
        let deed = || {
            format!(
                "{} {verb} {} bytes at {address:#x}",
                self.setting.work_item_name(self.group, self.wave, lane),
                access.size
            )
        };
        if let Some(freed) = heap.freed(address) {
            return self.evidence.add(Kind::UseAfterFree, [site; 2], || {
                let (offset, name) = (address - freed.allocation.address, words::name(&freed.allocation));
                let message = format!("{}, {offset} bytes into {name}, which was freed", deed());
                Case::new(
                    Kind::UseAfterFree,
                    message,
                    &[(role, site)],
                    "free it only after the last launch that uses it",
                )
                .with_host("release", Some(&freed.freed_at))
                .with_host("allocation", freed.made_at.as_ref())
            });
        }
        let memory = self.setting.memory;
        // The device's `malloc` and unloaded modules free memory unseen.
        let is_freed = || {
            heap.neighbours(address).all(|near| near.allocation.distance(address) > SLACK)
                && memory.nearest(address).is_some_and(|near| near.released)
        };
        let kind = if self.reach.wild_accesses < 256 && is_freed() { Kind::UseAfterFree } else { Kind::OutOfBounds };
        self.evidence.add(kind, [site; 2], || {
            let aim = access.pointer.unwrap_or(address);
            let own = heap.neighbours(aim).min_by_key(|shadow| shadow.allocation.distance(aim));
            let nearest = memory.nearest(aim).map(|nearest| nearest.allocation);
            let own =
                own.filter(|own| nearest.is_none_or(|nearest| nearest.distance(aim) >= own.allocation.distance(aim)));
            let (place, fix) = match own.map(|own| own.allocation).or(nearest) {
                _ if address < 0x1_0000 => {
                    ("through a null pointer".to_owned(), "pass the kernel a pointer that was allocated")
                }
                Some(near) if kind == Kind::UseAfterFree => (format!("in {}, which was freed", words::name(&near)), ""),
                Some(near) if near.distance(address) < 1 << 36 => {
                    let place = words::beside(address, access.size.into(), near.address, near.end());
                    (format!("{place} {}", words::name(&near)), "check the index against the size that was allocated")
                }
                _ => (
                    "far from every allocation".to_owned(),
                    "if it is host memory, copy it to the device or register it",
                ),
            };
            let case = Case::new(kind, format!("{}, {place}", deed()), &[(role, site)], fix);
            case.with_host("allocation", own.filter(|_| place.contains("the ")).and_then(|own| own.made_at.as_ref()))
        });
    }

    /// Enters an allocation, and reports an access that was aimed at another.
    fn check_aim(&mut self, index: usize, allocation: Allocation, lane: usize) {
        let (dispatch, moment) = (self.setting.rules.groups.start, self.setting.rules.moment.as_ref());
        let Some(shadow) = self.heap.shadows[index].as_mut() else { return };
        let (is_new, is_programs) = (!self.reach.touched.contains(&index), shadow.made_at.is_some());
        if is_new && shadow.is_device_heap() {
            let what = "memory from the device's `malloc` is not checked for races or uninitialised values";
            self.evidence.add(Kind::Unchecked, [u32::MAX; 2], || Case::new(Kind::Unchecked, what.to_owned(), &[], ""));
        }
        if shadow.dispatch != dispatch {
            shadow.enter(dispatch, moment);
            // Another dispatch has had it meanwhile, so what this one did is forgotten.
            shadow.uses = [!is_new; 2];
        }
        shadow.uses[usize::from(self.access.kind != Access::Read)] = true;
        let is_other = |other: &&Shadow| other.allocation != allocation;
        let aimed = self.access.pointer.and_then(|pointer| {
            self.heap.neighbours(pointer).find(|near| near.allocation.holds(pointer, 1)).filter(is_other)
        });
        if let Some(aimed) = aimed.map(|aimed| aimed.allocation).filter(|_| is_programs) {
            let place = || format!("in {}, through a pointer into {}", words::name(&allocation), words::name(&aimed));
            self.report_stray(lane, Some(index), place);
        } else if is_new && is_programs && !self.reach.follows_pointers && !self.was_given(index, allocation) {
            self.report_stray(lane, Some(index), || {
                format!("in {}, to which the kernel was given no pointer", words::name(&allocation))
            });
        }
        if is_new && !self.reach.follows_pointers {
            self.reach.touched.push(index);
        }
    }

    /// Whether the kernel's arguments, or memory that it has read, may have held a pointer to an allocation.
    fn was_given(&mut self, index: usize, allocation: Allocation) -> bool {
        let (memory, near) = (self.setting.memory, allocation.address.saturating_sub(SLACK)..=allocation.end());
        let holds_pointer = |start: u64, size: u64| {
            let mut bytes = vec![0; size as usize];
            // Tags in the top bits do not count.
            let points_there = |word: &[u8]| {
                word.try_into().is_ok_and(|word| near.contains(&(u64::from_le_bytes(word) & ((1 << 48) - 1))))
            };
            memory.read(start, &mut bytes).is_err() || bytes.windows(8).step_by(4).any(points_there)
        };
        let arguments = self.setting.packet.kernarg_address;
        if memory.find(arguments).is_none_or(|block| {
            holds_pointer(arguments, (block.end() - arguments).min(self.setting.program.arguments_size()))
        }) {
            return true;
        }
        let others = self
            .reach
            .touched
            .iter()
            .filter(|&&other| other != index)
            .filter_map(|&other| self.heap.shadows[other].as_ref());
        let sources = others
            .filter(|other| other.uses[0] || other.uses[1] && self.setting.program.listens[0])
            .filter(|other| !other.allocation.holds(arguments, 1));
        let mut searched = 0;
        self.reach.follows_pointers = sources.into_iter().any(|source| {
            searched += source.allocation.size;
            // What it has written may have held the pointer before.
            source.uses[1]
                || searched > MOST_SEARCHED
                || holds_pointer(source.allocation.address, source.allocation.size)
        });
        self.reach.follows_pointers
    }
}
