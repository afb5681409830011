//! What applications do with views, in safe code and without extra copies. Each function is meant to be borrowed.

use einkorn::prelude::*;
use einkorn::{Item, Result, UniqueIndices, ViewRef, WithOrigin};

use crate::support::{assert_same, indices, tag, tagged};

/// Fills `ghosts` layers around the cells `[0..n, 0..m]`: periodic along the first axis, reflecting along the second.
fn fill_ghosts(u: &mut Span<u64, 2, WithOrigin>, [n, m]: [isize; 2], ghosts: isize) -> Result<()> {
    u.copy_within((n - ghosts..n, ..), (-ghosts..0, ..))?;
    u.copy_within((0..ghosts, ..), (n..n + ghosts, ..))?;
    u.copy_within((.., (0..ghosts).rev()), (.., -ghosts..0))?;
    u.copy_within((.., (m - ghosts..m).rev()), (.., m..m + ghosts))
}

/// One red-black Gauss–Seidel sweep of Laplace's equation. Cells of one colour read only the other.
fn sweep(space: &ExecutionSpace, u: &mut Span<f64, 2>) -> Result<()> {
    let [n, m] = u.extents();
    for colour in 0..2 {
        space.parallel_for("sweep", [1..n - 1, 0..(m - 1) / 2], u.relaxed(), move |[i, half], u| {
            let j = 1 + 2 * half + (i + 1 + colour) % 2;
            if j < m - 1 {
                u.set(
                    [i, j],
                    0.25 * (u.get([i - 1, j]) + u.get([i + 1, j]) + u.get([i, j - 1]) + u.get([i, j + 1])),
                );
            }
        })?;
    }
    Ok(())
}

/// Writes all variables of each cell of `u[block, var, k, j, i]`.
fn initialise(space: &ExecutionSpace, u: &mut Span<u64, 5>) -> Result<()> {
    let [blocks, _, nk, nj, ni] = u.indices();
    space.parallel_for("cells", [blocks, nk, nj, ni], u.lanes_mut(1), |[block, k, j, i], mut cell| {
        for var in 0..cell.len() {
            cell[var] = tag([block, var, k, j, i]);
        }
    })
}

type Field = View<f64, 2>;

einkorn::arguments! {
    /// The state of a magnetised fluid.
    struct Fluid {
        rho: Field, p: Field, e: Field,
        vx: Field, vy: Field, vz: Field,
        bx: Field, by: Field, bz: Field,
        jx: Field, jy: Field, jz: Field,
        fx: Field, fy: Field, fz: Field,
    }
}

fn energy(cell: &Item<'_, &mut Fluid>) -> f64 {
    let square = |x: f64, y: f64, z: f64| x * x + y * y + z * z;
    1.5 * *cell.p
        + 0.5 * (*cell.rho * square(*cell.vx, *cell.vy, *cell.vz) + square(*cell.bx, *cell.by, *cell.bz))
}

/// Computes the energy and the Lorentz force from the other eleven views.
fn derive(space: &ExecutionSpace, fluid: &mut Fluid) -> Result<()> {
    space.parallel_for("derive", fluid.rho.indices(), fluid, |_, cell| {
        *cell.e = energy(&cell);
        *cell.fx = *cell.jy * *cell.bz - *cell.jz * *cell.by;
        *cell.fy = *cell.jz * *cell.bx - *cell.jx * *cell.bz;
        *cell.fz = *cell.jx * *cell.by - *cell.jy * *cell.bx;
    })
}

/// Removes the `dead` from the first `len` particles, by moving survivors from the end into their places. Every step
/// takes time in proportion to the dead. Returns the new length.
fn remove(
    space: &ExecutionSpace,
    particles: &mut Span<[f64; 3], 1>,
    len: usize,
    dead: &UniqueIndices,
) -> Result<usize> {
    let (count, kept) = (dead.len(), len - dead.len());
    let (mut holes, mut movers) =
        (View::<usize, 1>::zeros(space, [count])?, View::<usize, 1>::zeros(space, [count])?);
    let (mut is_dead, mut hole_count, mut mover_count) = (View::<bool, 1>::zeros(space, [count])?, 0, 0);
    space.parallel_for(
        "holes",
        0..count,
        (dead, holes.append(&mut hole_count), is_dead.relaxed()),
        move |k, (dead, holes, is_dead)| {
            if dead[k] < kept { holes.push(dead[k]) } else { is_dead.set(dead[k] - kept, true) }
        },
    )?;
    space.parallel_for(
        "movers",
        0..count,
        (&is_dead, movers.append(&mut mover_count)),
        |k, (is_dead, movers)| {
            if !is_dead[k] {
                movers.push(k);
            }
        },
    )?;
    let (holes, (mut head, tail)) =
        (UniqueIndices::new(space, &holes.slice(..hole_count)?)?, particles.split_at_mut(0, kept)?);
    space.parallel_for(
        "move",
        0..hole_count,
        (head.select_mut(&holes), &tail, &movers),
        |k, (hole, tail, movers)| *hole = tail[movers[k]],
    )?;
    Ok(kept)
}

