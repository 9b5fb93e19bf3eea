//! A kernel's instructions as lines of assembly, and what its registers hold at each.

use std::fmt::Write;
use std::sync::Arc;

use wavetank_isa::Generation;
use wavetank_isa::wait::{Counter, Wait};

use super::allocate::Allocation;
use super::code::{Code, Dependency, Instruction, Operand, state};
use super::liveness::Liveness;
use crate::graph::{MemoryDirection, MemoryKind, Register, RegisterType};
use crate::names::named;
use crate::target::Gpu;
use crate::{LogLevel, PointerType};

named! {
    /// Whether an operand holds registers at some line.
    AllocationState {
        /// Not yet.
        Unallocated,
        /// It does.
        Allocated,
        /// It has given them back.
        Freed,
        /// It needs none.
        NoAllocation,
        /// There is no such operand or line.
        Error,
    }

    /// A cell of the liveness chart: one register at one line.
    RegisterLiveState {
        /// Nothing holds it.
        Dead = " ",
        /// It is written.
        Write = "^",
        /// It is read.
        Read = "v",
        /// Both.
        ReadWrite = "x",
        /// It is read later.
        Live = ":",
        /// It is held for the sake of its neighbours.
        Allocated = "_",
    }
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub text: String,
    pub note: Arc<str>,
    /// Its instruction, or the next: the block, the place in that, and the place in the kernel.
    pub block: usize,
    pub index: usize,
    pub position: usize,
    /// It is a wait or a no-op that `flow` asked for.
    pub added: bool,
}

/// A kernel's instructions, numbered from 0 as lines.
#[derive(Clone, Debug)]
pub struct Listing {
    pub(super) lines: Vec<Line>,
    pub(super) code: Code,
    liveness: Liveness,
    allocation: Allocation,
}

/// The instructions that make a wait.
pub(super) fn wait_lines(generation: Generation, wait: &Wait) -> Vec<String> {
    match wait.thresholds().collect::<Vec<_>>()[..] {
        [(Counter::Load, loads), (Counter::Ds, lds)] => {
            vec![format!("s_wait_loadcnt_dscnt {:#x}", u32::from(loads) << 8 | u32::from(lds))]
        }
        _ => wait.assembly(generation),
    }
}

impl Listing {
    pub(super) fn new(gpu: &Gpu, code: Code, liveness: Liveness, allocation: Allocation) -> Self {
        let mut this = Self { lines: Vec::new(), code, liveness, allocation };
        let blocks = this.code.blocks.iter().enumerate();
        let instructions =
            blocks.flat_map(|(block, own)| own.instructions.iter().enumerate().map(move |each| (block, each)));
        let mut lines = Vec::new();
        for (position, (block, (index, instruction))) in instructions.enumerate() {
            let line = |text| Line { text, note: Arc::clone(&instruction.note), block, index, position, added: false };
            match instruction.mnemonic {
                "" => lines.extend(wait_lines(gpu.generation(), &instruction.wait).into_iter().map(line)),
                _ => lines.push(line(this.print(instruction))),
            }
        }
        this.lines = lines;
        this
    }

    fn print(&self, Instruction { mnemonic, operands, modifiers, .. }: &Instruction) -> String {
        let mut text = String::with_capacity(64);
        let halves: &[&[usize]] =
            if mnemonic.starts_with("v_dual") { &[&[0, 2, 3], &[1, 4, 5]] } else { &[&[0, 1, 2, 3, 4, 5]] };
        for half in halves {
            text += if text.is_empty() { "" } else { " :: " };
            text += mnemonic;
            for (index, &operand) in half.iter().filter_map(|&index| operands.get(index)).enumerate() {
                text += if index == 0 { " " } else { ", " };
                // A string takes all that is written to it.
                let _ = self.print_operand(&mut text, operand);
            }
        }
        text + modifiers
    }

