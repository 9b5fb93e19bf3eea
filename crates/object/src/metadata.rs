//! The MessagePack note that tells a runtime how to launch each kernel.
//!
//! Keys are those of LLVM's "User Guide for AMDGPU Backend", section "Code Object V5 Metadata". Hand-written kernels
//! leave out keys that the guide requires, and AMD's runtime accepts that, so nearly all have a default here.

use serde::{Deserialize, Deserializer};

use crate::{Error, Result};

/// A code object's metadata.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    /// The kernels, in the note's order.
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.printf")]
    printf: Vec<String>,
}

/// What the compiler says of one kernel.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub struct KernelMetadata {
    /// The mangled name.
    #[serde(rename = ".name")]
    pub name: String,
    /// The name of the descriptor's symbol.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    /// Explicit arguments, then hidden ones.
    #[serde(rename = ".args")]
    pub args: Vec<Argument>,
    /// Bytes of arguments, hidden ones included.
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u32,
    /// The alignment of the arguments.
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_segment_align: u32,
    /// Bytes of LDS per workgroup, without what a launch adds.
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u32,
    /// Bytes of scratch per work-item, without a dynamic stack.
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u32,
    /// The kernel recurses or calls through pointers.
    #[serde(rename = ".uses_dynamic_stack")]
    pub uses_dynamic_stack: bool,
    /// The most work-items that a workgroup may have.
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_flat_workgroup_size: Option<u32>,
    /// The only workgroup shape that the kernel was compiled for.
    #[serde(rename = ".reqd_workgroup_size", deserialize_with = "required_size")]
    pub reqd_workgroup_size: Option<[u32; 3]>,
    /// SGPRs in use, with VCC and the like.
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    /// VGPRs in use. Where the two share a file, this includes the AccVGPRs.
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    /// AccVGPRs in use.
    #[serde(rename = ".agpr_count")]
    pub agpr_count: u32,
    /// Stores that spill an SGPR.
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spill_count: u32,
    /// Stores that spill a VGPR.
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spill_count: u32,
    /// When the kernel runs.
    #[serde(rename = ".kind")]
    pub kind: KernelKind,
}

/// Zeros say that no size is required.
fn required_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<[u32; 3]>, D::Error> {
    Ok(Option::deserialize(deserializer)?.filter(|size| *size != [0; 3]))
}

/// When a kernel runs.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum KernelKind {
    /// Once after loading, to run the constructors of device variables.
    Init,
    /// Once before unloading, to run their destructors.
    Fini,
    /// When the program launches it.
    #[default]
    #[serde(other)]
    Normal,
}

/// One argument in the kernarg segment.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Argument {
    /// Its name in the source, which HIP compilers seldom record.
    #[serde(rename = ".name")]
    pub name: Option<String>,
    /// Its type in the source, which only OpenCL compilers record.
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    /// Bytes from the start of the segment.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// Its size in bytes.
    #[serde(rename = ".size")]
    pub size: u32,
    /// What it holds.
    #[serde(rename = ".value_kind")]
    pub kind: ValueKind,
    /// The alignment that a [`ValueKind::DynamicSharedPointer`] needs.
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
}

macro_rules! value_kinds {
    ($($variant:ident $name:literal,)*) => {
        /// What an argument holds. The runtime fills in the hidden ones.
        #[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
        #[serde(from = "String")]
        pub enum ValueKind {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// A kind newer than this table.
            Other(String),
        }

        impl ValueKind {
            pub(crate) const NAMES: &[&str] = &[$($name,)*];

            /// Its name in the metadata.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<String> for ValueKind {
            fn from(name: String) -> Self {
                match name.as_str() {
                    $($name => Self::$variant,)*
                    _ => Self::Other(name),
                }
            }
        }
    };
}

