//! `wavetank gemm`.

use std::fs;

use super::{Expect, Folder};

const SMALL: &str = "--type_A half --type_B half --trans_A T --wgts 32x32x32";

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(name)).unwrap()
}

fn value<'a>(yaml: &'a str, key: &str) -> &'a str {
    yaml.lines().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(": ")).unwrap()
}

fn npy(description: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': '{description}', 'fortran_order': {fortran_order}, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
}

#[test]
fn a_generated_file_validates_and_an_edited_one_does_not() {
    let folder = Folder::new();
    folder.wavetank(&format!("gemm generate {SMALL} --asm k.s --co k.co --header k.h --name mine")).exits(0);
    assert!(read(&folder, "k.h").contains("#define MINE_KERNEL \"mine_half_half_tn\""));
    assert_eq!(value(&folder.wavetank("gemm info k.co").exits(0).out, "mac_k"), "32");
    let validate =
        |file: &str| folder.wavetank(&format!("gemm validate --load {file} -M 40 --n 9 --K 100 --yaml out.yaml"));
    assert!(validate("k.co").exits(0).out.contains("40x9x100: right"));
    assert_eq!(value(&read(&folder, "out.yaml"), "correct"), "true");

    folder.write("k.s", read(&folder, "k.s").replace("s_waitcnt vmcnt", "// "));
    let said = validate("k.s").exits(2);
    assert!(
        said.out.contains("WRONG") && said.err.contains("missing-wait") && said.err.contains("k.s:"),
        "{}",
        said.err
    );
    assert_eq!(value(&read(&folder, "out.yaml"), "correct"), "false");

    // What is written is the kernel that was loaded.
    assert!(validate("k.s --asm k.s --co k.co --log-level error").exits(2).err.contains("missing-wait"));
    validate("k.co").exits(2);
}

#[test]
fn commands_follow_one_another_as_in_rocroller() {
    let folder = Folder::new();
    let arguments =
        format!("gemm generate {SMALL} --co --streamk validate --m 70 --n 8 --k 64 --numWGs 4 --scaleValue_A=1.0");
    assert!(folder.wavetank(&arguments).exits(0).out.contains("70x8x64: right"));
    assert_eq!(value(&read(&folder, "gemm_half_half_tn.yaml"), "numWGs"), "4");
}

#[test]
fn refusals_have_their_exit_codes() {
    let folder = Folder::new();
    folder.write("bad.yaml", "mac_m: 64\nmac_n: wide\n");
    for (arguments, status, message) in [
        ("generate --wgts 64x64x256", 1, "the nearest that fits is a 64x64x128 tile"),
        ("generate --type_A fp4 --type_B fp4", 3, "gfx950 and gfx1250 can"),
        ("tune --type_A fp4 --type_B fp4", 3, "gfx950 and gfx1250 can"),
        ("generate --name 'a\"); //'", 1, "letters, digits and underscores"),
        ("generate --wgts 32x32x8 --mac_m 64", 1, "--wgts and --mac_m set the same thing"),
        ("generate --config bad.yaml", 1, "bad.yaml: line 2: mac_n: `wide` is not a whole number"),
        ("validate --load none.co", 1, "the solution in none.yaml"),
        ("validate --A bad.yaml", 1, "bad.yaml: it is no .npy file"),
    ] {
        folder.wavetank(&format!("gemm {arguments}")).fails(status, message);
    }
}

#[test]
fn an_example_reads_back_and_an_unknown_key_is_reported() {
    let folder = Folder::new();
    folder.wavetank(&format!("gemm example mine.yaml {SMALL}")).exits(0);
    folder.write("mine.yaml", read(&folder, "mine.yaml").replace("scheduler:", "schedular:"));
    let said = folder.wavetank("gemm info --config mine.yaml").exits(0);
    assert!(said.err.contains("unknown key `schedular`; did you mean `scheduler`?"), "{}", said.err);
    assert_eq!(said.out, folder.wavetank(&format!("gemm info {SMALL}")).exits(0).out);
}

