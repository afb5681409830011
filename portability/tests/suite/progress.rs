//! What relies on forward progress between blocks, on an OpenCL device that promises none.

use einkorn::Result;
use einkorn::algorithms::copy_if;
use einkorn::containers::HashMap;
use einkorn::prelude::*;
use einkorn_testing::{on_space, require_gpu};

use crate::support::{Triple, assert_same, in_child, is_child};

fn locks_and_scans(space: &ExecutionSpace) -> Result<()> {
    const TEAMS: usize = 64;
    const TICKETS: usize = 2000;
    // If no two blocks overlap, each team draws consecutive tickets.
    let (mut counter, mut drawn) =
        (View::<Triple, 1>::zeros(space, [1])?, View::zeros(space, [TEAMS, TICKETS])?);
    let args = (counter.atomic(), drawn.lanes_mut(1));
    space.team_for("tickets", Teams::new(0..TEAMS), args, |team, _, (counter, mut drawn), ()| {
        team.for_each(0..TICKETS, (counter, &mut drawn), |_, (counter, ticket)| {
            *ticket = counter.at(0).fetch_add(Triple(1, 0, 0)).0 as usize
        });
    })?;
    let mut drawn = Vec::from_iter(drawn.to_vec()?.chunks(TICKETS).map(<[_]>::to_vec));
    drawn.iter_mut().for_each(|tickets| tickets.sort());
    drawn.sort();
    assert_same(&drawn.concat(), &Vec::from_iter(0..TEAMS * TICKETS), "tickets");

    // The last block of a reduction knows from their number that the others have ended.
    let (n, mut counts) = (50_000_u32, HashMap::<u32, u32>::with_capacity(space, 10)?);
    let sum = space.parallel_reduce("count", 0..n as usize, counts.atomic(), Sum, |i, counts| {
        counts.combine(i as u32 % 10, Sum, 1).expect("there are ten keys");
        i
    })?;
    let mut counts = counts.to_vec()?;
    counts.sort();
    assert_eq!((sum, counts), ((0..n as usize).sum(), Vec::from_iter((0..10).map(|key| (key, n / 10)))));

    let (all, mut kept) = (Vec::from_iter(0..n), View::zeros(space, [n as usize])?);
    let mut x = View::from_slice(space, [all.len()], &all)?;
    let len = copy_if(space, &mut kept, &x, |x| x % 3 == 0)?;
    assert_same(&kept.slice(..len)?.to_vec()?, &Vec::from_iter((0..n).step_by(3)), "multiples");
    space.parallel_scan(
        "squares",
        0..all.len(),
        &mut x,
        Sum,
        0,
        |_, x| 2 * *x + 1,
        |_, sum, x| *x = sum.exclusive,
    )?;
    assert_same(&x.to_vec()?, &Vec::from_iter((0..n).map(|i| i * i)), "squares");
    Ok(())
}

#[test]
fn opencl_runs_locks_and_scans_without_it() -> Result<()> {
    require_gpu("opencl");
    if is_child() {
        return on_space("opencl", locks_and_scans);
    }
    in_child(&[("EINKORN_OPENCL_PROGRESS", "0")]);
    Ok(())
}
