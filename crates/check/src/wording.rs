//! The results of the analysis of all paths, in words.

use wavetank_flow::{Clash, Gap, MissingWait, MissingWaitStates, StrongWait};
use wavetank_isa::Generation;
use wavetank_isa::wait::Wait;

use crate::findings::{Kind, Severity};

/// A finding whose sites are still roles and addresses.
pub(crate) struct Draft {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    pub fix: Option<String>,
    pub sites: Vec<(&'static str, u64)>,
    /// The operation and the use between which a wait is missing, and that wait.
    pub lacks: Option<([u64; 2], Wait)>,
}

fn insert(lines: &[String], role: &str) -> Option<String> {
    Some(format!("insert `{}` before the {role}", lines.join("` and `")))
}

pub(crate) fn missing_wait(missing: &MissingWait, generation: Generation) -> Draft {
    let (severity, roles, message) = match missing.clash {
        Clash::Read(registers) => {
            (Severity::Error, ["read", "load"], format!("{registers} is read while a load into it may be in flight"))
        }
        Clash::Write(registers) => {
            let message = format!("{registers} is overwritten while an earlier access to it may be in flight");
            (Severity::Error, ["write", "access"], message)
        }
        Clash::Barrier => {
            let message = "a store to LDS may be in flight at a barrier, so other waves may not see it yet";
            (Severity::Warning, ["barrier", "store"], message.to_owned())
        }
    };
    let sites = vec![(roles[0], missing.used_at), (roles[1], missing.issued_at)];
    Draft {
        kind: Kind::MissingWait,
        severity,
        message,
        fix: insert(&missing.needed.assembly(generation), roles[0]),
        sites,
        lacks: Some(([missing.issued_at, missing.used_at], missing.needed)),
    }
}

pub(crate) fn hazard(missing: &MissingWaitStates) -> Draft {
    let (rule, needed) = (missing.hazard.rule, missing.hazard.wait_states);
    let registers = missing.hazard.registers.map(|registers| format!(" ({registers})")).unwrap_or_default();
    let message = format!(
        "{}{registers} after {} of the {needed} wait state{} that section {} of the ISA manual requires",
        rule.summary,
        missing.found,
        if needed == 1 { "" } else { "s" },
        rule.section,
    );
    let (severity, message) = match missing.covered_by_stalls {
        true => (Severity::Warning, format!("{message}; it relies on stalls of the MFMAs between them")),
        false => (Severity::Error, message),
    };
    let sites = vec![("second", missing.then), ("first", missing.first)];
    Draft { kind: Kind::Hazard, severity, message, fix: insert(&missing.mend(), "second"), sites, lacks: None }
}

pub(crate) fn strong_wait(strong: &StrongWait, generation: Generation) -> Draft {
    let name = strong.counter.name(generation);
    let message = format!("the wait for {name}({}) stalls for loads that are not needed yet", strong.threshold);
    let fix = match strong.enough {
        Some(enough) => format!("{name}({enough}) is enough"),
        None => format!("it need not wait for {name}"),
    };
    let sites = vec![("wait", strong.address)];
    Draft { kind: Kind::StrongWait, severity: Severity::Note, message, fix: Some(fix), sites, lacks: None }
}

pub(crate) fn gap(gap: &Gap) -> Draft {
    let sites = vec![("instruction", gap.address)];
    Draft {
        kind: Kind::Unchecked,
        severity: Severity::Warning,
        message: gap.kind.to_string(),
        fix: None,
        sites,
        lacks: None,
    }
}
