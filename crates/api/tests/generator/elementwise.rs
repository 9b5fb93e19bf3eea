//! Element-wise kernels of every type, against the host's arithmetic.

use half::{bf16, f16};
use wavetank_api::check::Kinds;
use wavetank_api::generator::DataType::{self, *};
use wavetank_api::generator::{self, Arguments, AssertOpKind, Command, Error, Expr, RunError, SeedMode, Tuning};
use wavetank_api::settings::Settings;
use wavetank_api::{Gpu, MemoryKind, Stop};
use wavetank_isa::{SmallFloat, e8m0_to_f32};

const TARGETS: [&str; 3] = ["gfx942", "gfx1030", "gfx1201"];

/// Runs a command whose tensors have the given bytes, and gives them back.
fn run(
    target: &str,
    command: &Command,
    tuning: &Tuning,
    mut arguments: Arguments,
    tensors: &[(String, Vec<u8>)],
) -> Result<Vec<Vec<u8>>, RunError> {
    let (kernel, mut settings) = (generator::generate(command, target.parse().unwrap(), tuning)?, Settings::default());
    (settings.gpu, settings.check) = (Some(target.to_owned()), Some(Kinds::ALL));
    let gpu = Gpu::new(&settings)?;
    let buffers: Vec<_> =
        tensors.iter().map(|(_, bytes)| gpu.allocate(bytes.len(), MemoryKind::Device).unwrap()).collect();
    for ((name, bytes), buffer) in tensors.iter().zip(&buffers) {
        buffer.write(0, bytes)?;
        arguments.set(name, buffer.address() as u64);
    }
    generator::run(&gpu, &kernel, &arguments)?;
    if let Some(finding) = gpu.take_findings().findings.first() {
        return Err(Error::Invalid(format!("{:?}: {}", finding.kind, finding.message)).into());
    }
    let read = |buffer: &wavetank_api::Buffer| {
        let mut bytes = vec![0; buffer.size()];
        buffer.read(0, &mut bytes).unwrap();
        bytes
    };
    Ok(buffers.iter().map(read).collect())
}

/// The bits of each result of some expressions of two vectors.
fn map(
    target: &str,
    from: DataType,
    pairs: &[[u128; 2]],
    results: impl Fn(&mut Command, &Expr, &Expr) -> Vec<Expr>,
) -> Vec<Vec<u128>> {
    let (mut command, size) = (Command::new("map"), |data_type: DataType| data_type.bits() as usize / 8);
    let n = command.axis("n");
    let [a, b] = ["a", "b"].map(|name| command.tensor(name, from, &[n])).map(|tensor| command.load(tensor));
    let input =
        |side: usize| pairs.iter().flat_map(|pair| pair[side].to_le_bytes().into_iter().take(size(from))).collect();
    let mut tensors = vec![("a".to_owned(), input(0)), ("b".to_owned(), input(1))];
    for (index, result) in results(&mut command, &a, &b).into_iter().enumerate() {
        tensors.push((format!("r{index}"), vec![0; pairs.len() * size(result.data_type())]));
        let tensor = command.tensor(&format!("r{index}"), result.data_type(), &[n]);
        command.store(tensor, result);
    }
    let arguments = Arguments::default().set("n", pairs.len() as u64).clone();
    let bytes = run(target, &command, &Tuning::default(), arguments, &tensors)
        .unwrap_or_else(|error| panic!("{target} {from}: {error}"));
    let bits = |element: &[u8]| element.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    bytes[2..].iter().map(|bytes| bytes.chunks(bytes.len() / pairs.len()).map(bits).collect()).collect()
}

fn random_pairs(count: usize, mut draw: impl FnMut(&mut fastrand::Rng) -> u128) -> Vec<[u128; 2]> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..count).map(|_| [draw(&mut random), draw(&mut random)]).collect()
}

