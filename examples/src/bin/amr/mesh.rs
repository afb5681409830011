//! One rank's blocks of a tree, and the transfers that connect them with the others.

use std::array::from_fn;
use std::ops::Range;

use anyhow::Result;
use einkorn::prelude::*;
use einkorn::{Boxes, Pack, Real};
use einkorn_examples::gas::Eos;

use crate::scheme::Cell;
use crate::transfer::{Move, Source, Step, Transfer};
use crate::tree::{GHOSTS, Node, Shape, Tree};
use crate::world::World;

pub struct Mesh<'a, T> {
    pub world: World<'a>,
    pub tree: Tree,
    /// The numbers of this rank's leaves.
    pub own: Range<usize>,
    /// For each of its blocks: the width of a cell, and the place of its first cell among those of its level.
    pub geometry: View<(f64, [u32; 3]), 1>,
    /// Their cells that are not ghosts.
    pub inner: Boxes<3>,
    /// For each block and then each axis, the fluxes through the faces across that axis, and the range of those.
    pub fluxes: Pack<Cell<T>, 3>,
    pub faces: Boxes<3>,
    /// Ghosts from coarser blocks come second, since their slopes need the ghosts of those.
    ghosts: [Transfer<T>; 2],
    /// Gives a coarse face the mean flux of the fine faces that it touches, so that both sides agree on what crosses.
    correction: Transfer<T>,
}

impl<'a, T: Real> Mesh<'a, T> {
    pub fn new(space: &ExecutionSpace, world: World<'a>, tree: Tree) -> Result<Self> {
        let (shape, own) = (tree.shape, tree.share(world.rank(), world.size()));
        let place = |&leaf: &Node| (shape.width(leaf), shape.cells_of(leaf).map(|cells| cells.start as u32));
        let geometry = Vec::from_iter(tree.leaves()[own.clone()].iter().map(place));
        let across = |axis| from_fn(|each| shape.inner()[each].len() + usize::from(each == axis));
        let fluxes =
            Pack::zeros(space, own.clone().flat_map(|_| shape.axes().map(across)))?.labelled("fluxes");
        let planner = Planner { from: &tree, to: &tree, world };
        let [copied, refined] = planner.ghosts();
        Ok(Self {
            geometry: View::from_slice(space, [own.len()], &geometry)?,
            inner: Boxes::new(space, own.clone().map(|_| shape.inner()))?,
            faces: Boxes::of(&fluxes)?,
            ghosts: [Transfer::new(space, world, &copied)?, Transfer::new(space, world, &refined)?],
            correction: Transfer::new(space, world, &planner.corrections())?,
            world,
            tree,
            own,
            fluxes,
        })
    }

    /// The cells of all ranks, without the ghosts.
    pub fn cells(&self) -> usize {
        self.tree.leaves().len() * self.tree.shape.cells.pow(self.tree.shape.dimensions as u32)
    }

    /// Zeros for this rank's blocks, with their ghosts.
    pub fn zeros(&self, label: &str) -> Result<Pack<Cell<T>, 3>> {
        Ok(Pack::zeros(self.fluxes.space(), self.own.clone().map(|_| self.tree.shape.padded()))?
            .labelled(label))
    }

    /// Fills the ghost cells across faces.
    pub fn fill_ghosts(&mut self, eos: impl Eos<T>, gas: &mut Pack<Cell<T>, 3>) -> Result<()> {
        self.ghosts.iter_mut().try_for_each(|transfer| transfer.run(self.world, eos, gas))
    }

    pub fn correct_fluxes(&mut self, eos: impl Eos<T>) -> Result<()> {
        self.correction.run(self.world, eos, &mut self.fluxes)
    }

    /// The gas of the mesh `old`, whose ghosts are filled, on this one.
    pub fn inherit(&self, eos: impl Eos<T>, old: &Self, gas: &Pack<Cell<T>, 3>) -> Result<Pack<Cell<T>, 3>> {
        let moves = Planner { from: &old.tree, to: &self.tree, world: self.world }.interiors();
        let (mut transfer, mut new) = (Transfer::new(gas.space(), self.world, &moves)?, self.zeros("gas")?);
        transfer.send(self.world, eos, gas)?;
        transfer.deliver(&mut new).map(|()| new)
    }
}

/// Lists the moves from the leaves of one tree to those of another, or of the same.
struct Planner<'a> {
    from: &'a Tree,
    to: &'a Tree,
    world: World<'a>,
}

/// A leaf and its number.
type Leaf = (usize, Node);

