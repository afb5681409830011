//! Fences and prefetches.

use einkorn_primitives::atomic;
use einkorn_primitives::instruction::{Instruction, Opcode};

use crate::order::{FenceOrdering, Ordering};
use crate::scope::Scope;

/// Orders the calling thread's memory accesses before and after the call, as seen by all threads within `scope`. The
/// meaning is that of [`std::sync::atomic::fence`]. With the scope `Device`, it serves as CUDA's `__threadfence`.
///
/// ```
/// # use einkorn::{AtomicSlice, fence, order::*, scope::Device};
/// let mut cells = [0_u32; 2];
/// let cells = AtomicSlice::new(&mut cells);
/// std::thread::scope(|threads| {
///     threads.spawn(|| {
///         cells.at(0).store(42);
///         fence(Release, Device);
///         cells.at(1).store(1);
///     });
///     while cells.at(1).load() == 0 {}
///     fence(Acquire, Device);
///     assert_eq!(cells.at(0).load(), 42);
/// });
/// ```
#[doc(alias("__threadfence", "__threadfence_block", "__threadfence_system", "memory_fence"))]
#[inline(always)]
pub fn fence<O: FenceOrdering, S: Scope>(_ordering: O, _scope: S) {
    any_fence::<O, S>();
}

#[inline(always)]
pub(crate) fn any_fence<O: Ordering, S: Scope>() {
    // SAFETY: a fence has no address, and works outside a launch too.
    unsafe {
        atomic!(Instruction::new(Opcode::Fence, 4, O::ORDER, S::SCOPE), std::ptr::null_mut::<u8>(), 0, 0)
    };
}

/// Hints that `value` will soon be read once. The hint changes no result.
///
/// An x86-64 CPU fetches the value past its outer caches, and a GPU with an x86-64 host fetches it into L2. With other
/// hosts the call does nothing.
///
/// ```
/// # use einkorn::prefetch_for_load;
/// let (x, order) = ([1.0, 2.0, 3.0], [2, 0, 1]);
/// let mut sum = 0.0;
/// for k in 0..3 {
///     prefetch_for_load(&x[order[(k + 1) % 3]]);
///     sum += x[order[k]];
/// }
/// assert_eq!(sum, 6.0);
/// ```
#[doc(alias = "KOKKOS_NONTEMPORAL_PREFETCH_LOAD")]
#[inline(always)]
pub fn prefetch_for_load<T>(value: &T) {
    prefetch::<false>(std::ptr::from_ref(value).cast());
}

/// Like [`prefetch_for_load`], for a value that will soon be written.
#[inline(always)]
pub fn prefetch_for_store<T>(value: &T) {
    prefetch::<true>(std::ptr::from_ref(value).cast());
}

#[inline(always)]
pub(crate) fn prefetch<const STORE: bool>(_at: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch accesses nothing. The third bit of a hint means "to write".
    unsafe {
        use std::arch::x86_64::{_MM_HINT_NTA, _mm_prefetch};
        if STORE { _mm_prefetch::<{ _MM_HINT_NTA | 4 }>(_at) } else { _mm_prefetch::<_MM_HINT_NTA>(_at) }
    }
}
