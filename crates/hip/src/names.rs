// The names under which programs look for the runtime. Build scripts `include!` this file, so it stands alone.

/// The soname of the library that holds the runtime.
pub const CORE_SONAME: &str = "libwavetank-core.so";

/// The sonames that HIP programs ask for. Each is an empty library that depends on the core.
pub const HIP_SONAMES: &[&str] = &[
    "libamdhip64.so",
    "libamdhip64.so.5",
    "libamdhip64.so.6",
    "libamdhip64.so.7",
    "libhiprtc.so",
    "libhiprtc.so.5",
    "libhiprtc.so.6",
    "libhiprtc.so.7",
];

/// The symbol versions of `libamdhip64.so`. A program that names one that is missing does not start.
pub const VERSION_NODES: &[&str] = &[
    "hip_4.2", "hip_4.3", "hip_4.4", "hip_4.5", "hip_5.0", "hip_5.1", "hip_5.2", "hip_5.3", "hip_5.4", "hip_5.5",
    "hip_5.6", "hip_5.7", "hip_6.0", "hip_6.1", "hip_6.2", "hip_6.3", "hip_6.4", "hip_6.5", "hip_7.0", "hip_7.1",
    "hip_7.2",
];
