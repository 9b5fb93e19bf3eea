//! A finding as a compiler would print it, with the text of its source lines.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};

use crate::findings::{Finding, Frame, Site};

/// Source files over this size are not quoted.
const LARGEST_SOURCE: u64 = 16 << 20;

/// Parts of the paths of the toolchains' own sources.
const LIBRARIES: [&str; 4] = ["/include/hip/", "/lib/clang/", "/include/c++/", "/triton/language/"];

/// The index of a site's innermost frame that the user wrote.
pub(crate) fn own_depth(site: &Site) -> usize {
    site.stack.iter().position(|frame| !LIBRARIES.iter().any(|part| frame.file.contains(part))).unwrap_or(0)
}

fn own_frame(site: &Site) -> Option<&Frame> {
    site.stack.get(own_depth(site))
}

/// Prints findings. It reads each source file once.
#[derive(Debug, Default)]
pub struct Renderer {
    sources: HashMap<String, Vec<String>>,
}

impl Renderer {
    /// Writes a finding, and an empty line.
    pub fn write(&mut self, out: &mut impl Write, finding: &Finding) -> io::Result<()> {
        let numbers = finding.sites.iter().filter_map(own_frame);
        let width = numbers.map(|frame| frame.line.to_string().len()).max().unwrap_or(1);
        let margin = " ".repeat(width);
        let mut lines = vec![format!("{}[{}]: {}", finding.severity, finding.kind, finding.message)];
        // Sites on one source line stand together, so that it is quoted once.
        let mut sites = Vec::from_iter(&finding.sites);
        sites.sort_by_key(|site| finding.sites.iter().position(|other| own_frame(other) == own_frame(site)));
        let mut quoted = None;
        for site in sites {
            let depth = own_depth(site);
            if let Some(frame @ Frame { function, file, line }) = own_frame(site).filter(|&own| quoted != Some(own)) {
                let arrow = if quoted.replace(frame).is_none() { "-->" } else { ":::" };
                lines.push(format!("{margin}{arrow} {file}:{line}, in {function}"));
                lines.extend(self.text(frame).map(|text| format!("{line:width$} | {text}")));
            }
            let within = site.stack[..depth].last().map(|frame| format!(", in {}", frame.function)).unwrap_or_default();
            lines.push(format!("{margin} | {} at {:#x}: {}{within}", site.role, site.address, site.instruction));
            for Frame { function, file, line } in site.stack.iter().skip(depth + 1) {
                lines.push(format!("{margin} | from {function} at {file}:{line}"));
            }
        }
        let target = finding.target.as_ref().map(|target| format!(" for {target}")).unwrap_or_default();
        let times = if finding.count > 1 { format!(", {} times", finding.count) } else { String::new() };
        lines.extend((!finding.kernel.is_empty()).then(|| format!("{margin} = in {}{target}{times}", finding.kernel)));
        lines.extend(finding.fix.as_ref().map(|fix| format!("{margin} = help: {fix}")));
        lines.extend(finding.dump.iter().map(|line| format!("{margin} | {line}")));
        // Names and source text are the user's, and must not drive the terminal.
        lines.iter().try_for_each(|line| writeln!(out, "{}", line.replace(char::is_control, " ")))?;
        writeln!(out)
    }

    fn text(&mut self, frame: &Frame) -> Option<&str> {
        let lines = self.sources.entry(frame.file.clone()).or_insert_with(|| {
            let is_source = fs::metadata(&frame.file).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SOURCE);
            let bytes = is_source.then(|| fs::read(&frame.file).ok()).flatten().unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
        });
        Some(lines.get(usize::try_from(frame.line).ok()?.checked_sub(1)?)?.trim())
    }
}
