//! Gives the shared library the soname of AMD's.

fn main() {
    // `rustc-link-arg-cdylib` would leak it into other shared libraries that depend on this crate.
    println!("cargo::rustc-link-arg=-Wl,-soname,librocprof-trace-decoder.so.0.2");
    println!("cargo::rerun-if-changed=build.rs");
}
