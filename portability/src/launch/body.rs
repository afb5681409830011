//! The loops that call a pattern's closure, and the other functions that `cargo einkorn` finds by their paths.

use std::mem::MaybeUninit;

use einkorn_primitives::{Mode, assert_paths};
use einkorn_views::{Bind, Point};

use crate::cpu::vectors::{HAS_MARKERS, Rounding, independent, way};
use crate::launch::index_map::IndexMap;
use crate::{Policy, Prefix};

assert_paths!(run: RUN, accumulate: ACCUMULATE, emit: EMIT, nested: NESTED, on_gpu_threads: ON_GPU_THREADS, widest: WIDEST);

/// Calls `body` on `rows` runs of `columns` indices from `start`, and writes what it returns to `out`, in
/// order.
///
/// This is the closure's only caller outside a reduction, since LLVM always inlines a function with one caller and may give up on one with
/// two. So every back end shares this loop, and the host never inlines it. A CPU passes long runs, which are
/// vectorised. A GPU thread passes constants, which the device compiler folds when it inlines this function.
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
            let index = index_map.moved(
                start,
                row,
                if const { A::IS_DISJOINT } { independent(column) } else { column },
            );
            // SAFETY: the caller may bind the index and has room for the result. The closure takes any lifetime, so it
            // cannot keep an accessor.
            unsafe { out.add(column).write(body(index, args.bind(mode, index))) };
        }
        // SAFETY: at most one past the last result.
        out = unsafe { out.add(columns) };
    }
}

/// Runs one iteration on a GPU thread, and returns its result.
///
/// # Safety
///
/// `index` may be bound, as [`Bind::bind`] demands.
#[inline(always)]
pub(crate) unsafe fn run_one<P: Policy, A: Bind<P::Index>, T, F>(
    args: &(IndexMap<P, A>, A),
    body: &F,
    index: P::Index,
) -> T
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    let mut value = MaybeUninit::uninit();
    // SAFETY: the caller may bind the index, and `run` writes its one result.
    unsafe {
        run(args, body, Mode::Device, index, 1, 1, value.as_mut_ptr());
        value.assume_init()
    }
}

/// The `out` of a closure that returns nothing.
pub(crate) const NOWHERE: *mut () = std::ptr::dangling_mut();

/// Like [`run`], for a reduction on a CPU. It passes each term to `absorb`, with the number of one of `WAYS` running results.
/// The terms of each row go to the results in turn, so that a vector can take several.
///
/// # Safety
///
/// As for `run`.
#[inline(never)]
pub(crate) unsafe fn accumulate<const WAYS: usize, P: Policy, A: Bind<P::Index>, T, F>(
    (index_map, args): &(IndexMap<P, A>, A),
    body: &F,
    mode: Mode,
    start: P::Index,
    [rows, columns]: [usize; 2],
    absorb: impl Fn(usize, T) + Copy,
) where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    let (index_map, args, body) = (*index_map, *args, *body);
    // einkorn's vectoriser takes a whole row. LLVM's needs a loop in which no result comes twice.
    let is_marked = const { HAS_MARKERS && A::IS_DISJOINT };
    for row in 0..if P::Index::RANK < 2 { 1 } else { rows } {
        let mut done = 0;
        while done < columns {
            let len = if is_marked { columns } else { WAYS.min(columns - done) };
            for k in 0..len {
                let k = if is_marked { independent(k) } else { k };
                let index = index_map.moved(start, row, done.wrapping_add(k));
                // SAFETY: as in `run`.
                let term = body(index, unsafe { args.bind(mode, index) });
                absorb(if is_marked { way::<WAYS>(k) } else { k }, term);
            }
            if is_marked {
                break;
            }
            done += len;
        }
    }
}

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
/// This function keeps the closure apart from the team's body until the device compiler has checked it. Otherwise the
/// host's optimiser would turn an atomic that the two share into a plain variable, of which each GPU thread has its
/// own.
#[cfg_attr(has_device_compiler, inline(never))]
#[cfg_attr(not(has_device_compiler), inline(always))]
pub(crate) fn nested<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// Keeps code for GPU threads apart from the user's code around it, until the device compiler inlines it. The host's
/// optimiser does not know what a barrier is, and would otherwise copy one into the arms of a user's branch.
#[inline(never)]
pub(crate) fn on_gpu_threads<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Calls `work`, which calls one of the loops above, with the widest vectors that the CPU has.
///
/// `cargo einkorn` inlines those loops into the functions named `wide`, where it also fuses and reassociates floats if
/// the launch allows it. Each such function is a copy of the kernel, so only a launch that asks for faster arithmetic
/// gets one for AVX-512. They are in the module of those loops so that rustc puts both into one unit of bitcode.
#[inline(always)]
pub(crate) fn widest<K: Rounding, R>(work: impl FnOnce() -> R) -> R {
    /// The assembly comments tell `cargo einkorn` what it may do, and keep rustc from merging functions that differ
    /// only in that.
    #[cfg(target_arch = "x86_64")]
    macro_rules! run_with {
        ($isa:ident: $($feature:tt)*) => {{
            $(#[target_feature(enable = $feature)])*
            #[inline(never)]
            fn wide<K: Rounding, R>(work: impl FnOnce() -> R) -> R {
                // SAFETY: the assembly is only comments.
                unsafe {
                    std::arch::asm!(einkorn_primitives::cpu_marker!(wide), options(nomem, nostack, preserves_flags));
                    std::arch::asm!(einkorn_primitives::cpu_marker!($isa), options(nomem, nostack, preserves_flags));
                    if K::IS_IN_ORDER {
                        std::arch::asm!(einkorn_primitives::cpu_marker!(in_order), options(nomem, nostack, preserves_flags));
                    }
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
            // The last feature excludes the CPUs before Ice Lake, which lower their clock for AVX-512.
            run_with!(avx512: "bmi2" "avx2" "avx512f" "avx512bw" "avx512vl" "avx512dq" "avx512vbmi2");
        }
        run_with!(avx2: "bmi2" "avx2" "fma");
    }
    work()
}
