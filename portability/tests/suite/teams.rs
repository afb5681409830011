//! Teams: the nested calls of a team and of its vectors, and what a league takes as arguments.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use einkorn::containers::{Bitset, HashMap};
use einkorn::prelude::*;
use einkorn::{ErrorKind, ExactSum, MaxLoc, Result, Scratch};

use crate::support::{Affine, Compose, Triple, assert_same, fails, indices, scaled, tag};

/// Each row of `lengths[row]` terms gets its exclusive prefixes, and then its total, its reduction and its length.
fn rows_by_vectors(space: &ExecutionSpace, lanes: usize, lengths: &[usize]) -> Result<()> {
    const EACH: usize = 11;
    let (rows, width) = (lengths.len(), lengths.iter().max().map_or(0, |&most| most + 1));
    let (bounds, mut out) = (View::from_slice(space, [rows], lengths)?, View::zeros(space, [rows, width])?);
    let teams = Teams::new([0..rows.div_ceil(EACH), 0..1]).vector_length(lanes);
    let args = (out.chunks_mut([EACH, width]), &bounds);
    let sum = space.team_reduce("rows", teams, args, Sum, |team, [chunk, _], (mut out, bounds), ()| {
        team.vectors().reduce(0..out.extents()[0], out.lanes_mut(1), Sum, |vector, k, mut out| {
            let (row, len) = (chunk * EACH + k, bounds[chunk * EACH + k]);
            let term = move |j, _: &mut Affine| Affine::of(row + j);
            let total = vector.scan(0..len, &mut out, Compose, Affine::of(row), term, |_, prefix, out| {
                *out = prefix.exclusive;
            });
            let stored = vector.single(&mut out, |mut out| {
                out[len] = total;
                len
            });
            stored + vector.reduce(0..len + 1, (), Sum, |j, ()| usize::from(out[j].0 as u8))
        })
    })?;

    let (mut expected, mut expected_sum) = (vec![Affine(0, 0); rows * width], 0);
    for (row, &len) in lengths.iter().enumerate() {
        let mut total = Affine::of(row);
        for j in 0..=len {
            expected[row * width + j] = total;
            expected_sum += usize::from(total.0 as u8);
            total = total.then(Affine::of(row + j));
        }
        expected_sum += len;
    }
    assert_same(&out.to_vec()?, &expected, lanes);
    assert_eq!(sum, expected_sum, "{lanes} lanes");
    Ok(())
}

/// Panics in the closure number `place`, of team 2 only.
fn panic_at(space: &ExecutionSpace, place: usize) -> Result<usize> {
    let teams = Teams::new(0..5).vector_length(4).scratch(Scratch::<usize, 1>::new([70]));
    space.team_reduce("grumpy", teams, (), Sum, move |team, number, (), mut scratch| {
        let check = move |here: usize, i: usize| {
            assert!((number, here, i) != (2, place, 37), "not here");
            1
        };
        check(0, 37);
        team.for_each(0..70, &mut scratch, |i, x| *x = check(1, i));
        let mut sum = team.reduce(0..70, (), Sum, |i, ()| check(2, i) * scratch[69 - i]);
        sum += team.scan(0..70, (), Sum, 0, |i, ()| check(3, i), |i, _, ()| _ = check(4, i));
        sum += team.single((), |()| check(5, 37));
        sum + team.vectors().reduce(0..70, (), Sum, |vector, i, ()| {
            let inner = vector.reduce(0..6, (), Sum, |k, ()| if k == 5 { check(6, i) } else { 0 });
            assert!(inner == 1, "a lane went on without a value");
            vector.single((), |()| check(7, i))
        })
    })
}

