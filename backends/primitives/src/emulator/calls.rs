//! Checks that the threads of a team make the same nested calls.
//!
//! If they did not, they could meet at a barrier from different calls, exchange values of different types, or write the same
//! element. The first thread to make a call leaves a hash of it, and the others compare theirs. None waits, so a barrier
//! that is missing still shows.

use std::collections::VecDeque;

use super::context;

/// The calls of one team or vector that some of its threads have made, and not all.
#[derive(Default)]
struct Group {
    /// The calls before those.
    completed: usize,
    /// For each: its hash, and the threads that have made it.
    open: VecDeque<(u64, u32)>,
}

/// The nested calls of a block.
#[derive(Default)]
pub(super) struct Calls {
    /// The team, and then its vectors.
    groups: Vec<Group>,
    /// For each thread, how many it has made with its team and with its vector.
    counts: Vec<[usize; 2]>,
}

/// The body of [`simt::agree`](crate::simt::agree).
pub(crate) fn agree(vector_bits: Option<u32>, call: u64) {
    let context = context();
    // SAFETY: each lane keeps its block's record alive.
    let mut calls = unsafe { &*context.calls }.borrow_mut();
    let (Calls { groups, counts }, threads) = (&mut *calls, context.grid.threads);
    groups.resize_with(1 + threads as usize, Group::default);
    counts.resize(threads as usize, [0; 2]);
    let (group, size) = vector_bits.map_or((0, threads), |bits| (1 + (context.thread >> bits), 1 << bits));
    let (group, count) =
        (&mut groups[group as usize], &mut counts[context.thread as usize][usize::from(group > 0)]);

    let place = *count - group.completed;
    if place == group.open.len() {
        group.open.push_back((call, 0));
    }
    assert!(
        group.open[place].0 == call,
        "the threads of a team make different nested calls; its body depends on something that differs between them, \
         such as the address of a variable"
    );
    group.open[place].1 += 1;
    *count += 1;
    if group.open.pop_front_if(|(_, made)| *made == size).is_some() {
        group.completed += 1;
    }
}