value_kinds! {
    ByValue "by_value",
    GlobalBuffer "global_buffer",
    DynamicSharedPointer "dynamic_shared_pointer",
    Sampler "sampler",
    Image "image",
    Pipe "pipe",
    Queue "queue",
    HiddenBlockCountX "hidden_block_count_x",
    HiddenBlockCountY "hidden_block_count_y",
    HiddenBlockCountZ "hidden_block_count_z",
    HiddenGroupSizeX "hidden_group_size_x",
    HiddenGroupSizeY "hidden_group_size_y",
    HiddenGroupSizeZ "hidden_group_size_z",
    HiddenRemainderX "hidden_remainder_x",
    HiddenRemainderY "hidden_remainder_y",
    HiddenRemainderZ "hidden_remainder_z",
    HiddenGlobalOffsetX "hidden_global_offset_x",
    HiddenGlobalOffsetY "hidden_global_offset_y",
    HiddenGlobalOffsetZ "hidden_global_offset_z",
    HiddenGridDims "hidden_grid_dims",
    HiddenNone "hidden_none",
    HiddenPrintfBuffer "hidden_printf_buffer",
    HiddenHostcallBuffer "hidden_hostcall_buffer",
    HiddenMultigridSyncArg "hidden_multigrid_sync_arg",
    HiddenHeapV1 "hidden_heap_v1",
    HiddenDefaultQueue "hidden_default_queue",
    HiddenCompletionAction "hidden_completion_action",
    HiddenDynamicLdsSize "hidden_dynamic_lds_size",
    HiddenPrivateBase "hidden_private_base",
    HiddenSharedBase "hidden_shared_base",
    HiddenQueuePtr "hidden_queue_ptr",
}

impl ValueKind {
    /// Whether the runtime, not the caller, gives the value.
    pub fn is_hidden(&self) -> bool {
        self.name().starts_with("hidden_")
    }
}

/// A format of buffered printf, which writes an identifier to its buffer in place of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintfFormat {
    /// The identifier: a small number from OpenCL, the text's hash from HIP.
    pub id: u64,
    /// The size of each argument in bytes. HIP states none.
    pub argument_sizes: Vec<u32>,
    /// The format. OpenCL's has its control characters escaped as in C source.
    pub format: String,
}

impl PrintfFormat {
    /// Reads `ID:N:SIZE_1:...:SIZE_N:FORMAT`, or HIP's `0:0:HASH,FORMAT`.
    fn parse(text: &str) -> Option<Self> {
        if let Some(rest) = text.strip_prefix("0:0:") {
            let (hash, format) = rest.split_once(',')?;
            let id = u64::from_str_radix(hash, 16).ok()?;
            return Some(Self { id, argument_sizes: Vec::new(), format: format.to_owned() });
        }
        let (id, rest) = text.split_once(':')?;
        let (count, mut rest) = rest.split_once(':')?;
        let mut argument_sizes = Vec::new();
        for _ in 0..count.parse::<u32>().ok()? {
            let (size, tail) = rest.split_once(':')?;
            argument_sizes.push(size.parse().ok()?);
            rest = tail;
        }
        Some(Self { id: id.parse().ok()?, argument_sizes, format: rest.to_owned() })
    }
}

impl Metadata {
    /// Adds one note. A linker that joins several objects keeps the note of each.
    pub(crate) fn add_note(&mut self, note: &[u8]) -> Result<()> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(note);
        // Real notes nest five deep; a damaged one must not exhaust the stack.
        reader.set_max_depth(32);
        let part = Self::deserialize(&mut reader).map_err(|error| Error::Metadata(error.to_string()))?;
        self.kernels.extend(part.kernels);
        self.printf.extend(part.printf);
        Ok(())
    }

    /// The formats of buffered printf, without any that are not well formed.
    pub fn printf_formats(&self) -> impl Iterator<Item = PrintfFormat> + '_ {
        self.printf.iter().filter_map(|text| PrintfFormat::parse(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printf_formats_of_opencl_and_hip() {
        let format = |id, sizes: &[u32], text: &str| {
            Some(PrintfFormat { id, argument_sizes: sizes.to_vec(), format: text.to_owned() })
        };
        assert_eq!(PrintfFormat::parse("7:2:4:8:x: %d %f"), format(7, &[4, 8], "x: %d %f"));
        assert_eq!(PrintfFormat::parse("0:0:1f,a, b: %d"), format(0x1f, &[], "a, b: %d"));
        assert_eq!(PrintfFormat::parse("1:4000000000:4:"), None);
    }
}
