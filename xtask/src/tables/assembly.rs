//! Tests of the parser and the encoder against LLVM's assembler.

use fastrand::Rng;
use wavetank_isa::encoding::Words;
use wavetank_isa::parse::Encoder;
use wavetank_isa::{Processor, WaveSize};

use super::llvm::{self, Line, Llvm};
use super::sweep::sweep;
use super::text;

/// Calls `visit` with random instructions of every opcode, for each family and wave size.
fn each_sweep(usual_rounds: u32, mut visit: impl FnMut(Llvm, Processor, WaveSize, Vec<(Words, Line)>)) {
    let llvm = Llvm::load(llvm::LIBRARY.as_ref()).unwrap();
    let rounds = std::env::var("SWEEP_ROUNDS").map_or(usual_rounds, |rounds| rounds.parse().unwrap());
    for processor in Processor::namesakes() {
        for &wave_size in processor.capabilities().wave_sizes {
            let mut lines = Vec::new();
            sweep(llvm, processor, wave_size, rounds, |words, line| lines.push((*words, line))).unwrap();
            visit(llvm, processor, wave_size, lines);
        }
    }
}

/// The bytes may differ only where LLVM's are wrong: where its disassembler does not turn them back into the same text.
#[test]
#[ignore = "needs LLVM 22"]
fn every_opcode_assembles_as_llvm_assembles_it() {
    let (mut compared, mut raw, mut excused, mut wrong) = (0, 0, 0, 0);
    each_sweep(2, |llvm, processor, wave_size, lines| {
        let disassembler = llvm.disassembler(processor, wave_size).unwrap();
        let prints_as = |words: &[u32], text: &str| {
            let padded = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
            disassembler.line(&padded).is_some_and(|line| line.text == text)
        };
        let verdicts = llvm::assemble(processor, wave_size, lines.iter().map(|(_, line)| line.text.as_str())).unwrap();
        for ((words, Line { text, size }), verdict) in lines.iter().zip(verdicts) {
            let Ok(theirs) = verdict else { continue };
            compared += 1;
            match Encoder::new(processor, wave_size).encode(text) {
                Ok(ours) if ours.words() == theirs.words => raw += usize::from(ours.words() == &words[..size / 4]),
                Ok(ours) if ours.to_string() == *text && !prints_as(&theirs.words, text) => excused += 1,
                Err(_) if !prints_as(&theirs.words, text) => excused += 1,
                // LLVM picks the long dual format, which lacks this opcode's literal.
                Ok(ours) if text.contains("dot2acc_f32_bf16") && ours.words() == &words[..size / 4] => excused += 1,
                ours => {
                    println!("{processor} {wave_size:?} {text}\t{:08x?}\t{ours:?}", theirs.words);
                    wrong += 1;
                }
            }
        }
    });
    println!("{compared} lines compared; {raw} give back the words that they were decoded from; {excused} differ");
    assert!(compared > 40_000 && excused < compared / 500);
    assert_eq!(wrong, 0);
}

/// Operands of every kind, and numbers at the edges of what is inline and of what fits.
const OPERANDS: &str = "v1 v2 v[2:3] v200 a2 s1 s2 s[2:3] m0 vcc vcc_lo exec 0 1 -1 -16 -17 64 65 0.5 -4.0 1.5 0.1 -0.0 \
    1e3 0.15915494 0x1234 0xfffffff0 0x80000000 0x3c00 0x3f80 0x3f800000 0x3ff00000 0x3ff0000000000000 -v2 |v2| -|s2| 2*3+1";

/// A line without its suffix, and with one operand replaced.
fn respell(rng: &mut Rng, line: &str) -> Option<String> {
    let mut words: Vec<_> = line.split(' ').map(str::to_owned).collect();
    words[0] = text::split_suffix(&words[0]).0.to_owned();
    let last = words.iter().rposition(|word| word.ends_with(','))? + 1;
    let word = words.get_mut(rng.usize(1..=last)).filter(|word| !word.contains("::") && !word.starts_with("v_"))?;
    let operand = rng.choice(OPERANDS.split_whitespace().collect::<Vec<_>>())?;
    *word = format!("{operand}{}", if word.ends_with(',') { "," } else { "" });
    Some(words.join(" "))
}

#[test]
#[ignore = "needs LLVM 22"]
fn lines_as_people_write_them_are_taken_and_refused_as_llvm_does() {
    let mut rng = Rng::with_seed(1);
    let (mut taken, mut different, mut refused, mut let_through) = (0, 0, 0, 0);
    each_sweep(1, |_, processor, wave_size, lines| {
        // Graphics are checked loosely, and a plain register may stand among halves.
        let lines = lines.iter().map(|(_, line)| &line.text);
        let lines = lines.filter(|text| ![".l", ".h", "image_", "attr", "("].iter().any(|part| text.contains(part)));
        let lines: Vec<_> = lines.filter_map(|text| respell(&mut rng, text)).collect();
        for (text, verdict) in
            lines.iter().zip(llvm::assemble(processor, wave_size, lines.iter().map(String::as_str)).unwrap())
        {
            let ours = Encoder::new(processor, wave_size).encode(text);
            let (total, disagreeing) =
                if verdict.is_ok() { (&mut taken, &mut different) } else { (&mut refused, &mut let_through) };
            *total += 1;
            if ours.as_ref().map(|ours| ours.words()).ok() != verdict.as_ref().map(|theirs| &theirs.words[..]).ok() {
                println!("{processor} {wave_size:?} {text}\t{:08x?}\t{ours:?}", verdict.map(|theirs| theirs.words));
                *disagreeing += 1;
            }
        }
    });
    println!("LLVM takes {taken}, of which {different} differ, and refuses {refused}, of which {let_through} pass");
    assert!(taken > 3000 && different < taken / 200 && refused > 3000 && let_through < refused / 200);
}
