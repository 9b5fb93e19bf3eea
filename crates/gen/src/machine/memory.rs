//! The instructions that reach memory, and those that order them.

use wavetank_isa::wait::{Counter, Wait};
use wavetank_isa::{Family, Generation};

use super::code::{Instruction, Operand, Stream, state};
use super::emit::Form;
use super::select::Selector;
use crate::error::Result;
use crate::graph::{Access, MemoryDirection, MemoryKind, Register, RegisterType};
use crate::{AssertOpKind, Expr, PointerType};

/// The mnemonics of a memory instruction: as gfx9 and gfx10 spell it, and as later generations do.
fn spellings(space: &str, direction: MemoryDirection, bytes: u32) -> String {
    let loads = direction == MemoryDirection::Load;
    let (verb, bits) = (if loads { "load" } else { "store" }, 8 * bytes);
    let new = if loads && bytes < 4 { format!("u{bits}") } else { format!("b{bits}") };
    let old = match (space, bytes) {
        ("ds", _) => format!("{}_{new}", if loads { "read" } else { "write" }),
        (_, 1 | 2) => format!("{verb}_{}{}", if loads { "u" } else { "" }, if bytes == 1 { "byte" } else { "short" }),
        (_, 4) => format!("{verb}_dword"),
        _ => format!("{verb}_dwordx{}", bytes / 4),
    };
    format!("{space}_{old}|{space}_{verb}_{new}")
}

fn offset_modifier(offset: u32) -> String {
    if offset == 0 { String::new() } else { format!(" offset:{offset}") }
}

