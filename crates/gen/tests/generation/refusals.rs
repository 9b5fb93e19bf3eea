//! What cannot work is refused by name, with its numbers and the nearest thing that can.

use wavetank_gen::{Command, DataType, Error, Expr, Tuning};

use super::generate;

#[test]
fn limits_name_their_numbers_and_a_setting_that_fits() {
    let cases = [
        ("wgts=64x64x256", "131072 bytes of LDS, and gfx942 has 65536; the nearest that fits is a 64x64x128 tile"),
        (
            "wgts=70x64x16 wgs=128x2",
            "70 along M does not divide among 2 waves of 16; the nearest that fits is a 64x64x16 tile",
        ),
        ("wgts=32x32x7", "7 along K does not divide among instructions of 4; the nearest that fits is a 32x32x8 tile"),
        (
            "wgts=256x128x4 wgs=64x1",
            "512 AGPRs, and in a workgroup of 64 gfx942 allows 256; the nearest that fits is a 128x128x4",
        ),
        (
            "arch=gfx1030 wgts=128x64x2 wgs=32x1",
            "VGPRs, and in a workgroup of 32 gfx1030 allows 256; the nearest that fits is",
        ),
        ("wgts=128x64x4 wgs=512x4", "at most 1024 work-items, not 2048; the nearest that fits is 4x4 waves"),
        ("workgroup_size_x=100", "whole waves of 64, not 100; the nearest is 128"),
        ("workgroup_size_x=4294967295", "whole waves of 64, not 4294967295"),
        ("mac_m=0", "from 1 to 1024, not 0"),
        ("prefetchInFlight=4000000000", "from 1 to 4, not 4000000000"),
    ];
    for (settings, words) in cases {
        let error = generate(settings).unwrap_err();
        assert!(matches!(&error, Error::Limit(why) if why.contains(words)), "{settings}: {error}");
    }
}

#[test]
fn what_a_target_lacks_is_unsupported() {
    let cases = [
        ("type_A=fp4 type_B=fp4", "gfx942 cannot multiply FP4 by FP4; gfx950 and gfx1250 can"),
        ("type_A=fp8 type_B=half", "no target can"),
        ("arch=gfx950 type_A=fp8 type_B=fp8 scale_A=Separate scaleType_A=E4M3", "cannot scale FP8 by E4M3"),
        ("mi=32x32x8", "no 32x32x8 instruction for Float by Float; it has 16x16x4, 32x32x2, 8x8x1"),
        ("arch=gfx1201 d2lds=A", "no loads straight into LDS"),
        ("arch=gfx90a type_D=fp8 wgts=32x32x4", "no `convert` from Float to FP8"),
        ("arch=gfx900", "gfx908 and later"),
        ("type_acc=half", "sums are kept as float"),
        ("pretileA=64,128", "tiled beforehand"),
    ];
    for (settings, words) in cases {
        let error = generate(settings).unwrap_err();
        assert!(matches!(&error, Error::Unsupported(why) if why.contains(words)), "{settings}: {error}");
    }
}

#[test]
fn mistakes_in_a_command_are_reported() {
    let refusal = |name: &str, value: fn(&mut Command, Expr) -> Expr| {
        let mut command = Command::new(name);
        let n = command.axis("n");
        let x = command.tensor("x", DataType::Float, &[n]);
        let loaded = command.load(x);
        let value = value(&mut command, loaded);
        command.store(x, value);
        wavetank_gen::generate(&command, "gfx942".parse().unwrap(), &Tuning::default()).unwrap_err().to_string()
    };
    assert_eq!(refusal("k", |_, x| (x & 1_u32) + 2.0), "`&` does not apply to Float and UInt32");
    assert_eq!(refusal("k", |_, x| x.complex(0.0_f32)), "ComplexFloat does not convert to Float");
    assert_eq!(refusal("k", |command, _| command.scalar("n", DataType::Float)), "the name `n` is taken");
    assert_eq!(
        refusal("k", |_, x| Expr::from(1_u32) / x.convert(DataType::UInt32)),
        "an integer divisor must be known at launch"
    );
    assert!(refusal("k", |_, x| (0..5000).fold(x, |x, _| x.sqrt())).contains("at most 256 operations"));
    assert!(refusal("k\n.text", |_, x| x).contains("cannot be a name"));
    assert!(refusal("k", |command, x| x + command.scalar("class", DataType::Float)).contains("`class`"));
}
