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

#[allow(warnings, clippy::all, reason = "generated")]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/grids.rs"));
}
