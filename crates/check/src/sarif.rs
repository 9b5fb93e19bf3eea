//! A report in SARIF 2.1.0, which code-scanning services read.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::findings::{Finding, Report, Site};

impl Report {
    /// Writes the report as SARIF. Files under `root` get relative names, which services match with a repository's.
    pub fn write_sarif(&self, mut out: impl Write, root: &Path) -> io::Result<()> {
        let all = || self.findings.iter().chain(&self.notes);
        let rules = std::collections::BTreeSet::from_iter(all().map(|finding| finding.kind.to_string()));
        let driver = json!({
            "name": "wavetank",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Vec::from_iter(rules.iter().map(|id| json!({"id": id}))),
        });
        let failures = self.failures.iter().map(|reason| json!({"level": "error", "message": message(reason)}));
        let invocation = json!({
            "executionSuccessful": self.failures.is_empty(),
            "toolExecutionNotifications": Vec::from_iter(failures),
        });
        let results = Vec::from_iter(all().map(|finding| result(finding, root)));
        let run = json!({"tool": {"driver": driver}, "invocations": [invocation], "results": results});
        serde_json::to_writer_pretty(&mut out, &json!({"version": "2.1.0", "runs": [run]}))?;
        writeln!(out)
    }
}

/// Square brackets would make links.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")})
}

fn result(finding: &Finding, root: &Path) -> Value {
    let fix = finding.fix.as_ref().map(|fix| format!(" Help: {fix}.")).unwrap_or_default();
    let mut locations = finding.sites.iter().enumerate().map(|(id, site)| location(id, site, root));
    json!({
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": message(&format!("In {}: {}.{fix}", finding.kernel, finding.message)),
        "occurrenceCount": finding.count.max(1),
        "locations": Vec::from_iter(locations.next()),
        "relatedLocations": Vec::from_iter(locations),
    })
}

fn location(id: usize, site: &Site, root: &Path) -> Value {
    let mut location =
        json!({"id": id, "message": message(&format!("{} at {:#x}: {}", site.role, site.address, site.instruction))});
    // The user's own line says more than that of a header which it was inlined from.
    let frames = || site.stack.iter().skip(crate::render::own_depth(site)).filter(|frame| frame.line > 0);
    if let Some(frame) = frames().find(|frame| Path::new(&frame.file).starts_with(root)).or(frames().next()) {
        let path = Path::new(&frame.file).strip_prefix(root).unwrap_or(Path::new(&frame.file));
        let escaped: String = (path.as_os_str().as_encoded_bytes().iter())
            .map(|&byte| {
                if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                    char::from(byte).into()
                } else {
                    format!("%{byte:02X}")
                }
            })
            .collect();
        let uri = if path.is_absolute() { format!("file://{escaped}") } else { escaped };
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": frame.line}});
    }
    location
}
