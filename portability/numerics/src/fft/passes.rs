//! Transforms as einkorn kernels, for lengths whose prime factors are at most 7.
//!
//! A *pass* reads and writes all elements once. It is a step of Stockham's method, with a radix as large as a team's scratch allows, so a
//! short line needs one pass and any line at most a few. A team loads some neighbouring *columns* of `radix` elements each, transforms them
//! in place by *stages* of decimation in frequency, and stores them in their natural order.

use einkorn::prelude::*;
use einkorn::{Joint, Read, Result, Scratch, Team, Write, deep_copy_on};
use num_complex::Complex;

use super::Precision;
use super::butterflies::transform;
use super::line::{Direction, Spare, root, table};
use crate::from_fn;

/// The radices of stages, in the order in which they are taken.
const STAGES: [u32; 6] = [8, 4, 2, 3, 5, 7];
/// The bytes of one row of a team's columns, which is a GPU's cache line.
const ROW_BYTES: usize = 128;
/// The greatest radix of a pass. Its scratch leaves room for three teams on a large multiprocessor.
const MOST_RADIX: usize = 512;
/// A team of a short radix takes more columns, to have about so many elements, but no more columns than it has threads.
const TEAM_ELEMENTS: usize = 1024;
const MOST_COLUMNS: usize = 256;

/// The radix of the next stage of a transform that has `len` elements left.
#[inline(always)]
fn next_stage(len: u32) -> Option<u32> {
    STAGES.into_iter().find(|&stage| len.is_multiple_of(stage))
}

/// Where a column starts in the source and in the target, and the step of its twiddle factors.
type Starts = [usize; 3];

struct Pass<R> {
    /// The roots of unity of the radix.
    roots: View<Complex<R>, 1>,
    /// Where the stages leave each frequency.
    places: View<u32, 1>,
}

pub(super) struct Passes<R> {
    n: usize,
    passes: Vec<Pass<R>>,
    /// The roots of unity of the whole length, if it takes several passes.
    roots: View<Complex<R>, 1>,
    spare: Spare<R>,
}

/// The place of a frequency has its digits in reverse, in the mixed radix of the stages.
fn place(frequency: u32, len: u32) -> u32 {
    next_stage(len)
        .map_or(0, |stage| frequency % stage * (len / stage) + place(frequency / stage, len / stage))
}

/// The columns of a team. Its scratch has one more, so that a column's elements lie in different banks.
fn width<R>(radix: usize) -> usize {
    (ROW_BYTES / size_of::<Complex<R>>()).max(1 << (TEAM_ELEMENTS / radix).clamp(1, MOST_COLUMNS).ilog2())
}

impl<R: Precision> Passes<R> {
    pub fn takes(n: usize) -> bool {
        std::iter::successors(Some(n as u32), |&len| Some(len / next_stage(len)?)).last() == Some(1)
    }

    pub fn new(space: &ExecutionSpace, n: usize) -> Result<Self> {
        let bytes =
            |radix: usize| (width::<R>(radix) + 1) * (radix * size_of::<Complex<R>>() + size_of::<Starts>());
        let fits = |&radix: &usize| bytes(radix) <= space.team_limits().scratch_bytes;
        let (mut passes, mut left) = (Vec::new(), n);
        while left > 1 || passes.is_empty() {
            let Some(radix) =
                (left.min(2)..=MOST_RADIX).rev().filter(fits).find(|&radix| left.is_multiple_of(radix))
            else {
                return fail!(Unsupported, "{space} has too little scratch for a Fourier transform");
            };
            let places = table(space, radix, |frequency| place(frequency as u32, radix as u32))?;
            passes.push(Pass { roots: table(space, radix, |k| root(k, radix))?, places });
            left /= radix;
        }
        let roots = table(space, if passes.len() > 1 { n } else { 0 }, |k| root(k, n))?;
        Ok(Self { n, passes, roots, spare: Spare::default() })
    }

    pub fn run(
        &mut self,
        space: &ExecutionSpace,
        direction: Direction,
        inner: usize,
        source: Option<&Span<Complex<R>, 1>>,
        target: &mut Span<Complex<R>, 1>,
    ) -> Result<()> {
        let Self { n, passes, roots, spare } = self;
        let mut shape =
            Shape { n: *n, inner, done: 1, directions: [direction; 2], scale: direction.scale(*n) };
        if let [pass] = &passes[..] {
            return pass.run(space, shape, roots, source, target);
        }
        // Several passes cannot work in place. They take turns with a temporary, so that the last one writes the target.
        let mut spare = spare.take(space, target.len())?;
        let (mut from, mut to) = (target, &mut *spare);
        if passes.len() % 2 == 1 {
            (from, to) = (to, from);
            if source.is_none() {
                deep_copy_on(space, from, to)?;
            }
        }
        for (k, pass) in passes.iter().enumerate() {
            let (is_first, is_last) = (k == 0, k + 1 == passes.len());
            shape.directions =
                [is_first, is_last].map(|is_end| if is_end { direction } else { Direction::Forward });
            shape.scale = if is_last { direction.scale(*n) } else { R::one() };
            pass.run(space, shape, roots, Some(source.filter(|_| is_first).unwrap_or(from)), to)?;
            (shape.done, from, to) = (shape.done * pass.roots.len(), to, from);
        }
        Ok(())
    }
}

