//! The user's cache. All that it holds can be made again, so it may be deleted whenever nothing is running.

use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

/// Why something cannot be put in the cache.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Each folder that was tried, and what is wrong with it.
    #[error("no folder can serve as the cache ({}); set WAVETANK_CACHE to one that can", .0.join("; "))]
    NoFolder(Vec<String>),
    /// The disk is full, say.
    #[error("cannot write {} into the cache, which WAVETANK_CACHE can move", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

/// What a folder is for, which decides where it can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    /// Files that are only read.
    Data,
    /// Programs, which a `noexec` file system will not run.
    Programs,
    /// Libraries, whose paths must also fit into the loader's variables.
    Libraries,
}

/// A folder in the cache.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its absolute path.
    pub path: PathBuf,
    /// Whether it holds what was asked for. If not, it exists and can be written to.
    pub is_complete: bool,
}

/// Finds the folder `name`: in the user's cache, or in a private temporary folder if that cannot serve.
///
/// A read-only cache serves for whatever it already holds.
pub fn entry(name: impl AsRef<Path>, contents: Contents, is_complete: impl Fn(&Path) -> bool) -> Result<Entry, Error> {
    let mut refusals = Vec::new();
    let roots = users_cache().map(|root| (root, false)).into_iter().chain([(temporary_cache(), true)]);
    for (root, must_be_private) in roots {
        let entry = || {
            let path = std::path::absolute(root.join(&name))?;
            if contents == Contents::Libraries && path.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte))
            {
                return Err(io::Error::other("the loader takes no path with a space, colon, semicolon or dollar sign"));
            }
            if must_be_private {
                make_private(&root)?;
            }
            let is_complete = is_complete(&path);
            if !is_complete {
                fs::create_dir_all(&path)?;
                tempfile::tempfile_in(&path)?;
            }
            if contents >= Contents::Programs && is_noexec(&path)? {
                return Err(io::Error::other("its file system is mounted noexec"));
            }
            Ok(Entry { path, is_complete })
        };
        match entry() {
            Ok(entry) => return Ok(entry),
            Err(error) => refusals.push(format!("{}: {error}", root.display())),
        }
    }
    Err(Error::NoFolder(refusals))
}

/// Writes a file that can be run or loaded. It appears whole or not at all, so any number of processes may do this at once.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempfile_in(folder)?;
        file.as_file().write_all(contents.as_ref())?;
        // It is closed first, since a file that is open for writing cannot be run.
        Ok(file.into_temp_path().persist(path)?)
    };
    write().map_err(|source| Error::Write { path: path.to_owned(), source })
}

fn users_cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
    variable("WAVETANK_CACHE")
        .or_else(|| Some(shared().or_else(|| Some(env::home_dir()?.join(".cache")))?.join("wavetank")))
}

fn user_id() -> u32 {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

fn temporary_cache() -> PathBuf {
    env::temp_dir().join(format!("wavetank-{}", user_id()))
}

/// Anyone can make a folder of a known name in `/tmp`, and we would run the code that they put there.
fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = fs::symlink_metadata(folder)?;
    if found.is_dir() && found.uid() == user_id() && found.mode() & 0o022 == 0 {
        return Ok(());
    }
    Err(io::Error::other("other users can write to it"))
}

fn is_noexec(path: &Path) -> io::Result<bool> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mut file_system = MaybeUninit::uninit();
    // SAFETY: `path` is a C string, and `file_system` has room for the answer.
    if unsafe { libc::statvfs(path.as_ptr(), file_system.as_mut_ptr()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call succeeded, so it filled the structure.
    Ok(unsafe { file_system.assume_init() }.f_flag & libc::ST_NOEXEC != 0)
}
