//! A reduction on the CPU. This file folds the iterations of one leaf of the [`Tree`], in a fixed order.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crossbeam_utils::CachePadded;
use einkorn_atomics::internal::exact::Words;
use einkorn_atomics::prefetch_for_load;
use einkorn_runtime::{Host, Result, try_vec};
use einkorn_views::Bind;

use super::planes::Planes;
use super::tree::{Steps, Tree};
use crate::Policy;
use crate::cpu::vectors::{Rounding, input};
use crate::cpu::{Shared, mode};
use crate::launch::body;
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::{Rectangle, Walk};
use crate::launch::index_map::{IndexMap, trailing};
use crate::patterns::scatter::cpu::Routed;
use crate::reduction::{Fold, SPILL_COPIES};

/// The accumulators of a leaf. There are enough to hide the latency of an update, and few enough for the vector registers.
const fn ways<T>() -> usize {
    match size_of::<T>() {
        ..=8 => 32,
        9..=64 => 16,
        _ => 1,
    }
}

struct Folding<P, R, T, S>(PhantomData<(P, R, T, S)>);

impl<P: Policy, R: Fold<T, S>, T, S> Rounding for Folding<P, R, T, S> {
    const FUSES: bool = P::FUSES && !R::IS_EXACT;
    const REGROUPS: bool = P::REGROUPS && !R::IS_EXACT;
}

/// Returns the total. `body_of` gives the closure for each partition, by its number.
///
/// # Safety
///
/// The launch's arguments stay borrowed during the call.
pub(crate) unsafe fn reduce<P: Policy, A: Bind<P::Index>, R: Fold<T, S>, T: Copy + Send, S, F>(
    host: &Host,
    label: &str,
    checked: &CheckedLaunch<P, A>,
    reducer: R,
    body_of: impl Fn(usize) -> F + Sync,
) -> Result<T>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    let (extent, index_map) = (&checked.extent, checked.index_map);
    let tree = Tree::new(host, extent, size_of::<R::Partial>(), ways::<R::Partial>());
    let partitions = tree.partitions;
    let mut memory = try_vec(tree.slots(), MaybeUninit::<R::Partial>::uninit(), "the parts of a reduction")?;
    let partials = Shared(memory.as_mut_ptr().cast::<R::Partial>());
    let routed = Routed::new(host, extent.work, partitions, checked.args);
    let mut spilled = vec![0; R::SPILL * partitions.clamp(1, SPILL_COPIES)];
    let words = Shared(Words { start: spilled.as_mut_ptr(), stride: 1, mode: mode(partitions) });
    let spill = |part: usize| words.get().skip(part % SPILL_COPIES * R::SPILL);

    let leaf = |part, slot: usize, walk: &mut Walk<'_>| {
        let (args, out) = (&(index_map, routed.of_partition(part)), partials.get().wrapping_add(slot));
        body::widest::<Folding<P, R, T, S>, _>(
            #[inline(always)]
            || {
                let (args, body, spill) = (&(args.0, args.1.mark_inputs(input)), body_of(part), spill(part));
                // SAFETY: the arguments are borrowed, the leaves cover each index once, and the slot is this thread's.
                unsafe {
                    out.write(match const { ways::<R::Partial>() } {
                        32 => fold::<32, _, _, _, _, _, _>(args, &body, reducer, spill, walk),
                        16 => fold::<16, _, _, _, _, _, _>(args, &body, reducer, spill, walk),
                        _ => fold::<1, _, _, _, _, _, _>(args, &body, reducer, spill, walk),
                    });
                }
            },
        );
    };
    // SAFETY: the tree gives each slot to one thread at a time, and only after it has been written.
    let join = |left: usize, right: usize| unsafe {
        let (left, right) = (partials.get().add(left), partials.get().add(right));
        left.write(reducer.merge(left.read(), right.read(), spill(0)));
    };
    // SAFETY: each partition runs once, and all have run before a slot is fetched and before the merge.
    unsafe {
        let around = |part, iterations: &dyn Fn()| routed.run(part, iterations);
        let fetch = |slot| prefetch_for_load(&*partials.get().add(slot).cast::<MaybeUninit<R::Partial>>());
        tree.run(host, label, extent, Steps { around: &around, leaf: &leaf, join: &join, fetch: &fetch })?;
        routed.merge(host, label)?;
    }
    (R::SPILL..spilled.len()).rev().for_each(|word| spilled[word - R::SPILL] += spilled[word]);
    // SAFETY: the root's slot has been written, and the first words have the sum of all that were spilled.
    Ok(unsafe {
        let total = tree.root().map_or_else(|| reducer.empty(), |slot| partials.get().add(slot).read());
        reducer.finish(total, spilled.as_ptr())
    })
}

/// Folds the iterations of `walk`. With `WAYS` running results the loop vectorises, though a float sum may not be reordered.
///
/// # Safety
///
/// Each index of `walk` may be bound, in the mode of `spill`, which suits the reducer.
#[inline(always)]
unsafe fn fold<const WAYS: usize, P: Policy, A: Bind<P::Index>, R: Fold<T, S>, T: Copy, S, F>(
    args: &(IndexMap<P, A>, A),
    body: &F,
    reducer: R,
    spill: Words,
    walk: &mut Walk<'_>,
) -> R::Partial
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    let mut memory = CachePadded::new([const { MaybeUninit::<R::Partial>::uninit() }; WAYS]);
    let ways = Planes::new(&mut memory);
    // SAFETY: the caller may bind the indices, and `spill` suits the reducer. Each way is below `WAYS`, and is put first.
    unsafe {
        (0..WAYS).for_each(|way| ways.put(way, reducer.empty()));
        while !walk.is_done()
            && let Some(Rectangle { start, rows, columns }) = &walk.next_rectangle()
        {
            let absorb = move |way, term| ways.put(way, reducer.absorb(ways.get(way), term, spill));
            let Some((corner, run)) = args.1.place(args.0.index(false, trailing(start)), [*rows, *columns])
            else {
                continue;
            };
            body::accumulate::<WAYS, _, _, _, _>(args, body, spill.mode, corner, run, absorb);
        }
        for width in (0..WAYS.ilog2()).rev().map(|bits| 1 << bits) {
            (0..width)
                .for_each(|way| ways.put(way, reducer.merge(ways.get(way), ways.get(way + width), spill)));
        }
        ways.get(0)
    }
}
