//! What the two x86 back ends share.

/// Defines methods whose bodies call intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident$(<const $constant:ident: i32>)?($($parameters:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name$(<const $constant: i32>)?($($parameters)*) -> $result {
            // SAFETY: only a back end's own handlers use its vector, and `Device::new` checks the CPU for its features.
            unsafe { $body }
        }
    )*};
}

/// Defines functions that are one instruction each, with the operands in a fixed order.
///
/// Which NaN comes out depends on that order, and the compiler feels free to swap the operands of the intrinsics. So does
/// the assembler where that shortens the instruction, unless a prefix fixes its encoding.
macro_rules! ordered_arithmetic {
    ($features:literal, $vector:ty, $class:ident, $prefix:literal) => {
        ordered_arithmetic!(@binary $features, $vector, $class, $prefix, vaddps vmulps vaddpd vmulpd);
        ordered_arithmetic!(@fused $features, $vector, $class, vfmadd231ps vfmadd231pd);

        #[inline]
        #[target_feature(enable = $features)]
        fn unknown(mut lanes: $vector) -> $vector {
            // SAFETY: there is no instruction.
            unsafe { std::arch::asm!("/* {} */", inout($class) lanes, options(pure, nomem, nostack, preserves_flags)) };
            lanes
        }
    };
    (@binary $features:literal, $vector:ty, $class:ident, $prefix:literal, $($name:ident)*) => {$(
        #[inline]
        #[target_feature(enable = $features)]
        fn $name(a: $vector, b: $vector) -> $vector {
            let result;
            // SAFETY: the instruction touches these three registers alone.
            unsafe {
                std::arch::asm!(concat!($prefix, stringify!($name), " {}, {}, {}"), lateout($class) result, in($class) a,
                    in($class) b, options(pure, nomem, nostack, preserves_flags));
            }
            result
        }
    )*};
    (@fused $features:literal, $vector:ty, $class:ident, $($name:ident)*) => {$(
        #[inline]
        #[target_feature(enable = $features)]
        fn $name(a: $vector, b: $vector, mut sum: $vector) -> $vector {
            // SAFETY: the instruction touches these three registers alone.
            unsafe {
                std::arch::asm!(concat!(stringify!($name), " {}, {}, {}"), inlateout($class) sum, in($class) a,
                    in($class) b, options(pure, nomem, nostack, preserves_flags));
            }
            sum
        }
    )*};
}

/// Reads the 16 bytes of one lane of a gather.
///
/// # Safety
/// `offsets[lane]` and the bytes that it leads to must be readable.
#[inline(always)]
pub unsafe fn quad(base: *const u8, offsets: *const u32, lane: usize) -> std::arch::x86_64::__m128i {
    // SAFETY: the caller's promise.
    unsafe { std::arch::x86_64::_mm_loadu_si128(base.wrapping_add(*offsets.add(lane) as usize).cast()) }
}
