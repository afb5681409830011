use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use einkorn::AtomicSlice;
use einkorn::prelude::*;

#[inline(never)]
fn raise(flag: &AtomicBool) {
    flag.store(true, Relaxed);
}

fn main() -> einkorn::Result<()> {
    let (space, teams) = (ExecutionSpace::from_env()?, || Teams::new(0..1));
    space.team_reduce("atomic", teams(), (), Sum, |team, _, (), ()| {
        let count = AtomicU32::new(0);
        team.for_each(0..1000, (), |_, ()| _ = count.fetch_add(1, Relaxed));
        count.into_inner()
    })?;
    space.team_reduce("function", teams(), (), Sum, |team, _, (), ()| {
        let is_first = AtomicBool::new(false);
        team.single((), |()| raise(&is_first));
        u32::from(is_first.into_inner())
    })?;
    space.team_reduce("vector", teams(), (), Sum, |team, _, (), ()| {
        team.vectors().reduce(0..4, (), Sum, |vector, _, ()| {
            let count = AtomicU32::new(0);
            vector.reduce(0..9, (), Sum, |_, ()| count.fetch_add(1, Relaxed))
        })
    })?;
    space.team_reduce("slice", teams(), (), Sum, |team, _, (), ()| {
        let mut counts = [0_u32; 2];
        let shared = AtomicSlice::new(&mut counts);
        team.for_each(0..1000, (), |i, ()| shared.at(i % 2).add(1));
        counts[0]
    })?;
    space.team_reduce("mutex", teams(), (), Sum, |team, _, (), ()| {
        let count = Mutex::new(0);
        team.for_each(0..1000, (), |_, ()| _ = count.try_lock().map(|mut count| *count += 1));
        count.into_inner().unwrap_or(0)
    })?;
    Ok(())
}
