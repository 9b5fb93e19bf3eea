use wavetank_isa::NumberType::{F16, F32, F64, LaneMask};
use wavetank_isa::Role::*;
use wavetank_isa::Value::{Agpr, Literal, Sgpr, Vgpr};
use wavetank_isa::{Decoder, Field, Half, Instruction, Role, Special, Value, WaveSize};

use crate::{bytes, decode, gpu};

const VCC: Value = Value::Special(Special::VccLo);

fn places(instruction: &Instruction) -> Vec<(Role, Value, u8)> {
    instruction.operands().map(|(role, operand)| (role, operand.value, operand.dwords)).collect()
}

fn constant(instruction: &Instruction, role: Role) -> Option<u64> {
    instruction.operand(role)?.constant()
}

#[test]
fn implied_operands_have_roles() {
    let fmamk = decode("gfx942", &[0x2e02_0702, 0x4120_0000], "v_fmamk_f32 v1, v2, 0x41200000, v3");
    assert_eq!(
        places(&fmamk),
        [(Vdst, Vgpr(1), 1), (Src0, Vgpr(2), 1), (Src1, Literal(0x4120_0000), 1), (Src2, Vgpr(3), 1)]
    );
    let addc = decode("gfx942", &[0x3802_0702], "v_addc_co_u32_e32 v1, vcc, v2, v3, vcc");
    assert_eq!(
        places(&addc),
        [(Vdst, Vgpr(1), 1), (Sdst, VCC, 2), (Src0, Vgpr(2), 1), (Src1, Vgpr(3), 1), (Src2, VCC, 2)]
    );
}

#[test]
fn roles_follow_meaning() {
    let readlane = decode("gfx942", &[0xd289_0003, 0x0001_0b01], "v_readlane_b32 s3, v1, 5");
    assert_eq!(places(&readlane), [(Sdst, Sgpr(3), 1), (Src0, Vgpr(1), 1), (Src1, Value::Integer(5), 1)]);
    let compare = decode("gfx942", &[0xb103_fffe], "s_cmpk_eq_i32 s3, 0xfffe");
    assert_eq!((places(&compare), compare.field(Field::Simm16)), (vec![(Src0, Sgpr(3), 1)], Some(-2)));
}

#[test]
fn lane_masks_follow_the_wave_size() {
    for (wave_size, dwords) in [(WaveSize::Wave32, 1), (WaveSize::Wave64, 2)] {
        let decoder = Decoder::new(gpu("gfx1100"), wave_size);
        // v_cmp_eq_u32 vcc, v1, v2 and v_cndmask_b32_e64 v0, v1, v2, s4
        for (words, role) in [(&[0x7c94_0501][..], Sdst), (&[0xd501_0000, 0x0012_0501], Src2)] {
            let mask = decoder.decode(&bytes(words)).unwrap().operand(role).unwrap();
            assert_eq!((mask.dwords, mask.number_type), (dwords, LaneMask));
        }
    }
}

#[test]
fn constants_depend_on_the_operand_type() {
    let compare = decode("gfx942", &[0xd061_0104, 0x2001_e502], "v_cmp_lt_f64_e64 s[4:5], -|v[2:3]|, 1.0");
    let first = compare.operand(Src0).unwrap();
    assert_eq!((first.neg, first.abs, first.number_type, first.constant()), (true, true, F64, None));
    assert_eq!(constant(&compare, Src1), Some(1f64.to_bits()));
    for (name, words, text, bits) in [
        ("gfx942", &[0x7e00_4aff, 0x4024_0000][..], "v_rcp_f64_e32 v[0:1], 0x40240000", 10f64.to_bits()),
        ("gfx942", &[0xbe80_01ff, 0xffff_fff0], "s_mov_b64 s[0:1], 0xfffffff0", 0xffff_fff0),
        ("gfx942", &[0x9080_81ff, 0xffff_ff00], "s_ashr_i64 s[0:1], 0xffffff00, 1", -256i64 as u64),
        ("gfx1250", &[0xbe80_01fe, 0x2345_6789, 1], "s_mov_b64 s[0:1], 0x123456789", 0x1_2345_6789),
        ("gfx1030", &[0x7800_02f2], "v_pk_fmac_f16 v0, 1.0, v1", 0x3c00),
        ("gfx1100", &[0x7800_02f2], "v_pk_fmac_f16 v0, 1.0, v1", 0x3c00_3c00),
    ] {
        assert_eq!(constant(&decode(name, words, text), Src0), Some(bits), "{text}");
    }
    let mix = decode("gfx942", &[0xd3a0_0000, 0x8c05_e4f2], "v_fma_mix_f32 v0, 1.0, 1.0, -v1 op_sel_hi:[1,0,0]");
    assert_eq!([Src0, Src1].map(|role| mix.operand(role).unwrap().number_type), [F16, F32]);
    assert_eq!([Src0, Src1].map(|role| constant(&mix, role)), [Some(0x3c00), Some(0x3f80_0000)]);
}

