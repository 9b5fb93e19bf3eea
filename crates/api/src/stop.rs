//! Why a launch ended early, in terms of the user's own program.

use wavetank_emu::{self as emu, Access, Activity, Fault, Place};
use wavetank_isa::Decoder;

use crate::findings::{Finding, Kind, Severity, Site};
use crate::shape::Triple;
use crate::{Allocation, Control, Launch};

/// How many of the instructions at which cancelled waves stood are listed.
const LISTED_PLACES: usize = 6;

/// Why a launch ended before all its waves did. Its text is a whole report, which may have several lines.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// A wave used an address that it must not.
    #[error("{0}")]
    Fault(Box<Finding>),
    /// The launch was cancelled. The finding, of kind [`Kind::Hang`], says where its waves were.
    #[error("{0}")]
    Cancelled(Box<Finding>),
    /// A wave executed `s_trap`, as a failed assertion and `abort` do.
    #[error("{0}")]
    Trap(String),
    /// The GPU cannot give the kernel what it needs, such as that much scratch.
    #[error("{0}")]
    Refused(String),
    /// The kernel does something that wavetank does not model.
    #[error("{0}")]
    Unsupported(String),
}

pub(crate) fn explain(launch: &Launch, stop: emu::Stop, control: &Control) -> Stop {
    match stop {
        emu::Stop::Fault { place, fault } => explain_fault(launch, &place, fault),
        emu::Stop::Cancelled { waves } => Stop::Cancelled(hang(launch, &waves, control.finished_workgroups()).into()),
        other => Stop::Refused(format!("cannot launch {}: {other}", launch.kernel().name())),
    }
}

fn explain_fault(launch: &Launch, place: &Place, fault: Fault) -> Stop {
    let name = launch.kernel().name();
    let who = format!("work-item {} of workgroup {}", Triple(place.work_item), Triple(place.workgroup));
    let (kind, role, deed) = match fault {
        Fault::BadAddress { access, address, size } => {
            let (kind, whereabouts) = whereabouts(launch, address, size);
            (kind, role(access), format!("{} {size} bytes at {address:#x}, {whereabouts}", verb(access)))
        }
        Fault::BadScratchAddress { access, offset, size, limit } => {
            let verb = verb(access);
            let hint =
                if launch.has_dynamic_stack() { "; if its stack overflowed, raise hipLimitStackSize" } else { "" };
            let deed = format!("{verb} {size} bytes at private address {offset:#x}, past its {limit} bytes of scratch");
            (Kind::OutOfBounds, role(access), deed + hint)
        }
        Fault::Misaligned { address, size } => {
            let deed = format!("{} {size} bytes at {address:#x}, which is not aligned", verb(Access::Atomic));
            (Kind::OutOfBounds, role(Access::Atomic), deed)
        }
        Fault::BadJump { target } => {
            (Kind::OutOfBounds, "jump", format!("jumps to {target:#x}, where there is no code"))
        }
        Fault::Trap { id } => {
            let meaning = if id == 2 { " (a failed assertion, or abort)" } else { "" };
            let site = site(launch, "trap", place);
            return Stop::Trap(format!("trap {id}{meaning} in kernel {name}, from {who}\n{site}"));
        }
        other => return Stop::Unsupported(format!("in kernel {name}, {other}\n{}", site(launch, "stopped", place))),
    };
    Stop::Fault(finding(launch, kind, format!("{who} {deed}"), vec![site(launch, role, place)]).into())
}

fn role(access: Access) -> &'static str {
    match access {
        Access::Read => "read",
        Access::Write => "write",
        Access::Atomic => "atomic",
    }
}

fn verb(access: Access) -> &'static str {
    match access {
        Access::Read => "reads",
        Access::Write => "writes",
        Access::Atomic => "atomically updates",
    }
}

/// Where a bad access lies, from the nearest allocation.
fn whereabouts(launch: &Launch, address: u64, size: u32) -> (Kind, String) {
    let Some(nearest) = launch.kernel().module().gpu.0.device.memory().nearest(address) else {
        return (Kind::OutOfBounds, "but nothing is allocated".to_owned());
    };
    let (start, end, allocation) =
        (nearest.allocation.address, nearest.allocation.end(), Allocation::of(nearest.allocation));
    if nearest.released {
        return (Kind::UseAfterFree, format!("{} bytes into {allocation}, which was freed", address - start));
    }
    let relation = match address.checked_sub(end) {
        Some(distance) => format!("{distance} bytes past the end of"),
        None if address < start => format!("{} bytes before", start - address),
        None if address + u64::from(size) <= end => "which is read-only, in".to_owned(),
        None => format!("of which {} are past the end of", (address + u64::from(size)).saturating_sub(end)),
    };
    // No mapping starts below 64 KiB.
    let cause = match address {
        ..0x1_0000 => "through a null pointer, ",
        _ if nearest.allocation.distance(address) >= 1 << 40 => "perhaps host memory that is not registered, ",
        _ => "",
    };
    (Kind::OutOfBounds, format!("{cause}{relation} {allocation}"))
}

fn hang(launch: &Launch, waves: &[(Place, Activity)], finished: u64) -> Finding {
    let mut groups: Vec<(&Place, Activity, usize)> = Vec::new();
    for (place, activity) in waves {
        match groups.iter_mut().find(|(first, doing, _)| (first.pc, doing) == (place.pc, activity)) {
            Some((.., count)) => *count += 1,
            None => groups.push((place, *activity, 1)),
        }
    }
    groups.sort_by_key(|&(.., count)| std::cmp::Reverse(count));

    let mut message = format!("{finished} of {} workgroups had finished", launch.shape().workgroup_count());
    let mut sites = Vec::new();
    for &(first, activity, count) in groups.iter().take(LISTED_PLACES) {
        let role = match activity {
            Activity::AtBarrier => "waiting",
            Activity::Polling => "polling",
            _ => "running",
        };
        let site = site(launch, role, first);
        let others = if count > 1 { format!(" and {} more were", count - 1) } else { " was".to_owned() };
        let (wave, workgroup) = (first.wave, Triple(first.workgroup));
        message += &format!("; wave {wave} of workgroup {workgroup}{others} {role} at {:#x}", site.address);
        sites.push(site);
    }
    if let elsewhere @ 1.. = groups.iter().skip(LISTED_PLACES).map(|(.., count)| count).sum::<usize>() {
        message += &format!("; {elsewhere} more were elsewhere");
    }
    finding(launch, Kind::Hang, message, sites)
}

fn finding(launch: &Launch, kind: Kind, message: String, sites: Vec<Site>) -> Finding {
    Finding::new(kind, Severity::Error, launch.kernel().name().to_owned(), message, sites)
}

fn site(launch: &Launch, role: &str, place: &Place) -> Site {
    let (kernel, module) = (launch.kernel(), launch.kernel().module());
    let address = module.image.elf_address(place.pc).unwrap_or(place.pc);
    let decoder = Decoder::new(module.gpu.0.device.config().target.processor, kernel.object().descriptor.wave_size());
    let instruction = module.object().code_at(address).and_then(|code| decoder.decode(code).ok());
    wavetank_check::site(module.object(), role, address, instruction)
}