#[test]
fn integers_wrap_at_their_width() {
    for (data_type, target) in
        [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64].into_iter().zip(TARGETS.iter().cycle())
    {
        let (bits, signed) = (data_type.bits(), data_type.name().starts_with('I'));
        let pairs = random_pairs(2100, |random| (random.i64(..) >> random.u32(..64)) as u128 & ((1 << bits) - 1));
        let results = map(target, data_type, &pairs, |_, a, b| {
            let chosen = a.less_than(b).or(a.equals(b)).select(a & b, !(a | b));
            vec![
                a + b,
                a - b,
                a * b,
                -a.clone(),
                a.abs(),
                a.min(b),
                a.max(b),
                a ^ b,
                chosen,
                a.convert(Int64),
                a.convert(Double),
            ]
        });
        for (index, pair) in pairs.iter().enumerate() {
            let [a, b] =
                pair.map(|own| if signed { (own as i128) << (128 - bits) >> (128 - bits) } else { own as i128 });
            let chosen = if a <= b { a & b } else { !(a | b) };
            let wrapped = [a + b, a - b, a.wrapping_mul(b), -a, a.abs(), a.min(b), a.max(b), a ^ b, chosen]
                .map(|own| own as u128 & ((1 << bits) - 1));
            let expected = [&wrapped[..], &[u128::from(a as u64), (a as f64).to_bits().into()]].concat();
            assert_eq!(results.iter().map(|result| result[index]).collect::<Vec<_>>(), expected, "{data_type} {a} {b}");
        }
    }
}

#[test]
fn division_by_a_scalar_or_a_constant_is_exact() {
    let pairs = random_pairs(1000, |random| random.u32(..).into());
    let results = map("gfx942", UInt32, &pairs, |_, a, b| vec![a / 7_u32, a % 0xffff_fff1_u32, a >> b]);
    for (index, &[a, b]) in pairs.iter().enumerate() {
        assert_eq!([0, 1, 2].map(|result| results[result][index]), [a / 7, a % 0xffff_fff1, a >> (b % 32)]);
    }
    let mut command = Command::new("divide");
    let n = command.axis("n");
    let (x, divisor) = (command.tensor("x", UInt32, &[n]), command.scalar("divisor", UInt32));
    let quotient = command.load(x) / divisor;
    command.store(x, quotient);
    for divisor in [1_u32, 3, 641, 1 << 20, (1 << 31) + 1, u32::MAX] {
        let values = [0, 1, divisor - 1, divisor, divisor.wrapping_mul(5).wrapping_sub(1), u32::MAX];
        let arguments = Arguments::default().set("n", 6).set("divisor", divisor).clone();
        let got = run(
            "gfx1100",
            &command,
            &Tuning::default(),
            arguments,
            &[("x".to_owned(), values.map(u32::to_le_bytes).concat())],
        );
        assert_eq!(got.unwrap()[0], values.map(|value| (value / divisor).to_le_bytes()).concat(), "{divisor}");
    }
}

#[test]
fn floats_round_once_in_their_own_type() {
    type Codec = (DataType, fn(f64) -> u128, fn(u128) -> f64);
    let codecs: [Codec; 6] = [
        (Float, |value| (value as f32).to_bits().into(), |bits| f32::from_bits(bits as u32).into()),
        (Double, |value| value.to_bits().into(), |bits| f64::from_bits(bits as u64)),
        (Half, |value| f16::from_f32(value as f32).to_bits().into(), |bits| f16::from_bits(bits as u16).into()),
        (BFloat16, |value| bf16::from_f32(value as f32).to_bits().into(), |bits| bf16::from_bits(bits as u16).into()),
        (
            FP8,
            |value| SmallFloat::E4m3.round(value as f32, false).into(),
            |bits| SmallFloat::E4m3.to_f32(bits as u8).into(),
        ),
        (
            BF8,
            |value| SmallFloat::E5m2.round(value as f32, false).into(),
            |bits| SmallFloat::E5m2.to_f32(bits as u8).into(),
        ),
    ];
    for ((data_type, encode, decode), target) in
        codecs.into_iter().flat_map(|codec| [(codec, "gfx950"), (codec, "gfx1201")])
    {
        let pairs =
            random_pairs(600, |random| encode((0.5 + 7.0 * random.f64()) * if random.bool() { 1.0 } else { -1.0 }));
        let results = map(target, data_type, &pairs, |_, a, b| {
            vec![a + b, a - b, a * b, a / b, -a.abs(), a.max(b), a.greater_than(b).select(b, a), a.convert(Int32)]
        });
        for (index, pair) in pairs.iter().enumerate() {
            let [a, b] = pair.map(decode);
            let expected = [
                &[a + b, a - b, a * b, a / b, -a.abs(), a.max(b), a.min(b)].map(encode)[..],
                &[u128::from(a as i32 as u32)],
            ]
            .concat();
            assert_eq!(
                results.iter().map(|result| result[index]).collect::<Vec<_>>(),
                expected,
                "{target} {data_type} {a} {b}"
            );
        }
    }
}

