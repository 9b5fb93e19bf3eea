//! The Perfetto export, read back as Perfetto would: events sorted by time, and slices nested on each track.

use std::collections::HashMap;
use std::path::Path;

use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::{Generation, Header};

use crate::made_up::{MadeUp, marked, usual};

/// The fields of a message. Each has a number, or else bytes.
struct Message<'a>(Vec<(u64, u64, &'a [u8])>);

impl<'a> Message<'a> {
    fn parse(mut bytes: &'a [u8]) -> Self {
        fn varint(bytes: &mut &[u8]) -> u64 {
            let length = bytes.iter().position(|&byte| byte < 128).unwrap() + 1;
            bytes.split_off(..length).unwrap().iter().rev().fold(0, |sum, &byte| sum << 7 | u64::from(byte & 127))
        }
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (key, value) = (varint(&mut bytes), varint(&mut bytes));
            fields.push((key >> 3, value, bytes.split_off(..if key & 7 == 2 { value as usize } else { 0 }).unwrap()));
        }
        Self(fields)
    }

    fn number(&self, field: u64) -> u64 {
        self.0.iter().find(|of| of.0 == field).map_or(0, |of| of.1)
    }

    fn text(&self, field: u64) -> String {
        self.0.iter().find(|of| of.0 == field).map_or("", |of| str::from_utf8(of.2).unwrap()).to_owned()
    }

    fn messages(&self, field: u64) -> impl Iterator<Item = Message<'a>> {
        self.0.iter().filter(move |of| of.0 == field).map(|of| Self::parse(of.2))
    }
}

/// A slice, an instant, or the value of a counter.
#[derive(Debug)]
pub struct Event {
    pub track: String,
    pub category: String,
    pub name: String,
    pub depth: usize,
    pub length: u64,
    pub figures: HashMap<String, i64>,
}

pub fn export(path: &Path, counters: &[String]) -> Vec<Event> {
    let mut bytes = Vec::new();
    wavetank_report::perfetto::write(&crate::open(path), &mut bytes, counters, &|_| {}).unwrap();
    let mut packets: Vec<_> = Message::parse(&bytes).messages(1).collect();
    packets.sort_by_key(|packet| packet.number(8));
    let (mut tracks, mut events) = (HashMap::<u64, (String, Vec<(usize, u64)>)>::new(), Vec::<Event>::new());
    for packet in packets {
        for track in packet.messages(60) {
            let parent = tracks.get(&track.number(5)).map_or(String::new(), |parent| format!("{}/", parent.0));
            assert!(tracks.insert(track.number(1), (parent + &track.text(2), Vec::new())).is_none());
        }
        for event in packet.messages(11) {
            let (track, open) = tracks.get_mut(&event.number(11)).unwrap();
            if event.number(9) == 2 {
                let (slice, begin) = open.pop().unwrap();
                events[slice].length = packet.number(8) - begin;
                continue;
            }
            let figures = event.messages(4).map(|figure| (figure.text(10), figure.number(4) as i64)).collect();
            let (category, name, length) = (event.text(22), event.text(23), event.number(30));
            events.push(Event { track: track.clone(), category, name, depth: open.len(), length, figures });
            open.extend((event.number(9) == 1).then_some((events.len() - 1, packet.number(8))));
        }
    }
    assert!(tracks.values().all(|(_, open)| open.is_empty()));
    events
}

#[test]
#[ignore = "needs LLVM"]
fn dispatches_waves_waits_and_markers_are_slices() {
    let events = export(MadeUp::assemble(&marked("outer")).record(usual), &[]);
    let on = |track: &str| -> Vec<_> {
        let own = events.iter().filter(|event| event.track == format!("Shader engine 0/{track}"));
        own.map(|event| (event.name.as_str(), event.depth, event.length)).collect()
    };
    assert_eq!(on("sum"), [("sum", 0, 2 * 4416 + 4)]);
    assert_eq!(
        on("CU 0/SIMD 0 slot 1")[..4],
        [("sum", 0, 4416), ("outer", 1, 4412), ("fetch", 2, 412), ("tick", 2, 0)]
    );
    assert_eq!(on("Traced waves/SIMD 0 slot 0")[..2], [("sum", 0, 4416), ("s_waitcnt vmcnt(0) lgkmcnt(0)", 1, 300)]);
    assert_eq!(on("Resident waves").iter().map(|value| value.2).collect::<Vec<_>>(), [1, 0, 1, 0]);
}

#[test]
fn counters_take_the_names_that_are_given() {
    let mut writer = TokenWriter::new(Header::new(Generation::Gfx9));
    for (time, value) in [(100, 7), (164, 7), (228, 9)] {
        writer.write(time, Kind::Perf, &[(Field::Cu, 2), (Field::Counter1, value)]).unwrap();
    }
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("a.att"), writer.finish()).unwrap();
    let events = export(folder.path(), &["SQ_WAVES".into(), "SQ_INSTS_LDS".into()]);
    let values =
        events.iter().filter(|event| event.track == "Shader engine 0/CU 2/SQ_INSTS_LDS").map(|event| event.length);
    assert_eq!(values.take(2).collect::<Vec<_>>(), [7, 9]);
    assert!(events.iter().any(|event| event.track.ends_with("/counter_3")));
}
