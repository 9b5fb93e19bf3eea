//! Waits and wait states. The kernel is encoded without them, and gets those that `flow` then finds missing.

use wavetank_flow::{Code, Graph};
use wavetank_isa::hazard::Filler;
use wavetank_isa::parse::Encoder;
use wavetank_isa::wait::{Counter, Stream, Wait};
use wavetank_isa::{Decoder, Instruction};

use super::listing::{Line, Listing, wait_lines};
use super::streams::issue_cycles;
use crate::Error;
use crate::error::{Result, require};
use crate::target::Gpu;

/// After so many cycles, an LDS access is taken to be done, so that waiting for it early costs nothing.
const SETTLED: u32 = 96;

impl Listing {
    pub(crate) fn mend(&mut self, gpu: &Gpu) -> Result<()> {
        let (instructions, addresses, bytes) = self.encode(gpu)?;
        let decoder = Decoder::new(gpu.processor, gpu.wave_size);
        let graph = Graph::new(&Code { decoder, address: 0, bytes: &bytes, function_ends: &[] }, &[0]);
        let line_at = |address: u64| addresses.partition_point(|&start| start < address);

        let mut waits = vec![(Wait::default(), 0); self.lines.len()];
        for missing in graph.waits().missing {
            let (wait, cause) = &mut waits[line_at(missing.used_at)];
            *wait =
                missing.needed.thresholds().fold(*wait, |wait, (counter, threshold)| wait.until(counter, threshold));
            *cause = line_at(missing.issued_at);
        }
        self.merge_waits(&instructions, &mut waits, Counter::lds(gpu.generation()));
        let mut hazards = graph.hazards().into_iter().peekable();

        let mut lines = Vec::with_capacity(self.lines.len() * 9 / 8);
        for (number, (line, (wait, cause))) in self.lines.iter().zip(&waits).enumerate() {
            let added = |text, note: String| Line { text, note: note.into(), added: true, ..line.clone() };
            let start = lines.len();
            if *wait != Wait::default() {
                let texts = wait_lines(gpu.generation(), wait).into_iter();
                lines.extend(texts.map(|text| added(text, format!("for {}", self.lines[*cause].note))));
            }
            while let Some(mut hazard) = hazards.next_if(|hazard| hazard.then == addresses[number]) {
                if hazard.hazard.rule.filler == Filler::Any {
                    hazard.found +=
                        lines[start..].iter().take_while(|line| line.text.starts_with("s_wait")).count() as u8;
                }
                lines.extend(hazard.mend().into_iter().map(|text| added(text, hazard.hazard.rule.summary.to_owned())));
            }
            lines.push(line.clone());
        }
        self.lines = lines;
        Ok(())
    }

    /// Each line's instruction and address, and all the bytes.
    fn encode(&self, gpu: &Gpu) -> Result<(Vec<Instruction>, Vec<u64>, Vec<u8>)> {
        let encoder = Encoder::new(gpu.processor, gpu.wave_size);
        let (mut instructions, mut addresses, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        let target = |line| self.instruction(line).and_then(|own| Some((own.mnemonic, own.target()?)));
        for line in &self.lines {
            let encoded = match target(line) {
                Some((branch, _)) => encoder.encode(&format!("{branch} 0")),
                None => encoder.encode(&line.text),
            };
            let encoded = encoded.map_err(|error| Error::Assembler(format!("`{}`: {error}", line.text)))?;
            addresses.push(bytes.len() as u64);
            bytes.extend(encoded.words().iter().flat_map(|word| word.to_le_bytes()));
            instructions.push(encoded);
        }
        for (line, &address) in self.lines.iter().zip(&addresses) {
            let Some((_, block)) = target(line) else { continue };
            let to = addresses[self.lines.partition_point(|line| line.block < block)];
            let words = (to as i64 - address as i64) / 4 - 1;
            // The waits that are still to come need room too.
            require!(
                words.abs() < 26_000,
                Limit,
                "a branch spans {} bytes of code, and the limit is 104000",
                4 * words.abs()
            );
            bytes[address as usize..][..2].copy_from_slice(&(words as i16).to_le_bytes());
        }
        Ok((instructions, addresses, bytes))
    }

    /// Folds a wait for LDS into the one before it, if what it waits for has settled by then.
    fn merge_waits(&self, instructions: &[Instruction], waits: &mut [(Wait, usize)], counter: Counter) {
        // The block's LDS accesses by their cycle; and its last wait's line, cycle and count of those.
        let (mut accesses, mut open, mut clock): (Vec<u32>, Option<(usize, u32, usize)>, _) = (Vec::new(), None, 0);
        for (number, line) in self.lines.iter().enumerate() {
            if number > 0 && self.lines[number - 1].block != line.block {
                (accesses, open) = (Vec::new(), None);
            }
            if let Some(threshold) = waits[number].0.threshold(counter) {
                let earlier = open.and_then(|(earlier, cycle, issued)| {
                    let threshold = usize::from(threshold).checked_sub(accesses.len() - issued)?;
                    let awaited = issued.checked_sub(threshold + 1).map(|index| accesses[index]);
                    awaited.is_none_or(|start| start + SETTLED <= cycle).then_some((earlier, threshold as u8))
                });
                if let Some((earlier, threshold)) = earlier {
                    waits[earlier].0 = waits[earlier].0.until(counter, threshold);
                    let others = waits[number].0.thresholds().filter(|other| other.0 != counter);
                    waits[number].0 =
                        others.fold(Wait::default(), |wait, (other, threshold)| wait.until(other, threshold));
                } else {
                    open = Some((number, clock, accesses.len()));
                }
            }
            match instructions[number].counts().find(|count| count.counter == counter) {
                Some(count) if count.stream == Some(Stream::Lds) => accesses.push(clock),
                Some(_) => open = None,
                None => {}
            }
            clock += self.instruction(line).map_or(0, issue_cycles);
        }
    }
}
