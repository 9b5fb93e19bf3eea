//! Estimates, and the search that ranks by them.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};

use wavetank_api::gemm::{self, Problem, Search};
use wavetank_trace::modelled::Modelled;

use super::{generate, solution};

fn cycles(settings: &str, sizes: [u32; 3]) -> f64 {
    gemm::estimate(&generate(settings).unwrap(), &Problem::new(sizes)).unwrap().cycles as f64
}

#[test]
fn a_long_k_is_extended_to_what_a_whole_run_gives() {
    let (gemm, problem) = (generate("arch=gfx1030 wgts=32x32x8").unwrap(), Problem::new([32, 32, 8003]));
    let folder = tempfile::tempdir().unwrap();
    gemm::profile(&gemm, &problem, folder.path()).unwrap();
    let host = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let mut files = fs::read_dir(host).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    let whole: Modelled = files.find_map(|bytes| serde_json::from_slice(&bytes).ok()).unwrap();
    let ratio = gemm::estimate(&gemm, &problem).unwrap().cycles as f64 / whole.kernel_cycles as f64;
    assert!((0.97..1.03).contains(&ratio), "{ratio}");
}

#[test]
fn stream_k_gains_on_few_tiles_but_pays_for_each_part() {
    let [plain, few, many] = ["streamK=false", "streamK=true numWGs=8", "streamK=true numWGs=256"]
        .map(|own| cycles(&format!("types=half trans=TN wgts=32x32x32 {own}"), [32, 32, 8192]));
    assert!(few < plain / 2.0 && many > 2.0 * few, "{plain} {few} {many}");
}

#[test]
fn a_stored_journal_is_resumed_and_a_search_can_be_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let mut search = Search::new(solution("types=half trans=TN wgts=32x32x32").unwrap(), Problem::new([32, 32, 128]));
    (search.solutions, search.keep, search.journal) = (4, 1, Some(folder.path().join("journal")));
    let stored = include_str!("search-1.jsonl").replacen("0.1.0", env!("CARGO_PKG_VERSION"), 1);
    fs::write(folder.path().join("journal"), stored).unwrap();
    let ranking = search.run(&|_| Continue(())).unwrap();
    assert!(ranking.progress.resumed > 0 && ranking.progress.timed == 4 && ranking.best[0].validation.is_right());

    search.solutions = 100;
    let stopped = search.run(&|progress| if progress.timed > 4 { Break(()) } else { Continue(()) }).unwrap();
    assert!(stopped.best.is_empty() && stopped.progress.timed < 100);
}
