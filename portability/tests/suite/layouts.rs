//! Layouts, padding, origins, and the ways to make and remake a view.

use einkorn::ErrorKind::{
    InvalidArgument, OutOfMemory, Panic, Poisoned, ShapeMismatch, TooLarge, WrongSpace,
};
use einkorn::prelude::*;
use einkorn::{Extents, Layout, LayoutLeft, LayoutRight, LayoutStride, Native, Read, Result};

use crate::support::{STRATEGIES, assert_same, bounds_of, fails, indices, scaled, tag, tagged, tags};

/// One helper serves every layout.
fn corner(u: Read<'_, u64, 3>, [i, j, k]: [usize; 3]) -> u64 {
    u[[i, j, k]] ^ u.lane(1, [i, k])[0] ^ u.window([0, j, k], [1, 1, 1])[[0, 0, 0]]
}

fn kernels_agree<L: Layout>(space: &ExecutionSpace, multiple: usize) -> Result<()> {
    let extents = [34, 3, 37];
    let (u, mut v) = (tagged::<3, L>(space, extents, multiple)?, View::<u64, 3, L>::zeros(space, extents)?);
    space.parallel_for("corner", v.indices(), (&u, &mut v), |at, (u, v)| *v += corner(u, at))?;
    let expected = |[i, j, k]: [usize; 3]| tag([i, j, k]) ^ tag([i, 0, k]) ^ tag([0, j, k]);
    assert_same(&v.to_vec()?, &indices(extents).into_iter().map(expected).collect::<Vec<_>>(), L::default());
    Ok(())
}

fn scatters_inside<L: Layout>(space: &ExecutionSpace) -> Result<()> {
    for strategy in STRATEGIES {
        let mut grid = View::<u32, 2, L>::zeros(space, [4, 4])?;
        let mut inner = grid.view_mut().into_layout::<LayoutStride>()?.into_slice(((1..3).rev(), 1..3))?;
        add_to_each(space, &mut inner, strategy)?;
        assert_eq!(grid.to_vec()?, [0, 0, 0, 0, 0, 300, 400, 0, 0, 100, 200, 0, 0, 0, 0, 0], "{strategy:?}");
        // Without gaps, a view can have copies.
        let mut backwards = View::<u32, 2, L>::zeros(space, [2, 2])?;
        add_to_each(
            space,
            &mut backwards.view_mut().into_layout::<LayoutStride>()?.into_slice(((0..2).rev(), ..))?,
            strategy,
        )?;
        assert_eq!(backwards.to_vec()?, [300, 400, 100, 200], "{strategy:?}");
    }
    Ok(())
}

fn add_to_each(
    space: &ExecutionSpace,
    inner: &mut Span<u32, 2, LayoutStride>,
    strategy: einkorn::Strategy,
) -> Result<()> {
    space.parallel_for("add", 0..400, inner.scatter_add().using(strategy), |n, inner| {
        inner.add([n / 2 % 2, n % 2], n as u32 % 4 + 1)
    })
}

