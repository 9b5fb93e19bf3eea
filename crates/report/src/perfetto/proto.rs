//! The part of Perfetto's protocol that tracks, slices and counters need. Its numbers are `perfetto_trace.proto`'s.

use std::io::{self, Write};

use crate::varint;

mod packet {
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const TRACK_DESCRIPTOR: u64 = 60;
}

mod descriptor {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PARENT: u64 = 5;
    pub const COUNTER: u64 = 8;
    pub const CHILD_ORDERING: u64 = 11;
    pub const RANK: u64 = 12;
    /// The value of `CHILD_ORDERING` that sorts by `RANK`.
    pub const EXPLICIT: u64 = 3;
}

mod event {
    pub const ANNOTATION: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const TRACK: u64 = 11;
    pub const CATEGORY: u64 = 22;
    pub const NAME: u64 = 23;
    pub const COUNTER_VALUE: u64 = 30;
}

mod annotation {
    pub const INT_VALUE: u64 = 4;
    pub const NAME: u64 = 10;
}

/// The only field of `Trace`.
const PACKET: u64 = 1;

#[derive(Clone, Copy)]
enum Type {
    SliceBegin = 1,
    SliceEnd = 2,
    Instant = 3,
    Counter = 4,
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(mut self, field: u64, value: u64) -> Self {
        varint::push(&mut self.0, field << 3);
        varint::push(&mut self.0, value);
        self
    }

    fn bytes(mut self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        varint::push(&mut self.0, field << 3 | 2);
        varint::push(&mut self.0, bytes.as_ref().len() as u64);
        self.0.extend_from_slice(bytes.as_ref());
        self
    }
}

/// The id of a track.
pub(super) type Track = u64;

/// What a slice or an instant says.
pub(super) struct Label<'a> {
    pub category: &'static str,
    pub name: &'a str,
    pub figures: &'a [(&'static str, i64)],
}

pub(super) struct Writer<W> {
    out: W,
    tracks: Track,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self { out, tracks: 0 }
    }

    /// Adds a track. Perfetto sorts it among its siblings by `rank`.
    pub fn track(&mut self, parent: Option<Track>, name: &str, rank: u32, is_counter: bool) -> io::Result<Track> {
        self.tracks += 1;
        let mut track = Message::default().number(descriptor::UUID, self.tracks).bytes(descriptor::NAME, name);
        track = track.number(descriptor::RANK, rank.into());
        if let Some(parent) = parent {
            track = track.number(descriptor::PARENT, parent);
        }
        track = if is_counter {
            track.bytes(descriptor::COUNTER, [])
        } else {
            track.number(descriptor::CHILD_ORDERING, descriptor::EXPLICIT)
        };
        self.packet(Message::default().bytes(packet::TRACK_DESCRIPTOR, track.0))?;
        Ok(self.tracks)
    }

    pub fn begin(&mut self, track: Track, time: u64, label: &Label<'_>) -> io::Result<()> {
        self.event(track, time, Type::SliceBegin, labelled(label))
    }

    pub fn end(&mut self, track: Track, time: u64) -> io::Result<()> {
        self.event(track, time, Type::SliceEnd, Message::default())
    }

    pub fn instant(&mut self, track: Track, time: u64, label: &Label<'_>) -> io::Result<()> {
        self.event(track, time, Type::Instant, labelled(label))
    }

    pub fn count(&mut self, track: Track, time: u64, value: u64) -> io::Result<()> {
        self.event(track, time, Type::Counter, Message::default().number(event::COUNTER_VALUE, value))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn event(&mut self, track: Track, time: u64, kind: Type, event: Message) -> io::Result<()> {
        let event = event.number(event::TYPE, kind as u64).number(event::TRACK, track);
        self.packet(Message::default().number(packet::TIMESTAMP, time).bytes(packet::TRACK_EVENT, event.0))
    }

    fn packet(&mut self, packet: Message) -> io::Result<()> {
        self.out.write_all(&Message::default().bytes(PACKET, packet.number(packet::SEQUENCE, 1).0).0)
    }
}

fn labelled(label: &Label<'_>) -> Message {
    let named = Message::default().bytes(event::CATEGORY, label.category).bytes(event::NAME, label.name);
    label.figures.iter().fold(named, |event, &(name, value)| {
        let figure = Message::default().bytes(annotation::NAME, name).number(annotation::INT_VALUE, value as u64);
        event.bytes(event::ANNOTATION, figure.0)
    })
}