/// What one pass is a part of.
#[derive(Clone, Copy)]
struct Shape<R> {
    n: usize,
    inner: usize,
    /// The product of the radices of the earlier passes.
    done: usize,
    /// How it mirrors what it loads, and what it stores.
    directions: [Direction; 2],
    scale: R,
}

impl<R: Precision> Pass<R> {
    fn run(
        &self,
        space: &ExecutionSpace,
        Shape { n, inner, done, directions, scale }: Shape<R>,
        all_roots: &Span<Complex<R>, 1>,
        source: Option<&Span<Complex<R>, 1>>,
        target: &mut Span<Complex<R>, 1>,
    ) -> Result<()> {
        let (radix, columns) = (self.roots.len(), target.len() / self.roots.len());
        let (width, apart, turn) = (width::<R>(radix), [n / radix * inner, done * inner], n / (done * radix));
        let scratch = (Scratch::<Complex<R>, 2>::new([radix, width + 1]), Scratch::<Starts, 1>::new([width]));
        let teams = Teams::new((0..columns.div_ceil(width)).fused()).scratch(scratch);
        let args = (source, target.relaxed(), (&self.roots, &self.places), all_roots);
        space.team_for(
            "fft",
            teams,
            args,
            move |team, number, (source, target, (roots, places), all_roots), (mut tile, mut starts)| {
                let own = width.min(columns - number * width);
                team.for_each(0..own, &mut starts, |c, start| {
                    let column = number * width + c;
                    let [from, to] = apart.map(|apart| column / apart * apart * radix + column % apart);
                    *start = [from, to, column / inner % done * turn];
                });
                // Neighbouring threads take neighbouring elements of the view, be those in one column or in one row.
                let cells =
                    |side: usize| if apart[side] == 1 { [0..own, 0..radix] } else { [0..radix, 0..own] };
                let row_and_column =
                    |side: usize, [a, b]: [usize; 2]| if apart[side] == 1 { [b, a] } else { [a, b] };
                team.for_each(cells(0), (tile.relaxed(), target), |at, (tile, target)| {
                    let [q, c] = row_and_column(0, at);
                    let index = starts[c][0] + q * apart[0];
                    let z = directions[0]
                        .mirror(source.map_or_else(|| target.get(index), |source| source[index]));
                    tile.set([q, c], if done > 1 { z * all_roots[q * starts[c][2]] } else { z });
                });
                let mut len = radix as u32;
                while let Some(stage) = next_stage(len) {
                    match stage {
                        8 => run_stage::<R, 8>(team, &mut tile, own, len, roots),
                        4 => run_stage::<R, 4>(team, &mut tile, own, len, roots),
                        2 => run_stage::<R, 2>(team, &mut tile, own, len, roots),
                        3 => run_stage::<R, 3>(team, &mut tile, own, len, roots),
                        5 => run_stage::<R, 5>(team, &mut tile, own, len, roots),
                        _ => run_stage::<R, 7>(team, &mut tile, own, len, roots),
                    }
                    len /= stage;
                }
                team.for_each(cells(1), target, |at, target| {
                    let [q, c] = row_and_column(1, at);
                    target.set(
                        starts[c][1] + q * apart[1],
                        directions[1].mirror(tile[[places[q] as usize, c]]).scale(scale),
                    );
                });
            },
        )
    }
}

/// Splits each run of `len` rows of a tile into `K` shorter ones, in its first `columns` columns.
#[inline(always)]
fn run_stage<R: Precision, const K: usize>(
    team: &mut Team,
    tile: &mut Joint<Write<'_, Complex<R>, 2>>,
    columns: usize,
    len: u32,
    roots: Read<'_, Complex<R>, 1>,
) {
    let (radix, short) = (roots.len() as u32, len / K as u32);
    let (butterflies, runs) = (radix / K as u32, radix / len);
    team.for_each([0..butterflies as usize, 0..columns], tile.relaxed(), |[butterfly, c], tile| {
        let (run, j) = (butterfly as u32 / short, butterfly as u32 % short);
        let row = |k: usize| (run * len + j + k as u32 * short) as usize;
        let y = transform::<R, K>(from_fn(|k| tile.get([row(k), c])), |k| roots[k as u32 * butterflies]);
        for (k, y) in y.into_iter().enumerate() {
            tile.set([row(k), c], if k == 0 { y } else { y * roots[j * k as u32 * runs] });
        }
    });
}
