//! Runs the assembly files in `cases/`.
//!
//! Each `; case: NAME` starts a kernel for the targets of the last `; targets:` line. An instruction with findings lists
//! them after `; expect:`, apart by `|`. Any other must have none. Each mend that is offered is tried too.
#![allow(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use wavetank_flow::{Clash, Code, GapKind, Graph};
use wavetank_isa::{Decoder, Processor};

/// The machine code of some lines, and the address of each.
fn assemble(processor: Processor, lines: &[String]) -> (Vec<u8>, Vec<u64>) {
    let folder = tempfile::tempdir().unwrap();
    let mut text: String = lines.iter().enumerate().map(|(index, line)| format!(".Lline{index}:\n{line}\n")).collect();
    text.extend((0..lines.len()).map(|index| format!(".long .Lline{index} - .Lline0\n")));
    fs::write(folder.path().join("in.s"), text).unwrap();
    let run = |program, arguments: &str| {
        let output = Command::new(program).args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{processor}: {}", String::from_utf8_lossy(&output.stderr));
    };
    run("llvm-mc-22", &format!("-triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj in.s -o out.o"));
    run("llvm-objcopy-22", "-O binary -j .text out.o out.bin");
    let mut code = fs::read(folder.path().join("out.bin")).unwrap();
    let table = code.split_off(code.len() - 4 * lines.len());
    (code, table.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into()).collect())
}

struct Said {
    line: usize,
    text: String,
    mend: Vec<String>,
}

/// What the analyses say of the kernels that start at these lines.
fn analyse(processor: Processor, lines: &[String]) -> Vec<Said> {
    let (bytes, addresses) = assemble(processor, lines);
    let decoder = Decoder::new(processor, processor.default_wave_size());
    let code = Code { decoder, address: 0, bytes: &bytes, function_ends: &[] };
    let generation = processor.generation();
    let mut said = Vec::new();
    let mut say = |address, text, mend| {
        said.push(Said { line: addresses.partition_point(|&start| start <= address) - 1, text, mend });
    };
    for (_, &entry) in lines.iter().zip(&addresses).filter(|(line, _)| line.starts_with("; case:")) {
        let graph = Graph::new(&code, &[entry]);
        let waits = graph.waits();
        for missing in waits.missing {
            let what = match missing.clash {
                Clash::Read(registers) => format!("read {registers}"),
                Clash::Write(registers) => format!("write {registers}"),
                Clash::Barrier => "barrier".to_owned(),
            };
            let mend = missing.needed.assembly(generation);
            say(missing.used_at, format!("missing-wait {what}, needs {}", mend.join(", ")), mend);
        }
        for missing in graph.hazards() {
            let stalls = if missing.covered_by_stalls { " unless MFMAs stall" } else { "" };
            say(missing.then, format!("hazard, needs {}{stalls}", missing.mend().join(", ")), missing.mend());
        }
        for strong in waits.strong {
            let enough = strong.enough.map_or("nothing".to_owned(), |enough| enough.to_string());
            say(strong.address, format!("strong {}, needs {enough}", strong.counter.name(generation)), vec![]);
        }
        for gap in graph.gaps().iter().filter(|gap| gap.kind != GapKind::UnmodelledRules) {
            say(gap.address, format!("gap {}", format!("{:?}", gap.kind).split('(').next().unwrap()), vec![]);
        }
    }
    said
}

fn run(file: &str) {
    let mut kernels = BTreeMap::<Processor, Vec<String>>::new();
    let mut targets = Vec::new();
    for line in file.lines() {
        if let Some(list) = line.strip_prefix("; targets:") {
            targets = list.split_whitespace().map(|name| name.parse().unwrap()).collect();
        }
        for &target in &targets {
            let lines = kernels.entry(target).or_default();
            lines.extend(line.starts_with("; case:").then(|| "s_endpgm".to_owned()));
            lines.push(line.to_owned());
        }
    }
    assert!(!kernels.is_empty());
    let mut wrong = Vec::new();
    for (target, mut lines) in kernels {
        lines.push("s_endpgm".to_owned());
        let said = analyse(target, &lines);
        let (mut case, mut mended) = ("", Vec::new());
        for (index, line) in lines.iter().enumerate() {
            case = line.strip_prefix("; case: ").unwrap_or(case);
            let own = || said.iter().filter(|said| said.line == index);
            let found = own().map(|said| said.text.as_str()).collect::<Vec<_>>().join(" | ");
            if found != line.split_once("; expect: ").map_or("", |parts| parts.1) {
                wrong.push(format!("{target}, {case}: `{line}` gave `{found}`"));
            }
            mended.extend(own().flat_map(|said| said.mend.clone()).chain([line.clone()]));
        }
        let left = analyse(target, &mended).into_iter().filter(|said| !said.mend.is_empty());
        wrong.extend(left.map(|said| format!("{target}, after mending: `{}` gave `{}`", mended[said.line], said.text)));
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs LLVM"]
        fn $name() {
            run(include_str!(concat!("cases/", stringify!($name), ".s")));
        }
    )*};
}

files!(waits strong_waits hazards control_flow);

#[test]
fn any_bytes_are_analysed_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(4);
    for processor in Processor::all() {
        let decoder = Decoder::new(processor, processor.default_wave_size());
        let mut bytes = Vec::new();
        while bytes.len() < 4000 {
            let mut candidate = random.u128(..).to_le_bytes();
            if random.u8(..8) == 0 {
                // A short branch or a wait.
                candidate[..4].copy_from_slice(&[random.i8(-20..20) as u8, 0, 0x80 | random.u8(..0x28), 0xbf]);
                candidate[1] = (candidate[0] as i8 >> 7) as u8;
            }
            bytes.extend(decoder.decode(&candidate).map_or(&[][..], |instruction| &candidate[..instruction.size()]));
        }
        let address = u64::MAX - 3999;
        let entries: Vec<_> = (0..4000).step_by(100).map(|offset| address + offset).collect();
        let graph = Graph::new(&Code { decoder, address, bytes: &bytes, function_ends: &[] }, &entries);
        assert!(graph.instructions().count() > 100, "{processor}");
        assert!(graph.waits().missing.iter().all(|missing| missing.needed.thresholds().count() > 0));
        assert!(graph.hazards().iter().all(|missing| missing.lacking() > 0));
    }
}
