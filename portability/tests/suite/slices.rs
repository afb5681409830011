//! Slices, splits and other shapes of the same elements, against ndarray.

use einkorn::ErrorKind::{InvalidArgument, ShapeMismatch, WrongSpace};
use einkorn::prelude::*;
use einkorn::{Layout, LayoutLeft, LayoutStride, Native, Result, ViewMut, ViewRef};
use ndarray::{Array3, ArrayViewMut3, Order, s};

use crate::support::{assert_same, fails, tagged, tags, whole};

type Both<'a> = (ViewMut<'a, u64, 3, LayoutStride>, ArrayViewMut3<'a, u64>);

/// Does the same random thing to a view and to its reference.
fn change<'a>(random: &mut fastrand::Rng, (view, array): Both<'a>) -> Result<Both<'a>> {
    let [a, b, c] = view.extents().map(|extent| {
        let start = random.usize(..=extent / 3);
        start..random.usize((start + extent * 2 / 3).min(extent)..=extent)
    });
    let step = random.usize(1..4);
    let by = step as isize;
    Ok(match random.u8(..5) {
        0 => (view.into_slice((a.clone(), b.clone(), c.clone()))?, array.slice_move(s![a, b, c])),
        1 => (
            view.into_slice((a.start.., ..b.end, c.clone().step_by(step)))?,
            array.slice_move(s![a.start.., ..b.end, c;by]),
        ),
        2 => (view.into_slice((a.clone().rev(), .., c.clone().rev()))?, array.slice_move(s![a;-1, .., c;-1])),
        3 => (
            view.into_slice((.., b.clone().step_by(step).rev(), ..))?,
            array.slice_move(s![.., b;by, ..]).slice_move(s![.., ..;-1, ..]),
        ),
        _ => {
            let mut axes = [0, 1, 2];
            random.shuffle(&mut axes);
            (view.permute(axes)?, array.permuted_axes(axes))
        }
    })
}

/// Reads, writes and copies into random slices of a view with this layout.
fn random_slices<L: Layout>(space: &ExecutionSpace, seed: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    for round in 0..12 {
        let extents = [(); 3].map(|()| random.usize(usize::from(round > 1)..12));
        let mut view = tagged::<3, L>(space, extents, 1 + round % 3 * 2)?;
        let mut array = Array3::from_shape_vec(extents, tags(extents)).unwrap();
        let mut both: Both<'_> = (view.view_mut().into_layout()?, array.view_mut());
        for _ in 0..=round % 4 {
            both = change(&mut random, both)?;
        }
        let (mut slice, mut expected) = both;
        assert_eq!(slice.extents(), expected.shape());
        assert_same(&slice.to_vec()?, &expected.iter().copied().collect::<Vec<_>>(), (seed, round));
        if !slice.is_empty() {
            let [i, _, k] = slice.extents().map(|extent| random.usize(..extent));
            assert_eq!(slice.slice((i, .., k))?.to_vec()?, expected.slice(s![i, .., k]).to_vec());
            assert_eq!(slice.slice((i, 0, k))?.value()?, expected[[i, 0, k]]);
        }
        match round % 3 {
            0 => {
                slice.fill(0x0102)?;
                expected.fill(0x0102);
            }
            1 => {
                let source = tagged::<3, LayoutLeft>(space, slice.extents(), 1)?;
                deep_copy(&mut slice, &source)?;
                expected.iter_mut().zip(tags(slice.extents())).for_each(|(to, from)| *to = from);
            }
            _ => {
                add_indices(space, &mut slice)?;
                expected
                    .indexed_iter_mut()
                    .for_each(|((i, j, k), to)| *to += (i * 400 + j * 20 + k + 1) as u64);
            }
        }
        assert_same(&view.to_vec()?, array.as_slice().unwrap(), (seed, round));
    }
    Ok(())
}

fn add_indices(space: &ExecutionSpace, view: &mut Span<u64, 3, LayoutStride>) -> Result<()> {
    space.parallel_for("add", view.indices(), view, |[i, j, k], to| *to += (i * 400 + j * 20 + k + 1) as u64)
}

/// Takes owned and borrowed views, of any layout.
fn total<L: Layout>(space: &ExecutionSpace, view: &Span<u64, 1, L>) -> Result<u64> {
    space.parallel_reduce("total", 0..view.len(), view, Sum, |i, view| view[i])
}

