//! Each setting changes the kernel as it says, and the kernel stays right.

use std::collections::BTreeSet;

use wavetank_api::gemm::{self, Gemm, Matrix, Problem};
use wavetank_api::generator::graph::MemoryKind;
use wavetank_api::generator::{self, Arguments, AssemblerType, Command, DataType, MemoryType, Tuning};
use wavetank_api::settings::Settings;
use wavetank_object::CodeObject;

use super::{fault, generate};

const SMALL: &str = "arch=gfx942 types=half trans=TN wgts=64x64x32";

/// Generates a kernel, and checks it on a problem with whole steps and edges.
fn right(settings: &str) -> Gemm {
    let gemm = generate(settings).unwrap_or_else(|error| panic!("{settings}: {error}"));
    let problem = Problem::new([70, 40, 3 * gemm.kernel.tuning().tile[2].unwrap() + 5]);
    assert_eq!(fault(&gemm, &problem), None, "{settings}");
    gemm
}

fn main_loop(gemm: &Gemm) -> Vec<&str> {
    let lines = gemm.kernel.assembly().lines().skip_while(|line| *line != ".Lmain_loop:").skip(1);
    lines.take_while(|line| !line.contains(".Lmain_loop")).map(|line| line.split("//").next().unwrap().trim()).collect()
}

fn count(gemm: &Gemm, part: &str) -> usize {
    main_loop(gemm).iter().filter(|line| line.contains(part)).count()
}

