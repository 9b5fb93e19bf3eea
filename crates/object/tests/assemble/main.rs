//! Assembles sources, and compares the code objects with those that LLVM makes of them.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod errors;

use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use wavetank_isa::{Decoder, Processor};
use wavetank_object::assemble::{AssemblyError, Options, assemble};
use wavetank_object::{CodeObject, KernelDescriptor, SymbolKind};

const LANGUAGE: &str = include_str!("language.s");

fn try_assemble(source: &str, target: &str) -> Result<CodeObject, AssemblyError> {
    let options = Options { target: target.parse().ok(), path: "k.s".into(), ..Options::default() };
    assemble(source, &options).map(|assembly| CodeObject::parse(assembly.code_object).unwrap())
}

#[track_caller]
fn ours(source: &str, target: &str) -> CodeObject {
    try_assemble(source, target).map_err(|error| error.to_string()).unwrap()
}

fn shell(folder: &Path, line: &str) {
    let output = Command::new("sh").args(["-c", line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

fn llvms(source: &str, flags: &str) -> CodeObject {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.s"), source).unwrap();
    let assemble = format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa {flags} -filetype=obj k.s -o k.o");
    shell(folder.path(), &format!("{assemble} && ld.lld-22 -shared k.o -o k.co"));
    CodeObject::parse(std::fs::read(folder.path().join("k.co")).unwrap()).unwrap()
}

fn section(object: &CodeObject, name: &str) -> Vec<u8> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&object.bytes()[..]).unwrap();
    file.section_by_name(name).map_or(Vec::new(), |section| section.data().unwrap().to_vec())
}

/// An address as a symbol and an offset, which do not depend on where the sections lie.
fn named(object: &CodeObject, address: u64) -> String {
    let symbol =
        object.symbols().iter().rfind(|symbol| (symbol.address..symbol.address + symbol.size).contains(&address));
    symbol.map_or("?".to_owned(), |symbol| format!("{}+{}", symbol.name, address - symbol.address))
}

/// All that a runtime or a debugger would read, without the addresses.
fn contents(object: &CodeObject, with_lines: bool) -> Vec<String> {
    let mut lines = vec![format!("{:x?} {:x?}", &object.bytes()[..20], &object.bytes()[48..52])];
    lines.push(format!("{:x?}", section(object, ".note")));
    for kernel in object.kernels().unwrap() {
        let descriptor = KernelDescriptor { kernel_code_entry_byte_offset: 0, ..kernel.descriptor };
        lines.push(format!("{} {descriptor:x?}", named(object, kernel.entry)));
    }
    let mut image = vec![0; object.image_size() as usize];
    object.load(&mut image, 0).unwrap();
    for relocation in object.relocations().unwrap() {
        let pointer = u64::from_le_bytes(*image[relocation.address as usize..].first_chunk().unwrap());
        lines.push(format!("{} -> {}", named(object, relocation.address), named(object, pointer)));
    }
    let wave_size = object.kernels().unwrap()[0].descriptor.wave_size();
    for symbol in object.symbols().iter().filter(|symbol| symbol.name != "_DYNAMIC") {
        lines.push(format!("{} {:?} {} {}", symbol.name, symbol.kind, symbol.size, symbol.dynamic));
        let code = object.code_at(symbol.address).filter(|_| symbol.kind == SymbolKind::Function);
        let code = code.map_or(&[][..], |code| &code[..symbol.size as usize]);
        let mut after_getpc = 0_u64;
        for (offset, instruction) in Decoder::new(object.target().processor, wave_size).decode_all(code) {
            let (address, instruction) = (symbol.address + offset as u64, instruction.unwrap());
            let text = match instruction.words() {
                // The low half of a distance, which the next such instruction completes.
                &[_, low, ..] if after_getpc != 0 && instruction.mnemonic().starts_with("s_add") => {
                    named(object, std::mem::take(&mut after_getpc).wrapping_add_signed((low as i32).into()))
                }
                words => format!("{words:x?}"),
            };
            if instruction.mnemonic().replace('_', "").starts_with("sgetpc") {
                after_getpc = address + 4;
            }
            let stack = with_lines.then(|| object.source_stack(address));
            lines.push(format!("{}+{offset}: {} {text} {stack:?}", symbol.name, instruction.mnemonic()));
        }
    }
    lines.sort();
    lines
}

#[track_caller]
fn assert_same(ours: &CodeObject, theirs: &CodeObject, with_lines: bool) {
    let (ours, theirs) = (contents(ours, with_lines), contents(theirs, with_lines));
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    assert_eq!(ours.len(), theirs.len());
}

#[test]
#[ignore = "needs LLVM"]
fn the_language_means_what_it_means_to_llvm() {
    let (ours, theirs) = (ours(LANGUAGE, "gfx942"), llvms(LANGUAGE, "-mcpu=gfx942"));
    assert_same(&ours, &theirs, false);
    assert_eq!(section(&ours, ".rodata")[64..], section(&theirs, ".rodata")[64..]);
    assert_eq!(section(&ours, ".data"), section(&theirs, ".data"));
}

#[test]
#[ignore = "needs LLVM"]
fn so_do_its_corners() {
    for source in [
        "s_nop 0\n.p2align 4, 0\ns_nop 1",
        ".macro m\n.rept 2\n.byte 1\n.exitm\n.endr\n.byte 2\n.endm\nm",
        r#".byte '\n', '\t', '\\', '\'', '\0', '"', ';'"#,
    ] {
        let (ours, theirs) = (ours(source, "gfx942"), llvms(source, "-mcpu=gfx942"));
        assert_eq!(section(&ours, ".text"), section(&theirs, ".text"), "{source}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn clangs_output_gives_llvms_code_object() {
    let folder = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/read/kernels.hip");
    for (target, flags, features) in [
        ("gfx90a:xnack-", "-gdwarf-4 -mcode-object-version=4", "-mattr=-xnack"),
        ("gfx950", "-g", ""),
        ("gfx1030", "-mwavefrontsize64 -mcode-object-version=5", "-mattr=+wavefrontsize64"),
        ("gfx11-generic", "-gline-tables-only -mcumode", ""),
        ("gfx1201", "-g -O0", ""),
        ("gfx1250", "-g", ""),
    ] {
        let clang = "clang-22 -x hip -nogpuinc -nogpulib --offload-device-only -O2 -S -o k.s";
        shell(folder.path(), &format!("{clang} --offload-arch={target} {flags} '{source}'"));
        let text = std::fs::read_to_string(folder.path().join("k.s")).unwrap();
        let theirs = llvms(&text, &format!("-mcpu={} {features}", target.split(':').next().unwrap()));
        assert_same(&ours(&text, ""), &theirs, flags.contains("-g"));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_descriptor_has_llvms_defaults_on_every_family() {
    for processor in Processor::namesakes() {
        let split = if processor.capabilities().unified_register_file { ".amdhsa_accum_offset 8" } else { "" };
        let source = format!(
            ".globl k\n.type k,@function\n.p2align 8\nk: s_endpgm\n.size k, 4\n.rodata\n.amdhsa_kernel k\n\
             .amdhsa_next_free_vgpr 33\n.amdhsa_next_free_sgpr 27\n{split}\n.end_amdhsa_kernel"
        );
        assert_same(&ours(&source, processor.name()), &llvms(&source, &format!("-mcpu={processor}")), false);
    }
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", LANGUAGE.replace('\n', "\r\n"));
    assert_eq!(ours(&saved, "gfx942").bytes(), ours(LANGUAGE, "gfx942").bytes());
}

#[test]
fn an_instruction_knows_its_line_or_that_of_its_macros_invocation() {
    let object = ours(".macro two\ns_nop 0\ns_nop 1\n.endm\nf:\n\ns_nop 2\ntwo\ns_endpgm", "gfx1201");
    let start = object.symbol("f").unwrap().address;
    let places = [0, 4, 8, 12].map(|offset| object.source_lines(start + offset).remove(0));
    assert_eq!(places.clone().map(|place| place.line.unwrap()), [7, 8, 8, 9]);
    assert_eq!(places[0].file.as_deref(), Some("k.s"));
}

#[test]
fn pointers_and_the_offset_table_are_filled_in_on_loading() {
    let source =
        "f: s_add_u32 s0, s0, x@gotpcrel32@lo+4\n.data\n.long 0\nx: .long 7\np: .quad x + 2\n.comm zeros, 1 << 20, 16";
    let object = ours(source, "gfx942");
    let mut image = vec![0; object.image_size() as usize];
    object.load(&mut image, 1 << 40).unwrap();
    let at = |name| object.symbol(name).unwrap().address;
    let read = |address: u64| u64::from_le_bytes(*image[address as usize..].first_chunk().unwrap());
    assert_eq!(read(at("p")), (1 << 40) + at("x") + 2);
    assert_eq!(read(at("f") + (read(at("f")) >> 32)), (1 << 40) + at("x"));
    assert!(object.bytes().len() < 1 << 13 && object.image_size() > at("zeros") + (1 << 20));
}

#[test]
fn the_dynamic_relocations_need_not_be_marked_as_loaded() {
    let object = ours(".data\np: .quad p", "gfx942");
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&object.bytes()[..]).unwrap();
    let index = file.section_by_name(".rela.dyn").unwrap().index().0;
    let mut bytes = object.bytes().to_vec();
    bytes[file.elf_header().e_shoff.get(object::LittleEndian) as usize + 64 * index + 8] = 0;
    assert_eq!(CodeObject::parse(bytes).unwrap().relocations().unwrap().len(), 1);
}

#[test]
fn a_required_workgroup_of_zeros_is_none() {
    for (text, size) in [("[0, 0, 0]", None), ("[64, 2, 1]", Some([64, 2, 1]))] {
        let source = LANGUAGE.replace(".sgpr_count: 16", &format!(".sgpr_count: 16\n    .reqd_workgroup_size: {text}"));
        assert_eq!(ours(&source, "gfx942").kernels().unwrap()[0].metadata.reqd_workgroup_size, size);
    }
}