on_every_space!(
    fn each_layout_has_its_strides(space: &ExecutionSpace) -> Result<()> {
        let (plain, padded) = ([2, 3, 5], Extents::padded([2, 3, 5], 4));
        assert_eq!(View::<u8, 3>::zeros(space, plain)?.strides(), [15, 5, 1]);
        assert_eq!(View::<u8, 3>::zeros(space, padded)?.strides(), [24, 8, 1]);
        assert_eq!(View::<u8, 3, LayoutLeft>::zeros(space, padded)?.strides(), [1, 4, 12]);
        assert_eq!(
            View::<u8, 3, Native>::zeros(space, plain)?.strides(),
            if space.is_gpu() { [1, 2, 6] } else { [15, 5, 1] }
        );
        assert_eq!(
            View::<u8, 3, LayoutStride>::zeros(space, Extents::strided(plain, [3, 1, 7]))?.strides(),
            [3, 1, 7]
        );

        fails(
            View::<u8, 3>::zeros(space, Extents::strided(plain, [3, 1, 7])),
            InvalidArgument,
            &["last axis", "LayoutStride"],
        );
        fails(
            View::<u8, 3, LayoutStride>::zeros(space, Extents::strided(plain, [2, 1, 7])),
            InvalidArgument,
            &["one element"],
        );
        let backwards = Extents::strided(plain, [3, -1, 7]);
        fails(View::<u8, 3, LayoutStride>::zeros(space, backwards), InvalidArgument, &["negative"]);
        fails(View::<u8, 3>::zeros(space, Extents::padded(plain, 0)), InvalidArgument, &["zero"]);
        fails(View::<u8, 3>::zeros(space, Extents::padded(plain, usize::MAX)), TooLarge, &["overflows"]);
        Ok(())
    }

    fn results_do_not_depend_on_the_layout(space: &ExecutionSpace) -> Result<()> {
        kernels_agree::<LayoutRight>(space, 8)?;
        kernels_agree::<LayoutLeft>(space, 8)?;
        kernels_agree::<Native>(space, 1)?;
        kernels_agree::<LayoutStride>(space, 3)
    }

    fn a_stencil_finds_its_neighbours_at_any_strides(space: &ExecutionSpace) -> Result<()> {
        // Large enough on a GPU for a lane to take several rows, with some left over.
        let [n, m] = scaled(space, [4003, 4100], [23, 40], [23, 40]);
        let u = space.parallel_init(
            "tags",
            [0..n, 0..m],
            View::<u64, 2>::uninit(space, [n, m])?,
            (),
            |at: [usize; 2], ()| tag(at),
        )?;
        let turned = u.slice(((0..n).rev(), ..))?.permute([1, 0])?.with_origin([-1, -1]);
        let mut v = View::<u64, 2>::zeros(space, [m - 2, n - 2])?.with_origin([0, 0]);
        space.parallel_for("stencil", Signed(v.indices()), (&mut v, turned), |[i, j], (v, u)| {
            *v = u[[i - 1, j]] + 3 * u[[i + 1, j]] + 5 * u[[i, j - 1]] + 7 * u[[i + 1, j + 1]];
        })?;
        let at = |i: usize, j: usize| tag([n - 1 - j, i]);
        let expected = |k: usize| {
            let (i, j) = (k / (n - 2) + 1, k % (n - 2) + 1);
            at(i - 1, j) + 3 * at(i + 1, j) + 5 * at(i, j - 1) + 7 * at(i + 1, j + 1)
        };
        assert_same(&v.to_vec()?, &(0..v.len()).map(expected).collect::<Vec<_>>(), ());
        Ok(())
    }

    fn a_scatter_into_a_slice_leaves_the_border(space: &ExecutionSpace) -> Result<()> {
        scatters_inside::<LayoutRight>(space)?;
        scatters_inside::<LayoutLeft>(space)
    }

    fn a_window_is_checked_as_a_whole(space: &ExecutionSpace) -> Result<()> {
        let line = View::from_slice(space, [5], &[1_u64, 2, 3, 4, 5])?;
        let sum = |corner: usize, len: usize| {
            space.parallel_reduce("window", 0..1, &line, Sum, move |_, line| {
                line.window(corner, len).iter().sum::<u64>()
            })
        };
        assert_eq!((sum(1, 3)?, sum(2, 3)?, sum(5, 0)?), (9, 12, 0));
        let error = fails(sum(3, 3), Panic, &["layouts.rs"]);
        assert_eq!(bounds_of(error.kernel_panic().unwrap()), Some((5, 5)));
        fails(sum(usize::MAX, 3), Panic, &[]);
        fails(sum(2, usize::MAX), Panic, &[]);
        Ok(())
    }

    fn indices_may_start_below_zero(space: &ExecutionSpace) -> Result<()> {
        let mut u = View::<isize, 2, LayoutLeft>::zeros(space, [4, 3])?.with_origin([-2, 10]);
        assert_eq!((u.origin(), u.indices()), ([-2, 10], [-2..2, 10..13]));
        let mut write = |range: [std::ops::Range<isize>; 2]| {
            space.parallel_for("write", Signed(range), &mut u, |[i, j], u| *u = 100 * i + j)
        };
        write([-2..2, 10..13])?;
        fails(write([-3..2, 10..13]), ShapeMismatch, &["[-3, 10]", "[-2, 10]"]);
        fails(write([0..3, 10..13]), ShapeMismatch, &["[3, 13]"]);
        assert_eq!(u.slice((-2..0, 11))?.to_vec()?, [-189, -89]);
        fails(u.slice((-3, ..)), ShapeMismatch, &["index -3", "-2..2"]);

        let difference = |range| {
            space.parallel_reduce("read", Signed(range), &u, Sum, |i, u| u[[i, 12]] - u.lane(0, 10)[i - 1])
        };
        assert_eq!(difference(-1..2)?, 306);
        fails(difference(-2..2), Panic, &["index -3 is out of bounds for the indices -2..2"]);

        space.parallel_for("lanes", Signed(10..12), u.lanes_mut(0), |j, mut column| column[-2] = j)?;
        space.parallel_for("scatter", 0..3, u.scatter_add(), |_, u| u.add([-2, 10], 1))?;
        u.resize([2, 4])?;
        assert_eq!((u.origin(), u.to_vec()?), ([-2, 10], vec![13, 11, -188, 0, -90, -89, -88, 0]));
        Ok(())
    }

    fn resizing_keeps_the_contents_and_reallocating_does_not(space: &ExecutionSpace) -> Result<()> {
        let mut view = tagged::<2, LayoutLeft>(space, [3, 5], 4)?.labelled("u");
        view.resize([6, 2])?;
        let kept = |[i, j]: [usize; 2]| if i < 3 { tag([i, j]) } else { 0 };
        let expected: Vec<_> = indices([6, 2]).into_iter().map(kept).collect();
        assert_eq!((view.label(), view.strides(), view.to_vec()?), ("u", [1, 8], expected.clone()));
        fails(view.resize([1 << 40, 1 << 10]), OutOfMemory, &[]);
        fails(view.realloc([usize::MAX, 2]), TooLarge, &[]);
        assert_eq!(view.to_vec()?, expected);
        view.realloc([6, 2])?;
        assert_eq!(view.to_vec()?, [0; 12]);
        view.resize([0, 2])?;
        view.realloc([1, 3])?;
        assert_eq!((view.label(), view.to_vec()?), ("u", vec![0; 3]));
        Ok(())
    }

    fn a_view_is_initialised_by_a_kernel_or_never_seen(space: &ExecutionSpace) -> Result<()> {
        let make = |range, limit| {
            let memory = View::<u64, 2, LayoutLeft>::uninit(space, [3, 70])?;
            space.parallel_init("make", range, memory, (), move |at: [usize; 2], ()| {
                assert!(at[1] < limit);
                tag(at)
            })
        };
        assert_eq!(make([0..3, 0..70], 70)?.to_vec()?, tags([3, 70]));
        fails(make([0..3, 0..69], 70), ShapeMismatch, &["[3, 69]", "not all"]);
        fails(make([1..4, 0..70], 70), ShapeMismatch, &["[4, 70]"]);
        match make([0..3, 0..70], 60) {
            Ok(view) => {
                _ = (fails(view.to_vec(), Panic, &["make"]), fails(view.to_vec(), Poisoned, &["make"]))
            }
            failed => _ = fails(failed, Panic, &["make"]),
        }
        assert_eq!(View::<char, 1>::uninit(space, [2])?.fill('x')?.to_vec()?, ['x'; 2]);
        Ok(())
    }

    fn errors_name_a_view_by_its_label(space: &ExecutionSpace) -> Result<()> {
        let foreign = View::<u64, 1>::zeros(&ExecutionSpace::open("emulator")?, [1])?.labelled("a \"b\"");
        fails(space.parallel_for("read", 0..1, &foreign, |_, _| ()), WrongSpace, &[r#""a \"b\"""#]);
        Ok(())
    }
);
