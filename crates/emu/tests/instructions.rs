//! Runs the assembly in `instructions/`, whose comments say what the manuals expect, on each engine and back end.
//!
//! - `; on gfx942 gfx1100 gfx1201/64` begins a case, which runs as one full wave. `v0` holds each lane's number.
//! - `; expect v1 = 0x10` checks every lane of a register, at that point.
//! - `; expect v1[0 17] = 3 1.5` checks some lanes. A number with a point is a single.
//! - `; expect fault: TEXT` says that the case ends with a fault whose message holds that text.
#![cfg(test)]

mod support;

use support::{Loaded, assemble};
use wavetank_emu::{Backend, Control, Engine};
use wavetank_isa::{Processor, WaveSize};

/// The first half of the buffer is the case's own.
const DUMPS: usize = 32768;

#[derive(Default)]
struct Case {
    place: String,
    body: String,
    /// The line, and the value of each lane that it names.
    expected: Vec<(String, Vec<(usize, u32)>)>,
    fault: Option<String>,
}

fn number(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i32>().unwrap() as u32,
    }
}

fn cases(target: &str, lanes: usize) -> Vec<Case> {
    let exec = if lanes == 64 { ["b64", "exec", "s[96:97]"] } else { ["b32", "exec_lo", "s96"] };
    let [width, exec, saved] = exec;
    let mut cases: Vec<Case> = Vec::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/instructions")).unwrap() {
        let (file, mut wanted) = (file.unwrap(), false);
        for (index, line) in std::fs::read_to_string(file.path()).unwrap().lines().enumerate() {
            let place = format!("{}:{}: {}", file.file_name().display(), index + 1, line.trim());
            if let Some(targets) = line.strip_prefix("; on ") {
                wanted = targets.split(' ').any(|name| name == target);
                let body = format!("v_lshl_add_u32 v255, v0, 2, 0\nv_xor_b32 v255, {DUMPS}, v255\n");
                cases.extend(wanted.then(|| Case { place: place.clone(), body, ..Case::default() }));
            }
            let Some(case) = cases.last_mut().filter(|_| wanted) else { continue };
            case.body += &format!("{line}\n");
            let Some((_, expectation)) = line.split_once("; expect ") else { continue };
            if let Some(text) = expectation.strip_prefix("fault: ") {
                case.fault = Some(text.into());
                continue;
            }
            let (register, values) = expectation.split_once(" = ").unwrap();
            let (register, expected) = match register.trim_end_matches(']').split_once('[') {
                Some((register, lanes)) => {
                    assert_eq!(lanes.split(' ').count(), values.split(' ').count(), "{place}");
                    (
                        register,
                        lanes.split(' ').map(|lane| lane.parse().unwrap()).zip(values.split(' ').map(number)).collect(),
                    )
                }
                None => (register, (0..lanes).map(|lane| (lane, number(values))).collect()),
            };
            let register = register.replace("exec_lo", "s96").replace("exec_hi", "s97");
            case.body += &format!(
                "s_mov_{width} {saved}, {exec}\ns_mov_{width} {exec}, -1\nv_mov_b32 v254, {register}
                global_store_dword v255, v254, s[92:93]\nv_lshl_add_u32 v255, 1, 8, v255\ns_mov_{width} {exec}, {saved}\n"
            );
            case.expected.push((place, expected));
        }
    }
    cases
}

fn run(target: &str, wave_size: WaveSize) {
    let processor = Processor::from_name(target.trim_end_matches("/64")).unwrap();
    let cases = cases(target, wave_size.lanes() as usize);
    assert!(!cases.is_empty());
    let code = assemble(processor, wave_size, &cases.iter().map(|case| case.body.clone()).collect::<Vec<_>>());
    let mut wrong = Vec::new();
    let backends = Backend::ALL.into_iter().filter(|backend| backend.is_available());
    for (backend, engine) in backends.flat_map(|backend| [(backend, Engine::Interpreter), (backend, Engine::Jit)]) {
        let loaded = Loaded::new(&code, backend, engine, 1);
        for (index, case) in cases.iter().enumerate() {
            let packet = loaded.packet(index, 1, wave_size.lanes() as u16);
            let stop = loaded.device.dispatch(&packet, &(), &Control::default()).err().map(|stop| stop.to_string());
            match (&stop, &case.fault) {
                (None, None) => {}
                (Some(stop), Some(text)) if stop.contains(text) => {}
                _ => wrong.push(format!("{backend}, {engine:?}: {}: ended with {stop:?}", case.place)),
            }
            for (dump, (place, expected)) in case.expected.iter().enumerate() {
                let got = |lane| loaded.dword(&packet, DUMPS / 4 + 64 * dump + lane);
                if let Some(&(lane, _)) = expected.iter().find(|&&(lane, value)| got(lane) != value) {
                    wrong.push(format!("{backend}, {engine:?}: {place}: lane {lane} has {:#x}", got(lane)));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

macro_rules! targets {
    ($($name:ident: $target:literal, $wave_size:ident;)*) => {$(
        #[test]
        #[ignore = "needs LLVM"]
        fn $name() {
            run($target, WaveSize::$wave_size);
        }
    )*};
}

targets! {
    gfx908: "gfx908", Wave64;
    gfx942: "gfx942", Wave64;
    gfx950: "gfx950", Wave64;
    gfx1012_wave64: "gfx1012/64", Wave64;
    gfx1030: "gfx1030", Wave32;
    gfx1100: "gfx1100", Wave32;
    gfx1100_wave64: "gfx1100/64", Wave64;
    gfx1201: "gfx1201", Wave32;
    gfx1201_wave64: "gfx1201/64", Wave64;
    gfx1250: "gfx1250", Wave32;
}
