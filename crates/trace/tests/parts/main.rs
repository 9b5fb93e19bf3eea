//! The quick scan, cuts and the rocprofv3 export, against the full decoder and against rocprofv3's own files.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod cut;
mod export;
mod scan;

use std::path::PathBuf;

use wavetank_trace::capture::{Capture, Selection};

/// The folder of each real capture, with the capture.
fn captures() -> Vec<(PathBuf, Capture)> {
    let folders = std::fs::read_dir(std::env::var_os("WAVETANK_TEST_CAPTURES").unwrap()).unwrap();
    let folders = folders.map(|entry| entry.unwrap().path()).filter(|folder| folder.join("expected").is_dir());
    let captures: Vec<_> =
        folders.map(|folder| (folder.clone(), Capture::open(&folder, &Selection::default()).unwrap())).collect();
    assert!(!captures.is_empty());
    captures
}

fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<char> = text.chars().filter(|digit| *digit != ' ').collect();
    digits.chunks(2).map(|pair| u8::from_str_radix(&String::from_iter(pair), 16).unwrap()).collect()
}