on_every_space!(
    fn random_slices_agree_with_ndarray(space: &ExecutionSpace) -> Result<()> {
        random_slices::<einkorn::LayoutRight>(space, 1)?;
        random_slices::<LayoutLeft>(space, 2)?;
        random_slices::<Native>(space, 3)?;
        random_slices::<LayoutStride>(space, 4)
    }

    fn random_reshapes_agree_with_ndarray(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..10 {
            let [a, b, c, d] = [(); 4].map(|()| random.usize(..6));
            let (old, new) = ([a, b * c, d], [a * b, c * d]);
            let array = Array3::from_shape_vec(old, tags(old)).unwrap();
            let expected = |order| array.to_shape((new, order)).unwrap().iter().copied().collect::<Vec<_>>();
            let right: View<u64, 3> = tagged(space, old, 1)?;
            assert_eq!(right.view().reshape(new)?.to_vec()?, expected(Order::RowMajor));
            let mut left = tagged::<3, LayoutLeft>(space, old, 1)?;
            assert_eq!(left.view_mut().reshape(new)?.to_vec()?, expected(Order::ColumnMajor));
        }
        Ok(())
    }

    fn a_function_takes_owned_and_borrowed_views(space: &ExecutionSpace) -> Result<()> {
        let mut line = View::from_slice(space, [6], &[1, 2, 3, 4, 5, 6])?;
        assert_eq!(total(space, &line)?, 21);
        assert_eq!(total(space, &line.slice(1..=2)?)?, 5);
        assert_eq!(total(space, &line.slice_mut(4..)?)?, 11);
        assert_eq!(total(space, &line.view().reshape([2, 3])?.slice((.., 1))?)?, 7);
        Ok(())
    }

    fn a_slice_keeps_its_layout_only_with_its_fastest_axis(space: &ExecutionSpace) -> Result<()> {
        let (right, left) =
            (View::<u8, 2>::zeros(space, [4, 6])?, View::<u8, 2, LayoutLeft>::zeros(space, [4, 6])?);
        let row: ViewRef<u8, 1> = right.slice((2, 1..))?;
        let rows: ViewRef<u8, 2> = right.slice(((0..4).step_by(2), ..))?;
        let column: ViewRef<u8, 1, LayoutStride> = right.slice((.., 3))?;
        let own_column: ViewRef<u8, 1, LayoutLeft> = left.slice((..=2, 3))?;
        assert_eq!(
            (row.strides(), rows.strides(), column.strides(), own_column.strides()),
            ([1], [12, 1], [6], [1])
        );
        fails(column.into_layout::<LayoutLeft>(), InvalidArgument, &["stride 1", "[6]"]);
        Ok(())
    }

    fn one_kernel_reads_one_half_and_writes_the_other(space: &ExecutionSpace) -> Result<()> {
        let mut view = View::from_slice(space, [2, 4], &[1, 2, 0, 0, 3, 4, 0, 0])?;
        let (old, new) = view.split_at_mut(1, 2)?;
        space.parallel_for("mirror", whole([2, 2]), (&old, new), |[i, j], (old, new)| {
            *new = 10 * old[[i, 1 - j]]
        })?;
        assert_eq!(view.to_vec()?, [1, 2, 20, 10, 3, 4, 40, 30]);
        fails(view.split_at_mut(1, 5), ShapeMismatch, &["[2, 4]", "after 5"]);
        fails(view.split_at_mut(2, 0), ShapeMismatch, &["axis 2"]);
        Ok(())
    }

    fn an_inclusive_range_slices_as_it_iterates(space: &ExecutionSpace) -> Result<()> {
        let line = View::from_slice(space, [5], &[0_u32, 1, 2, 3, 4])?;
        assert_eq!(line.slice((1..=3).rev())?.to_vec()?, [3, 2, 1]);
        assert_eq!(line.slice((0..=4).step_by(2))?.to_vec()?, [0, 2, 4]);
        let mut exhausted = 2..=2;
        exhausted.next();
        assert_eq!(line.slice(exhausted)?.extents(), [0]);
        fails(line.slice((1..=5).rev()), ShapeMismatch, &["index 5"]);
        fails(line.slice((0..=usize::MAX).rev()), ShapeMismatch, &["is not within 0..5"]);
        Ok(())
    }

    fn arrays_become_an_axis_and_back(space: &ExecutionSpace) -> Result<()> {
        let mut points = View::<[u32; 3], 1>::from_slice(space, [2], &[[1, 2, 3], [4, 5, 6]])?;
        points.view_mut().into_components().into_slice((.., 1))?.fill(9)?;
        assert_eq!(points.to_vec()?, [[1, 9, 3], [4, 9, 6]]);
        assert_eq!(points.slice((0..2).rev())?.into_components().to_vec()?, [4, 9, 6, 1, 9, 3]);
        let flat = points.view().into_components().reshape([6])?;
        // These pairs are aligned to four bytes only.
        let pairs = flat.slice(1..5)?.reshape([2, 2])?.into_arrays::<2, 1>()?;
        assert_eq!(pairs.slice((0..2).rev())?.to_vec()?, [[4, 9], [9, 3]]);
        fails(flat.reshape([2, 3])?.into_arrays::<2, 1>(), ShapeMismatch, &["arrays of 2"]);
        fails(flat.reshape([2, 3])?.slice((.., ..2))?.into_arrays::<2, 1>(), InvalidArgument, &["[3, 1]"]);
        Ok(())
    }

    fn overlapping_strides_are_read_only(space: &ExecutionSpace) -> Result<()> {
        let mut line = View::from_slice(space, [4], &[1_u64, 2, 3, 4])?;
        assert_eq!(line.view().restride([3, 2], [1, 1])?.to_vec()?, [1, 2, 2, 3, 3, 4]);
        assert_eq!(total(space, &line.slice(2..)?.restride([100], [0])?)?, 300);
        fails(line.view_mut().restride([3, 2], [1, 1]), InvalidArgument, &["[1, 1]", "cannot be written"]);
        fails(line.view().restride([3, 2], [1, 2]), ShapeMismatch, &["beyond 4"]);
        fails(line.view().restride([2, 3], [isize::MAX, 1]), ShapeMismatch, &["beyond 4"]);
        fails(line.view().restride([2], [-1]), InvalidArgument, &["[-1]", "negative"]);
        fails(line.view_mut().restride([1], [isize::MIN]), InvalidArgument, &["negative"]);
        line.view_mut().restride([2], [3])?.fill(0)?;
        assert_eq!(line.to_vec()?, [0, 2, 3, 0]);
        Ok(())
    }

    #[expect(clippy::reversed_empty_ranges)]
    fn what_does_not_fit_is_an_error(space: &ExecutionSpace) -> Result<()> {
        let view = View::<u8, 2>::zeros(space, [4, 3])?;
        fails(view.slice((4, ..)), ShapeMismatch, &["index 4", "0..4", "axis 0"]);
        fails(view.slice((.., 1..4)), ShapeMismatch, &["1..4", "0..3", "axis 1"]);
        fails(view.slice((3..2, ..)), ShapeMismatch, &["3..2"]);
        fails(view.slice((..=usize::MAX, ..)), ShapeMismatch, &["axis 0"]);
        fails(view.slice(((1..9).step_by(3), ..)), ShapeMismatch, &["index 7"]);
        fails(view.view().reshape([5, 2]), ShapeMismatch, &["[4, 3]", "[5, 2]"]);
        fails(view.slice((.., 1..))?.reshape([8]), InvalidArgument, &["not contiguous"]);
        fails(view.view().permute([1, 1]), InvalidArgument, &["each axis"]);
        Ok(())
    }

    fn an_empty_slice_changes_nothing(space: &ExecutionSpace) -> Result<()> {
        let mut view: View<u64, 2> = tagged(space, [4, 3], 1)?;
        view.slice_mut((4..4, ..))?.fill(7)?;
        deep_copy(&mut view.slice_mut((4..4, ..))?, &View::<u64, 2>::zeros(space, [0, 3])?)?;
        view.copy_within((0..0, ..), (4..4, ..))?;
        assert_eq!(view.to_vec()?, tags([4, 3]));
        Ok(())
    }

    fn a_rust_slice_is_a_view_on_the_host(space: &ExecutionSpace) -> Result<()> {
        let (numbers, mut copy) = ([1_u64, 2, 3, 4], [0_u64; 4]);
        let outcome = total(space, &ViewRef::from(&numbers[..]));
        match space.is_gpu() {
            true => _ = fails(outcome, WrongSpace, &["the host", "deep_copy"]),
            false => assert_eq!(outcome?, 10),
        }
        let view = View::from_slice(space, [2, 2], &numbers)?;
        deep_copy(&mut ViewMut::from(&mut copy[..]).reshape([2, 2])?.permute([1, 0])?, &view)?;
        assert_eq!(copy, [1, 3, 2, 4]);
        Ok(())
    }
);

#[test]
fn the_components_of_a_repeating_view_cannot_overflow_its_length() -> Result<()> {
    let count = |len| {
        ViewRef::from(&[[1_u8; 4]][..]).restride([len], [0]).map(|wide| wide.into_components::<2>().len())
    };
    assert_eq!(count(1 << 60)?, 1 << 62);
    let payload = std::panic::catch_unwind(|| count(1 << 62)).unwrap_err();
    assert!(payload.downcast_ref::<String>().unwrap().contains("overflows"));
    Ok(())
}

#[test]
fn the_indices_of_a_view_cannot_overflow() -> Result<()> {
    let space = ExecutionSpace::open("serial")?;
    let mut last = View::<u8, 1>::zeros(&space, [4])?.with_origin([isize::MAX - 4]);
    fails(last.resize([5]), einkorn::ErrorKind::TooLarge, &["overflow"]);
    assert!(
        std::panic::catch_unwind(|| _ = ViewRef::from(&[0_u8; 4][..]).with_origin([isize::MAX - 3])).is_err()
    );
    Ok(())
}
