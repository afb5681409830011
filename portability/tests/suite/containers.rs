//! `Bitset` and `HashMap`, against the containers of `std`.

use std::collections::HashMap as Model;
use std::fmt::Debug;
use std::hash::Hash;

use bytemuck::Pod;
use einkorn::containers::{Bitset, Full, HashMap};
use einkorn::prelude::*;
use einkorn::{Element, ErrorKind, Result};
use num_traits::Zero;

use crate::support::*;

fn list<T: Element>(space: &ExecutionSpace, elements: &[T]) -> Result<View<T, 1>> {
    View::from_slice(space, [elements.len()], elements)
}

/// Adds each value to its key's, and counts the keys that were new and the insertions that were refused.
fn add<K: Element + Pod, V: Element + Pod + Zero>(
    space: &ExecutionSpace,
    map: &mut HashMap<K, V>,
    entries: &[(K, V)],
) -> Result<[usize; 2]> {
    let (keys, values): (Vec<K>, Vec<V>) = entries.iter().copied().unzip();
    let args = (&list(space, &keys)?, &list(space, &values)?, map.atomic());
    space.parallel_reduce("add", 0..keys.len(), args, Sum, |i, (keys, values, map)| {
        let outcome = map.combine(keys[i], Sum, values[i]);
        [usize::from(outcome == Ok(true)), usize::from(outcome == Err(Full))]
    })
}

/// Removes the keys, and counts those that were there.
fn remove<K: Element + Pod, V: Element + Pod>(
    space: &ExecutionSpace,
    map: &mut HashMap<K, V>,
    keys: &[K],
) -> Result<usize> {
    let args = (&list(space, keys)?, map.removing());
    space.parallel_reduce("remove", 0..keys.len(), args, Sum, |i, (keys, map)| {
        usize::from(map.remove(keys[i]).is_some())
    })
}

#[track_caller]
fn assert_holds<K: Element + Pod + Eq + Hash + Debug, V: Element + Pod + PartialEq + Debug>(
    map: &HashMap<K, V>,
    model: &Model<K, V>,
) -> Result<()> {
    let entries = map.to_vec()?;
    assert_eq!((entries.len(), map.len()?, map.is_empty()?), (model.len(), model.len(), model.is_empty()));
    assert_eq!(&Model::from_iter(entries), model);
    Ok(())
}

/// Fills a map to the brim and removes some of it, round after round. Key 0 is all zeros and key 255 all ones.
fn churn<K: Element + Pod + Eq + Hash + Debug, V: Element + Pod + Zero + PartialEq + Debug>(
    space: &ExecutionSpace,
    key: impl Fn(u8) -> K,
    value: impl Fn(u8) -> V,
) -> Result<()> {
    const CAPACITY: usize = 32;
    let mut random = fastrand::Rng::with_seed(size_of::<K>() as u64);
    let (mut map, mut model) = (HashMap::with_capacity(space, CAPACITY)?, Model::new());
    for _ in 0..scaled(space, 50, 30, 6) {
        let (before, mut entries) = (model.len(), Vec::new());
        while model.len() < CAPACITY {
            let key = key([0, 255].get(entries.len()).copied().unwrap_or_else(|| random.u8(..)));
            for _ in 0..random.usize(1..5) {
                let value = value(random.u8(..));
                model.entry(key).and_modify(|sum| *sum = Sum.join(*sum, value)).or_insert(value);
                entries.push((key, value));
            }
        }
        random.shuffle(&mut entries);
        assert_eq!(add(space, &mut map, &entries)?, [CAPACITY - before, 0]);
        assert_holds(&map, &model)?;

        let doomed: Vec<K> = (0..random.usize(..400)).map(|_| key(random.u8(..))).collect();
        let present = doomed.iter().filter(|key| model.remove(key).is_some()).count();
        assert_eq!(remove(space, &mut map, &doomed)?, present);
        assert_holds(&map, &model)?;
    }
    Ok(())
}

fn wide_key(k: u8) -> [u64; 3] {
    if k == 255 { [!0; 3] } else { [0, (k % 2).into(), u64::from(k / 2) << 57] }
}

