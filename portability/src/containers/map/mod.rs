//! A hash map with linear probing, and what the host does with it.
//!
//! Entries fill at most half of the slots. A removed entry leaves a mark, and a launch that may insert starts with
//! marks in at most a quarter. So every probe soon meets an empty slot, even if the map is full.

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

// The places in `HashMap::counts`.
const LEN: usize = 0;
const CAPACITY: usize = 1;
const REFUSED: usize = 2;
const MARKS: usize = 3;

/// A hash map of a fixed capacity in the memory of a space. With `V = ()` it is a set.
///
/// Keys and values may have any size. Keys are equal if their bytes are, so −0.0 is not 0.0, and none is reserved.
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
#[derive(Debug)]
pub struct HashMap<K: Element + Pod, V: Element + Pod = ()> {
    /// For each slot, one of the states in [`probe`].
    states: View<u32, 1>,
    keys: View<K, 1>,
    values: View<V, 1>,
    counts: View<usize, 1>,
    capacity: usize,
    /// Whether a kernel may have removed entries since the marks were last counted.
    has_new_marks: bool,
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
        let counts = Self::first_counts(capacity);
        Ok(Self {
            states: part_of::<Self, _>(View::zeros(space, [slots])?.labelled("HashMap slots"), [0, slots]),
            keys: part_of::<Self, _>(View::zeros(space, [slots])?.labelled("HashMap keys"), [1, slots]),
            values: part_of::<Self, _>(View::zeros(space, [slots])?.labelled("HashMap values"), [2, slots]),
            counts: part_of::<Self, _>(
                View::from_slice(space, [counts.len()], &counts)?.labelled("HashMap counts"),
                [3, slots],
            ),
            capacity,
            has_new_marks: false,
        })
    }

    fn first_counts(capacity: usize) -> [usize; 4] {
        std::array::from_fn(|place| if place == CAPACITY { capacity } else { 0 })
    }

    /// The most entries that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The number of slots. A kernel over `0..map.slots()` meets each entry once, through [`ReadMap::slot`] and
    /// its kind. An entry may have another slot in the next launch that can write.
    pub fn slots(&self) -> usize {
        self.states.len()
    }

    /// The number of entries. It waits for the kernels that write the map.
    ///
    /// # Errors
    ///
    /// If one of those has panicked.
    pub fn len(&self) -> Result<usize> {
        Ok(self.counts.to_vec()?[LEN])
    }

    /// Whether it has no entries.
    ///
    /// # Errors
    ///
    /// As for [`len`](Self::len).
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// How many insertions found it [`Full`] since it was made, cleared or rehashed. A key counts each time, so
    /// this much more capacity is enough for all of them.
    ///
    /// # Errors
    ///
    /// As for [`len`](Self::len).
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

    /// Removes every entry. It makes a map usable again after a panic.
    ///
    /// # Errors
    ///
    /// If the driver fails, or within a recording.
    pub fn clear(&mut self) -> Result<()> {
        refuse_while_recording("`HashMap::clear`")?;
        self.states.fill(probe::EMPTY)?;
        self.keys.fill(K::zeroed())?;
        self.values.fill(V::zeroed())?;
        self.counts.copy_from_slice(&Self::first_counts(self.capacity))?;
        self.has_new_marks = false;
        Ok(())
    }

    /// Moves the entries to a table of another capacity.
    ///
    /// # Errors
    ///
    /// If they would not fit, or as for [`with_capacity`](Self::with_capacity) and [`len`](Self::len). The map is
    /// then untouched.
    pub fn rehash(&mut self, capacity: usize) -> Result<()> {
        let len = self.len()?;
        if len > capacity {
            let message =
                format_args!("a capacity of {capacity} is too small for the {len} entries of a `HashMap`");
            return Err(einkorn_runtime::overflow(len, message));
        }
        self.rehashed(capacity).map(|new| *self = new)
    }

    /// A copy without marks. `capacity` is at least the length.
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

    /// Drops the marks if there are too many. The views stay the same, since a graph may have recorded them.
    fn sweep(&mut self) -> Result<()> {
        if self.has_new_marks {
            refuse_while_recording("the first launch that writes a `HashMap` after a removal")?;
            let mut counts = self.counts.to_vec()?;
            if counts[MARKS] > self.slots() / 4 {
                let swept = self.rehashed(self.capacity)?;
                deep_copy(&mut self.states, &swept.states)?;
                deep_copy(&mut self.keys, &swept.keys)?;
                deep_copy(&mut self.values, &swept.values)?;
                counts[MARKS] = 0;
                self.counts.copy_from_slice(&counts)?;
            }
            self.has_new_marks = false;
        }
        Ok(())
    }
}
