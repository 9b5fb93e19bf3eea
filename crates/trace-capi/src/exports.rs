//! The exported functions. They check their arguments, turn pointers into slices, and let no panic reach C.

use std::ffi::{CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavetank_object::CodeObject;
use wavetank_trace::Header;
use wavetank_trace::token::Tokens;
use wavetank_trace::wave::{Effect, EventKind};

use crate::abi::{
    self, Callback, DataCallback, DebugCallback, HandleId, Info, IsaCallback, RecordType, Result, Status,
    TraceCallback, Version,
};
use crate::handle::Handle;
use crate::parse::{Input, parse};
use crate::source::ClientText;

const INVALID: Status = Status::INVALID_ARGUMENT;

fn guarded(body: impl FnOnce() -> Result) -> Status {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Status::ERROR)).err().unwrap_or(Status::SUCCESS)
}

/// The client's buffer. A null one is empty.
///
/// # Safety
///
/// Unless it is null, `data` must point to `size` bytes that stay as they are for `'a`.
pub unsafe fn bytes<'a>(data: *const c_void, size: u64) -> Result<&'a [u8]> {
    if data.is_null() {
        return Ok(&[]);
    }
    let size = isize::try_from(size).map_err(|_| INVALID)?;
    // SAFETY: the caller vouches for the bytes.
    Ok(unsafe { std::slice::from_raw_parts(data.cast(), size as usize) })
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_get_info_string(info: Info) -> *const c_char {
    info.text().as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_get_status_string(status: Status) -> *const c_char {
    status.name().as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_get_version(version: Option<&mut Version>) -> Status {
    guarded(|| version.map(|version| *version = Version::CURRENT).ok_or(INVALID))
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_parse_data(
    data: Option<DataCallback>,
    records: Option<TraceCallback>,
    isa: Option<IsaCallback>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| {
        let input = Input::FromClient(Callback::new(data, userdata).ok_or(INVALID)?);
        let text = ClientText::new(Callback::new(isa, userdata).ok_or(INVALID)?);
        parse(input, text, Callback::new(records, userdata).ok_or(INVALID)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprof_trace_decoder_dump_data(
    data: *const c_void,
    size: u64,
    callback: Option<DebugCallback>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| {
        let callback = callback.ok_or(INVALID)?;
        // SAFETY: the client keeps its buffer as it is during the call.
        for token in Tokens::new(unsafe { bytes(data, size) }?).map_err(|_| Status::INVALID_SHADER_DATA)? {
            let text = token.to_string();
            let (name, fields) = text.split_once(' ').unwrap_or((&text, ""));
            let [name, fields] = [name, fields].map(|part| CString::new(part).unwrap_or_default());
            // SAFETY: the client gave this function and its userdata to be called so.
            unsafe { callback(token.time, name.as_ptr(), fields.as_ptr(), userdata) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_create_handle(handle: Option<&mut HandleId>) -> Status {
    guarded(|| handle.map(|handle| *handle = Handle::create()).ok_or(INVALID))
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_destroy_handle(handle: HandleId) -> Status {
    guarded(|| Handle::destroy(handle))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprof_trace_decoder_codeobj_load(
    handle: HandleId,
    id: u64,
    load_address: u64,
    load_size: u64,
    elf: *const c_void,
    elf_size: u64,
) -> Status {
    guarded(|| {
        let handle = Handle::find(handle)?;
        // SAFETY: the client keeps its buffer as it is during the call.
        let object = CodeObject::parse(unsafe { bytes(elf, elf_size) }?.to_vec()).map_err(|_| Status::ERROR)?;
        let span = load_address..load_address.saturating_add(load_size);
        handle.change(|settings| settings.code.0.insert(id, (span, object)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_codeobj_unload(handle: HandleId, id: u64) -> Status {
    guarded(|| Handle::find(handle)?.change(|settings| settings.code.0.remove(&id)).map(drop).ok_or(Status::ERROR))
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_set_isa_callback(
    handle: HandleId,
    callback: Option<IsaCallback>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| Handle::find(handle).map(|handle| handle.change(|set| set.isa = Callback::new(callback, userdata))))
}

#[unsafe(no_mangle)]
extern "C" fn rocprof_trace_decoder_set_se_data_callback(
    handle: HandleId,
    callback: Option<DataCallback>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| Handle::find(handle).map(|handle| handle.change(|set| set.data = Callback::new(callback, userdata))))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprof_trace_decoder_parse(
    handle: HandleId,
    data: *const c_void,
    size: u64,
    records: Option<TraceCallback>,
    userdata: *mut c_void,
) -> Status {
    // SAFETY: the client keeps its buffer as it is during the call.
    let trace = || unsafe { bytes(data, size) };
    guarded(|| Handle::find(handle)?.parse(trace, Callback::new(records, userdata).ok_or(INVALID)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprof_trace_decoder_quick_scan(
    handle: HandleId,
    chunk: u64,
    data: *const c_void,
    size: u64,
    records: Option<TraceCallback>,
    userdata: *mut c_void,
) -> Status {
    guarded(|| {
        // SAFETY: the client keeps its buffer as it is during the call.
        let bytes = unsafe { bytes(data, size) }?;
        // Clients ask so whether the CPU can scan.
        if bytes.is_empty() {
            return Ok(());
        }
        let client = Callback::new(records, userdata).filter(|_| bytes.len() >= Header::SIZE).ok_or(INVALID)?;
        Handle::find(handle)?.chunks.scan(chunk, bytes)?.iter().try_for_each(|effect| match effect {
            Effect::Dispatch(dispatch) => {
                client.send(RecordType::Dispatch, &mut [abi::Dispatch::from(dispatch)]).result()
            }
            // As in AMD's scan, code objects show only in the entry points of dispatches.
            Effect::Event(event) if matches!(event.kind, EventKind::CodeObjectLoad | EventKind::CodeObjectUnload) => {
                Ok(())
            }
            Effect::Event(event) => client.send(RecordType::Event, &mut [abi::Event::from(event)]).result(),
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprof_trace_decoder_build_standalone(
    handle: HandleId,
    chunk: u64,
    data: *const c_void,
    size: u64,
    begin: u64,
    end: u64,
    out: *mut c_void,
    out_size: Option<&mut u64>,
) -> Status {
    guarded(|| {
        // SAFETY: the client keeps its buffer as it is until the cut is made, and it is not used after that.
        let bytes = unsafe { bytes(data, size) }?;
        let span_is_valid = begin.saturating_add(Header::SIZE as u64) < end && end <= bytes.len() as u64;
        let out_size = out_size.filter(|_| span_is_valid && !out.is_null()).ok_or(INVALID)?;
        let cut = Handle::find(handle)?.chunks.cut(chunk, bytes, begin as usize..end as usize)?;
        if std::mem::replace(out_size, cut.len() as u64) < cut.len() as u64 {
            return Err(Status::OUT_OF_RESOURCES);
        }
        // SAFETY: the client said that `out` has room for at least so many bytes.
        unsafe { out.cast::<u8>().copy_from_nonoverlapping(cut.as_ptr(), cut.len()) };
        Ok(())
    })
}
