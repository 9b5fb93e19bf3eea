use wavetank_isa::table::Opcode;
use wavetank_isa::{DecodeError, Decoder, Format, Processor, Role, Surroundings, WaveSize};

use crate::{bytes, decode, gpu, try_decode};

#[test]
fn the_sample_prints_as_llvm_printed_it() {
    let lines: Vec<_> = include_str!("llvm-sample.txt").lines().skip(1).collect();
    assert!(lines.len() > 1000);
    for line in lines {
        let [target, words, text] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (name, lanes) = target.split_once(' ').unwrap();
        let words: Vec<_> = words.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap()).collect();
        let decoder = Decoder::new(gpu(name), WaveSize::from_lanes(lanes.parse().unwrap()).unwrap());
        let instruction = decoder.decode(&bytes(&words)).unwrap();
        assert_eq!((instruction.to_string().as_str(), instruction.words()), (text, &words[..]), "{line}");
    }
}

#[test]
fn random_bytes_never_panic_and_every_cut_is_noticed() {
    let mut rng = fastrand::Rng::with_seed(1);
    for processor in Processor::all() {
        let mut decoded = 0;
        for _ in 0..crate::rounds(8000) {
            let decoder = Decoder::new(processor, if rng.bool() { WaveSize::Wave32 } else { WaveSize::Wave64 });
            // Half of all words are VOP2, so favour the formats that start with two ones.
            let mut words = [(); 5].map(|()| rng.u32(..));
            words[0] |= rng.choice([0, 3 << 30, 3 << 30]).unwrap();
            let code = bytes(&words);
            let Ok(instruction) = decoder.decode(&code) else { continue };
            decoded += 1;
            let text = instruction.text(Surroundings { target_label: None, vgpr_msb: rng.u8(..) }).to_string();
            assert!(text.starts_with(instruction.mnemonic()), "{instruction:?}");
            assert!(
                instruction
                    .operands()
                    .all(|(role, operand)| instruction.operand(role) == Some(operand) && operand.dwords > 0)
            );
            assert!(instruction.counts().all(|count| count.amount > 0));
            assert!(
                instruction
                    .wait()
                    .iter()
                    .flat_map(|wait| wait.thresholds())
                    .all(|(counter, _)| counter.maximum(processor).is_some())
            );
            assert_eq!(decoder.decode(&code[..instruction.size()]), Ok(instruction));
            let cut = decoder.decode(&code[..rng.usize(..instruction.size())]);
            assert!(matches!(cut, Err(DecodeError::Truncated { .. })), "{instruction:?} gave {cut:?}");
        }
        assert!(decoded > 1000, "{processor}");
    }
}

#[test]
fn errors_tell_how_far_to_skip() {
    assert_eq!(try_decode("gfx942", &[0xffff_ffff]), Err(DecodeError::UnknownFormat { word: 0xffff_ffff }));
    // SOP1 opcode 255 with a literal.
    assert_eq!(
        try_decode("gfx942", &[0xbe80_ffff, 0]),
        Err(DecodeError::UnknownOpcode { format: Format::Sop1, opcode: 255, size: 8 })
    );
    // Source 209 is reserved, and gfx9 has no literals in VOP3.
    assert_eq!(
        try_decode("gfx942", &[0x7e00_02d1]),
        Err(DecodeError::BadOperand { mnemonic: "v_mov_b32", role: Role::Src0, size: 4 })
    );
    assert_eq!(try_decode("gfx942", &[0xd141_0000, 0xff, 0]).unwrap_err().size(), 8);
    assert_eq!(try_decode("gfx942", &[0x7e00_02ff]), Err(DecodeError::Truncated { needed: 8 }));

    let code = bytes(&[0xbe80_ffff, 0xbf81_0000, 0xbf81_0000, 0x7e00_02ff]);
    let steps = Decoder::new(gpu("gfx942"), WaveSize::Wave64).decode_all(&code);
    assert_eq!(
        steps.map(|(offset, decoded)| (offset, decoded.is_ok())).collect::<Vec<_>>(),
        [(0, false), (8, true), (12, false)]
    );
}

#[test]
fn every_processor_has_a_full_table() {
    for processor in Processor::all() {
        assert!(Opcode::all(processor.family()).count() > 1200, "{processor}");
    }
    decode("gfx1101", &[0xd4cc_007e, 0x0002_0005], "v_cmpx_gt_u32_e64 s5, v0");
}

#[test]
fn a_scale_prefix_with_stray_bits_still_belongs_to_its_instruction() {
    // LLVM wants 256 in the prefix's unused third source; hand-written kernels leave it zero.
    let instruction = try_decode("gfx1250", &[0xcc35_0000, 0x0002_0501, 0xcc33_0000, 0x04a2_3108]).unwrap();
    assert_eq!(
        instruction.to_string(),
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, v2"
    );
}