#[test]
fn packed_types_work_on_each_part_and_raw_bits_on_none() {
    let pairs = random_pairs(300, |random| u128::from(random.u32(..) & 0x3f3f_3f3f));
    for packed in [Halfx2, BFloat16x2, FP8x4, BF8x4, Int8x4, UInt8x4] {
        let (component, count) = packed.components();
        let part = |bits: u128, index| bits >> (index * component.bits()) & ((1 << component.bits()) - 1);
        let apart: Vec<_> =
            pairs.iter().flat_map(|pair| (0..count).map(|index| pair.map(|bits| part(bits, index)))).collect();
        let [whole, parts] = [(packed, &pairs), (component, &apart)]
            .map(|(own, pairs)| map("gfx942", own, pairs, |_, a, b| vec![a * b + a]).remove(0));
        assert_eq!(
            whole.iter().flat_map(|&bits| (0..count).map(move |index| part(bits, index))).collect::<Vec<_>>(),
            parts,
            "{packed}"
        );
    }
    let results = map("gfx1100", Raw32, &pairs, |_, a, b| {
        let through = |own| a.reinterpret(own).reinterpret(Raw32);
        vec![a ^ b, through(E8M0x4) & through(E5M3x4) & through(E4M3x4)]
    });
    assert_eq!(
        results,
        [pairs.iter().map(|[a, b]| a ^ b).collect::<Vec<_>>(), pairs.iter().map(|pair| pair[0]).collect()]
    );
}

#[test]
fn scales_convert_to_their_values() {
    let codes: Vec<_> = (0..256).map(|code| [code; 2]).collect();
    let host = |scale, code| match scale {
        E8M0 => e8m0_to_f32(code),
        E5M3 => SmallFloat::E5m3.to_f32(code),
        _ => SmallFloat::E4m3.to_f32(code & 0x7f),
    };
    for scale in [E8M0, E5M3, E4M3] {
        for (bits, code) in map("gfx90a", scale, &codes, |_, a, _| vec![a.convert(Float)])[0].iter().zip(0..=255) {
            let (got, expected) = (f32::from_bits(*bits as u32), host(scale, code));
            assert!(got == expected || got.is_nan() && expected.is_nan(), "{scale} {code}: {got}");
        }
    }
}

#[test]
fn complex_doubles_multiply() {
    let complex = |real: f64, imaginary: f64| u128::from(real.to_bits()) | u128::from(imaginary.to_bits()) << 64;
    let results = map("gfx90a", ComplexDouble, &[[complex(1.5, -2.0), complex(3.0, 4.0)]], |_, a, b| {
        vec![a * b, a * b / b - 1.0_f32]
    });
    assert_eq!(results, [[complex(12.5, 0.0)], [complex(0.5, -2.0)]]);
}

#[test]
fn seeds_are_shared_or_per_thread_and_stochastic_rounding_is_unbiased() {
    let value = 1.0 + 0.3 / 8.0_f32;
    let results = map("gfx1201", Float, &vec![[value.to_bits().into(); 2]; 4096], |command, a, _| {
        let [shared, own] = [SeedMode::Default, SeedMode::PerThread].map(|mode| command.random(5_u32, mode));
        let rounded = [FP8, BF8, BFloat16].map(|to| a.convert_stochastically(to, &own).convert(Float));
        [&[shared, own][..], &rounded].concat()
    });
    let distinct = |numbers: &[u128]| numbers.iter().collect::<std::collections::BTreeSet<_>>().len();
    assert_eq!([distinct(&results[0]), distinct(&results[1])], [4, 4096]);
    for (rounded, step) in results[2..].iter().zip([1.0 / 8.0, 1.0 / 4.0, 1.0 / 128.0]) {
        let mean = rounded.iter().map(|&bits| f64::from(f32::from_bits(bits as u32))).sum::<f64>() / 4096.0;
        assert!(distinct(rounded) == 2 && (mean - f64::from(value)).abs() < 0.03 * step, "{mean}");
    }
}

