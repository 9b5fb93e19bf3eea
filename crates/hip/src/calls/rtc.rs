//! hiprtc, whose functions `libamdhip64.so` exports as well as `libhiprtc.so`.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex};

use crate::abi::Status;
use crate::error::Error;
use crate::handle::{Handle, Table, lock};
use crate::pointer::{In, Out};
use crate::rtc::{self, Program};
use crate::{console, entry};

/// What ROCm's hiprtc gives as its version.
const VERSION: [i32; 2] = [9, 0];
/// `HIPRTC_JIT_INPUT_LLVM_BITCODE`.
const BITCODE: u32 = 100;

/// Each has its own lock, so that several can be compiled at once.
static PROGRAMS: Table<Arc<Mutex<Program>>> = Table::new("program", Status::InvalidValue);
static LINKS: Table<Arc<Mutex<Link>>> = Table::new("link state", Status::InvalidValue);

#[derive(Default)]
struct Link {
    inputs: Vec<Vec<u8>>,
    code: Vec<u8>,
}

/// `hiprtcResult`'s names. Each has its index as its value, except the last.
const RESULTS: [&CStr; 13] = [
    c"HIPRTC_SUCCESS",
    c"HIPRTC_ERROR_OUT_OF_MEMORY",
    c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
    c"HIPRTC_ERROR_INVALID_INPUT",
    c"HIPRTC_ERROR_INVALID_PROGRAM",
    c"HIPRTC_ERROR_INVALID_OPTION",
    c"HIPRTC_ERROR_COMPILATION",
    c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
    c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
    c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
    c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
    c"HIPRTC_ERROR_INTERNAL_ERROR",
    c"HIPRTC_ERROR_LINKING",
];
const INVALID_INPUT: u32 = 3;
const INVALID_PROGRAM: u32 = 4;
const COMPILATION: u32 = 6;
const NAME_AFTER_COMPILATION: u32 = 8;
const NAME_BEFORE_COMPILATION: u32 = 9;
const NAME_NOT_VALID: u32 = 10;
const LINKING: u32 = 100;

/// A `hiprtcResult`, and what to tell the user.
struct Failure(u32, Option<String>);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(INVALID_INPUT, error.cause)
    }
}

type Result<T = ()> = std::result::Result<T, Failure>;

fn refuse<T>(code: u32, cause: &str) -> Result<T> {
    Err(Failure(code, Some(cause.to_owned())))
}

fn result_name(code: u32) -> &'static CStr {
    let (linking, others) = (RESULTS[RESULTS.len() - 1], &RESULTS[..RESULTS.len() - 1]);
    if code == LINKING { linking } else { others.get(code as usize).unwrap_or(&c"Invalid HIPRTC error code") }
}

/// Exports functions that return `hiprtcResult`.
macro_rules! export_rtc {
    ($($(#[doc = $doc:literal])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> u32 {
            call(stringify!($name), || $body)
        }
    )*};
}

