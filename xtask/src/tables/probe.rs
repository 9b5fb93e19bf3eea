//! Works out an opcode's signature by changing one field at a time.

use anyhow::Result;
use wavetank_isa::encoding::{Layout, Meaning, Words};
use wavetank_isa::table::traits::{
    ABS, HALF, HIDDEN, NEG, NO_INLINE, NO_LITERAL, NO_SCALAR, NO_VECTOR, RETURNED, SEXT,
};
use wavetank_isa::table::{Signature, Slot, Source};
use wavetank_isa::{Extension, Family, Field, Format, Generation, NumberType, Processor, Role, WaveSize};

use super::llvm::{self, Disassembler, Llvm};
use super::{number_type, seed, sweep, text};

/// What [`Signature`] holds, owned.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub suffix: &'static str,
    pub slots: Vec<Slot>,
    pub fields: Vec<Field>,
    pub lists: [String; 4],
}

/// One opcode of one family, with one extension.
pub struct Found {
    pub family: Family,
    pub format: Format,
    pub extension: Option<Extension>,
    pub number: u32,
    pub mnemonic: String,
    pub shape: Shape,
    /// The text of a legal instruction.
    pub example: String,
}

/// LLVM's disassemblers for one family.
pub struct Prober {
    family: Family,
    /// For wave32 and wave64; the same twice if there is only one size.
    llvm: [Disassembler; 2],
}

impl Prober {
    pub fn new(llvm: Llvm, processor: Processor) -> Result<Self> {
        let of = |size| {
            llvm.disassembler(processor, if processor.supports(size) { size } else { processor.default_wave_size() })
        };
        Ok(Self { family: processor.family(), llvm: [of(WaveSize::Wave32)?, of(WaveSize::Wave64)?] })
    }

    pub fn opcodes(&self) -> Vec<Found> {
        let mut found = Vec::new();
        for &layout in Layout::all(self.family.generation()) {
            let count = [Some(layout), layout.dual]
                .iter()
                .filter_map(|half| half.and_then(|half| half.bits(Field::Op)))
                .map(|bits| 1 << bits.width())
                .max();
            for number in 0..count.unwrap_or(1) {
                // Both halves of a dual format share their numbers, but some opcodes fit only one.
                let as_y = || self.probe(layout.dual?, Some(layout), number);
                let fits = layout.bits(Field::Op).is_none_or(|bits| number >> bits.width() == 0);
                found.extend(as_y().or_else(|| self.probe(layout, layout.dual, number).filter(|_| fits)));
            }
        }
        found
    }

    fn probe(&self, layout: &'static Layout, other: Option<&Layout>, number: u32) -> Option<Found> {
        let base = seed::find(&self.llvm[0], self.family, layout, other, number)?;
        let is_y = other.is_some() && layout.dual.is_none();
        let mut probe = Probe { prober: self, layout, is_y, base, words: Vec::new() };
        probe.words = probe.print(0, &base)?;
        let (mnemonic, suffix) = text::split_suffix(probe.words.first()?);
        let slots = probe.slots(mnemonic);
        let fields = layout.fields().map(|(field, _)| field).filter(|&field| probe.uses(field, &slots)).collect();
        let lists = Signature::LISTS.map(|(field, name)| probe.list(field, name));
        let shape = Shape { suffix, slots, fields, lists };
        Some(Found {
            family: self.family,
            format: layout.format,
            extension: layout.extension,
            number,
            mnemonic: mnemonic.to_owned(),
            shape,
            example: self.llvm[0].line(&base)?.text,
        })
    }
}

/// One legal instruction, and its variations.
struct Probe<'a> {
    prober: &'a Prober,
    layout: &'static Layout,
    /// The Y half of a dual instruction is under study.
    is_y: bool,
    base: Words,
    /// LLVM's text for `base`.
    words: Vec<String>,
}

