//! Instruction selection: walks the control graph, and lays out its branches.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavetank_isa::wait::{Counter, Wait};
use wavetank_isa::{Format, Role};

use super::code::{Block, Code, Operand, Stream, state};
use super::emit::Form;
use crate::error::Result;
use crate::graph::{ControlGraph, Multiply, Operation, Register, RegisterType};
use crate::target::Gpu;
use crate::{Expr, PointerType, Tuning};

pub struct Selector<'a> {
    pub gpu: &'a Gpu,
    pub tuning: &'a Tuning,
    graph: &'a ControlGraph,
    pub code: Code,
    /// The block that instructions go to, and what they are for.
    pub block: usize,
    pub note: Arc<str>,
    /// What the host passes, in order.
    pub arguments: Vec<Expr>,
    pub argument_pointer: Register,
    pub work_item: Register,
    pub workgroup: Operand,
    /// Values that registers hold here, and the order in which they came.
    pub known: FxHashMap<(Expr, Form), Operand>,
    pub trail: Vec<(Expr, Form)>,
    /// The registers other than variables that those values were computed from.
    pub sources: FxHashSet<u32>,
    /// In the main loop: the block before it, and the [`Expr::reads`] that it changes.
    pub invariants: Option<(usize, u64)>,
    /// For each open loop, the blocks that branch out of it.
    breaks: Vec<Vec<usize>>,
}

pub fn select(gpu: &Gpu, graph: &ControlGraph, tuning: &Tuning) -> Result<(Code, Vec<Expr>)> {
    let mut code = Code { blocks: vec![Block::default()], registers: graph.registers.clone(), initial: Vec::new() };
    let mut initial = |file, dwords, number| {
        let register = code.register(file, dwords);
        code.initial.push((register, number));
        register
    };
    let argument_pointer = initial(RegisterType::Scalar, PointerType::PointerGlobal.dwords(), 0);
    let work_item = initial(RegisterType::Vector, 1, 0);
    let architected = gpu.processor.capabilities().architected_sgprs;
    let workgroup = if architected { Operand::Text("ttmp9") } else { initial(RegisterType::Scalar, 1, 2).into() };
    let (note, arguments, known, trail, sources, breaks) = Default::default();
    let mut selector = Selector {
        gpu,
        tuning,
        graph,
        code,
        block: 0,
        note,
        arguments,
        argument_pointer,
        work_item,
        workgroup,
        known,
        trail,
        sources,
        invariants: None,
        breaks,
    };
    selector.nodes(0..graph.nodes.len())?;
    selector.note = "".into();
    selector.push("s_endpgm", Stream::Scalar, 0, Vec::new());
    Ok((selector.code, selector.arguments))
}

impl Code {
    pub fn register(&mut self, file: RegisterType, dwords: u32) -> Register {
        self.registers.push(crate::graph::RegisterInfo { file, dwords, variable: 0 });
        Register { id: self.registers.len() as u32 - 1, offset: 0, count: dwords }
    }
}