/// Rows of 1 to 40 entries, so that a lane has every mix of whole and partial groups.
fn ragged_gather(space: &ExecutionSpace, teams: Teams<impl Policy<Index = usize>>) -> Result<()> {
    let ends: Vec<u32> = (0..=40).map(|row| row * (row + 1) / 2).collect();
    let columns: Vec<u32> = (0..ends[40]).map(|k| k * k % 13).collect();
    let at = View::from_slice(space, [41], &ends)?;
    let sums = |columns: &[u32], width: u64| {
        let columns = View::from_slice(space, [columns.len()], columns)?;
        let x = View::from_slice(space, [width as usize], &Vec::from_iter(0..width))?;
        let mut y = View::zeros(space, [40])?;
        let args = (&at, &columns, &x, y.chunks_mut(40));
        space.team_for("rows", teams.clone(), args, |team, _, (at, columns, x, mut y), ()| {
            team.vectors().for_each(0..40, &mut y, |vector, row, mut y| {
                let entries = at[row] as usize..at[row + 1] as usize;
                let sum = vector.reduce(entries, (), Sum, |k, ()| x[columns[k] as usize] + x[0]);
                vector.single(&mut y, |y| *y = sum);
            });
        })?;
        y.to_vec()
    };
    let row = |ends: &[u32]| columns[ends[0] as usize..ends[1] as usize].iter().map(|&k| u64::from(k)).sum();
    assert_eq!(sums(&columns, 13)?, ends.windows(2).map(row).collect::<Vec<u64>>());
    for (lacking, width) in [(1, 13), (7, 13), (30, 13), (0, 12), (0, 0)] {
        fails(sums(&columns[..columns.len() - lacking], width), ErrorKind::Panic, &["out of bounds"]);
    }
    Ok(())
}

