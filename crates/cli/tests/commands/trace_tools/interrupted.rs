//! What a full disk or a kill leaves must not pass for the whole.

use std::fs;
use std::process::Command;

use super::{MadeUp, TRACE};
use crate::{BUNDLE, Expect, Folder, WAVETANK};

/// No file may grow past 512 bytes. A write that would fails, or without the `trap` kills the process.
const FULL: &str = "trap '' XFSZ; ulimit -f 1";
const KILLED: &str = "ulimit -c 0; ulimit -f 1";

/// `wavetank` in the process of a shell that has run `script`.
fn after(folder: &Folder, script: &str, arguments: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path("")).args(["-c", &format!("{script}; exec \"$0\" {arguments}"), WAVETANK]);
    shell
}

#[test]
fn a_page_a_perfetto_trace_and_a_cut_stay_as_they_were() {
    let MadeUp { folder, .. } = MadeUp::new(true);
    for command in ["report --html", "export --format perfetto -o", "cut --begin 8 -o"] {
        let (arguments, old) = (format!("trace {command} out {TRACE}"), folder.write("out", "old"));
        after(&folder, &FULL.replace('1', "0"), &arguments).fails(1, "out: File too large");
        assert_eq!(after(&folder, &KILLED.replace('1', "0"), &arguments).status().unwrap().code(), None);
        assert_eq!(fs::read(old).unwrap(), b"old", "{command}");
    }
    folder.write("junk.att", "not a trace at all");
    folder.wavetank("trace export junk.att --format perfetto -o out").fails(1, "not a thread trace");
    assert_eq!(fs::read(folder.path("out")).unwrap(), b"old");
}

#[test]
fn an_export_has_no_index_until_it_is_whole() {
    let (MadeUp { folder, .. }, export) = (MadeUp::new(true), "trace export . --format rocprofv3 -o out");
    let (index, csv) =
        ("out/ui_output_agent_5_dispatch_1/filenames.json", "out/stats_ui_output_agent_5_dispatch_1.csv");
    for script in [FULL, KILLED] {
        folder.wavetank(export).exits(0);
        let whole = fs::read(folder.path(csv)).unwrap();
        assert!(!after(&folder, script, export).output().unwrap().status.success());
        assert!(!folder.path(index).exists() && fs::read(folder.path(csv)).unwrap() == whole, "{script}");
    }
}

#[test]
fn no_room_to_unpack_is_not_blamed_on_the_archive() {
    let folder = Folder::new();
    let script = format!("head -c 9999 /dev/zero | gzip > x.att.gz; {FULL}");
    after(&folder, &script, "trace stats x.att.gz")
        .fails(1, "cannot unpack x.att.gz into a temporary folder; set TMPDIR");
}

const LAUNCH: &str = "launch demo --gpu gfx942 --kernel fill --grid 1 --block 1 --profile out out:x.npy:u32:9 1";

#[test]
fn a_profile_that_lacks_a_trace_says_so_and_meets_no_limit() {
    let folder = Folder::new();
    folder.write("demo", BUNDLE);
    folder.wavetank(LAUNCH).exits(0);
    folder.wavetank("trace report out --limit wave-cycles=1e9").exits(0);
    // There is room for the side file, but not for the code object.
    assert_eq!(after(&folder, &KILLED.replace('1', "6"), LAUNCH).status().unwrap().code(), None);
    let said = folder.wavetank("trace stats out").exits(0).err;
    assert!(said.contains("the profile lacks out/") && said.contains("lower bounds"), "{said}");
    let said = folder.wavetank("trace report out --limit wave-cycles=1e9").exits(1).err;
    assert!(said.contains("the limits cannot be checked"), "{said}");
}

#[test]
fn a_trace_that_is_cut_short_meets_no_threshold() {
    let MadeUp { folder, trace, .. } = MadeUp::new(true);
    folder.write("short.att", &trace[..trace.len() - 20]);
    let said = folder.wavetank(&format!("trace diff {TRACE} short.att --threshold 5")).exits(1).err;
    assert!(said.contains("a trace of short.att is missing, cut short or damaged"), "{said}");
}

#[test]
fn a_run_with_the_process_id_of_an_earlier_one_does_not_replace_it() {
    let folder = Folder::new();
    folder.write("demo", BUNDLE);
    let earlier = "host=out/$(cat /proc/sys/kernel/hostname); mkdir -p $host; echo $$; : > $host/$$_1_modelled_1.json";
    let said = after(&folder, earlier, LAUNCH).exits(0);
    let run = said.err.trim_end().rsplit_once("--run ").unwrap().1;
    assert!(run.ends_with(&format!("/{}-2", said.out.lines().next().unwrap())), "{run}");
    assert_eq!(folder.wavetank(&format!("trace stats out --run {run}")).exits(0).err, "");
}
