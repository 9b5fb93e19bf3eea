//! The choice of host instructions.

use std::fmt;

/// The host instructions that execute lanes. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// 16 lanes at a time, with AVX-512 F, BW, CD, DQ and VL.
    Avx512,
    /// 8 lanes at a time, with AVX2, FMA and F16C.
    Avx2,
    /// Plain Rust, for any CPU.
    Portable,
}

impl Backend {
    /// All of them, fastest first.
    pub const ALL: [Self; 3] = [Self::Avx512, Self::Avx2, Self::Portable];

    /// The fastest that this CPU has.
    pub fn best() -> Self {
        Self::ALL.into_iter().find(|backend| backend.is_available()).unwrap_or(Self::Portable)
    }

    /// Whether this CPU has its instructions.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        #[cfg(not(target_arch = "x86_64"))]
        macro_rules! has {
            ($($feature:tt)*) => {
                false
            };
        }
        match self {
            Self::Avx512 => Self::Avx2.is_available() && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
            Self::Avx2 => has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt"),
            Self::Portable => true,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avx512 => "AVX-512",
            Self::Avx2 => "AVX2",
            Self::Portable => "portable code",
        })
    }
}
