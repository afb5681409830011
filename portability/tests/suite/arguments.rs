//! Chunks, lists, appending, relaxed and unchecked access, and arguments made of others.

use einkorn::ErrorKind::{InvalidArgument, InvalidIndices, Overflow, Panic, ShapeMismatch};
use einkorn::prelude::*;
use einkorn::{AtomicArg, Item, LayoutLeft, Offsets, Result, ScatterArg, UniqueIndices, ViewRef};

use crate::support::{assert_same, fails, indices, scaled};

einkorn::arguments! {
    struct Pair {
        low: View<u32, 1>,
        high: View<u64, 1, LayoutLeft>,
    }

    /// Borrows of every kind, and a struct within a struct.
    struct Mixed<'a> {
        pair: &'a Pair,
        sum: &'a mut View<u64, 1>,
        count: AtomicArg<'a, u32, 0>,
        bins: ScatterArg<'a, u64, 1>,
        extra: Option<ViewRef<'a, u32, 1>>,
    }
}

fn both(pair: Item<'_, &Pair>, i: usize) -> u64 {
    u64::from(pair.low[i]) + pair.high[i]
}

on_every_space!(
    fn each_iteration_owns_its_chunk(space: &ExecutionSpace) -> Result<()> {
        let mut line = View::<usize, 1>::zeros(space, [8])?;
        let mut number = |chunks, size| {
            space.parallel_for("line", 0..chunks, line.chunks_mut(size), |n, mut chunk| {
                chunk.iter_mut().for_each(|x| *x += n + 1)
            })
        };
        number(3, 3)?;
        number(1, usize::MAX)?;
        fails(number(4, 3), ShapeMismatch, &["[3] chunks"]);
        fails(number(1, 0), InvalidArgument, &["empty"]);
        assert_eq!(line.to_vec()?, [2, 2, 2, 3, 3, 3, 4, 4]);

        let mut grid = View::<[usize; 2], 2, LayoutLeft>::zeros(space, [5, 7])?;
        space.parallel_for("grid", [0..3, 0..2], grid.chunks_mut([2, 4]), |at, mut chunk| {
            for i in 0..chunk.extents()[0] {
                chunk.lane_mut(1, i).iter_mut().for_each(|x| *x = at);
            }
        })?;
        assert_same(
            &grid.to_vec()?,
            &indices([5, 7]).iter().map(|[i, j]| [i / 2, j / 4]).collect::<Vec<_>>(),
            (),
        );
        Ok(())
    }

    fn each_iteration_owns_its_segment(space: &ExecutionSpace) -> Result<()> {
        let offsets = |list: &[u32]| Offsets::new(space, &ViewRef::from(list));
        let (rows, mut values) = (offsets(&[1, 3, 3, 6])?, View::from_slice(space, [7], &[1; 7])?);
        let number = |values: &mut Span<usize, 1>, count| {
            space.parallel_for(
                "rows",
                0..count,
                (values.segments_mut(&rows), &rows),
                |row, (mut own, rows)| {
                    (0..own.len()).for_each(|k| own[k] = 100 * row + rows[row] as usize + k);
                },
            )
        };
        number(&mut values, rows.segments())?;
        fails(number(&mut values, 4), ShapeMismatch, &["3 segments"]);
        fails(number(&mut values.slice_mut(..5)?, 1), ShapeMismatch, &["need 6", "has 5"]);
        assert_eq!(values.to_vec()?, [1, 1, 2, 203, 204, 205, 1]);
        fails(offsets(&[0, 4, 3, 2]), InvalidIndices, &["offset 2"]);
        fails(offsets(&[]), InvalidIndices, &["no offsets"]);
        Ok(())
    }

    fn each_iteration_owns_its_listed_element(space: &ExecutionSpace) -> Result<()> {
        let (n, unique) = (scaled(space, 100_000, 5000, 600), |list: &[usize]| {
            UniqueIndices::new(space, &ViewRef::from(list))
        });
        let mut list: Vec<_> = (0..n).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut list);
        list.truncate(n / 2);
        let mut places = View::<usize, 1>::zeros(space, [n])?;
        let mut place = |list: &UniqueIndices, count| {
            space.parallel_for("place", 0..count, places.select_mut(list), |k, place| *place += k + 1)
        };
        place(&unique(&list)?, n / 2)?;
        place(&unique(&[])?, 0)?;
        fails(place(&unique(&[1, 2])?, 3), ShapeMismatch, &["2 indices"]);
        fails(place(&unique(&[0, n])?, 1), ShapeMismatch, &["need"]);
        fails(place(&unique(&[usize::MAX])?, 1), ShapeMismatch, &["need"]);
        let mut expected = vec![0; n];
        list.iter().enumerate().for_each(|(k, &at)| expected[at] = k + 1);
        assert_same(&places.to_vec()?, &expected, ());
        list.push(list[7]);
        fails(unique(&list), InvalidIndices, &[&format!("index {} is", list[7])]);
        Ok(())
    }

    fn appending_reports_the_capacity_that_it_needs(space: &ExecutionSpace) -> Result<()> {
        let (mut found, mut len) = (View::from_slice(space, [50], &[9999; 50])?, 2);
        let find = |found: &mut View<usize, 1>, len: &mut usize, limit| {
            space.parallel_for("thirds", 0..900, found.append(len), move |i, found| {
                assert!(i < limit);
                if i % 3 == 0 {
                    found.push(i);
                }
            })
        };
        let needed = fails(find(&mut found, &mut len, 900), Overflow, &["thirds", "302"]).needed_capacity();
        assert_eq!((needed, len), (Some(302), 2));
        found.resize([302])?;
        find(&mut found, &mut len, 900)?;
        let mut all = found.to_vec()?;
        all[2..].sort_unstable();
        assert_same(&all, &[9999; 2].into_iter().chain((0..900).step_by(3)).collect::<Vec<_>>(), ());
        fails(find(&mut found, &mut 303, 900), ShapeMismatch, &["303"]);
        fails(find(&mut found, &mut len, 5), Panic, &["thirds"]);
        assert_eq!(len, 302);
        Ok(())
    }

    fn an_overflow_leaves_every_length_of_its_launch(space: &ExecutionSpace) -> Result<()> {
        let (mut roomy, mut tight, [mut a, mut b]) =
            (View::zeros(space, [9])?, View::zeros(space, [2])?, [0; 2]);
        let lists = [roomy.append(&mut a), tight.append(&mut b)];
        fails(
            space.parallel_for("both", 0..3, lists, |i, lists| lists.iter().for_each(|list| list.push(i))),
            Overflow,
            &[],
        );
        assert_eq!([a, b], [0, 0]);
        Ok(())
    }

    fn relaxed_elements_never_tear_and_spare_their_neighbours(space: &ExecutionSpace) -> Result<()> {
        let (mut wide, mut bytes) = (View::<u64, 0>::zeros(space, [])?, View::<u8, 1>::zeros(space, [251])?);
        let torn = space.parallel_reduce(
            "set",
            0..251,
            (wide.relaxed(), bytes.relaxed()),
            Sum,
            |i, (wide, bytes)| {
                wide.set([], i as u64 * 0x1_0000_0001);
                bytes.set(i * 7 % 251, i as u8);
                let seen = wide.get([]);
                u32::from(seen >> 32 != seen & 0xffff_ffff || bytes.get(i * 7 % 251) != i as u8)
            },
        )?;
        assert_eq!(torn, 0);
        assert!(bytes.to_vec()?.iter().enumerate().all(|(at, &i)| usize::from(i) * 7 % 251 == at));
        Ok(())
    }

    fn a_promise_gives_any_element(space: &ExecutionSpace) -> Result<()> {
        let mut line = View::from_slice(space, [5], &[[1, 1], [2, 2], [3, 3], [4, 4], [5, 5]])?;
        // SAFETY: each pair is one iteration's.
        space.parallel_for("reverse", 0..2, unsafe { line.shared_mut() }, |i, mut line| {
            (line[i], line[4 - i]) = (line[4 - i], line[i])
        })?;
        assert_eq!(line.to_vec()?, [[5, 5], [4, 4], [3, 3], [2, 2], [1, 1]]);

        let mut square = View::<usize, 2, einkorn::LayoutLeft>::zeros(space, [2, 3])?;
        // SAFETY: each element is one iteration's.
        let all = unsafe { square.shared_mut() };
        space.parallel_for("unchecked", [0..2, 0..3], all, |[i, j], mut all| {
            // SAFETY: the index is in bounds.
            *unsafe { all.get_unchecked_mut([1 - i, j]) } = 10 * i + j
        })?;
        assert_eq!(square.to_vec()?, [10, 11, 12, 0, 1, 2]);
        Ok(())
    }

    fn arrays_and_options_are_arguments(space: &ExecutionSpace) -> Result<()> {
        let make = |first: u32| View::from_slice(space, [2], &[first, first + 1]);
        let (inputs, mut outputs, mut tally) =
            ([make(10)?, make(20)?, make(30)?], [make(0)?, make(0)?], make(0)?);
        for tally in [None, Some(&mut tally)] {
            let args = (inputs.each_ref(), outputs.each_mut(), tally.map(|tally| tally.scatter_add()));
            space.parallel_for("mix", 0..2, args, |i, (inputs, [a, b], tally)| {
                (*a, *b) = (*a + inputs[i][i], *b + inputs[2 - i][0]);
                tally.inspect(|tally| tally.add(0, 5));
            })?;
        }
        assert_eq!(
            [outputs[0].to_vec()?, outputs[1].to_vec()?, tally.to_vec()?],
            [[20, 43], [60, 41], [10, 1]]
        );
        let [a, b] = &mut outputs;
        fails(
            space.parallel_for("axis", [], [a.lanes_mut(0), b.lanes_mut(1)], |_, _| ()),
            ShapeMismatch,
            &["lanes_mut(1)"],
        );
        Ok(())
    }

    fn a_struct_keeps_the_names_of_its_fields(space: &ExecutionSpace) -> Result<()> {
        let mut pair = Pair { low: View::zeros(space, [3])?, high: NewView::zeros(space, [3])? };
        space.parallel_for("own", 0..3, &mut pair, |i, pair| {
            (*pair.low, *pair.high) = (i as u32, 10 * i as u64)
        })?;
        let (mut sum, mut count, mut bins) =
            (View::zeros(space, [3])?, View::<u32, 0>::zeros(space, [])?, View::<u64, 1>::zeros(space, [2])?);
        let extra = Some(pair.low.slice(1..)?);
        let mixed =
            Mixed { pair: &pair, sum: &mut sum, count: count.atomic(), bins: bins.scatter_add(), extra };
        space.parallel_for("mixed", 0..3, mixed, |i, mixed| {
            *mixed.sum = both(mixed.pair, i);
            mixed.count.at([]).add(mixed.extra.map_or(0, |extra| extra[1]));
            mixed.bins.add(i % 2, *mixed.sum);
        })?;
        assert_eq!((sum.to_vec()?, count.value()?, bins.to_vec()?), (vec![0, 11, 22], 6, vec![22, 11]));
        pair.high.resize([2])?;
        fails(space.parallel_for("short", 0..3, &mut pair, |_, _| ()), ShapeMismatch, &["[2]"]);
        Ok(())
    }
);
