//! `map.atomic()`: iterations insert entries, and change their values.
//!
//! An insertion first claims the empty slot at the end of its probe, and only then increments the length. Other
//! insertions of the same key wait at the claimed slot. So no key is counted twice, and the capacity is exact.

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
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::containers::{Full, HashMap};
/// # let space = ExecutionSpace::from_env()?;
/// let mut set = HashMap::<usize>::with_capacity(&space, 3)?;
/// let failures = space.parallel_reduce("insert", 0..5, set.atomic(), Sum, |i, set| {
///     usize::from(set.insert(i, ()) == Err(Full))
/// })?;
/// assert_eq!((failures, set.refused()?), (2, 2));
///
/// // Make room, and insert all keys again.
/// set.rehash(set.capacity() + set.refused()?)?;
/// space.parallel_for("insert", 0..5, set.atomic(), |i, set| _ = set.insert(i, ()))?;
/// assert_eq!(set.len()?, 5);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full;

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the `HashMap` is full")
    }
}

impl std::error::Error for Full {}

/// What a kernel gets for [`HashMap::atomic`]: it inserts entries, and updates their values atomically.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::containers::HashMap;
/// # let space = ExecutionSpace::from_env()?;
/// // The largest square below 100 that ends in each digit.
/// let mut largest = HashMap::<usize, usize>::with_capacity(&space, 10)?;
/// space.parallel_for("squares", 0..10, largest.atomic(), |i, largest| {
///     largest.combine(i * i % 10, Max, i * i).expect("there are ten digits");
/// })?;
/// assert!(largest.to_vec()?.contains(&(6, 36)));
/// # Ok::<(), einkorn::Error>(())
/// ```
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
    /// Adds an entry, unless `key` already has one, which then keeps its value. Returns whether the key is new. If
    /// several iterations insert the same new key, exactly one gets true.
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

    /// The value of `key`, to load or update atomically.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<AtomicRef<'k, V>> {
        let slot = Probe::new(key, self.states.len()).find(|slot| self.state(slot), |slot| self.key(slot))?;
        Some(self.values.at(slot))
    }

    /// The entry in one slot. An entry that the running launch inserts may or may not be visible yet.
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

    /// The key in a slot. The caller has seen, through [`state`](Self::state), that the slot has an entry.
    #[inline(always)]
    fn key(&self, slot: usize) -> K {
        // SAFETY: the key was written before the state was released, and does not change in this launch.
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

    /// Tries to insert. None means that another iteration has claimed the slot at the end of the probe, and the caller
    /// must retry. This function runs none of the user's code and cannot panic, so it never abandons a claim.
    #[inline(always)]
    fn attempt(&self, probe: &mut Probe<K>, value: V) -> Option<Outcome> {
        match probe.advance(|slot| self.state(slot), |slot| self.key(slot)) {
            EMPTY => {}
            CLAIMED => return None,
            _ => return Some(Outcome::Present(probe.slot)),
        }
        let (state, len) = (self.states.at(probe.slot), self.counts.at(LEN));
        let capacity = self.counts.at(CAPACITY).load();
        // The length is incremented only after a claim. So if the map is full and the slot is still empty, the slot
        // gets no entry in this launch, and many insertions can be refused without each claiming it in turn.
        if len.ordered(Acquire).load() >= capacity {
            return (state.load() == EMPTY).then_some(Outcome::Refused);
        }
        state.compare_exchange(EMPTY, CLAIMED).ok()?;
        if len.ordered(Release).fetch_inc() >= capacity {
            len.dec();
            state.store(EMPTY);
            return Some(Outcome::Refused);
        }
        // SAFETY: while the slot is claimed, no other iteration accesses its key. The store below ends the claim.
        unsafe { self.keys.at(probe.slot).as_ptr().write(probe.key) };
        if const { size_of::<V>() > 0 } {
            self.values.at(probe.slot).store(value);
        }
        state.ordered(Release).store(probe.tag);
        Some(Outcome::New)
    }
}

/// The argument that [`HashMap::atomic`] makes. [`AtomicMap`] has an example.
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
        => AtomicMap { states, keys, values, counts }, joint;
    borrow_views: |Self(map)| {
        map.sweep()?;
        (map.states.atomic(), map.keys.atomic(), map.values.atomic(), map.counts.atomic())
    },
}
