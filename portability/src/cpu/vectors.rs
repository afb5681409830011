//! What a kernel's loop tells the passes of `cargo einkorn` on the host's code, so that it gets a CPU's vectors.

use std::marker::PhantomData;

use crate::Policy;

/// Defines a function that returns its argument, through a marker that the optimiser cannot see through.
macro_rules! marker {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[inline(always)]
        #[allow(unused_mut, reason = "only some builds have the marker")]
        pub(crate) fn $name(mut number: usize) -> usize {
            // SAFETY: the assembly is only comments.
            #[cfg(all(has_device_compiler, target_arch = "x86_64", not(debug_assertions)))]
            unsafe {
                std::arch::asm!(
                    concat!(einkorn_primitives::cpu_marker!($name), "/* {} */"),
                    inout(reg) number,
                    options(pure, nomem, nostack, preserves_flags)
                );
            }
            number
        }
    };
}

marker!(
    /// Says that the loop with this counter may run its iterations side by side. None may access memory that another writes,
    /// and all use the result in place of the counter.
    independent
);
marker!(
    /// Hides the length of such a loop, so that it is not unrolled before it is vectorised.
    opaque
);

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
