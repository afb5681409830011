//! A hash map with linear probing, and its methods on the host.
//!
//! Entries fill at most half of the slots. A removed entry leaves a tombstone, and a launch that may insert starts with
//! tombstones in at most a quarter of the slots. So every probe soon meets an empty slot, even if the map is full.

mod atomic;
mod probe;
mod read;
mod removing;
mod wait;

use bytemuck::Pod;
use einkorn_atomics::Element;
use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error, refuse_while_recording};
use einkorn_views::{View, deep_copy, part_of};

use crate::Patterns;
pub use atomic::{AtomicMap, AtomicMapArg, Full};
pub use read::ReadMap;
pub use removing::{RemovingMap, RemovingMapArg};

// The indices of the counters in `HashMap::counts`.
const LEN: usize = 0;
const CAPACITY: usize = 1;
const REFUSED: usize = 2;
const TOMBSTONES: usize = 3;

/// A hash map of a fixed capacity in the memory of a space. With `V = ()` it is a set.
///
/// Keys and values may have any size. Keys are equal if their bytes are, so −0.0 differs from 0.0. No key is reserved.
///
/// | Passed as | The kernel gets |
/// |---|---|
/// | `&map` | [`ReadMap`]: look up |
/// | [`map.atomic()`](Self::atomic) | [`AtomicMap`]: insert, and change values |
/// | [`map.removing()`](Self::removing) | [`RemovingMap`]: remove |
///
/// ```
/// # use einkorn::{containers::HashMap, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let words = View::from_slice(&space, [4], &[*b"rye", *b"oat", *b"rye", *b"rye"])?;
/// let mut counts = HashMap::<[u8; 3], u32>::with_capacity(&space, 2)?;
/// space.parallel_for("count", 0..4, (&words, counts.atomic()), |i, (words, counts)| {
///     counts.combine(words[i], Sum, 1).expect("there are two kinds of word");
/// })?;
/// let mut counts = counts.to_vec()?;
/// counts.sort();
/// assert_eq!(counts, [(*b"oat", 1), (*b"rye", 3)]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("UnorderedMap", "static_map", "HashSet"))]
#[derive(Debug)]
pub struct HashMap<K: Element + Pod, V: Element + Pod = ()> {
    /// For each slot, one of the states in [`probe`].
    states: View<u32, 1>,
    keys: View<K, 1>,
    values: View<V, 1>,
    counts: View<usize, 1>,
    capacity: usize,
    /// Whether a kernel may have removed entries since the tombstones were last counted.
    has_new_tombstones: bool,
}

impl<K: Element + Pod, V: Element + Pod> HashMap<K, V> {
    /// An empty map that holds exactly `capacity` entries, whatever their keys.
    ///
    /// # Errors
    ///
    /// If its size overflows, or the space has not enough memory.
    pub fn with_capacity(space: &ExecutionSpace, capacity: usize) -> Result<Self> {
        let slots =
            capacity.max(1).checked_mul(2).and_then(usize::checked_next_power_of_two).ok_or_else(|| {
                error(ErrorKind::TooLarge, format_args!("a `HashMap` cannot have a capacity of {capacity}"))
            })?;
        let counts = View::from_slice(space, [4], &Self::initial_counts(capacity))?;
        Ok(Self {
            states: part_of::<Self, _>(View::zeros(space, [slots])?.labelled("HashMap slots"), [0, slots]),
            keys: part_of::<Self, _>(View::zeros(space, [slots])?.labelled("HashMap keys"), [1, slots]),
            values: part_of::<Self, _>(View::zeros(space, [slots])?.labelled("HashMap values"), [2, slots]),
            counts: part_of::<Self, _>(counts.labelled("HashMap counts"), [3, slots]),
            capacity,
            has_new_tombstones: false,
        })
    }

    fn initial_counts(capacity: usize) -> [usize; 4] {
        std::array::from_fn(|place| if place == CAPACITY { capacity } else { 0 })
    }

    /// The most entries that the map can hold.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The number of slots. A kernel over `0..map.slots()` visits each entry once, through [`ReadMap::slot`] or the
    /// `slot` of the other accessors. An entry may move to another slot before the next launch that can write the map.
    pub fn slots(&self) -> usize {
        self.states.len()
    }