#[test]
fn matrices_transpose_and_vectors_broadcast() {
    let mut command = Command::new("transpose");
    let [m, n] = ["m", "n"].map(|name| command.axis(name));
    let [from, row, to] =
        [("from", &[n, m][..]), ("row", &[n]), ("to", &[m, n])].map(|(name, axes)| command.tensor(name, UInt8, axes));
    let sum = command.load(from) + command.load(row) + command.index(m);
    command.store(to, sum);
    let (m, n) = (600, 7);
    let tensors = [("from", (n + 1) * m), ("row", n), ("to", m * n)]
        .map(|(name, size)| (name.to_owned(), (0..size).map(|at| (at * 7) as u8).collect::<Vec<_>>()));
    let arguments = Arguments::default().set("m", 600).set("n", 7).set("ldfrom", 8).set("ldto", 600).clone();
    let expected: Vec<_> = (0..m * n).map(|at| (7 * (at % m * 8 + at / m) + 7 * (at / m) + at % m) as u8).collect();
    assert_eq!(run("gfx908", &command, &Tuning::default(), arguments, &tensors).unwrap()[2], expected);
}

#[test]
fn a_tensor_without_axes_is_one_number_in_memory() {
    let mut command = Command::new("affine");
    let n = command.axis("n");
    let [a, b, c] = [("a", Float), ("b", Half), ("c", Double)].map(|(name, own)| command.tensor(name, own, &[]));
    let x = command.tensor("x", Float, &[n]);
    let value = command.load(a) * command.load(x) + command.load(b) - command.load(c);
    command.store(x, value);
    let bytes = [
        3_f32.to_le_bytes().into(),
        f16::ONE.to_le_bytes().into(),
        0.5_f64.to_le_bytes().into(),
        [1.0, 2.0].map(f32::to_le_bytes).concat(),
    ];
    let tensors: Vec<_> = ["a", "b", "c", "x"].map(str::to_owned).into_iter().zip(bytes).collect();
    for target in TARGETS {
        let got =
            run(target, &command, &Tuning::default(), Arguments::default().set("n", 2).clone(), &tensors).unwrap();
        assert_eq!(got[3], [3.5, 6.5].map(f32::to_le_bytes).concat());
    }
}

#[test]
fn each_kind_of_assertion_does_its_job() {
    let mut command = Command::new("root");
    let n = command.axis("n");
    let x = command.tensor("x", Float, &[n]);
    let value = command.load(x);
    command.assert(value.greater_than(0.0_f32), "x is positive");
    command.store(x, value.sqrt());
    for target in TARGETS {
        let run = |kind, last: f32| {
            let mut tuning = Tuning::default();
            tuning.assertions = kind;
            run(
                target,
                &command,
                &tuning,
                Arguments::default().set("n", 3).clone(),
                &[("x".to_owned(), [4.0, 9.0, last].map(f32::to_le_bytes).concat())],
            )
        };
        AssertOpKind::ALL
            .iter()
            .for_each(|&kind| assert_eq!(run(kind, 1.0).unwrap()[0], [2.0, 3.0, 1.0].map(f32::to_le_bytes).concat()));
        assert!(run(AssertOpKind::NoOp, 0.0).is_ok());
        assert!(matches!(run(AssertOpKind::STrap, 0.0), Err(RunError::Stop(Stop::Trap(_)))));
        let violation = run(AssertOpKind::MemoryViolation, 0.0).unwrap_err().to_string();
        assert!(violation.contains("0x0") || violation.contains("null"), "{violation}");
    }
}
