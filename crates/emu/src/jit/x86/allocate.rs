//! Keeps values in host registers. When they run out, the value that is needed last makes way.

use std::collections::BTreeMap;
use std::ops::Range;

use iced_x86::Code::*;

use super::assembler::{Address, Assembler, FRAME, Operand, SCRATCH, WAVE, gpr, k};
use super::schedule::{NEVER, Schedule};
use super::{Bank, Location};
use crate::jit::frame::{Frame, SPILLS};
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Graph, Id, Op, Unit};

const SLOT: i32 = 64;

/// Memory that holds a value, and for a scalar in how many bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub address: Address,
    pub bytes: u8,
}

#[derive(Clone, Copy, Default)]
struct Value {
    register: Option<u8>,
    memory: Option<Place>,
    /// Where it is to end up.
    goal_register: Option<u8>,
    next_use: u32,
}

pub struct Allocator<'a> {
    pub a: &'a mut Assembler,
    pub graph: &'a Graph,
    schedule: &'a Schedule,
    position: u32,
    values: Vec<Value>,
    holders: [[Option<Id>; 32]; 3],
    /// The registers that the task under way uses.
    locked: [u32; 3],
    /// The values that lie in the wave, by offset.
    residents: BTreeMap<i32, Id>,
    free_slots: Vec<i32>,
    slots: usize,
}

impl<'a> Allocator<'a> {
    pub fn new(a: &'a mut Assembler, unit: &'a Unit, schedule: &'a Schedule) -> Self {
        let values = schedule.first_use.iter().map(|&next_use| Value { next_use, ..Value::default() }).collect();
        let (holders, locked, residents, free_slots) = Default::default();
        let graph = &unit.graph;
        let mut this =
            Self { a, graph, schedule, position: 0, values, holders, locked, residents, free_slots, slots: 0 };
        for (id, node) in (0..).map(Id).zip(&graph.nodes) {
            if let Op::Param(_, register) = node.op {
                this.assign(id, register);
            }
        }
        for &(register, id) in &unit.outputs {
            this.values[id.index()].goal_register = Some(register);
        }
        // An accumulator should be in its register from the start of the chain.
        for (index, node) in graph.nodes.iter().enumerate().rev() {
            if let (Op::Fma(_), Some(goal)) = (node.op, this.values[index].goal_register) {
                this.values[node.arguments[2].index()].goal_register.get_or_insert(goal);
            }
        }
        this
    }

    pub fn bank(&self, id: Id) -> Bank {
        Bank::of(self.graph[id].op.class(), self.a.wide)
    }

    fn is_needed(&self, id: Id) -> bool {
        self.schedule.last_need[id.index()] >= self.position
    }

    /// Whether the task under way is the last to need a value.
    pub fn dies(&self, id: Id) -> bool {
        self.schedule.last_need[id.index()] <= self.position
    }

    /// Ends the task under way.
    pub fn advance(&mut self) {
        self.position += 1;
        for &(id, next_use) in self.schedule.uses(self.position as usize - 1) {
            self.values[id.index()].next_use = next_use;
            self.release_if_dead(id);
        }
        self.locked = [0; 3];
    }

    pub fn release_if_dead(&mut self, id: Id) {
        if !self.is_needed(id) {
            self.drop_register(id);
            self.drop_memory(id);
        }
    }

    fn drop_register(&mut self, id: Id) {
        if let Some(register) = self.values[id.index()].register.take() {
            self.holders[self.bank(id) as usize][usize::from(register)] = None;
        }
    }

    fn drop_memory(&mut self, id: Id) {
        match self.values[id.index()].memory.take().map(|place| place.address) {
            Some(Address::Based(WAVE, offset)) => drop(self.residents.remove(&offset)),
            Some(Address::Based(_, offset)) => self.free_slots.push(offset),
            _ => {}
        }
    }

    fn assign(&mut self, id: Id, register: u8) {
        if let Some(old) = self.holders[self.bank(id) as usize][usize::from(register)].replace(id) {
            self.values[old.index()].register = None;
        }
        self.values[id.index()].register = Some(register);
    }

