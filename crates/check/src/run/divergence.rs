//! Barriers that some work-items miss.
//!
//! Machine code masks off a lane that has returned just as it does one that skips a branch. So a lane that is absent
//! from a barrier is reported only once it shows that it had not returned, or if it has been at that barrier before.

use rustc_hash::FxHashMap;

use super::evidence::{Case, Evidence};
use super::watcher::{Group, Setting, Wave};
use crate::findings::Kind;

/// Which of a wave's lanes have come to its barriers.
#[derive(Default)]
pub struct Attendance {
    /// The lanes that were masked off at a barrier and have done nothing since, and that barrier.
    pub absent: u64,
    barrier: u32,
    /// The lanes that came to each barrier the last time.
    present: FxHashMap<u32, u64>,
}

impl Attendance {
    pub fn clear(&mut self) {
        self.absent = 0;
        self.present.clear();
    }
}

/// A wave signals the barrier at `site`.
#[inline]
pub fn arrive(setting: &Setting<'_>, group: &Group, wave: &mut Wave, site: u32, exec: u64, evidence: &mut Evidence) {
    if wave.attendance.absent & exec != 0 {
        reappear(setting, group, wave, ("later barrier", site), exec, evidence);
    }
    let (absent, attendance) = (wave.lanes & !exec, &mut wave.attendance);
    if absent & !attendance.absent != 0 {
        (attendance.absent, attendance.barrier) = (absent, site);
    }
    if let dropped @ 1.. = attendance.present.insert(site, exec).unwrap_or(0) & absent {
        evidence.add(Kind::BarrierDivergence, [site; 2], || {
            let who = setting.work_item_name(group, wave, dropped.trailing_zeros() as usize);
            let message = format!("{who} is masked off at a barrier (EXEC is {exec:#x}) that it came to the last time");
            let fix = "let every work-item go round the loop equally often, and guard the work instead";
            Case::new(Kind::BarrierDivergence, message, &[("barrier", site)], fix)
        });
    }
}

/// Reports the lanes in `lanes` that were masked off at a barrier, since they turn out to have had work left.
#[cold]
pub fn reappear(
    setting: &Setting<'_>,
    group: &Group,
    wave: &mut Wave,
    (role, site): (&'static str, u32),
    lanes: u64,
    evidence: &mut Evidence,
) {
    let (absent, barrier) = (std::mem::take(&mut wave.attendance.absent), wave.attendance.barrier);
    evidence.add(Kind::BarrierDivergence, [barrier; 2], || {
        let who = setting.work_item_name(group, wave, (absent & lanes).trailing_zeros() as usize);
        let message =
            format!("{who} is masked off at a barrier (EXEC is {:#x}), and has not exited", wave.lanes & !absent);
        let fix = "move the barrier out of the branch, so that every work-item reaches it";
        Case::new(Kind::BarrierDivergence, message, &[("barrier", barrier), (role, site)], fix)
    });
}

/// A wave passes the barrier at `site` only because the wave `absent` has ended.
pub fn pass_without(
    setting: &Setting<'_>,
    group: &Group,
    wave: &Wave,
    site: u32,
    absent: usize,
    evidence: &mut Evidence,
) {
    evidence.add(Kind::BarrierDivergence, [site; 2], || {
        let who = setting.wave_name(group, wave);
        let mut message = format!("{who} waits at a barrier that wave {absent} never reaches, having ended");
        let mut sites = vec![("barrier", site)];
        if let Some(pair) = group.sync.parted {
            message += "; the waves fell out of step where two different barriers paired";
            sites.extend(pair.map(|site| ("paired barrier", site)));
        }
        let fix =
            "AMD's hardware stops waiting for it, but HIP does not promise that: let every work-item reach the barrier";
        Case::new(Kind::BarrierDivergence, message, &sites, fix)
    });
}
