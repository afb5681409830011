//! A reduction on the CPU, with the same grouping at any thread count.
//!
//! The iterations are cut into leaves, whose number does not depend on the threads. Each leaf is folded in a fixed
//! order, and the leaves are combined as a balanced tree. A thread takes a run of leaves, and combines the subtrees
//! that lie within its run. The calling thread combines the few nodes that remain, or under dynamic scheduling all of
//! them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use crossbeam_utils::CachePadded;
use einkorn_atomics::internal::exact::Words;
use einkorn_primitives::tuning::cpu::{ACCUMULATOR_TERMS, PARTIAL_RESULTS_BYTES};
use einkorn_runtime::{Host, Result, partition, try_vec};
use einkorn_views::Bind;

use super::planes::Planes;
use crate::Policy;
use crate::cpu::vectors::{Rounding, input};
use crate::cpu::{Around, Scheduler, Shared, mode};
use crate::launch::body;
use crate::launch::checked::{CheckedLaunch, IterationSpace};
use crate::launch::domain::{Rectangle, Walk};
use crate::launch::index_map::{IndexMap, trailing};
use crate::patterns::scatter::cpu::Routed;
use crate::reduction::{Fold, SPILL_COPIES};

/// The accumulators of a leaf, which stay in the L1 cache. There are enough to hide the latency of an update.
const fn ways<T>() -> usize {
    match size_of::<T>() {
        ..=32 => 64,
        33..=64 => 16,
        _ => 1,
    }
}

/// The leaves of a launch. Each has a slot for its result, and each partition has spare slots for the halves of a long
/// leaf.
#[derive(Clone, Copy)]
struct Tree {
    leaves: usize,
    partitions: usize,
    /// The pieces that each tile is cut into. A unit is one of those, or without tiles an iteration.
    pieces: usize,
    /// The most units of the range that are folded in one go.
    part_units: usize,
    /// How often a leaf is halved, at most.
    depth: usize,
}

impl Tree {
    fn new(host: &Host, extent: &IterationSpace, value_bytes: usize, ways: usize) -> Self {
        let (most, volume) = (ways.div_ceil(2) * ACCUMULATOR_TERMS, extent.domain.unit_volume());
        let pieces = volume.div_ceil(most).max(1);
        let units = extent.domain.units() * pieces;
        let leaves = leaf_count(extent.count, value_bytes).min(units);
        let (mut part_units, mut depth) = (usize::MAX, 0);
        if pieces > 1 || extent.count > leaves * most {
            part_units = (most / volume.max(1)).max(1);
            depth = units.div_ceil(leaves.max(1)).div_ceil(part_units).next_power_of_two().ilog2() as usize;
        }
        Self { leaves, partitions: extent.partitions(host, leaves), pieces, part_units, depth }
    }

    /// Folds `units` into `slot`. The slots from `spare` on are free for its halves.
    fn fold(
        &self,
        units: Range<usize>,
        [slot, spare]: [usize; 2],
        part: &dyn Fn(Range<usize>, usize),
        join: Join<'_>,
    ) {
        if units.len() <= self.part_units {
            return part(units, slot);
        }
        let middle = units.start.midpoint(units.end);
        self.fold(units.start..middle, [slot, spare], part, join);
        self.fold(middle..units.end, [spare, spare + 1], part, join);
        join(slot, spare);
    }
}

