//! Stacks for the patterns whose values are large.
//!
//! A reduction or a scan passes its value through several functions, and each may keep copies on its stack.

use std::cell::Cell;

use corosensei::stack::DefaultStack;

use crate::Result;

/// How many copies of a value a stack has room for. An unoptimised build makes up to about a hundred. A stack takes
/// memory only for the pages that are used.
const COPIES: usize = 256;

thread_local!(static VALUE_BYTES: Cell<usize> = const { Cell::new(0) });

/// The size of the large values that this thread's launches work on, or zero.
#[inline]
pub(super) fn value_bytes() -> usize {
    VALUE_BYTES.get()
}

/// Whether the copies of a `T` may take a noticeable part of the 2 MiB that a spawned thread has.
pub const fn is_large<T>() -> bool {
    size_of::<T>() > 4 << 10
}

/// Allocates a stack with room for [`COPIES`] values of this size, on top of the 8 MiB of a main thread.
pub(super) fn allocate(value_bytes: usize) -> Result<DefaultStack> {
    let bytes = value_bytes.saturating_mul(COPIES).saturating_add(8 << 20).min(1 << 40);
    DefaultStack::new(bytes)
        .map_err(|cause| err!(OutOfMemory, "there is no stack for values of {value_bytes} bytes: {cause}"))
}

/// Calls `work` on a stack that has room for many values of `T`. On a CPU, each partition of the launches in `work`
/// gets a stack of the same size.
#[inline(always)]
pub fn with_stack_for<T, R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    if const { is_large::<T>() } {
        // The closure and its result are boxed, so that they take no room in the frames on the original stack.
        let (work, stack) = (Box::new(work), allocate(size_of::<T>())?);
        let _restore = scopeguard::guard(VALUE_BYTES.replace(size_of::<T>()), |outer| VALUE_BYTES.set(outer));
        corosensei::on_stack(stack, move || boxed(work)).map(|result| *result)
    } else {
        work()
    }
}

#[inline(never)]
fn boxed<R>(work: Box<impl FnOnce() -> Result<R>>) -> Result<Box<R>> {
    work().map(Box::new)
}
