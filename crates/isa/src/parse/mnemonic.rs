//! From a mnemonic to its encodings.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Cursor, Result, SyntaxError, suggest};
use crate::encode::Encoding;
use crate::encoding::Layout;
use crate::table::{Opcode, aliases};
use crate::{Extension, Family, Field, Format, Processor};

type Index = FxHashMap<&'static str, Vec<Encoding>>;

/// The encodings of each mnemonic of a family, in the order in which LLVM prefers them.
fn index(family: Family) -> &'static Index {
    static INDICES: [OnceLock<Index>; Family::Gfx1250 as usize + 1] = [const { OnceLock::new() }; _];
    INDICES[family as usize].get_or_init(|| {
        let mut layouts = Layout::all(family.generation()).to_vec();
        layouts.sort_by_key(|layout| {
            let is_dpp = matches!(layout.extension, Some(Extension::Dpp16 | Extension::Dpp8));
            (is_dpp, layout.extension.is_some(), layout.words, layout.format)
        });
        let opcodes: Vec<_> = Opcode::all(family).collect();
        let mut index = Index::with_capacity_and_hasher(opcodes.len(), Default::default());
        for layout in layouts {
            let first = opcodes.partition_point(|opcode| opcode.format < layout.format);
            for &opcode in opcodes[first..].iter().take_while(|opcode| opcode.format == layout.format) {
                let Some(signature) = opcode.signature(layout.extension) else { continue };
                // Some of an opcode's bits may be among those that tell layouts apart.
                let mut words = layout.blank();
                layout.bits(Field::Op).into_iter().for_each(|bits| bits.set(&mut words, opcode.number.into()));
                if layout.matches(&words) {
                    index.entry(opcode.mnemonic).or_default().push(Encoding { layout, opcode, signature });
                }
            }
        }
        for (alias, mnemonic) in aliases(family) {
            index.insert(alias, index.get(mnemonic).cloned().unwrap_or_default());
        }
        index
    })
}

/// The suffixes that choose an encoding. Each comes before those that it ends with.
const SUFFIXES: [&str; 6] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa", ""];

fn fits(suffix: &str, layout: &Layout) -> bool {
    let long = matches!(layout.format, Format::Vop3 | Format::Vop3p);
    match (suffix, layout.extension) {
        ("", _) | ("_dpp", Some(Extension::Dpp16 | Extension::Dpp8)) | ("_sdwa", Some(Extension::Sdwa)) => true,
        ("_e64_dpp", Some(Extension::Dpp16 | Extension::Dpp8)) | ("_e64", None | Some(Extension::Scale)) => long,
        ("_e32", None) => !long,
        _ => false,
    }
}

fn split(word: &str) -> (&str, &'static str) {
    SUFFIXES.into_iter().find_map(|suffix| Some((word.strip_suffix(suffix)?, suffix))).unwrap_or((word, ""))
}

/// Takes a mnemonic, and gives its encodings.
pub fn encodings(processor: Processor, cursor: &mut Cursor<'_>) -> Result<impl Iterator<Item = Encoding> + use<>> {
    let (span, word) = (cursor.token(), cursor.peek_word());
    if word.is_empty() {
        return Err(cursor.expected("an instruction"));
    }
    let find = |word| {
        let (name, suffix) = split(word);
        Some((index(processor.family()).get(name)?, suffix))
    };
    let lower_case;
    let found = match find(word) {
        None => {
            lower_case = word.to_ascii_lowercase();
            find(&lower_case)
        }
        found => found,
    };
    let (all, suffix) = found.ok_or_else(|| SyntaxError::new(span.clone(), unknown(processor, split(word).0)))?;
    if !all.iter().any(|encoding| fits(suffix, encoding.layout)) {
        return Err(SyntaxError::new(span, format!("{} has no `{suffix}` form on {processor}", split(word).0)));
    }
    cursor.advance(word.len());
    Ok(all.iter().copied().filter(move |encoding| fits(suffix, encoding.layout)))
}

#[cold]
fn unknown(processor: Processor, name: &str) -> String {
    let has = |other: &Processor| Opcode::all(other.family()).any(|opcode| opcode.mnemonic == name);
    let others: Vec<_> = Processor::namesakes().filter(has).map(Processor::name).collect();
    let nearest = suggest(name, index(processor.family()).keys());
    if others.is_empty() {
        format!("unknown instruction `{name}`{nearest}")
    } else {
        format!("{processor} has no `{name}`, which is for {}{nearest}", others.join(", "))
    }
}
