//! Gives the shared library its soname.

fn main() {
    // The soname differs from cargo's file name, or `cargo run` would put a stale copy first on the loader's path.
    // `rustc-link-arg-cdylib` would leak it into other shared libraries that depend on this crate.
    println!("cargo::rustc-link-arg=-Wl,-soname,libwavetank-core.so");
    println!("cargo::rerun-if-changed=build.rs");
}
