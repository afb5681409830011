//! Generated kernels on a grid or on a view of arrays, each against a plain loop. They test how a CPU runs several iterations in one vector.
//!
//! Only a release build does that. With `EINKORN_VECTORISE=always` at build time, it does so whether or not it pays.

#[macro_use]
extern crate einkorn_testing;

use std::fmt::Debug;
use std::hint::black_box;

use einkorn::prelude::*;
use einkorn::{Element, Result};
use einkorn_testing::main;

const ROWS: usize = 3;
/// The elements of an iteration's lane.
const OUTPUTS: usize = 9;

/// Compares a launch with a loop, for rows that are shorter than any vector, and longer than several.
fn check<T: Element + Debug + PartialEq>(
    space: &ExecutionSpace,
    cast: fn(f64) -> T,
    iteration: fn(usize, usize, usize, &[T], &mut [T]),
    launch: impl Fn(usize, &View<T, 2>, &mut View<T, 3>) -> Result<()>,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    for n in [2, 19, 32, 101] {
        // Runs of equal values make whole vectors take the same branch.
        let mut value = 0.0;
        let mut draw = || {
            value = [value, f64::from(random.i8(-4..9)), 300.0 * random.f64(), random.i32(..).into()]
                [random.usize(..4) * random.usize(..2)];
            cast(value)
        };
        let [input, before] =
            [ROWS * (n + 1), OUTPUTS * ROWS * n].map(|len| Vec::from_iter((0..len).map(|_| draw())));
        let mut output = View::from_slice(space, [OUTPUTS, ROWS, n], &before)?;
        launch(n, &View::from_slice(space, [ROWS, n + 1], &input)?, &mut output)?;
        let found = output.to_vec()?;
        for at in 0..ROWS * n {
            let lane = |all: &[T]| Vec::from_iter(all.iter().skip(at).step_by(ROWS * n).copied());
            let (mut expected, found) = (lane(&before), lane(&found));
            black_box(iteration)(at / n, at % n, n, &input, &mut expected);
            // This takes all NaNs as equal, and tells the two zeros apart.
            assert_eq!(
                format!("{found:?}"),
                format!("{expected:?}"),
                "at {:?} of {n} columns",
                [at / n, at % n]
            );
        }
    }
    Ok(())
}

macro_rules! grid {
    ($name:ident, $T:ty, [$($option:ident)?], |$i:ident, $j:ident, $n:ident, $a:ident, $list:ident| $body:block) => {
        on_every_space!(fn $name(space: &ExecutionSpace) -> Result<()> {
            let iteration = |$i: usize, $j: usize, $n: usize, input: &[$T], $list: &mut [$T]| {
                let $a = |row: usize, column: usize| input[row * ($n + 1) + column];
                $body
            };
            check(space, |value| value as $T, iteration, |$n, input, output| {
                let (range, args) = ([0..ROWS, 0..$n]$(.$option())?, (input, output.lanes_mut(0)));
                space.parallel_for(stringify!($name), range, args, move |[$i, $j], (input, mut $list)| {
                    let $a = |row: usize, column: usize| input[[row, column]];
                    $body
                })
            })
        });
    };
}

macro_rules! elements {
    ($name:ident, [$T:ty; $N:literal], [$($option:ident)?], |$i:ident, $k:ident, $x:ident, $own:ident, $other:ident| $body:block) => {
        on_every_space!(
            fn $name(space: &ExecutionSpace) -> Result<()> {
                type Fields = [$T; $N];
                let mut random = fastrand::Rng::with_seed(5);
                for (n, $k) in [(3, 0), (64, 1), (101, $N - 1)] {
                    // The launch leaves out the last element, which must stay as it is.
                    let mut draw = || Vec::from_iter((0..=n).map(|_| [(); $N].map(|()| random.u8(..) as $T)));
                    let [input, mut first, mut second] = [draw(), draw(), draw()];
                    let view = |all: &[Fields]| View::from_slice(space, [n + 1], all);
                    let (mut a, mut b) = (view(&first)?, view(&second)?);
                    let args = (&view(&input)?, &mut a, &mut b);
                    space.parallel_for(
                        stringify!($name),
                        (0..n)$(.$option())?,
                        args,
                        move |$i, (input, $own, $other)| {
                            let $x = |at: usize| input[at];
                            $body
                        },
                    )?;
                    let iteration = |$i: usize, $own: &mut Fields, $other: &mut Fields| {
                        let $x = |at: usize| input[at];
                        $body
                    };
                    (0..n).for_each(|i| black_box(iteration)(i, &mut first[i], &mut second[i]));
                    assert_eq!([a.to_vec()?, b.to_vec()?], [first, second], "{n} elements");
                }
                Ok(())
            }
        );
    };
}

/// Reduces rows of each length around those of a vector and of the running results. The terms are whole numbers, so any grouping is exact.
macro_rules! reductions {
    ($($name:ident, [$($option:ident)?], $reducer:expr, $empty:expr, $join:expr, |$j:ident, $a:ident| $term:expr;)*) => {$(
        on_every_space!(fn $name(space: &ExecutionSpace) -> Result<()> {
            let mut random = fastrand::Rng::with_seed(5);
            for (rows, n) in [(3000, 1), (700, 3), (400, 16), (300, 19), (200, 32), (200, 33), (90, 101), (2, 5000)] {
                let input = Vec::from_iter((0..rows * (n + 1)).map(|_| f64::from(random.i8(..))));
                let view = View::from_slice(space, [rows, n + 1], &input)?;
                let range = [0..rows, 0..n]$(.$option())?;
                let found = space.parallel_reduce(stringify!($name), range, &view, $reducer, |[i, $j], input| {
                    let $a = |column: usize| input[[i, column]];
                    $term
                })?;
                let terms = (0..rows * n).map(|at| {
                    let ($j, $a) = (at % n, |column: usize| input[at / n * (n + 1) + column]);
                    black_box($term)
                });
                assert_eq!(found, terms.fold($empty, $join), "{rows} rows of {n}");
            }
            Ok(())
        });
    )*};
}

reductions! {
    a_dot_product, [fused], Sum, 0.0, |x, y| x + y, |j, a| a(j) * a(j + 1);
    a_regrouped_sum, [regrouped], Sum, 0.0, |x, y| x + y, |j, a| (a(j) - a(j + 1)) as f32;
    a_sum_under_a_branch, [], Sum, 0, |x, y| x + y, |j, a| if a(j) > 0.0 { a(j + 1) as i32 } else { 1 };
    a_sum_of_loops, [], Sum, 0.0, |x, y| x + y, |j, a| (0..j % 5).fold(0.0, |sum, k| sum + a(j - k));
    a_sum_of_clamped_neighbours, [], Sum, 0.0, |x, y| x + y, |j, a| a(j.saturating_sub(1));
    a_parity_of_bytes, [], einkorn::Xor, 0, |x, y| x ^ y, |j, a| a(j) as i8 as u8;
    a_sum_of_pixels, [], Sum, [0; 3], |x, y| [0, 1, 2].map(|k| x[k] + y[k]), |j, a| [a(j) as i32, 1, j as i32];
    a_tuple_with_padding, [fused], (Sum, Max), (0.0, 0), |x, y| (x.0 + y.0, x.1.max(y.1)), |j, a| (a(j), j as u16);
    a_sum_of_large_values, [], Sum, [0.0; 9], |x, y| x.map(|x| x + y[8]), |j, a| [a(j); 9];
}

#[allow(warnings, clippy::all, reason = "generated")]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/grids.rs"));
}
