//! Damaged input gives an error or some answer: never a panic, and never an allocation that its size does not justify.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Cursor;
use std::sync::atomic::{AtomicUsize, Ordering};

use wavetank_object::{Error, Result, code_objects, image_size};

use crate::{CLANG, compile, compress, run};

struct Watched;

static LARGEST_ALLOCATION: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every request goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Ordering::Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

const MEGABYTE: usize = 1 << 20;

/// Asks everything that can be asked of a file.
fn exercise(file: &[u8]) -> Result<()> {
    let size = image_size(Cursor::new(file));
    for object in code_objects(file.to_vec(), None)? {
        let loaded = object.load(&mut vec![0; (object.image_size() as usize).min(MEGABYTE)], 1 << 40);
        for symbol in object.symbols().iter().take(8) {
            object.source_stack(symbol.address.wrapping_add(40));
            assert_eq!(object.symbol(&symbol.name).unwrap().name, symbol.name);
        }
        object.metadata()?.printf_formats().for_each(drop);
        for kernel in object.kernels()? {
            kernel.demangled_name();
            kernel.occupancy(object.target().processor, kernel.metadata.max_flat_workgroup_size.unwrap_or(0), u32::MAX);
        }
        loaded?;
    }
    size.map(drop)
}

fn samples() -> [Vec<u8>; 5] {
    let plain = compile("--offload-arch=gfx942");
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &format!("{CLANG} -c --offload-arch=gfx1100 --offload-compress -o host.o"));
    [
        compile("--offload-arch=gfx1201 -g --no-gpu-bundle-output"),
        std::fs::read(folder.path().join("host.o")).unwrap(),
        compress(&plain, 1, true),
        compress(&plain, 3, false),
        plain,
    ]
}

#[test]
#[ignore = "needs LLVM"]
fn a_truncated_file_is_an_error() {
    for sample in samples() {
        assert_eq!(exercise(&sample), Ok(()));
        for len in (0..200).chain((200..sample.len()).step_by(97)).chain([sample.len() - 1]) {
            let error = exercise(&sample[..len]).unwrap_err();
            assert!(matches!(error, Error::Truncated { .. } | Error::Compression(_)) || len < 4, "{len}: {error}");
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn mutations_neither_panic_nor_exhaust_memory() {
    let rounds = std::env::var("WAVETANK_TEST_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for sample in samples() {
        let mut refused = 0;
        for _ in 0..rounds {
            let mut file = sample.clone();
            for _ in 0..random.usize(1..6) {
                // Headers and tables lie at the two ends.
                let (near, len) = (random.usize(..1200), file.len());
                let at = [near, len - 1 - near, random.usize(..len), random.usize(..len)][random.usize(..4)];
                let values = [0, 1, u64::MAX, i64::MAX as u64, 1 << 31, len as u64, random.u64(..)];
                let value = values[random.usize(..values.len())].to_le_bytes();
                let width = 1 << random.usize(..4);
                file[at / width * width..].iter_mut().zip(&value[..width]).for_each(|(byte, new)| *byte = *new);
            }
            refused += u32::from(exercise(&file).is_err());
        }
        assert!(refused > rounds / 20, "the mutations missed: only {refused} of {rounds} were refused");
    }
    assert!(LARGEST_ALLOCATION.load(Ordering::Relaxed) < 16 * MEGABYTE);
}

#[test]
fn a_bundle_that_claims_to_be_huge_is_refused_at_once() {
    let mut bundle = compress(b"small", 3, false);
    bundle[16..24].copy_from_slice(&(1_u64 << 40).to_le_bytes());
    assert!(matches!(exercise(&bundle), Err(Error::TooLarge { .. })));
}
