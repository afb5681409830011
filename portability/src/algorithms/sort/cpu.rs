//! A stable radix sort on a CPU, from the most significant bits of the keys' [`sort_rank`] that differ.
//!
//! All threads split the keys into buckets, and split again each that is too large for one thread. A thread then takes a
//! bucket, and splits it within its cache until an insertion sort has little left to do. So the keys cross main memory
//! about twice, however wide they are. Each split moves them to the other of two sides.

use std::mem::{MaybeUninit, replace};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use einkorn_atomics::Data;
use einkorn_atomics::internal::sort_rank;
use einkorn_primitives::tuning::cpu::{
    CACHE_RADIX_BITS, CACHED_KEYS, INSERTION_SORT_KEYS, MEMORY_RADIX_BITS, SORT_KEYS_PER_THREAD,
};
use einkorn_runtime::{Host, Result, partition, try_vec};

use crate::algorithms::sort::gpu::Pairs;
use crate::cpu::Shared;

/// A number for each bucket of a split through main memory.
type Table = [usize; 1 << MEMORY_RADIX_BITS];

/// The lowest and the highest rank of some keys.
type Bounds = (u64, u64);

fn widen(all: impl Iterator<Item = Bounds>) -> Bounds {
    all.fold((u64::MAX, 0), |(low, high), next| (low.min(next.0), high.max(next.1)))
}

/// Cuts the ranks between two bounds into equal buckets.
#[derive(Clone, Copy)]
struct Split {
    lowest: u64,
    shift: u32,
    buckets: usize,
}

impl Split {
    /// `None` if all keys are equal.
    fn new((lowest, highest): Bounds, bits: u32) -> Option<Self> {
        let span = highest - lowest;
        let shift = (span.checked_ilog2()? + 1).saturating_sub(bits);
        Some(Self { lowest, shift, buckets: (span >> shift) as usize + 1 })
    }

    #[inline(always)]
    fn bucket<T: Data>(self, key: T) -> usize {
        ((sort_rank(key) - self.lowest) >> self.shift) as usize
    }
}

/// Pairs that belong within `range` of the result, and lie there on one of the sides.
///
/// # Safety
///
/// The unsafe methods need that range of both sides to themselves, and the part's own side initialised.
#[derive(Clone)]
struct Part<'a, T, V> {
    sides: &'a Shared<[Pairs<T, V>; 2]>,
    side: usize,
    range: Range<usize>,
}