#[test]
fn the_users_arrays_give_the_sizes_and_the_result() {
    let folder = Folder::new();
    folder
        .write("a.npy", npy("<f8", "False", "(2, 3)", &[1.0, 2.0, 3.0, -4.0, 5.0, 6.0].map(f64::to_le_bytes).concat()));
    folder.write("b.npy", npy(">i2", "True", "(3, 2)", &[1, 0, -1, 2, 2, 2].map(i16::to_be_bytes).concat()));
    let validate =
        |more: &str| folder.wavetank(&format!("gemm validate {SMALL} --A a.npy --B b.npy --alpha 1 --beta 0 {more}"));
    assert!(validate("--D d.npy").exits(0).out.contains("2x2x3: right"));
    assert!(
        fs::read(folder.path("d.npy")).unwrap().ends_with(&[-2.0, 12.0, -10.0, 14.0].map(f32::to_le_bytes).concat())
    );
    assert!(validate("--K 4").exits(1).err.contains("A must be 2 × 4, not 2 × 3"));

    // A file with a hole takes no room.
    let header = npy("|i1", "False", "(32768, 16384)", &[]);
    let file = fs::File::options().append(true).open(folder.write("a.npy", &header)).unwrap();
    file.set_len(header.len() as u64 + (1 << 29)).unwrap();
    validate("").fails(1, "a.npy: a matrix has at most 268435456 elements");
}

#[test]
fn a_benchmark_writes_modelled_times_and_a_profile() {
    let folder = Folder::new();
    let arguments =
        format!("gemm benchmark {SMALL} --M 100 --N 64 --K 512 --num_outer 3 --yaml out.yaml --profile traces");
    let said = folder.wavetank(&arguments).exits(0);
    assert!(said.out.contains("36x64x") && said.out.contains("modelled on AMD Instinct MI300X"), "{}", said.out);
    let yaml = read(&folder, "out.yaml");
    let times: Vec<u64> = serde_json::from_str(value(&yaml, "kernelExecute")).unwrap();
    assert!(times.len() == 6 && said.out.contains(&format!("100x64x512: {:.1} µs", times[0] as f64 / 1e3)));
    assert_eq!(["modelled", "correct", "alpha"].map(|key| value(&yaml, key)), ["true", "true", "2.0"]);
    assert!(folder.wavetank("trace stats traces").exits(0).out.contains("v_mfma_f32_16x16x16_f16"));

    let again = folder.wavetank("gemm benchmark --config out.yaml --noCheck").exits(0);
    assert!(
        again.err.is_empty() && again.out.lines().last() == said.out.lines().last() && !again.out.contains("right")
    );
}

const TUNE: &str = "gemm tune --hgemm --trans_A T --M 40 --N 30 --K 200 --mac_k 32 --keep 2";

#[test]
fn a_search_ranks_and_an_interrupted_one_resumes() {
    let (folder, table) = (Folder::new(), |out: &str| out.split("\n\n").nth(1).unwrap().to_owned());
    let whole = folder.wavetank(&format!("{TUNE} --solutions 8 -o whole")).exits(0).out;
    let times: Vec<f64> =
        table(&whole).lines().skip(1).map(|row| row.split_whitespace().nth(1).unwrap().parse().unwrap()).collect();
    assert!(
        times.len() == 3 && times[0] <= times[1] && times[0] < times[2] && whole.contains("8 solutions timed;"),
        "{whole}"
    );
    assert_eq!(
        ["mac_k", "correct", "modelled"].map(|key| value(&read(&folder, "whole/rank02.yaml"), key).to_owned()),
        ["32", "true", "true"]
    );

    // The times that are shown are those that ranked it.
    let journal = read(&folder, "whole/search.jsonl");
    folder.write("slow/search.jsonl", journal.replace("}}\n", "0}}\n"));
    let slow = table(&folder.wavetank(&format!("{TUNE} --solutions 8 -o slow")).exits(0).out);
    let first: f64 = slow.lines().nth(1).unwrap().split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!((first / times[0] - 10.0).abs() < 0.5, "{slow}");

    // As if it had been killed in the middle of a line.
    folder.write("part/search.jsonl", &journal[..journal.match_indices('\n').nth(4).unwrap().0 + 20]);
    let resumed = folder.wavetank(&format!("{TUNE} --solutions 8 -o part --threads 1")).exits(0).out;
    assert!(resumed.contains("of them in an earlier run") && table(&resumed) == table(&whole), "{resumed}");
    folder.wavetank(&format!("{TUNE} -o part --trans_B T")).fails(1, "a search at 40x30x200 with other settings");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn the_best_kernels_are_timed_by_a_hip_program() {
    let folder = Folder::new();
    folder.wavetank(&format!("{TUNE} --solutions 3 --streamK --numWGs 3 -o .")).exits(0);
    let said = folder.wavetank("run --gpu gfx942 --check time.hip 1").exits(0);
    assert_eq!(said.out.lines().filter(|line| line.starts_with("rank0")).count(), 2, "{}", said.out);
}
