//! Running a hot loop with the best instructions that the CPU has.

/// Runs `work`, compiled for AVX2 and BMI if the CPU has them. `work` and what it calls must be `#[inline(always)]`.
#[inline(always)]
pub fn at_best<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the CPU has just been found to have these features.
        return unsafe { with_avx2(work) };
    }
    work()
}
