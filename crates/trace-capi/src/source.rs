//! Where stitching gets its instructions: from the client's text, or from the code objects of a handle.

use std::collections::BTreeMap;
use std::ops::Range;

use wavetank_object::CodeObject;
use wavetank_trace::Generation;
use wavetank_trace::stitch::{CodeSource, Line};
use wavetank_trace::wave::Pc;

use crate::abi::{Callback, IsaCallback, Status};

/// The room for an instruction's text, until the client asks for more.
const FIRST_ROOM: usize = 64;
const MOST_ROOM: u64 = 1 << 20;

/// The client's own disassembly.
pub struct ClientText {
    callback: Callback<IsaCallback>,
    text: Vec<u8>,
}

impl ClientText {
    pub fn new(callback: Callback<IsaCallback>) -> Self {
        Self { callback, text: vec![0; FIRST_ROOM] }
    }

    /// The status, the instruction's size, and the length of its text.
    fn ask(&mut self, pc: Pc) -> (Status, u64, u64) {
        // A client that reports success and writes nothing, as Python's do on an exception, must not repeat a line.
        self.text.fill(0);
        let (mut size, mut length) = (0, self.text.len() as u64);
        let Callback { function, userdata } = self.callback;
        // SAFETY: the client gave this function and its userdata to be called so, and `length` is the room in `text`.
        let status = unsafe { function(self.text.as_mut_ptr().cast(), &mut size, &mut length, pc.into(), userdata) };
        (status, size, length)
    }
}

impl CodeSource for ClientText {
    fn line(&mut self, generation: Generation, pc: Pc) -> Option<Line> {
        let (mut status, mut size, mut length) = self.ask(pc);
        if status == Status::OUT_OF_RESOURCES && length <= MOST_ROOM {
            self.text.resize(self.text.len().max(length as usize), 0);
            (status, size, length) = self.ask(pc);
        }
        status.result().ok()?;
        let text = self.text.get(..length as usize).unwrap_or(&self.text).split(|&byte| byte == 0).next()?;
        Line::from_text(generation, pc, String::from_utf8_lossy(text).trim(), size)
    }
}

/// Code objects by id, each with the GPU addresses that it spans.
#[derive(Default)]
pub struct LoadedCode(pub BTreeMap<u64, (Range<u64>, CodeObject)>);

impl CodeSource for &LoadedCode {
    fn line(&mut self, generation: Generation, pc: Pc) -> Option<Line> {
        if let Some((_, object)) = self.0.get(&pc.code_object) {
            return Line::decode(generation, pc, object, pc.address);
        }
        // With no marker in the trace, a program counter is the GPU's address. Of objects that overlap, the highest id
        // was loaded last.
        let (span, object) =
            self.0.values().rev().find(|(span, _)| pc.code_object == 0 && span.contains(&pc.address))?;
        Line::decode(generation, pc, object, pc.address - span.start)
    }
}
