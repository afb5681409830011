//! Checkpoints, and the mesh for ParaView.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use einkorn::hdf5::{CellKind, Part, Reader, Stored};
use einkorn::prelude::*;
use einkorn::{Arguments, Pack, Real, ViewRef};
use einkorn_examples::gas::Eos;

use crate::Options;
use crate::scheme::{Cell, gas};
use crate::simulation::Simulation;
use crate::tree::{GHOSTS, Node, Shape, Tree};
use crate::world::World;

pub trait Precision: Real + Stored {}

impl Precision for f32 {}
impl Precision for f64 {}

/// The options that a restart must repeat, but for the precision, which the gas shows.
fn settings(options: &Options) -> [u8; 4] {
    [options.dimensions, options.block, options.levels, options.eos as u8]
}

/// Checks that the outputs can be written, and returns the simulation of `--restart`.
pub fn restore<'a, T: Precision, E: Eos<T>>(
    options: &Options,
    space: &ExecutionSpace,
    world: World<'a>,
    shape: Shape,
    eos: E,
) -> Result<Option<Simulation<'a, T, E>>> {
    options.files.outputs().try_for_each(|path| world.create(path).map(drop))?;
    let Some(path) = &options.files.restart else { return Ok(None) };
    let (file, host) = (Reader::open(path)?, ExecutionSpace::open("serial")?);
    let stored @ [dimensions, block, levels, eos_number] = file.value::<[u8; 4]>("amr/settings")?;
    let name = if eos_number == 0 { "ideal" } else { "stiffened" };
    ensure!(
        stored == settings(options),
        "{} is from a run with --dimensions {dimensions} --block {block} --levels {levels} --eos {name}",
        path.display()
    );
    let leaves = file.view::<[u32; 4], 1>(&host, "amr/blocks")?.to_vec()?;
    let leaves = Vec::from_iter(
        leaves.into_iter().map(|[level, at @ ..]| Node { level: level.try_into().unwrap_or(u8::MAX), at }),
    );
    let mut simulation = Simulation::new(
        space,
        world,
        Tree::with_leaves(shape, &leaves).with_context(|| format!("in {}", path.display()))?,
        eos,
    )?;
    (simulation.time, simulation.steps) = (file.value("amr/time")?, file.value("amr/steps")?);
    ensure!(simulation.time.is_finite(), "the time in {} is not finite", path.display());
    file.load_part(
        "amr/gas",
        &mut simulation.gas,
        &Part::new([leaves.len()], [simulation.mesh.own.clone()]),
    )?;
    Ok(Some(simulation))
}

fn save<T: Precision, E>(
    options: &Options,
    path: &Path,
    Simulation { mesh, gas, time, steps, .. }: &Simulation<'_, T, E>,
) -> Result<()> {
    let leaves = Vec::from_iter(
        mesh.tree.leaves().iter().map(|&Node { level, at: [z, y, x] }| [level.into(), z, y, x]),
    );
    let mut file = mesh.world.create(path)?;
    file.save_value("amr/settings", settings(options))?;
    file.save_value("amr/time", *time)?;
    file.save_value("amr/steps", *steps)?;
    file.save("amr/blocks", &ViewRef::from(&leaves[..]))?;
    file.save_stacked("amr/gas", gas)?;
    Ok(file.finish()?)
}

pub fn save_if_due<T: Precision, E>(options: &Options, simulation: &Simulation<'_, T, E>) -> Result<()> {
    options.files.due(simulation.steps).map_or(Ok(()), |path| save(options, path, simulation))
}

/// Writes the files that are due at the end.
pub fn finish<T: Precision, E: Eos<T>>(options: &Options, simulation: &Simulation<'_, T, E>) -> Result<()> {
    options.files.checkpoint.iter().try_for_each(|path| save(options, path, simulation))?;
    options.files.vtk.iter().try_for_each(|path| show(path, simulation))
}

#[derive(Arguments)]
struct Shown<T: Real> {
    density: View<T, 1>,
    velocity: View<[T; 3], 1>,
    pressure: View<T, 1>,
    level: View<u8, 1>,
}

/// Each cell as a quadrilateral or a hexahedron. The cells of a block share their points.
fn show<T: Precision, E: Eos<T>>(
    path: &Path,
    Simulation { mesh, gas: cells, eos, .. }: &Simulation<'_, T, E>,
) -> Result<()> {
    let (shape, host) = (mesh.tree.shape, &ExecutionSpace::open("serial")?);
    let within = |[nz, ny, nx]: [usize; 3]| {
        (0..nz * ny * nx).map(move |number| [number / (ny * nx), number / nx % ny, number % nx])
    };
    let (side, corners) = (shape.cells + 1, 1 << shape.dimensions);
    let mut copy = Pack::<Cell<T>, 3>::zeros(host, cells.extents())?;
    deep_copy(&mut copy.flat_mut(), &cells.flat())?;

    let (mut points, mut numbers, mut gases, mut levels) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (block, &leaf) in mesh.tree.leaves()[mesh.own.clone()].iter().enumerate() {
        let (first, corner, block) = (points.len(), shape.cells_of(leaf), copy.block(block)?);
        points.extend(within(shape.along(side, 1)).map(|at| {
            [2, 1, 0].map(|axis| (corner[axis].start as usize + at[axis]) as f64 * shape.width(leaf))
        }));
        let block = block.host()?;
        for at @ [k, j, i] in within(shape.along(shape.cells, 1)) {
            let around = (0..corners).map(|bits: usize| {
                first + ((k + bits / 4) * side + j + bits / 2 % 2) * side + i + (bits ^ (bits / 2)) % 2
            });
            numbers.extend(around);
            gases.push(gas(*eos, block[[0, 1, 2].map(|axis| at[axis] + shape.along(GHOSTS, 0)[axis])], 0));
            levels.push(leaf.level);
        }
    }
    let shown = Shown {
        density: View::from_slice(host, [gases.len()], &Vec::from_iter(gases.iter().map(|gas| gas.density)))?,
        velocity: View::from_slice(
            host,
            [gases.len()],
            &Vec::from_iter(gases.iter().map(|gas| [gas.v[1], gas.v[0], gas.u])),
        )?,
        pressure: View::from_slice(
            host,
            [gases.len()],
            &Vec::from_iter(gases.iter().map(|gas| gas.pressure)),
        )?,
        level: View::from_slice(host, [gases.len()], &levels)?,
    };
    let (mut file, kind) =
        (mesh.world.create(path)?, if corners == 4 { CellKind::Quadrilateral } else { CellKind::Hexahedron });
    file.show_mesh(
        &ViewRef::from(&points[..]),
        kind,
        &*ViewRef::from(&numbers[..]).reshape([gases.len(), corners])?,
        &shown,
    )?;
    Ok(file.finish()?)
}