    pub fn held_in(&self, id: Id) -> Option<u8> {
        self.values[id.index()].register
    }

    pub fn stored_in(&self, id: Id) -> Option<Place> {
        self.values[id.index()].memory
    }

    pub fn location(&self, id: Id) -> Option<Location> {
        Some(match (self.held_in(id), self.stored_in(id)) {
            (Some(register), _) => Location::Register(self.bank(id), register),
            (None, Some(Place { address: Address::Based(WAVE, offset), bytes })) => Location::Wave(offset, bytes),
            (None, Some(Place { address: Address::Based(_, offset), .. })) => Location::Frame(offset),
            _ => return None,
        })
    }

    /// A register for a value. With `reuse`, it may be that of an operand that dies.
    fn vacate(&mut self, id: Id, reuse: bool) -> u8 {
        let bank = self.bank(id);
        let (holders, locked) = (self.holders[bank as usize], self.locked[bank as usize]);
        let is_locked = |register: u8| locked >> register & 1 != 0;
        let is_free = |&register: &u8| match holders[usize::from(register)] {
            Some(holder) if is_locked(register) => reuse && self.dies(holder),
            Some(holder) => !self.is_needed(holder),
            None => !is_locked(register),
        };
        // Values cross between units in the first registers, so others take the last.
        let registers = bank.registers(self.a.wide).iter().rev().copied();
        let free = self.values[id.index()].goal_register.into_iter().chain(registers.clone()).find(is_free);
        let register = free.unwrap_or_else(|| {
            let urgency = |&register: &u8| {
                holders[usize::from(register)].map_or(NEVER.into(), |holder| {
                    let Value { next_use, memory, .. } = self.values[holder.index()];
                    let is_clean = memory.is_some() || self.graph.is_constant(holder);
                    u64::from(next_use.saturating_sub(self.position)) << (2 * u32::from(is_clean))
                })
            };
            let victim = registers.filter(|&register| !is_locked(register)).max_by_key(urgency);
            self.a.failed |= victim.is_none();
            holders[usize::from(victim.unwrap_or(0))].inspect(|&holder| self.keep_in_memory(holder));
            victim.unwrap_or(0)
        });
        self.locked[bank as usize] |= 1 << register;
        self.assign(id, register);
        register
    }

    /// The register for a result that is written once all operands have been read.
    pub fn result(&mut self, id: Id) -> u8 {
        self.vacate(id, true)
    }

    /// The register for a result that is written earlier.
    pub fn fresh_result(&mut self, id: Id) -> u8 {
        self.vacate(id, false)
    }

    /// The register for a result that overwrites an operand, with that operand's value in it.
    pub fn result_over(&mut self, id: Id, operand: Id) -> u8 {
        let register = self.held_in(operand);
        if let Some(register) = register.filter(|_| self.dies(operand)) {
            self.assign(id, register);
            return register;
        }
        self.locked[self.bank(id) as usize] |= register.map_or(0, |register| 1 << register);
        let result = self.fresh_result(id);
        self.copy_to(result, operand);
        result
    }

    pub fn register(&mut self, id: Id) -> u8 {
        if let Some(register) = self.held_in(id) {
            self.locked[self.bank(id) as usize] |= 1 << register;
            return register;
        }
        let register = self.vacate(id, false);
        self.fetch(register, id);
        register
    }

    pub fn vector(&mut self, id: Id) -> Operand {
        let register = self.register(id);
        self.a.vector(register)
    }

    /// A vector, in a register or in memory.
    pub fn vector_or_memory(&mut self, id: Id) -> Operand {
        if self.held_in(id).is_some() { self.vector(id) } else { self.memory(id).into() }
    }

