//! Checks that the threads of a team make the same nested calls.
//!
//! Threads that made different calls could reach a barrier from different places, exchange values of different types,
//! or write the same element. The first thread to make a call stores a hash of the call, and the others compare theirs
//! with it. The check never waits, so it cannot hide a missing barrier.

use std::collections::VecDeque;

use super::context;

/// The progress of one team or vector through its nested calls.
#[derive(Default)]
struct Group {
    /// The number of calls that all threads of the group have made.
    completed: usize,
    /// For each call that only some threads have made: its hash, and the number of those threads.
    open: VecDeque<(u64, u32)>,
}

/// The nested calls of a block.
#[derive(Default)]
pub(super) struct Calls {
    /// The team, and then its vectors.
    groups: Vec<Group>,
    /// For each thread, the number of calls that it has made with its team, and with its vector.
    counts: Vec<[usize; 2]>,
}

/// The body of [`simt::agree`](crate::simt::agree).
pub(crate) fn agree(vector_bits: Option<u32>, call: u64) {
    let context = context();
    // SAFETY: the running thread's coroutine owns an `Rc` of its block's `Calls`.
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
