//! The file that names findings to leave out.

use std::path::Path;

use serde::Deserialize;

use crate::findings::{Finding, Frame, Kind};

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 16 << 20;

/// Findings to leave out. Every field that a rule has must match.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suppressions {
    #[serde(rename = "version")]
    _version: u32,
    suppressions: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    kind: Option<Kind>,
    kernel: Option<String>,
    /// These three must match one frame of one site.
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

impl Suppressions {
    /// Reads a file. The error says what is wrong with it, and names it.
    pub fn read(path: &Path) -> Result<Self, String> {
        let read = || {
            if std::fs::metadata(path).map_err(|error| error.to_string())?.len() > LARGEST_FILE {
                return Err(format!("it is over {} MiB", LARGEST_FILE >> 20));
            }
            Self::parse(&std::fs::read_to_string(path).map_err(|error| error.to_string())?)
        };
        read().map_err(|cause| format!("cannot read the suppressions in {}: {cause}", path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Header { version: VERSION } => serde_json::from_str(text).map_err(|error| error.to_string()),
            Header { version } => Err(format!("it has version {version}, and this wavetank reads version {VERSION}")),
        }
    }

    /// Whether a rule matches a finding.
    pub fn covers(&self, finding: &Finding) -> bool {
        self.suppressions.iter().any(|rule| rule.covers(finding))
    }
}

impl Rule {
    fn covers(&self, finding: &Finding) -> bool {
        let is_kernel = |pattern: &String| {
            let bare = finding.kernel.split('(').next().unwrap_or_default();
            [&finding.kernel, bare, bare.trim_start_matches("void ")].iter().any(|name| matches(pattern, name))
        };
        let is_frame = |frame: &Frame| {
            self.function.as_ref().is_none_or(|pattern| matches(pattern, &frame.function))
                && self.file.as_ref().is_none_or(|pattern| {
                    matches(pattern, &frame.file) || matches(&format!("*/{pattern}"), &frame.file)
                })
                && self.line.is_none_or(|line| line == frame.line)
        };
        let names_frame = self.function.is_some() || self.file.is_some() || self.line.is_some();
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self.kernel.as_ref().is_none_or(is_kernel)
            && (!names_frame || finding.sites.iter().flat_map(|site| &site.stack).any(is_frame))
    }
}

/// Whether a text matches a pattern in which `*` stands for anything.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_stand_for_anything() {
        for (pattern, text, expected) in [
            ("a*", "a", true),
            ("a*a", "a", false),
            ("*b*d*", "abcde", true),
            ("*d*b*", "abcde", false),
            ("ab", "abc", false),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn every_field_of_a_rule_must_match() {
        let finding = r#"{"kind": "lds-race", "severity": "error", "kernel": "void scan<int>(int*)", "message": "", "count": 1,
            "sites": [{"role": "write", "address": 4, "instruction": "", "stack": [
                {"function": "put", "file": "/src/put.h", "line": 3}, {"function": "scan", "file": "/src/scan.hip", "line": 9}]}]}"#;
        for (rule, expected) in [
            (r#""kind": "lds-race", "kernel": "scan<*>", "reason": "known""#, true),
            (r#""kind": "hang", "kernel": "scan<*>""#, false),
            (r#""file": "scan.hip", "line": 9"#, true),
            (r#""file": "scan.hip", "line": 3"#, false),
            (r#""file": "an.hip""#, false),
        ] {
            let text = format!("\u{feff}{{\"version\": 1,\r\n\"suppressions\": [{{{rule}}}]}}");
            assert_eq!(
                Suppressions::parse(&text).unwrap().covers(&serde_json::from_str(finding).unwrap()),
                expected,
                "{rule}"
            );
        }
    }

    #[test]
    fn a_later_version_and_a_misspelt_field_are_named() {
        let error = |text| Suppressions::parse(text).unwrap_err();
        assert!(error(r#"{"version": 2, "rules": []}"#).contains("version 2"));
        assert!(error(r#"{"version": 1, "suppressions": [{"kernal": "k"}]}"#).contains("unknown field `kernal`"));
    }
}
