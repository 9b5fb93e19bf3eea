//! The page's script: its checks, and `page/browser.test.mjs`, which uses it in Chromium.

use std::fs;
use std::process::Command;

use crate::bad_input::{NAME, hostile};
use crate::made_up::{CODE, MadeUp, SUM, usual};

fn run_in_page_folder(command: &mut Command) {
    let output = command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page")).output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{err}");
}

#[test]
#[ignore = "needs Node"]
fn the_script_passes_prettier_eslint_and_tsc() {
    run_in_page_folder(Command::new("npm").args(["run", "check"]));
}

#[test]
#[ignore = "needs LLVM, Node and Chromium"]
fn the_page_works_in_a_browser() {
    let (full, bare) = (hostile(), MadeUp::assemble(SUM));
    let save = |name: &str, code: &MadeUp| fs::write(full.path().join(name), crate::page(code.path())).unwrap();
    crate::modelled::add_side_file(&full);
    save("full.html", &full);
    fs::remove_file(bare.record(usual).join(CODE)).unwrap();
    save("no-code.html", &bare);
    bare.save(1, bare.launch(0));
    save("no-waves.html", &bare);
    run_in_page_folder(Command::new("node").arg("browser.test.mjs").env("PAGES", full.path()).env("KERNEL", NAME));
}
