//! Code that is generic over its precision, its layout, its type of index, its arguments or its policy.

use std::ops::Range;

use einkorn::policies::{Bounded, Fused, Tiled};
use einkorn::prelude::*;
use einkorn::{
    ArgFor, ErrorKind, ExactSum, Int, Item, Layout, LayoutLeft, Mapping, MinLoc, Plain, Point, Ranges, Real,
    Result, algorithms,
};
use num_complex::Complex;

fn everything<T: Real>(space: &ExecutionSpace) -> Result<()> {
    let numbers = |all: &[f64]| Vec::from_iter(all.iter().map(|&x| T::of(x)));
    let mut x = View::from_slice(space, [4], &numbers(&[3.0, -4.0, 0.5, 2.0]))?;
    let found = space
        .parallel_reduce("all", 0..4, &x, (Sum, Prod, Min, Max), |i, x| (x[i], x[i], x[i], x[i].abs()))?;
    assert_eq!(<[T; 4]>::from(found)[..], numbers(&[1.5, -12.0, -4.0, 4.0]));
    assert_eq!(space.parallel_reduce("where", 0..4, &x, MinLoc, |i, x| (x[i], i))?, (T::of(-4.0), 1));
    assert_eq!(space.parallel_reduce("exact", 0..4, &x, ExactSum, |i, x| x[i])?, T::of(1.5));
    assert_eq!(space.parallel_reduce("pair", 0..4, &x, Max, |i, x| [x[i], -x[i]])?[..], numbers(&[3.0, 4.0]));

    let zeros = || View::<T, 1>::zeros(space, [2]);
    let (mut added, mut most, mut scattered, mut least, mut set) =
        (zeros()?, zeros()?, zeros()?, zeros()?, zeros()?);
    let args =
        (&x, added.atomic(), most.atomic(), scattered.scatter_add(), least.scatter(Min), set.relaxed());
    space.parallel_for("update", 0..4, args, |i, (x, added, most, scattered, least, set)| {
        added.at(i % 2).add(x[i]);
        most.at(i % 2).fetch_max(x[i]);
        scattered.add(i / 2, x[i]);
        least.add(i / 2, x[i]);
        set.set(0, T::one());
    })?;
    let expected = [[3.5, -2.0], [3.0, 2.0], [-1.0, 2.5], [-4.0, 0.0], [1.0, 0.0]];
    for (view, expected) in [added, most, scattered, least, set].iter().zip(expected) {
        assert_eq!(view.to_vec()?, numbers(&expected));
    }
    algorithms::sort(space, &mut x)?;
    assert_eq!(x.to_vec()?, numbers(&[-4.0, 0.5, 2.0, 3.0]));
    Ok(())
}

fn zeros_in<L: Layout>(space: &ExecutionSpace) -> Result<View<f64, 2, L>> {
    NewView::zeros(space, [3, 4])
}

/// Adds to each element but the first of a row the one before it in `x`.
fn add_left<L: Mapping>(space: &ExecutionSpace, y: &mut Span<f64, 2, L>, x: &Span<f64, 2, L>) -> Result<()> {
    let [rows, columns] = y.indices();
    let range = Ranges([rows, columns.start.offset(1)..columns.end]);
    space.parallel_for("add", range.fused(), (y, x), |[i, j], (y, x)| *y += x[[i, j.offset(-1)]])
}

/// How often a policy visits each element of a view.
fn visits_of(space: &ExecutionSpace, policy: impl Policy<Index = [usize; 2]>) -> Result<Vec<u32>> {
    let mut visits = View::<u32, 2>::zeros(space, [5, 7])?;
    space.parallel_for("visit", policy, &mut visits, |_, visits| *visits += 1)?;
    visits.to_vec()
}

/// A framework's own pattern, which counts its launches.
struct Runner<P> {
    policy: P,
    launches: usize,
}