impl Selector<'_> {
    fn nodes(&mut self, mut nodes: Range<usize>) -> Result<()> {
        while let Some(node) = self.graph.nodes[..nodes.end].get(nodes.start) {
            self.note = Arc::clone(&node.note);
            self.operation(&node.operation, nodes.start + 1..node.end)?;
            nodes.start = node.end;
        }
        Ok(())
    }

    /// Selects a body. What it computes is forgotten after it.
    fn scoped(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mark = self.trail.len();
        body(self)?;
        self.trail.drain(mark..).for_each(|key| _ = self.known.remove(&key));
        Ok(())
    }

    /// Forgets the values that read any of `reads`.
    fn forget(&mut self, reads: u64) {
        self.known.retain(|(value, _), _| value.reads() & reads == 0);
        if reads & Expr::DATA != 0 {
            self.sources.clear();
        }
    }

    /// Notes that a register has changed.
    pub fn wrote(&mut self, register: Register) {
        let data = if self.sources.contains(&register.id) { Expr::DATA } else { 0 };
        match self.code.registers[register.id as usize].variable | data {
            0 => {}
            reads => self.forget(reads),
        }
    }

    fn start_block(&mut self) -> usize {
        self.block = self.code.blocks.len();
        self.code.blocks.push(Block::default());
        self.block
    }

    /// Ends the block with a branch that is taken if `condition` is `taken`, and gives that block.
    fn branch(&mut self, condition: &Expr, taken: bool, target: usize) -> Result<usize> {
        let mnemonic = match condition.constant() {
            Some(value) if (value != 0) == taken => "s_branch",
            _ if self.compare(condition)? == taken => "s_cbranch_scc1",
            _ => "s_cbranch_scc0",
        };
        self.push(mnemonic, Stream::Scalar, 0, vec![Operand::Label(target)]).reads_state = state::SCC;
        let from = self.block;
        self.start_block();
        Ok(from)
    }

    /// Makes the branches that end some blocks come here.
    fn join(&mut self, from: &[usize]) {
        let here = if self.code.blocks[self.block].instructions.is_empty() { self.block } else { self.start_block() };
        for &block in from {
            self.code.blocks[block]
                .instructions
                .last_mut()
                .into_iter()
                .for_each(|branch| branch.operands[0] = Operand::Label(here));
        }
    }

    fn operation(&mut self, operation: &Operation, body: Range<usize>) -> Result<()> {
        match operation {
            Operation::Assign(to, value) => self.assign(*to, value)?,
            Operation::Pack(to, pieces) => self.pack(*to, pieces)?,
            Operation::Point(to, base, products) => self.point(*to, base, products)?,
            Operation::Advance(to, bytes) => {
                let bytes = self.value(bytes)?;
                self.add_address(*to, *to, [bytes, Operand::Constant(0)])?;
            }
            Operation::Access(access) => self.access(access)?,
            Operation::MoveTensor(descriptor) => self.move_tensor(*descriptor),
            Operation::AtomicAdd(data, pointer, offset) => self.atomic_add(*data, *pointer, offset)?,
            Operation::Multiply(multiply) => self.multiply(multiply),
            Operation::Barrier(transfers) => self.barrier(*transfers),
            Operation::Release => self.release(),
            Operation::Acquire => self.acquire(),
            Operation::Trap(message) => self.trap(message)?,
            Operation::Stage(title) => {
                let block = &mut self.code.blocks[self.block];
                if block.instructions.is_empty() && block.title.is_empty() {
                    block.title.clone_from(title);
                }
                self.scoped(|this| this.nodes(body))?;
            }
            Operation::If(condition) if condition.constant() == Some(0) => {}
            Operation::If(condition) => {
                let skip = self.branch(condition, false, 0)?;
                self.scoped(|this| this.nodes(body))?;
                self.join(&[skip]);
            }
            Operation::Loop { again, main } => self.repeat(again, *main, body)?,
            Operation::Break(condition) => {
                let from = self.branch(condition, true, 0)?;
                self.breaks.last_mut().into_iter().for_each(|breaks| breaks.push(from));
            }
        }
        Ok(())
    }

    fn repeat(&mut self, again: &Expr, main: bool, body: Range<usize>) -> Result<()> {
        let assigned = self.graph.nodes[body.clone()].iter().map(|node| match node.operation {
            Operation::Assign(to, _) => self.code.registers[to.id as usize].variable,
            _ => 0,
        });
        let changed = assigned.fold(Expr::DATA, |changed, variable| changed | variable);
        self.forget(changed);
        let (before, head) = (self.block, self.start_block());
        if main {
            self.invariants = Some((before, changed));
            self.code.blocks[head].starts_main_loop = true;
            self.code.blocks[head].title = "the main loop".to_owned();
        }
        self.breaks.push(Vec::new());
        self.scoped(|this| {
            this.nodes(body)?;
            this.branch(again, true, head).map(drop)
        })?;
        if main {
            // Scalar loads return in any order, so one that was left in flight would cost a full wait on every pass.
            let after = std::mem::replace(&mut self.block, before);
            self.note = "the loop's arguments".into();
            let arguments = Wait::default().until(Counter::scalar(self.gpu.generation()), 0);
            self.wait(arguments, state::LDS | state::SCC | state::MEMORY);
            (self.block, self.invariants) = (after, None);
        }
        let breaks = self.breaks.pop().unwrap_or_default();
        self.join(&breaks);
        Ok(())
    }

    /// Whether the two VGPRs of a dual instruction's `source` are in different banks, wherever they are allocated.
    fn banks_differ(&self, source: Role, a: Register, b: Register) -> bool {
        let banks = Format::Vopd.vgpr_banks(source).into();
        let alignment = |register: Register| self.code.registers[register.id as usize].alignment();
        let period = if a.id == b.id { banks } else { alignment(a).min(alignment(b)).min(banks) };
        a.offset % period != b.offset % period
    }

    fn multiply(&mut self, multiply: &Multiply) {
        let Multiply { mnemonic, modifiers, cycles, sum, factors: [a, b], scales, partner } = multiply;
        let (mnemonic, results, mut operands) = match *partner {
            Some([other, c, d]) if !self.banks_differ(Role::Src0, *a, c) || !self.banks_differ(Role::Src1, *b, d) => {
                self.multiply(&Multiply { partner: None, ..multiply.clone() });
                return self.multiply(&Multiply { sum: other, factors: [c, d], partner: None, ..multiply.clone() });
            }
            Some([other, c, d]) => ("v_dual_fmac_f32", 2, vec![*sum, other, *a, *b, c, d]),
            None if mnemonic.contains("fmac") => (*mnemonic, 1, vec![*sum, *a, *b]),
            None => (*mnemonic, 1, vec![*sum, *a, *b, *sum]),
        };
        let mut selects = String::new();
        if let Some([a, b]) = scales {
            operands.extend([a.register, b.register]);
            if self.gpu.generation() == wavetank_isa::Generation::Gfx9 {
                selects =
                    format!(" op_sel:[{},{},0] op_sel_hi:[{},{},0]", a.byte % 2, b.byte % 2, a.byte / 2, b.byte / 2);
            }
        }
        let instruction =
            self.push(mnemonic, Stream::Multiply, results, operands.into_iter().map(Operand::from).collect());
        (instruction.accumulates, instruction.cycles, instruction.modifiers) = (true, *cycles, selects + modifiers);
        self.wrote(*sum);
    }
}