    /// The number of entries. It waits for the kernels that write the map.
    ///
    /// # Errors
    ///
    /// If a kernel that writes the map has panicked.
    pub fn len(&self) -> Result<usize> {
        Ok(self.counts.to_vec()?[LEN])
    }

    /// Whether the map has no entries.
    ///
    /// # Errors
    ///
    /// As for [`len`](Self::len).
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The number of insertions that failed with [`Full`] since the map was made, cleared or rehashed. Repeats of a key
    /// are counted, so this much more capacity is enough for all of them.
    ///
    /// # Errors
    ///
    /// As for [`len`](Self::len).
    #[doc(alias = "failed_insert")]
    pub fn refused(&self) -> Result<usize> {
        Ok(self.counts.to_vec()?[REFUSED])
    }

    /// A copy of the entries on the host, in no promised order.
    ///
    /// # Errors
    ///
    /// As for [`len`](Self::len), or if the host has not enough memory.
    pub fn to_vec(&self) -> Result<Vec<(K, V)>> {
        let (states, mut entries) = (self.states.to_vec()?, Vec::new());
        entries.try_reserve_exact(states.iter().filter(|&&state| probe::has_entry(state)).count()).map_err(
            |_| error(ErrorKind::OutOfMemory, "the host is out of memory for the entries of a `HashMap`"),
        )?;
        let slots = self.keys.to_vec()?.into_iter().zip(self.values.to_vec()?).zip(states);
        entries.extend(slots.filter(|&(_, state)| probe::has_entry(state)).map(|(entry, _)| entry));
        Ok(entries)
    }

    /// Removes every entry. This also makes a map usable again after a panic has poisoned it.
    ///
    /// # Errors
    ///
    /// If the driver fails, or while a graph is being recorded.
    pub fn clear(&mut self) -> Result<()> {
        refuse_while_recording("`HashMap::clear`")?;
        self.states.fill(probe::EMPTY)?;
        self.keys.fill(K::zeroed())?;
        self.values.fill(V::zeroed())?;
        self.counts.copy_from_slice(&Self::initial_counts(self.capacity))?;
        self.has_new_tombstones = false;
        Ok(())
    }

    /// Moves the entries to a table of another capacity. [`Full`] has an example.
    ///
    /// # Errors
    ///
    /// If the entries would not fit, or as for [`with_capacity`](Self::with_capacity) and [`len`](Self::len). The map
    /// is then unchanged.
    pub fn rehash(&mut self, capacity: usize) -> Result<()> {
        let len = self.len()?;
        if len > capacity {
            let message =
                format_args!("a capacity of {capacity} is too small for the {len} entries of a `HashMap`");
            return Err(einkorn_runtime::overflow(len, message));
        }
        self.rehashed(capacity).map(|new| *self = new)
    }

    /// A copy without tombstones. `capacity` is at least the length.
    fn rehashed(&self, capacity: usize) -> Result<Self> {
        let space = self.states.space();
        let mut new = Self::with_capacity(space, capacity)?;
        space.parallel_for("rehash", 0..self.slots(), (self, new.atomic()), |slot, (old, new)| {
            if let Some((key, value)) = old.slot(slot) {
                new.insert(key, value).expect("the new table holds every entry");
            }
        })?;
        Ok(new)
    }

    /// Removes the tombstones if there are too many. The map keeps its views, since a graph may have recorded them.
    fn sweep(&mut self) -> Result<()> {
        if self.has_new_tombstones {
            refuse_while_recording("the first launch that writes a `HashMap` after a removal")?;
            let mut counts = self.counts.to_vec()?;
            if counts[TOMBSTONES] > self.slots() / 4 {
                let swept = self.rehashed(self.capacity)?;
                deep_copy(&mut self.states, &swept.states)?;
                deep_copy(&mut self.keys, &swept.keys)?;
                deep_copy(&mut self.values, &swept.values)?;
                counts[TOMBSTONES] = 0;
                self.counts.copy_from_slice(&counts)?;
            }
            self.has_new_tombstones = false;
        }
        Ok(())
    }
}