impl<T: Data, V: Data> Part<'_, T, V> {
    fn within(&self, range: Range<usize>) -> Self {
        Self { range, ..*self }
    }

    fn across(&self, range: Range<usize>) -> Self {
        Self { range, side: 1 - self.side, ..*self }
    }

    fn partition(&self, partitions: usize, number: usize) -> Self {
        let Range { start, end } = partition(self.range.len(), partitions, number);
        self.within(self.range.start + start..self.range.start + end)
    }

    /// Its own side, and the other.
    fn ends(&self) -> [Pairs<T, V>; 2] {
        [self.side, 1 - self.side].map(|side| self.sides.get()[side])
    }

    unsafe fn keys(&self) -> &[T] {
        // SAFETY: the part's range of its own side is initialised, and no other thread writes it.
        unsafe { std::slice::from_raw_parts(self.ends()[0].keys.add(self.range.start), self.range.len()) }
    }

    unsafe fn bounds(&self) -> Bounds {
        // SAFETY: the part's range of its own side is initialised, and no other thread writes it.
        widen(unsafe { self.keys() }.iter().map(|&key| (sort_rank(key), sort_rank(key))))
    }

    unsafe fn count(&self, split: Split) -> Table {
        // Equal neighbours would otherwise wait for each other's counter.
        let mut counts = [[0; _]; 4];
        let add = |counts: &mut Table, key| counts[usize::from(split.bucket::<T>(key) as u8)] += 1;
        // SAFETY: the part's range of its own side is initialised, and no other thread writes it.
        let (rounds, rest) = unsafe { self.keys() }.as_chunks::<4>();
        for round in rounds {
            counts.iter_mut().zip(round).for_each(|(counts, &key)| add(counts, key));
        }
        rest.iter().for_each(|&key| add(&mut counts[0], key));
        std::array::from_fn(|bucket| counts.iter().map(|counts| counts[bucket]).sum())
    }

    /// Moves the pairs to the next places of their buckets on the other side, which must be the caller's.
    #[inline(never)]
    unsafe fn distribute(&self, split: Split, mut places: Table) {
        // Pairs leave in batches. One by one, they would meet 256 pages in turn, and evict each other from the cache.
        const BATCH: usize = 16;
        let mut keys = [[MaybeUninit::<T>::uninit(); BATCH]; 1 << MEMORY_RADIX_BITS];
        let mut values = [[MaybeUninit::<V>::uninit(); BATCH]; 1 << MEMORY_RADIX_BITS];
        let ([from, to], mut filled) = (self.ends(), [0_u8; 1 << MEMORY_RADIX_BITS]);
        // SAFETY: the caller owns the places of each bucket, and only the filled part of a batch is copied.
        unsafe {
            let mut flush = |bucket: usize, keys: &[MaybeUninit<T>], values: &[MaybeUninit<V>], len| {
                to.keys.add(places[bucket]).copy_from_nonoverlapping(keys.as_ptr().cast(), len);
                to.values.add(places[bucket]).copy_from_nonoverlapping(values.as_ptr().cast(), len);
                places[bucket] += len;
            };
            for i in self.range.clone() {
                let key = from.keys.add(i).read();
                let bucket = usize::from(split.bucket(key) as u8);
                let k = usize::from(filled[bucket]) % BATCH;
                keys[bucket][k].write(key);
                values[bucket][k].write(from.values.add(i).read());
                filled[bucket] = ((k + 1) % BATCH) as u8;
                if k + 1 == BATCH {
                    flush(bucket, &keys[bucket], &values[bucket], BATCH);
                }
            }
            (0..split.buckets).for_each(|k| flush(k, &keys[k], &values[k], filled[k].into()));
        }
    }

    /// Sorts onto the first side. The time grows with the distance that each key has to go.
    unsafe fn insert(&self) {
        let (from, to) = (self.ends()[0], self.sides.get()[0]);
        for i in self.range.clone() {
            // SAFETY: the range is the caller's, and the first side is initialised before `i`.
            unsafe {
                let (key, value, mut k) = (from.keys.add(i).read(), from.values.add(i).read(), i);
                while k > self.range.start && sort_rank(to.keys.add(k - 1).read()) > sort_rank(key) {
                    to.keys.add(k).write(to.keys.add(k - 1).read());
                    to.values.add(k).write(to.values.add(k - 1).read());
                    k -= 1;
                }
                to.keys.add(k).write(key);
                to.values.add(k).write(value);
            }
        }
    }

    /// Sorts onto the first side, on this thread. The `stack` holds the ends of the buckets of each split under way.
    unsafe fn finish(&self, stack: &mut [MaybeUninit<usize>]) {
        let len = self.range.len();
        // SAFETY: the range is the caller's. The counts give each pair a place of its own in it, and so fill it.
        unsafe {
            let bits = if len > CACHED_KEYS {
                MEMORY_RADIX_BITS
            } else {
                (len.max(1).ilog2() + 2).min(CACHE_RADIX_BITS)
            };
            let Some(split) = (len > INSERTION_SORT_KEYS).then(|| Split::new(self.bounds(), bits)).flatten()
            else {
                return self.insert();
            };
            let (ends, stack) = stack.split_at_mut(split.buckets);
            ends.fill(MaybeUninit::new(0));
            let ends = ends.assume_init_mut();
            if len > CACHED_KEYS {
                let mut places = [self.count(split)];
                ends.iter_mut()
                    .zip(allot(self.range.start, &mut places))
                    .for_each(|(end, bucket)| *end = bucket.end);
                self.distribute(split, places[0]);
            } else {
                let ([from, to], places) = (self.ends(), &mut *ends);
                self.keys().iter().for_each(|&key| places[split.bucket(key)] += 1);
                places.iter_mut().fold(self.range.start, |next, place| next + replace(place, next));
                for (&key, i) in self.keys().iter().zip(self.range.clone()) {
                    let place = &mut places[split.bucket(key)];
                    to.keys.add(*place).write(key);
                    to.values.add(*place).write(from.values.add(i).read());
                    *place += 1;
                }
            }

            // One insertion sort serves each run of small buckets.
            let (mut done, mut start) = (self.range.start, self.range.start);
            for &mut end in ends {
                if end - start > INSERTION_SORT_KEYS {
                    self.across(done..start).insert();
                    self.across(start..end).finish(stack);
                    done = end;
                }
                start = end;
            }
            self.across(done..self.range.end).insert();
        }
    }
}

