//! `map.atomic()`: iterations insert entries, and change their values.
//!
//! An insertion claims the empty slot at the end of its probe, and only then takes a unit of the capacity. Others with
//! the same key wait at that slot, so no key ever takes two units, and the capacity is exact.

use std::fmt;

use bytemuck::Pod;
use einkorn_atomics::order::{Acquire, Release};
use einkorn_atomics::{AtomicRef, Element, Reducer, Shape};
use einkorn_primitives::Mode;
use einkorn_views::{Atomic, AtomicArg};

use super::probe::{CLAIMED, EMPTY, Probe, has_entry};
use super::{CAPACITY, HashMap, LEN, REFUSED, wait};
use crate::containers::argument;

/// A key was not inserted, because its map holds as many entries as its capacity. See [`HashMap::refused`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full;

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the `HashMap` is full")
    }
}

impl std::error::Error for Full {}

/// What a kernel gets for [`HashMap::atomic`].
#[derive(Clone, Copy, Debug)]
pub struct AtomicMap<'k, K, V = ()> {
    states: Atomic<'k, u32, 1>,
    /// A key is written while its slot is claimed, and read only once the state shows an entry.
    keys: Atomic<'k, K, 1>,
    values: Atomic<'k, V, 1>,
    counts: Atomic<'k, usize, 1>,
}

/// How an insertion ends.
#[derive(Clone, Copy)]
enum Outcome {
    New,
    Present(usize),
    Refused,
}

impl<'k, K: Element + Pod, V: Element + Pod> AtomicMap<'k, K, V> {
    /// Adds an entry unless `key` has one, whose value then stays. Returns whether the key is new: if several
    /// iterations bring it, one is told so.
    ///
    /// # Errors
    ///
    /// If the key is new and the map is full.
    #[inline(always)]
    pub fn insert(&self, key: K, value: V) -> Result<bool, Full> {
        self.insert_or(key, value, |_| ())
    }

    /// Like [`insert`](Self::insert), but if `key` has an entry, `reducer` joins `value` into it atomically.
    ///
    /// # Errors
    ///
    /// If the key is new and the map is full.
    #[inline(always)]
    pub fn combine<S: Shape>(&self, key: K, reducer: impl Reducer<V, S>, value: V) -> Result<bool, Full> {
        self.insert_or(key, value, |slot| self.values.at(slot).apply(reducer, value))
    }

    /// The value of `key`, to load or change.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<AtomicRef<'k, V>> {
        let slot = Probe::new(key, self.states.len()).find(|slot| self.state(slot), |slot| self.key(slot))?;
        Some(self.values.at(slot))
    }

    /// The entry in one slot. One that this launch inserts may or may not be there yet.
    ///
    /// # Panics
    ///
    /// Unless `slot` is below [`HashMap::slots`].
    #[inline(always)]
    #[track_caller]
    pub fn slot(&self, slot: usize) -> Option<(K, AtomicRef<'k, V>)> {
        has_entry(self.state(slot)).then(|| (self.key(slot), self.values.at(slot)))
    }

    #[inline(always)]
    #[track_caller]
    fn state(&self, slot: usize) -> u32 {
        self.states.at(slot).ordered(Acquire).load()
    }

    /// The state of the slot has shown an entry.
    #[inline(always)]
    fn key(&self, slot: usize) -> K {
        // SAFETY: the key was written before that state, and does not change in this launch.
        unsafe { self.keys.at(slot).as_ptr().read() }
    }

    #[inline(always)]
    fn insert_or(&self, key: K, value: V, if_present: impl FnOnce(usize)) -> Result<bool, Full> {
        let mut probe = Probe::new(key, self.states.len());
        match wait::retry(self.counts.at(LEN).mode() == Mode::Device, move || self.attempt(&mut probe, value))
        {
            Outcome::New => Ok(true),
            Outcome::Present(slot) => {
                if_present(slot);
                Ok(false)
            }
            Outcome::Refused => {
                self.counts.at(REFUSED).inc();
                Err(Full)
            }
        }
    }

    /// None if another iteration has the slot that decides. It runs no code of the user's, and cannot panic.
    #[inline(always)]
    fn attempt(&self, probe: &mut Probe<K>, value: V) -> Option<Outcome> {
        match probe.advance(|slot| self.state(slot), |slot| self.key(slot)) {
            EMPTY => {}
            CLAIMED => return None,
            _ => return Some(Outcome::Present(probe.slot)),
        }
        let (state, len) = (self.states.at(probe.slot), self.counts.at(LEN));
        let capacity = self.counts.at(CAPACITY).load();
        // Each unit was taken after a claim. So if none is left and the slot is still empty, it gets no entry in this
        // launch, and a crowd is refused without taking turns at it.
        if len.ordered(Acquire).load() >= capacity {
            return (state.load() == EMPTY).then_some(Outcome::Refused);
        }
        state.compare_exchange(EMPTY, CLAIMED).ok()?;
        if len.ordered(Release).fetch_inc() >= capacity {
            len.dec();
            state.store(EMPTY);
            return Some(Outcome::Refused);
        }
        // SAFETY: the claim keeps all others from this key until the store below.
        unsafe { self.keys.at(probe.slot).as_ptr().write(probe.key) };
        if const { size_of::<V>() > 0 } {
            self.values.at(probe.slot).store(value);
        }
        state.ordered(Release).store(probe.tag);
        Some(Outcome::New)
    }
}

/// The argument that [`HashMap::atomic`] makes.
#[derive(Debug)]
#[must_use = "pass it to a pattern"]
pub struct AtomicMapArg<'a, K: Element + Pod, V: Element + Pod = ()>(&'a mut HashMap<K, V>);

impl<K: Element + Pod, V: Element + Pod> HashMap<K, V> {
    /// An argument that lets each iteration insert entries and change any value, through an [`AtomicMap`].
    pub fn atomic(&mut self) -> AtomicMapArg<'_, K, V> {
        AtomicMapArg(self)
    }
}

argument! {
    impl<'a, K, V> AtomicMapArg<'a, K, V>
        as (AtomicArg<'a, u32, 1>, AtomicArg<'a, K, 1>, AtomicArg<'a, V, 1>, AtomicArg<'a, usize, 1>)
        => AtomicMap, joint;
    borrow_views: |Self(map)| {
        map.sweep()?;
        (map.states.atomic(), map.keys.atomic(), map.values.atomic(), map.counts.atomic())
    },
    name: |(states, keys, values, counts)| AtomicMap { states, keys, values, counts },
}
