//! Copies and fills between spaces, layouts and strides.

use bytemuck::Pod;
use einkorn::ErrorKind::{Panic, Poisoned, ShapeMismatch};
use einkorn::prelude::*;
use einkorn::{Extents, Layout, LayoutLeft, LayoutRight, LayoutStride, Result};
use ndarray::{Array2, s};

use crate::support::{assert_same, fails, scaled, tagged, tags};

/// A view in each kind of memory that `space` can copy with.
fn in_each_memory<L: Layout>(space: &ExecutionSpace, shape: Extents<2>) -> Result<[View<u64, 2, L>; 4]> {
    let (host, other_device) = (ExecutionSpace::open("threads:2")?, ExecutionSpace::open(space.name())?);
    Ok([
        NewView::zeros(space, shape)?,
        NewView::pinned(space, shape)?,
        NewView::zeros(&host, shape)?,
        NewView::zeros(&other_device, shape)?,
    ])
}

fn between_memories<L: Layout, K: Layout>(space: &ExecutionSpace, paddings: [usize; 2]) -> Result<()> {
    let [from, to] = paddings.map(|multiple| Extents::padded([5, 7], multiple));
    let mut targets = in_each_memory::<K>(space, to)?;
    for mut source in in_each_memory::<L>(space, from)? {
        source.copy_from_slice(&tags([5, 7]))?;
        for target in &mut targets {
            target.fill(3)?;
            deep_copy(target, &source)?;
            assert_same(&target.to_vec()?, &tags([5, 7]), (&source, &target));
        }
    }
    Ok(())
}

/// Transposes, and fills a box, in shapes that give each kind of tile.
fn of_type<T: Pod + Send + Sync + PartialEq + std::fmt::Debug>(space: &ExecutionSpace) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(size_of::<T>() as u64);
    let large = scaled(space, [517, 1031], [131, 150], [70, 67]);
    for extents @ [rows, columns] in [large, [3, 2100 / size_of::<T>() + 2], [2100 / size_of::<T>() + 2, 3]] {
        let mut elements = vec![T::zeroed(); rows * columns];
        random.fill(bytemuck::cast_slice_mut(&mut elements));
        let (value, right) = (elements[0], View::from_slice(space, extents, &elements)?);
        let mut left = View::<T, 2, LayoutLeft>::uninit(space, extents)?.copy_from(&right)?;
        let mut array = Array2::from_shape_vec(extents, elements).unwrap();
        left.slice_mut((1.., ..columns - 1))?.slice_mut((.., 1..))?.fill(value)?;
        array.slice_mut(s![1.., 1..columns - 1]).fill(value);
        let in_memory = left.view().reshape([rows * columns])?.to_vec()?;
        assert_same(&in_memory, &array.t().iter().copied().collect::<Vec<_>>(), extents);
    }
    Ok(())
}