impl<I: Point, P: Policy<Index = I>> Runner<P> {
    fn par_for<A, F>(&mut self, space: &ExecutionSpace, args: A, body: F) -> Result<()>
    where
        A: ArgFor<I>,
        F: Fn(I, Item<'_, A>) + Plain + 'static,
    {
        self.launches += 1;
        space.parallel_for("par_for", self.policy.clone(), args, body)
    }
}

on_every_space!(
    fn real_is_bound_enough_for_every_pattern(space: &ExecutionSpace) -> Result<()> {
        everything::<f32>(space)?;
        everything::<f64>(space)
    }

    fn one_function_serves_views_with_and_without_an_origin(space: &ExecutionSpace) -> Result<()> {
        let values = Vec::from_iter((0..12).map(f64::from));
        let expected = Vec::from_iter((0..12).map(|k| if k % 4 == 0 { 0.0 } else { f64::from(k - 1) }));
        let (x, mut y) = (View::<f64, 2, LayoutLeft>::from_slice(space, [3, 4], &values)?, zeros_in(space)?);
        add_left(space, &mut y, &x)?;
        assert_eq!(y.to_vec()?, expected);
        let (x, mut y) = (x.with_origin([-7, -2]), zeros_in(space)?.with_origin([-7, -2]));
        add_left(space, &mut y, &x)?;
        assert_eq!(y.to_vec()?, expected);
        Ok(())
    }

    fn a_range_may_be_inclusive_reversed_or_mixed(space: &ExecutionSpace) -> Result<()> {
        let visits = |policy| visits_of(space, policy);
        let expected = |rows: &[usize], columns: &[usize]| {
            Vec::from_iter((0..35).map(|k| u32::from(rows.contains(&(k / 7)) && columns.contains(&(k % 7)))))
        };
        assert_eq!(visits([1..=4, 6..=6])?, expected(&[1, 2, 3, 4], &[6]));
        let mut exhausted = 2..=2;
        exhausted.next();
        assert_eq!(visits([0..=4, exhausted])?, [0; 35]);
        assert_eq!(visits_of(space, (0..2, (1..7).step_by(2)))?, expected(&[0, 1], &[1, 3, 5]));
        assert_eq!(
            visits_of(space, ((2..5).rev(), (0..7).step_by(3).rev()).tiles([2, 2]))?,
            expected(&[2, 3, 4], &[0, 3, 6])
        );
        assert_eq!(visits_of(space, ((1..=2).rev(), (0..=6).step_by(3)))?, expected(&[1, 2], &[0, 3, 6]));
        let quarters = (0..=usize::MAX).step_by(1 << 62);
        assert_eq!(space.parallel_reduce("quarters", quarters, (), Sum, |i, ()| i >> 62)?, 1 + 2 + 3);
        // The greatest index comes first.
        assert_eq!(visits_of(space, ((0..6).rev(), 0..=0)).unwrap_err().kind(), ErrorKind::ShapeMismatch);
        let mut x = View::<u8, 1>::zeros(space, [4])?;
        let beyond = space.parallel_for("chunks", (0..3).rev(), x.chunks_mut(2), |_, _| ());
        assert_eq!(beyond.unwrap_err().kind(), ErrorKind::ShapeMismatch);
        let signed = Signed((-2..=1, (-3..0).rev()));
        assert_eq!(space.parallel_reduce("signed", signed, (), Sum, |[i, j], ()| 10 * i + j)?, -84);
        Ok(())
    }

    fn a_scan_over_a_reversed_range_accumulates_from_the_end(space: &ExecutionSpace) -> Result<()> {
        let n = 5000;
        let mut sums = View::<usize, 1>::zeros(space, [n])?;
        space.parallel_scan(
            "suffixes",
            (0..n).rev(),
            &mut sums,
            Sum,
            0,
            |i, _| i,
            |_, sum, own| *own = sum.inclusive,
        )?;
        assert_eq!(sums.to_vec()?, Vec::from_iter((0..n).map(|i| (n - i) * (n - 1 + i) / 2)));
        Ok(())
    }

    fn relaxed_takes_arrays_and_complex_numbers(space: &ExecutionSpace) -> Result<()> {
        let mut u = View::from_slice(
            space,
            [4],
            &[[[1.0_f32, 2.0], [3.0, 4.0]], [[0.0; 2]; 2], [[5.0, 6.0], [7.0, 8.0]], [[0.0; 2]; 2]],
        )?;
        let mut z =
            View::from_slice(space, [4], &[1.0, 0.0, 2.0, 0.0].map(|re| Complex::new(re, 10.0 * re)))?;
        space.parallel_for("red", (1..4).step_by(2), (u.relaxed(), z.relaxed()), |i, (u, z)| {
            let [a, b] = u.get(i - 1);
            u.set(i, [b, a]);
            z.set(i, z.get(i - 1).conj());
        })?;
        assert_eq!(
            u.slice((1..4).step_by(2))?.to_vec()?,
            [[[3.0, 4.0], [1.0, 2.0]], [[7.0, 8.0], [5.0, 6.0]]]
        );
        assert_eq!(
            z.to_vec()?,
            [(1.0, 10.0), (1.0, -10.0), (2.0, 20.0), (2.0, -20.0)].map(|(re, im)| Complex::new(re, im))
        );
        Ok(())
    }

    fn a_pattern_of_the_user_takes_any_arguments_and_keeps_a_policy(space: &ExecutionSpace) -> Result<()> {
        let policy: Bounded<Tiled<Fused<[Range<usize>; 2]>>, 128> =
            [1..3, 0..2].fused().tiles([2, 2]).block_size::<128>();
        let mut runner = Runner { policy, launches: 0 };
        let (mut u, mut sum) = (View::<usize, 2>::zeros(space, [3, 2])?, View::<usize, 0>::zeros(space, [])?);
        runner.par_for(space, &mut u, |[i, j], u| *u = 10 * i + j)?;
        runner.par_for(space, (&u, sum.atomic()), |at, (u, sum)| sum.at([]).add(u[at]))?;
        assert_eq!((u.to_vec()?, sum.value()?, runner.launches), (vec![0, 0, 10, 11, 20, 21], 62, 2));
        Ok(())
    }
);
