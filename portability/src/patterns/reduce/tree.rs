//! How a reduction on the CPU groups its terms, which is the same at any thread count.
//!
//! The iterations are cut into leaves, whose number does not depend on the threads, and the leaves are combined as a
//! balanced tree. A thread takes a run of leaves, and combines the subtrees that lie within its run. The calling thread
//! combines the few nodes that remain, or under dynamic scheduling all of them.

use std::ops::Range;

use crossbeam_utils::CachePadded;
use einkorn_primitives::tuning::cpu::{ACCUMULATOR_TERMS, PARTIAL_RESULTS_BYTES};
use einkorn_runtime::{Host, Result};

use crate::cpu::{Around, Scheduler};
use crate::launch::checked::IterationSpace;
use crate::launch::domain::Walk;

/// Joins the result in the second slot into that in the first.
type Join<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// What the tree does with its slots. Only these closures are compiled for each kernel.
pub(super) struct Steps<'a> {
    pub around: Around<'a>,
    /// Folds the iterations of a walk for a partition, into a slot.
    pub leaf: &'a (dyn Fn(usize, usize, &mut Walk<'_>) + Sync),
    pub join: Join<'a>,
    /// Prefetches a slot, once all partitions have run.
    pub fetch: &'a dyn Fn(usize),
}

/// Cuts a range from zero as [`partition`](einkorn_runtime::partition) does, but divides only once.
#[derive(Clone, Copy)]
struct Cuts {
    each: usize,
    extra: usize,
}

impl Cuts {
    fn new(len: usize, parts: usize) -> Self {
        Self { each: len / parts.max(1), extra: len % parts.max(1) }
    }

    fn start(self, part: usize) -> usize {
        part * self.each + part.min(self.extra)
    }

    fn range(self, part: usize) -> Range<usize> {
        self.start(part)..self.start(part + 1)
    }

    /// The part that has this number.
    fn owner(self, number: usize) -> usize {
        let Self { each, extra } = self;
        if number < extra * (each + 1) { number / (each + 1) } else { (number - extra) / each }
    }
}

/// The leaves of a launch, and the slots of their results.
///
/// Each leaf has a slot, where the result of a subtree that starts with it ends up too. Behind the leaves of each partition come
/// spare slots for the halves of a long leaf, and then some padding. Threads that wrote to one cache line would keep taking it from each other.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    leaves: usize,
    pub partitions: usize,
    /// The pieces that each tile is cut into. A unit is one of those, or without tiles an iteration.
    pieces: usize,
    /// The units of each leaf, and the leaves of each partition.
    units: Cuts,
    shares: Cuts,
    /// The most units of the range that are folded in one go.
    part_units: usize,
    /// The spare slots and the padding of a partition.
    gap: usize,
}

impl Tree {
    /// Each leaf is folded with `ways` accumulators.
    pub(super) fn new(host: &Host, extent: &IterationSpace, slot_bytes: usize, ways: usize) -> Self {
        // At least so many accumulators get an equal share of the terms.
        let sharing = ways.div_ceil(2).min(extent.domain.row_len().max(1));
        let (most, volume) = (sharing * ACCUMULATOR_TERMS, extent.domain.unit_volume());
        let pieces = volume.div_ceil(most).max(1);
        let units = extent.domain.units() * pieces;
        let leaves = leaf_count(extent.count, slot_bytes).min(units);
        let (mut part_units, mut halvings) = (usize::MAX, 0);
        if pieces > 1 || extent.count > leaves * most {
            part_units = (most / volume.max(1)).max(1);
            halvings =
                units.div_ceil(leaves.max(1)).div_ceil(part_units).next_power_of_two().ilog2() as usize;
        }
        let partitions = extent.partitions(host, leaves);
        let gap = halvings + align_of::<CachePadded<u8>>() / slot_bytes.max(1);
        let (units, shares) = (Cuts::new(units, leaves), Cuts::new(leaves, partitions));
        Self { leaves, partitions, pieces, units, shares, part_units, gap }
    }

    pub(super) fn slots(&self) -> usize {
        self.leaves + self.partitions * self.gap
    }

    /// The slot of the total, unless there are no iterations.
    pub(super) fn root(&self) -> Option<usize> {
        (self.leaves > 0).then_some(0)
    }

    /// The slot of a leaf that is in the share of the partition `owner`.
    fn slot(&self, leaf: usize, owner: usize) -> usize {
        leaf + owner * self.gap
    }

    /// Computes each leaf, and joins them.
    pub(super) fn run(
        self,
        host: &Host,
        label: &str,
        extent: &IterationSpace,
        Steps { around, leaf, join, fetch }: Steps<'_>,
    ) -> Result<()> {
        let (domain, is_dynamic) = (extent.domain, extent.schedule.is_dynamic);
        let scheduler = Scheduler::new(extent, self.leaves, self.partitions);
        let work = move |part| {
            let mine = self.shares.range(part);
            let owner = |number| if is_dynamic { self.shares.owner(number) } else { part };
            around(part, &|| {
                let mut walk = domain.walk(0..0);
                let mut fold = |units: Range<usize>, slot| {
                    match self.pieces {
                        1 => walk.restart(units),
                        pieces => walk.restart_in_tile(units.start, pieces),
                    }
                    leaf(part, slot, &mut walk);
                };
                scheduler.for_each_chunk(part, |numbers| {
                    for number in numbers {
                        let slots = [self.slot(number, owner(number)), self.slot(mine.end, part)];
                        self.fold(self.units.range(number), slots, &mut fold, join);
                    }
                });
            });
            if !is_dynamic {
                let overlaps = |node: &Range<usize>| node.start < mine.end && mine.start < node.end;
                visit(0..self.leaves, &overlaps, &|node, middle| {
                    if mine.start <= node.start && node.end <= mine.end {
                        join(self.slot(node.start, part), self.slot(middle, part));
                    }
                });
            }
        };
        let finish = || {
            // The joins would wait for one thread's cache after another.
            (1..self.partitions).for_each(|part| fetch(self.slot(self.shares.start(part), part)));
            let (owner, slot) =
                (|leaf| self.shares.owner(leaf), |leaf| self.slot(leaf, self.shares.owner(leaf)));
            let is_left = |node: &Range<usize>| is_dynamic || owner(node.start) != owner(node.end - 1);
            visit(0..self.leaves, &is_left, &|node, middle| join(slot(node.start), slot(middle)));
        };
        host.launch(label, self.partitions, &work, &finish)
    }

    /// Folds `units` into `slot`. The slots from `spare` on are free for its halves.
    fn fold(
        &self,
        units: Range<usize>,
        [slot, spare]: [usize; 2],
        part: &mut impl FnMut(Range<usize>, usize),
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

/// There are enough leaves to spread a few costly iterations over the threads, and few enough to cost little beside
/// many cheap ones.
fn leaf_count(iterations: usize, value_bytes: usize) -> usize {
    let wanted = (iterations.isqrt() / 2).next_power_of_two().clamp(32, 4096);
    wanted.min((PARTIAL_RESULTS_BYTES / value_bytes.max(1)).max(1)).min(iterations)
}

/// Calls `inner` on each inner node that `wanted` accepts, with where it splits, children first.
#[inline]
fn visit(node: Range<usize>, wanted: &impl Fn(&Range<usize>) -> bool, inner: &impl Fn(&Range<usize>, usize)) {
    if node.len() > 1 && wanted(&node) {
        let middle = node.start.midpoint(node.end);
        for half in [node.start..middle, middle..node.end] {
            if half.len() > 1 {
                visit(half, wanted, inner);
            }
        }
        inner(&node, middle);
    }
}