on_every_space!(
    fn ghost_cells_are_filled_within_one_array(space: &ExecutionSpace) -> Result<()> {
        let mut u = tagged::<2, einkorn::LayoutRight>(space, [9, 10], 1)?.with_origin([-2, -2]);
        fill_ghosts(&mut u, [5, 6], 2)?;
        let source = |[i, j]: [usize; 2]| tag([(i + 3) % 5 + 2, [3, 2, 2, 3, 4, 5, 6, 7, 7, 6][j]]);
        assert_same(&u.to_vec()?, &indices([9, 10]).into_iter().map(source).collect::<Vec<_>>(), ());
        Ok(())
    }

    fn gauss_seidel_sweeps_in_place(space: &ExecutionSpace) -> Result<()> {
        for [n, m] in [[12, 37], [7, 8]] {
            let mut expected: Vec<_> = (0..n * m).map(|k| (k * k % 17) as f64).collect();
            let mut u = View::from_slice(space, [n, m], &expected)?;
            for colour in [0, 1, 0, 1, 0, 1] {
                for [i, j] in
                    indices([n - 1, m - 1]).into_iter().filter(|&[i, j]| i * j > 0 && (i + j) % 2 == colour)
                {
                    let k = i * m + j;
                    expected[k] =
                        0.25 * (expected[k - m] + expected[k + m] + expected[k - 1] + expected[k + 1]);
                }
            }
            (0..3).try_for_each(|_| sweep(space, &mut u))?;
            assert_same(&u.to_vec()?, &expected, [n, m]);
        }
        Ok(())
    }

    fn a_kernel_writes_all_variables_of_a_cell(space: &ExecutionSpace) -> Result<()> {
        let mut u = View::zeros(space, [2, 5, 3, 4, 6])?;
        initialise(space, &mut u)?;
        assert_same(&u.to_vec()?, &crate::support::tags(u.extents()), ());
        Ok(())
    }

    fn a_kernel_takes_a_struct_of_fifteen_views(space: &ExecutionSpace) -> Result<()> {
        let values = [2.0, 4.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 9.0, 8.0, 0.0, 0.0, 0.0];
        let [rho, p, e, vx, vy, vz, bx, by, bz, jx, jy, jz, fx, fy, fz] =
            values.map(|x| Field::from_slice(space, [3, 40], &[x; 120]).unwrap());
        let mut fluid = Fluid { rho, p, e, vx, vy, vz, bx, by, bz, jx, jy, jz, fx, fy, fz };
        derive(space, &mut fluid)?;
        for (field, expected) in [(fluid.e, 58.5), (fluid.fx, 14.0), (fluid.fy, -10.0), (fluid.fz, -1.0)] {
            assert_eq!(field.to_vec()?, [expected; 120]);
        }
        Ok(())
    }

    fn a_few_particles_are_removed(space: &ExecutionSpace) -> Result<()> {
        let (mut random, mut alive) =
            (fastrand::Rng::with_seed(7), (0..200).map(|k| [f64::from(k); 3]).collect::<Vec<_>>());
        let mut particles = View::from_slice(space, [200], &alive)?;
        for count in [0, 7, 100, 93] {
            let dead = random.choose_multiple(0..alive.len(), count);
            let mut expected: Vec<_> =
                (0..alive.len()).filter(|k| !dead.contains(k)).map(|k| alive[k]).collect();
            let len = remove(
                space,
                &mut particles,
                alive.len(),
                &UniqueIndices::new(space, &ViewRef::from(&dead[..]))?,
            )?;
            alive = particles.slice(..len)?.to_vec()?;
            let mut found = alive.clone();
            [&mut found, &mut expected]
                .into_iter()
                .for_each(|list| list.sort_by(|a, b| a[0].total_cmp(&b[0])));
            assert_same(&found, &expected, count);
        }
        Ok(())
    }
);