impl Probe<'_> {
    /// LLVM's text in wave32 (0) or wave64 (1), split at spaces and without commas between operands.
    fn print(&self, wave: usize, words: &Words) -> Option<Vec<String>> {
        let line = self.prober.llvm[wave].line(words)?;
        let half = line.text.split(" :: ").nth(usize::from(self.is_y))?;
        let words: Vec<_> = half.split(' ').map(|word| word.trim_end_matches(',').to_owned()).collect();
        (self.words.is_empty() || self.words.first() == words.first()).then_some(words)
    }

    fn with(&self, mut words: Words, field: Field, value: u32) -> Option<Words> {
        self.layout.bits(field)?.set(&mut words, value);
        Some(words)
    }

    /// The text with one bit of a field flipped.
    fn flipped(&self, field: Field, bit: u32) -> Option<Vec<String>> {
        let bits = self.layout.bits(field).filter(|bits| bit < bits.width())?;
        self.print(0, &self.with(self.base, field, bits.get(&self.base) ^ 1 << bit)?)
    }

    fn uses(&self, field: Field, slots: &[Slot]) -> bool {
        let in_slot = |field| slots.iter().any(|slot| slot.source.field() == Some(field));
        let keywords = text::keywords(self.layout.format, field);
        let shows = |words: &[String]| keywords.iter().any(|keyword| words.join(" ").contains(keyword));
        match (field, self.layout.format) {
            _ if in_slot(field) => return true,
            (Field::Op, _) | (Field::Sdst, Format::Vop3) | (Field::Src2, Format::Vopd3) => return false,
            (Field::Sve, format) => return format == Format::Scratch && self.prober.family >= Family::Gfx942,
            (Field::OpSelHi, _) => return !self.list(field, "op_sel_hi").is_empty(),
            (Field::Imm | Field::SoffsetEnable, _) => return in_slot(Field::Soffset),
            (Field::ByteSel, _) if in_slot(Field::Src1) => return false,
            (Field::DstByteSel, _) if !in_slot(Field::Src1) => return false,
            (Field::Acc | Field::AccSrc, _) => {
                return slots.iter().any(|slot| matches!(slot.source, Source::Either(_, by, _) if by == field));
            }
            _ => {}
        }
        // `tfe` and `lds` need a plain buffer access, and some opcodes have `index_key` only in wave64.
        let plain = [Field::Glc, Field::Th]
            .iter()
            .fold(self.base, |words, &policy| self.with(words, policy, 0).unwrap_or(words));
        let alone = || self.print(1, &self.with(plain, field, 1)?).filter(|_| !keywords.is_empty());
        shows(&self.words)
            || (0..4)
                .filter_map(|bit| self.flipped(field, bit))
                .chain(alone())
                .any(|words| words != self.words && (keywords.is_empty() || shows(&words)))
    }

    /// For each entry of a printed list, the bit of the field that it shows.
    fn list(&self, field: Field, name: &str) -> String {
        let width = self.layout.bits(field).map_or(0, |bits| bits.width());
        let before = text::list(&self.words, name);
        let mut entries = Vec::new();
        for bit in 0..width {
            let Some(after) = self.flipped(field, bit).and_then(|words| text::list(&words, name)) else { continue };
            entries.resize(after.len(), '-');
            let changed =
                (0..after.len()).find(|&index| after[index] != before.as_ref().is_some_and(|list| list[index]));
            if let Some((index, digit)) = changed.zip(char::from_digit(bit, 10)) {
                entries[index] = digit;
            }
        }
        entries.into_iter().collect()
    }

    fn slots(&self, mnemonic: &str) -> Vec<Slot> {
        let format = self.layout.format;
        let image = matches!(format, Format::Mimg | Format::Vsample) && !mnemonic.starts_with("tensor_");
        let fields = self.layout.fields().map(|(field, _)| field).filter(|&field| field < Field::Op);
        let fields = fields.filter(|field| !image || !(Field::Vaddr1..=Field::Vaddr4).contains(field));
        let mut placed: Vec<_> =
            fields.filter_map(|field| self.field_slot(field)).chain(self.implied_slots()).collect();
        placed.sort();
        placed.dedup_by_key(|(position, _)| *position);
        assign_roles(mnemonic, format, &mut placed);
        let sources = placed.iter().filter(|(_, slot)| (Role::Src0..=Role::Src2).contains(&slot.role)).count();
        let mut slots = Vec::new();
        for (position, mut slot) in placed {
            if format <= Format::Vinterp && format != Format::Smem {
                slot.number_type = number_type::from_name(mnemonic, slot.role, slot.dwords[0], sources);
                slot.printed_type = self.printed_type(mnemonic, position, &slot).unwrap_or(slot.number_type);
            }
            slot.traits |= self.refusals(mnemonic, &slot).unwrap_or(0);
            if mnemonic.contains("atomic") && slot.role == Role::Vdst && format != Format::Ds {
                slot.traits |= RETURNED;
            } else if mnemonic.contains("atomic") && slot.role == Role::Data0 && format >= Format::Mubuf {
                // The old value replaces the data.
                let dwords =
                    slot.dwords.map(|dwords| if mnemonic.contains("cmpswap") { dwords.div_ceil(2) } else { dwords });
                slots.push(Slot { role: Role::Vdst, dwords, traits: RETURNED | HIDDEN, ..slot });
            }
            slots.push(slot);
            if image && slot.role == Role::Vaddr && self.prober.family.generation() > Generation::Gfx9 {
                slots.extend([Role::Vaddr1, Role::Vaddr2, Role::Vaddr3, Role::Vaddr4].map(|role| Slot {
                    role,
                    traits: HIDDEN,
                    ..slot
                }));
            }
        }
        if format == Format::Vopd && mnemonic.contains("cndmask") {
            slots.push(Slot { number_type: NumberType::LaneMask, ..untyped(Role::Src2, Source::Vcc, [1, 1], HIDDEN) });
        }
        slots
    }

    /// The operand that a field holds, and its position among the printed words.
    fn field_slot(&self, field: Field) -> Option<(usize, Slot)> {
        let bits = self.layout.bits(field)?;
        let register = match bits.meaning {
            Meaning::Group(size) => 16 / u32::from(size),
            _ => bits.get(&self.base) & 256 | 16,
        };
        // Before `Sve`, a scratch access shows its vector address only while the scalar one is off.
        let bases =
            [Some(self.base), self.with(self.base, Field::Saddr, 0x7d), self.with(self.base, Field::Saddr, 0x7f)];
        let m0 = (self.layout.format == Format::Sop1).then_some((self.base, 125));
        let (changed, position, found) =
            bases.into_iter().flatten().map(|base| (base, register)).chain(m0).find_map(|(base, value)| {
                let changed = self.with(base, field, value)?;
                let (before, after) = (self.print(0, &base)?, self.print(0, &changed)?);
                let position = before.iter().zip(&after).position(|(before, after)| before != after)?;
                let word = after[position].trim_start_matches('[');
                Some((changed, position, text::register(word).filter(|_| !word.starts_with("vcc"))?))
            })?;
        // In VOP3 this field overlaps `OpSel`, which changes how a VGPR prints.
        if field == Field::Sdst && found.file != 's' {
            return None;
        }
        let word_after = |field, bit| self.flipped(field, bit)?.into_iter().nth(position);
        let selector = [(Field::Acc, 0), (Field::AccSrc, 0), (Field::AccSrc, 1)].into_iter().find(|&(by, bit)| {
            word_after(by, bit).and_then(|word| text::register(&word)).is_some_and(|register| register.file == 'a')
        });
        // LLVM 22 forgets AGPRs for the returning form of `global_atomic_pk_add_f16`.
        let takes_agprs = (Family::Gfx90a..=Family::Gfx950).contains(&self.prober.family)
            && self.layout.format == Format::Global
            && matches!(field, Field::Vdst | Field::Data0);
        let selector = selector.or(takes_agprs.then_some((Field::Acc, 0)));
        let source = match (found.file, selector) {
            ('a', _) => Source::Agpr(field),
            ('s', _) if bits.meaning == Meaning::Vgpr => Source::Scalar(field),
            (_, Some((by, bit))) => Source::Either(field, by, bit as u8),
            _ => Source::Plain(field),
        };
        let mut traits = if found.half { HALF } else { 0 };
        if let Some(bit) = [Field::Src0, Field::Src1, Field::Src2].iter().position(|&source| source == field) {
            for (modifier, start, name) in [
                (Field::Neg, "-", NEG),
                (Field::Abs, "|", ABS),
                (Field::Neg, "sext(", SEXT),
                (Field::Sext, "sext(", SEXT),
            ] {
                if word_after(modifier, bit as u32).is_some_and(|word| word.starts_with(start)) {
                    traits |= name;
                }
            }
        }
        let role = match field {
            Field::Vdst if found.file == 's' => Role::Sdst,
            _ => role_of(field),
        };
        let dwords = [found.dwords, self.wave64_width(&changed, position).unwrap_or(found.dwords)];
        Some((position, untyped(role, source, dwords, traits)))
    }

    /// The kinds of source that a field can hold, but that LLVM finds illegal there.
    fn refusals(&self, mnemonic: &str, slot: &Slot) -> Option<u16> {
        let field = slot.source.field().filter(|_| slot.role > Role::Sdst)?;
        let bits = self.layout.bits(field).filter(|bits| bits.meaning == Meaning::Plain)?;
        let family = self.prober.family;
        let is_refused = |&(value, _): &(u32, u16)| {
            let Some(words) = self.with(self.base, field, value).filter(|_| value >> bits.width() == 0) else {
                return false;
            };
            let line = || self.prober.llvm[0].line(&words).filter(|line| line.fits(self.layout));
            (value != 255 || self.layout.takes_literal(family.generation()))
                && (sweep::crashes_llvm(family, self.layout, mnemonic, &words) || line().is_none())
        };
        let scalar = if self.layout.format == Format::Sop1 && mnemonic.contains("barrier") { 125 } else { 0 };
        let kinds = [(256, NO_VECTOR), (scalar, NO_SCALAR), (129, NO_INLINE), (255, NO_LITERAL)];
        Some(kinds.iter().filter(|kind| is_refused(kind)).map(|kind| kind.1).sum())
    }

    fn wave64_width(&self, words: &Words, position: usize) -> Option<u8> {
        Some(text::register(self.print(1, words)?.get(position)?)?.dwords)
    }

    /// VCC and the literal, where no field asks for them.
    fn implied_slots(&self) -> Vec<(usize, Slot)> {
        let mut marked = self.base;
        if let Some(literal) =
            marked.get_mut(usize::from(self.layout.words)).filter(|_| self.layout.format < Format::Ds)
        {
            *literal = 0x1234;
        }
        let words = self.print(0, &marked).unwrap_or_default();
        let implied = words.iter().enumerate().filter_map(|(position, word)| {
            let (source, dwords) = match word.as_str() {
                "vcc" | "vcc_lo" => {
                    let dwords = text::register(word)?.dwords;
                    (Source::Vcc, [dwords, self.wave64_width(&marked, position).unwrap_or(dwords)])
                }
                _ if word.contains("0x1234") => {
                    (Source::Literal, [if self.words[0].contains("_f64") { 2 } else { 1 }; 2])
                }
                _ => return None,
            };
            let role = if source == Source::Vcc && position <= 2 { Role::Sdst } else { Role::Src0 };
            Some((position, untyped(role, source, dwords, 0)))
        });
        implied.collect()
    }

    fn printed_type(&self, mnemonic: &str, position: usize, slot: &Slot) -> Option<NumberType> {
        if !llvm::survives_literal(self.prober.family, self.layout, mnemonic) {
            // To LLVM the mask of a class test and the exponent of `ldexp` have the type of the value.
            return (mnemonic.contains("_class_f16") || mnemonic == "v_ldexp_f16").then_some(NumberType::F16);
        }
        let printed = |literal| {
            let field = slot.source.field().filter(|field| (Field::Src0..=Field::Src2).contains(field))?;
            let mut words = self.with(self.base, field, 255)?;
            *words.get_mut(usize::from(self.layout.words))? = literal;
            let word = self.print(0, &words)?.into_iter().nth(position)?;
            (word.starts_with(|first: char| first.is_ascii_digit() || first == 'l') && !word.contains("/*"))
                .then_some(word)
        };
        // Literals tell nothing of an operand that is too wide for them, or too narrow for the type that they suggest.
        let fits = |found: &NumberType| slot.dwords[0] == 2 || !matches!(found, NumberType::B64 | NumberType::F64);
        number_type::from_literals(slot.number_type, printed).filter(fits)
    }
}

