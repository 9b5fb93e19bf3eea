//! What the checker keeps for each allocation.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use wavetank_emu::{Allocation, Memory, MemoryKind, Reservation};

use super::blanks::Blanks;
use super::blocks::Blocks;
use super::footprint::LINE;
use super::host::HostStack;
use super::moment::{Moment, are_unordered};
use super::race::Line;

/// Lines in a page, and pages in a table.
const PAGE: usize = 64;
const TABLE: usize = 512;
/// How many freed allocations keep their addresses, and how many bytes of addresses they may keep.
const QUARANTINE: (usize, u64) = (4096, 1 << 42);
/// How many copies and fills of one allocation are remembered.
const TRANSFERS: usize = 256;

pub struct Page {
    /// The dispatch for which `settled` holds.
    pub dispatch: u64,
    /// The bytes in which a plain read has nothing left to find or to leave.
    pub settled: [u64; PAGE],
    pub lines: [Line; PAGE],
}

type Table = Box<[Option<Box<Page>>]>;

/// The accesses to an allocation. Only the pages that kernels have touched exist.
#[derive(Default)]
pub struct Pages {
    tables: Vec<Option<Table>>,
    pub count: usize,
}

impl Pages {
    /// The page of a line and the line's index there. `budget` is how many more pages may be made.
    #[inline]
    pub fn entry(&mut self, line: u64, budget: &mut usize) -> Option<(&mut Page, usize)> {
        let (page, index) = (line as usize / PAGE, line as usize % PAGE);
        if self.tables.len() <= page / TABLE {
            self.tables.resize_with(page / TABLE + 1, || None);
        }
        let table = self.tables[page / TABLE].get_or_insert_with(|| (0..TABLE).map(|_| None).collect());
        let slot = &mut table[page % TABLE];
        if slot.is_none() {
            (*budget, self.count) = (budget.checked_sub(1)?, self.count + 1);
            *slot = Some(Box::new(Page { dispatch: 0, settled: [0; _], lines: std::array::from_fn(|_| Line::new()) }));
        }
        Some((slot.as_mut()?, index))
    }

    /// The lines in a range that have been touched.
    pub fn touched(&self, lines: Range<u64>) -> impl Iterator<Item = (u64, &Line)> {
        let pages = lines.start as usize / PAGE..(lines.end as usize).div_ceil(PAGE).min(self.tables.len() * TABLE);
        let pages = pages.filter_map(|page| Some((page, self.tables[page / TABLE].as_ref()?[page % TABLE].as_ref()?)));
        pages
            .flat_map(|(number, page)| ((number * PAGE) as u64..).zip(&page.lines))
            .filter(move |(line, _)| lines.contains(line))
    }
}

/// A copy or a fill that the host queued.
#[derive(Clone)]
pub struct Transfer {
    pub range: Range<u64>,
    pub writes: bool,
    /// It is no copy, but gives the memory back to its pool.
    pub frees: bool,
    pub moment: Moment,
}

pub struct Shadow {
    pub allocation: Allocation,
    /// Where the program made it. The runtime's own memory, and that of the device's `malloc`, has none.
    pub made_at: Option<HostStack>,
    /// Lines count from the one that holds its first byte.
    pub first_line: u64,
    pub blanks: Blanks,
    pub pages: Pages,
    transfers: VecDeque<Transfer>,
    /// The dispatch that touched it last, and the transfers that are unordered with that.
    pub dispatch: u64,
    pub rivals: Vec<Transfer>,
    /// That dispatch has read it, and written it.
    pub uses: [bool; 2],
}

impl Shadow {
    fn new(allocation: Allocation, made_at: Option<HostStack>) -> Self {
        Self {
            allocation,
            made_at,
            first_line: allocation.address / LINE,
            blanks: Blanks::default(),
            pages: Pages::default(),
            transfers: VecDeque::new(),
            dispatch: u64::MAX,
            rivals: Vec::new(),
            uses: [false; 2],
        }
    }

    /// The device library has its own protocols for the runtime's memory, in which the host takes part unseen.
    #[inline]
    pub fn checks_races(&self) -> bool {
        self.made_at.is_some() || self.allocation.kind == MemoryKind::Code
    }

