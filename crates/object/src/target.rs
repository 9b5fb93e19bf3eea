//! What a code object was built for, and how well that suits a device.

use object::LittleEndian as LE;
use object::elf::EM_AMDGPU;
use object::read::elf::FileHeader;
use wavetank_isa::{Setting, Target};

use crate::elf::Header;
use crate::{Error, Result};

pub(crate) const ELFOSABI_AMDGPU_HSA: u8 = 64;

/// The code object version. Tools that target no runtime leave it out, and write the flags of version 4.
pub(crate) fn code_object_version(header: &Header) -> Result<u32> {
    if header.e_ident.os_abi.0 != ELFOSABI_AMDGPU_HSA {
        return Ok(4);
    }
    let (version, known) = (u32::from(header.e_ident.abi_version) + 2, 4..=6);
    if known.contains(&version) {
        Ok(version)
    } else {
        Err(Error::UnsupportedVersion { what: "code object", version, known })
    }
}

pub(crate) fn of_header(header: &Header) -> Result<Target> {
    if header.e_machine(LE) != EM_AMDGPU {
        return Err(Error::NotAmdGpu(header.e_machine(LE).0));
    }
    code_object_version(header)?;
    let flags = header.e_flags(LE).0;
    Target::from_elf_flags(flags).ok_or(Error::UnknownProcessor(flags))
}

/// How well code for `built_for` suits `device`, if it runs there at all. Greater is better.
pub(crate) fn fit(built_for: Target, device: Target) -> Option<(bool, u8)> {
    // A device that leaves a feature open is most like the default, which for xnack is off.
    let feature = |built_for, device| match (built_for, device) {
        (Setting::On, Setting::Any) => 0,
        (Setting::Any, _) => 1,
        _ => 2,
    };
    let features = feature(built_for.xnack, device.xnack) + feature(built_for.sramecc, device.sramecc);
    device.runs(built_for).then_some((built_for.processor == device.processor, features))
}
