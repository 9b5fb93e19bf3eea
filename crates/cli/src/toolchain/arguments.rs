//! From hipcc's arguments to clang's.

use std::ffi::OsString;

use wavetank_isa::Target;

use super::is_hip_source;

/// Flags whose value is the next argument, which may look like a source file or a flag.
const TAKE_A_VALUE: &[&str] = &[
    "-o",
    "-include",
    "-imacros",
    "-MF",
    "-MT",
    "-MQ",
    "-I",
    "-isystem",
    "-L",
    "-D",
    "-mllvm",
    "-Xclang",
    "-Xlinker",
    "-Xarch_device",
    "-Xarch_host",
    "-Xoffload-linker",
];

/// Flags that stop the compiler before it links a host program.
const STOP_EARLY: &[&str] =
    &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--offload-device-only", "--cuda-device-only"];

/// Names `target` unless the arguments name one. Left to itself, the compiler would ask the GPU that is not there.
pub fn with_target(arguments: &[OsString], target: Target) -> Vec<OsString> {
    let flag = OsString::from(format!("--offload-arch={target}"));
    let names_target = |argument: &OsString| {
        let prefixes = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="];
        prefixes.iter().any(|prefix| argument.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    let default = (!arguments.iter().any(names_target)).then_some(&flag);
    let given = arguments.iter().map(|argument| if argument == "--offload-arch=native" { &flag } else { argument });
    default.into_iter().chain(given).cloned().collect()
}

/// Clang's arguments for hipcc's. `link_flags` are added if the command links.
pub fn for_clang(arguments: Vec<OsString>, link_flags: Vec<OsString>) -> Vec<OsString> {
    // hipcc optimises unless told otherwise, and the last -O wins.
    let mut result: Vec<OsString> = vec!["-O3".into()];
    let (mut links, mut language_is_given) = (true, false);
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy().into_owned();
        links &= !STOP_EARLY.contains(&text.as_str());
        if text == "--genco" {
            links = false;
            result.extend(["--offload-device-only".into(), "-c".into()]);
        } else if let Some(targets) = text.strip_prefix("--amdgpu-target=") {
            result.push(format!("--offload-arch={targets}").into());
        } else if let Some(joined) = text.strip_prefix("-x") {
            let language = if joined.is_empty() { arguments.next() } else { Some(joined.into()) };
            language_is_given = language.as_ref().is_some_and(|language| language != "none");
            result.extend(["-x".into()].into_iter().chain(language));
        } else if TAKE_A_VALUE.contains(&text.as_str()) {
            result.extend([argument].into_iter().chain(arguments.next()));
        } else if text == "-mwavefrontsize64" {
            result.extend([argument, "-DWAVETANK_SDK_WAVE64".into()]);
        } else if !text.starts_with('-') && !language_is_given && is_hip_source(&argument) {
            result.extend(["-x".into(), "hip".into(), argument, "-x".into(), "none".into()]);
        } else {
            result.push(argument);
        }
    }
    if links {
        result.splice(..0, ["--hip-link".into(), "-fuse-ld=lld".into()]);
        result.extend(link_flags);
    }
    result
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;

    fn translate(line: &str) -> OsString {
        let arguments: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        for_clang(with_target(&arguments, "gfx942".parse().unwrap()), vec!["-lm".into()]).join(OsStr::new(" "))
    }

    #[test]
    fn sources_are_hip_and_objects_are_not() {
        let expected = "--hip-link -fuse-ld=lld -O3 --offload-arch=gfx942 -x hip a.cpp -x none b.o -o c.cc -lm";
        assert_eq!(translate("a.cpp b.o -o c.cc"), expected);
    }

    #[test]
    fn genco_does_not_link() {
        let expected = "-O3 --offload-device-only -c --offload-arch=gfx1100 -x hip k.hip -x none";
        assert_eq!(translate("--genco --amdgpu-target=gfx1100 k.hip"), expected);
    }

    #[test]
    fn a_language_that_is_given_stays() {
        assert_eq!(translate("--offload-arch=native -c -xc++ a.cpp"), "-O3 --offload-arch=gfx942 -c -x c++ a.cpp");
    }
}
