//! Finished kernels, by the units of bitcode that they were made from.
//!
//! After an edit, an incremental build leaves most units as they were. A kernel that comes from those alone is
//! not even gathered. Any other still meets the [`cache`](super::cache) under its own bitcode.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::Finished;
use super::compile::Compiler;
use super::descriptor::Kernel;
use crate::inputs::Unit;

pub struct Memo<'a> {
    compiler: &'a Compiler<'a>,
    /// A hash of each unit of the program.
    digests: Vec<u128>,
    present: HashSet<u128>,
}

#[derive(Serialize, Deserialize)]
struct Entry<F> {
    digests: Vec<u128>,
    finished: F,
}

impl<'a> Memo<'a> {
    pub fn new(compiler: &'a Compiler<'a>, units: &[Unit<'_>]) -> Self {
        let digests: Vec<_> = units.iter().map(|unit| xxh3_128(unit.bitcode)).collect();
        Self { compiler, present: digests.iter().copied().collect(), digests }
    }

    fn key(&self, kernel: &Kernel) -> u128 {
        self.compiler.key(kernel, &[&kernel.id, kernel.name.as_bytes()].concat())
    }

    pub fn recall(&self, kernel: &Kernel) -> Option<Finished> {
        let Entry { digests, finished } = self.compiler.cache.get(self.key(kernel))?;
        digests.iter().all(|digest| self.present.contains(digest)).then_some(finished)
    }

    /// `origins` are the numbers of the units that the kernel was made from. A refusal is not kept, since a
    /// new unit could lift it.
    pub fn keep(&self, kernel: &Kernel, origins: &BTreeSet<usize>, finished: &Finished) -> Result<()> {
        if !finished.refusals.is_empty() {
            return Ok(());
        }
        let digests = origins.iter().map(|&unit| self.digests[unit]).collect();
        self.compiler.cache.put(self.key(kernel), &Entry { digests, finished })
    }
}