impl Selector<'_> {
    fn no_offset(&self) -> Operand {
        match self.gpu.generation() {
            Generation::Gfx12 => Operand::Fixed(RegisterType::NullLiteral),
            _ => Operand::Constant(0),
        }
    }

    pub fn access(&mut self, access: &Access) -> Result<()> {
        let Access { direction, kind, data, bytes, pointer, .. } = *access;
        if let (MemoryKind::Scalar, Some(data), Some(pointer)) = (kind, data, pointer) {
            return self.load_scalar(data, pointer.slice(0, PointerType::PointerGlobal.dwords()), 0).map(drop);
        }
        let asynchronous = kind == MemoryKind::Buffer2LDS && self.gpu.is(Family::Gfx1250);
        // A transfer adds its offset to both addresses.
        let (space, limit) = match kind {
            MemoryKind::Local => ("ds", 1 << 16),
            MemoryKind::Global => ("global", 1 << 11),
            MemoryKind::Buffer2LDS => ("buffer", 1),
            _ => ("buffer", 1 << 12),
        };
        let mnemonic = match access.transposing {
            Some(mnemonic) => mnemonic,
            None if asynchronous => self.gpu.spell(&format!("global_load_async_to_lds_b{}", 8 * bytes))?,
            None => self.gpu.spell(&spellings(space, direction, bytes))?,
        };
        let (varying, offset) = access.offset.split_offset(limit);
        let (address, mut data) = (self.operand(&varying, Form::Vector)?, data.map(Operand::from));
        let mut modifiers = offset_modifier(offset);
        match &access.lds {
            Some(lds) if asynchronous => data = Some(self.operand(lds, Form::Vector)?),
            Some(lds) => {
                let (wave, constant) = lds.split_offset(1 << 31);
                self.salu("s_add_u32", Some(Operand::Fixed(RegisterType::M0)), &[&wave, &constant.into()])?;
                modifiers += " lds";
            }
            None => {}
        }
        let mut operands: Vec<_> = data.into_iter().chain([address]).collect();
        match pointer {
            Some(pointer) if space == "buffer" && !asynchronous => {
                operands.extend([pointer.into(), self.no_offset()]);
                modifiers.insert_str(0, " offen");
            }
            _ => {
                operands.rotate_left(usize::from(direction == MemoryDirection::Store));
                operands.extend(
                    pointer.map(|pointer| Operand::from(pointer.slice(0, PointerType::PointerGlobal.dwords()))),
                );
            }
        }
        let loaded = access.data.filter(|_| direction == MemoryDirection::Load);
        let (stream, reads) = match (kind, direction) {
            (MemoryKind::Local, _) => (Stream::Local, state::LDS),
            (MemoryKind::Buffer2LDS, _) => {
                (Stream::Load, state::MEMORY | state::LDS | if asynchronous { 0 } else { state::M0 })
            }
            (_, MemoryDirection::Load) => (Stream::Load, state::MEMORY),
            _ => (Stream::Store, state::MEMORY),
        };
        let instruction = self.push(mnemonic, stream, usize::from(loaded.is_some()), operands);
        (instruction.modifiers, instruction.reads_state) = (modifiers, reads);
        let pointer = match kind {
            MemoryKind::Local => PointerType::PointerLocal,
            _ if space == "buffer" && !asynchronous => PointerType::Buffer,
            _ => PointerType::PointerGlobal,
        };
        instruction.access = Some((direction, kind, pointer));
        loaded.into_iter().for_each(|loaded| self.wrote(loaded));
        Ok(())
    }

    pub fn load_scalar(&mut self, to: Register, pointer: Register, offset: u32) -> Result<&mut Instruction> {
        let mnemonic = self.gpu.spell(&spellings("s", MemoryDirection::Load, 4 * to.count))?;
        self.wrote(to);
        let load = self.push(mnemonic, Stream::Argument, 1, vec![to.into(), pointer.into(), Operand::Constant(offset)]);
        load.reads_state = state::MEMORY;
        load.access = Some((MemoryDirection::Load, MemoryKind::Scalar, PointerType::PointerGlobal));
        Ok(load)
    }

    pub fn move_tensor(&mut self, descriptor: Register) {
        let groups = vec![descriptor.slice(0, 4).into(), descriptor.slice(4, 8).into()];
        let instruction = self.push("tensor_load_to_lds", Stream::Load, 0, groups);
        instruction.reads_state = state::MEMORY | state::LDS;
        instruction.access = Some((MemoryDirection::Load, MemoryKind::Buffer2LDS, PointerType::TDM));
    }

    pub fn atomic_add(&mut self, data: Register, pointer: Register, offset: &Expr) -> Result<()> {
        let operands = vec![data.into(), self.operand(offset, Form::Vector)?, pointer.into(), self.no_offset()];
        let returning = match self.gpu.generation() {
            Generation::Gfx12 => "th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
            _ if self.gpu.has("buffer_inv") => "sc0",
            _ => "glc",
        };
        let atomic = self.push(self.gpu.spell("buffer_atomic_add|buffer_atomic_add_u32")?, Stream::Load, 1, operands);
        (atomic.accumulates, atomic.modifiers, atomic.writes_state) =
            (true, format!(" offen {returning}"), state::MEMORY);
        self.wrote(data);
        Ok(())
    }

    /// Sets `to` to `from` plus two words.
    pub fn add_address(&mut self, to: Register, from: Register, words: [Operand; 2]) -> Result<()> {
        for (word, spellings) in [(0, "s_add_u32|s_add_co_u32"), (1, "s_addc_u32|s_add_co_ci_u32")] {
            let operands = vec![to.word(word).into(), from.word(word).into(), words[word as usize]];
            let add = self.push(self.gpu.spell(spellings)?, Stream::Scalar, 1, operands);
            (add.writes_state, add.reads_state) = (state::SCC, if word == 0 { 0 } else { state::SCC });
        }
        Ok(())
    }

    pub fn point(&mut self, to: Register, base: &Expr, products: &[(Expr, Expr)]) -> Result<()> {
        let mut from = self.value(base)?.register().unwrap_or(to);
        for (a, b) in products.iter().filter(|(a, b)| a.constant() != Some(0) && b.constant() != Some(0)) {
            let high = if a.largest().checked_mul(b.largest()).is_some() { 0_u32.into() } else { a.multiply_high(b) };
            let words = [self.value(&(a * b))?, self.value(&high)?];
            self.add_address(to, from, words)?;
            from = to;
        }
        if from != to {
            self.copy(to, from.into(), Stream::Scalar);
        }
        Ok(())
    }

    /// A wait that nothing which touches some [`state`] may cross.
    pub fn wait(&mut self, wait: Wait, orders: u8) {
        let instruction = self.push("", Stream::Local, 0, Vec::new());
        (instruction.wait, instruction.writes_state) = (wait, orders);
    }

    fn ordering(&mut self, mnemonic: &'static str, modifiers: &str, orders: u8) {
        let instruction = self.push(mnemonic, Stream::Local, 0, Vec::new());
        (instruction.modifiers, instruction.writes_state) = (modifiers.to_owned(), orders);
    }

    pub fn barrier(&mut self, transfers: Wait) {
        let split = self.gpu.generation() == Generation::Gfx12;
        // A wait that counts loads must stay among them.
        let orders = state::LDS | if transfers == Wait::default() { 0 } else { state::MEMORY };
        self.wait(transfers.until(Counter::lds(self.gpu.generation()), 0), orders);
        let steps: &[_] = if split { &["s_barrier_signal", "s_barrier_wait"] } else { &["s_barrier"] };
        steps.iter().for_each(|mnemonic| self.ordering(mnemonic, if split { " -1" } else { "" }, state::LDS));
    }

    /// As in the memory model of LLVM's AMDGPU back end, for the scope of one GPU.
    pub fn release(&mut self) {
        match self.gpu.generation() {
            Generation::Gfx12 => self.ordering("global_wb", " scope:SCOPE_DEV", state::MEMORY),
            _ if self.gpu.has("buffer_inv") => self.ordering("buffer_wbl2", " sc1", state::MEMORY),
            _ => {}
        }
        let stores = if self.gpu.generation() == Generation::Gfx9 { Counter::Load } else { Counter::Store };
        self.wait(Wait::default().until(stores, 0), state::MEMORY);
    }

    pub fn acquire(&mut self) {
        let steps: &[_] = match self.gpu.generation() {
            Generation::Gfx12 => &[("global_inv", " scope:SCOPE_DEV")],
            Generation::Gfx10 | Generation::Gfx11 => &[("buffer_gl1_inv", ""), ("buffer_gl0_inv", "")],
            _ if self.gpu.has("buffer_inv") => &[("buffer_inv", " sc1")],
            Generation::Gfx9 => &[("buffer_wbinvl1_vol", "")],
        };
        steps.iter().for_each(|(mnemonic, modifiers)| self.ordering(mnemonic, modifiers, state::MEMORY));
        self.wait(Wait::default().until(Counter::Load, 0), state::MEMORY);
    }

    /// The branch here left the lanes that failed in VCC. Only they run it, so a fault or a debugger names them.
    pub fn trap(&mut self, message: &str) -> Result<()> {
        use RegisterType::{EXEC, EXEC_HI, EXEC_LO, VCC_HI, VCC_LO};
        self.note = format!("assertion failed: {}", message.escape_debug()).into();
        let set_exec = |this: &mut Self, mnemonic, exec, lanes| {
            this.push(mnemonic, Stream::Scalar, 1, vec![Operand::Fixed(exec), lanes]).writes_state = state::MEMORY;
        };
        for (exec, vcc) in [(EXEC_LO, VCC_LO), (EXEC_HI, VCC_HI)].into_iter().take(self.gpu.lanes as usize / 32) {
            set_exec(self, "s_mov_b32", exec, Operand::Fixed(vcc));
        }
        if self.tuning.assertions == AssertOpKind::STrap {
            self.ordering("s_trap", " 2", state::MEMORY);
        } else {
            let pointer = self.operand(&0_u64.into(), Form::Scalar)?.register();
            let (direction, kind, offset) = (MemoryDirection::Store, MemoryKind::Global, 0_u32.into());
            let data = self.operand(&offset, Form::Vector)?.register();
            self.access(&Access { direction, kind, data, bytes: 4, pointer, offset, lds: None, transposing: None })?;
        }
        let (mnemonic, exec) = if self.gpu.lanes == 64 { ("s_mov_b64", EXEC) } else { ("s_mov_b32", EXEC_LO) };
        set_exec(self, mnemonic, exec, Operand::Constant(u32::MAX));
        Ok(())
    }
}
