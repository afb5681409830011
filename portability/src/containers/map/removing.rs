//! `map.removing()`: iterations remove entries.

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::refuse_while_recording;
use einkorn_views::{Atomic, AtomicArg, Read, View};

use super::probe::{Probe, REMOVED, has_entry};
use super::{HashMap, LEN, TOMBSTONES};
use crate::containers::argument;

/// What a kernel gets for [`HashMap::removing`]: it removes entries.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::containers::HashMap;
/// # let space = ExecutionSpace::from_env()?;
/// let mut set = HashMap::<usize>::with_capacity(&space, 10)?;
/// space.parallel_for("insert", 0..10, set.atomic(), |i, set| _ = set.insert(i, ()))?;
/// space.parallel_for("remove", (0..10).step_by(2), set.removing(), |i, set| _ = set.remove(i))?;
/// assert_eq!(set.len()?, 5);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("erase", "begin_erase"))]
#[derive(Clone, Copy, Debug)]
pub struct RemovingMap<'k, K, V = ()> {
    states: Atomic<'k, u32, 1>,
    keys: Read<'k, K, 1>,
    values: Read<'k, V, 1>,
    counts: Atomic<'k, usize, 1>,
}

impl<K: Element + Pod, V: Element + Pod> RemovingMap<'_, K, V> {
    /// Removes the entry of `key`, and returns its value. If several iterations remove the same key, exactly one gets
    /// the value.
    #[inline(always)]
    pub fn remove(&self, key: K) -> Option<V> {
        let probe = Probe::new(key, self.states.len());
        let slot = probe.find(|slot| self.states.at(slot).load(), |slot| self.keys[slot])?;
        self.states.at(slot).compare_exchange(probe.tag, REMOVED).ok()?;
        self.counts.at(LEN).dec();
        self.counts.at(TOMBSTONES).inc();
        Some(self.values[slot])
    }

    /// The entry in one slot.
    ///
    /// # Panics
    ///
    /// Unless `slot` is below [`HashMap::slots`].
    #[inline(always)]
    #[track_caller]
    pub fn slot(&self, slot: usize) -> Option<(K, V)> {
        has_entry(self.states.at(slot).load()).then(|| (self.keys[slot], self.values[slot]))
    }
}

/// The argument that [`HashMap::removing`] makes. [`RemovingMap`] has an example.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct RemovingMapArg<'a, K: Element + Pod, V: Element + Pod = ()>(&'a mut HashMap<K, V>);

impl<K: Element + Pod, V: Element + Pod> HashMap<K, V> {
    /// An argument that lets each iteration remove any entry, through a [`RemovingMap`]. The next launch can reuse the
    /// capacity of the removed entries.
    ///
    /// The next launch that can write the map waits for the removal, and sometimes rehashes through a temporary table.
    /// So neither launch can be recorded in a graph.
    pub fn removing(&mut self) -> RemovingMapArg<'_, K, V> {
        RemovingMapArg(self)
    }
}

argument! {
    impl<'a, K, V> RemovingMapArg<'a, K, V>
        as (AtomicArg<'a, u32, 1>, &'a View<K, 1>, &'a View<V, 1>, AtomicArg<'a, usize, 1>)
        => RemovingMap { states, keys, values, counts }, joint;
    borrow_views: |Self(map)| {
        refuse_while_recording("`HashMap::removing`")?;
        map.sweep()?;
        map.has_new_tombstones = true;
        (map.states.atomic(), &map.keys, &map.values, map.counts.atomic())
    },
}
