//! One parse call: its buffers are decoded in turn, and their records go to the client.

use std::ptr;

use wavetank_trace::Header;
use wavetank_trace::stitch::{CodeSource, Stitcher};
use wavetank_trace::wave::{self, Options, Sink};

use crate::abi::{self, Callback, DataCallback, Info, RecordType, Result, Status, TraceCallback};

/// The traces to decode.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    One(&'a [u8]),
    FromClient(Callback<DataCallback>),
}

/// The first buffer that is damaged ends the call, after the records of its sound part.
pub fn parse(input: Input<'_>, source: impl CodeSource, records: Callback<TraceCallback>) -> Result {
    let mut parser = Parser {
        stitcher: Stitcher::new(source),
        client: records,
        sent: Sent::default(),
        timeline: Vec::new(),
        instructions: Vec::new(),
    };
    match input {
        Input::One([]) => Ok(()),
        Input::One(trace) => parser.decode(trace),
        Input::FromClient(Callback { function, userdata }) => loop {
            let (mut data, mut size) = (ptr::null_mut(), 0);
            // SAFETY: the client gave this function and its userdata to be called so.
            let remaining = unsafe { function(&mut data, &mut size, userdata) };
            if remaining == 0 {
                return Ok(());
            }
            // SAFETY: the client keeps the buffer as it is until the next call.
            match unsafe { crate::exports::bytes(data.cast(), size) }? {
                [] => return Ok(()),
                trace => parser.decode(trace)?,
            }
        },
    }
}

/// The records that come at most once in a call.
#[derive(Default)]
struct Sent {
    gfxip: bool,
    frequency: bool,
    wave_incomplete: bool,
    stitch_incomplete: bool,
}

fn first_time(sent: &mut bool) -> bool {
    !std::mem::replace(sent, true)
}

/// As in AMD's library, what the client returns for a record is ignored.
struct Parser<S> {
    stitcher: Stitcher<S>,
    client: Callback<TraceCallback>,
    sent: Sent,
    /// The arrays of the last wave, kept for their room.
    timeline: Vec<abi::WaveState>,
    instructions: Vec<abi::Inst>,
}

impl<S: CodeSource> Parser<S> {
    fn decode(&mut self, trace: &[u8]) -> Result {
        let header = Header::parse(trace).map_err(|_| Status::INVALID_SHADER_DATA)?;
        if first_time(&mut self.sent.gfxip) {
            self.client.send_gfxip(header.generation().major());
        }
        match wave::decode(trace, &Options::default(), self) {
            Ok(summary) if summary.fault.is_none() => Ok(()),
            _ => Err(Status::INVALID_SHADER_DATA),
        }
    }

    fn warn(&self, info: Info) {
        self.client.send(RecordType::Info, &mut [info]);
    }

    fn send_batch<'r, R, T: From<&'r R>>(&self, kind: RecordType, records: &'r [R]) {
        self.client.send(kind, &mut records.iter().map(T::from).collect::<Vec<T>>());
    }
}

impl<S: CodeSource> Sink for Parser<S> {
    fn wave(&mut self, mut wave: wave::Wave) {
        let stitched = self.stitcher.stitch(&mut wave);
        // Code that no marker announced is not expected to be there.
        let code_is_known = wave.anchors.first().is_some_and(|anchor| anchor.pc.code_object != 0);
        if wave.is_incomplete() {
            if first_time(&mut self.sent.wave_incomplete) {
                self.warn(Info::WAVE_INCOMPLETE);
            }
        } else if stitched.stopped && code_is_known && first_time(&mut self.sent.stitch_incomplete) {
            self.warn(Info::STITCH_INCOMPLETE);
        }
        self.timeline.clear();
        self.timeline.extend(wave.timeline.iter().map(abi::WaveState::from));
        self.instructions.clear();
        self.instructions.extend(wave.instructions().map(abi::Inst::from));
        self.client.send(RecordType::Wave, &mut [abi::Wave::new(&wave, &mut self.timeline, &mut self.instructions)]);
    }

    // Only a quick scan gives the offsets of dispatches and events.
    fn dispatch(&mut self, dispatch: &wave::Dispatch) {
        self.client.send(RecordType::Dispatch, &mut [abi::Dispatch::from(&wave::Dispatch { offset: 0, ..*dispatch })]);
    }

    fn event(&mut self, event: &wave::Event) {
        self.client.send(RecordType::Event, &mut [abi::Event::from(&wave::Event { offset: 0, ..*event })]);
    }

    fn occupancy(&mut self, records: &[wave::Occupancy]) {
        self.send_batch::<_, abi::Occupancy>(RecordType::Occupancy, records);
    }

    fn shader_data(&mut self, records: &[wave::ShaderData]) {
        self.send_batch::<_, abi::ShaderData>(RecordType::ShaderData, records);
    }

    fn realtime(&mut self, records: &[wave::Realtime]) {
        self.send_batch::<_, abi::Realtime>(RecordType::Realtime, records);
    }

    fn other_simd(&mut self, records: &[wave::OtherSimd]) {
        self.send_batch::<_, abi::OtherSimd>(RecordType::OtherSimd, records);
    }

    fn data_lost(&mut self) {
        self.warn(Info::DATA_LOST);
    }

    fn realtime_frequency(&mut self, hertz: u64) {
        if first_time(&mut self.sent.frequency) {
            self.client.send(RecordType::RealtimeFrequency, &mut [hertz]);
        }
    }

    fn counters(&mut self, records: &[wave::Counters]) {
        self.send_batch::<_, abi::PerfEvent>(RecordType::PerfEvent, records);
    }
}
