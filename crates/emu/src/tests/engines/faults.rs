//! Compiled code must stop where the interpreter does, and before it touches what is not the device's.

use wavetank_object::CodeObject;
use wavetank_object::assemble::{Options, assemble};

use crate::{Access, Config, Control, Device, DispatchPacket, Engine, Fault, Stop};

/// The kernel may use the first dword of a buffer, whose address is in `s[0:1]`, and these bytes of it.
const LENT: std::ops::Range<u64> = 4096..8192;

/// The fault, and the offset of its instruction in the kernel.
fn fault(body: &str, engine: Engine, buffer: &mut [u32; 4096]) -> (Fault, u64) {
    let source = format!(
        ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{body}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k
        .amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 16\n.amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_wavefront_size32 1\n.end_amdhsa_kernel"
    );
    let options = Options { target: "gfx1100".parse().ok(), ..Options::default() };
    let code = CodeObject::parse(assemble(&source, &options).unwrap().code_object).unwrap();
    let device = Device::new(Config { engine, ..Config::new(code.target()) }).unwrap();
    let (image, address) = (device.load(&code).unwrap(), buffer.as_mut_ptr().expose_provenance() as u64);
    for bytes in [0..4, LENT] {
        // SAFETY: the buffer outlives the device, and is left alone while it runs.
        unsafe { device.memory().register(address + bytes.start, bytes.end - bytes.start, true) }.unwrap();
    }
    let packet = DispatchPacket {
        workgroup_size: [32, 1, 1],
        grid_size: [32, 1, 1],
        kernel_object: image.symbol("k.kd").unwrap(),
        kernarg_address: address,
        ..DispatchPacket::default()
    };
    match device.dispatch(&packet, &(), &Control::default()) {
        Err(Stop::Fault { place, fault }) => (fault, place.pc.wrapping_sub(image.symbol("k").unwrap())),
        outcome => panic!("{engine:?}: {outcome:?} for\n{body}"),
    }
}

#[test]
fn a_branch_to_no_code_is_reported_at_the_branch() {
    for engine in [Engine::Interpreter, Engine::Jit] {
        let stop = fault("s_nop 0\ns_branch 30000", engine, &mut [0; _]);
        assert!(matches!(stop, (Fault::BadJump { .. }, 4)), "{engine:?}: {stop:?}");
    }
}

/// Guards share the frame's spans. With the right filler, the store to the lone dword replaces the first store's.
#[test]
fn a_store_is_not_checked_against_another_guards_span() {
    for filler in 120..130 {
        let body = format!(
            "v_bfrev_b32 v1, v0\nv_lshrrev_b32 v1, 20, v1\nv_add_nc_u32 v1, {}, v1\nv_mov_b32 v2, 0\nv_mov_b32 v3, 1
            global_store_b64 v1, v[2:3], s[0:1]\n{}global_store_b32 v2, v2, s[0:1]
            global_store_b64 v1, v[2:3], s[0:1] offset:128",
            LENT.start,
            "s_sleep 0\n".repeat(filler)
        );
        let mut buffer = [0; _];
        let (fault, _) = fault(&body, Engine::Jit, &mut buffer);
        let address = buffer.as_ptr() as u64 + LENT.end;
        assert_eq!(fault, Fault::BadAddress { access: Access::Write, address, size: 8 });
        assert!(buffer[LENT.end as usize / 4..].iter().all(|&word| word == 0));
    }
}