on_every_space!(
    fn a_bitset_matches_a_vector_of_bools(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(2);
        for len in [0, 1, 32, 33, 250] {
            let (mut bits, mut model) = (Bitset::new(space, len)?, vec![false; len]);
            assert_eq!((bits.len(), bits.is_empty()), (len, len == 0));
            for value in [true, false] {
                let picks: Vec<usize> = (0..len).map(|_| random.usize(..len)).collect();
                let args = (&list(space, &picks)?, bits.atomic());
                let changed =
                    space.parallel_reduce("change", 0..len, args, Sum, move |i, (picks, bits)| {
                        let old = if value { bits.set(picks[i]) } else { bits.reset(picks[i]) };
                        assert!(bits.get(picks[i]) == value);
                        usize::from(old != value)
                    })?;
                let expected =
                    picks.iter().filter(|&&k| std::mem::replace(&mut model[k], value) != value).count();
                assert_eq!((changed, bits.count()?), (expected, model.iter().filter(|&&bit| bit).count()));

                let mut read = list(space, &vec![false; len])?;
                space.parallel_for("read", 0..len, (&bits, &mut read), |i, (bits, read)| {
                    *read = bits.get(i)
                })?;
                assert_same(&read.to_vec()?, &model, len);
                assert_same(&bits.to_vec()?, &model, len);
            }
            for value in [true, false] {
                bits.fill(value)?;
                assert_eq!((bits.count()?, bits.to_vec()?), (len * usize::from(value), vec![value; len]));
            }
        }
        Ok(())
    }

    fn a_bit_beyond_the_length_is_a_panic(space: &ExecutionSpace) -> Result<()> {
        let (mut bits, other) = (Bitset::new(space, 40)?, Bitset::new(space, 40)?);
        for (method, index) in [(0, 40), (1, 40), (2, 63), (3, 40), (1, usize::MAX)] {
            let launched =
                space.parallel_for("beyond", 0..1, (bits.atomic(), &other), move |_, (bits, other)| {
                    match method {
                        0 => bits.get(index),
                        1 => bits.set(index),
                        2 => bits.reset(index),
                        _ => other.get(index),
                    };
                });
            let error = fails(launched.and_then(|()| space.fence()), ErrorKind::Panic, &[file!()]);
            assert_eq!(bounds_of(error.kernel_panic().unwrap()), Some((index, 40)));
            fails(bits.count(), ErrorKind::Poisoned, &["Bitset"]);
            bits.fill(false)?;
        }
        assert_eq!(bits.count()?, 0);
        Ok(())
    }

    fn a_map_matches_std_for_entries_of_odd_sizes(space: &ExecutionSpace) -> Result<()> {
        churn(space, |k| k, |v| v)?;
        churn(space, wide_key, |v| Triple(v.into(), 1, 2))
    }

    fn a_set_of_seven_byte_keys_is_looked_up_and_walked(space: &ExecutionSpace) -> Result<()> {
        let key = |k: usize| [0, 0, 0, 0, 0, (k / 16) as u8, (k % 16) as u8];
        let mut set = HashMap::<[u8; 7]>::with_capacity(space, 100)?;
        let new = space.parallel_reduce("insert", 0..300, set.atomic(), Sum, move |i, set| {
            usize::from(set.insert(key(i % 100), ()).unwrap())
        })?;
        assert_eq!(new, 100);
        space.parallel_for("drop odd", 0..set.slots(), set.removing(), |slot, set| {
            if let Some((key, ())) = set.slot(slot).filter(|(key, ())| key[6] % 2 == 1) {
                set.remove(key).unwrap();
            }
        })?;
        assert_holds(&set, &(0..100).step_by(2).map(|k| (key(k), ())).collect())?;
        let (walked, wrong) =
            space.parallel_reduce("read", 0..set.slots(), &set, (Sum, Sum), move |i, set| {
                let number = set.slot(i).map_or(0, |(key, ())| usize::from(key[5] * 16 + key[6]));
                (number, usize::from(set.contains(key(i)) != (i < 100 && i % 2 == 0)))
            })?;
        assert_eq!((walked, wrong), ((0..100).step_by(2).sum(), 0));
        set.clear()?;
        assert_holds(&set, &Model::new())
    }

    fn the_first_value_stays_and_can_be_changed(space: &ExecutionSpace) -> Result<()> {
        let mut map = HashMap::<u8, u8>::with_capacity(space, 50)?;
        add(space, &mut map, &[(0, 100), (1, 100)])?;
        space.parallel_for("change", 0..map.slots(), map.atomic(), |i, map| {
            assert!(map.get(200).is_none());
            if i < 120 {
                map.insert(i as u8 % 40, 10).unwrap();
                map.get(i as u8 % 40).unwrap().inc();
            }
            if let Some((1, value)) = map.slot(i) {
                value.add(50);
            }
        })?;
        let expected = |key| [103, 153].get(usize::from(key)).copied().unwrap_or(13);
        assert_holds(&map, &(0..40).map(|key| (key, expected(key))).collect())?;
        let mut found = View::<u8, 1>::zeros(space, [41])?;
        space.parallel_for("get", 0..41, (&map, &mut found), |i, (map, found)| {
            *found = map.get(i as u8).unwrap_or(0);
        })?;
        assert_same(&found.to_vec()?, &(0..40).map(expected).chain([0]).collect::<Vec<_>>(), ());
        Ok(())
    }

    fn a_crowd_fills_the_capacity_exactly_and_no_further(space: &ExecutionSpace) -> Result<()> {
        let n = scaled(space, 1 << 18, 1 << 12, 1 << 9);
        // In the last two cases, neighbours race for the last units with different keys.
        for (capacity, keys) in [(0, 1), (1, 1), (4, 4), (64, 64), (1, 2), (3, 64), (63, 64)] {
            let mut map = HashMap::<u32, u32>::with_capacity(space, capacity)?;
            let entries: Vec<_> = (0..n).map(|i| ((i % keys) as u32, 1)).collect();
            let refused = (keys - capacity) * n / keys;
            assert_eq!(add(space, &mut map, &entries)?, [capacity, refused]);
            assert_eq!((map.len()?, map.refused()?, map.capacity()), (capacity, refused, capacity));
            // A key is accepted every time or never.
            let held: Model<_, _> = map.to_vec()?.into_iter().collect();
            assert!(
                held.len() == capacity && held.values().all(|&count| count as usize == n / keys),
                "{held:?}"
            );
        }
        Ok(())
    }

    fn a_full_map_keeps_its_entries_and_grows(space: &ExecutionSpace) -> Result<()> {
        let entries: Vec<(u32, u32)> = (0..200).map(|k| (k << 24, k)).collect();
        let (first, rest) = entries.split_at(50);
        let mut map = HashMap::with_capacity(space, 50)?;
        assert_eq!([add(space, &mut map, first)?, add(space, &mut map, rest)?], [[50, 0], [0, 150]]);
        let error = fails(map.rehash(49), ErrorKind::Overflow, &["49", "50 entries"]);
        assert_eq!(error.needed_capacity(), Some(50));
        fails(map.rehash(usize::MAX), ErrorKind::TooLarge, &["capacity"]);
        assert_holds(&map, &first.iter().copied().collect())?;

        map.rehash(map.capacity() + map.refused()?)?;
        assert_eq!((add(space, &mut map, rest)?, map.refused()?), ([150, 0], 0));
        assert_holds(&map, &entries.into_iter().collect())
    }

    fn a_panic_midway_poisons_a_map_until_it_is_cleared(space: &ExecutionSpace) -> Result<()> {
        let mut map = HashMap::with_capacity(space, 8)?;
        let mut entries: Vec<_> = (0..300).map(|i| (wide_key((i % 8) as u8), Triple(1, 2, 3))).collect();
        entries[150].1 = Triple::FORBIDDEN;
        fails(add(space, &mut map, &entries), ErrorKind::Panic, &["a forbidden triple"]);
        fails(map.len(), ErrorKind::Poisoned, &["HashMap"]);
        map.clear()?;

        let launched = space.parallel_for("midway", 0..300, map.atomic(), |i, map| {
            assert!(i != 150, "midway");
            map.insert(wide_key((i % 8) as u8), Triple(0, 0, 0)).unwrap();
        });
        fails(launched.and_then(|()| space.fence()), ErrorKind::Panic, &["midway"]);
        fails(map.to_vec(), ErrorKind::Poisoned, &["HashMap"]);
        map.clear()?;
        assert_eq!(add(space, &mut map, &entries[..8])?, [8, 0]);
        assert_holds(&map, &entries[..8].iter().copied().collect())
    }

    fn recorded_insertions_are_replayed_between_removals(space: &ExecutionSpace) -> Result<()> {
        let mut map = HashMap::<u8, u8>::with_capacity(space, 8)?;
        let mut fill = space.record(|| {
            space.parallel_for("fill", 0..8, map.atomic(), |i, map| {
                assert!(map.insert(i as u8, 1) == Ok(true))
            })
        })?;
        for _ in 0..3 {
            fill.replay(map.atomic())?;
            assert_eq!(remove(space, &mut map, &[0, 1, 2, 3, 4, 5, 6, 7])?, 8);
        }
        let recorded = space.record(|| space.parallel_for("remove", 0..1, map.removing(), |_, _| ()));
        fails(recorded.map(drop), ErrorKind::Recording, &["removing"]);
        Ok(())
    }
);

#[test]
fn containers_refuse_absurd_sizes_and_other_devices() -> Result<()> {
    let (host, device) = (ExecutionSpace::open("serial")?, ExecutionSpace::open("emulator")?);
    fails(Bitset::new(&host, usize::MAX), ErrorKind::OutOfMemory, &[]);
    fails(HashMap::<u32, u32>::with_capacity(&host, 1 << 61), ErrorKind::TooLarge, &[]);
    for (home, other) in [(&host, &device), (&device, &host)] {
        let mut map = HashMap::<u32, u32>::with_capacity(home, 1)?;
        fails(add(other, &mut map, &[(1, 1)]), ErrorKind::WrongSpace, &["HashMap"]);
    }
    Ok(())
}