    /// Memory that holds a vector until the task ends.
    pub fn memory(&mut self, id: Id) -> Address {
        self.keep_in_memory(id);
        match (self.stored_in(id), self.graph.constant(id)) {
            (Some(place), _) => place.address,
            (None, constant) => {
                self.a.failed |= constant.is_none();
                let constant = constant.unwrap_or_default();
                let is_mask = self.graph.as_mask(id).is_some();
                let truths = || self.graph.each_lane(|lane| (constant.word as u32 >> lane & 1).wrapping_neg());
                self.a.constant(if is_mask { truths() } else { constant.lanes })
            }
        }
    }

    /// Copies a value to a register, without noting that. The host's flags are kept.
    pub fn copy_to(&mut self, register: u8, id: Id) {
        match self.held_in(id) {
            Some(from) => self.a.copy(self.bank(id), register, from),
            None => self.fetch(register, id),
        }
    }

    fn fetch(&mut self, register: u8, id: Id) {
        match (self.bank(id), self.graph.constant(id).map(|constant| constant.word), self.stored_in(id)) {
            (Bank::General, Some(word), _) => self.a.load_word(register, word),
            (Bank::Opmask, Some(bits), _) => {
                let bits = self.a.constant([bits as u32; _]);
                self.a.emit(VEX_Kmovw_kr_km16, &[k(register), bits.into()]);
            }
            (bank, _, Some(place)) => self.a.load(bank, register, place),
            (bank, ..) => {
                self.a.failed |= !self.graph.is_constant(id);
                let address = if self.a.failed { Address::Constant(0) } else { self.memory(id) };
                self.a.load(bank, register, Place { address, bytes: 0 });
            }
        }
    }

    fn overlapping(&self, bytes: Range<i32>) -> Vec<Id> {
        let size = |id: Id| self.stored_in(id).map_or(0, |place| i32::from(place.bytes));
        let near = self.residents.range(bytes.start - SLOT + 1..bytes.end);
        near.filter(|&(&offset, &id)| offset + size(id) > bytes.start).map(|(_, &id)| id).collect()
    }

    /// Gives a value that is only in a register a place in memory.
    fn keep_in_memory(&mut self, id: Id) {
        if let Value { register: Some(register), memory: None, .. } = self.values[id.index()]
            && !self.graph.is_constant(id)
        {
            let place = self.slot(id);
            self.a.store(self.bank(id), place, register);
        }
    }

    fn slot(&mut self, id: Id) -> Place {
        let offset = self.free_slots.pop().unwrap_or_else(|| {
            self.slots += 1;
            Frame::SPILLS + SLOT * (self.slots as i32 - 1)
        });
        self.a.failed |= self.slots > SPILLS;
        *self.values[id.index()].memory.insert(Place { address: Address::Based(FRAME, offset), bytes: 8 })
    }

    /// Notes that the wave holds a value.
    pub fn reside(&mut self, id: Id, offset: i32, bytes: u8) {
        let place = Place { address: Address::Based(WAVE, offset), bytes };
        if self.is_needed(id) && !self.graph.is_constant(id) {
            self.evacuate(offset..offset + 1);
            self.drop_memory(id);
            self.values[id.index()].memory = Some(place);
            self.residents.insert(offset, id);
        }
    }

    /// Saves the values in bytes of the wave that are about to change.
    pub fn evacuate(&mut self, bytes: Range<i32>) {
        for id in self.overlapping(bytes) {
            let (bank, old) = (self.bank(id), self.stored_in(id));
            self.drop_memory(id);
            if let Some(old) = old.filter(|_| self.is_needed(id) && self.held_in(id).is_none()) {
                let (scratch, place) = (bank.scratch(), self.slot(id));
                self.a.load(bank, scratch, old);
                self.a.store(bank, place, scratch);
            }
        }
    }

    /// Brings the values in these bytes of the wave into registers, if they will be used again.
    pub fn prefetch(&mut self, bytes: Range<i32>) {
        for id in self.overlapping(bytes) {
            if self.values[id.index()].next_use != NEVER {
                self.register(id);
            }
        }
    }

