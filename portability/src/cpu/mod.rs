//! What the patterns' CPU code shares. Each thread runs plain loops over its partition of the iterations.

mod schedule;
pub(crate) mod vectors;

use einkorn_primitives::Mode;

pub(crate) use schedule::Scheduler;

/// Lets the threads of a launch share raw arguments or addresses.
pub(crate) struct Shared<T>(pub T);

// SAFETY: sharing the bytes is harmless; each `unsafe` use of them says why it does not race.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// A method, so that a closure captures the wrapper and not its field.
    #[inline(always)]
    pub(crate) fn get(&self) -> &T {
        &self.0
    }
}

/// Runs a partition's iterations, with the preparation and the flush of its scatters around them.
pub(crate) type Around<'a> = &'a (dyn Fn(usize, &dyn Fn()) + Sync);

pub(crate) fn mode(partitions: usize) -> Mode {
    if partitions > 1 { Mode::Threads } else { Mode::Serial }
}