on_every_space!(
    fn nested_loops_visit_each_index_once(space: &ExecutionSpace) -> Result<()> {
        for [n, m, k] in [[3, 5, 7], [1, 300, 2], [2, 0, 9], [2, 1, 1]] {
            let mut visits = View::<u64, 3>::zeros(space, [2 * n, m, k])?;
            let (teams, args) = (Teams::new([0..2, 0..1, 0..1]), visits.chunks_mut([n, m.max(1), k]));
            let teams = if m == 0 { Teams::new([0..2, 0..0, 0..1]) } else { teams };
            space.team_for("visit", teams, args, move |team, [half, ..], mut own, ()| {
                team.for_each([0..n, 0..m, 0..k], &mut own, |[i, j, k], x| *x += tag([half * n + i, j, k]));
            })?;
            let expected: Vec<_> = indices([2 * n, m, k]).into_iter().map(tag).collect();
            assert_same(&visits.to_vec()?, &expected, [n, m, k]);
        }
        let found = space.team_reduce("ranges", Teams::new(0..1), (), Sum, |team, _, (), ()| {
            let (low, high) = (95, 100);
            [
                team.reduce(Signed([-3..4, -9..-7]), (), Sum, |[i, j], ()| i * i + j),
                team.reduce([high..low, high..105], (), Sum, |_, ()| 1),
                team.reduce(usize::MAX - 10..usize::MAX, (), Sum, |_, ()| 1),
            ]
        })?;
        assert_eq!(found, [2 * 28 - 7 * 17, 0, 10]);
        Ok(())
    }

    fn adjacent_sums_do_not_mix(space: &ExecutionSpace) -> Result<()> {
        let league = scaled(space, 1500, 1500, 20);
        let mut sums = View::<[u32; 2], 1>::zeros(space, [league])?;
        space.team_for("sums", Teams::new(0..league), &mut sums, |team, _, mut sums, ()| {
            let ones = team.reduce(0..129, (), Sum, |_, ()| 1);
            let twos = team.reduce(0..129, (), Sum, |_, ()| 2);
            team.single(&mut sums, |sums| *sums = [ones, twos]);
        })?;
        assert_same(&sums.to_vec()?, &vec![[129, 258]; league], ());
        Ok(())
    }

    fn a_team_scans_in_order_and_every_lane_gets_each_result(space: &ExecutionSpace) -> Result<()> {
        for len in [0, 1, 64, 257, 1100] {
            let mut out = View::<[Affine; 3], 2>::zeros(space, [2, len])?;
            space.team_for("scan", Teams::new(0..2), out.lanes_mut(1), move |team, row, mut out, ()| {
                let start = team.single((), |()| Affine::of(row));
                let term = |j, _: &mut [Affine; 3]| Affine::of(j);
                let total = team.scan(0..len, &mut out, Compose, start, term, |_, prefix, out| {
                    (out[0], out[1]) = (prefix.exclusive, prefix.inclusive);
                });
                team.for_each(0..len, &mut out, |_, out| out[2] = total);
            })?;
            let row = |row| {
                let through = move |len| (0..len).map(Affine::of).fold(Affine::of(row), Affine::then);
                (0..len).map(move |j| [through(j), through(j + 1), through(len)])
            };
            assert_same(&out.to_vec()?, &row(0).chain(row(1)).collect::<Vec<_>>(), len);
        }
        Ok(())
    }

    fn every_lane_sees_what_single_wrote_to_an_own_element(space: &ExecutionSpace) -> Result<()> {
        let (mut own, teams) = (View::<u32, 1>::zeros(space, [2])?, Teams::new(0..2).vector_length(8));
        let teams = teams.scratch(Scratch::<u32, 1>::new([5]));
        let sum = space.team_reduce("count", teams, &mut own, Sum, |team, _, mut own, mut cells| {
            while let before @ ..3 = *own {
                team.single(&mut own, |own| *own = before + 1);
            }
            let seen = *own;
            team.vectors().reduce(0..5, &mut cells, Sum, |vector, _, mut cell| {
                let before = *cell;
                vector.single(&mut cell, |cell| *cell = before + seen);
                let seen = *cell;
                vector.reduce(0..10, (), Sum, |_, ()| seen)
            })
        })?;
        assert_eq!((sum, own.to_vec()?), (2 * 5 * 10 * 3, vec![3, 3]));
        Ok(())
    }

    fn vectors_of_every_length_work_on_ragged_rows(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(3);
        for bits in 0..=space.team_limits().vector_length.ilog2() {
            let lengths: Vec<_> = (0..scaled(space, 500, 40, 15)).map(|_| random.usize(..80)).collect();
            rows_by_vectors(space, 1 << bits, &lengths)?;
        }
        rows_by_vectors(space, 4, &[0])
    }

    fn vectors_gather_ragged_rows_and_panic_past_an_end(space: &ExecutionSpace) -> Result<()> {
        ragged_gather(space, Teams::new(0..1).vector_length(4))
    }

    fn vectors_of_a_fixed_length_do_so_too(space: &ExecutionSpace) -> Result<()> {
        ragged_gather(space, Teams::new(0..1).fixed_vector_length::<4>().vector_length(3))
    }

    /// The wide value crosses between warps in several rounds.
    fn a_team_reduces_values_of_any_size(space: &ExecutionSpace) -> Result<()> {
        let teams = Teams::new((0..3).block_size::<128>());
        let found = space.team_reduce("wide", teams, (), (Sum, MaxLoc, Sum), |team, number, (), ()| {
            let (wide, top) = team.reduce(0..300, (), (Sum, MaxLoc), |i, ()| {
                (std::array::from_fn::<u8, 71, _>(|k| (i * k) as u8), ((i % 100) as u16, [number, i]))
            });
            (wide, top, team.single((), |()| Triple(1, 2, number as u64)))
        })?;
        let wide = std::array::from_fn(|k| (3 * k * 299 * 150) as u8);
        assert_eq!(found, (wide, (99, [0, 99]), Triple(3, 6, 3)));
        Ok(())
    }

    fn a_league_reduces_exactly_and_into_a_view(space: &ExecutionSpace) -> Result<()> {
        let mut total = View::from_slice(space, [], &[7.0])?;
        for league in [0, scaled(space, 30_000, 3000, 30)] {
            space.team_reduce_into(
                "exact",
                Teams::new(0..league),
                (),
                ExactSum,
                &mut total,
                |team, i, (), ()| [1e100, -1e100, team.reduce(0..4, (), Sum, |_, ()| 0.25)][i % 3],
            )?;
            assert_eq!(total.value()?, (league / 3) as f64);
        }
        Ok(())
    }

    fn nested_calls_take_atomics_scatters_and_containers(space: &ExecutionSpace) -> Result<()> {
        let (mut tickets, mut sums) = (View::<Triple, 1>::zeros(space, [1])?, View::zeros(space, [10])?);
        let (mut bits, mut map) = (Bitset::new(space, 600)?, HashMap::<u32, u32>::with_capacity(space, 7)?);
        let (mut list, mut len) = (View::<usize, 1>::zeros(space, [9])?, 0);
        let args = (tickets.atomic(), sums.scatter_add(), bits.atomic(), map.atomic(), list.append(&mut len));
        space.team_for(
            "all",
            Teams::new(0..6),
            args,
            |team, number, (tickets, sums, bits, map, list), ()| {
                team.for_each(0..100, (sums, bits, map), |i, (sums, bits, map)| {
                    sums.add(i % 10, 1_u32);
                    bits.set(100 * number + i);
                    _ = map.combine(i as u32 % 5, Sum, 1);
                });
                team.single((tickets, list), |(tickets, list)| {
                    tickets.at(0).add(Triple(1, 2, 3));
                    list.push(number);
                });
            },
        )?;
        assert_eq!((tickets.to_vec()?, sums.to_vec()?), (vec![Triple(6, 12, 18)], vec![60; 10]));
        let (mut entries, mut numbers) = (map.to_vec()?, list.slice(..len)?.to_vec()?);
        entries.sort_unstable();
        numbers.sort_unstable();
        assert_eq!(entries, (0..5).map(|key| (key, 120)).collect::<Vec<_>>());
        assert_eq!((bits.count()?, numbers), (600, vec![0, 1, 2, 3, 4, 5]));
        Ok(())
    }

    fn a_panic_at_any_level_is_the_error_and_hangs_nothing(space: &ExecutionSpace) -> Result<()> {
        for place in 0..8 {
            fails(panic_at(space, place), ErrorKind::Panic, &["grumpy", "not here"]);
            assert_eq!(panic_at(space, 8)?, 5 * 211);
        }
        Ok(())
    }

    /// An optimiser learns from the assertion which way its threads go on, while the idle threads still have to choose.
    fn a_panic_in_some_threads_hangs_none_that_branch_on_its_condition(space: &ExecutionSpace) -> Result<()> {
        let zeros = View::<u32, 1>::zeros(space, [5])?;
        let run = |is_sum: bool| {
            space.team_reduce("fork", Teams::new(0..3), &zeros, Sum, move |team, _, zeros, ()| {
                team.for_each(0..5, (), |i, ()| {
                    assert!(zeros[i] == 0);
                    assert!(is_sum, "no sum");
                });
                if is_sum {
                    team.reduce(0..9, (), Sum, |i, ()| i)
                } else {
                    team.reduce(0..7, (), Max, |i, ()| i)
                }
            })
        };
        assert_eq!(run(true)?, 3 * 36);
        fails(run(false), ErrorKind::Panic, &["no sum"]);
        Ok(())
    }

    fn a_nested_closure_may_have_an_atomic_of_its_own(space: &ExecutionSpace) -> Result<()> {
        let sum = space.team_reduce("own", Teams::new(0..2), (), Sum, |team, _, (), ()| {
            let step = AtomicUsize::new(2);
            team.reduce(0..100, (), Sum, |i, ()| {
                let own = AtomicUsize::new(i);
                own.fetch_add(step.load(Relaxed), Relaxed);
                own.into_inner()
            })
        })?;
        assert_eq!(sum, 2 * (4950 + 200));
        Ok(())
    }

    fn the_address_of_a_variable_does_not_tell_the_threads_apart(space: &ExecutionSpace) -> Result<()> {
        let count = space.team_reduce("count", Teams::new(0..1), (), Sum, |team, number, (), ()| {
            let own = std::ptr::from_ref(&number).addr();
            let is_first = team.single((), |()| own) == own;
            team.reduce(0..1000, (), Sum, |_, ()| u32::from(is_first))
        })?;
        assert_eq!(count, 1000);
        Ok(())
    }

    fn a_nested_range_is_checked(space: &ExecutionSpace) -> Result<()> {
        let run = |[rows, columns]: [usize; 2]| {
            let teams = Teams::new(0..1).scratch(Scratch::<u8, 2>::new([4, 5]));
            space.team_reduce("range", teams, (), Sum, move |team, _, (), mut scratch| {
                team.reduce([0..rows, 0..columns], &mut scratch, Sum, |_, _| 1)
            })
        };
        fails(run([4, 6]), ErrorKind::Panic, &["index 5", "extent 5", file!()]);
        fails(run([1 << 32, 1 << 32]), ErrorKind::Panic, &["more than 2^31"]);
        assert_eq!((run([4, 5])?, run([9, 0])?), (20, 0));
        Ok(())
    }
);
