//! The HIP runtime, as programs see it through `wavetank run`. The programs check themselves.

#![cfg(test)]

#[path = "../support/sigint.rs"]
mod sigint;
mod stops;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::Command;

use support::{GPUS, Outcome, compile, wavetank_run};

fn cases() -> PathBuf {
    compile("runtime/programs/cases.hip", &GPUS, &["-O1", "-gline-tables-only", "-pthread"])
}

fn case(gpu: &str, name: &str) -> Command {
    let mut command = wavetank_run(gpu);
    command.arg(cases()).arg(name);
    command
}

#[track_caller]
fn passes(command: &mut Command) -> Outcome {
    let outcome = Outcome::of(command).expect_status(0);
    assert!(outcome.stdout.ends_with("ok\n"), "{outcome:?}");
    outcome
}

/// Makes a test of each case, which runs it on every target and gives its outcome to `$check`.
macro_rules! cases {
    ($check:expr; $($name:ident)*) => {$(
        #[test]
        #[ignore = "needs the HIP SDK"]
        fn $name() {
            GPUS.into_iter().for_each(|gpu| $check(passes(case(gpu, stringify!($name)).arg(gpu))));
        }
    )*};
}

cases! {
    |outcome: Outcome| assert_eq!(outcome.stderr, "");
    properties launch_arguments
    copies boxes variables managed pointer_kinds stream_ordered_memory huge_allocation
    work_is_asynchronous null_stream stream_for_each_thread events kernels_wait_for_other_streams callbacks
    pageable_copies copies_within_the_host_wait copies_can_be_made_to_wait stream_values many_threads
    capture graph_update user_objects
    device_malloc recursion
}

// These also make calls that are refused.
cases!(drop; functions_by_name last_error tall_grid capture_rules built_graph cooperative forks_beside_calls);
cases!(|outcome: Outcome| assert_eq!(outcome.stderr.matches("was forked").count(), 1); forked_children);
cases!(drop; pools pools_follow_events reused_blocks_are_there_at_once virtual_memory graph_memory copy_nodes);

cases!(|outcome: Outcome| assert!(outcome.stdout.contains(r#"label="KERNEL\nappend(int*, int)\n"#)); node_attributes);

cases!(has_one_line_for_each_refusal; bad_launches bad_pointers bad_handles);

/// The program prints the words that it expects in each line.
fn has_one_line_for_each_refusal(Outcome { stdout, stderr, .. }: Outcome) {
    assert_eq!(stderr.lines().count(), stdout.lines().count() - 1, "{stderr}");
    for (line, words) in stderr.lines().zip(stdout.lines()) {
        assert!(line.starts_with("wavetank: hip") && line.contains(words), "`{line}` lacks `{words}`");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn kernels_that_wait_for_each_other_need_only_one_thread() {
    for name in ["kernels_wait_for_other_streams", "cooperative"] {
        passes(case(GPUS[0], name).env("WAVETANK_THREADS", "1"));
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn memory_that_a_pool_keeps_counts_as_freed() {
    let stderr = Outcome::of(&mut case(GPUS[0], "use_of_pooled_memory")).expect_status(66).stderr;
    assert!(stderr.contains("use-after-free in kernel append"), "{stderr}");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn devices_have_their_own_streams_variables_and_memory() {
    let stderr = passes(case(GPUS[0], "two_devices").env("WAVETANK_DEVICES", "2").env("WAVETANK_LOG", "debug")).stderr;
    let warning = "warning: append(int*, int) runs on device 1, which has no access to the 4-byte device allocation";
    assert_eq!(stderr.matches(warning).count(), 1, "{stderr}");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn grids_on_two_devices_synchronise() {
    for gpu in GPUS {
        passes(case(gpu, "grids_on_two_devices").env("WAVETANK_DEVICES", "2"));
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_device_describes_its_card() {
    let card = |gpu, full_size| passes(case(gpu, "card").env("WAVETANK_FULL_SIZE", full_size)).stdout;
    assert_eq!(card("gfx942", "1"), "AMD Instinct MI300X (wavetank), gfx942:sramecc+:xnack-, 304 units, 192 GiB\nok\n");
    assert_eq!(card("gfx1100", "1"), "AMD Radeon RX 7900 XTX (wavetank), gfx1100, 48 units, 24 GiB\nok\n");
    assert_eq!(card("gfx1100", "0"), "AMD Radeon RX 7900 XTX (wavetank), gfx1100, 8 units, 192 GiB\nok\n");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn hiprtc_compiles_and_links() {
    assert_eq!(passes(&mut case(GPUS[2], "rtc")).stderr, "");
}

fn module(gpus: &[&str], flags: &[&str]) -> PathBuf {
    compile("runtime/programs/module.hip", gpus, &[&["--genco"], flags].concat())
}

#[test]
#[ignore = "needs the HIP SDK"]
fn modules_load_from_every_kind_of_image() {
    let images = [
        module(&GPUS[..1], &["--no-gpu-bundle-output", "-mcode-object-version=4"]),
        module(&GPUS[1..2], &[]),
        module(&["gfx12-generic"], &["--offload-compress"]),
    ];
    for (gpu, image) in GPUS.into_iter().zip(images) {
        passes(case(gpu, "modules").arg(&image));
        let outcome = passes(case(gpu, "damaged_images").arg(&image));
        assert!(outcome.stderr.contains("hipModuleLoadData: truncated"), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn code_for_another_target_is_refused_by_name() {
    let stderr = passes(case("gfx942", "module_for_another_target").arg(module(&GPUS[1..2], &[]))).stderr;
    let line = "wavetank: hipModuleLoad: no code for gfx942: it was built for gfx1100; --gpu or WAVETANK_GPU chooses the target \
                (hipErrorNoBinaryForGpu)\n";
    assert_eq!(stderr, line);
    let stderr = passes(&mut case("gfx1101", "program_for_another_target")).stderr;
    assert!(stderr.contains("hipLaunchKernel: no code for gfx1101: it was built for gfx1100, gfx1201"), "{stderr}");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn device_printf_gives_the_text_of_the_hosts() {
    let program = |gpus, kind| compile("runtime/programs/printf.hip", gpus, &[&format!("-mprintf-kind={kind}")]);
    let (hostcall, buffered) = (program(&GPUS, "hostcall"), program(&GPUS[..1], "buffered"));
    for (gpu, program) in GPUS.map(|gpu| (gpu, &hostcall)).into_iter().chain([(GPUS[0], &buffered)]) {
        let stdout = Outcome::of(wavetank_run(gpu).arg(program)).expect_status(0).stdout;
        let lines = stdout.strip_suffix("from a kernel that nobody waits for\n").expect(&stdout);
        let [device, host] = <[_; 2]>::from(lines.split_once("host\n").unwrap()).map(|text| {
            let mut lines: Vec<_> = text.lines().collect();
            // The sort is stable, so each work-item's lines must come in their own order.
            lines.sort_by_key(|line| line.split(':').next());
            lines
        });
        assert_eq!(host.len(), 280);
        assert_eq!(device, host, "on {gpu}");
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_program_chooses_its_own_target() {
    let program = compile("runtime/programs/printf.hip", &GPUS, &["-mprintf-kind=hostcall"]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    command.arg("run").arg(program).env_remove("WAVETANK_GPU").env("WAVETANK_LOG", "info");
    let stderr = Outcome::of(&mut command).expect_status(0).stderr;
    assert!(stderr.starts_with("wavetank: emulating gfx1100 "), "{stderr}");
    assert!(stderr.contains("launching kernel(): (1, 1, 1) workgroups of (70, 1, 1) work-items\n"), "{stderr}");
}
