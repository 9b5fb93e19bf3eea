//! `launch`, on the demo's kernels and on one that declares its types.

use std::fs;

use half::f16;

use crate::{BUNDLE, Expect, Folder};

/// A file as `numpy.save` writes it.
fn npy(description: &str, fortran_order: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{description}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(format!("{header:117}\n").bytes()).chain(data).collect()
}

fn saved_floats(folder: &Folder, name: &str, shape: &str) -> Vec<f32> {
    let file = fs::read(folder.path(name)).unwrap();
    let (header, data) = file.split_at(10 + usize::from(file[8]));
    let expected = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}");
    assert_eq!(
        (&header[..8], str::from_utf8(&header[10..]).unwrap().trim_end()),
        (&b"\x93NUMPY\x01\x00"[..], &*expected)
    );
    assert_eq!(header.len() % 64, 0);
    data.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

fn with_demo() -> Folder {
    let folder = Folder::new();
    folder.write("demo", BUNDLE);
    folder
}

#[test]
fn a_product_is_saved_for_each_target() {
    let folder = with_demo();
    let (a, b) = (|i: usize| (i % 7) as f32, |i: usize| (i % 5) as f32 - 2.0);
    folder.write("a.npy", npy("<f2", "False", "(32, 32)", (0..1024).flat_map(|i| f16::from_f32(a(i)).to_le_bytes())));
    folder.write("b.npy", npy(">f2", "False", "(32, 32)", (0..1024).flat_map(|i| f16::from_f32(b(i)).to_be_bytes())));
    let call = "launch demo --kernel matrix_product --grid 2,2 out:c.npy:f32:32x32 a.npy b.npy 32";
    folder.wavetank(&format!("{call} --block 64 --gpu gfx942")).exits(0);
    folder.wavetank(&format!("{call} --block 32 --gpu gfx1100,gfx1201 --check")).exits(0);
    let product: Vec<f32> = (0..1024).map(|i| (0..32).map(|k| a(i / 32 * 32 + k) * b(i % 32 * 32 + k)).sum()).collect();
    for name in ["c.npy", "c.gfx1100.npy", "c.gfx1201.npy"] {
        assert_eq!(saved_floats(&folder, name, "(32, 32, )"), product, "{name}");
    }
}

#[test]
fn a_long_big_endian_array_comes_back_whole() {
    let (folder, values) = (with_demo(), (0..70_000).map(|index| index as f32));
    folder.write("x.npy", npy(">f4", "False", "(70000,)", values.clone().flat_map(f32::to_be_bytes)));
    folder.wavetank("launch demo --kernel fill --grid 1 --block 1 inout:x.npy 0").exits(0);
    assert!(saved_floats(&folder, "x.npy", "(70000, )").into_iter().eq(values));
}

#[test]
fn the_options_of_run_apply() {
    let folder = with_demo();
    let fill = "launch demo --gpu gfx942 --kernel fill --grid 2 --block 64 out:o.npy:u32:100 100";
    folder.wavetank(&format!("{fill} --check --findings f.json")).fails(66, "o.npy is u32 [100]: 400 bytes at");
    assert!(fs::read_to_string(folder.path("f.json")).unwrap().contains("\"out-of-bounds\""));
    folder.wavetank(&format!("{fill} --profile profile")).exits(0);
    assert!(folder.wavetank("trace stats profile").exits(0).out.contains("global_store_dword"));

    let endless = "launch demo --kernel mandelbrot --grid 1 --block 1 out:m.npy:u32:1 1 0xffffffff 0.0 0.0 0.0";
    folder.wavetank(&format!("{endless} --timeout 0.05")).fails(66, "time limit of 0.05 s");
    assert!(!folder.path("m.npy").exists());
}

#[test]
fn a_mistake_gets_its_cause_and_the_choices() {
    let folder = with_demo();
    folder.write("short.npy", npy("<u4", "False", "(4,)", [0; 12]));
    folder.write("text.npy", npy("<U1", "False", "(1,)", [0; 4]));
    folder.write("turned.npy", npy("<u4", "True", "(2, 2)", [0; 16]));
    folder.write("wordy.npy", b"\x93NUMPY\x02\x00\x00\x00\x00\x40");
    folder.write("large.npy", npy("|u1", "False", "(2000000,)", vec![0; 2_000_000]));
    folder.write("table.csv", "1,2\n");
    for (arguments, status, message) in [
        ("", 1, "matrix_product"),
        ("--kernel fil", 1, "fill"),
        ("--kernel fill null", 1, "fill takes 2 arguments (pointer, 4 bytes), not 1"),
        ("--kernel fill 5 5", 1, "argument 1 of fill (pointer): expected a .npy file or `null`"),
        ("--kernel fill null u64:5", 1, "expected 4 bytes, not 8"),
        ("--kernel fill null 5000000000", 1, "does not fit"),
        ("--kernel fill short.npy 1", 1, "its shape [4] needs 16 bytes, and it has 12"),
        ("--kernel fill wordy.npy 1", 1, "the limit is 32768"),
        ("--kernel fill null large.npy", 1, "passed by value, and large.npy has 2000000 bytes"),
        ("--kernel fill text.npy 1", 1, "not numbers"),
        ("--kernel fill turned.npy 1", 1, "Fortran order"),
        ("--kernel fill table.csv 1", 1, "numpy.save writes one"),
        ("--kernel fill out:none/o.npy:u32:4 1", 1, "there is no folder none"),
        ("--kernel fill out:o.npy:f33:4 1", 2, "f32"),
        ("--kernel fill null 1 --gpu gfx950", 1, "gfx942"),
    ] {
        folder.wavetank(&format!("launch demo --grid 1 --block 1 {arguments}")).fails(status, message);
    }
}

#[test]
#[ignore = "needs the HIP SDK"]
fn arguments_take_the_types_that_the_kernel_declares() {
    let folder = Folder::new();
    let source = "struct Pair { float a, b; };
        __attribute__((global)) void scale(float *x, double by, Pair p) { x[1] = x[0] * by + p.b; }";
    folder.write("k.hip", source);
    folder.wavetank("cc --genco -nogpuinc k.hip -o k.co").exits(0);
    folder.write("x.npy", npy("<f4", "False", "(2,)", [1.5_f32, 10.0].into_iter().flat_map(f32::to_le_bytes)));
    folder.write("wide.npy", npy("<f8", "False", "(2,)", [0; 16]));
    let launch = |arguments: &str| folder.wavetank(&format!("launch k.co --grid 1 --block 1 {arguments}"));
    launch("inout:x.npy -2 x.npy").exits(0);
    assert_eq!(saved_floats(&folder, "x.npy", "(2, )"), [1.5, 7.0]);
    launch("wide.npy 1 x.npy").fails(1, "wide.npy holds f64, not f32");
    launch("x.npy 1 wide.npy").fails(1, "expected 8 bytes, not 16");
}
