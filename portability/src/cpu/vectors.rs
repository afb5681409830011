//! What a kernel's loop tells the passes of `cargo einkorn` on the host's code, so that it gets a CPU's vectors.

use std::marker::PhantomData;

use einkorn_primitives::tuning::cpu::STREAMED_BYTES;

use crate::Policy;

/// Defines a function that returns its argument, through a marker that the optimiser cannot see through.
macro_rules! marker {
    ($(#[$doc:meta])* $name:ident: $T:ty) => {
        $(#[$doc])*
        #[inline(always)]
        #[allow(unused_mut, reason = "only some builds have the marker")]
        #[allow(clippy::pointers_in_nomem_asm_block, reason = "nothing is accessed")]
        pub(crate) fn $name(mut value: $T) -> $T {
            // SAFETY: the assembly is only comments.
            #[cfg(all(has_device_compiler, target_arch = "x86_64", not(debug_assertions)))]
            unsafe {
                std::arch::asm!(
                    concat!(einkorn_primitives::cpu_marker!($name), "/* {} */"),
                    inout(reg) value,
                    options(pure, nomem, nostack, preserves_flags)
                );
            }
            value
        }
    };
}

marker!(
    /// Says that the loop with this counter may run its iterations side by side. None may access memory that another writes,
    /// except through a [`way`], and all use the result in place of the counter.
    independent: usize
);
marker!(
    /// Hides the length of such a loop, so that it is not unrolled before it is vectorised.
    opaque: usize
);
marker!(
    /// Says that nothing writes the view at this address during the launch.
    input: *mut u8
);

/// Whether this build has the markers.
pub(crate) const HAS_MARKERS: bool =
    cfg!(all(has_device_compiler, target_arch = "x86_64", not(debug_assertions)));

/// Returns `counter % WAYS`, the number of the running result for an iteration of an [independent] loop from zero. Only
/// iterations with different numbers may then run side by side. `WAYS` is a power of two.
#[inline(always)]
#[allow(unused_mut, reason = "only some builds have the marker")]
pub(crate) fn way<const WAYS: usize>(counter: usize) -> usize {
    let mut way = counter % WAYS;
    // SAFETY: the assembly is only comments.
    #[cfg(all(has_device_compiler, target_arch = "x86_64", not(debug_assertions)))]
    unsafe {
        std::arch::asm!(
            concat!(einkorn_primitives::cpu_marker!(way), "/* {} {} {} */"),
            inout(reg) way,
            in(reg) counter,
            in(reg) WAYS,
            options(pure, nomem, nostack, preserves_flags)
        );
    }
    way
}

/// Whether a launch of so many iterations may store its output past the caches, if its elements are the largest that can be.
#[inline(always)]
pub(crate) fn may_stream(iterations: usize) -> bool {
    iterations as u64 >= STREAMED_BYTES / 8
}

/// Calls `work`, which is part of a launch of so many iterations, and lets it store a large output past the caches.
#[inline(always)]
pub(crate) fn streaming(_iterations: usize, work: impl FnOnce()) {
    // SAFETY: the assembly is only comments.
    #[cfg(all(has_device_compiler, target_arch = "x86_64", not(debug_assertions)))]
    unsafe {
        std::arch::asm!(
            concat!(einkorn_primitives::cpu_marker!(iterations), "/* {} */"),
            in(reg) _iterations,
            options(nomem, nostack, preserves_flags)
        );
    }
    work();
    // A release does not order non-temporal stores. A panic does, with the locked instruction that counts it.
    #[cfg(target_arch = "x86_64")]
    if may_stream(_iterations) {
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe { std::arch::x86_64::_mm_sfence() };
    }
}

/// Says how a launch may round differently from its source.
pub(crate) trait Rounding {
    const FUSES: bool;
    const REGROUPS: bool;
    /// Whether its iterations depend on each other, though its arguments do not show that.
    const IS_IN_ORDER: bool = false;
}

/// The rounding of `P`, for iterations that update an array which they capture.
pub(crate) struct InOrder<P>(PhantomData<P>);

impl<P: Policy> Rounding for InOrder<P> {
    const FUSES: bool = P::FUSES;
    const REGROUPS: bool = P::REGROUPS;
    const IS_IN_ORDER: bool = true;
}

impl<P: Policy> Rounding for P {
    const FUSES: bool = P::TUNING.fused != 0;
    const REGROUPS: bool = P::IS_REGROUPED;
}
