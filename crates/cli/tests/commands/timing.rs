//! `--profile` and `trace predict`.

use std::fs;

use serde_json::Value;

use crate::{Expect, Folder};

const PROGRAM: &str = r#"#include <hip/hip_runtime.h>
__device__ __noinline__ float twice(float x) { return 2 * x; }
__global__ void scale(float *x) { x[blockIdx.x * 64 + threadIdx.x] = twice(threadIdx.x); }
__global__ void column(float *x) {
  __shared__ float tile[64 * 32];
  tile[32 * threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[32 * (63 - threadIdx.x)];
}
int main() {
  float *x, last;
  hipMalloc(&x, 1000 * 64 * 4);
  scale<<<1000, 64>>>(x);
  scale<<<1000, 64>>>(x);
  column<<<1, 64>>>(x);
  hipMemcpy(&last, x + 1000 * 64 - 1, 4, hipMemcpyDeviceToHost);
  return last != 126;
}"#;

/// The side files of a profile, by dispatch.
pub fn side_files(folder: &Folder, name: &str) -> Vec<Value> {
    let host = fs::read_dir(folder.path(name)).unwrap().next().unwrap().unwrap().path();
    let files = fs::read_dir(host).unwrap().map(|file| file.unwrap().path());
    let mut files: Vec<Value> = (files.filter(|path| path.extension().unwrap() == "json"))
        .map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap())
        .collect();
    files.sort_by_key(|file| file["dispatch"].as_u64());
    files
}

fn sum(file: &Value, key: &str) -> u64 {
    file["instructions"].as_array().unwrap().iter().filter_map(|row| row[key].as_u64()).sum()
}

#[test]
#[ignore = "needs the HIP SDK"]
fn a_profile_is_a_capture_of_the_chosen_dispatches() {
    let folder = Folder::new();
    folder.write("program.hip", PROGRAM);
    let dispatches = |name| side_files(&folder, name).iter().map(|file| file["dispatch"].clone()).collect::<Vec<_>>();
    for gpu in ["gfx942", "gfx1201"] {
        let said = folder.wavetank(&format!("run --gpu {gpu} --profile {gpu} program.hip")).exits(0);
        assert!(
            said.err.contains("dispatch 3, column(float*): ") && said.err.contains("µs modelled on"),
            "{}",
            said.err
        );
        assert_eq!(dispatches(gpu), [1, 3]);
        // Two accesses by two sets of 32 lanes, each set in one bank.
        assert_eq!(
            side_files(&folder, gpu).iter().map(|file| sum(file, "lds_conflict_cycles")).collect::<Vec<_>>(),
            [0, 124]
        );

        let stats = folder.wavetank(&format!("trace stats {gpu}")).exits(0);
        assert!(stats.out.contains("; _Z5twicef") && stats.out.contains("program.hip:6"), "{}", stats.out);
        assert_eq!(stats.err, "");
    }

    folder.wavetank("run --profile all --profile-dispatches all --profile-kernel scal program.hip").exits(0);
    assert_eq!(dispatches("all"), [1, 2]);
    let said = folder.wavetank("run --profile all --profile-dispatches 3-9 program.hip").exits(0);
    let hint = said.err.lines().last().unwrap().split_once("wavetank trace report ").unwrap().1;
    assert!(!folder.wavetank(&format!("trace stats {hint}")).exits(0).out.contains("scale"));
    let said = folder.wavetank("run --profile none --profile-kernel other program.hip").exits(0);
    assert!(said.err.contains("nothing was profiled"));
}

#[test]
fn bad_choices_are_refused_before_the_run() {
    let folder = Folder::new();
    folder.write("file", "");
    folder.wavetank("run --profile file/out echo ran").fails(125, "cannot make the folder file/out");
    folder.wavetank("run --profile out --profile-dispatches 0 echo ran").fails(2, "numbers from 1");
    folder.wavetank("run --profile-kernel k echo ran").fails(2, "--profile <DIR>");
}

#[test]
#[ignore = "needs the captures"]
fn predict_shows_measured_beside_predicted() {
    let captures = std::env::var("WAVETANK_TEST_CAPTURES").unwrap();
    let predict = |rest: &str| Folder::new().wavetank(&format!("trace predict '{captures}'/{rest}")).exits(0).out;
    let report: Value = serde_json::from_str(&predict("gfx1100-tinygrad-plus --json")).unwrap();
    let dispatch = &report["dispatches"][0];
    // The capture's one wave, as AMD's decoder times it.
    assert_eq!((dispatch["measured_cycles"].as_u64(), sum(dispatch, "hits")), (Some(3803), 12));
    assert_eq!(dispatch["predicted_cycles"], sum(dispatch, "predicted_cycles"));

    let text = predict("gfx1100-tinygrad-plus --top 1");
    assert!(text.contains("3803 cycles a wave") && text.trim_end().ends_with("s_waitcnt lgkmcnt(0)"), "{text}");
    assert!(predict("gfx1100-tinygrad-empty").contains("no traced wave"));
}