impl Planner<'_> {
    fn targets(&self) -> impl Iterator<Item = Leaf> {
        self.to.leaves().iter().copied().enumerate()
    }

    /// The move that fills what `source` has of `wanted`, which counts cells of the target's level. `None` if that is nothing, or the
    /// move does not concern this rank. Slopes use the source's ghosts at the faces that `has_ghosts` accepts.
    fn plan(
        &self,
        source: Leaf,
        target: Leaf,
        wanted: &[Range<i64>; 3],
        has_ghosts: impl Fn((usize, bool)) -> bool,
    ) -> Option<Move> {
        let [(source_rank, block), (target_rank, target_block)] =
            [self.from.owner(source.0, self.world.size()), self.to.owner(target.0, self.world.size())];
        [source_rank, target_rank].contains(&self.world.rank()).then_some(())?;
        let shape @ Shape { cells, .. } = self.to.shape;
        let (theirs, ours, mut first, mut steps) =
            (shape.cells_of(source.1), shape.cells_of(target.1), [0; 3], [Step::Same; 3]);
        let mut target_cells = shape.inner();
        for axis in shape.axes() {
            let Range { start, end } = theirs[axis];
            let valid = (
                GHOSTS - usize::from(has_ghosts((axis, false))),
                GHOSTS + cells + usize::from(has_ghosts((axis, true))),
            );
            let (step, covered) = match source.1.level.cmp(&target.1.level) {
                std::cmp::Ordering::Equal => (Step::Same, start..end),
                std::cmp::Ordering::Greater => (Step::Coarsen, start / 2..end / 2),
                std::cmp::Ordering::Less => (Step::Refine { valid }, 2 * start..2 * end),
            };
            let common = Some(covered.start.max(wanted[axis].start)..covered.end.min(wanted[axis].end))
                .filter(|all| !all.is_empty())?;
            let (before, local) = ((common.start - covered.start) as usize, |cell: i64| {
                (cell - ours[axis].start + GHOSTS as i64) as usize
            });
            first[axis] = match step {
                Step::Coarsen => GHOSTS + 2 * before,
                Step::Refine { .. } => 2 * GHOSTS + before,
                _ => GHOSTS + before,
            };
            (steps[axis], target_cells[axis]) = (step, local(common.start)..local(common.end));
        }
        Some(Move {
            source_rank,
            source: Source { block, first, steps },
            target_rank,
            target_block,
            target: target_cells,
        })
    }

    /// The `depth` layers of cells beyond a face of a leaf.
    fn beyond(&self, leaf: Node, (axis, is_upper): (usize, bool), depth: usize) -> [Range<i64>; 3] {
        let mut cells = self.to.shape.cells_of(leaf);
        let Range { start, end } = cells[axis];
        cells[axis] = if is_upper { end..end + depth as i64 } else { start - depth as i64..start };
        cells
    }

    fn interiors(&self) -> Vec<Move> {
        let fill = |target: Leaf| {
            self.from.around(target.1).filter_map(move |source| {
                self.plan(source, target, &self.to.shape.cells_of(target.1), |_| true)
            })
        };
        self.targets().flat_map(fill).collect()
    }

    /// The moves into the ghosts at walls and from blocks that are no coarser, and then those from coarser ones.
    fn ghosts(&self) -> [Vec<Move>; 2] {
        let (shape, mut moves) = (self.to.shape, [Vec::new(), Vec::new()]);
        for (target, face @ (axis, is_upper)) in
            self.targets().flat_map(|target| shape.faces().map(move |face| (target, face)))
        {
            let Some(neighbour) = target.1.neighbour(face) else {
                let Some(mut wall) = self.plan(target, target, &shape.cells_of(target.1), |_| false) else {
                    continue;
                };
                let end = GHOSTS + shape.cells;
                (wall.source.first[axis], wall.target[axis]) =
                    if is_upper { (end - 1, end..end + GHOSTS) } else { (2 * GHOSTS - 1, 0..GHOSTS) };
                wall.source.steps[axis] = Step::Mirror;
                moves[0].push(wall);
                continue;
            };
            for source in self.from.around(neighbour) {
                let is_coarser = |leaf: Leaf| leaf.1.level < source.1.level;
                let is_filled_first = |face| {
                    source.1.neighbour(face).is_none_or(|next| !self.from.around(next).any(is_coarser))
                };
                let planned =
                    self.plan(source, target, &self.beyond(target.1, face, GHOSTS), is_filled_first);
                moves[usize::from(source.1.level < target.1.level)].extend(planned);
            }
        }
        moves
    }

    /// The moves from the faces of finer blocks, in a pack of fluxes.
    fn corrections(&self) -> Vec<Move> {
        let (shape, mut moves) = (self.to.shape, Vec::new());
        for (target, face @ (axis, is_upper)) in
            self.targets().flat_map(|target| shape.faces().map(move |face| (target, face)))
        {
            let finer = target
                .1
                .neighbour(face)
                .into_iter()
                .flat_map(|next| self.from.around(next))
                .filter(|leaf| leaf.1.level > target.1.level);
            for mut each in finer
                .filter_map(|source| self.plan(source, target, &self.beyond(target.1, face, 1), |_| false))
            {
                // Fluxes have no ghosts.
                for other in shape.axes().filter(|&other| other != axis) {
                    each.source.first[other] -= GHOSTS;
                    each.target[other] = each.target[other].start - GHOSTS..each.target[other].end - GHOSTS;
                }
                let [ours, theirs] = if is_upper { [shape.cells, 0] } else { [0, shape.cells] };
                (each.source.first[axis], each.source.steps[axis], each.target[axis]) =
                    (theirs, Step::Same, ours..ours + 1);
                for block in [&mut each.source.block, &mut each.target_block] {
                    *block = *block * shape.dimensions + axis - shape.axes().start;
                }
                moves.push(each);
            }
        }
        moves
    }
}
