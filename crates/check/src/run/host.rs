//! Where the host program was when it allocated, freed or queued something.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use wavetank_object::HostLines;

use crate::findings::{Frame, Site};

/// Return addresses that are kept. Wavetank's own frames come first, and are many where it is not optimised.
const DEPTH: usize = 64;
/// Frames that a report shows.
const SHOWN: usize = 8;

/// Return addresses, innermost first.
#[derive(Clone, Debug)]
pub struct HostStack(Arc<[usize]>);

impl HostStack {
    pub fn capture() -> Self {
        let mut frames = [std::ptr::null_mut::<c_void>(); DEPTH];
        // SAFETY: the array has room for that many.
        let count = unsafe { libc::backtrace(frames.as_mut_ptr(), DEPTH as c_int) };
        Self(frames.iter().take(count as usize).map(|frame| frame.addr()).collect())
    }
}

/// The file that holds an address of this process, and the address in that file.
fn locate(address: usize) -> Option<(PathBuf, u64)> {
    type Search = (u64, Option<(PathBuf, u64)>);
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded file, with a name and its headers, and passes on our `Search`.
        unsafe {
            let (info, (address, found)) = (&*info, &mut *search.cast::<Search>());
            let offset = address.wrapping_sub(info.dlpi_addr);
            let mut segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).iter();
            if segments.any(|part| part.p_type == libc::PT_LOAD && offset.wrapping_sub(part.p_vaddr) < part.p_memsz) {
                *found = Some((OsStr::from_bytes(CStr::from_ptr(info.dlpi_name).to_bytes()).into(), offset));
            }
            found.is_some().into()
        }
    }
    let mut search: Search = (address as u64, None);
    // SAFETY: `visit` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    let (path, offset) = search.1?;
    // The program itself has no name there.
    Some((if path.as_os_str().is_empty() { std::env::current_exe().ok()? } else { path }, offset))
}

/// Turns stacks into source lines. It reads each file once.
#[derive(Default)]
pub struct Symbolizer(HashMap<PathBuf, Option<HostLines>>);

impl Symbolizer {
    /// The innermost call from outside wavetank's own file, if there is one.
    pub fn site(&mut self, role: &str, stack: &HostStack) -> Option<Site> {
        let own = locate((locate as fn(_) -> _) as usize)?.0;
        let calls = stack.0.iter().filter_map(|address| locate(address.wrapping_sub(1)));
        // A thread of wavetank's has only the C library below its own frames.
        let is_c_library =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libc.so"));
        let calls: Vec<_> = calls.filter(|(path, _)| *path != own && !is_c_library(path)).collect();
        let (file, address) = calls.first()?.clone();
        let frames = calls.into_iter().flat_map(|(path, address)| {
            let lines = self.0.entry(path).or_insert_with_key(|path| HostLines::read(path));
            lines.as_ref().map_or(Vec::new(), |lines| lines.stack(address))
        });
        let frames =
            frames.filter_map(|frame| Some(Frame { function: frame.function, file: frame.file?, line: frame.line? }));
        let instruction = format!("a call in {}", file.file_name().unwrap_or_default().display());
        Some(Site { role: role.to_owned(), address, instruction, stack: frames.take(SHOWN).collect() })
    }
}
