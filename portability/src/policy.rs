//! The ranges that a pattern runs over.

use std::ops::Range;

use einkorn_primitives::kernel::{Descriptor, Kernel};
use einkorn_views::Point;

use crate::domain::Domain;
use crate::sealed::Sealed;

/// The indices of a launch: `a..b`, or `[a..b, c..d, ...]` with up to eight axes, all of `usize`.
///
/// The kernel is called exactly once for each index, in no promised order. A range whose end is not
/// above its start is empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range that a kernel can run over",
    note = "use `a..b` or `[a..b, c..d]`, of `usize`"
)]
pub trait Policy: Sealed + Sized {
    /// What the kernel receives: `usize` for a range, `[usize; N]` for an array of them.
    type Index: Point;

    /// Lets a GPU contract `a * b + c` into one instruction, with one rounding, as CUDA does by default.
    ///
    /// It is faster and no less accurate, but the last bits then differ between back ends.
    fn fused(self) -> Fused<Self> {
        Fused(self)
    }

    /// Marks a kernel as meant for the CPU only. It is not compiled for GPUs, so it may allocate, do I/O
    /// and call foreign code. Launching it on a GPU or the emulator is an error.
    fn host_only(self) -> HostOnly<Self> {
        HostOnly(self)
    }

    #[doc(hidden)]
    fn domain(&self) -> Domain;

    /// The device code of `K` under this policy, if it has any.
    #[doc(hidden)]
    #[inline(always)]
    fn descriptor<K: Kernel, const FUSED: bool>() -> Option<&'static Descriptor> {
        Some(Descriptor::of::<K, FUSED>())
    }
}

/// The policy that [`Policy::fused`] makes.
#[derive(Clone, Debug)]
#[must_use = "pass it to a pattern"]
pub struct Fused<P>(P);

/// The policy that [`Policy::host_only`] makes.
#[derive(Clone, Debug)]
#[must_use = "pass it to a pattern"]
pub struct HostOnly<P>(P);

impl Sealed for Range<usize> {}
impl<const N: usize> Sealed for [Range<usize>; N] {}
impl<P> Sealed for Fused<P> {}
impl<P> Sealed for HostOnly<P> {}

impl Policy for Range<usize> {
    type Index = usize;

    #[inline]
    fn domain(&self) -> Domain {
        Domain::new(std::array::from_ref(self))
    }
}

impl<const N: usize> Policy for [Range<usize>; N] {
    type Index = [usize; N];

    #[inline]
    fn domain(&self) -> Domain {
        Domain::new(self)
    }
}

impl<P: Policy> Policy for Fused<P> {
    type Index = P::Index;

    #[inline]
    fn domain(&self) -> Domain {
        self.0.domain()
    }

    #[inline(always)]
    fn descriptor<K: Kernel, const FUSED: bool>() -> Option<&'static Descriptor> {
        P::descriptor::<K, true>()
    }
}

impl<P: Policy> Policy for HostOnly<P> {
    type Index = P::Index;

    #[inline]
    fn domain(&self) -> Domain {
        self.0.domain()
    }

    #[inline(always)]
    fn descriptor<K: Kernel, const FUSED: bool>() -> Option<&'static Descriptor> {
        None
    }
}
