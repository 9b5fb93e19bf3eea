//! The types of the C interface, and how the decoder's records become them.

use std::ffi::{CStr, c_char, c_void};

use wavetank_trace::wave::{self, Location};

/// Not an enum, since a callback can return any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u32);

/// Success, or the status to return.
pub type Result<T = ()> = std::result::Result<T, Status>;

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const ERROR: Self = Self(1);
    pub const OUT_OF_RESOURCES: Self = Self(2);
    pub const INVALID_ARGUMENT: Self = Self(3);
    pub const INVALID_SHADER_DATA: Self = Self(4);
    pub const NOT_IMPLEMENTED: Self = Self(5);

    pub fn result(self) -> Result {
        if self == Self::SUCCESS { Ok(()) } else { Err(self) }
    }

    pub fn name(self) -> &'static CStr {
        match self {
            Self::SUCCESS => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_SUCCESS",
            Self::ERROR => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR",
            Self::OUT_OF_RESOURCES => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_OUT_OF_RESOURCES",
            Self::INVALID_ARGUMENT => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_ARGUMENT",
            Self::INVALID_SHADER_DATA => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_SHADER_DATA",
            Self::NOT_IMPLEMENTED => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_NOT_IMPLEMENTED",
            Self(6) => c"ROCPROFILER_THREAD_TRACE_DECODER_STATUS_LAST",
            _ => c"STATUS_UNKNOWN",
        }
    }
}

/// A warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Info(u32);

impl Info {
    pub const DATA_LOST: Self = Self(1);
    pub const STITCH_INCOMPLETE: Self = Self(2);
    pub const WAVE_INCOMPLETE: Self = Self(3);

