//! Slices, with the boundary and the interior of a grid.
//!
//! A slice borrows part of a view, as a subview does in Kokkos. It copies nothing, and its indices start at zero. It
//! can be filled, copied and passed to a kernel like any view.

use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let mut u = View::<i32, 2>::zeros(&space, [4, 5])?;

    // An index removes its axis, so this slice is the first row.
    u.slice_mut((0, ..))?.fill(9)?;
    // A range may have a step: every second element of the last row.
    u.slice_mut((3, (0..5).step_by(2)))?.fill(7)?;

    // The kernel sees only the interior, whose index [0, 0] is the grid's [1, 1].
    let mut interior = u.slice_mut((1..3, 1..4))?;
    space.parallel_for("interior", interior.indices(), &mut interior, |[_, j], u| *u = 1 + j as i32)?;

    let expected = [
        [9, 9, 9, 9, 9], // the first row
        [0, 1, 2, 3, 0],
        [0, 1, 2, 3, 0],
        [7, 0, 7, 0, 7], // the last row
    ];
    assert_eq!(u.to_vec()?, expected.as_flattened());

    let upwards = u.slice(((0..4).rev(), 2))?.to_vec()?;
    assert_eq!(upwards, [7, 2, 2, 9]);
    println!("the middle column, from the bottom up, is {upwards:?} on {space}");
    Ok(())
}
