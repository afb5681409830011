//! The record of whether a buffer's contents are incomplete.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::Error;

/// Whether any record was ever set. What orders a check behind a failure orders this too.
static ANY_POISONED: AtomicBool = AtomicBool::new(false);

/// Set when a launch that writes a buffer has failed. A queue holds on to a clone until that is known.
#[derive(Clone, Default)]
pub(crate) struct Poison(Arc<OnceLock<Error>>);

impl Poison {
    /// False until the first failure of the process, so that a check needs no lock.
    #[inline]
    pub(crate) fn exists() -> bool {
        ANY_POISONED.load(Relaxed)
    }

    pub(crate) fn cause(&self) -> Option<&Error> {
        self.0.get()
    }

    /// The first cause stays.
    #[cold]
    pub(crate) fn set(&self, cause: &Error) {
        ANY_POISONED.store(true, Relaxed);
        _ = self.0.set(cause.clone());
    }

    /// Clears it, and parts it from its clones, which a queued launch may yet set.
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
