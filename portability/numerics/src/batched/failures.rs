//! Finds out which systems of a batch have failed.

use einkorn::{Error, Reducer, Result};

use crate::small::Breakdown;

/// How many of some systems have failed, and the first that has.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    count: usize,
    first: usize,
    cause: Breakdown,
}

const NONE: Verdict = Verdict { count: 0, first: usize::MAX, cause: Breakdown::Singular(0) };

#[inline(always)]
pub(super) fn verdict(system: usize, outcome: std::result::Result<(), Breakdown>) -> Verdict {
    outcome.map_or_else(|cause| Verdict { count: 1, first: system, cause }, |()| NONE)
}

impl Verdict {
    pub fn into_result(self, call: &str, systems: usize) -> Result<()> {
        let Self { count, first, cause } = self;
        if count == 0 {
            return Ok(());
        }
        Err(Error::new(
            cause.kind(),
            format_args!("`{call}` has failed for {count} of {systems} systems. In system {first}, {cause}"),
        ))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Failures;

impl Reducer<Verdict> for Failures {
    #[inline(always)]
    fn identity(&self) -> Verdict {
        NONE
    }

    #[inline(always)]
    fn join(&self, a: Verdict, b: Verdict) -> Verdict {
        Verdict { count: a.count + b.count, ..if a.first < b.first { a } else { b } }
    }
}