    fn print_operand(&self, text: &mut String, operand: Operand) -> std::fmt::Result {
        match operand {
            Operand::Register(register) | Operand::Negated(register) => {
                let sign = if operand == Operand::Negated(register) { "-" } else { "" };
                let letter = match self.code.file(register) {
                    RegisterType::Scalar => 's',
                    RegisterType::Accumulator => 'a',
                    _ => 'v',
                };
                match (self.place(register), register.count) {
                    (first, 1) => write!(text, "{sign}{letter}{first}"),
                    (first, count) => write!(text, "{sign}{letter}[{first}:{}]", first + count - 1),
                }
            }
            Operand::Constant(bits) if (-16..=64).contains(&(bits as i32)) => write!(text, "{}", bits as i32),
            Operand::Constant(bits) => write!(text, "{bits:#x}"),
            Operand::Fixed(RegisterType::NullLiteral) => text.write_str("null"),
            Operand::Fixed(register) => text.write_str(&register.name().to_ascii_lowercase()),
            Operand::Label(block) => text.write_str(&self.label(block)),
            Operand::Text(own) => text.write_str(own),
        }
    }

    fn label(&self, block: usize) -> String {
        if self.code.blocks[block].starts_main_loop { ".Lmain_loop".to_owned() } else { format!(".L{block}") }
    }

    fn place(&self, register: Register) -> u32 {
        self.allocation.places[register.id as usize] + register.offset
    }

    pub(super) fn instruction(&self, line: &Line) -> Option<&Instruction> {
        self.code.blocks[line.block].instructions.get(line.index).filter(|_| !line.added)
    }

    fn operand(&self, line: usize, operand: usize) -> Option<Operand> {
        self.instruction(self.lines.get(line)?)?.operands.get(operand).copied()
    }

    /// VGPRs, SGPRs and AGPRs.
    pub(crate) fn registers(&self) -> [u32; 3] {
        self.allocation.used
    }

