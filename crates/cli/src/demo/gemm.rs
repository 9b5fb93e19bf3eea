//! The whole loop on one kernel: generate it, run it, catch a mistake that is planted in it, profile it and report.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use wavetank_api::check::Renderer;
use wavetank_api::findings::Kind;
use wavetank_api::gemm::{self, Gemm, Problem, Solution};
use wavetank_api::settings::Settings;
use wavetank_report::{Analysis, Options, html};
use wavetank_trace::capture::{Capture, Selection};

use crate::gemm::{benchmark, generate};
use crate::output;

const SOLUTION: [(&str, &str); 4] = [("arch", "gfx942"), ("hgemm", "true"), ("trans_A", "T"), ("wgts", "128x128x64")];
/// No size is a multiple of the tile.
const CHECKED: [u32; 3] = [150, 100, 300];
const PROFILED: [u32; 3] = [256, 256, 2048];

/// Leaves its files in `folder`.
pub fn show(out: &mut impl Write, folder: &Path) -> Result<()> {
    let mut solution = Solution::default();
    SOLUTION.iter().try_for_each(|(key, value)| solution.set(key, value))?;
    let mut gemm = gemm::generate(&solution)?;
    let (source, time) = (gemm.kernel.assembly().to_owned(), gemm.kernel.times().iter().sum::<std::time::Duration>());
    let lines = gemm.kernel.listing().lines().count();
    writeln!(out, "1. Generate a GEMM in assembly: {lines} instructions in {} ms", time.as_millis())?;
    writeln!(out, "   {}", generate::summary(&gemm))?;
    save(&mut gemm, &source, &folder.join("gemm.s"))?;

    let (problem, [m, n, k]) = (Problem::new(CHECKED), CHECKED);
    let validation = gemm::validate(&gemm, &problem, &Settings::default())?;
    ensure!(validation.is_right() && validation.findings.findings.is_empty(), "the generated GEMM is wrong");
    writeln!(out, "\n2. Run it under the checker")?;
    writeln!(out, "   {m}x{n}x{k}: all {} elements agree with the host's, and there is no finding", m * n)?;

    let mut broken = gemm.clone();
    let (before, body) = source.split_once(".Lmain_loop:").context("the GEMM has no main loop")?;
    let edited = format!("{before}.Lmain_loop:{}", body.replacen("s_waitcnt vmcnt", "// s_waitcnt vmcnt", 1));
    save(&mut broken, &edited, &folder.join("broken.s"))?;
    let findings = gemm::validate(&broken, &problem, &Settings::default())?.findings.findings;
    let finding = findings.iter().find(|finding| finding.kind == Kind::MissingWait);
    let mut text = Vec::new();
    Renderer::default().write(&mut text, finding.context("the missing wait went unnoticed")?)?;
    writeln!(out, "\n3. Delete one s_waitcnt from its main loop, and run it again")?;
    String::from_utf8(text)?.trim_end().lines().try_for_each(|line| writeln!(out, "   {line}"))?;

    // A folder keeps earlier profiles, and the report is of one.
    let (problem, [m, n, k]) = (Problem::new(PROFILED), PROFILED);
    let traces = tempfile::Builder::new().prefix("profile-").tempdir_in(folder)?.keep();
    gemm::profile(&gemm, &problem, &traces)?;
    let estimate = gemm::estimate(&gemm, &problem)?;
    writeln!(out, "\n4. Profile the right one")?;
    writeln!(out, "   {m}x{n}x{k}: {:.1} µs, {}", benchmark::microseconds(&estimate), benchmark::label(&estimate))?;

    let (capture, page) = (Capture::open(&traces, &Selection::default())?, folder.join("report.html"));
    let options = Options { name: "wavetank demo".to_owned(), timelines: true, ..Options::default() };
    let analysis = Analysis::of(&capture, &options, &|_| {})?;
    ensure!(analysis.checkup.failures.is_empty() && !analysis.report.kernels.is_empty(), "the profile cannot be read");
    output::write_with(&page, |file| html::write(&analysis, BufWriter::new(file)))?;
    writeln!(out, "\n5. Write the report: where its time goes, line by line, with a timeline of its waves")?;
    Ok(writeln!(out, "   {}", page.display())?)
}

/// Writes a source and assembles it from there, so that findings and reports can quote its lines.
fn save(gemm: &mut Gemm, source: &str, path: &Path) -> Result<()> {
    output::write(path, source)?;
    Ok(gemm.kernel.replace_assembly(source, path)?)
}
