//! When a file cannot grow, no part of it is left to pass for the whole.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{BUNDLE, Expect, Folder};

/// `wavetank`, whose writes past `bytes` fail.
fn cramped(folder: &Folder, arguments: &str, bytes: u64) -> Command {
    let mut command = folder.wavetank(arguments);
    let limit = move || {
        // SAFETY: the limit is valid to read, and the signal may be ignored.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
        }
        Ok(())
    };
    // SAFETY: `limit` makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(limit) };
    command
}

#[test]
fn a_file_stays_as_it_was() {
    let folder = Folder::new();
    folder.write("demo", BUNDLE);
    folder.write("k.s", "s_endpgm");
    for arguments in [
        "asm k.s --gpu gfx942 -o out",
        "gemm example out",
        "gemm generate --wgts 32x32x8 --asm out",
        "launch demo --kernel fill --grid 1 --block 1 out:out:u32:9 1",
    ] {
        folder.write("out", "old");
        cramped(&folder, arguments, 20).fails(1, "cannot write out");
        assert_eq!(fs::read(folder.path("out")).unwrap(), b"old", "{arguments}");
    }
    for flag in ["--findings", "--sarif"] {
        cramped(&folder, &format!("check demo --gpu gfx942 {flag} out"), 20).fails(1, "cannot write out");
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }
}

#[test]
fn a_search_whose_first_line_was_cut_starts_again() {
    let (folder, tune) = (Folder::new(), "gemm tune --wgts 32x32x8 --M 8 --N 8 --K 8 --solutions 1 -o .");
    cramped(&folder, tune, 100).fails(1, "search.jsonl: File too large");
    assert!(folder.wavetank(tune).exits(0).out.contains("1 solutions timed;"));
    folder.write("search.jsonl", "someone's notes");
    folder.wavetank(tune).fails(1, "it is not the journal of a search");
}
