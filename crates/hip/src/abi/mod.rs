//! The types and numbers of HIP's headers.

mod constants;
mod later;
mod status;
mod structs;

pub use constants::*;
pub use later::*;
pub use status::{Status, describe};
pub use structs::*;

impl From<Dim3> for [u32; 3] {
    fn from(Dim3 { x, y, z }: Dim3) -> Self {
        [x, y, z]
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs the HIP SDK, whose hipcc WAVETANK_TEST_HIPCC names"]
    fn every_size_offset_and_number_agrees_with_the_headers() {
        let statuses = status::STATUSES.iter().map(|(status, name, _)| (name.to_str().unwrap(), *status as usize));
        let mut source = String::from("#include <hip/hip_runtime_api.h>\n#include <hip/hip_deprecated.h>\n");
        for (expression, value) in [structs::LAYOUTS, constants::VALUES].concat().into_iter().chain(statuses) {
            source += &format!("static_assert({} == {value}u);\n", expression.replace("r#", ""));
        }
        let file = tempfile::Builder::new().suffix(".hip").tempfile().unwrap();
        std::fs::write(&file, source).unwrap();
        let hipcc = std::env::var_os("WAVETANK_TEST_HIPCC").unwrap();
        let output = Command::new(hipcc).args(["--offload-host-only", "-fsyntax-only"]).arg(file.path()).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
