//! Subviews that a kernel takes of its accessors, and `blocks_mut`.

use einkorn::prelude::*;
use einkorn::{ErrorKind, LayoutLeft, Read, Result};

use crate::support::{bounds_of, panic_of};

/// Each element is its index as decimal digits.
fn digits(space: &ExecutionSpace) -> Result<View<usize, 3>> {
    View::from_slice(
        space,
        [3, 4, 5],
        &Vec::from_iter((0..60).map(|k| k / 20 * 100 + k / 5 % 4 * 10 + k % 5)),
    )
}

/// The extents, and the first and the last element.
fn corners(plane: Read<'_, usize, 2>) -> [usize; 4] {
    let [rows, columns] = plane.extents();
    [rows, columns, plane[[0, 0]], plane[[rows - 1, columns - 1]]]
}

on_every_space!(
    fn a_kernel_slices_with_indices_ranges_and_steps(space: &ExecutionSpace) -> Result<()> {
        let (u, mut found) = (digits(space)?, View::<[[usize; 4]; 4], 1>::zeros(space, [3])?);
        space.parallel_for("slice", 0..3, (&u, &mut found), |i, (u, found)| {
            let backwards = u.slice(((0..3).rev(), i, (i..5).step_by(2)));
            *found = [
                u.slice((i, .., ..)),
                u.slice((1.., ..=i, 4)),
                backwards,
                u.slice((.., 1, ..)).slice([0..2, i..4]),
            ]
            .map(corners);
        })?;
        let expected = (0..3).map(|i| {
            let steps = (5_usize - i).div_ceil(2);
            [
                [4, 5, 100 * i, 100 * i + 34],
                [2, i + 1, 104, 204 + 10 * i],
                [3, steps, 200 + 11 * i, 11 * i + 2 * (steps - 1)],
                [2, 4 - i, 10 + i, 113],
            ]
        });
        assert_eq!(found.to_vec()?, Vec::from_iter(expected));

        let shifted = digits(space)?.with_origin([-1, -2, 3]);
        let one = space
            .parallel_reduce("origin", 0..1, &shifted, Sum, |_, u| corners(u.slice((-1, -1..1, 4..))))?;
        assert_eq!(one, [2, 4, 11, 24]);
        Ok(())
    }

    fn a_slice_beyond_its_view_panics_and_an_empty_one_does_not(space: &ExecutionSpace) -> Result<()> {
        let u = digits(space)?;
        let len = |i: usize, from: usize, to: usize| {
            space.parallel_reduce("slice", 0..1, &u, Sum, move |_, u| u.slice((i, from..=to, ..)).len())
        };
        assert_eq!([len(2, 1, 3)?, len(0, 4, 3)?, len(0, 2, 1)?], [15, 0, 0]);
        for (i, from, to, bounds) in
            [(3, 0, 0, (3, 3)), (0, 1, 4, (4, 4)), (0, 5, 4, (5, 4)), (0, 0, usize::MAX, (usize::MAX, 4))]
        {
            assert_eq!(bounds_of(&panic_of(space, len(i, from, to))), Some(bounds));
        }
        assert!(panic_of(space, len(0, 3, 1)).to_string().contains("starts after its end"));
        Ok(())
    }

    fn an_iteration_writes_windows_and_slices_of_its_own_block(space: &ExecutionSpace) -> Result<()> {
        let mut u = View::<usize, 4, LayoutLeft>::zeros(space, [2, 3, 3, 2])?;
        space.parallel_for("blocks", [0..2, 1..3], u.blocks_mut::<2>(), |[a, b], mut block| {
            block.window_mut([1, 1], [2, 1])[[1, 0]] = 10 * a + b;
            block.slice_mut((0, ..)).iter_mut().for_each(|x| *x = 1);
        })?;
        let block = |k: usize| if k.is_multiple_of(3) { [0; 6] } else { [1, 1, 0, 0, 0, k / 3 * 10 + k % 3] };
        assert_eq!(u.to_vec()?, Vec::from_iter((0..6).flat_map(block)));
        let beyond = space.parallel_for("beyond", 0..3, u.blocks_mut::<3>(), |_, _| ());
        assert_eq!(beyond.unwrap_err().kind(), ErrorKind::ShapeMismatch);
        Ok(())
    }

    fn a_team_shares_out_its_block_which_keeps_its_origin(space: &ExecutionSpace) -> Result<()> {
        let mut u = View::<isize, 3>::zeros(space, [2, 2, 2])?.with_origin([-1, 3, -5]);
        space.team_for(
            "blocks",
            Teams::new(Signed(-1..1)),
            u.blocks_mut::<2>(),
            |team, b, mut block, ()| {
                team.for_each(Signed([3..5, -5..-3]), &mut block, |[i, j], own| *own = 100 * b + 10 * i + j);
                team.for_each(0..2, &mut block.slice_mut((4, ..)), |_, own| *own += 1000);
            },
        )?;
        assert_eq!(u.to_vec()?, [-75, -74, 935, 936, 25, 26, 1035, 1036]);
        Ok(())
    }
);
