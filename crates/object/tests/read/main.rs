//! Reads what LLVM makes of `kernels.hip`, and compares that with what LLVM's own tools read.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod bundles;
mod code_objects;
mod damage;

use std::path::Path;
use std::process::Command;

use wavetank_object::CodeObject;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/read/kernels.hip");

/// Runs a command line in `folder`, and gives its standard output.
fn run(folder: &Path, line: &str) -> String {
    let mut words = line.split_whitespace().map(|word| if word == "SOURCE" { SOURCE } else { word });
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

const CLANG: &str = "clang-22 -x hip -nogpuinc -nogpulib -O2 SOURCE";

/// What clang writes for the device with these flags.
fn compile(flags: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &format!("{CLANG} --offload-device-only {flags} -o out"));
    std::fs::read(folder.path().join("out")).unwrap()
}

fn code_object(flags: &str) -> CodeObject {
    CodeObject::parse(compile(&format!("--no-gpu-bundle-output {flags}"))).unwrap()
}

/// What a tool prints about the file `object`.
fn inspect(object: &CodeObject, line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("object"), object.bytes()).unwrap();
    run(folder.path(), line)
}

/// A compressed bundle around `plain`, as Clang's guide to the offload bundler lays it out.
fn compress(plain: &[u8], version: u16, zlib: bool) -> Vec<u8> {
    let stream = if zlib {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, plain).unwrap();
        encoder.finish().unwrap()
    } else {
        zstd::encode_all(plain, 1).unwrap()
    };
    let (total, expanded) = (stream.len() as u64, plain.len() as u64);
    let sizes = match version {
        1 => expanded.to_le_bytes()[..4].to_vec(),
        2 => [&(total + 24).to_le_bytes()[..4], &expanded.to_le_bytes()[..4]].concat(),
        _ => [(total + 32).to_le_bytes(), expanded.to_le_bytes()].concat(),
    };
    [b"CCOB", &version.to_le_bytes()[..], &u16::from(!zlib).to_le_bytes(), &sizes, &[0; 8], &stream].concat()
}