    /// The text of each line.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.text.as_str())
    }

    /// The implicit state that a line takes.
    pub fn dependency(&self, line: usize) -> Dependency {
        self.lines.get(line).and_then(|line| self.instruction(line)).map_or(Dependency::None, Instruction::dependency)
    }

    /// How a line loads or stores, if it does, and through what kind of pointer.
    pub fn access(&self, line: usize) -> Option<(MemoryDirection, MemoryKind, PointerType)> {
        self.instruction(self.lines.get(line)?)?.access
    }

    /// What a line's operands are, and then what it takes without naming it.
    pub fn operand_types(&self, line: usize) -> Vec<RegisterType> {
        let Some(instruction) = self.lines.get(line).and_then(|line| self.instruction(line)) else { return Vec::new() };
        let named = instruction.operands.iter().map(|operand| match *operand {
            Operand::Register(register) | Operand::Negated(register) => self.code.file(register),
            Operand::Fixed(register) => register,
            Operand::Label(_) => RegisterType::Label,
            Operand::Text(text) if text.starts_with("ttmp") => RegisterType::Scalar,
            Operand::Constant(_) | Operand::Text(_) => RegisterType::Literal,
        });
        let mut types: Vec<_> = named.collect();
        let implied =
            [(state::SCC, RegisterType::SCC), (state::M0, RegisterType::M0), (state::LDS, RegisterType::LocalData)];
        for (bit, register) in implied {
            if (instruction.reads_state | instruction.writes_state) & bit != 0 && !types.contains(&register) {
                types.push(register);
            }
        }
        types
    }

    /// Whether an operand of `line` holds its registers at the line `at`.
    pub fn allocation_state(&self, line: usize, operand: usize, at: usize) -> AllocationState {
        let (Some(operand), Some(at)) = (self.operand(line, operand), self.lines.get(at)) else {
            return AllocationState::Error;
        };
        let Some(register) = operand.register() else { return AllocationState::NoAllocation };
        let lives = &self.allocation.lives[register.id as usize];
        match lives.iter().find(|life| life.start <= at.position) {
            Some(life) if life.contains(&at.position) => AllocationState::Allocated,
            Some(_) => AllocationState::Freed,
            None => AllocationState::Unallocated,
        }
    }

    /// For each line, the state of each register of a file.
    pub fn liveness_chart(&self, file: RegisterType) -> Vec<Vec<RegisterLiveState>> {
        use RegisterLiveState::*;
        let files = [RegisterType::Vector, RegisterType::Scalar, RegisterType::Accumulator];
        let width = files.iter().position(|&own| own == file).map_or(0, |index| self.allocation.used[index]);
        let mut rows = vec![vec![Dead; width as usize]; self.lines.last().map_or(0, |line| line.position + 1)];
        let mut columns = vec![None; self.liveness.owners.len()];
        for (info, id) in self.code.registers.iter().zip(0..).filter(|register| register.0.file == file) {
            let whole = Register { id, offset: 0, count: info.dwords };
            for (unit, column) in self.liveness.units(whole).zip(self.place(whole) as usize..) {
                columns[unit] = Some(column);
                self.allocation.lives[id as usize]
                    .iter()
                    .cloned()
                    .flatten()
                    .for_each(|at| rows[at][column] = Allocated);
            }
        }
        let mut each = rows.iter_mut().rev();
        for (block, live_out) in self.code.blocks.iter().zip(&self.liveness.live_out).rev() {
            let mut live = live_out.clone();
            for (instruction, row) in block.instructions.iter().rev().zip(&mut each) {
                let own = |register| self.liveness.units(register).filter_map(|unit| columns[unit]);
                live.iter().filter_map(|unit| columns[unit]).for_each(|column| row[column] = Live);
                instruction.reads().flat_map(own).for_each(|column| row[column] = Read);
                for column in instruction.writes().flat_map(own) {
                    row[column] = if row[column] == Read { ReadWrite } else { Write };
                }
                self.liveness.step_back(instruction, &mut live, |_, _| {});
            }
        }
        let before = |state: &RegisterLiveState| match state {
            Write => Dead,
            Read | ReadWrite => Live,
            other => *other,
        };
        let row = |line: &Line| {
            if line.added { rows[line.position].iter().map(before).collect() } else { rows[line.position].clone() }
        };
        self.lines.iter().map(row).collect()
    }

    /// The labels, the instructions and as many comments as are wanted.
    pub(crate) fn write(&self, text: &mut String, comments: LogLevel) -> std::fmt::Result {
        let branches = self.code.blocks.iter().filter_map(|block| block.instructions.last()?.target());
        let targets: Vec<_> = branches.collect();
        let chart = if comments >= LogLevel::Trace { self.liveness_chart(RegisterType::Vector) } else { Vec::new() };
        let mut next_block = 0;
        for (number, line) in self.lines.iter().enumerate() {
            for block in next_block..=line.block {
                let title = &self.code.blocks[block].title;
                if comments >= LogLevel::Info && !title.is_empty() {
                    writeln!(text, "\n// {}{}", title[..1].to_uppercase(), &title[1..])?;
                }
                if targets.contains(&block) {
                    writeln!(text, "{}:", self.label(block))?;
                }
            }
            next_block = line.block + 1;
            let level = match line.added {
                _ if line.note.starts_with("assertion") => LogLevel::Error,
                true => LogLevel::Info,
                false => LogLevel::Verbose,
            };
            let mut comment = chart.get(number).map_or(String::new(), |row| {
                format!(" |{}|", row.iter().map(|state| state.name()).collect::<String>())
            });
            if let Some(instruction) = self.instruction(line).filter(|_| comments >= LogLevel::Debug) {
                write!(comment, " [{:?} stream, takes {}]", instruction.stream, instruction.dependency())?;
            }
            match if comments >= level { &*line.note } else { "" } {
                "" if comment.is_empty() => writeln!(text, "  {}", line.text),
                "" => writeln!(text, "  {:<71} //{comment}", line.text),
                note => writeln!(text, "  {:<71} //{comment} {note}", line.text),
            }?;
        }
        Ok(())
    }
}
