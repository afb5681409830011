//! The mark on a buffer whose contents are incomplete, because a launch that writes it has failed.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::Error;

/// Whether any buffer was ever poisoned. Relaxed ordering is enough: whatever orders a check after a failure also
/// orders this flag.
static ANY_POISONED: AtomicBool = AtomicBool::new(false);

/// A buffer's mark. A queue keeps a clone for each launch that writes the buffer, until it knows how the launch ended.
#[derive(Clone, Default)]
pub(crate) struct Poison(Arc<OnceLock<Error>>);

impl Poison {
    /// Whether any buffer of the process was ever poisoned. Until one is, a check needs no lock.
    #[inline]
    pub(crate) fn exists() -> bool {
        ANY_POISONED.load(Relaxed)
    }

    pub(crate) fn cause(&self) -> Option<&Error> {
        self.0.get()
    }

    /// Poisons the buffer. If it is poisoned already, the first cause stays.
    #[cold]
    pub(crate) fn set(&self, cause: &Error) {
        ANY_POISONED.store(true, Relaxed);
        _ = self.0.set(cause.clone());
    }

    /// Clears the mark and detaches it from its clones, which the failure of a queued launch may still set.
    #[inline]
    pub(crate) fn clear_poison(&mut self) {
        match Arc::get_mut(&mut self.0) {
            Some(own) => _ = own.take(),
            None => *self = Self::default(),
        }
    }

    /// Whether one is a clone of the other.
    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
