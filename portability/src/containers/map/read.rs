//! `&map`: iterations look entries up.

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_views::{Read, View};

use super::HashMap;
use super::probe::{Probe, has_entry};
use crate::containers::argument;

/// What a kernel gets for a `&`[`HashMap`]: it looks keys up.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::containers::HashMap;
/// # let space = ExecutionSpace::from_env()?;
/// let mut root = HashMap::<usize, usize>::with_capacity(&space, 10)?;
/// space.parallel_for("tabulate", 0..10, root.atomic(), |i, root| _ = root.insert(i * i, i))?;
/// let sum = space.parallel_reduce("look up", 0..20, &root, Sum, |n, root| root.get(n).unwrap_or(0))?;
/// assert_eq!(sum, 1 + 2 + 3 + 4);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ReadMap<'k, K, V = ()> {
    states: Read<'k, u32, 1>,
    keys: Read<'k, K, 1>,
    values: Read<'k, V, 1>,
}

impl<K: Element + Pod, V: Element + Pod> ReadMap<'_, K, V> {
    /// The value of `key`.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        let slot =
            Probe::new(key, self.states.len()).find(|slot| self.states[slot], |slot| self.keys[slot])?;
        Some(self.values[slot])
    }

    /// Whether `key` has an entry.
    #[inline(always)]
    pub fn contains(&self, key: K) -> bool {
        self.get(key).is_some()
    }

    /// The entry in one slot.
    ///
    /// # Panics
    ///
    /// Unless `slot` is below [`HashMap::slots`].
    #[inline(always)]
    #[track_caller]
    pub fn slot(&self, slot: usize) -> Option<(K, V)> {
        has_entry(self.states[slot]).then(|| (self.keys[slot], self.values[slot]))
    }
}

argument! {
    impl<'a, K, V> &'a HashMap<K, V> as (&'a View<u32, 1>, &'a View<K, 1>, &'a View<V, 1>)
        => ReadMap { states, keys, values }, unchanged;
    borrow_views: |map| (&map.states, &map.keys, &map.values),
}
