//! `run` and `env` only set up a process and wait for it, so a shell script can stand in for a HIP program.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::{BUNDLE, Expect, Folder};

const FINDING: &str = r#"{"version": 1, "finding": {"kind": "hang", "severity": "error", "kernel": "k", "message": "m", "count": 1, "sites": []}}"#;

fn findings(folder: &Folder) -> Value {
    serde_json::from_slice(&std::fs::read(folder.path("findings.json")).unwrap()).unwrap()
}

#[test]
fn the_program_gets_its_arguments_and_gives_its_status() {
    let folder = Folder::new();
    folder.script("my program", r#"printf '[%s]' "$@"; exit 7"#);
    for call in ["run './my program'", "run -- './my program'", "run --threads 1 'my program'"] {
        let said = folder.wavetank(&format!("{call} --gpu 'a b' '' -- --help --log-level off")).exits(7);
        assert_eq!((said.out.as_str(), said.err.as_str()), ("[--gpu][a b][][--][--help][--log-level][off]", ""));
    }
    folder.wavetank("run sh -c 'kill -SEGV $$'").fails(139, "sh died of signal: 11 (SIGSEGV)");
}

#[test]
fn flags_override_the_environment() {
    let folder = Folder::new();
    folder.script("show", "echo $WAVETANK_GPU,$WAVETANK_THREADS,$WAVETANK_TIMEOUT,$WAVETANK_LOG");
    let show = |flags| {
        let inherited = [("WAVETANK_GPU", "gfx1100"), ("WAVETANK_THREADS", "5")];
        folder.wavetank(&format!("run {flags} ./show")).envs(inherited).exits(0).out
    };
    assert_eq!(show(""), "gfx1100,5,,\n");
    assert_eq!(show("--gpu gfx942:xnack- --threads 3 --timeout 0.5 --log-level error"), "gfx942:xnack-,3,0.5,error\n");
    folder.wavetank("run ./show").env("WAVETANK_GPU", "nvidia").fails(125, "WAVETANK_GPU=nvidia: unknown GPU");
    folder.wavetank("env").env("WAVETANK_THREADS", "many").fails(1, "WAVETANK_THREADS=many");
}

#[test]
fn several_targets_run_in_turn_and_the_first_failure_counts() {
    let folder = Folder::new();
    folder.script("program", "echo $WAVETANK_GPU; [ $WAVETANK_GPU != gfx1100 ] || exit 3");
    let said = folder.wavetank("run --gpu gfx942,gfx1100 --gpu gfx1201 ./program").exits(3);
    assert_eq!(said.out, "gfx942\ngfx1100\ngfx1201\n");
    assert!(said.err.contains("the run on gfx1100 ended with status 3"));
}

#[test]
fn findings_of_child_processes_are_merged_and_survive_an_abort() {
    let folder = Folder::new();
    folder.script("child", &format!(r#"cd /; echo '{FINDING}' >>"$WAVETANK_FINDINGS""#));
    folder.script("program", "./child; ./child; kill -ABRT $$");
    folder.wavetank("run --gpu gfx942,gfx1201 --findings findings.json ./program").exits(66);
    let finding = json!({"kind": "hang", "severity": "error", "kernel": "k", "message": "m", "count": 4, "sites": []});
    assert_eq!(findings(&folder), json!({"version": 1, "findings": [finding]}));
}

#[test]
fn the_findings_file_is_always_written_and_says_if_it_is_incomplete() {
    let folder = Folder::new();
    folder.wavetank("run --findings findings.json true").exits(0);
    assert_eq!(findings(&folder), json!({"version": 1, "findings": []}));

    folder.script("gives-up", "exit 125");
    for (program, cause) in [("./missing", "cannot run"), ("missing.hip", "cannot read"), ("./gives-up", "status 125")]
    {
        for (gpus, count) in [("gfx942", 1), ("gfx942,gfx1201", 2)] {
            folder.wavetank(&format!("run --gpu {gpus} --findings findings.json --sarif s.json {program}")).exits(125);
            let failures = findings(&folder)["failures"].as_array().unwrap().clone();
            assert_eq!(failures.iter().filter(|reason| reason.as_str().unwrap().contains(cause)).count(), count);
            let sarif: serde_json::Value =
                serde_json::from_slice(&std::fs::read(folder.path("s.json")).unwrap()).unwrap();
            assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], false);
        }
    }
}

#[test]
fn a_finding_decides_the_status_even_if_its_reader_has_gone() {
    let folder = Folder::new();
    // The script ends with its input, which `wait` closes.
    folder.script("program", &format!(r#"echo '{FINDING}' >>"$WAVETANK_FINDINGS"; echo ready; cat"#));
    let mut command = folder.wavetank("run --findings /dev/stdout ./program");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(66));
}

#[test]
fn what_cannot_be_run_exits_with_125() {
    let folder = Folder::new();
    folder.write("kernels.co", BUNDLE);
    folder.write("notes", "text");
    folder.write("folder.hip/file", "");
    for (arguments, message) in [
        ("missing", "cannot run missing: No such file"),
        ("missing.hip", "cannot read missing.hip: No such file"),
        ("folder.hip", "folder.hip is a folder"),
        (".", "cannot run .: it is a folder"),
        ("./notes", "cannot run ./notes: it is not executable"),
        ("kernels.co", "it is GPU code, without a host program"),
        ("--check --profile out echo ran", "cannot be profiled while it is checked"),
        ("--findings no/such/file echo ran", "cannot write no/such/file"),
    ] {
        folder.wavetank(&format!("run {arguments}")).fails(125, message);
    }
}

/// Starts a script in a process group of its own, and waits until it prints a line.
fn start(folder: &Folder, arguments: &str, script: &str) -> (Child, impl Read + use<>) {
    folder.script("program", &format!("{script}\necho ready; while :; do sleep 0.02; done"));
    let mut command = folder.wavetank(&format!("run {arguments} ./program"));
    command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = crate::sigint::heeding_sigint(&mut command).spawn().unwrap();
    let mut out = BufReader::new(child.stdout.take().unwrap());
    out.read_line(&mut String::new()).unwrap();
    (child, out)
}

fn send(signal: i32, process: i32) {
    // SAFETY: `kill` takes any numbers, and these name a child that has not been waited for.
    assert_eq!(unsafe { libc::kill(process, signal) }, 0);
}

#[test]
fn an_interrupted_program_has_its_last_words_recorded() {
    let last_words = format!("last() {{ echo '{FINDING}' >>\"$WAVETANK_FINDINGS\"; exit; }}; trap last INT TERM");
    // Ctrl-C goes to the group, and `kill` to wavetank alone.
    for (signal, sign) in [(libc::SIGINT, -1), (libc::SIGINT, 1), (libc::SIGTERM, 1)] {
        let folder = Folder::new();
        let (mut child, _out) = start(&folder, "--gpu gfx942,gfx1100 --findings findings.json", &last_words);
        send(signal, sign * child.id() as i32);
        assert_eq!(child.wait().unwrap().code(), Some(66));
        assert_eq!(findings(&folder)["findings"][0]["count"], 1);
        assert_eq!(findings(&folder)["failures"], json!(["the run was interrupted"]));
    }
}

#[test]
fn no_program_outlives_wavetank() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let folder = Folder::new();
        let (mut child, mut out) = start(&folder, "--findings findings.json", "");
        send(signal, child.id() as i32);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.path("findings.json").exists(), signal != libc::SIGKILL);
        // The pipe ends only when the program has.
        assert_eq!(out.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn env_sets_what_run_sets() {
    let folder = Folder::new();
    let awkward = "/a b/it's $HOME";
    let lines = folder.wavetank("env --gpu gfx1201 --threads 2").env("LD_LIBRARY_PATH", awkward).exits(0).out;
    let show = "printenv LD_LIBRARY_PATH LD_PRELOAD TRITON_LIBHIP_PATH WAVETANK_GPU WAVETANK_THREADS";
    let by_env = Command::new("sh").args(["-c", &format!("{lines}{show}")]).exits(0);
    let by_run =
        folder.wavetank(&format!("run --gpu gfx1201 --threads 2 {show}")).env("LD_LIBRARY_PATH", awkward).exits(0);
    assert_eq!((&by_env.out, by_env.err.as_str()), (&by_run.out, ""));
    assert!(by_env.out.contains(&format!(":{awkward}\n")));
}

#[test]
fn every_soname_leads_to_one_runtime_even_past_a_run_path() {
    let folder = Folder::new();
    folder.write("other.c", "int hipGetDeviceCount(int *count) { *count = -1; return 100; }");
    folder.write("other.map", "hip_4.2 { hipGetDeviceCount; };");
    folder.write(
        "main.c",
        r#"#include <dlfcn.h>
        #include <stdio.h>
        int hipGetDeviceCount(int *);
        int main(int argc, char **argv) {
          int count, status = hipGetDeviceCount(&count), same = 0;
          for (int i = 1; i < argc; i++) same += dlsym(dlopen(argv[i], RTLD_NOW), "hipGetDeviceCount") == hipGetDeviceCount;
          printf("%d %d %d", status, count, same);
        }"#,
    );
    let build = "cc -shared -fPIC other.c -Wl,--version-script=other.map,-soname,libamdhip64.so.7 -o libamdhip64.so.7 && \
                 cc -fPIE -pie main.c ./libamdhip64.so.7 -ldl -Wl,--disable-new-dtags,-rpath,\\$ORIGIN -o main && ./main";
    assert_eq!(Command::new("sh").current_dir(folder.path("")).args(["-c", build]).exits(0).out, "100 -1 0");
    let said = folder.wavetank("run ./main libamdhip64.so libamdhip64.so.5 libamdhip64.so.6 libamdhip64.so.7").exits(0);
    assert_eq!((said.out.as_str(), said.err.as_str()), ("0 1 4", ""));
}
