//! Telling a caller how far decoding has got.

/// The caller hears about every so many bytes.
const STEP: usize = 1 << 20;

/// Turns the positions that [`Sink::progress`](super::Sink::progress) gets into further numbers of bytes that are done.
pub struct Progress<'a> {
    tell: &'a dyn Fn(u64),
    told: usize,
}

impl<'a> Progress<'a> {
    /// At the start of a trace.
    pub fn new(tell: &'a dyn Fn(u64)) -> Self {
        Self { tell, told: 0 }
    }

    /// So many bytes have been read.
    pub fn reach(&mut self, bytes: usize) {
        if bytes - self.told >= STEP {
            self.finish(bytes);
        }
    }

    /// Tells what is left to tell of so many bytes.
    pub fn finish(&mut self, bytes: usize) {
        (self.tell)((bytes - self.told) as u64);
        self.told = bytes;
    }
}
