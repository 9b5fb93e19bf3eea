//! Writing a file so that part of it never passes for the whole.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// As [`std::fs::write`], but after a full disk or a kill the file is as it was.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    write_with(path, |mut file| file.write_all(contents.as_ref()))
}

/// Lets `fill` write a file, which takes the place of `path` only if that succeeds.
pub fn write_with<T, E: From<io::Error>>(path: &Path, fill: impl FnOnce(&File) -> Result<T, E>) -> Result<T, E> {
    // A pipe, a device or a link is written through. So is a file in a folder that takes no new ones.
    let old = path.symlink_metadata().ok();
    let folder =
        path.parent().filter(|_| old.as_ref().is_none_or(|old| old.is_file() && !old.permissions().readonly()));
    let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut builder = tempfile::Builder::new();
    let part = match folder.map(|folder| builder.suffix(".part").permissions(permissions).tempfile_in(folder)) {
        Some(Ok(part)) => part,
        Some(Err(error)) if error.kind() == io::ErrorKind::StorageFull => return Err(error.into()),
        _ => return fill(&File::create(path)?),
    };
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
        let fail = |mut file: &File| file.write_all(b"n").and(Err::<(), _>(io::ErrorKind::StorageFull.into()));
        assert!(write_with(&file, fail).is_err());
        assert_eq!((fs::read(&file).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"old".to_vec(), 1));

        std::os::unix::fs::symlink(&file, &link).unwrap();
        write(&link, "new").unwrap();
        assert_eq!((fs::read(&file).unwrap(), link.is_symlink()), (b"new".to_vec(), true));
    }
}
