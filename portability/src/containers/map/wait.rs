//! Waiting for another iteration to finish with a slot.

use crossbeam_utils::Backoff;
use einkorn_primitives::{fault, simt, warp};

/// Calls `attempt` until it succeeds. It must not wait for a slot itself, or return while it has claimed one.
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

/// The lanes that came together leave together. Otherwise lanes in lockstep could spin while the one that has the
/// slot, masked off, waits for them. It is not inlined, since the host's optimiser does not know what a vote is.
#[inline(never)]
fn on_device<R: Copy, F: FnMut() -> Option<R>>(mut attempt: F) -> R {
    let group = warp::active::<F>();
    let (mut result, mut rounds) = (None, 0_u32);
    loop {
        if result.is_none() {
            result = attempt();
        }
        // SAFETY: every lane of `group` runs this loop until all have a result.
        unsafe {
            if simt::ballot(group, u32::from(result.is_none())) == 0 {
                return result.unwrap_unchecked();
            }
        }
        fault::spin(&mut rounds);
    }
}
