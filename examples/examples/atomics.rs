//! Atomics, with the list of the particles in each cell.
//!
//! Each particle takes the next free slot in its cell's list. It needs the old value of the cell's counter for that, so
//! a scatter would not do.

use einkorn::prelude::*;

const CELLS: usize = 8;
const SLOTS: usize = 64;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 100;
    let cell_of: Vec<usize> = (0..n).map(|particle| particle * particle % 11 % CELLS).collect();
    let cells = View::from_slice(&space, [n], &cell_of)?;
    let mut counts = View::<usize, 1>::zeros(&space, [CELLS])?;
    let mut lists = View::<usize, 2>::zeros(&space, [CELLS, SLOTS])?;

    // `relaxed()` allows plain stores to any element. No two particles get the same slot.
    let args = (&cells, counts.atomic(), lists.relaxed());
    space.parallel_for("enlist", 0..n, args, |particle, (cells, counts, lists)| {
        let cell = cells[particle];
        let slot = counts.at(cell).fetch_add(1);
        lists.set([cell, slot], particle);
    })?;

    // The order within a list varies from run to run, but its members do not.
    let counts = counts.to_vec()?;
    for (cell, &count) in counts.iter().enumerate() {
        let mut members = lists.slice((cell, 0..count))?.to_vec()?;
        members.sort();
        assert_eq!(members, (0..n).filter(|&particle| cell_of[particle] == cell).collect::<Vec<_>>());
    }
    println!("the cells hold {counts:?} particles on {space}");
    Ok(())
}
