//! Findings in the forms that the program gives them.

use std::path::Path;

use serde_json::{Value, json};
use wavetank_api::check::Renderer;
use wavetank_api::findings::{Finding, Journal, Report};

use crate::error::{Error, Result};

pub fn read_journal(path: &Path) -> Result<Value> {
    let journal = Journal::read(path).map_err(Error::refused)?;
    Ok(json!({"report": journal.report, "failures": journal.failures}))
}

pub fn render(finding: &Finding) -> Result<Value> {
    let mut text = Vec::new();
    Renderer::default().write(&mut text, finding).map_err(Error::refused)?;
    Ok(json!(String::from_utf8_lossy(&text).trim_end()))
}

pub fn sarif(findings: Vec<Finding>, root: &Path) -> Result<Value> {
    let (mut report, mut text) = (Report::default(), Vec::new());
    findings.into_iter().for_each(|finding| report.add(finding));
    report.write_sarif(&mut text, root).map_err(Error::refused)?;
    Ok(json!(String::from_utf8_lossy(&text)))
}