    pub fn text(self) -> &'static CStr {
        match self {
            Self(0) => c"NONE",
            Self::DATA_LOST => {
                c"Data Lost: the hardware dropped packets, so totals are lower bounds. Trace fewer SIMDs or shader \
                engines, or sample counters less often."
            }
            Self::STITCH_INCOMPLETE => {
                c"Stitch Incomplete: some instructions could not be matched to code. Check that the code objects are \
                present, and come from the same run as the trace."
            }
            Self::WAVE_INCOMPLETE => {
                c"Wave incomplete: the trace ends while waves still run. Raise the buffer size, or trace a shorter \
                dispatch."
            }
            _ => c"Unknown warning.",
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum RecordType {
    Gfxip,
    Occupancy,
    PerfEvent,
    Wave,
    Info,
    Event,
    ShaderData,
    Realtime,
    RealtimeFrequency,
    OtherSimd,
    Dispatch,
}

pub type DataCallback = unsafe extern "C" fn(*mut *mut u8, *mut u64, *mut c_void) -> u64;
pub type TraceCallback = unsafe extern "C" fn(RecordType, *mut c_void, u64, *mut c_void) -> Status;
pub type IsaCallback = unsafe extern "C" fn(*mut c_char, *mut u64, *mut u64, Pc, *mut c_void) -> Status;
pub type DebugCallback = unsafe extern "C" fn(i64, *const c_char, *const c_char, *mut c_void);

/// A function of the client's, with the pointer that it wants back.
#[derive(Clone, Copy)]
pub struct Callback<F> {
    pub function: F,
    pub userdata: *mut c_void,
}

// SAFETY: the pointer is never followed here. A client that parses on several threads has its callbacks run on them.
unsafe impl<F: Send> Send for Callback<F> {}
// SAFETY: as above.
unsafe impl<F: Sync> Sync for Callback<F> {}

impl<F> Callback<F> {
    pub fn new(function: Option<F>, userdata: *mut c_void) -> Option<Self> {
        Some(Self { function: function?, userdata })
    }
}

impl Callback<TraceCallback> {
    /// The records are the client's until it returns, so it may even write to them.
    pub fn send<T>(&self, kind: RecordType, records: &mut [T]) -> Status {
        self.send_raw(kind, records.as_mut_ptr().cast(), records.len() as u64)
    }

    /// The version goes in place of the pointer.
    pub fn send_gfxip(&self, major: u8) -> Status {
        self.send_raw(RecordType::Gfxip, std::ptr::without_provenance_mut(major.into()), 0)
    }

    fn send_raw(&self, kind: RecordType, records: *mut c_void, count: u64) -> Status {
        // SAFETY: the client gave this function and its userdata to be called so.
        unsafe { (self.function)(kind, records, count, self.userdata) }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct HandleId(pub u64);

#[repr(C)]
pub struct Version {
    size: u64,
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    /// The release of AMD's library whose interface this is.
    pub const CURRENT: Self = Self { size: size_of::<Self>() as u64, major: 0, minor: 2, patch: 7 };
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pc {
    address: u64,
    code_object_id: u64,
}

impl From<wave::Pc> for Pc {
    fn from(pc: wave::Pc) -> Self {
        Self { address: pc.address, code_object_id: pc.code_object }
    }
}

#[repr(C)]
pub struct Occupancy {
    pc: Pc,
    time: u64,
    reserved: u8,
    location: [u8; 3],
    bit_fields: u32,
}

impl From<&wave::Occupancy> for Occupancy {
    fn from(record: &wave::Occupancy) -> Self {
        let field = |value: u8, shift: u32, width: u32| (u32::from(value) & ((1 << width) - 1)) << shift;
        Self {
            pc: record.pc.into(),
            time: record.time as u64,
            reserved: 0,
            location: location(record.location),
            bit_fields: field(record.start.into(), 0, 1)
                | field(record.queue.me, 1, 3)
                | field(record.queue.pipe, 4, 4)
                | field(record.workgroup.is_some().into(), 8, 1)
                | field(record.workgroup.unwrap_or(0), 9, 7)
                | field(record.cluster, 16, 5),
        }
    }
}

fn location(Location { cu, simd, slot }: Location) -> [u8; 3] {
    [cu, simd, slot]
}

#[repr(C)]
pub struct PerfEvent {
    time: i64,
    events: [u16; 4],
    cu: u8,
    bank: u8,
}

impl From<&wave::Counters> for PerfEvent {
    fn from(record: &wave::Counters) -> Self {
        Self { time: record.time, events: record.counts, cu: record.cu, bank: record.bank }
    }
}

#[repr(C)]
pub struct WaveState {
    state: i32,
    duration: i32,
}

impl From<&wave::Segment> for WaveState {
    fn from(segment: &wave::Segment) -> Self {
        Self { state: segment.state as i32, duration: segment.cycles as i32 }
    }
}

#[repr(C)]
pub struct Inst {
    category_and_stall: u32,
    duration: i32,
    time: i64,
    pc: Pc,
}

impl From<(&wave::Entry, wave::Pc)> for Inst {
    fn from((entry, pc): (&wave::Entry, wave::Pc)) -> Self {
        let category_and_stall = entry.category as u32 | (entry.stall as u32) << 8;
        Self { category_and_stall, duration: entry.duration as i32, time: entry.time, pc: pc.into() }
    }
}

#[repr(C)]
pub struct Wave {
    location: [u8; 3],
    contexts: u8,
    dispatcher: u8,
    workgroup_id: u8,
    cluster_id: u8,
    reserved: u8,
    size: u64,
    begin_time: i64,
    end_time: i64,
    timeline_size: u64,
    instructions_size: u64,
    timeline: *mut WaveState,
    instructions: *mut Inst,
}

impl Wave {
    /// The record points into the two slices.
    pub fn new(wave: &wave::Wave, timeline: &mut [WaveState], instructions: &mut [Inst]) -> Self {
        Self {
            location: location(wave.location),
            contexts: wave.contexts,
            dispatcher: (wave.queue.me & 7) << 4 | wave.queue.pipe & 15,
            workgroup_id: wave.workgroup,
            cluster_id: wave.cluster,
            reserved: 0,
            size: size_of::<Self>() as u64,
            begin_time: wave.begin,
            end_time: wave.end,
            timeline_size: timeline.len() as u64,
            instructions_size: instructions.len() as u64,
            timeline: timeline.as_mut_ptr(),
            instructions: instructions.as_mut_ptr(),
        }
    }
}

#[repr(C)]
pub struct Realtime {
    shader_clock: i64,
    realtime_clock: u64,
    reserved: u64,
}

impl From<&wave::Realtime> for Realtime {
    fn from(record: &wave::Realtime) -> Self {
        Self { shader_clock: record.time, realtime_clock: record.realtime, reserved: 0 }
    }
}

#[repr(C)]
pub struct ShaderData {
    time: i64,
    value: u64,
    location: [u8; 3],
    flags: u8,
    reserved: u32,
}

impl From<&wave::ShaderData> for ShaderData {
    fn from(record: &wave::ShaderData) -> Self {
        let (time, value) = (record.time, record.value.into());
        Self { time, value, location: location(record.location), flags: record.flags(), reserved: 0 }
    }
}

#[repr(C)]
pub struct OtherSimd {
    size: u64,
    time: i64,
    cycles: u16,
    wgp: u8,
    category: u8,
}

impl From<&wave::OtherSimd> for OtherSimd {
    fn from(&wave::OtherSimd { time, cycles, cu, category }: &wave::OtherSimd) -> Self {
        Self { size: size_of::<Self>() as u64, time, cycles, wgp: cu, category: category as u8 }
    }
}

#[repr(C)]
pub struct Event {
    size: u64,
    time: i64,
    kind: u32,
    me_id: u8,
    pipe_id: u8,
    flags: u16,
    payload: u64,
    byte_offset: u64,
}

impl From<&wave::Event> for Event {
    fn from(event: &wave::Event) -> Self {
        Self {
            size: size_of::<Self>() as u64,
            time: event.time,
            kind: event.kind as u32,
            me_id: event.queue.me,
            pipe_id: event.queue.pipe,
            flags: event.flags(),
            payload: event.payload,
            byte_offset: event.offset as u64,
        }
    }
}

#[repr(C)]
pub struct Dispatch {
    size: u64,
    time: i64,
    me_id: u8,
    pipe_id: u8,
    user_sgprs: u16,
    flags: u32,
    vgprs: u32,
    sgprs: u32,
    lds_size: u32,
    thread_dim: [u32; 3],
    dispatch_pkt_addr: u64,
    byte_offset: u64,
    entry_point: Pc,
}

impl From<&wave::Dispatch> for Dispatch {
    fn from(dispatch: &wave::Dispatch) -> Self {
        Self {
            size: size_of::<Self>() as u64,
            time: dispatch.time,
            me_id: dispatch.queue.me,
            pipe_id: dispatch.queue.pipe,
            user_sgprs: dispatch.user_sgprs,
            flags: dispatch.flags,
            vgprs: dispatch.vgprs,
            sgprs: dispatch.sgprs,
            lds_size: dispatch.lds_bytes,
            thread_dim: dispatch.workgroup_size,
            dispatch_pkt_addr: dispatch.packet_address,
            byte_offset: dispatch.offset as u64,
            entry_point: dispatch.entry_point.into(),
        }
    }
}