fn order(gemm: &Gemm) -> Vec<String> {
    gemm.kernel.listing().lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn each_scheduler_and_each_cost_gives_its_own_order() {
    let schedulers = ["Sequential", "RoundRobin", "Random", "Random schedulerSeed=1", "Cooperative", "Priority"];
    let costs = ["Uniform", "MinNops", "WaitCntNop"].map(|cost| format!("Priority schedulerCost={cost}"));
    let all = schedulers.into_iter().chain(costs.iter().map(String::as_str));
    let tile = "arch=gfx942 types=half wgts=64x64x32 d2lds=AB";
    let kernels: Vec<_> = all.map(|scheduler| right(&format!("{tile} scheduler={scheduler}"))).collect();
    assert_eq!(kernels.iter().map(order).collect::<BTreeSet<_>>().len(), kernels.len());
    assert!(count(&kernels[7], "s_nop") < count(&kernels[0], "s_nop"), "MinNops keeps transfers away from M0's writes");
    let again = generate(&format!("{tile} scheduler=Random schedulerCost=None")).unwrap();
    assert_eq!(again.kernel.assembly(), kernels[2].kernel.assembly());
}

#[test]
fn the_allocators_choose_other_registers_for_the_same_instructions() {
    let [first, perfect] = ["FirstFit", "PerfectFit"].map(|scheme| right(&format!("{SMALL} allocator={scheme}")));
    assert_ne!(main_loop(&first), main_loop(&perfect));
    assert_eq!(count(&first, "v_mfma"), count(&perfect, "v_mfma"));
}

#[test]
fn each_path_has_its_instructions() {
    let cases = [
        ("gfx942", "BufferToVGPR", MemoryKind::Buffer, "buffer_load_dwordx4 v", "ds_"),
        ("gfx942", "GlobalToVGPR", MemoryKind::Global, "global_load_dwordx4", "buffer_"),
        ("gfx942", "BufferToLDSViaVGPR", MemoryKind::Local, "ds_write_b128", " lds"),
        ("gfx1100", "GlobalToLDSViaVGPR", MemoryKind::Global, "ds_store_b128", "buffer_"),
        ("gfx950", "BufferToLDS", MemoryKind::Buffer2LDS, "offen lds", "ds_write"),
        ("gfx1250", "BufferToLDS", MemoryKind::Buffer2LDS, "global_load_async_to_lds_b128", "ds_store"),
        ("gfx1250", "TDMToLDS", MemoryKind::Local, "tensor_load_to_lds", "ds_store"),
    ];
    for (target, path, kind, has, lacks) in cases {
        let gemm = right(&format!("{SMALL} arch={target} load_A={path} load_B={path}"));
        let graph = gemm.kernel.control_graph();
        assert!(graph.nodes().any(|node| graph.access(node).is_some_and(|access| access.1 == kind)), "{path}");
        assert!(count(&gemm, has) > 0 && count(&gemm, lacks) == 0, "{path}: {:#?}", main_loop(&gemm));
    }
    assert!(count(&right("arch=gfx950 types=fp8 trans=NT wgts=64x64x128"), "ds_read_b64_tr_b8") > 0);
    assert!(count(&right(&format!("{SMALL} accumulators=VGPR")), " a[") == 0 && count(&right(SMALL), " a[") > 0);
    assert!(
        right(&format!("{SMALL} store=VGPRToGlobalMemoryWithGlobal"))
            .kernel
            .assembly()
            .contains("global_store_dwordx4")
    );
    assert!(right(&format!("{SMALL} storeLDS_D=true")).kernel.assembly().contains("sums from LDS"));
}

#[test]
fn swizzled_scales_take_fewer_loads_and_every_mode_scales() {
    let scaled = "arch=gfx950 types=fp4 trans=TN wgts=64x64x512 scale_A=Separate scale_B=Separate";
    let [apart, together] = [false, true].map(|swizzles| right(&format!("{scaled} swizzleScale={swizzles}")));
    assert_eq!(count(&apart, "buffer_load_ubyte"), 4 * count(&together, "buffer_load_dword v"));
    right("arch=gfx950 type_A=fp6 type_B=bf8 trans=TN wgts=64x64x128 scale_A=Inline scale_B=SingleScale");
    right(
        "arch=gfx1250 types=fp4 wgts=64x64x128 scale_A=Separate scale_B=Separate scaleType_A=E5M3 scaleType_B=E5M3 scaleBlockSize=16",
    );
}

#[test]
fn thread_tiles_multiply_by_fmas_and_results_cross_the_workgroup() {
    let mut command = Command::new("outer");
    let [m, n, k] = ["m", "n", "k"].map(|name| command.axis(name));
    let [a, b, d] =
        [("a", [m, k]), ("b", [k, n]), ("d", [m, n])].map(|(name, axes)| command.tensor(name, DataType::Float, &axes));
    let product = command.contract(a, b);
    command.store(d, product);
    let mut tuning = Tuning::default();
    tuning.route(a, MemoryType::VGPR).route(b, MemoryType::LDS).route(d, MemoryType::LDS).tile =
        [Some(32), Some(32), Some(4)];
    let kernel = generator::generate(&command, "gfx942".parse().unwrap(), &tuning).unwrap();
    assert!(kernel.assembly().contains("v_fmac_f32") && !kernel.assembly().contains("v_mfma"));

    let (gpu, mut arguments) = (wavetank_api::Gpu::new(&Settings::default()).unwrap(), Arguments::default());
    let values: Vec<_> = (0..41 * 41).map(|at| (at % 11 - 5) as f32).collect();
    let buffers = ["a", "b", "d"].map(|name| {
        let buffer = gpu.allocate(4 * values.len(), wavetank_api::MemoryKind::Device).unwrap();
        buffer.write(0, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()).unwrap();
        arguments.set(name, buffer.address() as u64).set(&format!("ld{name}"), 41);
        buffer
    });
    generator::run(&gpu, &kernel, arguments.set("m", 41).set("n", 41).set("k", 41)).unwrap();
    let mut got = vec![0; 4 * values.len()];
    buffers[2].read(0, &mut got).unwrap();
    let element = |at: usize| (0..41).map(|k| values[at % 41 + 41 * k] * values[k + at / 41 * 41]).sum::<f32>();
    assert_eq!(
        got.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect::<Vec<_>>(),
        (0..41 * 41).map(element).collect::<Vec<_>>()
    );
}

#[test]
fn fmas_are_paired_only_where_their_banks_are_sure_to_differ() {
    let paired = |settings: &str| count(&right(&format!("arch=gfx1100 {settings}")), "v_dual_fmac_f32");
    assert!(paired("types=float") > 0);
    // Each widened element has a register of its own, which may land in any bank.
    assert_eq!(paired("type_A=half type_B=bf16 wgts=64x64x16 wgs=64x2"), 0);
    paired("types=float wgts=16x48x8 wgs=32x1 scheduler=Sequential allocator=PerfectFit load_B=GlobalToVGPR");
}

#[test]
fn empty_problems_and_an_unread_c_are_right() {
    let gemm = generate(&format!("{SMALL} streamK=true numWGs=3")).unwrap();
    for sizes in [[0, 5, 5], [5, 0, 5], [5, 5, 0], [1, 1, 1]] {
        assert_eq!(fault(&gemm, &Problem::new(sizes)), None, "{sizes:?}");
    }
    let mut problem = Problem::new([9, 9, 9]);
    (problem.beta, problem.c) = (0.0, Some(Matrix::from_fn([9, 9], |_, _| f32::NAN)));
    assert_eq!(fault(&gemm, &problem), None);
}

#[test]
fn validation_fails_without_a_wait_a_barrier_or_a_multiply() {
    let gemm = generate(SMALL).unwrap();
    let (before, body) = gemm.kernel.assembly().split_once(".Lmain_loop:").unwrap();
    for (dropped, is_found) in [("s_waitcnt vmcnt", true), ("s_barrier", true), ("v_mfma", false)] {
        let (mut edited, source) = (gemm.clone(), format!("{before}.Lmain_loop:{}", body.replacen(dropped, "//", 1)));
        edited.kernel.replace_assembly(&source, "edited.s".as_ref()).unwrap();
        let run = gemm::validate(&edited, &Problem::new([64, 64, 128]), &Settings::default()).unwrap();
        assert!(
            !run.is_right() && if is_found { run.findings.has_errors() } else { run.wrong == 4 * 256 },
            "{dropped}"
        );
    }
}

#[test]
#[ignore = "needs LLVM"]
fn both_assemblers_give_the_same_kernel() {
    let others =
        ["arch=gfx908 streamK=true", "arch=gfx1030", "arch=gfx1100 types=float", "arch=gfx1250 load_A=TDMToLDS"];
    for other in
        others.into_iter().chain(["arch=gfx950 types=fp4 mac_k=256 scale_A=Separate", "arch=gfx1201 type_D=fp8"])
    {
        let [own, llvm] = AssemblerType::ALL
            .iter()
            .map(|assembler| {
                let gemm = generate(&format!("{SMALL} {other} assembler={assembler}")).unwrap();
                let object = CodeObject::parse(gemm.kernel.code_object().to_vec()).unwrap();
                let kernel = &object.kernels().unwrap()[0];
                (object.code_at(kernel.entry).unwrap().to_vec(), format!("{:?}", kernel.metadata))
            })
            .collect::<Vec<_>>()
            .try_into()
            .unwrap();
        assert!(own == llvm, "{other}");
    }
}
