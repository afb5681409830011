//! Keeps compiled kernels between builds, at two levels.
//!
//! [`ByInputs`] finds a kernel if none of the bitcode files that it came from has changed, before it is even extracted.
//! Otherwise the driver looks its code up by the kernel's own bitcode, which an edit elsewhere in those files leaves
//! the same.

mod by_inputs;
pub mod store;

use anyhow::Result;
pub use by_inputs::ByInputs;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::Store;
use xxhash_rust::xxh3::Xxh3;

use crate::interface::Kernel;
use crate::interface::settings::Settings;

pub struct Cache {
    store: Store,
    /// A hasher that has been fed the settings of the build.
    hasher: Xxh3,
    /// Set by `--emit-ir`. The passes must run to write their IR, so every look-up misses.
    is_bypassed: bool,
}

/// The key of an entry.
#[derive(Clone, Copy)]
pub struct Key(u128);

impl Cache {
    pub fn open(settings: &Settings, line_tables: bool) -> Result<Self> {
        let Settings { tool, toolchain, architectures, recursion_bytes, maths, disabled_passes, .. } =
            settings;
        let shared = (tool, toolchain, architectures, recursion_bytes, maths, disabled_passes, line_tables);
        let mut hasher = Xxh3::new();
        hasher.update(&serde_json::to_vec(&shared)?);
        Ok(Self {
            store: Store::open(&settings.cache.join("kernels"))?,
            hasher,
            is_bypassed: settings.emit_ir.is_some(),
        })
    }

    /// A hash of the settings, the kernel's parameters and `parts`.
    pub fn key(&self, kernel: &Kernel, parts: &[&[u8]]) -> Key {
        let Kernel { args, captures, tuning, .. } = kernel;
        let mut hasher = self.hasher.clone();
        hasher.update(format!("{args:?} {captures:?} {tuning:?}").as_bytes());
        parts.iter().for_each(|part| hasher.update(part));
        Key(hasher.digest128())
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        if self.is_bypassed { None } else { self.store.get(key.0) }
    }

    pub fn put(&self, key: Key, entry: &impl Serialize) -> Result<()> {
        self.store.put(key.0, entry)
    }
}