/// Turns each partition's counts into the places of its first keys, from `start`. Returns the buckets.
fn allot(start: usize, partitions: &mut [Table]) -> [Range<usize>; 1 << MEMORY_RADIX_BITS] {
    let mut next = start;
    std::array::from_fn(|bucket| {
        let first = next;
        partitions.iter_mut().for_each(|places| next += replace(&mut places[bucket], next));
        first..next
    })
}

/// What `work` returns for each partition.
fn collect<R: Send + Sync>(
    host: &Host,
    partitions: usize,
    work: &(dyn Fn(usize) -> R + Sync),
) -> Result<Vec<R>> {
    let results: Vec<_> = (0..partitions).map(|_| OnceLock::new()).collect();
    host.launch("sort", partitions, &|number| _ = results[number].set(work(number)), &|| ())?;
    Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// Sorts the pairs of the first side. The second is spare.
///
/// # Safety
///
/// Each side has room for `len` pairs, and is the caller's. The first is initialised.
pub(crate) unsafe fn sort<T: Data, V: Data>(host: &Host, sides: [Pairs<T, V>; 2], len: usize) -> Result<()> {
    let (sides, threads) = (Shared(sides), host.partitions(len.div_ceil(SORT_KEYS_PER_THREAD)));
    // The memory is allocated first, since the keys would be lost if a later step failed. The splits that are under way
    // at once use at most 64 bits of a key between them.
    let depth = (len.max(1) * u64::BITS as usize)
        .min((u64::BITS.div_ceil(CACHE_RADIX_BITS) as usize) << CACHE_RADIX_BITS);
    let mut memory = try_vec(threads * depth, MaybeUninit::<usize>::uninit(), "a sort")?;
    let stacks = Vec::from_iter(memory.chunks_mut(depth).map(Mutex::new));
    let most = if threads > 1 { (len / threads / 2).max(4 * SORT_KEYS_PER_THREAD) } else { len };
    let (mut left, mut small) = (vec![Part { sides: &sides, side: 0, range: 0..len }], Vec::new());
    // SAFETY: both sides are the caller's. Parts never overlap, and the counts give each partition places of its own.
    unsafe {
        while let Some(part) = left.pop() {
            if part.range.len() <= most {
                small.push(part);
                continue;
            }
            let partitions = host.partitions(part.range.len().div_ceil(SORT_KEYS_PER_THREAD));
            let bounds = collect(host, partitions, &|number| part.partition(partitions, number).bounds())?;
            let Some(split) = Split::new(widen(bounds.into_iter()), MEMORY_RADIX_BITS) else {
                small.extend((0..partitions).map(|number| part.partition(partitions, number)));
                continue;
            };
            let mut places =
                collect(host, partitions, &|number| part.partition(partitions, number).count(split))?;
            let buckets = allot(part.range.start, &mut places);
            collect(host, partitions, &|number| {
                part.partition(partitions, number).distribute(split, places[number])
            })?;
            left.extend(
                buckets.into_iter().filter(|range| !range.is_empty()).map(|range| part.across(range)),
            );
        }

        // The largest go first, so that the threads end together.
        small.sort_unstable_by_key(|part| std::cmp::Reverse(part.range.len()));
        let taken = AtomicUsize::new(0);
        let work = |thread: usize| {
            let mut stack = stacks[thread].lock().expect("no other thread has it");
            while let Some(part) = small.get(taken.fetch_add(1, Relaxed)) {
                part.finish(&mut stack);
            }
        };
        host.launch("sort", threads, &work, &|| ())
    }
}
