//! Moves boxes of cells between blocks of any levels and ranks. It fills ghost cells, corrects fluxes, and carries the gas to a new mesh.
//!
//! The rank that has the source computes each box at the target's level, all in one launch. The boxes travel in one message for each
//! rank, and a second launch puts them in place.

use std::array::from_fn;
use std::ops::Range;

use anyhow::Result;
use einkorn::prelude::*;
use einkorn::{Boxes, Pack, Read, Real};
use einkorn_examples::gas::{Eos, each, extend};

use crate::scheme::{Cell, gas};
use crate::world::World;

/// How the source's index follows the target's along one axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Same,
    /// It runs backwards, and the momentum along the axis is reversed, as at a wall.
    Mirror,
    /// Two cells of the source are averaged.
    Coarsen,
    /// A cell of the source is split in two, with a limited slope. Only cells in the range have a part in slopes.
    Refine {
        valid: (usize, usize),
    },
}

/// Where the cells of a box come from.
#[derive(Clone, Copy)]
pub struct Source {
    pub block: usize,
    /// The source of the box's first cell. Along an axis that is refined, it counts half cells.
    pub first: [usize; 3],
    pub steps: [Step; 3],
}

/// A box to fill. Blocks are numbered within their ranks.
pub struct Move {
    pub source_rank: usize,
    pub source: Source,
    pub target_rank: usize,
    pub target_block: usize,
    pub target: [Range<usize>; 3],
}

/// The boxes that a rank sends or receives, rank by rank, with an `R` for each.
struct Post<T, R> {
    cells: Pack<Cell<T>, 3>,
    boxes: Boxes<3>,
    routes: View<R, 1>,
    /// Each rank's part of the cells.
    parts: Vec<Range<usize>>,
}

impl<T: Real, R: einkorn::Data> Post<T, R> {
    /// `pick` returns the other rank and the route, if a move has this end here.
    fn new(
        space: &ExecutionSpace,
        ranks: usize,
        moves: &[Move],
        pick: impl Fn(&Move) -> Option<(usize, R)>,
    ) -> Result<Self> {
        let mut own = Vec::from_iter(
            moves.iter().filter_map(|each| Some((pick(each)?, each.target.clone().map(|range| range.len())))),
        );
        own.sort_by_key(|((rank, _), _)| *rank);
        let mut parts = vec![0..0; ranks];
        own.iter().fold(0, |first, &((rank, _), extents)| {
            parts[rank] = if parts[rank].is_empty() { first } else { parts[rank].start }
                ..first + extents.iter().product::<usize>();
            parts[rank].end
        });
        let (cells, routes) = (
            Pack::zeros(space, own.iter().map(|each| each.1))?,
            Vec::from_iter(own.iter().map(|each| each.0.1)),
        );
        Ok(Self {
            boxes: Boxes::of(&cells)?,
            cells: cells.labelled("boxes in transit"),
            routes: View::from_slice(space, [routes.len()], &routes)?,
            parts,
        })
    }
}

pub struct Transfer<T> {
    outbox: Post<T, Source>,
    /// With the block and the corner of each box.
    inbox: Post<T, (usize, [usize; 3])>,
}

impl<T: Real> Transfer<T> {
    /// All ranks list the moves that they share in the same order.
    pub fn new(space: &ExecutionSpace, world: World<'_>, moves: &[Move]) -> Result<Self> {
        let (own, corner) = (world.rank(), |each: &Move| each.target.clone().map(|range| range.start));
        Ok(Self {
            outbox: Post::new(space, world.size(), moves, |each| {
                (each.source_rank == own).then_some((each.target_rank, each.source))
            })?,
            inbox: Post::new(space, world.size(), moves, |each| {
                (each.target_rank == own).then(|| (each.source_rank, (each.target_block, corner(each))))
            })?,
        })
    }

