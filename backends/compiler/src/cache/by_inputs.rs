//! The first level of the cache: finished kernels, keyed by the codegen units that they were made from.
//!
//! After an edit, an incremental build leaves most units as they were. A kernel that comes from those alone is not even
//! extracted.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

use super::{Cache, Key};
use crate::interface::Kernel;
use crate::ir::inputs::CodegenUnit;

pub struct ByInputs<'a> {
    cache: &'a Cache,
    /// A hash of each unit of the program.
    digests: Vec<u128>,
    present: HashSet<u128>,
}

impl<'a> ByInputs<'a> {
    pub fn new(cache: &'a Cache, units: &[CodegenUnit<'_>]) -> Self {
        let digests: Vec<_> = units.iter().map(|unit| xxh3_128(unit.bitcode)).collect();
        Self { cache, present: digests.iter().copied().collect(), digests }
    }

    fn key(&self, kernel: &Kernel) -> Key {
        self.cache.key(kernel, &[&kernel.id, kernel.name.as_bytes()])
    }

    pub fn get<T: DeserializeOwned>(&self, kernel: &Kernel) -> Option<T> {
        let (digests, entry): (Vec<u128>, T) = self.cache.get(self.key(kernel))?;
        digests.iter().all(|digest| self.present.contains(digest)).then_some(entry)
    }

    /// `origins` are the numbers of the units that the kernel was made from.
    pub fn put(&self, kernel: &Kernel, origins: &BTreeSet<usize>, entry: &impl Serialize) -> Result<()> {
        let digests: Vec<_> = origins.iter().map(|&unit| self.digests[unit]).collect();
        self.cache.put(self.key(kernel), &(digests, entry))
    }
}
