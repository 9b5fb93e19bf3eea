//! The host's side of the device library's hostcall protocol.
//!
//! A wave pops a packet from the free stack, fills in a request for each active lane, pushes it on the ready stack,
//! rings the doorbell, and polls until the host clears the packet's ready flag. The doorbell has a mailbox, which makes
//! the wave send an interrupt, so the host serves it there and then, with no thread of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};

use crate::Error;
use crate::memory::{Allocator, Words};

// Everything is in one allocation. These count its 64-bit words.
const HEADERS_POINTER: usize = 0;
const PAYLOADS_POINTER: usize = 1;
const DOORBELL_POINTER: usize = 2;
const FREE_STACK: usize = 3;
const READY_STACK: usize = 4;
const INDEX_MASK: usize = 5;
/// An `amd_signal_t`: its kind, its value, a pointer to its mailbox, and its event id.
const DOORBELL: usize = 8;
const MAILBOX: usize = 16;
/// For each packet: the next in its stack, its active lanes, and its service with its control flags above.
const HEADERS: usize = 24;
const HEADER_WORDS: usize = 3;
/// For each packet, a slot for each of 64 lanes.
const SLOT_WORDS: usize = 8;
const PAYLOAD_WORDS: usize = 64 * SLOT_WORDS;

const READY_FLAG: u64 = 1 << 32;
const SIGNAL_KIND_USER: u64 = 1;

pub struct Hostcall {
    words: Words,
    /// A power of two.
    packets: usize,
}

impl Hostcall {
    /// Makes at least one packet for each wave: the device never checks whether the free stack is empty.
    pub fn new(allocator: &Arc<Allocator>, waves: usize) -> Result<Self, Error> {
        let packets = waves.next_power_of_two();
        let words = Words::new(allocator, HEADERS + packets * (HEADER_WORDS + PAYLOAD_WORDS))?;
        let hostcall = Self { words, packets };
        let words = &hostcall.words;
        // A link is a packet's index, with a tag in the bits above it. 0 ends a stack, so packet 0 starts with a tag.
        let links = (1..packets).map(|packet| (HEADERS + (packet - 1) * HEADER_WORDS, packet as u64));
        let fields = [
            (HEADERS_POINTER, words.address(HEADERS)),
            (PAYLOADS_POINTER, words.address(hostcall.payload(0))),
            (DOORBELL_POINTER, words.address(DOORBELL)),
            (FREE_STACK, packets as u64),
            (INDEX_MASK, packets as u64 - 1),
            (DOORBELL, SIGNAL_KIND_USER),
            (DOORBELL + 2, words.address(MAILBOX)),
            (DOORBELL + 3, 1),
        ];
        links.chain(fields).for_each(|(index, value)| words[index].store(value, Relaxed));
        Ok(hostcall)
    }

    pub fn address(&self) -> u64 {
        self.words.address(0)
    }

    fn payload(&self, packet: usize) -> usize {
        HEADERS + self.packets * HEADER_WORDS + packet * PAYLOAD_WORDS
    }

    /// Answers each ready request with `service`, which takes the service's number and gives the reply's first word.
    pub fn serve(&self, mut service: impl FnMut(u32, &[u64; SLOT_WORDS]) -> u64) {
        let mut link = self.words[READY_STACK].swap(0, AcqRel);
        // The count bounds a stack that a wild store has turned into a ring.
        for _ in 0..self.packets {
            if link == 0 {
                break;
            }
            let packet = link as usize & (self.packets - 1);
            let header = &self.words[HEADERS + packet * HEADER_WORDS..];
            let [next, active, control] = std::array::from_fn(|field| header[field].load(Relaxed));
            for lane in (0..64).filter(|lane| active >> lane & 1 != 0) {
                let slot = &self.words[self.payload(packet) + lane * SLOT_WORDS..];
                let request = std::array::from_fn(|word| slot[word].load(Relaxed));
                slot[0].store(service(control as u32, &request), Relaxed);
            }
            header[2].store(control & !READY_FLAG, Release);
            link = next;
        }
    }
}