    /// Computes the boxes from `from`, and brings them to their ranks.
    pub fn send(&mut self, world: World<'_>, eos: impl Eos<T>, from: &Pack<Cell<T>, 3>) -> Result<()> {
        let Self { outbox: Post { cells, boxes, routes, parts }, inbox } = self;
        from.space().pack_for(
            "collect",
            &*boxes,
            (from, &*routes, &mut *cells),
            move |[number, at @ ..], (from, routes, cell)| {
                *cell = fetch(eos, from.block(routes[number].block), routes[number], at);
            },
        )?;
        world.exchange([parts, &inbox.parts], &cells.flat(), &mut inbox.cells.flat_mut())
    }

    /// Writes the boxes that [`send`](Self::send) has brought.
    pub fn deliver(&self, to: &mut Pack<Cell<T>, 3>) -> Result<()> {
        let Post { cells, boxes, routes, .. } = &self.inbox;
        Ok(cells.space().pack_for(
            "deliver",
            boxes,
            (cells, routes, to.relaxed()),
            |[number, k, j, i], (cells, routes, to)| {
                let (block, [z, y, x]) = routes[number];
                to.block(block).set([z + k, y + j, x + i], cells[number][[k, j, i]]);
            },
        )?)
    }

    /// Both steps, within one pack.
    pub fn run(&mut self, world: World<'_>, eos: impl Eos<T>, pack: &mut Pack<Cell<T>, 3>) -> Result<()> {
        self.send(world, eos, pack)?;
        self.deliver(pack)
    }
}

/// The cell `at` of a box.
#[inline(always)]
fn fetch<T: Real>(
    eos: impl Eos<T>,
    from: Read<'_, Cell<T>, 3>,
    Source { first, steps, .. }: Source,
    at: [usize; 3],
) -> Cell<T> {
    let [z, y, x] = from_fn(|axis| match steps[axis] {
        Step::Same => first[axis] + at[axis],
        Step::Mirror => first[axis] - at[axis],
        Step::Coarsen => first[axis] + 2 * at[axis],
        Step::Refine { .. } => (first[axis] + at[axis]) / 2,
    });
    let [deep, tall, wide] = steps.map(|step| if step == Step::Coarsen { 2 } else { 1 });
    let mut sum = [T::zero(); 5];
    for number in 0..deep * tall * wide {
        let cell = from[[z + number / (tall * wide), y + number / wide % tall, x + number % wide]];
        sum = each(|k| sum[k] + cell[k]);
    }
    let is_reversed = |k: usize| (1..4).contains(&k) && steps[k - 1] == Step::Mirror;
    let mean: Cell<T> =
        each(|k| sum[k] * T::of(if is_reversed(k) { -1.0 } else { 1.0 } / (deep * tall * wide) as f64));
    if !matches!(steps[2], Step::Refine { .. }) {
        return mean;
    }

    // From the centre of the cell to that of its upper half.
    let rises: [Cell<T>; 3] = from_fn(|axis| match steps[axis] {
        Step::Refine { valid: (low, end) } if low < [z, y, x][axis] && [z, y, x][axis] + 1 < end => {
            let [behind, ahead] = [0, 2].map(|by| {
                from[from_fn::<_, 3, _>(|each| [z, y, x][each] + if each == axis { by } else { 1 } - 1)]
            });
            each(|k| T::of(0.5) * (extend(behind[k], mean[k], ahead[k]) - mean[k]))
        }
        _ => [T::zero(); 5],
    });
    let child = |is_upper: [bool; 3]| {
        each(|k| {
            (0..3).fold(
                mean[k],
                |sum, axis| if is_upper[axis] { sum + rises[axis][k] } else { sum - rises[axis][k] },
            )
        })
    };
    // All children decide alike, so that their mean is that of the cell.
    let is_safe =
        (0..8).all(|bits| gas(eos, child([4, 2, 1].map(|bit| bits & bit != 0)), 0).is_physical(eos));
    if is_safe { child(from_fn(|axis| (first[axis] + at[axis]) % 2 == 1)) } else { mean }
}
