use std::fs;

use wavetank_trace::scan::Chunk;

use super::{CODE, MadeUp, TRACE};
use crate::Expect;

#[test]
fn scan_lists_dispatches_with_their_offsets_and_kernels() {
    let MadeUp { folder, trace, kernel, entry, .. } = MadeUp::new(true);
    let said = folder.wavetank(&format!("trace scan {TRACE}")).exits(0);
    let offset = Chunk::first(&trace).unwrap().dispatch_spans()[1].start;
    let place = format!("{entry:#x} in code object 2; workgroup 64x2x1, 24 VGPRs, 128 SGPRs, 512 bytes of LDS");
    let lines: Vec<&str> = said.out.lines().map(str::trim_start).collect();
    assert_eq!((lines.len(), said.err.as_str()), (6, ""));
    assert_eq!(lines[1], "120    0.0  code object 2 loaded");
    assert_eq!(lines[4], format!("{offset}    1.2  dispatch 2: {} at {place}", wavetank_object::demangle(&kernel)));
    assert!(lines[5].ends_with("1.2  flush of compute waves"));

    fs::remove_file(folder.path(CODE)).unwrap();
    assert!(folder.wavetank(&format!("trace scan {TRACE}")).exits(0).out.contains(&format!("dispatch 2: {place}")));
}

#[test]
fn a_cut_beside_its_capture_has_one_dispatch_of_the_totals() {
    let MadeUp { folder, path, .. } = MadeUp::new(true);
    for number in [1, 2] {
        let said = folder.wavetank(&format!("trace cut {TRACE} --dispatch {number} -o part.att")).exits(0);
        assert_eq!(said.out + &said.err, "");
        let stats = folder.wavetank("trace stats part.att").exits(0);
        assert_eq!((stats.out.matches("\",1,").count(), stats.err.as_str()), (path.len(), ""));
    }
}

#[test]
fn a_cut_through_a_wave_says_so() {
    let MadeUp { folder, trace, .. } = MadeUp::new(true);
    let middle = trace.len() - 20;
    for (flag, warning) in
        [("--begin", "of waves that started before it"), ("--end", "1 of its 2 traced waves still run")]
    {
        let said = folder.wavetank(&format!("trace cut {TRACE} {flag} {middle} -o part.att")).exits(0);
        assert!(said.err.contains(warning), "{}", said.err);
    }
}

#[test]
fn scan_and_cut_name_what_is_wrong() {
    let MadeUp { folder, trace, .. } = MadeUp::new(true);
    folder.write("empty.att", "");
    folder.write("text.att", "not a trace at all");
    folder.write("early.att", &trace[..128]);
    for (arguments, status, message) in [
        ("scan gone.att", 1, "cannot read gone.att"),
        ("scan empty.att", 1, "empty.att: offset 0: the file is empty"),
        ("scan text.att", 1, "text.att: offset 0: not a thread trace"),
        ("cut text.att --begin 8 -o out", 1, "text.att: offset 0: not a thread trace"),
        ("cut early.att --dispatch 1 -o out", 1, "early.att shows no dispatch"),
        ("cut TRACE --dispatch 0 -o out", 1, "no dispatch 0; its dispatches count from 1 to 2"),
        ("cut TRACE --dispatch 3 -o out", 1, "no dispatch 3"),
        ("cut early.att --end 129 -o out", 1, "early.att has only 128 bytes"),
        ("cut early.att --begin 128 -o out", 1, "early.att has only 128 bytes"),
        ("cut TRACE --begin 90 --end 80 -o out", 1, "begin at offset 90 and end at 80"),
        ("cut TRACE --dispatch 1 -o ./TRACE", 1, "is the trace itself"),
        ("cut TRACE --dispatch 1 -o gone/out", 1, "cannot write gone/out"),
        ("cut TRACE -o out", 2, "--dispatch"),
        ("cut TRACE --dispatch 1 --begin 8 -o out", 2, "cannot be used with"),
    ] {
        folder.wavetank(&format!("trace {}", arguments.replace("TRACE", TRACE))).fails(status, message);
    }
    assert!(!folder.path("out").exists());
    assert!(folder.wavetank("trace scan early.att").exits(0).err.contains("shows no dispatch"));
}
