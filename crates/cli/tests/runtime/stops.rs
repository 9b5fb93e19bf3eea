//! Kernels that do not finish: what the user is told, and how the run ends.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::ptr::{null, null_mut};

use wavetank_api::findings::{Finding, Kind, Report, Severity, Site};

use crate::sigint::heeding_sigint;
use crate::support::{GPUS, Outcome, wavetank_run};
use crate::{case, cases};

/// The number of the line of `faults.h` that has this mark.
fn line(mark: &str) -> u32 {
    let mark = format!("// line: {mark}");
    1 + include_str!("programs/faults.h").lines().position(|line| line.ends_with(&mark)).unwrap() as u32
}

/// The lines of `faults.h` in a site's stack.
fn lines(site: &Site) -> Vec<u32> {
    site.stack.iter().filter(|frame| frame.file.ends_with("faults.h")).map(|frame| frame.line).collect()
}

/// Runs a case that has one finding, which must be both printed and recorded.
fn finding(gpu: &str, flags: &[&str], name: &str) -> (Finding, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = wavetank_run(gpu);
    let outcome = Outcome::of(command.args(flags).arg("--findings").arg(file.path()).arg(cases()).arg(name));
    let outcome = outcome.expect_status(66);
    let [finding] =
        serde_json::from_slice::<Report>(&std::fs::read(&file).unwrap()).unwrap().findings.try_into().unwrap();
    assert_eq!(finding.severity, Severity::Error);
    assert_eq!(outcome.stderr, format!("wavetank: error: {finding}\n"));
    (finding, outcome.stdout)
}

fn fault(gpu: &str, name: &str, kind: Kind, phrases: &[&str]) -> Finding {
    let (finding, stdout) = finding(gpu, &[], name);
    assert_eq!((finding.kind, stdout.as_str()), (kind, "ok\n"));
    assert!(phrases.iter().all(|phrase| finding.message.contains(phrase)), "{finding}");
    finding
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_wild_address_is_located() {
    let phrases = ["work-item (37, 0, 0) of workgroup (1, 0, 0) writes 4 bytes at 0x", "allocation at 0x"];
    for gpu in GPUS {
        let finding = fault(gpu, "wild_address", Kind::OutOfBounds, &phrases);
        assert!(finding.message.contains("3720 bytes past the end of the 400-byte device"), "{finding}");
        assert_eq!(finding.kernel, "scatter(int*, unsigned long)");
        let site = &finding.sites[0];
        assert!(site.role == "write" && site.instruction.starts_with("global_store_"), "{finding}");
        assert_eq!(lines(site), [line("store"), line("call")]);
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn other_bad_addresses_are_explained() {
    for gpu in GPUS {
        fault(gpu, "null_address", Kind::OutOfBounds, &["through a null pointer"]);
        fault(gpu, "read_only_address", Kind::OutOfBounds, &["which is read-only"]);
        fault(gpu, "freed_address", Kind::UseAfterFree, &["8 bytes into the 4194304-byte device allocation"]);
        fault(gpu, "stack_overflow", Kind::OutOfBounds, &["raise hipLimitStackSize"]);
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_timeout_says_where_the_waves_were() {
    for gpu in GPUS {
        let (finding, stdout) = finding(gpu, &["--timeout", "0.5"], "hang");
        assert_eq!((finding.kind, stdout.as_str()), (Kind::Hang, "started\n"));
        let is_at = |site: &Site, mark| lines(site) == [line(mark)];
        assert!(finding.sites.iter().any(|site| is_at(site, "spin")), "{finding}");
        assert!(finding.sites.iter().any(|site| site.role == "waiting" && is_at(site, "barrier")), "{finding}");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn ctrl_c_says_where_the_waves_were() {
    let mut command = case(GPUS[0], "hang");
    let mut child =
        heeding_sigint(&mut command).process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(stdout.next().unwrap().unwrap(), "started");
    // SAFETY: it has no preconditions. The group is the child's own, and gets the signal as from a terminal.
    assert_eq!(unsafe { libc::killpg(child.id() as i32, libc::SIGINT) }, 0);
    let stderr = Outcome::from(child.wait_with_output().unwrap()).expect_status(130).stderr;
    assert!(stderr.starts_with("wavetank: interrupted kernel never_finish(int*): 0 of 1 workgroups"), "{stderr}");
    assert!(stderr.contains("faults.h:"), "{stderr}");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_long_launch_shows_progress_on_a_terminal() {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the call fills in two new descriptors, which nothing else owns.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let mut child = case(GPUS[0], "hang").stdout(Stdio::null()).stderr(terminal).spawn().unwrap();
    let mut shown = String::new();
    while !shown.contains(" s, 0 of 1 workgroups done in never_finish(int*)") {
        let mut bytes = [0; 256];
        let count = screen.read(&mut bytes).expect(&shown);
        shown += &String::from_utf8_lossy(&bytes[..count]);
    }
    // The program dies with `wavetank`.
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_failed_assertion_aborts() {
    for gpu in GPUS {
        let Outcome { stdout, stderr, .. } = Outcome::of(&mut case(gpu, "failed_assertion")).expect_status(134);
        assert_eq!(stdout, "passed once\n");
        assert!(stderr.contains("Device-side assertion `value > 0' failed."), "{stderr}");
        assert!(stderr.contains("in kernel check_sign(int), from work-item (0, 0, 0)"), "{stderr}");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn an_instruction_that_is_not_modelled_ends_the_run() {
    let stderr = Outcome::of(&mut case(GPUS[0], "unmodelled_instruction")).expect_status(125).stderr;
    assert!(stderr.contains("in kernel unmodelled(), s_rfe_b64 is not modelled\n  stopped at 0x"), "{stderr}");
}
