//! `wavetank cmake`: a toolchain file, and the packages through which CMake finds HIP.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavetank_carrier::cache::{self, Contents};

use crate::toolchain::{Compiler, sdk};

const TOOLCHAIN: &str = "toolchain.cmake";

/// Print the path of a CMake toolchain file that builds HIP with `wavetank cc` and runs CTest's tests on the emulator
#[derive(clap::Args)]
#[command(after_help = "Example: cmake -B build --toolchain \"$(wavetank cmake)\"")]
pub struct Args {
    /// Compile C++ as HIP too, for a project that expects hipcc to be its C++ compiler
    #[arg(long)]
    cxx: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let root = match Compiler::set_up()? {
        Compiler::Clang { sdk, .. } => sdk,
        Compiler::Hipcc(hipcc) => hipcc.canonicalize()?.ancestors().nth(2).context("hipcc has no root")?.to_owned(),
    };
    let program = env::current_exe()?;
    let (program, root) = (text(&program)?, text(&root)?);
    let variables = [("PROGRAM", program), ("HIP_ROOT", root), ("CXX", if args.cxx { "ON" } else { "OFF" })];
    let variables: String = variables.map(|(name, value)| format!("set(WAVETANK_{name} [==[{value}]==])\n")).concat();
    let version = format!("set(PACKAGE_VERSION {})\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n", sdk::HIP_VERSION);
    // CMake wants a compiler that is one word. The toolchain comes last, and shows that the folder is whole.
    let files = [
        ("bin/wavetank-cc", format!("#!/bin/sh\nexec {} cc \"$@\"\n", shlex::try_quote(program)?)),
        ("lib/cmake/hip/hip-config.cmake", include_str!("cmake/hip-config.cmake").to_owned()),
        ("lib/cmake/hip/hip-config-version.cmake", version),
        ("lib/cmake/hip-lang/hip-lang-config.cmake", include_str!("cmake/hip-lang-config.cmake").to_owned()),
        (TOOLCHAIN, variables + include_str!("cmake/toolchain.cmake")),
    ];

    let mut key = DefaultHasher::new();
    files.hash(&mut key);
    let is_complete = |folder: &Path| folder.join(TOOLCHAIN).is_file();
    let entry = cache::entry(format!("cmake/{:016x}", key.finish()), Contents::Programs, is_complete)?;
    for (name, contents) in files.iter().filter(|_| !entry.is_complete) {
        cache::write(&entry.path.join(name), contents)?;
    }
    writeln!(io::stdout(), "{}", entry.path.join(TOOLCHAIN).display())?;
    Ok(ExitCode::SUCCESS)
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("CMake cannot take the path {}, which is not UTF-8", path.display()))
}