    /// Whether the device's `malloc` has asked for it.
    #[inline]
    pub fn is_device_heap(&self) -> bool {
        self.made_at.is_none() && self.allocation.kind == MemoryKind::Device
    }

    pub fn enter(&mut self, dispatch: u64, moment: Option<&Moment>) {
        (self.dispatch, self.uses) = (dispatch, [false; 2]);
        self.rivals = self.transfers.iter().filter(|old| are_unordered(Some(&old.moment), moment)).cloned().collect();
    }

    pub fn add_transfer(&mut self, transfer: Transfer) {
        // A dispatch that is running must look again.
        self.dispatch = u64::MAX;
        self.transfers.truncate(TRANSFERS - 1);
        self.transfers.push_front(transfer);
    }
}

pub struct Freed {
    pub allocation: Allocation,
    pub made_at: Option<HostStack>,
    pub freed_at: HostStack,
    _addresses: Option<Reservation>,
}

pub struct Heap {
    /// Instructions remember an index here, to find their allocation without a search.
    pub shadows: Vec<Option<Shadow>>,
    vacant: Vec<usize>,
    by_address: BTreeMap<u64, usize>,
    freed: VecDeque<Freed>,
    freed_bytes: u64,
    pub blocks: Blocks,
    /// How many more pages the shadows may have.
    pub budget: usize,
}

impl Heap {
    /// Its pages may take `bytes` of the host's memory.
    pub fn new(bytes: usize) -> Self {
        let (shadows, vacant, by_address, freed, blocks) = Default::default();
        Self { shadows, vacant, by_address, freed, freed_bytes: 0, blocks, budget: bytes / size_of::<Page>() }
    }

    pub fn add(&mut self, allocation: Allocation, made_at: Option<HostStack>) -> usize {
        self.remove(allocation.address);
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.shadows.push(None);
            self.shadows.len() - 1
        });
        self.shadows[index] = Some(Shadow::new(allocation, made_at));
        self.by_address.insert(allocation.address, index);
        index
    }

    fn remove(&mut self, address: u64) -> Option<Shadow> {
        let index = self.by_address.remove(&address)?;
        self.vacant.push(index);
        self.shadows[index].take().inspect(|shadow| self.budget += shadow.pages.count)
    }

    /// The index of the shadow of the allocation that holds `address`.
    pub fn find(&mut self, memory: &Memory, address: u64) -> Option<usize> {
        let allocation = memory.find(address)?;
        let is_current =
            |&index: &usize| self.shadows[index].as_ref().is_some_and(|shadow| shadow.allocation == allocation);
        let known = self.by_address.get(&allocation.address).copied().filter(is_current);
        Some(known.unwrap_or_else(|| self.add(allocation, None)))
    }

    pub fn shadow(&mut self, memory: &Memory, address: u64) -> Option<&mut Shadow> {
        let index = self.find(memory, address)?;
        self.shadows[index].as_mut()
    }

    /// The program's allocation that starts at or last before `address`, and the one after that.
    pub fn neighbours(&self, address: u64) -> impl Iterator<Item = &Shadow> {
        let shadow =
            |(_, &index): (&u64, &usize)| self.shadows[index].as_ref().filter(|shadow| shadow.made_at.is_some());
        let before = self.by_address.range(..=address).rev().find_map(shadow);
        before.into_iter().chain(self.by_address.range(address..).find_map(shadow))
    }

    pub fn free(&mut self, address: u64, freed_at: HostStack, addresses: Option<Reservation>) {
        let Some(Shadow { allocation, made_at, .. }) = self.remove(address) else {
            // It was freed into a pool, which now lets go of it.
            let pooled = self.freed.iter_mut().find(|freed| freed.allocation.address == address);
            return pooled.into_iter().zip(addresses).for_each(|(freed, addresses)| freed._addresses = Some(addresses));
        };
        self.freed.push_front(Freed { allocation, made_at, freed_at, _addresses: addresses });
        self.freed_bytes += allocation.size;
        while self.freed.len() > QUARANTINE.0 || self.freed_bytes > QUARANTINE.1 {
            self.freed_bytes -= self.freed.pop_back().map_or(self.freed_bytes, |old| old.allocation.size);
        }
    }

    pub fn freed(&self, address: u64) -> Option<&Freed> {
        self.freed.iter().find(|freed| freed.allocation.holds(address, 1))
    }
}
