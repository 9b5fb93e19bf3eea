//! `wavetank disasm`: machine code as text, in the form that `llvm-objdump -d` prints.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use wavetank_isa::{Decoder, Field, Instruction, Processor, Surroundings, WaveSize};
use wavetank_object::{CodeObject, Section, Symbol, SymbolKind, demangle, demangle_without_parameters};

use crate::input;

/// Print the machine code in a file, as llvm-objdump does
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    object: input::Object,
    /// Only this kernel or device function, by its mangled or its source name
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Print lane masks and matrix operands as wide as they are in such waves [default: the GPU's usual size]
    #[arg(long, value_name = "LANES", value_parser = input::wave_size())]
    wave_size: Option<WaveSize>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let objects = args.object.read()?;
    let lacking = |processor: &Processor| args.wave_size.is_some_and(|size| !processor.supports(size));
    if let Some((processor, size)) =
        objects.iter().map(|object| object.target().processor).find(lacking).zip(args.wave_size)
    {
        bail!("{processor} has no waves of {} lanes", size.lanes());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    let mut found = false;
    for object in &objects {
        let processor = object.target().processor;
        let wave_size = args.wave_size.unwrap_or(processor.default_wave_size());
        for section in object.text_sections() {
            let listing = Listing::new(object, section, Decoder::new(processor, wave_size));
            let ranges = listing.ranges(args.kernel.as_deref());
            if !ranges.is_empty() {
                found = true;
                writeln!(out, "\nDisassembly of section {} for {}:", section.name.escape_debug(), object.target())?;
            }
            ranges.into_iter().try_for_each(|range| listing.print(&mut out, range))?;
        }
    }
    out.flush().context("cannot write the listing")?;
    match args.kernel {
        Some(name) if !found => Err(input::no_kernel(&args.object.path, &name)),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// One section of code, with its symbols by their offsets in it.
struct Listing<'a> {
    section: &'a Section,
    symbols: Vec<(usize, &'a Symbol)>,
    decoder: Decoder,
}

impl<'a> Listing<'a> {
    fn new(object: &'a CodeObject, section: &'a Section, decoder: Decoder) -> Self {
        let own = object.symbols().iter().filter(|symbol| symbol.section == section.index);
        let offset = |symbol: &Symbol| usize::try_from(symbol.address.checked_sub(section.address)?).ok();
        let symbols =
            own.filter_map(|symbol| Some((offset(symbol).filter(|&offset| offset <= section.data.len())?, symbol)));
        Self { section, symbols: symbols.collect(), decoder }
    }

    /// The offsets of the functions called `name`, or of the whole section.
    fn ranges(&self, name: Option<&str>) -> Vec<Range<usize>> {
        let length = self.section.data.len();
        let Some(name) = name else { return Vec::from_iter(Some(0..length).filter(|all| !all.is_empty())) };
        let functions = self.symbols.iter().filter(|(_, symbol)| symbol.kind == SymbolKind::Function);
        let is_called = |symbol: &Symbol| {
            symbol.name == name || demangle(&symbol.name) == name || demangle_without_parameters(&symbol.name) == name
        };
        let range = |&(start, symbol): &(usize, &Symbol)| match symbol.size {
            0 => start..functions.clone().map(|next| next.0).find(|&next| next > start).unwrap_or(length),
            size => start..start.saturating_add(size as usize).min(length),
        };
        functions.clone().filter(|(_, symbol)| is_called(symbol)).map(range).collect()
    }

    /// The symbols from `offset` on.
    fn symbols_from(&self, offset: usize) -> &[(usize, &'a Symbol)] {
        &self.symbols[self.symbols.partition_point(|symbol| symbol.0 < offset)..]
    }

    fn symbols_at(&self, offset: usize) -> impl Iterator<Item = &'a Symbol> {
        self.symbols_from(offset).iter().take_while(move |symbol| symbol.0 == offset).map(|symbol| symbol.1)
    }

    fn address(&self, offset: usize) -> u64 {
        self.section.address.wrapping_add(offset as u64)
    }

    /// Decoding starts afresh at each symbol, so that data between functions does not put it out of step.
    fn print(&self, out: &mut impl Write, range: Range<usize>) -> io::Result<()> {
        let mut start = range.start;
        while start < range.end {
            let end = self.symbols_from(start + 1).first().map_or(range.end, |next| next.0.min(range.end));
            writeln!(out)?;
            for symbol in self.symbols_at(start) {
                writeln!(out, "{:016x} <{}>:", symbol.address, symbol.name.escape_debug())?;
            }
            self.print_run(out, start..end)?;
            start = end;
        }
        Ok(())
    }

    fn print_run(&self, out: &mut impl Write, range: Range<usize>) -> io::Result<()> {
        let mut offset = range.start;
        let mut vgpr_msb = 0;
        while offset < range.end {
            let rest = &self.section.data[offset..range.end];
            let zeros = rest.iter().take_while(|&&byte| byte == 0).count() / 4 * 4;
            if zeros >= 8 {
                writeln!(out, "\t\t...")?;
                offset += zeros;
                continue;
            }
            let size = match self.decoder.decode(&self.section.data[offset..]) {
                Ok(instruction) => {
                    self.print_instruction(out, offset, &instruction, vgpr_msb)?;
                    vgpr_msb = vgpr_msb_after(&instruction, vgpr_msb);
                    instruction.size()
                }
                // One word at a time, like LLVM: what is no instruction says nothing of where the next one starts.
                Err(_) => {
                    vgpr_msb = 0;
                    let bytes = &rest[..rest.len().min(4)];
                    match bytes.first_chunk().map(|word| u32::from_le_bytes(*word)) {
                        Some(word) => self.print_line(out, offset, format!(".long {word:#010x}"), &[word], "")?,
                        None => (0..).zip(bytes).try_for_each(|(index, byte)| {
                            self.print_line(out, offset + index, format!(".byte {byte:#04x}"), &[], "")
                        })?,
                    }
                    bytes.len()
                }
            };
            offset += size;
        }
        Ok(())
    }

    fn print_instruction(
        &self,
        out: &mut impl Write,
        offset: usize,
        instruction: &Instruction,
        vgpr_msb: u8,
    ) -> io::Result<()> {
        let target = instruction.branch_target(offset as u64).and_then(|target| usize::try_from(target).ok());
        let label = target.and_then(|target| self.symbols_at(target).find(|symbol| symbol.kind == SymbolKind::Label));
        let label = label.map(|label| label.name.escape_debug().to_string());
        let text = instruction.text(Surroundings { target_label: label.as_deref(), vgpr_msb });
        let place = fmt::from_fn(|f| {
            let Some(target) = target.filter(|&target| target <= self.section.data.len()) else { return Ok(()) };
            match self.symbols[..self.symbols.partition_point(|symbol| symbol.0 <= target)].last() {
                Some(&(start, symbol)) if start < target => {
                    write!(f, " <{}+{:#x}>", symbol.name.escape_debug(), target - start)
                }
                Some((_, symbol)) if label.is_none() => write!(f, " <{}>", symbol.name.escape_debug()),
                _ => Ok(()),
            }
        });
        self.print_line(out, offset, text, instruction.words(), place)
    }

    fn print_line(
        &self,
        out: &mut impl Write,
        offset: usize,
        text: impl Display,
        words: &[u32],
        note: impl Display,
    ) -> io::Result<()> {
        // A format's own padding goes character by character, which took a third of the time.
        let mut line = Vec::with_capacity(160);
        write!(line, "\t{text}")?;
        line.resize(line.len().max(59), b' ');
        line.extend(b" // ");
        let address = self.address(offset);
        push_hex(&mut line, address, (address | 1 << 47).ilog2() / 4 + 1);
        line.push(b':');
        for &word in words {
            line.push(b' ');
            push_hex(&mut line, word.into(), 8);
        }
        writeln!(line, "{note}")?;
        out.write_all(&line)
    }
}

fn push_hex(line: &mut Vec<u8>, value: u64, digits: u32) {
    line.extend((0..digits).rev().map(|digit| b"0123456789ABCDEF"[(value >> (4 * digit)) as usize % 16]));
}

/// The `s_set_vgpr_msb` in force after an instruction. Compilers return it to zero at the end of each block.
fn vgpr_msb_after(instruction: &Instruction, before: u8) -> u8 {
    match instruction.mnemonic() {
        "s_set_vgpr_msb" => instruction.field(Field::Simm16).unwrap_or(0) as u8,
        "s_branch" | "s_set_pc_i64" | "s_add_pc_i64" | "s_endpgm" | "s_endpgm_saved" | "s_code_end" => 0,
        name if name.starts_with("s_cbranch_") => 0,
        _ => before,
    }
}
