//! The records that belong to no wave: dispatches, events, occupancy, shader data, realtime and counters.

use wavetank_trace::Generation::{self, Gfx9, Gfx10, Gfx11, Gfx12, Mi400};
use wavetank_trace::Header;
use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::wave::{
    Category, Dispatch, EventKind, LoadedObject, Location, Occupancy, Options, OtherSimd, Pc, Queue, Records, register,
    userdata,
};

use crate::recorder::Recorder;
use crate::{bytes, decode, timeline};

fn blank(generation: Generation) -> Recorder {
    Recorder { writer: TokenWriter::new(Header::new(generation)), time: 0 }
}

fn userdata(recorder: &mut Recorder, words: impl IntoIterator<Item = u32>) {
    words.into_iter().for_each(|word| recorder.register(register::USERDATA_2, word.into()));
}

fn launch(recorder: &mut Recorder) {
    for (address, data) in [(0x0c, 0x1234_5678), (0x12, 0x4c07), (0x13, 0x18013), (0x07, 64), (0x08, 2), (0x09, 1)] {
        recorder.register(address, data);
    }
    match recorder.writer.generation() {
        Gfx9 => recorder.register(register::DISPATCH_INITIATOR, 1),
        _ => recorder.write(Kind::RegInit, &[(Field::Type, 2), (Field::Data, 1)]),
    }
}

fn finish(recorder: Recorder) -> Records {
    decode(&recorder.writer.finish())
}

#[test]
fn q6_a_launch_gives_a_dispatch() {
    for (generation, sizes) in [(Gfx9, (64, 16, 1536)), (Gfx12, (64, 128, 1536)), (Mi400, (128, 128, 3072))] {
        let mut recorder = blank(generation);
        launch(&mut recorder);
        let [Dispatch { entry_point, vgprs, sgprs, user_sgprs, lds_bytes, flags, workgroup_size, .. }] =
            finish(recorder).dispatches.try_into().unwrap();
        assert_eq!(entry_point, Pc { code_object: 0, address: 0x12_3456_7800 });
        assert_eq!(((vgprs, sgprs, lds_bytes), user_sgprs, flags, workgroup_size), (sizes, 9, 15, [64, 2, 1]));
    }
}

#[test]
fn q7_userdata_loads_and_unloads_code() {
    for generation in Generation::ALL {
        let mut recorder = blank(generation);
        userdata(&mut recorder, [0x434f_5200, 0x104, 0x400, 0x204, 0x3456_7780, 0x304, 0x12, 4, 0x1e]);
        launch(&mut recorder);
        userdata(&mut recorder, [4, 0x1d]);
        launch(&mut recorder);
        let records = finish(recorder);
        let events: Vec<_> = records.events.iter().map(|event| (event.kind, event.payload)).collect();
        assert_eq!(events, [(EventKind::CodeObjectLoad, 7), (EventKind::CodeObjectUnload, 7)]);
        let entries: Vec<_> = records.dispatches.iter().map(|dispatch| dispatch.entry_point).collect();
        assert_eq!(entries, [Pc { code_object: 7, address: 0x80 }, Pc { code_object: 0, address: 0x12_3456_7800 }]);
    }
}

#[test]
fn q8_a_wave_of_a_cluster() {
    let records = decode(&bytes("9162090000000000 d1003a bc8b621462 824206 415e0a"));
    let (location, queue) = (Location { cu: 130, simd: 3, slot: 5 }, Queue { me: 1, pipe: 2 });
    let start = Occupancy { time: 2, start: true, location, pc: Pc::UNKNOWN, queue, workgroup: Some(17), cluster: 7 };
    assert_eq!(records.occupancy, [start, Occupancy { time: 6, location, ..Occupancy::default() }]);
    let [wave] = records.waves.try_into().unwrap();
    assert_eq!((wave.queue, wave.entries.len(), timeline(&wave).as_str()), (queue, 0, "IDLE 4"));
}

#[test]
fn a_marker_that_comes_after_a_wave_began_still_places_it() {
    for generation in Generation::ALL {
        let mut recorder = blank(generation);
        launch(&mut recorder);
        recorder.start(0);
        // The second object takes the place of the first.
        let objects =
            [(1, 0x12_3456_7700), (2, 0x12_3456_7000)].map(|(id, address)| LoadedObject { id, address, size: 4096 });
        userdata(&mut recorder, [userdata::ENABLE].into_iter().chain(objects.into_iter().flat_map(userdata::load)));
        recorder.end(0);
        let records = finish(recorder);
        assert_eq!(
            [records.waves[0].anchors[0].pc, records.occupancy[0].pc],
            [Pc { code_object: 2, address: 0x800 }; 2]
        );
    }
}

