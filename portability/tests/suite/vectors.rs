//! Kernels whose iterations a CPU runs several at a time, in a release build, and those that it must not.

use einkorn::prelude::*;
use einkorn::{Result, Scratch};

use crate::support::{assert_same, panic_of};

/// Shorter than a vector, a whole number of them, and neither.
const LENGTHS: [usize; 4] = [3, 32, 64, 77];

fn numbers(len: usize) -> Vec<f64> {
    (0..len).map(|i| (i * 37 % 23) as f64).collect()
}

on_every_space!(
    fn a_failed_check_names_the_index_of_its_own_iteration(space: &ExecutionSpace) -> Result<()> {
        for n in LENGTHS {
            let x = View::from_slice(space, [n], &numbers(n))?;
            let fresh = || View::<f64, 1>::zeros(space, [n]);
            let outside = |index: usize| format!("index {index} is out of bounds");
            let launch = space.parallel_for("before", (0..n).fused(), (&x, &mut fresh()?), |i, (x, y)| {
                *y = x[i] + x[i + 1]
            });
            assert!(panic_of(space, launch).to_string().contains(&outside(n)));

            for bad in [0, n / 2, n - 1] {
                let places = Vec::from_iter((0..n).map(|i| if i == bad { 1000 + i } else { n - 1 - i }));
                let places = View::from_slice(space, [n], &places)?;
                let launch = space.parallel_for(
                    "after a store",
                    (0..n).fused(),
                    (&x, &places, &mut fresh()?),
                    |i, (x, places, y)| {
                        // An iteration that started again would not fail.
                        *y += 1.0;
                        if *y == 1.0 {
                            *y += x[places[i]];
                        }
                    },
                );
                assert!(panic_of(space, launch).to_string().contains(&outside(1000 + bad)));
            }
        }
        Ok(())
    }

    fn an_iteration_that_skips_an_access_or_a_division_does_not_fail(space: &ExecutionSpace) -> Result<()> {
        for n in LENGTHS {
            let values = Vec::from_iter((0..n as i32).map(|i| i % 5 - 1));
            let (x, mut y) = (View::from_slice(space, [n], &values)?, View::<i32, 1>::zeros(space, [n])?);
            space.parallel_for("guarded", 0..n, (&x, &mut y), |i, (x, y)| {
                if i > 0 && x[i - 1] > 0 {
                    *y = (i32::MIN / x[i - 1]).wrapping_add(x[x[i - 1] as usize - 1]);
                }
            })?;
            let expected = (0..n).map(|i| match i.checked_sub(1).map(|before| values[before]) {
                Some(by @ 1..) => (i32::MIN / by).wrapping_add(values[by as usize - 1]),
                _ => 0,
            });
            assert_same(&y.to_vec()?, &Vec::from_iter(expected), n);
        }
        Ok(())
    }

    fn updates_of_neighbouring_elements_are_all_kept(space: &ExecutionSpace) -> Result<()> {
        for n in LENGTHS {
            let expected = Vec::from_iter((0..=n).map(|i| u32::from(i < n) + 2 * u32::from(i > 0)));
            let fresh = || View::<u32, 1>::zeros(space, [n + 1]);
            let (mut atomic, mut scattered, mut reduced, mut nested) =
                (fresh()?, fresh()?, fresh()?, fresh()?);
            space.parallel_for(
                "both",
                0..n,
                (atomic.atomic(), scattered.scatter_add()),
                |i, (atomic, scattered)| {
                    for k in 0..2 {
                        atomic.at(i + k).fetch_add(1 + k as u32);
                        scattered.add(i + k, 1 + k as u32);
                    }
                },
            )?;
            space.parallel_reduce_array("array", 0..n, (), Sum, &mut reduced, |i, (), sums| {
                sums.add(i, 1);
                sums.add(i + 1, 2);
            })?;
            let teams = Teams::new(0..1).scratch(Scratch::<u32, 1>::new([n + 1]));
            space.team_for(
                "nested",
                teams,
                nested.chunks_mut(n + 1),
                move |team, _, mut out, mut sums| {
                    team.for_each(0..n, sums.atomic(), |i, sums| {
                        sums.at(i).fetch_add(1);
                        sums.at(i + 1).fetch_add(2);
                    });
                    team.for_each(0..n + 1, &mut out, |i, out| *out = sums[i]);
                },
            )?;
            for view in [atomic, scattered, reduced, nested] {
                assert_same(&view.to_vec()?, &expected, n);
            }
        }
        Ok(())
    }

    fn lanes_along_any_axis_have_loops_of_their_own(space: &ExecutionSpace) -> Result<()> {
        let extents = [5, 19, 35];
        let values = numbers(extents.iter().product());
        for (axis, stride) in [19 * 35, 35, 1].into_iter().enumerate() {
            let mut x = View::from_slice(space, extents, &values)?;
            let others = [usize::from(axis == 0), 1 + usize::from(axis < 2)].map(|other| 0..extents[other]);
            space.parallel_for("running sums", others, x.lanes_mut(axis), |_, mut lane| {
                for k in 1..lane.len() {
                    lane[k] += lane[k - 1];
                }
            })?;
            let mut expected = values.clone();
            for at in (0..values.len()).filter(|at| at / stride % extents[axis] > 0) {
                expected[at] += expected[at - stride];
            }
            assert_same(&x.to_vec()?, &expected, axis);
        }
        Ok(())
    }

    fn fields_of_small_elements_are_read_from_their_own(space: &ExecutionSpace) -> Result<()> {
        for n in LENGTHS {
            let pixels = Vec::from_iter((0..n).map(|i| [i, 3 * i + 1, 255 - i].map(|part| part as u8)));
            let (image, pairs) =
                (View::from_slice(space, [n], &pixels)?, View::from_slice(space, [2 * n], &numbers(2 * n))?);
            let (mut grey, mut products) =
                (View::<u8, 1>::zeros(space, [n])?, View::<f64, 1>::zeros(space, [n])?);
            let weigh = |[red, green, blue]: [u8; 3]| red / 4 + green / 2 + blue / 8;
            space.parallel_for("grey", (0..n).fused(), (&image, &mut grey), move |i, (image, grey)| {
                *grey = weigh(image[i])
            })?;
            space.parallel_for("pairs", 0..n, (&pairs, &mut products), |i, (x, y)| {
                *y = x[2 * i] * x[2 * i + 1]
            })?;
            assert_same(&grey.to_vec()?, &Vec::from_iter(pixels.into_iter().map(weigh)), n);
            assert_same(
                &products.to_vec()?,
                &Vec::from_iter(numbers(2 * n).chunks(2).map(|x| x[0] * x[1])),
                n,
            );
        }
        Ok(())
    }

    fn each_iteration_calls_the_maths_library_with_its_own_arguments(space: &ExecutionSpace) -> Result<()> {
        let value = |x: f64, i: usize| {
            let root = (x / (x + 1.0)).sqrt() / (x + 2.0).sqrt();
            root.exp()
                + if x > 11.0 {
                    root.atan2(3.0) + x.powi(i as i32 % 3) + f64::from((x as f32).cbrt())
                } else {
                    0.0
                }
        };
        for n in LENGTHS {
            let (x, mut y) = (View::from_slice(space, [n], &numbers(n))?, View::<f64, 1>::zeros(space, [n])?);
            space
                .parallel_for("calls", (0..n).fused(), (&x, &mut y), move |i, (x, y)| *y = value(x[i], i))?;
            for (i, (found, x)) in y.to_vec()?.into_iter().zip(numbers(n)).enumerate() {
                assert!((found - value(x, i)).abs() < 1e-6, "{found} at {i} of {n}");
            }
        }
        Ok(())
    }

    fn a_reference_to_one_of_several_local_structs_reads_that_one(space: &ExecutionSpace) -> Result<()> {
        #[derive(Clone, Copy)]
        struct State {
            density: f64,
            velocity: [f64; 3],
            kind: u8,
        }
        fn upwind(a: f64, b: f64, axis: usize) -> f64 {
            let state =
                |x: f64| State { density: x, velocity: [x + 1.0, 2.0 * x, 5.0 - x], kind: x as u8 % 3 };
            let (left, right, wall) = (state(a), state(b), state(a + b));
            let chosen = match (a > 15.0, b > 8.0) {
                (true, _) => &left,
                (_, true) => &right,
                _ => &wall,
            };
            chosen.density + 32.0 * chosen.velocity[1] + chosen.velocity[axis] * f64::from(chosen.kind)
        }
        for (n, axis) in LENGTHS.into_iter().zip([0, 1, 2, 2]) {
            let values = numbers(n + 1);
            let (x, mut y) = (View::from_slice(space, [n + 1], &values)?, View::<f64, 1>::zeros(space, [n])?);
            space.parallel_for("upwind", 0..n, (&x, &mut y), move |i, (x, y)| {
                *y = upwind(x[i], x[i + 1], axis)
            })?;
            assert_same(
                &y.to_vec()?,
                &Vec::from_iter(values.windows(2).map(|x| upwind(x[0], x[1], axis))),
                n,
            );
        }
        Ok(())
    }

    fn local_arrays_and_accessors_change_places(space: &ExecutionSpace) -> Result<()> {
        fn ordered(a: f64, b: f64, len: usize) -> f64 {
            let (mut left, mut right) = ([a, 2.0 * a, a + 1.0], [b, b - 3.0, 5.0 * b]);
            (left, right) = if a > b { (right, left) } else { (left, right) };
            (if a > 15.0 { &mut left } else { &mut right })[1] += 64.0;
            let mut sum = 0.0;
            for k in 0..len {
                if left[k] > 40.0 {
                    break;
                }
                sum = 4.0 * sum + left[k] - 0.5 * right[k];
            }
            sum
        }
        for (n, len) in LENGTHS.into_iter().zip([0, 1, 2, 3]) {
            let (values, ones) = (numbers(n + 1), vec![1.0; n + 1]);
            let [x, other] = [&values, &ones].map(|all| View::from_slice(space, [n + 1], all));
            let mut y = View::<f64, 1>::zeros(space, [n])?;
            space.parallel_for("swap", 0..n, (&x?, &other?, &mut y), move |i, (x, other, y)| {
                let (first, second) = if x[i] > 8.0 { (x, other) } else { (other, x) };
                *y = ordered(x[i], x[i + 1], len) + first[i] - 2.0 * second[i];
            })?;
            let expected = values
                .windows(2)
                .map(|x| ordered(x[0], x[1], len) + if x[0] > 8.0 { x[0] - 2.0 } else { 1.0 - 2.0 * x[0] });
            assert_same(&y.to_vec()?, &Vec::from_iter(expected), n);
        }
        Ok(())
    }

    fn a_load_under_a_condition_precedes_the_store_that_follows_it(space: &ExecutionSpace) -> Result<()> {
        macro_rules! exchange {
            ($own:expr, $new:expr) => {
                if $new > 8.0 { std::mem::replace(&mut $own, $new) } else { -1.0 }
            };
        }
        for (n, case) in LENGTHS.into_iter().flat_map(|n| (0..4).map(move |case| (n, case))) {
            let fresh = || View::from_slice(space, [1, n], &vec![0.5; n]);
            let (x, mut own, mut old) = (View::from_slice(space, [n], &numbers(n))?, fresh()?, fresh()?);
            let axis = usize::from(case == 3);
            let args = (&x, own.lanes_mut(axis), old.lanes_mut(axis));
            match case {
                0 => space.parallel_for("plain", 0..n, args, |i, (x, mut own, mut old)| {
                    old[0] = exchange!(own[0], x[i])
                }),
                1 => space.parallel_for("fused", (0..n).fused(), args, |i, (x, mut own, mut old)| {
                    old[0] = exchange!(own[0], x[i])
                }),
                2 => space.parallel_for("regrouped", (0..n).regrouped(), args, |i, (x, mut own, mut old)| {
                    old[0] = exchange!(own[0], 2.0 * x[i] - x[i])
                }),
                _ => space.parallel_for("in a loop", 0..1, args, |_, (x, mut own, mut old)| {
                    (0..own.len()).for_each(|i| old[i] = exchange!(own[i], x[i]))
                }),
            }?;
            let expected = numbers(n).into_iter().map(|x| if x > 8.0 { (x, 0.5) } else { (0.5, -1.0) });
            assert_eq!((own.to_vec()?, old.to_vec()?), expected.unzip(), "case {case}, {n} elements");
        }
        Ok(())
    }

    fn a_short_loop_sums_what_it_then_clears(space: &ExecutionSpace) -> Result<()> {
        let (n, full) = (160, [2.0_f64; 15]);
        let lengths = View::from_slice(space, [n], &Vec::from_iter((0..n).map(|i| i % 16)))?;
        let (mut lists, mut sums) = (View::from_slice(space, [n], &vec![full; n])?, View::zeros(space, [n])?);
        space.parallel_for("drain", 0..n, (&lengths, &mut lists, &mut sums), |i, (lengths, list, sum)| {
            *sum = list[..lengths[i]].iter_mut().map(std::mem::take).sum::<f64>()
        })?;
        for (i, (list, sum)) in lists.to_vec()?.into_iter().zip(sums.to_vec()?).enumerate() {
            let left = std::array::from_fn(|k| if k < i % 16 { 0.0 } else { 2.0 });
            assert_eq!((list, sum), (left, 2.0 * (i % 16) as f64), "list {i}");
        }
        Ok(())
    }

    fn an_output_larger_than_the_caches_is_whole(space: &ExecutionSpace) -> Result<()> {
        let n = if space.is_gpu() || cfg!(debug_assertions) { 1001 } else { (1 << 25) + 1001 };
        let mut x = View::<usize, 1>::zeros(space, [n])?;
        space.parallel_for("number", (3..n).fused(), &mut x, |i, x| *x = i)?;
        assert!(x.to_vec()?.into_iter().eq([0; 3].into_iter().chain(3..n)));
        Ok(())
    }

    fn a_long_nested_sum_has_each_term_once(space: &ExecutionSpace) -> Result<()> {
        for [rows, columns] in [[1, 257], [300, 1], [7, 65], [3, 20_001]] {
            let values = numbers(rows * columns);
            let x = View::from_slice(space, [rows, columns], &values)?;
            let sum = space.team_reduce("sum", Teams::new(0..1), &x, Sum, move |team, _, x, ()| {
                team.reduce([0..rows, 0..columns], (), Sum, |at, ()| x[at])
            })?;
            assert_eq!(sum, values.iter().sum::<f64>());
        }
        Ok(())
    }
);
