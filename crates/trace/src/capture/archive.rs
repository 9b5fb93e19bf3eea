//! Unpacking archives and compressed traces into a temporary folder. Only plain files are made, and only inside that folder.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path};

use flate2::bufread::MultiGzDecoder;
use tempfile::{TempDir, TempPath};

use super::{CaptureError, names};

/// The most bytes that an archive may unpack to.
const MOST_ARCHIVE_BYTES: u64 = 16 << 30;
/// The most members that an archive may have.
const MOST_ARCHIVE_FILES: usize = 200_000;
/// The most that a tar archive may spend on describing one member. Its reader keeps that in memory.
const MOST_HEADER_BYTES: u64 = 1 << 20;

const TEMPORARY: &str = "wavetank-capture-";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZIP_MAGIC: &[u8] = b"PK";

enum Failure {
    Io(io::Error),
    Refused(String),
}

impl Failure {
    fn of(self, file: &Path) -> CaptureError {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match self {
            Self::Io(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                CaptureError::Unpack(file.to_owned(), error)
            }
            Self::Io(error) => CaptureError::Read(file.to_owned(), error),
            Self::Refused(reason) => CaptureError::Refused(file.to_owned(), reason),
        }
    }
}

impl<E: Into<io::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Io(error.into())
    }
}

/// Unpacks `path` if it is an archive. No trace starts with the magic number of one.
pub(super) fn unpack(path: &Path) -> Result<Option<TempDir>, CaptureError> {
    unpack_by_magic(path).map_err(|failure| failure.of(path))
}

/// Unpacks the compressed trace at `path`, which the user knows as `name`, and gives its size too. `unpacked` is the
/// size of those before it, since they share the limit of an archive.
pub(super) fn inflate(path: &Path, name: &Path, unpacked: u64) -> Result<(TempPath, u64), CaptureError> {
    let inflate = || -> Result<_, Failure> {
        let mut copy = tempfile::Builder::new().prefix(TEMPORARY).tempfile()?;
        let contents = MultiGzDecoder::new(BufReader::new(File::open(path)?));
        let size = io::copy(&mut contents.take(MOST_ARCHIVE_BYTES.saturating_sub(unpacked) + 1), &mut copy)?;
        check_limits(1, unpacked + size)?;
        Ok((copy.into_temp_path(), size))
    };
    inflate().map_err(|failure| failure.of(name))
}

fn unpack_by_magic(path: &Path) -> Result<Option<TempDir>, Failure> {
    // Looking into a pipe would take from it what is then read as a trace.
    if !path.is_file() || names::is_compressed_trace(path) {
        return Ok(None);
    }
    let (mut file, mut magic) = (File::open(path)?, Vec::new());
    (&mut file).take(2).read_to_end(&mut magic)?;
    file.rewind()?;
    let unpack = match &magic[..] {
        GZIP_MAGIC => unpack_tar,
        ZIP_MAGIC => unpack_zip,
        _ => return Ok(None),
    };
    let folder = tempfile::Builder::new().prefix(TEMPORARY).tempdir()?;
    unpack(BufReader::new(file), folder.path())?;
    Ok(Some(folder))
}

fn unpack_tar(file: BufReader<File>, folder: &Path) -> Result<(), Failure> {
    let allowance = std::cell::Cell::new(MOST_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed { reader: MultiGzDecoder::new(file), allowance: &allowance });
    let mut bytes = 0u64;
    for (index, member) in archive.entries()?.enumerate() {
        // The tar reader's own complaints quote the bytes at fault, which may be anything.
        let member = member.map_err(|error| match error.kind() {
            io::ErrorKind::Other => io::Error::other("it holds no tar archive, or a damaged one"),
            _ => error,
        })?;
        bytes = bytes.saturating_add(member.size());
        check_limits(index + 1, bytes)?;
        allowance.set(member.size() + MOST_HEADER_BYTES);
        if member.header().entry_type().is_file() {
            let name = member.path()?.into_owned();
            write_member(folder, &name, member.size(), member)?;
        }
    }
    Ok(())
}

fn unpack_zip(file: BufReader<File>, folder: &Path) -> Result<(), Failure> {
    let mut archive = zip::ZipArchive::new(file)?;
    let mut bytes = 0u64;
    for index in 0..archive.len() {
        bytes = bytes.saturating_add(archive.by_index_raw(index)?.size());
        check_limits(archive.len(), bytes)?;
    }
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        if member.is_file() {
            // Some Windows programs write backslashes.
            let name = String::from_utf8_lossy(member.name_raw()).replace('\\', "/");
            write_member(folder, Path::new(&name), member.size(), member)?;
        }
    }
    Ok(())
}

fn check_limits(files: usize, bytes: u64) -> Result<(), Failure> {
    let refuse = |excess| Err(Failure::Refused(format!("{excess}; unpack it yourself and give the folder")));
    if files > MOST_ARCHIVE_FILES {
        return refuse(format!("it has over {MOST_ARCHIVE_FILES} members"));
    }
    if bytes > MOST_ARCHIVE_BYTES {
        return refuse(format!("it unpacks to over {} GiB", MOST_ARCHIVE_BYTES >> 30));
    }
    Ok(())
}

fn write_member(folder: &Path, name: &Path, size: u64, contents: impl Read) -> Result<(), Failure> {
    let mut path = folder.to_owned();
    for component in name.components() {
        match component {
            Component::Normal(part) => path.push(part),
            Component::ParentDir => {
                return Err(Failure::Refused(format!("its member {} points outside the archive", name.display())));
            }
            Component::RootDir | Component::CurDir | Component::Prefix(_) => {}
        }
    }
    fs::create_dir_all(path.parent().filter(|_| path != folder).unwrap_or(folder))?;
    // Reading past the stated size lets a zip member check its CRC, and shows a size that lies.
    if io::copy(&mut contents.take(size + 1), &mut File::create(path)?)? != size {
        let cause = format!("its member {} does not have the {size} bytes that it claims", name.display());
        return Err(io::Error::new(io::ErrorKind::InvalidData, cause).into());
    }
    Ok(())
}

/// A reader that fails once it has used up its allowance.
struct Rationed<'a, R> {
    reader: R,
    allowance: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let too_long = || io::Error::new(io::ErrorKind::InvalidData, "a member has over 1 MiB of headers");
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(too_long)?);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn compressed_traces_share_the_limit() {
        let mut gzip = flate2::write::GzEncoder::new(tempfile::NamedTempFile::new().unwrap(), Default::default());
        gzip.write_all(&[0; 100]).unwrap();
        let file = gzip.finish().unwrap();
        let with_room = |room| inflate(file.path(), Path::new("x.att.gz"), MOST_ARCHIVE_BYTES - room);
        assert_eq!(with_room(100).unwrap().1, 100);
        assert!(with_room(99).unwrap_err().to_string().starts_with("x.att.gz is refused: it unpacks to over 16 GiB"));
    }
}
