use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Expect, Folder};

/// A command that prints where the runtime is, and that would get a complaint from the loader if it were not there.
fn locate(folder: &Folder, cache: &Path, temporary: &Path) -> Command {
    let mut command = folder.wavetank("run printenv TRITON_LIBHIP_PATH");
    command.env("WAVETANK_CACHE", cache).env("TMPDIR", temporary);
    command
}

fn located(command: &mut Command) -> PathBuf {
    let said = command.exits(0);
    assert_eq!(said.err, "");
    said.out.trim_end().into()
}

#[test]
fn the_cache_follows_the_xdg_rules() {
    let (folder, home) = (Folder::new(), tempfile::tempdir().unwrap());
    let mut command = locate(&folder, Path::new(""), home.path());
    command.env("HOME", home.path()).env("XDG_CACHE_HOME", "relative");
    assert!(located(&mut command).starts_with(home.path().join(".cache/wavetank")));
    assert!(located(command.env("XDG_CACHE_HOME", home.path())).starts_with(home.path().join("wavetank")));
}

#[test]
fn a_private_temporary_folder_stands_in_for_a_cache_that_cannot_serve() {
    let (folder, temporary) = (Folder::new(), tempfile::tempdir().unwrap());
    // Not even root can write to /proc. The loader cannot take the space in the other path.
    let caches = [PathBuf::from("/proc/wavetank"), folder.path("cache")];
    for cache in &caches {
        assert!(located(&mut locate(&folder, cache, temporary.path())).starts_with(temporary.path()));
    }

    let stand_in = fs::read_dir(temporary.path()).unwrap().next().unwrap().unwrap().path();
    fs::set_permissions(stand_in, fs::Permissions::from_mode(0o777)).unwrap();
    let message = "other users can write to it); set WAVETANK_CACHE";
    locate(&folder, &caches[0], temporary.path()).fails(125, message);
}

#[test]
fn many_processes_unpack_at_once_and_damage_is_repaired() {
    let (folder, cache) = (Folder::new(), tempfile::tempdir().unwrap());
    let mut command = locate(&folder, cache.path(), cache.path());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    for child in [(); 4].map(|()| command.spawn().unwrap()) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }

    let library = located(&mut command);
    fs::remove_file(&library).unwrap();
    fs::write(library.with_file_name("libwavetank-core.so"), "cut").unwrap();
    assert_eq!(located(&mut command), library);

    // What another process is still writing is no library.
    fs::write(library.with_file_name(".part"), "").unwrap();
    fs::remove_dir_all(cache.path().join("rocm")).unwrap();
    let listing = folder.wavetank("run sh -c 'ls -A $ROCM_PATH/lib'").env("WAVETANK_CACHE", cache.path()).exits(0).out;
    assert!(listing.contains("libamdhip64.so") && !listing.contains(".part"), "{listing}");
}
