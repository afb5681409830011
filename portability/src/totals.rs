//! The workers' copies in a reduction to an array, and a kernel's access to its own.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::panics::out_of_bounds;
use einkorn_views::{Point, Raw};

/// What a kernel of [`parallel_reduce_array`](crate::Patterns::parallel_reduce_array) contributes to.
#[derive(Clone, Copy, Debug)]
pub struct Totals<'k, T, R> {
    start: *mut T,
    len: usize,
    stride: usize,
    reducer: R,
    elements: PhantomData<&'k [Cell<T>]>,
}

impl<T: Element, R> Totals<'_, T, R> {
    /// The length of the array.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether that is zero.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Joins `value` into the total at `index`.
    ///
    /// # Panics
    ///
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn add<S: Shape>(&self, index: usize, value: T)
    where
        R: Reducer<T, S>,
    {
        if index >= self.len {
            out_of_bounds(index, self.len)
        }
        // SAFETY: it is an element of this worker's copy.
        unsafe {
            let total = self.start.add(index.wrapping_mul(self.stride));
            total.write(self.reducer.join(total.read(), value));
        }
    }
}

/// The copies of all workers.
#[derive(Clone, Copy)]
pub(crate) struct Copies<T> {
    pub start: *mut T,
    pub workers: usize,
    pub len: usize,
    /// From one worker's to the next, and from element to element.
    pub strides: [usize; 2],
}

/// The kernel of one worker.
///
/// # Safety
///
/// It is called only if the worker exists, by one thread at a time, while the copies are valid.
#[inline(always)]
pub(crate) unsafe fn lend<I: Point, A: Raw, T: Element, R: Copy, F>(
    Copies { start, len, strides: [apart, stride], .. }: Copies<T>,
    worker: usize,
    reducer: R,
    body: F,
) -> impl for<'k> Fn(I, A::Item<'k>) + Copy
where
    F: for<'k> Fn(I, A::Item<'k>, Totals<'k, T, R>) + Copy,
{
    let start = start.wrapping_add(worker.wrapping_mul(apart));
    move |index, args| body(index, args, Totals { start, len, stride, reducer, elements: PhantomData })
}
