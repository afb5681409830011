//! The workers' copies in a reduction to an array, and a kernel's access to its own.

use std::cell::Cell;
use std::marker::PhantomData;

use einkorn_atomics::internal::may_round;
use einkorn_atomics::{Element, Reducer, Shape};
use einkorn_primitives::panics::out_of_bounds;
use einkorn_views::{Point, Raw};

use crate::reduction::{BLOCK_TERMS, Blocks, Single};

/// The array that a kernel of [`parallel_reduce_array`](crate::Patterns::parallel_reduce_array) adds to. That method
/// has an example.
#[derive(Clone, Copy, Debug)]
pub struct Totals<'k, T, R> {
    copy: Place<T>,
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

    /// Whether the array is empty.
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
        let place = self.copy.offset(index.wrapping_mul(self.stride));
        // SAFETY: it is an element of this worker's copy, which has its blocks if the reducer may round.
        unsafe {
            place.sum.write(self.reducer.join(place.sum.read(), value));
            if may_round::<T, S, R>() {
                let terms = place.terms.read().wrapping_add(1);
                place.terms.write(terms);
                if terms.is_multiple_of(BLOCK_TERMS) {
                    std::hint::cold_path();
                    place.end_block(self.reducer, terms);
                }
            }
        }
    }
}

/// Where one total of one worker is. The last two fields are used only if the reducer may round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<T> {
    /// The sum of the current block.
    pub sum: *mut T,
    /// The number of all terms.
    pub terms: *mut u32,
    /// The sums of the earlier [`Blocks`].
    pub blocks: [*mut T; 2],
}

impl<T: Element> Place<T> {
    #[inline(always)]
    fn offset(self, by: usize) -> Self {
        let Self { sum, terms, blocks: [groups, rest] } = self;
        Self {
            sum: sum.wrapping_add(by),
            terms: terms.wrapping_add(by),
            blocks: [groups.wrapping_add(by), rest.wrapping_add(by)],
        }
    }

    /// # Safety
    ///
    /// The place is the caller's, and has just got the last term of a block, which made them `terms`.
    #[inline(always)]
    unsafe fn end_block<R: Reducer<T, S>, S: Shape>(self, reducer: R, terms: u32) {
        // SAFETY: the place is the caller's, and the count says which blocks it has. A count that wraps around
        // continues from a whole number of groups.
        unsafe {
            let at = |part| if part == 0 { self.blocks[0] } else { self.blocks[1] };
            let mut blocks = Blocks::load(terms.wrapping_sub(1) / BLOCK_TERMS, |part| at(part).read());
            let (part, sum) = blocks.push::<R, Single<S>>(reducer, self.sum.replace(reducer.identity()));
            at(part).write(sum);
            if terms == 0 {
                self.terms.write(1 << 31);
            }
        }
    }
}

/// The copies of all workers.
#[derive(Clone, Copy)]
pub(crate) struct Copies<T> {
    pub first: Place<T>,
    pub workers: usize,
    pub len: usize,
    /// From one worker's to the next, and from element to element.
    pub strides: [usize; 2],
}

/// Gives `body` the totals of one worker.
///
/// # Safety
///
/// The result is called only if the worker exists, by one thread at a time, while the copies are borrowed.
#[inline(always)]
pub(crate) unsafe fn lend<I: Point, A: Raw, T: Element, R: Copy, F>(
    Copies { first, len, strides: [apart, stride], .. }: Copies<T>,
    worker: usize,
    reducer: R,
    body: F,
) -> impl for<'k> Fn(I, A::Item<'k>) + Copy
where
    F: for<'k> Fn(I, A::Item<'k>, Totals<'k, T, R>) + Copy,
{
    let copy = first.offset(worker.wrapping_mul(apart));
    move |index, args| body(index, args, Totals { copy, len, stride, reducer, elements: PhantomData })
}
