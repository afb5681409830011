//! Elements with padding or type parameters, indices of 32 bits, and the components of a view.

use std::ops::Add;

use einkorn::prelude::*;
use einkorn::{ErrorKind, LayoutLeft, Real, Result, Scratch, ViewRef, algorithms};
use num_traits::Zero;

use crate::support::{assert_same, bounds_of, fails, indices, panic_of, tag, tagged};

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable)]
#[repr(C)]
struct Padded {
    id: u8,
    x: [f64; 3],
    flags: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Material {
    Vacuum,
    Ideal { gamma: f32 },
    Stiff { gamma: f32, p0: f64 },
}

type Mixed = (u8, Option<Material>, Padded);

fn mixed(k: usize) -> Mixed {
    let materials = [
        None,
        Some(Material::Vacuum),
        Some(Material::Ideal { gamma: k as f32 }),
        Some(Material::Stiff { gamma: 2.0, p0: k as f64 }),
    ];
    (k as u8, materials[k % 4], Padded { id: 3, x: [k as f64; 3], flags: (k * 37 % 101) as u16 })
}

/// A number and its derivatives. With `f32` and no derivatives, its padding is an odd three bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Dual<T, const K: usize> {
    value: T,
    slopes: [T; K],
    is_exact: bool,
}

impl<T: Real, const K: usize> Add for Dual<T, K> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let slopes = std::array::from_fn(|k| self.slopes[k] + other.slopes[k]);
        Self { value: self.value + other.value, slopes, is_exact: self.is_exact && other.is_exact }
    }
}

