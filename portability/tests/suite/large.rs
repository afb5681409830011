//! Values that are too large for a thread's stack to hold several copies of.

use einkorn::ErrorKind::{Panic, TooLarge};
use einkorn::Result;
use einkorn::prelude::*;

use crate::support::fails;

fn one_hot<const N: usize>(i: usize) -> [f64; N] {
    let mut bins = [0.0; N];
    bins[i] = 1.0;
    bins
}

/// It must work, unless a GPU refuses it.
fn check<const N: usize>(space: &ExecutionSpace, total: Result<[f64; N]>) {
    match total {
        Ok(total) => assert_eq!((&total[..5], total[N - 1]), (&[1.0, 1.0, 1.0, 1.0, 0.0][..], 0.0)),
        Err(error) => {
            assert!(space.is_gpu(), "{}", fails(Err::<(), _>(error), TooLarge, &["parallel_reduce_array"]))
        }
    }
}

on_every_space!(
    fn a_value_of_256_kib_is_reduced_or_refused(space: &ExecutionSpace) -> Result<()> {
        const N: usize = 32_768;
        let all = || {
            check(space, space.parallel_reduce("bins", 0..4, (), Sum, |i, ()| one_hot::<N>(i)));
            check(
                space,
                space.parallel_scan("bins", 0..4, (), Sum, [0.0; N], |i, ()| one_hot(i), |_, _, ()| ()),
            );
            check(
                space,
                space.team_reduce("bins", Teams::new(0..4), (), Sum, |_, i, (), ()| one_hot::<N>(i)),
            );
            let nested = space.team_reduce("bins", Teams::new(0..1), (), Sum, |team, _, (), ()| {
                team.reduce(0..4, (), Sum, |i, ()| one_hot::<N>(i))[3]
            });
            match nested {
                Err(_) if space.is_gpu() => _ = fails(nested, Panic, &["parallel_reduce_array"]),
                _ => assert_eq!(nested.unwrap(), 1.0),
            }
        };
        // The stack of a main thread.
        let thread = std::thread::Builder::new().stack_size(8 << 20);
        std::thread::scope(|scope| thread.spawn_scoped(scope, all).unwrap().join().unwrap());
        Ok(())
    }
);