/// Joins the result in the second slot into that in the first.
type Join<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// There are enough leaves to spread a few costly iterations over the threads, and few enough to cost little beside
/// many cheap ones.
fn leaf_count(iterations: usize, value_bytes: usize) -> usize {
    let wanted = (iterations.isqrt() / 2).next_power_of_two().clamp(32, 4096);
    wanted.min((PARTIAL_RESULTS_BYTES / value_bytes.max(1)).max(1)).min(iterations)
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
    let tree @ Tree { leaves, partitions, depth, .. } =
        Tree::new(host, extent, size_of::<R::Partial>(), ways::<R::Partial>());
    let mut memory = try_vec(
        leaves + partitions * depth,
        MaybeUninit::<R::Partial>::uninit(),
        "the parts of a reduction",
    )?;
    let partials = Shared(memory.as_mut_ptr().cast::<R::Partial>());
    let routed = Routed::new(host, extent.work, partitions, checked.args);
    let mut spilled = vec![0; R::SPILL * partitions.clamp(1, SPILL_COPIES)];
    let words = Shared(Words { start: spilled.as_mut_ptr(), stride: 1, mode: mode(partitions) });
    let spill = |part: usize| words.get().skip(part % SPILL_COPIES * R::SPILL);

    let leaf = |part, slot: usize, walk: Walk<'_>| {
        let (args, out) = (&(index_map, routed.of_partition(part)), partials.get().wrapping_add(slot));
        body::widest::<Folding<P, R, T, S>, _>(
            #[inline(always)]
            || {
                let (args, body, spill) = (&(args.0, args.1.mark_inputs(input)), body_of(part), spill(part));
                // SAFETY: the arguments are borrowed, the leaves cover each index once, and the slot is this thread's.
                unsafe {
                    out.write(match const { ways::<R::Partial>() } {
                        64 => fold::<64, _, _, _, _, _, _>(args, &body, reducer, spill, walk),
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
    // SAFETY: each partition runs once, and all have run before the merge.
    unsafe {
        run_tree(host, label, extent, tree, &|part, iterations| routed.run(part, iterations), &leaf, &join)?;
        routed.merge(host, label)?;
    }
    (R::SPILL..spilled.len()).rev().for_each(|word| spilled[word - R::SPILL] += spilled[word]);
    // SAFETY: the first slot has the root of the tree, and the first words the sum of all that were spilled.
    Ok(unsafe {
        reducer.finish(if leaves == 0 { reducer.empty() } else { partials.get().read() }, spilled.as_ptr())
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
    mut walk: Walk<'_>,
) -> R::Partial
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy,
{
    let mut memory = CachePadded::new([const { MaybeUninit::<R::Partial>::uninit() }; WAYS]);
    let (ways, mut next) = (Planes::new(&mut memory), 0);
    // SAFETY: the caller may bind the indices, and `spill` suits the reducer. Each way is below `WAYS`, and is put first.
    unsafe {
        (0..WAYS).for_each(|way| ways.put(way, reducer.empty()));
        while let Some(Rectangle { start, rows, columns }) = walk.next_rectangle() {
            let absorb = move |way, term| ways.put(way, reducer.absorb(ways.get(way), term, spill));
            let Some((corner, run)) = args.1.place(args.0.index(false, trailing(&start)), [rows, columns])
            else {
                continue;
            };
            body::accumulate::<WAYS, _, _, _, _>(args, body, spill.mode, corner, run, &mut next, absorb);
        }
        for width in (0..WAYS.ilog2()).rev().map(|bits| 1 << bits) {
            (0..width)
                .for_each(|way| ways.put(way, reducer.merge(ways.get(way), ways.get(way + width), spill)));
        }
        ways.get(0)
    }
}

/// Computes each leaf, and joins them so that the result of a subtree ends up at its first leaf.
fn run_tree(
    host: &Host,
    label: &str,
    extent: &IterationSpace,
    tree @ Tree { leaves, partitions, pieces, depth, .. }: Tree,
    around: Around<'_>,
    leaf: &(dyn Fn(usize, usize, Walk<'_>) + Sync),
    join: Join<'_>,
) -> Result<()> {
    let (domain, units, scheduler) =
        (extent.domain, extent.domain.units() * pieces, Scheduler::new(extent, leaves, partitions));
    let is_dynamic = extent.schedule.is_dynamic;
    let work = move |part| {
        let fold = |units: Range<usize>, slot| {
            leaf(
                part,
                slot,
                if pieces == 1 { domain.walk(units) } else { domain.walk_piece(units.start, pieces) },
            );
        };
        let one = |number| {
            tree.fold(partition(units, leaves, number), [number, leaves + part * depth], &fold, join)
        };
        around(part, &|| scheduler.for_each_chunk(part, |numbers| numbers.for_each(one)));
        let mine = if is_dynamic { 0..0 } else { partition(leaves, partitions, part) };
        let overlaps = |node: &Range<usize>| node.start < mine.end && mine.start < node.end;
        visit(0..leaves, &overlaps, &|node, middle| {
            if mine.start <= node.start && node.end <= mine.end {
                join(node.start, middle);
            }
        });
    };
    let owner = |number: usize| {
        let (each, extra) = (leaves / partitions, leaves % partitions);
        if number < extra * (each + 1) { number / (each + 1) } else { (number - extra) / each }
    };
    let straddles = |node: &Range<usize>| is_dynamic || owner(node.start) != owner(node.end - 1);
    let finish = || visit(0..leaves, &straddles, &|node, middle| join(node.start, middle));
    host.launch(label, partitions, &work, &finish)
}

/// Calls `inner` on each inner node that `wanted` accepts, with where it splits, children first.
fn visit(node: Range<usize>, wanted: &impl Fn(&Range<usize>) -> bool, inner: &impl Fn(&Range<usize>, usize)) {
    if node.len() > 1 && wanted(&node) {
        let middle = node.start.midpoint(node.end);
        visit(node.start..middle, wanted, inner);
        visit(middle..node.end, wanted, inner);
        inner(&node, middle);
    }
}
