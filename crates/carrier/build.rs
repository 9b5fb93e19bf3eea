//! Links the thin libraries: one for each name of `libamdhip64`, with nothing in it but a dependency on the core.
//!
//! The loader matches a program's needs against sonames and version nodes, which the thin libraries have, and then
//! takes each symbol from whichever library defines it. So all names share one runtime.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

include!("../hip/src/names.rs");

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=../hip/src/names.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    fs::write(out.join("empty.c"), "typedef int empty;\n")?;
    fs::write(
        out.join("versions.map"),
        VERSION_NODES.iter().map(|node| format!("{node} {{}};\n")).collect::<String>(),
    )?;

    // This stands in for the core, which may not be built yet. Only its soname is recorded.
    link(&out, CORE_SONAME, &[])?;
    let mut table = String::new();
    for name in HIP_SONAMES {
        let flags = ["-Wl,--version-script=versions.map,-rpath,$ORIGIN,--no-as-needed", CORE_SONAME];
        link(&out, name, &flags)?;
        let path = out.join(name);
        let mut digest = DefaultHasher::new();
        digest.write(&fs::read(&path)?);
        writeln!(table, "Library::new({name:?}, (include_bytes!({path:?}), {})),", digest.finish())?;
    }
    let core = format!("Library::new({CORE_SONAME:?}, shared_library!(wavetank_hip))");
    Ok(fs::write(out.join("hip.rs"), format!("&[{core},\n{table}]"))?)
}

fn link(folder: &Path, soname: &str, flags: &[&str]) -> Result<()> {
    let mut cc = Command::new(cc::Build::new().try_get_compiler()?.path());
    cc.current_dir(folder).args(["-shared", "-nostdlib", "-s", "empty.c", "-o", soname]);
    let status = cc.arg(format!("-Wl,-z,noexecstack,-soname,{soname}")).args(flags).status()?;
    ensure!(status.success(), "cannot link {soname}");
    Ok(())
}
