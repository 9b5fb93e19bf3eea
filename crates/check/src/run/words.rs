//! What the checks of a run find, in words.

use wavetank_emu::{Access, Allocation, MemoryKind};
use wavetank_isa::Generation;

use super::evidence::Case;
use super::facts::Purpose;
use super::race::{Entry, Race, Relation, traits};
use super::undefined::{Cause, Source};
use crate::findings::Kind;

/// Such as "(4, 0, 0)".
pub fn triple([x, y, z]: [u64; 3]) -> String {
    format!("({x}, {y}, {z})")
}

/// The role of an access's site, and its verb.
pub fn deed(access: Access) -> (&'static str, &'static str) {
    match access {
        Access::Read => ("read", "reads"),
        Access::Write => ("write", "writes"),
        Access::Atomic => ("atomic", "atomically updates"),
    }
}

pub fn deed_of(entry: &Entry) -> (&'static str, &'static str) {
    deed(match (entry.is(traits::ATOMIC), entry.is(traits::WRITES)) {
        (true, _) => Access::Atomic,
        (_, true) => Access::Write,
        _ => Access::Read,
    })
}

/// Such as "the 400-byte device allocation at 0x7f0000001000".
pub fn allocation(address: u64, size: u64, kind: MemoryKind) -> String {
    let what = match kind {
        MemoryKind::Device => "device allocation",
        MemoryKind::Host => "pinned host allocation",
        MemoryKind::Managed => "managed allocation",
        MemoryKind::Registered => "range of registered host memory",
        MemoryKind::Code => "code object",
        _ => "allocation of the runtime's",
    };
    format!("the {size}-byte {what} at {address:#x}")
}

pub fn name(one: &Allocation) -> String {
    allocation(one.address, one.size, one.kind)
}

/// Where `size` bytes lie that are not all within a range.
pub fn beside(address: u64, size: u64, start: u64, end: u64) -> String {
    match address.checked_sub(end) {
        Some(distance) => format!("{distance} bytes past the end of"),
        None if address < start => format!("{} bytes before", start - address),
        None => format!("of which {} are past the end of", address.saturating_add(size).saturating_sub(end)),
    }
}

/// The two parties to a race, and where they meet.
pub struct Parties {
    pub present: String,
    pub earlier: String,
    pub place: String,
    pub generation: Generation,
}

/// The kinds of finding that a race gives, each with the site that it pairs the earlier access with.
pub fn kinds_of(race: &Race, new: &Entry, in_lds: bool) -> [Option<(Kind, u32)>; 2] {
    let raced = Some((if in_lds { Kind::LdsRace } else { Kind::GlobalRace }, new.site));
    match race.relation {
        Relation::InFlight(clock) if race.earlier.group != new.group => {
            [raced, Some((Kind::MissingWait, clock.passed_at))]
        }
        Relation::InFlight(_) => [Some((Kind::MissingWait, new.site)), None],
        _ => [raced, None],
    }
}

pub fn race(kind: Kind, race: &Race, new: &Entry, parties: &Parties, same_dispatch: bool) -> Case {
    let (old, Parties { present, earlier, place, .. }) = (&race.earlier, parties);
    let ((new_role, new_verb), (old_role, old_verb)) = (deed_of(new), deed_of(old));
    let (same_group, mut sites) = (old.group == new.group, vec![(new_role, new.site), (old_role, old.site)]);
    let meeting = format!("{present} {new_verb} {place}, which {earlier} {old_verb}");
    let mut lacks = None;
    let (message, fix) = match race.relation {
        Relation::InFlight(clock) if kind == Kind::MissingWait => {
            let needed = clock.wait_for(old.class, old.time, parties.generation);
            let wait = needed.assembly(parties.generation).join("` and `");
            let (point, story) = match same_group {
                true if old.wave == new.wave => (new_role, "with a transfer that may be in flight".to_owned()),
                true => ("barrier", format!("before a barrier, but that {old_role} may still be in flight")),
                false => ("flag", format!("before it sets a flag, but that {old_role} may still be in flight")),
            };
            sites.extend((point != new_role).then_some((point, clock.passed_at)));
            lacks =
                Some(([old.site, if point == new_role { new.site } else { clock.passed_at }].map(u64::from), needed));
            (format!("{meeting} {story}"), format!("insert `{wait}` before the {point}"))
        }
        Relation::InFlight(super::clock::Clock { passed_at: flag, .. }) | Relation::Unreleased(flag) => {
            sites.push(("flag", flag));
            let fix =
                format!("put `__threadfence()` between the {old_role} and the flag, or give the flag release order");
            (format!("{meeting} before it sets a flag, with no release between"), fix)
        }
        Relation::Unacquired(flag) => {
            sites.push(("flag", flag));
            let fix = "put `__threadfence()` after the flag is seen, or read the flag with acquire order";
            (format!("{meeting} and releases; with no acquire, a cache may give the old value"), fix.to_owned())
        }
        _ => {
            let fix = match (same_group, same_dispatch) {
                (true, _) => "put `__syncthreads()` between the two",
                (_, true) => {
                    "make both atomic, give each workgroup its own place, or order them with a release and an acquire"
                }
                _ => "order the two streams with an event, or use one stream",
            };
            (format!("{meeting}, and nothing orders the two"), fix.to_owned())
        }
    };
    let mut case = Case::new(kind, message, &sites, fix);
    case.draft.lacks = lacks;
    case
}

/// What a work-item does with an undefined value.
#[derive(Clone, Copy)]
pub enum Use {
    Register(Purpose),
    Store,
    Update,
    /// A kernel has stored it, and the host reads it.
    CopyBack,
}

/// `place` words a global address.
pub fn uninitialized(who: &str, what: Use, site: u32, cause: Cause, place: impl FnOnce(u64) -> String) -> Case {
    let (role, deed) = match what {
        Use::Register(Purpose::Branch) => ("branch", "branches on"),
        Use::Register(_) => ("address", "takes an address from"),
        Use::Store => ("write", "stores"),
        Use::CopyBack => ("write", "reads back a kernel's copy of"),
        Use::Update => ("atomic", "atomically updates"),
    };
    let (source, fix) = match cause.source {
        Source::Register(slot) => (slot.name(), "write the register in every lane that uses it"),
        Source::Scratch(offset) => (format!("byte {offset} of its scratch"), "initialise the local array"),
        Source::Lds(offset) => {
            (format!("byte {offset} of LDS"), "write it first: LDS holds whatever the last workgroup left")
        }
        Source::Global(address) => {
            (place(address), "fill it first, as with `hipMemset`: new device memory may hold anything")
        }
    };
    let how = if cause.is_computed { "computed from" } else { "from" };
    let sites = [(role, site), ("read", cause.site)];
    let message = format!("{who} {deed} a value {how} {source}, which was never written");
    Case::new(Kind::Uninitialized, message, &sites[..1 + usize::from(cause.site != site)], fix)
}
