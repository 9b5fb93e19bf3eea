//! The file that names findings to leave out.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

use crate::findings::{Finding, Frame, Kind};
use crate::version;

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
            let mut bytes = Vec::new();
            File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > LARGEST_FILE {
                return Err(io::Error::other(format!("it is over {} MiB", LARGEST_FILE >> 20)));
            }
            Ok(Self::parse(&String::from_utf8(bytes).map_err(|_| io::Error::other("it is not in UTF-8"))?)?)
        };
        read().map_err(|cause| format!("cannot read the suppressions in {}: {cause}", path.display()))
    }

    fn parse(text: &str) -> serde_json::Result<Self> {
        version::parse::<_, VERSION>(text.trim_start_matches('\u{feff}').as_bytes())
    }

    /// Whether a rule matches a finding.
    pub fn covers(&self, finding: &Finding) -> bool {
        self.suppressions.iter().any(|rule| rule.covers(finding))
    }
}

impl Rule {
    fn covers(&self, finding: &Finding) -> bool {
        let is_kernel = |pattern: &String| {
            let bare = without_parameters(&finding.kernel);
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

/// A demangled name up to its parameters. It may have other parentheses, as `(anonymous namespace)::k<(Mode)1>` does.
fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let opener = name.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        byte == b'(' && depth == 0
    });
    &name[..opener.unwrap_or(name.len())]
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
    fn only_the_parameters_are_cut_from_a_name() {
        for bare in ["k", "(anonymous namespace)::k", "void k<(Mode)1>"] {
            assert_eq!(without_parameters(&format!("{bare}(int (*) [4], float)")), bare);
        }
        assert_eq!(without_parameters("k"), "k");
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
    fn a_misspelt_field_is_named() {
        let error = |text| Suppressions::parse(text).unwrap_err().to_string();
        assert!(error(r#"{"version": 1, "suppressions": [{"kernal": "k"}]}"#).contains("unknown field `kernal`"));
    }
}
