//! Weakens the waits and `s_nop`s of correct kernels one at a time, and counts how many the analysis misses.
//!
//!     cargo run --release -p wavetank-check --example mutate -- STRIDE OBJECT...
//!
//! It takes every STRIDE-th mutant, and lists each survivor between its neighbours.

use std::collections::BTreeMap;
use std::error::Error;

use wavetank_check::Subject;
use wavetank_flow::{Code, Graph};
use wavetank_isa::Instruction;

/// How many missing waits and hazards there are.
fn mistakes(graph: &Graph) -> usize {
    graph.waits().missing.len() + graph.hazards().len()
}

/// The instruction with one threshold raised by one, or with one wait state fewer.
fn mutants(code: &Code<'_>, original: &Instruction) -> Vec<(&'static str, u32)> {
    let word = original.words()[0];
    if original.mnemonic() == "s_nop" {
        // `s_nop 0` cannot be weakened in place.
        return Vec::from_iter((word & 0xf > 0).then(|| ("s_nop", word - 1)));
    }
    let Some(wait) = original.wait() else { return Vec::new() };
    let raised = wait.thresholds().filter_map(|(counter, threshold)| {
        let raises_it = |word: &u32| {
            let Some(other) = code.decoder.decode(&word.to_le_bytes()).ok().and_then(|other| other.wait()) else {
                return false;
            };
            let expected = wait.thresholds().map(|old| if old.0 == counter { (counter, threshold + 1) } else { old });
            expected.eq(other.thresholds())
        };
        let word = (0..16).map(|bit| word.wrapping_add(1 << bit)).find(raises_it)?;
        Some((counter.name(code.decoder.processor().generation()), word))
    });
    raised.collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let stride: std::num::NonZeroUsize = arguments.next().ok_or("usage: mutate STRIDE OBJECT...")?.parse()?;
    let mut chosen = (0..stride.get()).cycle().map(|index| index == 0);
    let mut tally = BTreeMap::<_, (u32, u32)>::new();
    for path in arguments {
        for object in wavetank_object::code_objects(wavetank_object::read_file(&path)?, None)? {
            for subject in Subject::all(&object)?.iter().filter(|subject| subject.is_kernel()) {
                let (code, target) = (subject.code(), object.target().processor);
                let graph = Graph::new(&code, subject.entries());
                let (before, mut bytes) = (mistakes(&graph), code.bytes.to_vec());
                let listing = Vec::from_iter(BTreeMap::from_iter(graph.instructions()));
                for (index, &(address, original)) in listing.iter().enumerate() {
                    let place = usize::try_from(address - code.address)?;
                    for (kind, word) in mutants(&code, original).into_iter().filter(|_| chosen.next() == Some(true)) {
                        bytes[place..place + 4].copy_from_slice(&word.to_le_bytes());
                        let caught = mistakes(&Graph::new(&Code { bytes: &bytes, ..code }, subject.entries())) > before;
                        bytes[place..place + 4].copy_from_slice(&code.bytes[place..place + 4]);
                        let entry = tally.entry((target, kind)).or_default();
                        *entry = (entry.0 + u32::from(caught), entry.1 + 1);
                        if !caught {
                            let around = listing.iter().skip(index.saturating_sub(3)).take(7);
                            let around: Vec<_> = around.map(|(_, instruction)| instruction.to_string()).collect();
                            println!("survived: {target} {kind} at {address:#x}: {}", around.join("; "));
                        }
                    }
                }
            }
        }
    }
    tally.iter().for_each(|((target, kind), (caught, all))| println!("{target} {kind}: {caught} of {all} caught"));
    Ok(())
}
