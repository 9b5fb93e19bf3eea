//! The Rust API, from a code object to its results.

#![cfg(test)]

use std::process::Command;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use wavetank_api::findings::Kind;
use wavetank_api::settings::Settings;
use wavetank_api::{Channel, Control, Error, Gpu, MemoryKind, Output, Shape, Stop};

static IMAGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("kernels.co");
    let mut hipcc = Command::new(std::env::var_os("WAVETANK_TEST_HIPCC").unwrap());
    hipcc.args(["--genco", "--offload-arch=gfx942", "-fgpu-allow-device-init", "tests/kernels.hip", "-o"]);
    assert!(hipcc.arg(&image).status().unwrap().success());
    std::fs::read(image).unwrap()
});

#[test]
#[ignore = "needs the HIP SDK"]
fn a_launch_fills_a_buffer_until_it_is_dropped() {
    let gpu = Gpu::new(&Settings::default()).unwrap();
    let kernel = gpu.load(&IMAGE).unwrap().kernel("ramp").unwrap();
    let buffer = gpu.allocate(4 * 6, MemoryKind::Device).unwrap();
    let address = buffer.address().to_le_bytes();
    assert!(matches!(kernel.pack(&[&address, &3i32.to_le_bytes()]), Err(Error::Arguments(_))));
    let arguments = kernel.pack(&[&address, &3i16.to_le_bytes()]).unwrap();
    let launch = kernel.prepare(Shape::new([2, 1, 1], [3, 1, 1]), arguments).unwrap();

    launch.run(&Control::default()).unwrap();
    let mut items = [[0; 4]; 6];
    buffer.read(0, items.as_flattened_mut()).unwrap();
    assert_eq!(items.map(i32::from_le_bytes), [0, 3, 6, 9, 12, 15]);

    drop(buffer);
    let stop = launch.run(&Control::default()).unwrap_err();
    assert!(matches!(&stop, Stop::Fault(finding) if finding.kind == Kind::UseAfterFree), "{stop}");
}

#[test]
#[ignore = "needs the HIP SDK"]
fn constructors_and_destructors_print_to_the_output() {
    struct Lines(Sender<Vec<u8>>);

    impl Output for Lines {
        fn write(&self, _: Channel, text: &[u8]) {
            self.0.send(text.to_vec()).unwrap();
        }
    }

    let (sender, lines) = channel();
    let module = Gpu::with_output(&Settings::default(), Lines(sender)).unwrap().load(&IMAGE).unwrap();
    assert_eq!(module.kernels().map(|kernel| kernel.symbol().to_owned()).collect::<Vec<_>>(), ["ramp"]);
    module.construct().and_then(|()| module.destruct()).unwrap();
    assert_eq!(lines.try_iter().collect::<Vec<_>>(), [&b"constructed\n"[..], b"destructed\n"]);
}

#[test]
fn buffers_stay_within_their_bounds_and_the_gpus_size() {
    let gpu = Gpu::new(&Settings::default()).unwrap();
    let size = gpu.properties().memory_size;
    let buffer = gpu.allocate(8, MemoryKind::Device).unwrap();
    assert!(buffer.write(4, &[1; 4]).is_ok());
    for offset in [5, 9, usize::MAX] {
        assert!(matches!(buffer.write(offset, &[1; 4]), Err(Error::Range(_))));
    }
    assert!(matches!(gpu.allocate(size - 7, MemoryKind::Device), Err(Error::OutOfMemory { .. })));
    drop(buffer);
    assert_eq!(gpu.free_memory(), size);
}

#[test]
fn a_buffer_does_not_reach_into_its_neighbour() {
    let (mut bytes, gpu) = ([0_u8; 8], Gpu::new(&Settings::default()).unwrap());
    let start = bytes.as_mut_ptr().expose_provenance();
    // SAFETY: the bytes outlive the buffers.
    let [first, _second] = [0, 4].map(|offset| unsafe { gpu.register(start + offset, 4) }.unwrap());
    assert!(matches!(first.write(4, &[1]), Err(Error::Range(_))));
}

#[test]
fn settings_that_make_no_gpu_are_named() {
    let mut settings = Settings::default();
    settings.gpu = Some("sm_90".into());
    assert!(Gpu::new(&settings).unwrap_err().to_string().starts_with("unknown GPU `sm_90`"));
    settings.gpu = None;
    settings.compute_units = std::num::NonZeroU32::new(5000);
    assert_eq!(Gpu::new(&settings).unwrap_err().to_string(), "a GPU has at most 1024 compute units, not 5000");
}