    /// Empties the registers that a call does not preserve.
    pub fn prepare_call(&mut self) {
        for (bank, holders) in self.holders.into_iter().enumerate() {
            for (register, id) in (0..).zip(holders).filter_map(|(register, id)| Some((register, id?))) {
                if bank != Bank::General as usize || !Bank::PRESERVED.contains(&register) {
                    if self.is_needed(id) {
                        self.keep_in_memory(id);
                    }
                    self.drop_register(id);
                }
            }
        }
    }

    /// Brings all values to their registers at once. The host's flags are kept.
    pub fn shuffle(&mut self, outputs: &[(u8, Id)]) {
        let source = |&(to, id): &(u8, Id)| Some((self.bank(id), to, self.held_in(id)?));
        let mut moves: Vec<_> = outputs.iter().filter_map(source).filter(|(_, to, from)| to != from).collect();
        while let Some(&(bank, blocked, _)) = moves.first() {
            let is_read = |bank: Bank, to: u8| moves.iter().any(|other| (other.0, other.2) == (bank, to));
            if let Some(index) = moves.iter().position(|&(bank, to, _)| !is_read(bank, to)) {
                let (bank, to, from) = moves.swap_remove(index);
                self.a.copy(bank, to, from);
            } else {
                self.a.copy(bank, bank.scratch(), blocked);
                moves
                    .iter_mut()
                    .filter(|other| (other.0, other.2) == (bank, blocked))
                    .for_each(|other| other.2 = bank.scratch());
            }
        }
        for &(register, id) in outputs {
            if self.held_in(id).is_none() {
                self.fetch(register, id);
            }
        }
    }
}

impl Bank {
    fn scratch(self) -> u8 {
        [super::assembler::RAX, SCRATCH[0], super::assembler::SCRATCH_TRUTHS][self as usize]
    }
}

impl Assembler {
    pub fn copy(&mut self, bank: Bank, to: u8, from: u8) {
        match bank {
            _ if to == from => {}
            Bank::General => self.emit(Mov_r64_rm64, &[gpr(W64, to), gpr(W64, from)]),
            Bank::Vector => self.load_vector(to, self.vector(from)),
            Bank::Opmask => self.emit(VEX_Kmovw_kr_km16, &[k(to), k(from)]),
        }
    }

    pub fn load_word(&mut self, register: u8, word: u64) {
        match (u32::try_from(word), i32::try_from(word as i64)) {
            (Ok(word), _) => self.emit(Mov_r32_imm32, &[gpr(W32, register), Operand::Immediate(W32, word as i32)]),
            (_, Ok(word)) => self.emit(Mov_rm64_imm32, &[gpr(W64, register), Operand::Immediate(W64, word)]),
            _ => self.emit(Mov_r64_imm64, &[gpr(W64, register), Operand::Quad(word)]),
        }
    }

    pub fn load_vector(&mut self, register: u8, from: Operand) {
        self.either([VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu32_zmm_k1z_zmmm512], &[self.vector(register), from]);
    }

    pub fn store_vector(&mut self, to: Address, register: u8) {
        self.either([VEX_Vmovdqu_ymmm256_ymm, EVEX_Vmovdqu32_zmmm512_k1z_zmm], &[to.into(), self.vector(register)]);
    }

    pub fn load(&mut self, bank: Bank, register: u8, Place { address, bytes }: Place) {
        let width = if bytes == 4 { W32 } else { W64 };
        match bank {
            Bank::General => self.sized(width, [Mov_r32_rm32, Mov_r64_rm64], &[gpr(width, register), address.into()]),
            Bank::Vector => self.load_vector(register, address.into()),
            Bank::Opmask => self.emit(VEX_Kmovw_kr_km16, &[k(register), address.into()]),
        }
    }

    pub fn store(&mut self, bank: Bank, Place { address, bytes }: Place, register: u8) {
        let width = if bytes == 4 { W32 } else { W64 };
        match bank {
            Bank::General => self.sized(width, [Mov_rm32_r32, Mov_rm64_r64], &[address.into(), gpr(width, register)]),
            Bank::Vector => self.store_vector(address, register),
            Bank::Opmask => self.emit(VEX_Kmovw_m16_kr, &[address.into(), k(register)]),
        }
    }
}