impl<T: Real, const K: usize> Zero for Dual<T, K> {
    fn zero() -> Self {
        Self { value: T::zero(), slopes: [T::zero(); K], is_exact: true }
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

/// The first of the elements with the most flags.
#[derive(Clone, Copy)]
struct Flagged;

impl Reducer<Option<Mixed>> for Flagged {
    fn identity(&self) -> Option<Mixed> {
        None
    }

    fn join(&self, a: Option<Mixed>, b: Option<Mixed>) -> Option<Mixed> {
        let rank = |each: Option<Mixed>| each.map(|(_, _, padded)| (padded.flags, -padded.x[0]));
        if rank(b) > rank(a) { b } else { a }
    }
}

fn sums<T: Real, const K: usize>(space: &ExecutionSpace) -> Result<()> {
    let terms = Vec::from_iter((0..700).map(|k| Dual {
        value: T::of(f64::from(k)),
        slopes: [T::one(); K],
        is_exact: k != 500,
    }));
    let prefixes =
        Vec::from_iter((1..=700).map(|len| terms[..len].iter().fold(Dual::zero(), |sum, &term| sum + term)));
    let (x, mut y) =
        (View::from_slice(space, [700], &terms)?, View::uninit(space, [700])?.fill(Dual::zero())?);
    assert_eq!(space.parallel_reduce("sum", 0..700, &x, Sum, |i, x| x[i])?, prefixes[699]);
    space.parallel_scan(
        "scan",
        0..700,
        (&x, &mut y),
        Sum,
        Dual::zero(),
        |i, (x, _)| x[i],
        |_, sum, (_, y)| *y = sum.inclusive,
    )?;
    assert_same(&y.to_vec()?, &prefixes, K);
    let in_teams = space.team_reduce("teams", Teams::new(0..7), &x, Sum, |team, i, x, ()| {
        let sum = team.reduce(0..100, (), Sum, |j, ()| x[100 * i + j]);
        team.single((), |()| sum)
    })?;
    assert_eq!(in_teams, prefixes[699]);
    Ok(())
}

on_every_space!(
    fn tuples_options_and_enums_are_stored_copied_and_sorted(space: &ExecutionSpace) -> Result<()> {
        let mut all = Vec::from_iter((0..300).map(mixed));
        let mut x = View::<_, 1>::uninit(space, [300])?.fill(mixed(7))?;
        assert_same(&x.to_vec()?, &[mixed(7); 300], "fill");
        space.parallel_for("make", 0..300, &mut x, |i, x| *x = mixed(i))?;
        let columns =
            View::<_, 2, LayoutLeft>::uninit(space, [20, 15])?.copy_from(&*x.view().reshape([20, 15])?)?;
        assert_same(&columns.to_vec()?, &all, "copy");

        let best = space.parallel_reduce("best", 0..300, &x, Flagged, |i, x| Some(x[i]))?;
        assert_eq!(best, all.iter().copied().find(|each| each.2.flags == 100));
        algorithms::sort_by(space, &mut x, |a, b| a.2.flags.cmp(&b.2.flags))?;
        all.sort_by_key(|each| each.2.flags);
        let kept =
            algorithms::partition(space, &mut x, |each| matches!(each.1, Some(Material::Stiff { .. })))?;
        all.sort_by_key(|each| !matches!(each.1, Some(Material::Stiff { .. })));
        assert_eq!(kept, 75);
        assert_same(&x.to_vec()?, &all, "sorted");
        Ok(())
    }

    fn generic_elements_are_reduced_and_scanned(space: &ExecutionSpace) -> Result<()> {
        sums::<f64, 3>(space).and(sums::<f32, 0>(space))
    }

    fn scratch_holds_padded_elements(space: &ExecutionSpace) -> Result<()> {
        let (teams, mut out) = (
            Teams::new(0..1).scratch(Scratch::<Padded, 1>::new([40])),
            View::<Padded, 1>::zeros(space, [40])?,
        );
        space.team_for("reverse", teams, out.chunks_mut(40), |team, _, mut out, mut scratch| {
            team.for_each(0..40, &mut scratch, |i, own| *own = mixed(i).2);
            team.for_each(0..40, &mut out, |i, own| *own = scratch[39 - i]);
        })?;
        assert_same(&out.to_vec()?, &Vec::from_iter((0..40).rev().map(|k| mixed(k).2)), "scratch");
        Ok(())
    }

    fn numbers_of_32_bits_are_indices(space: &ExecutionSpace) -> Result<()> {
        let (u, ghosted) = (
            tagged::<2, LayoutLeft>(space, [3, 4], 1)?,
            View::from_slice(space, [3], &[5_u64, 6, 7])?.with_origin([-1]),
        );
        let (wide, signed) = (
            View::from_slice(space, [2], &[[2_u32, 3], [0, 1]])?,
            View::from_slice(space, [2], &[-1_i32, 1])?,
        );
        let (mut found, mut counts, mut sums) = (
            View::<[u64; 2], 1>::zeros(space, [2])?,
            View::<u32, 2>::zeros(space, [3, 4])?,
            View::<u32, 1>::zeros(space, [4])?,
        );
        let args = (&u, &ghosted, &wide, &signed, &mut found, counts.atomic(), sums.scatter_add());
        space.parallel_for("narrow", 0..2, args, |i, (u, ghosted, wide, signed, found, counts, sums)| {
            *found = [u[wide[i]], ghosted[signed[i]]];
            counts.at(wide[i]).inc();
            sums.add(signed[i] + 2, 1);
        })?;
        assert_eq!(found.to_vec()?, [[tag([2, 3]), 5], [tag([0, 1]), 7]]);
        assert_eq!(
            (counts.to_vec()?, sums.to_vec()?),
            (vec![0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1], vec![0, 1, 0, 1])
        );

        let negative = space
            .parallel_reduce("negative", 0..1, (&sums, &signed), Sum, |i, (sums, signed)| sums[signed[i]]);
        assert_eq!(bounds_of(&panic_of(space, negative)).map(|bounds| bounds.0), Some(usize::MAX));
        Ok(())
    }

    fn components_along_any_axis_are_read_and_written_together(space: &ExecutionSpace) -> Result<()> {
        for axis in 0..3 {
            let mut u = tagged::<3, einkorn::LayoutRight>(space, [3; 3], 1)?;
            let [a, b, c] = u.components_mut(axis)?;
            space
                .parallel_for("mix", [0..3, 0..3], (a, &b, c), |at, (a, b, c)| (*a, *c) = (b[at] + 1, *a))?;
            let with = |mut at: [usize; 3], component| {
                at[axis] = component;
                tag(at)
            };
            let expected =
                indices([3; 3]).into_iter().map(|at| [with(at, 1) + 1, with(at, 1), with(at, 0)][at[axis]]);
            assert_same(&u.to_vec()?, &Vec::from_iter(expected), axis);
            fails(u.components_mut::<2, 2>(axis), ErrorKind::ShapeMismatch, &["2 components along axis"]);
        }
        Ok(())
    }

    fn an_element_is_located_in_any_rank_layout_and_origin(space: &ExecutionSpace) -> Result<()> {
        let u = tagged::<3, LayoutLeft>(space, [4, 5, 6], 8)?.with_origin([-1, 0, 10]);
        let wanted = [tag([3, 0, 0]), tag([2, 4, 5])];
        assert_eq!(algorithms::locate(u.space(), &u, move |x| wanted.contains(x))?, Some([1, 4, 15]));
        assert_eq!(algorithms::locate(space, &u, |&x| x == 0)?, None);
        assert_eq!(
            (u.slice((0, .., ..))?.space().name(), ViewRef::from(&[1][..]).space().name()),
            (space.name(), "serial")
        );
        Ok(())
    }

    fn a_team_takes_steps_and_runs_backwards(space: &ExecutionSpace) -> Result<()> {
        let mut u = View::<usize, 3>::zeros(space, [2, 9, 70])?;
        let total = space.team_reduce(
            "steps",
            Teams::new(0..2).vector_length(4),
            u.blocks_mut::<2>(),
            Sum,
            |team, b, mut u, ()| {
                team.for_each((b..=7, (1..70).step_by(3)), &mut u, |[j, i], u| *u += 100 * j + i);
                let mut row = u.slice_mut((8, ..));
                team.scan(
                    (0..70).step_by(2).rev(),
                    &mut row,
                    Sum,
                    0,
                    |_, _| 1,
                    |_, count, u| *u = count.inclusive,
                );
                team.vectors().reduce((0..5).rev(), (), Sum, |vector, j, ()| {
                    vector.reduce((j..40).step_by(7), (), Sum, |i, ()| i)
                })
            },
        )?;
        let cell = |[b, j, i]: [usize; 3]| match j {
            8 if i % 2 == 0 => 35 - i / 2,
            ..8 if j >= b && i % 3 == 1 => 100 * j + i,
            _ => 0,
        };
        assert_same(&u.to_vec()?, &Vec::from_iter(indices([2, 9, 70]).into_iter().map(cell)), "steps");
        assert_eq!(total, 2 * (0..5).flat_map(|j| (j..40).step_by(7)).sum::<usize>());

        let beyond = space.team_for("beyond", Teams::new(0..2), u.blocks_mut::<2>(), |team, _, mut u, ()| {
            team.for_each((0..9, (0..73).step_by(8).rev()), &mut u, |_, u| *u = 1);
        });
        assert_eq!(bounds_of(&panic_of(space, beyond)).map(|bounds| bounds.0), Some(72));
        Ok(())
    }
);
