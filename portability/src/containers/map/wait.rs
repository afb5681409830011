//! Waiting for another iteration to finish with a slot.

use crossbeam_utils::Backoff;
use einkorn_primitives::{fault, simt, warp};

/// Calls `attempt` until it succeeds. `attempt` must not wait for a slot itself, or return while it has claimed one.
#[inline(always)]
pub(super) fn retry<R: Copy>(is_gpu: bool, mut attempt: impl FnMut() -> Option<R>) -> R {
    if is_gpu {
        return on_device(attempt);
    }
    simt::on_host(move || {
        let backoff = Backoff::new();
        loop {
            match attempt() {
                Some(result) => return result,
                None => backoff.snooze(),
            }
        }
    })
}

/// The retry loop on a GPU. Lanes that enter the loop together also leave it together. Otherwise, in a warp that runs
/// in lockstep, some lanes could spin for ever while the lane that has claimed the slot is masked off.
///
/// It is not inlined, since the host's optimiser does not know that a vote is convergent.
#[inline(never)]
fn on_device<R: Copy, F: FnMut() -> Option<R>>(mut attempt: F) -> R {
    simt::contend();
    let group = warp::active::<F>();
    let (mut result, mut rounds) = (None, 0_u32);
    loop {
        if result.is_none() {
            result = attempt();
        }
        // SAFETY: every lane of `group` runs this loop until all have a result.
        if unsafe { simt::ballot(group, u32::from(result.is_none())) } == 0 {
            // SAFETY: this lane took part in the vote, and no lane lacks a result.
            return unsafe { result.unwrap_unchecked() };
        }
        fault::spin(&mut rounds);
    }
}
