//! Maps the loop indices that a back end runs to the index that the kernel receives.
//!
//! Back ends loop in row-major order and in steps of one, and loop index `k` is called counter `k`. The map applies the
//! policy's steps, and orders the axes so that the fastest counter follows the views' memory order. For a plain range
//! over a row-major view it is the identity, and folds away.

use std::marker::PhantomData;

use einkorn_primitives::{MAX_RANK, each_axis};
use einkorn_views::{Jointly, Order, Point, Raw};

use crate::Policy;
use crate::policy::Request;

/// The map for the policy `P` over the raw arguments `A`.
pub(crate) struct IndexMap<P: Policy, A> {
    /// Used only if the policy is stepped, when counters start at zero.
    first: P::Index,
    step: P::Index,
    /// The counter of each axis. Used only if strides decide the order.
    counters: P::Index,
    arguments: PhantomData<fn(A)>,
}

impl<P: Policy, A> Clone for IndexMap<P, A> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Policy, A> Copy for IndexMap<P, A> {}

impl<P: Policy, A> IndexMap<P, A> {
    /// The same map for the arguments as teams get them, which have the same memory order.
    #[inline]
    pub(crate) fn for_teams(self) -> IndexMap<P, Jointly<A>> {
        IndexMap { first: self.first, step: self.step, counters: self.counters, arguments: PhantomData }
    }
}

impl<P: Policy, A: Raw> IndexMap<P, A> {
    const RANK: usize = P::Index::RANK;

    const ORDER: Order = match (P::ORDER, A::ORDER) {
        (Some(order), _) | (None, Some(order)) if Self::RANK > 1 => order,
        _ => Order::Right,
    };

    #[inline]
    pub(crate) fn new(request: &Request, args: &A) -> Self {
        let mut slowest_first: [usize; MAX_RANK] = std::array::from_fn(|axis| axis);
        if const { matches!(Self::ORDER, Order::Strides) } {
            // The stride of an axis with one index does not matter.
            let stride = |axis: usize| args.stride(axis).filter(|_| request.axes[axis].len > 1);
            let speed =
                |&axis: &usize| std::cmp::Reverse(stride(axis).map_or(usize::MAX, isize::unsigned_abs));
            slowest_first[..Self::RANK].sort_by_key(speed);
        }
        Self {
            first: Point::from_fn(|axis| request.axes[axis].first),
            step: Point::from_fn(|axis| request.axes[axis].step),
            counters: Point::from_fn(|axis| {
                slowest_first.iter().position(|&each| each == axis).unwrap_or(axis)
            }),
            arguments: PhantomData,
        }
    }

    /// The number of the counter of `axis`.
    #[inline(always)]
    pub(crate) fn counter(&self, is_gpu: bool, axis: usize) -> usize {
        match if is_gpu { const { Self::ORDER.on(true) } } else { const { Self::ORDER.on(false) } } {
            Order::Left => Self::RANK.wrapping_sub(1).wrapping_sub(axis),
            Order::Strides => self.counters.axis(axis),
            _ => axis,
        }
    }

    #[inline(always)]
    pub(crate) fn index(&self, is_gpu: bool, counters: P::Index) -> P::Index {
        Point::from_fn(
            #[inline(always)]
            |axis| {
                // Indexing by a number that is not constant would force a GPU to keep the counters in memory.
                let (own, mut count) = (self.counter(is_gpu, axis), 0);
                each_axis!(k < P::Index::RANK, { count = if k == own { counters.axis(k) } else { count } });
                if const { P::IS_STEPPED } {
                    self.first.axis(axis).wrapping_add(count.wrapping_mul(self.step.axis(axis)))
                } else {
                    count
                }
            },
        )
    }

    /// The index after a CPU has advanced its second-last counter by `rows` and its last by `columns`.
    #[inline(always)]
    pub(crate) fn moved(&self, index: P::Index, rows: usize, columns: usize) -> P::Index {
        Point::from_fn(
            #[inline(always)]
            |axis| {
                let behind = Self::RANK.wrapping_sub(self.counter(false, axis));
                let count = columns
                    .wrapping_mul(usize::from(behind == 1))
                    .wrapping_add(rows.wrapping_mul(usize::from(behind == 2)));
                index.axis(axis).wrapping_add(if const { P::IS_STEPPED } {
                    count.wrapping_mul(self.step.axis(axis))
                } else {
                    count
                })
            },
        )
    }
}

/// The point at the end of `axes`.
#[inline(always)]
pub(crate) fn trailing<I: Point>(axes: &[usize; MAX_RANK]) -> I {
    I::from_fn(
        #[inline(always)]
        |axis| axes[(MAX_RANK - I::RANK).wrapping_add(axis)],
    )
}
