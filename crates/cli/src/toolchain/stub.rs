//! Libraries that have the symbols of AMD's, so that programs link as they would with ROCm.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use object::read::elf::{ElfFile64, Sym};
use object::{LittleEndian, elf};

/// The functions that a library exports, by symbol version.
fn exports(library: &[u8]) -> Result<BTreeMap<Option<&str>, Vec<&str>>> {
    let file = ElfFile64::<LittleEndian>::parse(library)?;
    let versions = file.elf_section_table().versions(LittleEndian, library)?.unwrap_or_default();
    let symbols = file.elf_dynamic_symbol_table();
    let mut exports = BTreeMap::<_, Vec<_>>::new();
    for (index, symbol) in symbols.enumerate() {
        if symbol.st_type() == elf::STT_FUNC
            && symbol.st_bind() == elf::STB_GLOBAL
            && !symbol.is_undefined(LittleEndian)
        {
            let version = versions.version(versions.version_index(LittleEndian, index).index())?;
            let version = version.map(|version| str::from_utf8(version.name())).transpose()?;
            exports.entry(version).or_default().push(str::from_utf8(symbols.symbol_name(LittleEndian, symbol)?)?);
        }
    }
    Ok(exports)
}

/// Links a library with the exports of `real`, each of which answers `hipErrorNoDevice`.
pub fn link(compiler: &mut Command, work: &Path, real: &[u8], soname: &str, output: &Path) -> Result<()> {
    let (mut source, mut script) = (String::new(), String::new());
    for (version, names) in exports(real)? {
        names.iter().try_for_each(|name| writeln!(source, "int {name}(void) {{ return 100; }}"))?;
        if let Some(version) = version {
            writeln!(script, "{version} {{ {}; }};", names.join("; "))?;
        }
    }
    fs::write(work.join("stub.c"), source)?;
    fs::write(work.join("stub.map"), if script.is_empty() { "{ global: *; };" } else { &script })?;
    compiler.current_dir(work).args(["-shared", "-nostdlib", "-fPIC", "-x", "c"]);
    compile(compiler.arg(format!("-Wl,--version-script=stub.map,-soname,{soname}")), &work.join("stub.c"), output)
}

/// Links a library that is `real` to a linker, but from which the loader takes the functions of `core`.
pub fn link_filter(real: &Path, core: &Path, output: &Path) -> Result<()> {
    // `libamdhip64.so` leads to `libamdhip64.so.6.4.60403`, whose soname ends at the major version.
    let file = real.canonicalize()?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let soname = name.split('.').take(3).collect::<Vec<_>>().join(".");
    let compiler = which::which("cc").ok().context("there is no `cc` on PATH")?;
    let work = tempfile::tempdir_in(output.parent().unwrap_or(output))?;
    let mut filter = OsString::from("--filter=");
    filter.push(core);
    let (linked, bytes) = (work.path().join(&soname), wavetank_object::read_file(&file)?);
    link(Command::new(compiler).arg("-Xlinker").arg(filter), work.path(), &bytes, &soname, &linked)?;
    Ok(fs::rename(linked, output)?)
}

pub fn compile(compiler: &mut Command, source: &Path, output: &Path) -> Result<()> {
    let status = compiler.arg(source).arg("-o").arg(output).stdin(Stdio::null()).status()?;
    ensure!(status.success(), "the compiler could not make {}", output.display());
    Ok(())
}
