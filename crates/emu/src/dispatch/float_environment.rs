//! Kernels run on the caller's thread, whose program may have changed the rounding mode or, through `-ffast-math`,
//! turned denormals off.

/// While it lives, the thread has the default floating-point environment.
pub struct Defaults {
    #[cfg(target_arch = "x86_64")]
    saved: u32,
}

#[cfg(target_arch = "x86_64")]
impl Defaults {
    /// Round to nearest, with denormals, and with all exceptions masked.
    const MXCSR: u32 = 0x1f80;

    pub fn enter() -> Self {
        let mut saved = 0;
        // SAFETY: this writes four bytes to `saved`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut saved, options(nostack, preserves_flags)) };
        Self::load(Self::MXCSR);
        Self { saved }
    }

    fn load(value: u32) {
        // SAFETY: the value is either the one that Rust assumes, or the one that the caller came with.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}

#[cfg(target_arch = "x86_64")]
impl Drop for Defaults {
    fn drop(&mut self) {
        Self::load(self.saved);
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Defaults {
    pub fn enter() -> Self {
        Self {}
    }
}
