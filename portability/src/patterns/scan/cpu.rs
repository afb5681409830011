//! A scan on the CPU, in one pass over memory, with the same grouping at any thread count.
//!
//! The iterations are cut into pieces, whose length does not depend on the threads. A thread takes the next piece, and
//! scans its terms in a buffer that stays in its cache. It then waits for the total of the earlier pieces, which is
//! seldom late, passes the new total on, and calls `emit` with the results.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::{Backoff, CachePadded};
use einkorn_primitives::tuning::cpu::SCAN_PIECE_BYTES;
use einkorn_runtime::{Host, Result, try_vec};
use einkorn_views::{Bind, Point};

use crate::cpu::{Shared, mode};
use crate::launch::body;
use crate::launch::checked::CheckedLaunch;
use crate::launch::domain::COLUMNS;
use crate::patterns::scan::ScanOps;
use crate::patterns::scatter::cpu::Routed;
use crate::reduction::{BLOCK_TERMS, Blocks, Combine};
use crate::{Policy, Prefix};

/// The total so far, on its way from piece to piece.
struct Relay<T> {
    /// The pieces that threads have taken.
    taken: CachePadded<AtomicUsize>,
    /// The piece whose turn it is with the total.
    turn: CachePadded<AtomicUsize>,
    total: UnsafeCell<T>,
    /// Whether a thread has panicked, so that a turn may never come.
    is_broken: AtomicBool,
}

impl<T: Copy> Relay<T> {
    /// Waits for the turn of `piece`, replaces the total, and returns what it was; none after a panic.
    ///
    /// # Safety
    ///
    /// It is called once for each piece.
    unsafe fn pass(&self, piece: usize, next: impl FnOnce(T) -> T) -> Option<T> {
        let backoff = Backoff::new();
        while self.turn.load(Acquire) != piece {
            if self.is_broken.load(Relaxed) {
                return None;
            }
            backoff.snooze();
        }
        // SAFETY: each piece has one caller, so only this thread has the turn.
        let before = unsafe { self.total.get().replace(next(self.total.get().read())) };
        self.turn.store(piece + 1, Release);
        Some(before)
    }
}

/// Sets its flag if it is dropped.
struct Alarm<'a>(&'a AtomicBool);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Returns the total.
///
/// # Safety
///
/// The range has rank one, and the arguments stay borrowed during the call.
pub(crate) unsafe fn scan<P: Policy, A: Bind<P::Index>, R: Combine<T, S>, T: Copy + Send, S, F, G>(
    host: &Host,
    label: &str,
    checked: &CheckedLaunch<P, A>,
    steps: ScanOps<R, T, F, G>,
) -> Result<T>
where
    F: for<'k> Fn(P::Index, A::Item<'k>) -> T + Copy + Sync,
    G: for<'k> Fn(P::Index, Prefix<T>, A::Item<'k>) + Copy + Sync,
{
    let (count, first, index_map) =
        (checked.extent.count, checked.extent.domain.start[COLUMNS], checked.index_map);
    let len = (count / 64).clamp(1, (SCAN_PIECE_BYTES / size_of::<T>().max(1)).max(1));
    let (pieces, ScanOps { reducer, start, term, emit }) = (count.div_ceil(len), steps);
    let partitions = checked.extent.partitions(host, pieces);
    let routed = Routed::new(host, checked.extent.work, partitions, checked.args);
    let (taken, turn, is_broken) = Default::default();
    let relay = Shared(Relay { taken, turn, total: UnsafeCell::new(Blocks::NONE), is_broken });
    // Each partition's buffer has the total before a piece, then its terms, then a gap against false sharing.
    let stride = len + 1 + 128 / size_of::<T>().max(1);
    let mut memory = try_vec(partitions * stride, MaybeUninit::<T>::uninit(), "the terms of a scan")?;
    let terms_of = Shared(memory.as_mut_ptr().cast::<T>());

    let iterations = |part: usize| {
        body::widest::<P, _>(
            #[inline(always)]
            || {
                let (relay, args, mode) =
                    (relay.get(), (index_map, routed.of_partition(part)), mode(partitions));
                let (alarm, sums) = (Alarm(&relay.is_broken), terms_of.get().wrapping_add(part * stride));
                while let piece = relay.taken.fetch_add(1, Relaxed)
                    && piece < pieces
                {
                    let index = index_map.index(false, Point::from_fn(|_| first.wrapping_add(piece * len)));
                    let len = len.min(count - piece * len);
                    // SAFETY: each index is in one piece, and its two accessors do not overlap in time. The buffer is
                    // this partition's.
                    unsafe {
                        body::run(&args, &term, mode, index, 1, len, sums.add(1));
                        let own = std::slice::from_raw_parts_mut(sums.add(1), len);
                        let sum = scan_piece(reducer, own);
                        let push = |mut pieces: Blocks<T>| {
                            pieces.push(reducer, sum);
                            pieces
                        };
                        let Some(before) = relay.pass(piece, push) else { break };
                        own.iter_mut().for_each(|value| *value = before.total(reducer, *value));
                        sums.write(before.total(reducer, reducer.neutral()));
                        body::emit(&args, &emit, mode, index, len, sums);
                    }
                }
                std::mem::forget(alarm);
            },
        )
    };
    let total = Shared(UnsafeCell::new(start));
    // SAFETY: each partition runs once. `begin` and `end` run alone, and so have the relay and the total to themselves.
    unsafe {
        // A GPU joins the start with the identity, which can change the sign of a zero.
        let begin = |_| {
            _ = (*relay.get().total.get())
                .push(reducer, reducer.combine(*total.get().get(), reducer.neutral()))
        };
        let end = || *total.get().get() = (*relay.get().total.get()).total(reducer, reducer.neutral());
        host.launch(label, 1, &begin, &|| ())?;
        host.launch(label, partitions, &|part| routed.run(part, &|| iterations(part)), &end)?;
        routed.merge(host, label)?;
    }
    Ok(total.0.into_inner())
}

/// Replaces each term by the total through it, and returns the last. There is at least one.
#[inline(always)]
fn scan_piece<R: Combine<T, S>, T: Copy, S>(reducer: R, terms: &mut [T]) -> T {
    let mut before = None;
    for block in terms.chunks_mut(if R::may_round() { BLOCK_TERMS as usize } else { usize::MAX }) {
        let mut sum = block[0];
        for value in &mut block[1..] {
            sum = reducer.combine(sum, *value);
            *value = sum;
        }
        if let Some(before) = before {
            block.iter_mut().for_each(|value| *value = reducer.combine(before, *value));
        }
        before = block.last().copied();
    }
    before.expect("a piece is not empty")
}