#[test]
fn packet_loss_is_an_event_on_every_generation() {
    for (generation, event_time) in [(Gfx9, 100), (Gfx10, 100), (Gfx11, 200), (Gfx12, 200), (Mi400, 200)] {
        let mut writer = TokenWriter::new(Header::new(generation));
        writer.write_loss(100).unwrap();
        writer.write(200, Kind::WaveAlloc, &[]).unwrap();
        let (records, summary) = Records::decode(&writer.finish(), &Options::default()).unwrap();
        let events: Vec<_> = records.events.iter().map(|event| (event.kind, event.time)).collect();
        assert_eq!(
            (events, summary.losses, summary.first_loss),
            (vec![(EventKind::PacketLoss, event_time)], 1, Some(100))
        );
    }
}

#[test]
fn occupancy_is_mended_where_an_end_or_a_start_is_missing() {
    let mut recorder = blank(Gfx12);
    recorder.start(1);
    recorder.writer.write_loss(4).unwrap();
    recorder.start(1);
    recorder.end(2);
    let records: Vec<_> =
        finish(recorder).occupancy.iter().map(|record| (record.time, record.location.slot, record.start)).collect();
    assert_eq!(records, [(0, 2, true), (4, 1, true), (7, 1, false), (8, 1, true), (12, 2, false)]);
}

#[test]
fn realtime_bursts_are_averaged_from_gfx12_on() {
    for (generation, expected) in [(Gfx11, &[(10, 100), (10, 103), (50, 200)][..]), (Gfx12, &[(10, 101), (50, 200)])] {
        let mut writer = TokenWriter::new(Header::new(generation));
        for (time, value) in [(5, 0), (10, 100), (10, 103), (50, 200)] {
            writer.write_realtime(time, value).unwrap();
        }
        let samples: Vec<_> =
            decode(&writer.finish()).realtime.iter().map(|sample| (sample.time, sample.realtime)).collect();
        assert_eq!(samples, expected);
    }
}

#[test]
fn gfx9_realtime_carries_into_the_high_half() {
    let mut recorder = blank(Gfx9);
    userdata(&mut recorder, [userdata::ENABLE, 100_000 << 12 | 6]);
    for word in [5, 0xffff_fff0, 7, 0x10, 7, 0x20] {
        recorder.register(register::USERDATA_3, word);
    }
    let records = finish(recorder);
    assert_eq!(
        records.realtime.iter().map(|sample| sample.realtime).collect::<Vec<_>>(),
        [0x8_0000_0010, 0x8_0000_0020]
    );
    assert_eq!(records.realtime_frequency, Some(100_000_000));
}

#[test]
fn gfx9_counters_get_zeros_for_quiet_periods() {
    let mut recorder = blank(Gfx9);
    userdata(&mut recorder, [userdata::ENABLE, 64 << 12 | 0x106]);
    for time in [108, 172, 1008] {
        recorder.writer.write(time, Kind::Perf, &[(Field::Cu, 2), (Field::Counter1, 9)]).unwrap();
    }
    let samples: Vec<_> = finish(recorder).counters.iter().map(|sample| (sample.time, sample.counts[1])).collect();
    assert_eq!(samples, [(100, 9), (164, 9), (1000, 0), (1000, 9), (1064, 0)]);
}

#[test]
fn all_records_can_come_with_waves_in_parts() {
    let mut recorder = blank(Generation::Gfx11);
    recorder.start(0);
    for code in [0, 0, 80, 0] {
        recorder.inst(0, code);
    }
    recorder.end(0);
    let trace = recorder.writer.finish();
    for (all_records, expected) in [(false, (0, 0)), (true, (2, 1))] {
        let options = wavetank_trace::wave::Options { instructions_only: true, all_records, loaded: Vec::new() };
        let records = Records::decode(&trace, &options).unwrap().0;
        assert_eq!((records.occupancy.len(), records.other_simd.len()), expected);
        assert_eq!(records.waves[0].entries, crate::decode(&trace).waves[0].entries);
    }
}

#[test]
fn shader_data_and_the_other_simd() {
    let mut recorder = blank(Gfx12);
    recorder.write(Kind::ShaderData, &[(Field::Sa, 1), (Field::Cu, 3), (Field::Data, 0xdead_beef)]);
    recorder.write(Kind::ShaderDataShort, &[(Field::Trap, 1), (Field::Data, 7)]);
    recorder.inst(0, 82);
    let records = finish(recorder);
    let data: Vec<_> = records.shader_data.iter().map(|d| (d.location.cu, d.value, d.immediate, d.from_trap)).collect();
    assert_eq!(data, [(131, 0xdead_beef, false, false), (0, 7, true, true)]);
    assert_eq!(records.other_simd, [OtherSimd { time: 12, cycles: 3, cu: 0, category: Category::Lds }]);
}
