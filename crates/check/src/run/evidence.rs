//! The findings of one dispatch or copy: one for each kind and pair of sites, with a count.

use rustc_hash::FxHashMap;

use super::State;
use super::host::HostStack;
use crate::context::site;
use crate::findings::{Finding, Kind, Severity};
use crate::wording::Draft;

/// A finding whose code sites are still the ids of instructions.
pub struct Case {
    pub draft: Draft,
    pub host: Vec<(&'static str, HostStack)>,
    pub dump: Vec<String>,
    count: u64,
    /// The last execution of an instruction that was counted.
    occasion: u64,
}

impl Case {
    pub fn new(kind: Kind, message: String, sites: &[(&'static str, u32)], fix: impl Into<String>) -> Self {
        let severity = match kind {
            Kind::BarrierDivergence | Kind::Unchecked => Severity::Warning,
            _ => Severity::Error,
        };
        let sites = sites.iter().map(|&(role, site)| (role, site.into())).collect();
        Draft { kind, severity, message, fix: Some(fix.into()).filter(|fix| !fix.is_empty()), sites, lacks: None }
            .into()
    }

    #[must_use]
    pub fn with_host(mut self, role: &'static str, stack: Option<&HostStack>) -> Self {
        self.host.extend(stack.map(|stack| (role, stack.clone())));
        self
    }
}

impl From<Draft> for Case {
    fn from(draft: Draft) -> Self {
        Self { draft, host: Vec::new(), dump: Vec::new(), count: 0, occasion: u64::MAX }
    }
}

#[derive(Default)]
pub struct Evidence {
    pub cases: Vec<Case>,
    known: FxHashMap<(Kind, u32, u32), usize>,
    /// Changes with each instruction, so that the many lanes and lines of one count once.
    pub occasion: u64,
}

impl Evidence {
    /// Counts a mistake, and words it if it is new.
    #[cold]
    pub fn add(&mut self, kind: Kind, [a, b]: [u32; 2], word: impl FnOnce() -> Case) {
        let index = *self.known.entry((kind, a.min(b), a.max(b))).or_insert_with(|| {
            self.cases.push(word());
            self.cases.len() - 1
        });
        let case = &mut self.cases[index];
        case.count += u64::from(std::mem::replace(&mut case.occasion, self.occasion) != self.occasion);
    }

    /// Says what is not checked at an instruction.
    pub fn give_up(&mut self, site: u32, what: &str) {
        self.add(Kind::Unchecked, [site; 2], || {
            Case::new(Kind::Unchecked, what.to_owned(), &[("instruction", site)], "")
        });
    }

    pub fn into_findings(self, state: &mut State, kernel: Option<&str>) -> Vec<Finding> {
        let finish = |Case { draft, host, dump, count, .. }| {
            let facts = |id: u64| Some(&state.sites.get(id as usize)?.as_ref()?.facts);
            let code = Vec::from_iter(draft.sites.iter().filter_map(|&(role, id)| Some((role, facts(id)?))));
            // What is given up for the whole run is said once.
            let kernel = kernel
                .filter(|_| draft.kind != Kind::Unchecked || !code.is_empty())
                .or(code.first().map(|(_, facts)| &*facts.program.name))
                .unwrap_or_default()
                .to_owned();
            let mut sites: Vec<_> = (code.iter())
                .map(|(role, facts)| site(&facts.program.object, role, facts.address, Some(facts.instruction)))
                .collect();
            let near = code
                .iter()
                .zip(&sites)
                .take(2)
                .filter_map(|((_, facts), site)| facts.program.listing.near(&facts.program.object, site));
            let wait = draft.lacks.and_then(|([issued, used], needed)| {
                let (issued, used) = (facts(issued)?, facts(used)?);
                used.program.listing.weak_wait(&used.program.object, [issued.address, used.address], needed)
            });
            let mut context = Vec::from_iter(wait.into_iter().chain(near));
            context.dedup();
            sites.extend(context);
            sites.extend(host.iter().filter_map(|(role, stack)| state.symbolizer.site(role, stack)));
            Finding {
                fix: draft.fix,
                count,
                dump,
                ..Finding::new(draft.kind, draft.severity, kernel, draft.message, sites)
            }
        };
        self.cases.into_iter().map(finish).collect()
    }
}
