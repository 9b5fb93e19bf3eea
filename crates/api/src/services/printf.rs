//! The two ways in which a kernel's `printf` reaches the host: by hostcall, and through a buffer.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wavetank_object::CodeObject;

use super::format::{render, take_string};
use crate::memory::{Allocator, Words};
use crate::{Channel, Error, Output};

/// Both forms start with flags, of which the lowest picks the stream.
fn channel(flags: u64) -> Channel {
    if flags & 1 == 0 { Channel::Stdout } else { Channel::Stderr }
}

const BEGIN: u64 = 1;
const END: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// The messages that work-items are sending by hostcall, seven words at a time.
#[derive(Default)]
pub struct Messages {
    unfinished: BTreeMap<u64, Vec<u8>>,
    begun: u64,
}

impl Messages {
    /// Takes one piece of a message. Replies with the descriptor for the next or, at the end, with `printf`'s result.
    pub fn receive(&mut self, request: &[u64; 8], output: &dyn Output) -> u64 {
        let [mut descriptor, data @ ..] = *request;
        if descriptor & BEGIN != 0 {
            self.begun += 1;
            descriptor = self.begun << ID_SHIFT | descriptor & !(!0 << ID_SHIFT | BEGIN);
        }
        let (id, length) = (descriptor >> ID_SHIFT, (descriptor >> LENGTH_SHIFT & 7) as usize);
        self.unfinished.entry(id).or_default().extend(data[..length].iter().flat_map(|word| word.to_le_bytes()));
        if descriptor & END == 0 {
            return descriptor;
        }
        let message = self.unfinished.remove(&id).unwrap_or_default();
        let Some((flags, mut rest)) = message.split_first_chunk() else { return 0 };
        let text = render(take_string(&mut rest), rest);
        output.write(channel(u64::from_le_bytes(*flags)), &text);
        text.len() as u64
    }

    pub fn any_begun(&self) -> bool {
        self.begun > 0
    }
}

/// The room for the records of one launch, as on ROCm. When it is full, `printf` prints nothing and returns -1.
const CAPACITY: usize = (4 << 20) - 8;
/// The first word holds the bytes used, and above them the bytes that there are.
const EMPTY: u64 = (CAPACITY as u64) << 32;
/// In a record's flags: a hash stands for the format, which is in the metadata. The record's size is in the bits above.
const CONSTANT_FORMAT: u32 = 2;

/// Where kernels that were compiled with `-mprintf-kind=buffered` leave their messages.
pub struct PrintfBuffer(Words);

impl PrintfBuffer {
    pub fn new(allocator: &Arc<Allocator>) -> Result<Self, Error> {
        let words = Words::new(allocator, 1 + CAPACITY / 8)?;
        words[0].store(EMPTY, Relaxed);
        Ok(Self(words))
    }

    pub fn address(&self) -> u64 {
        self.0.address(0)
    }

    /// Prints and removes the records. Tells whether there were any.
    pub fn drain(&self, object: &CodeObject, output: &dyn Output) -> bool {
        let used = (self.0[0].swap(EMPTY, Relaxed) as u32 as usize).min(CAPACITY);
        if used == 0 {
            return false;
        }
        let formats = object.metadata().map(|metadata| metadata.printf_formats()).ok();
        let formats: BTreeMap<_, _> = formats.into_iter().flatten().map(|format| (format.id, format.format)).collect();
        let words = self.0[1..][..used.div_ceil(8)].iter();
        let bytes: Vec<_> = words.flat_map(|word| word.swap(0, Relaxed).to_le_bytes()).collect();
        let mut rest = &bytes[..used];
        // A record that a stopped wave never wrote has size 0, and ends the walk.
        while let Some(flags) = rest.first_chunk().map(|flags| u32::from_le_bytes(*flags))
            && let Some(mut record) = rest.get(4..(flags >> 2) as usize)
        {
            rest = &rest[4 + record.len()..];
            let text = match record.split_first_chunk().filter(|_| flags & CONSTANT_FORMAT != 0) {
                Some((hash, arguments)) => {
                    render(formats.get(&u64::from_le_bytes(*hash)).map_or(&[], String::as_bytes), arguments)
                }
                None => render(take_string(&mut record), record),
            };
            output.write(channel(flags.into()), &text);
        }
        true
    }
}
