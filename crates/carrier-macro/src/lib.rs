//! Embeds the shared library that cargo built from a dependency.
//!
//! Stable cargo has no way to name a dependency's `cdylib`. But one that is also an `rlib` is finished before its
//! dependants start, and lies beside that `rlib`, whose path is on the command line of the compiler that runs this macro.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use proc_macro::TokenStream;

/// `shared_library!(name)` is the pair of the bytes of the dependency's shared library, and a `u64` digest of them.
///
/// Where the compiler makes no code, as for `cargo check`, there is no library, and the bytes are empty.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let arguments: Vec<String> = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let code = expand(&name.to_string(), &arguments).unwrap_or_else(|message| format!("compile_error!({message:?})"));
    code.parse().unwrap_or_default()
}

fn expand(name: &str, arguments: &[String]) -> Result<String, String> {
    let mut outputs = arguments.iter().filter_map(|argument| argument.strip_prefix("--emit="));
    if !outputs.any(|kinds| kinds.split(',').any(|kind| kind == "link")) {
        return Ok("(&[], 0)".to_owned());
    }
    let mut externs = arguments.windows(2).filter(|pair| pair[0] == "--extern");
    let rlib = externs.find_map(|pair| pair[1].strip_prefix(name)?.strip_prefix('='));
    let rlib = rlib.ok_or_else(|| format!("the compiler was given no `--extern {name}=PATH`"))?;
    let unreadable = |error| format!("cannot read the shared library beside {rlib}: {error}");
    let path = std::path::absolute(Path::new(rlib).with_extension("so")).map_err(unreadable)?;

    let mut digest = DefaultHasher::new();
    digest.write(&std::fs::read(&path).map_err(unreadable)?);
    Ok(format!("(include_bytes!({path:?}), {})", digest.finish()))
}
