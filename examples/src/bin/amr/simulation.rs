//! The gas on its mesh, and its steps.

use anyhow::{Result, ensure};
use einkorn::prelude::*;
use einkorn::{ExactSum, Pack, Real};
use einkorn_examples::gas::Eos;

use crate::mesh::Mesh;
use crate::scheme::{self, Cell};
use crate::tree::{COARSER, GHOSTS, Node, Shape, Tree};
use crate::world::World;

/// The pressure around the blast, which is to be negligible. The density there is one.
const AMBIENT_PRESSURE: f64 = 1e-5;

/// The steps from one new mesh to the next. In that time, a wave crosses fewer cells than a block has ghosts.
const STEPS_PER_MESH: u64 = 4;

pub struct Simulation<'a, T, E> {
    pub mesh: Mesh<'a, T>,
    pub eos: E,
    pub gas: Pack<Cell<T>, 3>,
    halfway: Pack<Cell<T>, 3>,
    pub time: f64,
    pub steps: u64,
}

/// Of all ranks.
pub struct Totals {
    pub mass: f64,
    pub energy: f64,
    /// The greatest distance from the corner at which the density has risen by a quarter.
    pub radius: f64,
    /// Of the bits and the places of all cells.
    pub checksum: u64,
}

impl<'a, T: Real, E: Eos<T>> Simulation<'a, T, E> {
    /// Zeros on a tree.
    pub fn new(space: &ExecutionSpace, world: World<'a>, tree: Tree, eos: E) -> Result<Self> {
        let mesh = Mesh::new(space, world, tree)?;
        Ok(Self { gas: mesh.zeros("gas")?, halfway: mesh.zeros("halfway")?, mesh, eos, time: 0.0, steps: 0 })
    }

    /// A blast of energy one at the corner. The walls mirror it, so the domain has a quarter or an eighth of that, in its first two
    /// cells along each axis.
    pub fn blast(space: &ExecutionSpace, world: World<'a>, shape: Shape, eos: E) -> Result<Self> {
        let tree =
            Tree::with_parents(shape, (0..shape.levels).map(|level| Node { level, ..Node::ROOT }).collect());
        let mut this = Self::new(space, world, tree, eos)?;
        let ambient = eos.energy(T::one(), T::of(AMBIENT_PRESSURE));
        let blast = T::of(((shape.cells << shape.levels) as f64 / 4.0).powi(shape.dimensions as i32));
        space.pack_for(
            "blast",
            &this.mesh.inner,
            (&this.mesh.geometry, &mut this.gas),
            move |[block, at @ ..], (geometry, cell)| {
                let is_hot = geometry[block].1 == [0; 3] && at.iter().all(|&index| index < GHOSTS + 2);
                *cell = [
                    T::one(),
                    T::zero(),
                    T::zero(),
                    T::zero(),
                    if is_hot { ambient + blast } else { ambient },
                ];
            },
        )?;
        Ok(this)
    }

    /// Takes one step of Heun's method, but not beyond `end`. All levels take the same step.
    pub fn advance(&mut self, end: f64) -> Result<()> {
        if self.steps.is_multiple_of(STEPS_PER_MESH) {
            self.adapt()?;
        }
        let stable = self.stable_step()?;
        let Self { mesh, eos, gas, halfway, time, steps } = self;
        let step = stable.min(end - *time);
        let mut stage = |old: &mut Pack<_, 3>, new: &mut Pack<_, 3>, averages| -> Result<()> {
            mesh.fill_ghosts(*eos, old)?;
            scheme::fluxes(mesh, *eos, old)?;
            mesh.correct_fluxes(*eos)?;
            Ok(scheme::update(mesh, old, new, step, averages)?)
        };
        stage(gas, halfway, false)?;
        stage(halfway, gas, true)?;
        (*time, *steps) = (if step < stable { end } else { *time + step }, *steps + 1);
        Ok(())
    }

    fn stable_step(&self) -> Result<f64> {
        let mut stable = [scheme::stable_step(&self.mesh, self.eos, &self.gas)?];
        self.mesh.world.reduce(&mut stable, Min)?;
        ensure!(stable[0] > 0.0, "a density or a pressure is no longer physical at time {}", self.time);
        Ok(stable[0])
    }

    /// Refines and merges blocks, and divides them among the ranks anew.
    fn adapt(&mut self) -> Result<()> {
        let Self { mesh, eos, gas, halfway, .. } = self;
        mesh.fill_ghosts(*eos, gas)?;
        let mut wishes = vec![COARSER; mesh.tree.leaves().len()];
        wishes[mesh.own.clone()].copy_from_slice(&scheme::wishes(mesh, *eos, gas)?);
        mesh.world.reduce(&mut wishes, Max)?;
        let tree = mesh.tree.adapted(&wishes);
        if tree.leaves() != mesh.tree.leaves() {
            let _region = einkorn::profile::region("new mesh");
            let new = Mesh::new(gas.space(), mesh.world, tree)?;
            (*gas, *halfway) = (new.inherit(*eos, mesh, gas)?, new.zeros("halfway")?);
            *mesh = new;
        }
        Ok(())
    }

    pub fn totals(&self) -> Result<Totals> {
        self.stable_step()?;
        let (Mesh { inner, geometry, world, tree, .. }, reducers) =
            (&self.mesh, (ExactSum, ExactSum, Max, Sum));
        let (dimensions, ghosts) = (tree.shape.dimensions, tree.shape.along(GHOSTS, 0));
        let (mass, energy, radius, checksum) = self.gas.space().pack_reduce(
            "totals",
            inner,
            (geometry, &self.gas),
            reducers,
            move |[block, at @ ..], (geometry, gas)| {
                let ((width, corner), cell) = (geometry[block], gas[block][at].map(Into::<f64>::into));
                let place = [0, 1, 2].map(|axis| corner[axis] as usize + at[axis] - ghosts[axis]);
                let distance = width
                    * place[3 - dimensions..]
                        .iter()
                        .map(|&index| (index as f64 + 0.5).powi(2))
                        .sum::<f64>()
                        .sqrt();
                let words = place
                    .map(|index| index as u64)
                    .into_iter()
                    .chain(cell.map(f64::to_bits))
                    .chain([width.to_bits()]);
                let hash = words.fold(0_u64, |hash, word| {
                    (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
                });
                let volume = width * width * if dimensions == 3 { width } else { 1.0 };
                (volume * cell[0], volume * cell[4], if cell[0] > 1.25 { distance } else { 0.0 }, hash)
            },
        )?;
        let (mut sums, mut radius, mut checksum) = ([mass, energy], [radius], [checksum]);
        world
            .reduce(&mut sums, Sum)
            .and_then(|()| world.reduce(&mut radius, Max))
            .and_then(|()| world.reduce(&mut checksum, Sum))?;
        Ok(Totals { mass: sums[0], energy: sums[1], radius: radius[0], checksum: checksum[0] })
    }
}
