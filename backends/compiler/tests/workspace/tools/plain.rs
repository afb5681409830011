//! What only plain `cargo` builds: a loop that needs the flag of `cargo einkorn new`, and kernels that a GPU cannot run.

use std::hint::black_box;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use einkorn::prelude::*;
use einkorn::{Offsets, algorithms};

#[inline(never)]
fn reversed(mut list: [u16; 4], start: usize, times: usize) -> [u16; 4] {
    for _ in 0..times {
        list[start % 4..].reverse();
    }
    list
}

/// Sums elements of 64 KiB.
fn large(space: &ExecutionSpace) -> einkorn::Result<[f64; 2]> {
    let (mut terms, mut total) = (View::<[f64; 8192], 1>::zeros(space, [4])?, View::zeros(space, [1])?);
    space.parallel_reduce_array("terms", 0..8, (), Sum, &mut terms, |i, (), all| all.add(i % 4, [1.0; 8192]))?;
    let offsets = Offsets::new(space, &View::from_slice(space, [2], &[0_u32, 4])?)?;
    algorithms::reduce_segments(space, &mut total, &terms, &offsets, Sum)?;
    Ok([terms.to_vec()?[3][0], total.to_vec()?[0][8191]])
}

fn main() -> einkorn::Result<()> {
    let (space, (list, times)) = (ExecutionSpace::from_env()?, black_box(([1, 2, 3, 4], 5)));
    let mut lists = View::zeros(&space, [3])?;
    space.parallel_for("reverse", 0..3, &mut lists, move |i, own| *own = reversed(list, i, times))?;
    let count = space.team_reduce("count", Teams::new(0..1), (), Sum, |team, _, (), ()| {
        let count = AtomicU32::new(0);
        team.for_each(0..1000, (), |_, ()| _ = count.fetch_add(1, Relaxed));
        count.into_inner()
    })?;
    let sums = std::thread::Builder::new().stack_size(512 << 10).spawn(move || large(&space));
    println!("{:?} {count} {:?}", lists.to_vec()?, sums.unwrap().join().unwrap()?);
    Ok(())
}