fn call(name: &str, body: impl FnOnce() -> Result) -> u32 {
    let Err(Failure(code, cause)) = entry::contain(body) else { return 0 };
    cause
        .into_iter()
        .for_each(|cause| console::warn(format!("{name}: {cause} ({})", result_name(code).to_string_lossy())));
    code
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(code: u32) -> *const c_char {
    result_name(code).as_ptr()
}

export_rtc!(
    fn hiprtcVersion(major: Out<i32>, minor: Out<i32>) {
        Ok(major.set(VERSION[0]).and(minor.set(VERSION[1]))?)
    }

    fn hiprtcCreateProgram(
        program: Out<Handle>,
        text: In<c_char>,
        name: In<c_char>,
        count: i32,
        headers: In<In<c_char>>,
        names: In<In<c_char>>,
    ) {
        if program.is_null() {
            return refuse(INVALID_PROGRAM, "the pointer for the result is null");
        }
        let header = |at| Ok((names.at(at).get()?.name()?, headers.at(at).get()?.bytes()?));
        let headers = (0..length(count)?).map(header).collect::<Result<_>>()?;
        let source = (name.bytes().unwrap_or_default(), text.bytes()?);
        Ok(program.set(PROGRAMS.add(Arc::new(Mutex::new(Program { source, headers, ..Program::default() }))))?)
    }

    fn hiprtcDestroyProgram(program: In<Handle>) {
        PROGRAMS.remove(program.get()?).map(drop).map_err(|error| Failure(INVALID_PROGRAM, error.cause))
    }

    fn hiprtcAddNameExpression(program: Handle, expression: In<c_char>) {
        with(program, |program| match program.output {
            Some(_) => refuse(NAME_AFTER_COMPILATION, "the program is compiled already"),
            None => Ok(expression.text().map(|expression| program.names.push((expression, None)))?),
        })
    }

    /// Programs print the log themselves, so a failure needs no line.
    fn hiprtcCompileProgram(program: Handle, count: i32, options: In<In<c_char>>) {
        let options: Vec<_> =
            (0..length(count)?).map(|at| Ok(options.at(at).get()?.bytes()?)).collect::<Result<_>>()?;
        with(program, |program| if program.compile(&options) { Ok(()) } else { Err(Failure(COMPILATION, None)) })
    }

    fn hiprtcGetLoweredName(program: Handle, expression: In<c_char>, symbol: Out<*const c_char>) {
        let expression = expression.text()?;
        with(program, |program| match program.names.iter().find(|(known, _)| *known == expression) {
            _ if program.output.is_none() => refuse(NAME_BEFORE_COMPILATION, "the program is not compiled"),
            Some((_, Some(lowered))) => Ok(symbol.set(lowered.as_ptr())?),
            _ => refuse(NAME_NOT_VALID, &format!("{expression} was not added as a name expression")),
        })
    }

    /// As on ROCm, the size counts no terminator and none is stored.
    fn hiprtcGetProgramLogSize(program: Handle, size: Out<usize>) {
        with(program, |program| Ok(size.set(program.log.len())?))
    }

    fn hiprtcGetProgramLog(program: Handle, log: Out<u8>) {
        with(program, |program| Ok(log.set_bytes(program.log.as_bytes())?))
    }

    fn hiprtcGetCodeSize(program: Handle, size: Out<usize>) {
        with(program, |program| Ok(size.set(output(program, false)?.len())?))
    }

    fn hiprtcGetCode(program: Handle, code: Out<u8>) {
        with(program, |program| Ok(code.set_bytes(output(program, false)?)?))
    }

    fn hiprtcGetBitcodeSize(program: Handle, size: Out<usize>) {
        with(program, |program| Ok(size.set(output(program, true)?.len())?))
    }

    fn hiprtcGetBitcode(program: Handle, code: Out<u8>) {
        with(program, |program| Ok(code.set_bytes(output(program, true)?)?))
    }

    /// The options are CUDA's, and are ignored.
    fn hiprtcLinkCreate(_count: u32, _options: usize, _values: usize, link: Out<Handle>) {
        Ok(link.check()?.set(LINKS.add(Arc::default()))?)
    }

    fn hiprtcLinkAddData(link: Handle, input_type: u32, image: In<u8>, size: usize) {
        add_input(link, input_type, image.list(size)?)
    }

    fn hiprtcLinkAddFile(link: Handle, input_type: u32, path: In<c_char>) {
        let path = path.name()?;
        let path = OsStr::from_bytes(&path);
        add_input(
            link,
            input_type,
            std::fs::read(path).map_err(|cause| error!(InvalidValue, "{}: {cause}", path.display()))?,
        )
    }

    fn hiprtcLinkComplete(link: Handle, code: Out<*const u8>, size: Out<usize>) {
        let link = code.check().and(size.check()).and(LINKS.get(link))?;
        let mut link = lock(&link);
        link.code = rtc::link(&link.inputs).or_else(|log| refuse(LINKING, log.trim()))?;
        Ok(code.set(link.code.as_ptr()).and(size.set(link.code.len()))?)
    }

    fn hiprtcLinkDestroy(link: Handle) {
        Ok(LINKS.remove(link).map(drop)?)
    }
);

fn length(count: i32) -> Result<usize> {
    usize::try_from(count).or_else(|_| refuse(INVALID_INPUT, "the count is negative"))
}

fn with(program: Handle, action: impl FnOnce(&mut Program) -> Result) -> Result {
    let program = PROGRAMS.get(program).map_err(|error| Failure(INVALID_PROGRAM, error.cause))?;
    action(&mut lock(&program))
}

fn output(program: &Program, bitcode: bool) -> Result<&[u8]> {
    match &program.output {
        Some(output) if program.is_bitcode == bitcode => Ok(output),
        Some(_) => refuse(INVALID_PROGRAM, "-fgpu-rdc gives bitcode, and its absence a code object"),
        None => refuse(INVALID_PROGRAM, "the program is not compiled"),
    }
}

fn add_input(link: Handle, input_type: u32, input: Vec<u8>) -> Result {
    if input_type != BITCODE || input.is_empty() {
        return refuse(INVALID_INPUT, "only LLVM bitcode that is not bundled can be linked");
    }
    lock(&*LINKS.get(link)?).inputs.push(input);
    Ok(())
}
