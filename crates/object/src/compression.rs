//! The two compression methods of bundles and debug sections.

use std::io::{BufRead, ErrorKind, Read};

use crate::{Error, Result};

/// The most that one bundle or section may expand to.
const LIMIT: u64 = 4 << 30;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Zlib,
    Zstd,
}

/// Expands one stream to the `size` bytes that its header states, and leaves `input` just after it.
///
/// Memory grows with what the stream yields, so a damaged `size` allocates nothing.
pub(crate) fn expand(method: Method, input: impl BufRead, size: u64) -> Result<Vec<u8>> {
    if size > LIMIT {
        return Err(Error::TooLarge { what: "the expanded data", size, limit: LIMIT });
    }
    let mut output = Vec::new();
    match method {
        Method::Zlib => flate2::bufread::ZlibDecoder::new(input).take(size + 1).read_to_end(&mut output),
        Method::Zstd => zstd::Decoder::with_buffer(input)
            .and_then(|decoder| decoder.single_frame().take(size + 1).read_to_end(&mut output)),
    }
    .map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => Error::OutOfMemory(size),
        _ => Error::Compression(error.to_string()),
    })?;
    if output.len() as u64 != size {
        return Err(Error::Compression(format!("it does not expand to the {size} bytes that its header states")));
    }
    Ok(output)
}
