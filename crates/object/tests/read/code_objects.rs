use std::collections::HashMap;

use wavetank_object::{CodeObject, Error, Limit, SymbolKind, UserSgpr, ValueKind};

use crate::{code_object, compile, inspect};

const TARGETS: [&str; 7] = [
    "gfx908",
    "gfx942 -mllvm -amdgpu-kernarg-preload-count=2",
    "gfx1030 -mcumode",
    "gfx1100 -fgpu-flush-denormals-to-zero",
    "gfx1151 -mcumode",
    "gfx1201 -mwavefrontsize64",
    "gfx1250",
];

/// The `KEY VALUE` lines between a kernel's `.amdhsa_kernel` and the next.
fn facts<'a>(listing: &'a str, kernel: &str) -> HashMap<&'a str, u32> {
    let (_, rest) = listing.split_once(&format!(".amdhsa_kernel {kernel}\n")).unwrap();
    let lines = rest.split(".amdhsa_kernel ").next().unwrap().lines();
    let pairs = lines.filter_map(|line| line.trim_start_matches([';', ' ', '\t']).split_once(' '));
    pairs.filter_map(|(key, value)| Some((key.trim_start_matches(".amdhsa_"), value.parse().ok()?))).collect()
}

#[test]
#[ignore = "needs LLVM"]
fn descriptors_say_what_the_disassembler_reads() {
    for target in TARGETS {
        let object = code_object(&format!("--offload-arch={target}"));
        let listing = inspect(&object, "llvm-objdump-22 --disassemble-all --section=.rodata object");
        assert_eq!(object.kernels().unwrap().len(), 6);
        for kernel in object.kernels().unwrap() {
            let descriptor = kernel.descriptor;
            let has = |wanted| u32::from(descriptor.user_sgprs().any(|(value, _)| value == wanted));
            let ours = [
                ("group_segment_fixed_size", descriptor.group_segment_fixed_size),
                ("private_segment_fixed_size", descriptor.private_segment_fixed_size),
                ("kernarg_size", descriptor.kernarg_size),
                ("next_free_vgpr", kernel.allocated_vgprs(object.target().processor)),
                ("accum_offset", descriptor.accum_offset()),
                ("tg_split", descriptor.tg_split().into()),
                ("float_round_mode_32", descriptor.float_round_mode_32() as u32),
                ("float_round_mode_16_64", descriptor.float_round_mode_16_64() as u32),
                ("float_denorm_mode_32", descriptor.float_denorm_mode_32() as u32),
                ("float_denorm_mode_16_64", descriptor.float_denorm_mode_16_64() as u32),
                ("dx10_clamp", descriptor.enable_dx10_clamp().into()),
                ("ieee_mode", descriptor.enable_ieee_mode().into()),
                ("fp16_overflow", descriptor.fp16_ovfl().into()),
                ("workgroup_processor_mode", descriptor.wgp_mode().into()),
                ("memory_ordered", descriptor.mem_ordered().into()),
                ("forward_progress", descriptor.fwd_progress().into()),
                ("enable_private_segment", descriptor.enable_private_segment().into()),
                ("system_sgpr_private_segment_wavefront_offset", descriptor.enable_private_segment().into()),
                ("system_sgpr_workgroup_id_x", descriptor.enable_sgpr_workgroup_id_x().into()),
                ("system_sgpr_workgroup_id_y", descriptor.enable_sgpr_workgroup_id_y().into()),
                ("system_sgpr_workgroup_id_z", descriptor.enable_sgpr_workgroup_id_z().into()),
                ("system_sgpr_workgroup_info", descriptor.enable_sgpr_workgroup_info().into()),
                ("system_vgpr_workitem_id", descriptor.enable_vgpr_workitem_id()),
                ("user_sgpr_private_segment_buffer", has(UserSgpr::PrivateSegmentBuffer)),
                ("user_sgpr_dispatch_ptr", has(UserSgpr::DispatchPtr)),
                ("user_sgpr_queue_ptr", has(UserSgpr::QueuePtr)),
                ("user_sgpr_kernarg_segment_ptr", has(UserSgpr::KernargSegmentPtr)),
                ("user_sgpr_dispatch_id", has(UserSgpr::DispatchId)),
                ("user_sgpr_flat_scratch_init", has(UserSgpr::FlatScratchInit)),
                ("user_sgpr_private_segment_size", has(UserSgpr::PrivateSegmentSize)),
                ("user_sgpr_kernarg_preload_length", descriptor.kernarg_preload_length()),
                ("wavefront_size32", u32::from(descriptor.wave_size().lanes() == 32)),
                ("uses_dynamic_stack", descriptor.uses_dynamic_stack().into()),
            ];
            let theirs = facts(&listing, &kernel.name);
            let both: Vec<_> = ours.iter().filter_map(|&(key, ours)| Some((key, ours, *theirs.get(key)?))).collect();
            assert!(both.len() >= 20, "{target} {}: only {both:?}", kernel.name);
            for (key, ours, theirs) in both {
                assert_eq!(ours, theirs, "{target} {} {key}", kernel.name);
            }
            assert!(
                descriptor.user_sgpr_count() >= descriptor.first_preload_sgpr() + descriptor.kernarg_preload_length()
            );
            assert_eq!(kernel.entry, object.symbol(&kernel.name).unwrap().address);
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn occupancy_is_the_compilers() {
    for target in TARGETS {
        let object = code_object(&format!("--offload-arch={target}"));
        let listing = String::from_utf8(compile(&format!("--offload-arch={target} -S"))).unwrap();
        // These have the most waves with their largest workgroup, which is the figure that the compiler gives.
        for name in ["hungry", "staged<20000, 128>", "staged<40000, 256>"] {
            let kernel = object.kernels().unwrap().iter().find(|kernel| kernel.is_called(name)).unwrap();
            let size = kernel.metadata.max_flat_workgroup_size.unwrap();
            let ours = kernel.occupancy(object.target().processor, size, 0);
            assert_eq!(ours.waves_per_simd, facts(&listing, &kernel.name)["Occupancy:"], "{target} {name}");
            assert_eq!(ours.limit == Limit::Vgprs, name == "hungry", "{target} {name}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn arguments_in_every_version() {
    for version in 4..=6 {
        let object = code_object(&format!("--offload-arch=gfx942 -mcode-object-version={version}"));
        assert_eq!((object.version(), object.target().to_string().as_str()), (version, "gfx942"));

        let squares = object.kernel("_Z7squaresPicd").unwrap().unwrap();
        assert_eq!(squares.demangled_name(), "squares(int*, char, double)");
        let explicit: Vec<_> = squares.explicit_args().map(|arg| (arg.offset, arg.size, arg.kind.name())).collect();
        assert_eq!(explicit, [(0, 8, "global_buffer"), (8, 1, "by_value"), (16, 8, "by_value")]);
        let group_size = squares.hidden_args().find(|arg| arg.kind == ValueKind::HiddenGroupSizeX);
        assert_eq!(group_size.map(|arg| arg.offset), (version >= 5).then_some(24 + 12));

        assert!(!squares.metadata.uses_dynamic_stack);
        assert!(object.kernel("recursive").unwrap().unwrap().descriptor.uses_dynamic_stack() || version == 4);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn loading_makes_pointers_point() {
    let object = code_object("--offload-arch=gfx1100");
    let base = 0x7f00_1234_0000;
    let mut image = vec![0; object.image_size() as usize];
    object.load(&mut image, base).unwrap();
    let follow = |name| {
        let pointer =
            u64::from_le_bytes(*image[object.symbol(name).unwrap().address as usize..].first_chunk().unwrap());
        i32::from_le_bytes(*image[(pointer - base) as usize..].first_chunk().unwrap())
    };
    assert_eq!([follow("third"), follow("second")], [33, 6]);

    let zeroes = object.symbol("zeroes").unwrap();
    assert_eq!((zeroes.kind, zeroes.size, zeroes.dynamic), (SymbolKind::Variable, 4000, true));
    assert_eq!(image[zeroes.address as usize..][..4000], [0; 4000]);
    assert_eq!(object.symbols().iter().filter(|symbol| symbol.name == "zeroes").count(), 1);
}

#[test]
#[ignore = "needs LLVM"]
fn source_lines_are_the_symbolizers() {
    for flags in ["-g", "-gdwarf-4", "-g -gz=zlib -Xoffload-linker --compress-debug-sections=zstd"] {
        let object = code_object(&format!("--offload-arch=gfx1201 {flags}"));
        let function = object.symbol("_Z7squaresPicd").unwrap();
        let addresses: Vec<u64> = (function.address..function.address + function.size).step_by(4).collect();
        let list: String = addresses.iter().map(|address| format!(" {address}")).collect();
        let answer = inspect(&object, &format!("llvm-symbolizer-22 --obj=object --output-style=JSON{list}"));
        let answer: serde_json::Value = serde_json::from_str(&answer).unwrap();

        let mut deepest = Vec::new();
        for (&address, theirs) in addresses.iter().zip(answer.as_array().unwrap()) {
            let stack = object.source_stack(address);
            let ours = stack.iter().map(|frame| (frame.file.as_deref().unwrap(), u64::from(frame.line.unwrap_or(0))));
            let theirs = theirs["Symbol"].as_array().unwrap().iter();
            let theirs = theirs.map(|frame| (frame["FileName"].as_str().unwrap(), frame["Line"].as_u64().unwrap()));
            assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "{flags} at {address:#x}");
            if stack.len() > deepest.len() {
                deepest = stack.into_iter().map(|frame| frame.function).collect();
            }
        }
        assert_eq!(deepest, ["put", "put_square", "squares"], "{flags}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn without_debug_information_symbols_still_name_the_function() {
    let object = code_object("--offload-arch=gfx942");
    let fibonacci = object.symbol("_Z9fibonaccii").unwrap();
    assert_eq!(object.source_stack(fibonacci.address), []);
    assert_eq!(object.function_at(fibonacci.address + fibonacci.size - 4), Some(fibonacci));
    assert_eq!(object.function_at(object.symbol("table").unwrap().address), None);
}

#[test]
#[ignore = "needs LLVM"]
fn an_object_that_is_not_linked_can_be_read_but_not_loaded() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.s"), compile("--offload-arch=gfx942 -S")).unwrap();
    crate::run(folder.path(), "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj k.s -o k.o");
    let object = CodeObject::parse(std::fs::read(folder.path().join("k.o")).unwrap()).unwrap();
    let linked = code_object("--offload-arch=gfx942");
    let lds = |object: &CodeObject| {
        let mut sizes: Vec<_> =
            object.kernels().unwrap().iter().map(|k| k.descriptor.group_segment_fixed_size).collect();
        sizes.sort_unstable();
        sizes
    };
    assert_eq!(lds(&object), lds(&linked));
    assert_eq!(object.load(&mut [], 0), Err(Error::NotLinked));
}
