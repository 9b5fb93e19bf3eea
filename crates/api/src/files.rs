//! Writing a file so that part of it never passes for the whole.

use std::fs::{File, Permissions};
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// As [`std::fs::write`], but after a full disk or a kill the file is as it was.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    write_with(path, |mut file| file.write_all(contents.as_ref()))
}

/// Lets `fill` write a file, which takes the place of `path` only if that succeeds.
pub fn write_with<T, E: From<io::Error>>(path: &Path, fill: impl FnOnce(&File) -> Result<T, E>) -> Result<T, E> {
    // A link leads to the file to replace, unless like /dev/stdout it stands for one that is open.
    let real = path.canonicalize().ok().filter(|_| !path.starts_with("/dev") && !path.starts_with("/proc"));
    let path = real.as_deref().unwrap_or(path);
    // A pipe or a device is written through. So is a file in a folder that takes no new ones.
    let old = path.symlink_metadata().ok();
    let folder =
        path.parent().filter(|_| old.as_ref().is_none_or(|old| old.is_file() && !old.permissions().readonly()));
    let mut builder = tempfile::Builder::new();
    builder.suffix(".part").permissions(Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 }));
    let part = match folder.map(|folder| builder.tempfile_in(folder)) {
        Some(Ok(part)) => part,
        Some(Err(error)) if matches!(error.kind(), StorageFull | QuotaExceeded) => return Err(error.into()),
        _ => return fill(&File::create(path)?),
    };
    if let Some(old) = old {
        // Not every file system has permissions.
        let _ = part.as_file().set_permissions(old.permissions());
    }
    let result = fill(part.as_file())?;
    part.persist(path).map_err(|failure| failure.error)?;
    Ok(result)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_a_link_stays_one() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        write(&file, "old").unwrap();
        let fail = |mut file: &File| file.write_all(b"n").and(Err::<(), _>(StorageFull.into()));
        assert!(write_with(&file, fail).is_err());
        assert_eq!((fs::read(&file).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"old".to_vec(), 1));

        std::os::unix::fs::symlink(&file, &link).unwrap();
        assert!(write_with(&link, fail).is_err());
        assert_eq!(fs::read(&file).unwrap(), b"old");
        fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
        write(&link, "new").unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o666);
        assert_eq!((fs::read(&file).unwrap(), link.is_symlink()), (b"new".to_vec(), true));
    }
}
