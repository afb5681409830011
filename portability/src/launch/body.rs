//! The loops that call a pattern's closure, and the functions that `cargo einkorn` knows by their paths.

use einkorn_primitives::{Mode, assert_paths};
use einkorn_views::{Bind, Point};

use crate::launch::index_map::IndexMap;
use crate::{Policy, Prefix};

assert_paths!(run: RUN, emit: EMIT, nested: NESTED, on_gpu_threads: ON_GPU_THREADS, widest: WIDEST);

/// Calls `body` on `rows` runs of `columns` indices from `start`, and writes what it returns to `out`, in
/// order.
///
/// LLVM always inlines a function that has one caller, and may give up on one that has two. So this
/// loop is shared by every back end and never inlined on the host: a CPU passes long runs, which are
/// vectorised; a GPU lane passes constants. The device compiler knows this function by its path, inlines
/// it and folds them.
///
/// # Safety
///
/// Each index may be bound, as [`Bind::bind`] demands, and `out` has room for all results.
#[inline(never)]
pub(crate) unsafe fn run<P: Policy, A: Bind<P::Index>, T, F>(
    (index_map, args): &(IndexMap<P, A>, A),
    body: &F,
    mode: Mode,
    start: P::Index,
    rows: usize,
    columns: usize,
    mut out: *mut T,
) where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    // In locals, the optimiser knows that the kernel's stores leave them alone.
    let (index_map, args, body) = (*index_map, *args, *body);
    for row in 0..if P::Index::RANK < 2 { 1 } else { rows } {
        for column in 0..columns {
            let index = index_map.moved(start, row, column);
            // SAFETY: the caller's promise. The closure takes any lifetime, so it cannot keep an accessor.
            unsafe { out.add(column).write(body(index, args.bind(mode, index))) };
        }
        // SAFETY: at most one past the last result.
        out = unsafe { out.add(columns) };
    }
}

/// The `out` of a closure that returns nothing.
pub(crate) const NOWHERE: *mut () = std::ptr::dangling_mut();

/// Like [`run`], for one row of a scan's second closure. `sums` has the result before the first iteration, and then
/// that after each.
///
/// # Safety
///
/// As for `run`, and there are `len + 1` sums.
#[inline(never)]
pub(crate) unsafe fn emit<P: Policy, A: Bind<P::Index>, T: Copy, F>(
    (index_map, args): &(IndexMap<P, A>, A),
    body: &F,
    mode: Mode,
    start: P::Index,
    len: usize,
    sums: *const T,
) where
    F: for<'k> Fn(P::Index, Prefix<T>, A::Item<'k>) + Copy,
{
    let (index_map, args, body) = (*index_map, *args, *body);
    for k in 0..len {
        let index = index_map.moved(start, 0, k);
        // SAFETY: as in `run`.
        unsafe {
            let prefix = Prefix { exclusive: sums.add(k).read(), inclusive: sums.add(k).add(1).read() };
            body(index, prefix, args.bind(mode, index));
        }
    }
}

/// Calls the closure of a team's nested call.
///
/// If there is a device compiler, this function keeps the closure apart from the team's body until that has looked at it.
/// An optimiser would turn an atomic that the two share into a plain variable, of which each thread has its own.
#[cfg_attr(has_device_compiler, inline(never))]
#[cfg_attr(not(has_device_compiler), inline(always))]
pub(crate) fn nested<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// Keeps code for lanes apart from the user's code around it, until the device compiler inlines it. The host's
/// optimiser, which does not know what a barrier is, then learns nothing from it that would make it copy one.
#[inline(never)]
pub(crate) fn on_gpu_threads<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Says how a launch may round differently from its source.
pub(crate) trait Rounding {
    const FUSES: bool;
    const REGROUPS: bool;
}

impl<P: Policy> Rounding for P {
    const FUSES: bool = P::TUNING.fused != 0;
    const REGROUPS: bool = P::IS_REGROUPED;
}

/// Calls `work`, which calls [`run`] or [`emit`], with the widest vectors that the CPU has.
///
/// `cargo einkorn` inlines those loops into the functions named `wide`, and fuses and regroups there. Each is a copy of the kernel,
/// so only one that asks for faster arithmetic gets AVX-512.
#[inline(always)]
pub(crate) fn widest<K: Rounding, R>(work: impl FnOnce() -> R) -> R {
    /// The assembly tells `cargo einkorn` what it may do, and keeps rustc from merging the kinds.
    #[cfg(target_arch = "x86_64")]
    macro_rules! run_with {
        ($($feature:tt)*) => {{
            $(#[target_feature(enable = $feature)])*
            #[inline(never)]
            fn wide<K: Rounding, R>(work: impl FnOnce() -> R) -> R {
                // SAFETY: they are comments.
                unsafe {
                    std::arch::asm!(einkorn_primitives::cpu_marker!(wide), options(nomem, nostack, preserves_flags));
                    if K::FUSES {
                        std::arch::asm!(einkorn_primitives::cpu_marker!(fused), options(nomem, nostack, preserves_flags));
                    }
                    if K::REGROUPS {
                        std::arch::asm!(einkorn_primitives::cpu_marker!(regrouped), options(nomem, nostack, preserves_flags));
                    }
                }
                work()
            }
            if $(std::is_x86_feature_detected!($feature))&&* {
                // SAFETY: the CPU has these features.
                return unsafe { wide::<K, R>(work) };
            }
        }};
    }

    #[cfg(target_arch = "x86_64")]
    if const { !cfg!(debug_assertions) } {
        if const { K::FUSES || K::REGROUPS } {
            // The last leaves out the CPUs before Ice Lake, which slow down for these vectors.
            run_with!("bmi2" "avx2" "avx512f" "avx512bw" "avx512vl" "avx512dq" "avx512vbmi2");
        }
        run_with!("bmi2" "avx2" "fma");
    }
    work()
}
