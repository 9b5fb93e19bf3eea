use std::io::Cursor;

use wavetank_object::{Bundle, Error, bundles, code_objects, image_size, read_file};

use crate::{CLANG, code_object, compile, compress, run};

const TWO: &str = "--offload-arch=gfx942 --offload-arch=gfx1100";

#[test]
#[ignore = "needs LLVM"]
fn every_wrapping_gives_the_same_code_and_its_own_size() {
    let plain = compile(TWO);
    let code = |image: &[u8]| Bundle::parse(image.to_vec()).unwrap().select("gfx1100".parse().unwrap()).unwrap();
    let bare = code(&plain).bytes().to_vec();
    let mut images = vec![plain.clone(), bare.clone()];
    images.extend((1..=3).flat_map(|version| [true, false].map(|zlib| compress(&plain, version, zlib))));
    for image in &images {
        assert_eq!(code(image).bytes(), &bare);
    }

    images.push(compile(&format!("{TWO} --offload-compress")));
    assert!(images.last().unwrap().starts_with(b"CCOB"));
    for image in images {
        assert_eq!(code(&image).kernels().unwrap().len(), 6);
        let in_memory = [&image[..], &[0xa5; 10_000]].concat();
        assert_eq!(image_size(Cursor::new(in_memory)), Ok(image.len() as u64), "{:?}", &image[..8]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_best_entry_is_the_most_exact() {
    let targets = ["gfx11-generic", "gfx1100", "gfx90a:xnack+", "gfx90a:xnack-", "gfx942:sramecc+", "gfx803"];
    let bundle = Bundle::parse(compile(&targets.map(|target| format!("--offload-arch={target} ")).concat())).unwrap();
    let best = |device: &str| bundle.select(device.parse().unwrap()).map(|object| object.target().to_string());
    assert_eq!(best("gfx1100").unwrap(), "gfx1100");
    assert_eq!(best("gfx1151").unwrap(), "gfx11-generic");
    assert_eq!(best("gfx90a:xnack+").unwrap(), "gfx90a:xnack+");
    assert_eq!(best("gfx90a").unwrap(), "gfx90a:xnack-");
    assert_eq!(best("gfx942:sramecc+:xnack-").unwrap(), "gfx942:sramecc+");
    assert_eq!(
        best("gfx942:sramecc-").unwrap_err().to_string(),
        "no code for gfx942:sramecc-: it was built for gfx11-generic, gfx1100, gfx803, gfx90a:xnack+, gfx90a:xnack-, \
         gfx942:sramecc+"
    );
}

#[test]
#[ignore = "needs LLVM"]
fn a_host_library_holds_a_bundle_for_each_translation_unit() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &format!("{CLANG} -c -fPIC {TWO} -o a.o"));
    run(folder.path(), &format!("{CLANG} -c -fPIC --offload-arch=gfx942 --offload-compress -cuid=b -o b.o"));
    run(folder.path(), &format!("{CLANG} -c -fPIC --offload-arch=gfx1201 -cuid=c -o c.o"));
    run(folder.path(), "ld.lld-22 -shared --allow-multiple-definition a.o b.o c.o -o library");
    let library = read_file(folder.path().join("library")).unwrap();

    let sizes: Vec<usize> = bundles(library.clone()).unwrap().map(|bundle| bundle.unwrap().entries().len()).collect();
    assert_eq!(sizes, [2, 1, 1]);
    let count =
        |device: Option<&str>| code_objects(library.clone(), device.map(|name| name.parse().unwrap())).unwrap().len();
    assert_eq!([count(None), count(Some("gfx942")), count(Some("gfx1201"))], [4, 2, 1]);
}

#[test]
#[ignore = "needs LLVM"]
fn an_unknown_processor_is_named_by_its_flags() {
    let mut bytes = code_object("--offload-arch=gfx1100").bytes().to_vec();
    bytes[48] = 0xfe;
    assert_eq!(code_objects(bytes, None).unwrap_err(), Error::UnknownProcessor(0xfe));
}

#[test]
fn other_files_are_refused() {
    let this_program = read_file(std::env::current_exe().unwrap()).unwrap();
    assert_eq!(code_objects(this_program, None).unwrap_err(), Error::NoDeviceCode);
    assert_eq!(code_objects(Vec::new(), None).unwrap_err(), Error::UnknownFormat);
    assert_eq!(code_objects("__global__ void f() {}", None).unwrap_err(), Error::UnknownFormat);
}

#[test]
fn a_later_compressed_bundle_is_refused_by_its_version() {
    assert_eq!(
        code_objects(compress(b"anything", 4, false), None).unwrap_err().to_string(),
        "compressed bundle version 4 is not supported: this wavetank reads versions 1 to 3"
    );
}