on_every_space!(
    fn a_copy_changes_the_layout(space: &ExecutionSpace) -> Result<()> {
        let right = View::from_slice(space, [2, 3], &[1, 2, 3, 4, 5, 6])?;
        let mut left = View::<i32, 2, LayoutLeft>::zeros(space, [2, 3])?;
        deep_copy(&mut left, &right)?;
        assert_eq!(left.view().reshape([6])?.to_vec()?, [1, 4, 2, 5, 3, 6]);
        assert_eq!(left.to_vec()?, [1, 2, 3, 4, 5, 6]);
        Ok(())
    }

    fn a_mismatch_leaves_the_target_untouched(space: &ExecutionSpace) -> Result<()> {
        let mut three = View::from_slice(space, [3], &[7, 8, 9])?.labelled("three");
        fails(
            deep_copy(&mut three, &View::zeros(space, [4])? as &View<i32, 1>),
            ShapeMismatch,
            &["[4]", "\"three\" [3]"],
        );
        fails(three.copy_within(0..2, 0..3), ShapeMismatch, &["[2]", "[3]"]);
        fails(three.copy_within(0..2, 2..4), ShapeMismatch, &["2..4"]);
        assert_eq!(three.to_vec()?, [7, 8, 9]);
        Ok(())
    }

    fn any_memory_copies_to_any_other(space: &ExecutionSpace) -> Result<()> {
        between_memories::<LayoutRight, LayoutRight>(space, [1, 1])?;
        between_memories::<LayoutRight, LayoutRight>(space, [4, 3])?;
        between_memories::<LayoutRight, LayoutLeft>(space, [1, 4])?;
        between_memories::<LayoutRight, LayoutLeft>(space, [4, 1])
    }

    fn elements_of_any_size_are_transposed_and_filled(space: &ExecutionSpace) -> Result<()> {
        of_type::<u8>(space)?;
        of_type::<u16>(space)?;
        of_type::<u32>(space)?;
        of_type::<u64>(space)?;
        of_type::<[u64; 2]>(space)?;
        of_type::<[u8; 3]>(space)?;
        of_type::<[u64; 17]>(space)
    }

    fn every_order_of_eight_axes_is_copied(space: &ExecutionSpace) -> Result<()> {
        let (mut random, extents) = (fastrand::Rng::with_seed(8), [2, 3, 2, 1, 2, 2, 3, 2]);
        let source: View<u64, 8> = tagged(space, extents, 1)?;
        let array = ndarray::ArrayD::from_shape_vec(&extents[..], tags(extents)).unwrap();
        for _ in 0..3 {
            let mut axes = [0, 1, 2, 3, 4, 5, 6, 7];
            random.shuffle(&mut axes);
            let expected: Vec<_> = array.view().permuted_axes(&axes[..]).iter().copied().collect();
            assert_same(&source.view().permute(axes)?.to_vec()?, &expected, axes);
        }
        Ok(())
    }

    fn copies_within_a_view_may_overlap(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(6);
        let mut view: View<u64, 2> = tagged(space, [9, 14], 1)?;
        let mut array = Array2::from_shape_vec([9, 14], tags([9, 14])).unwrap();
        for round in 0..30 {
            let (rows, columns, step) = (random.usize(1..8), random.usize(1..7), random.usize(1..3));
            let [(a, b), (c, d)] = [(); 2].map(|()| {
                let (row, column) = (random.usize(..=9 - rows), random.usize(..=14 - columns * step));
                (row..row + rows, column..column + columns * step)
            });
            view.copy_within(
                (a.clone().rev(), b.clone().step_by(step)),
                (c.clone(), d.clone().step_by(step)),
            )?;
            let source = array.slice(s![a;-1, b;step]).to_owned();
            array.slice_mut(s![c, d;step]).assign(&source);
            assert_same(&view.to_vec()?, array.as_slice().unwrap(), round);
        }
        Ok(())
    }

    fn only_a_whole_copy_heals_a_view_and_a_spoilt_one_is_not_copied(space: &ExecutionSpace) -> Result<()> {
        let (mut spoilt, mut sound) = (
            View::<u64, 2>::zeros(space, [2, 2])?.labelled("rho"),
            tagged::<2, LayoutLeft>(space, [2, 2], 1)?,
        );
        let mut behind = View::<u64, 2>::zeros(space, [2, 2])?;
        let launched = space.parallel_for("fail", [0..2, 0..2], &mut spoilt, |[i, _], _| assert!(i == 0));
        fails(
            launched.and_then(|()| deep_copy(&mut behind, &spoilt)).and_then(|()| space.fence()),
            Panic,
            &["fail"],
        );
        assert_eq!(behind.to_vec().is_err(), space.is_gpu(), "a GPU queued the copy behind the panic");
        fails(deep_copy(&mut sound, &spoilt), Poisoned, &["\"rho\"", "fail"]);
        fails(spoilt.slice_mut((0, ..))?.fill(1), Poisoned, &["all of it"]);
        fails(spoilt.resize([3, 3]), Poisoned, &[]);
        deep_copy(&mut spoilt.slice_mut((.., ..))?, &sound)?;
        assert_eq!(spoilt.to_vec()?, tags([2, 2]));
        Ok(())
    }

    fn huge_offsets_do_not_wrap(space: &ExecutionSpace) -> Result<()> {
        // Each run takes 4 GiB, so they take turns. Padding gives a CPU the same offsets with fewer elements.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = TURN.lock();
        let (rows, last) = (scaled(space, 4096, 3, 3), 32767);
        let shape = Extents::padded([rows, 33, last + 1], 4096);
        let mut view = View::<u8, 3, LayoutLeft>::zeros(space, shape)?;
        view.slice_mut((0, 32, last))?.fill(99)?;
        let plane = View::<u8, 2, LayoutStride>::uninit(space, [rows, last + 1])?
            .copy_from(&view.slice((.., 32, ..))?)?;
        assert_eq!(plane.slice((0, last))?.value()?, 99);
        assert_eq!(
            space.parallel_reduce("sum", plane.indices(), &plane, Sum, |at, plane| u64::from(plane[at]))?,
            99
        );
        Ok(())
    }
);
