//! `map.removing()`: iterations remove entries.

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::refuse_while_recording;
use einkorn_views::{Atomic, AtomicArg, Read, View};

use super::probe::{Probe, REMOVED, has_entry};
use super::{HashMap, LEN, MARKS};
use crate::containers::argument;

/// What a kernel gets for [`HashMap::removing`].
#[derive(Clone, Copy, Debug)]
pub struct RemovingMap<'k, K, V = ()> {
    states: Atomic<'k, u32, 1>,
    keys: Read<'k, K, 1>,
    values: Read<'k, V, 1>,
    counts: Atomic<'k, usize, 1>,
}

impl<K: Element + Pod, V: Element + Pod> RemovingMap<'_, K, V> {
    /// Removes the entry of `key`, and returns its value. If several iterations try, one gets it.
    #[inline(always)]
    pub fn remove(&self, key: K) -> Option<V> {
        let probe = Probe::new(key, self.states.len());
        let slot = probe.find(|slot| self.states.at(slot).load(), |slot| self.keys[slot])?;
        self.states.at(slot).compare_exchange(probe.tag, REMOVED).ok()?;
        self.counts.at(LEN).dec();
        self.counts.at(MARKS).inc();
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

/// The argument that [`HashMap::removing`] makes.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct RemovingMapArg<'a, K: Element + Pod, V: Element + Pod = ()>(&'a mut HashMap<K, V>);

impl<K: Element + Pod, V: Element + Pod> HashMap<K, V> {
    /// An argument that lets each iteration remove any entry, through a [`RemovingMap`]. Their capacity is free
    /// for the next launch.
    ///
    /// The next launch that can write the map waits for this one, and now and then rehashes through a temporary
    /// table. Neither can be recorded.
    pub fn removing(&mut self) -> RemovingMapArg<'_, K, V> {
        RemovingMapArg(self)
    }
}

argument! {
    impl<'a, K, V> RemovingMapArg<'a, K, V>
        as (AtomicArg<'a, u32, 1>, &'a View<K, 1>, &'a View<V, 1>, AtomicArg<'a, usize, 1>) => RemovingMap, joint;
    borrow_views: |Self(map)| {
        refuse_while_recording("`HashMap::removing`")?;
        map.sweep()?;
        map.has_new_marks = true;
        (map.states.atomic(), &map.keys, &map.values, map.counts.atomic())
    },
    name: |(states, keys, values, counts)| RemovingMap { states, keys, values, counts },
}