#[test]
fn addressing_modes_decide_which_operands_are_there() {
    let load = decode("gfx942", &[0xde54_9ff8, 0x0284_0001], "global_load_dwordx2 a[2:3], v1, s[4:5] offset:-8 sc1");
    assert_eq!(places(&load), [(Vdst, Agpr(2), 2), (Vaddr, Vgpr(1), 1), (Saddr, Sgpr(4), 2)]);
    assert_eq!(
        [Field::Offset, Field::Scc, Field::Glc, Field::Th].map(|field| load.field(field)),
        [Some(-8), Some(1), Some(0), None]
    );
    let returning = decode("gfx942", &[0xdd09_8000, 0x017f_0402], "global_atomic_add v1, v[2:3], v4, off sc0");
    assert_eq!(places(&returning), [(Vdst, Vgpr(1), 1), (Vaddr, Vgpr(2), 2), (Data0, Vgpr(4), 1)]);
    let plain = decode("gfx942", &[0xdd08_8000, 0x007f_0402], "global_atomic_add v[2:3], v4, off");
    assert_eq!(plain.operand(Vdst), None);
    let swap = decode("gfx942", &[0xe104_4000, 0x8001_0200], "buffer_atomic_cmpswap v[2:3], off, s[4:7], 0 sc0");
    assert_eq!(
        places(&swap),
        [(Vdst, Vgpr(2), 1), (Data0, Vgpr(2), 2), (Srsrc, Sgpr(4), 4), (Soffset, Value::Integer(0), 1)]
    );
    let scalar = decode("gfx942", &[0xc004_0002, 6], "s_load_dwordx2 s[0:1], s[4:5], s6");
    assert_eq!(
        (places(&scalar), scalar.field(Field::Offset)),
        (vec![(Sdata, Sgpr(0), 2), (Sbase, Sgpr(4), 2), (Soffset, Sgpr(6), 1)], None)
    );
}

#[test]
fn parts_of_registers() {
    let add = decode("gfx1100", &[0x6503_0702], "v_add_f16_e32 v1.h, v2.l, v3.h");
    let halves: Vec<_> = add.operands().map(|(_, operand)| (operand.value, operand.half.unwrap())).collect();
    assert_eq!(halves, [(Vgpr(1), Half::High), (Vgpr(2), Half::Low), (Vgpr(3), Half::High)]);
    let text = "v_mov_b32_sdwa v1, sext(s2) dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2";
    let sdwa = decode("gfx942", &[0x7e02_02f9, 0x008a_1502], text);
    assert_eq!(sdwa.operand(Src0).map(|source| (source.value, source.sext)), Some((Sgpr(2), true)));
    assert_eq!(
        [Field::DstSel, Field::Src0Sel, Field::Src1Sel].map(|field| sdwa.field(field)),
        [Some(5), Some(2), None]
    );
}

#[test]
fn a_dual_instruction_has_two_halves() {
    let text = "v_dual_cndmask_b32 v2, v3, v4 :: v_dual_fmaak_f32 v5, v6, v7, 0x40490fdb";
    let x = decode("gfx1100", &[0xca42_0903, 0x0204_0f06, 0x4049_0fdb], text);
    let y = x.dual().unwrap();
    assert_eq!(places(&x), [(Vdst, Vgpr(2), 1), (Src0, Vgpr(3), 1), (Src1, Vgpr(4), 1), (Src2, VCC, 1)]);
    assert_eq!(
        places(&y),
        [(Vdst, Vgpr(5), 1), (Src0, Vgpr(6), 1), (Src1, Vgpr(7), 1), (Src2, Literal(0x4049_0fdb), 1)]
    );
    assert_eq!((y.mnemonic(), y.dual()), ("v_dual_fmaak_f32", None));
}

#[test]
fn branches_count_words_from_the_next_instruction() {
    assert_eq!(decode("gfx942", &[0xbf85_fffe], "s_cbranch_scc1 65534").branch_target(0x100), Some(0xfc));
    assert_eq!(decode("gfx942", &[0xb103_fffe], "s_cmpk_eq_i32 s3, 0xfffe").branch_target(0x100), None);
}