fn untyped(role: Role, source: Source, dwords: [u8; 2], traits: u16) -> Slot {
    Slot { role, source, number_type: NumberType::B32, printed_type: NumberType::B32, dwords, traits }
}

fn role_of(field: Field) -> Role {
    match field {
        Field::Vdst => Role::Vdst,
        Field::Sdst => Role::Sdst,
        Field::Vaddr => Role::Vaddr,
        Field::Vaddr1 => Role::Vaddr1,
        Field::Vaddr2 => Role::Vaddr2,
        Field::Vaddr3 => Role::Vaddr3,
        Field::Vaddr4 => Role::Vaddr4,
        Field::Saddr => Role::Saddr,
        Field::Data0 => Role::Data0,
        Field::Data1 => Role::Data1,
        Field::Sdata => Role::Sdata,
        Field::Sbase => Role::Sbase,
        Field::Soffset => Role::Soffset,
        Field::Srsrc => Role::Srsrc,
        Field::Ssamp => Role::Ssamp,
        Field::ScaleSrc0 => Role::ScaleSrc0,
        Field::ScaleSrc1 => Role::ScaleSrc1,
        _ => Role::Src0,
    }
}

/// Numbers the sources in printed order, and names by their meaning the operands whose field has two uses.
fn assign_roles(mnemonic: &str, format: Format, placed: &mut [(usize, Slot)]) {
    let has = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
    let mut sources = [Role::Src0, Role::Src1, Role::Src2, Role::Src3].into_iter();
    for (_, slot) in placed {
        let only_read = format == Format::Sopk && has(&["s_cmpk_", "s_setreg_", "s_waitcnt_", "_fork"]);
        if slot.role == Role::Src0 || only_read {
            slot.role = sources.next().unwrap_or(Role::Src3);
        } else if slot.role == Role::Data0 && format >= Format::Mubuf && !has(&["store", "atomic"]) {
            slot.role = Role::Vdst;
        }
    }
}
