//! A GPU runs faster copies of a kernel that is launched again and again. No launch may tell.

use einkorn::interop::Foreign;
use einkorn::prelude::*;
use einkorn::{Result, Scratch};

use crate::support::{assert_same, bounds_of, panic_of, scaled};

/// Enough iterations for a fast copy, which a GPU gives only to a large launch.
fn len(space: &ExecutionSpace) -> usize {
    scaled(space, 1 << 16, 300, 300)
}

/// Calls `launch` often enough for each copy of its kernel to run.
fn repeat(launch: impl FnMut(usize) -> Result<()>) -> Result<()> {
    (0..8).try_for_each(launch)
}

fn numbers(space: &ExecutionSpace, n: usize) -> Result<View<u32, 1>> {
    View::from_slice(space, [n], &Vec::from_iter(0..n as u32))
}

/// `y[i] = x[i + by]`.
fn shift(space: &ExecutionSpace, y: &mut Span<u32, 1>, x: &Span<u32, 1>, by: usize) -> Result<()> {
    space.parallel_for("shift", 0..y.len(), (y, x), move |i, (y, x)| *y = x[i + by])
}

on_every_space!(
    fn a_changed_capture_extent_or_range_is_checked_again(space: &ExecutionSpace) -> Result<()> {
        let n = len(space);
        let x = numbers(space, n + 1)?;
        for (y_len, x_len, by) in [(n, n + 1, 2), (n, n, 1), (n + 1, n + 1, 1)] {
            let mut y = numbers(space, n + 1)?;
            repeat(|_| shift(space, &mut y.slice_mut(0..n)?, &x, 1))?;
            let launch = shift(space, &mut y.slice_mut(0..y_len)?, &x.slice(0..x_len)?, by);
            assert_eq!(bounds_of(&panic_of(space, launch)), Some((x_len, x_len)));
        }
        Ok(())
    }

    fn a_capture_or_a_stride_may_change(space: &ExecutionSpace) -> Result<()> {
        let n = len(space) / 4;
        let mut y = View::<u32, 2>::zeros(space, [n, 4])?;
        for (width, extra) in [(5, 7), (5, 8), (6, 8), (5, 7)] {
            let all = View::from_slice(space, [n, width], &Vec::from_iter(0..(n * width) as u32))?;
            let x = all.slice((.., 0..4))?;
            repeat(|_| {
                space.parallel_for("add", [0..n, 0..4], (&mut y, &x), move |at, (y, x)| *y = x[at] + extra)
            })?;
            let expected = Vec::from_iter((0..4 * n).map(|k| (k / 4 * width + k % 4) as u32 + extra));
            assert_same(&y.to_vec()?, &expected, (width, extra));
        }
        Ok(())
    }

    fn an_index_that_does_not_fit_32_bits_fails_as_itself(space: &ExecutionSpace) -> Result<()> {
        let n = len(space);
        let table = numbers(space, 100)?;
        let wide = |index: i64| Some(index as usize);
        let cases = [
            (7.5, 7, None),
            (f64::NAN, 0, None),
            (-3.0, 97, None),
            (99.0, 0, wide(100)),
            (2_f64.powi(32) + 5.0, 0, wide((1 << 32) + 5)),
            (2_f64.powi(32) - 1.0, 0, wide((1 << 32) - 1)),
            (1.0, -2, wide(-1)),
            (1.0, i32::MAX, wide(1 << 31)),
            (1.0, i32::MIN, wide(i64::from(i32::MIN) + 1)),
        ];
        for (x, short, bad) in cases {
            let mut y = View::<f64, 1>::zeros(space, [n])?;
            let mut launch = |x: f64, short: i32| {
                let input = View::from_slice(space, [1], &[[x, short.into()]])?;
                space.parallel_for("look up", 0..n, (&mut y, &input, &table), |_, (y, input, table)| {
                    let (k, other) = (input[0][0] as usize, input[0][1] as i32 as isize);
                    let pair = table[k] + table[k + 1];
                    *y = k as f64 + f64::from(pair + table[(other + 1) as usize]) + other as f64;
                })
            };
            repeat(|_| launch(1.0, -1))?;
            let last = launch(x, short);
            if let Some(index) = bad {
                assert_eq!(bounds_of(&panic_of(space, last)), Some((index, 100)));
            } else {
                last?;
                assert_same(&y.to_vec()?, &vec![f64::from(3 * (x as u32 as i32) + 2 * short + 2); n], x);
            }
        }
        Ok(())
    }

    /// Nothing waits between the launches, and the index is so far out that a GPU would lose its context.
    fn a_launch_that_fails_proves_nothing(space: &ExecutionSpace) -> Result<()> {
        let (n, far) = (len(space), 1 << 44);
        let x = numbers(space, n)?;
        for _ in 0..3 {
            let mut outputs = (0..8).map(|_| numbers(space, n)).collect::<Result<Vec<_>>>()?;
            let launches = outputs.iter_mut().try_for_each(|y| shift(space, y, &x, far));
            assert!(bounds_of(&panic_of(space, launches)).is_some_and(|(index, _)| index >= far));
        }
        assert_eq!(x.to_vec()?[n - 1], n as u32 - 1);
        Ok(())
    }

    fn a_replay_that_fails_proves_nothing(space: &ExecutionSpace) -> Result<()> {
        let (n, far) = (len(space), 1 << 44);
        let (x, mut y, mut z) = (numbers(space, n)?, numbers(space, n)?, numbers(space, n)?);
        let mut graph = space.record(|| shift(space, &mut y, &x, 0).and(shift(space, &mut z, &y, far)))?;
        for _ in 0..3 {
            let replays = repeat(|_| graph.replay((&x, &mut y, &mut z)));
            assert!(bounds_of(&panic_of(space, replays)).is_some_and(|(index, _)| index >= far));
            y.fill(0).and(z.fill(0))?;
        }
        assert_eq!(x.to_vec()?[n - 1], n as u32 - 1);
        Ok(())
    }

    fn each_replay_of_a_stencil_sees_the_one_before(space: &ExecutionSpace) -> Result<()> {
        let n = len(space);
        let (mut x, mut y, mut expected) =
            (numbers(space, n)?, numbers(space, n)?, Vec::from_iter(0..n as u32));
        let step = |to: &mut View<u32, 1>, from: &View<u32, 1>| {
            space.parallel_for("step", 0..n, (to, from), move |i, (to, from)| {
                *to = from[i] + from[(i + n / 3) % n] / 2
            })
        };
        let mut graph = space.record(|| step(&mut y, &x).and(step(&mut x, &y)))?;
        repeat(|_| graph.replay((&mut x, &mut y)))?;
        for _ in 0..16 {
            expected = Vec::from_iter((0..n).map(|i| expected[i] + expected[(i + n / 3) % n] / 2));
        }
        assert_same(&x.to_vec()?, &expected, n);
        Ok(())
    }

    fn a_check_that_data_decides_stays(space: &ExecutionSpace) -> Result<()> {
        let n = len(space);
        for (last, index) in [(1, n), (2, n + 2), (3, n)] {
            let (x, mut y) = (numbers(space, n)?, numbers(space, n)?);
            let mut data = View::<u32, 1>::zeros(space, [n])?;
            let mut launch = |data: &View<u32, 1>| {
                space.parallel_for("data", 0..n, (&mut y, &x, data), |i, (y, x, data)| {
                    // The data decide whether an access runs, its index, and the end of a loop.
                    *y = if data[i] == 1 { x[i + 1] } else { 0 };
                    *y += x[i + if data[i] == 2 { 3 } else { 0 }];
                    *y += (0..data[i] as usize).map(|k| x[i + k]).sum::<u32>();
                })
            };
            repeat(|_| launch(&data))?;
            data.slice_mut(n - 1..)?.fill(last)?;
            assert_eq!(bounds_of(&panic_of(space, launch(&data))), Some((index, n)));
        }
        Ok(())
    }

    fn every_launch_gives_the_same_bits(space: &ExecutionSpace) -> Result<()> {
        let (n, mut first) = (len(space), None);
        let x = View::from_slice(space, [n + 4], &Vec::from_iter((0..n + 4).map(|i| (i as f64).sin())))?;
        let mut y = View::<[f64; 2], 1>::zeros(space, [n])?;
        repeat(|launch| {
            space.parallel_for("round", (0..n).fused(), (&mut y, &x), move |i, (y, x)| {
                let products: [f64; 5] = std::array::from_fn(|j| x[i + j] * x[i + 4 - j]);
                // A specialised copy has this extent as a constant.
                let k = x.len() as u32 % 13 + 1;
                let small = k as f32;
                y[0] = products.iter().enumerate().fold(x[i], |sum, (j, p)| sum * x[i + j] - p);
                y[1] =
                    f64::from(small.ln() + (0.1 * small).exp() + small.powf(0.3) + small.sin() + 1.0 / small);
                y[1] += f64::from(k).exp() + f64::from(k).powf(0.3) + f64::from(k).sqrt().recip();
            })?;
            let sum = space.parallel_reduce("dot", (0..n).fused(), &x, Sum, |i, x| x[i] * x[i + 1])?;
            let bits = Vec::from_iter(y.to_vec()?.into_iter().flatten().chain([sum]).map(f64::to_bits));
            assert_same(&bits, first.get_or_insert(bits.clone()), launch);
            Ok(())
        })
    }

    fn elements_need_only_their_own_alignment(space: &ExecutionSpace) -> Result<()> {
        let n = len(space);
        let (mut all, mut expected) = (numbers(space, 4 * n + 1)?, Vec::from_iter(0..4 * n as u32 + 1));
        let mut add = |offset: usize| {
            let start = all.as_mut_ptr().wrapping_add(offset).cast::<[u32; 4]>();
            space.fence()?;
            // SAFETY: the elements lie within `all`, which nothing else uses until the fence.
            let mut quads = unsafe { Foreign::<[u32; 4], 1>::from_raw_parts(space, start, [n], [1], ()) }?;
            space.parallel_for("add", 0..n, quads.view_mut()?, |_, quad| *quad = quad.map(|x| x + 1))?;
            space.fence()
        };
        repeat(|_| add(0))?;
        repeat(|_| add(1))?;
        expected[..4 * n].iter_mut().for_each(|x| *x += 8);
        expected[1..].iter_mut().for_each(|x| *x += 8);
        assert_same(&all.to_vec()?, &expected, ());
        Ok(())
    }

    /// Each launch reads what other blocks of the one before have written, while a GPU overlaps the two.
    fn a_long_chain_sees_each_step(space: &ExecutionSpace) -> Result<()> {
        let (n, steps) = (len(space), scaled(space, 500, 3, 3));
        let (mut old, mut new, mut expected) =
            (numbers(space, n)?, numbers(space, n)?, Vec::from_iter(0..n as u32));
        let step = |own: u32, far: u32| own.wrapping_mul(3) ^ far.rotate_left(5);
        repeat(|_| {
            for _ in 0..steps {
                space.parallel_for("step", 0..n, (&mut new, &old), move |i, (new, old)| {
                    *new = step(old[i], old[n - 1 - i])
                })?;
                space.parallel_for("in place", 0..n, &mut new, |_, new| *new = new.wrapping_add(1))?;
                std::mem::swap(&mut old, &mut new);
            }
            Ok(())
        })?;
        for _ in 0..8 * steps {
            expected = Vec::from_iter((0..n).map(|i| step(expected[i], expected[n - 1 - i]).wrapping_add(1)));
        }
        assert_same(&old.to_vec()?, &expected, ());
        Ok(())
    }

    fn teams_of_any_size_keep_their_scratch_apart(space: &ExecutionSpace) -> Result<()> {
        // Few teams get large blocks.
        for (teams, m) in [(scaled(space, 4096, 3, 3), 100), (scaled(space, 16, 2, 2), 700)] {
            let x = View::from_slice(space, [teams, m], &Vec::from_iter(0..(teams * m) as u32))?;
            let mut y = View::<u32, 2>::zeros(space, [teams, m])?;
            let row = |t: usize| {
                (0..m).map(move |j| (0..3).map(|k| (t * m + (j + k) % m) as u32).sum::<u32>()).rev()
            };
            let expected = Vec::from_iter((0..teams).flat_map(row));
            repeat(|launch| {
                let league =
                    Teams::new(0..teams).scratch((Scratch::<u32, 1>::new([m]), Scratch::<u32, 1>::new([m])));
                space.team_for(
                    "sums",
                    league,
                    (y.lanes_mut(1), &x),
                    move |team, t, (mut y, x), (mut a, mut b)| {
                        team.for_each(0..m, &mut a, |j, a| *a = x[[t, j]]);
                        team.for_each(0..m, &mut b, |j, b| (0..3).for_each(|k| *b += a[(j + k) % m]));
                        team.for_each(0..m, &mut y, |j, y| *y = b[m - 1 - j]);
                    },
                )?;
                assert_same(&y.to_vec()?, &expected, launch);
                y.fill(0)
            })?;
        }
        Ok(())
    }

    /// A thread of a GPU takes four rows at a time, of which the last item may lack some.
    fn a_reduction_over_rows_takes_each_term_once(space: &ExecutionSpace) -> Result<()> {
        let [planes, rows, columns] = scaled(space, [70, 203, 131], [3, 23, 41], [9, 23, 41]);
        let term = |[i, j, k]: [usize; 3]| ((i * 1000 + j) * 1000 + k) as u64;
        let plane = |i| (2..rows).flat_map(move |j| (3..columns).map(move |k| term([i, j, k])));
        let expected: u64 = (1..planes).flat_map(plane).sum();
        repeat(|_| {
            let range = [1..planes, 2..rows, 3..columns];
            assert_eq!(space.parallel_reduce("rows", range, (), Sum, move |at, ()| term(at))?, expected);
            Ok(())
        })
    }
);
