//! Transforms as einkorn kernels, for lengths whose prime factors are at most 7.
//!
//! A *pass* reads and writes all elements once. It is a step of Stockham's method, with a radix as large as a team's scratch allows, so a
//! short line needs one pass and any line at most a few. A team takes some neighbouring *columns* of `radix` elements each, and transforms
//! them by *stages* of decimation in frequency. Between the stages, they are in its scratch.

use einkorn::prelude::*;
use einkorn::{Joint, Read, Result, Scratch, Team, Write, deep_copy_on};
use num_complex::Complex;

use super::Precision;
use super::butterflies::transform;
use super::line::{Direction, Spare, root, table};
use crate::from_fn;

/// The radices of stages, in the order in which they are taken.
const STAGES: [u32; 7] = [16, 8, 4, 2, 3, 5, 7];
/// The bytes of one row of a team's columns, which is a GPU's cache line.
const ROW_BYTES: usize = 128;
/// The greatest radix of a pass. Its scratch leaves room for three teams on a large multiprocessor.
const MOST_RADIX: usize = 512;
/// The threads of a team.
const THREADS: u32 = 128;
/// A team of a short radix takes more columns, to have up to so many elements.
const TEAM_ELEMENTS: usize = (THREADS * STAGES[0]) as usize;

/// The radix of the next stage of a transform that has `len` elements left.
#[inline(always)]
fn next_stage(len: u32) -> Option<u32> {
    STAGES.into_iter().find(|&stage| len.is_multiple_of(stage))
}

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

/// The columns of a team.
fn width<R>(space: &ExecutionSpace, radix: usize) -> usize {
    let elements = TEAM_ELEMENTS.min(space.team_limits().scratch_bytes / size_of::<Complex<R>>());
    (ROW_BYTES / size_of::<Complex<R>>()).max(1 << (elements / radix).max(1).ilog2())
}

impl<R: Precision> Passes<R> {
    pub fn takes(n: usize) -> bool {
        std::iter::successors(Some(n as u32), |&len| Some(len / next_stage(len)?)).last() == Some(1)
    }

    pub fn new(space: &ExecutionSpace, n: usize) -> Result<Self> {
        let bytes = |radix: usize| width::<R>(space, radix) * radix * size_of::<Complex<R>>();
        let fits = |&radix: &usize| bytes(radix) <= space.team_limits().scratch_bytes;
        let (mut passes, mut left) = (Vec::new(), n);
        while left > 1 {
            let Some(radix) = (2..=MOST_RADIX).rev().filter(fits).find(|&radix| left.is_multiple_of(radix))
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
        match &passes[..] {
            [] => return source.map_or(Ok(()), |source| deep_copy_on(space, target, source)),
            [pass] => return pass.run(space, shape, roots, source, target),
            _ => {}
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
            shape.directions[1] = if is_last { direction } else { Direction::Forward };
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
    /// How the first pass mirrors what it loads, and how this one mirrors what it stores.
    directions: [Direction; 2],
    scale: R,
}

impl<R: Precision> Pass<R> {
    fn run(
        &self,
        space: &ExecutionSpace,
        shape: Shape<R>,
        all_roots: &Span<Complex<R>, 1>,
        source: Option<&Span<Complex<R>, 1>>,
        target: &mut Span<Complex<R>, 1>,
    ) -> Result<()> {
        let (radix, columns) = (self.roots.len(), target.len() / self.roots.len());
        let Shape { n, inner, done, .. } = shape;
        let (width, apart, turn) =
            (width::<R>(space, radix), [n / radix * inner, done * inner], n / (done * radix));
        let is_whole = target.len().is_multiple_of(n * inner)
            && source.is_none_or(|source| source.len() == target.len());
        assert!(is_whole && (done == 1 || all_roots.len() == n), "the stages do not check their indices");
        // The threads of three teams have enough registers for the largest butterfly.
        let league = (0..columns.div_ceil(width)).fused().launch_bounds::<THREADS, 3>();
        let teams = Teams::new(league).scratch(Scratch::<Complex<R>, 1>::new([radix * width]));
        // SAFETY: an element of the target lies in one column, and so belongs to one team. Only a pass whose columns lie alike on both
        // sides reads the target.
        let args = (source, unsafe { target.shared_mut() }, (&self.roots, &self.places), all_roots);
        space.team_for("fft", teams, args, move |team, number, args, mut tile| {
            let (source, mut target, (roots, places), all_roots) = args;
            let (first, count) = (number * width, width.min(columns - number * width));
            let own = Columns { shape, apart, turn, first, count, width, source, roots, places, all_roots };
            let mut len = radix as u32;
            while let Some(stage) = next_stage(len) {
                let memory = [&mut tile, &mut target];
                match stage {
                    16 => own.run_stage::<16>(team, memory, len),
                    8 => own.run_stage::<8>(team, memory, len),
                    4 => own.run_stage::<4>(team, memory, len),
                    2 => own.run_stage::<2>(team, memory, len),
                    3 => own.run_stage::<3>(team, memory, len),
                    5 => own.run_stage::<5>(team, memory, len),
                    _ => own.run_stage::<7>(team, memory, len),
                }
                len /= stage;
            }
        })
    }
}

/// The columns of one team, and what it reads.
#[derive(Clone, Copy)]
struct Columns<'k, R: Precision> {
    shape: Shape<R>,
    /// The distance between the elements of a column, in the source and in the target.
    apart: [usize; 2],
    /// The step among `all_roots` of the twiddle factors between passes.
    turn: usize,
    first: usize,
    count: usize,
    width: usize,
    source: Option<Read<'k, Complex<R>, 1>>,
    roots: Read<'k, Complex<R>, 1>,
    places: Read<'k, u32, 1>,
    all_roots: Read<'k, Complex<R>, 1>,
}

impl<R: Precision> Columns<'_, R> {
    /// Where column `c` starts in the source or in the target.
    #[inline(always)]
    fn start(&self, side: usize, c: u32) -> usize {
        let (column, apart) = (self.first + c as usize, self.apart[side]);
        column / apart * apart * self.roots.len() + column % apart
    }

    /// An element's index in scratch. Each row has its columns in another order, so that a column's elements lie in different banks.
    #[inline(always)]
    fn in_tile(&self, row: u32, c: u32) -> usize {
        let bits = const { (ROW_BYTES / size_of::<Complex<R>>()).ilog2() };
        let key = (row ^ row >> bits ^ row >> (2 * bits)) % (1 << bits);
        (row * self.width as u32 + (c ^ key)) as usize
    }

    /// Splits each run of `len` rows into `K` shorter ones. The first stage loads from the source, and the last stores to the target.
    /// Bounds checks would cost a fifth of the time.
    #[inline(always)]
    fn run_stage<const K: usize>(
        self,
        team: &mut Team,
        [tile, target]: [&mut Joint<Write<'_, Complex<R>, 1>>; 2],
        len: u32,
    ) {
        let Self { shape: Shape { inner, done, directions, scale, .. }, apart, roots, .. } = self;
        let (radix, short) = (roots.len() as u32, len / K as u32);
        let (butterflies, runs, is_first, is_last) =
            (radix / K as u32, radix / len, len == radix, short == 1);
        // Neighbouring threads take neighbouring elements of the view, be those in one column or in one row.
        let is_downward = is_first && apart[0] == 1 || is_last && apart[1] == 1;
        let order = move |[a, b]: [usize; 2]| if is_downward { [b, a] } else { [a, b] };
        let cells = order([butterflies as usize, self.count]).map(|n| 0..n);
        // SAFETY: each butterfly has its own `K` elements of the tile, and its own frequencies. If it is also of the first stage, it
        // has the whole column.
        let memory = unsafe { (tile.shared_mut(), target.shared_mut()) };
        team.for_each(cells, memory, |at, (mut tile, mut target)| {
            let [butterfly, c] = order(at).map(|index| index as u32);
            // The butterflies of the last stage are numbered by their lowest frequency.
            let j = butterfly % short;
            let top = if is_last { self.places[butterfly] } else { (butterfly - j) * K as u32 + j };
            let row = |k: usize| top + k as u32 * short;
            let x: [Complex<R>; K] = if is_first {
                let (start, step) = (self.start(0, c) + j as usize * apart[0], short as usize * apart[0]);
                // SAFETY: the source and the target consist of whole columns, and these are rows of one.
                let x: [Complex<R>; K] = unsafe {
                    match self.source {
                        Some(source) => from_fn(|k| *source.get_unchecked(start + k * step)),
                        None => from_fn(|k| *target.get_unchecked_mut(start + k * step)),
                    }
                };
                if done > 1 {
                    let turn = (self.first + c as usize) / inner % done * self.turn;
                    // SAFETY: a row is below the radix, and `radix * done * self.turn` is the number of roots.
                    from_fn(|k| x[k] * unsafe { *self.all_roots.get_unchecked(row(k) as usize * turn) })
                } else {
                    from_fn(|k| directions[0].mirror(x[k]))
                }
            } else {
                // SAFETY: a row is below the radix, and the column below the width.
                from_fn(|k| unsafe { *tile.get_unchecked_mut(self.in_tile(row(k), c)) })
            };
            let y = transform::<R, K>(x, |k| roots[k as u32 * butterflies]);
            if is_last {
                let start = self.start(1, c) + butterfly as usize * apart[1];
                for (k, y) in y.into_iter().enumerate() {
                    // SAFETY: as for the source.
                    let place =
                        unsafe { target.get_unchecked_mut(start + k * butterflies as usize * apart[1]) };
                    *place = directions[1].mirror(y).scale(scale);
                }
            } else {
                for (k, y) in y.into_iter().enumerate() {
                    // SAFETY: as for the loads from the tile, and `short * K * runs` is the number of roots.
                    let (place, root) = unsafe {
                        (
                            tile.get_unchecked_mut(self.in_tile(row(k), c)),
                            roots.get_unchecked(j * k as u32 * runs),
                        )
                    };
                    *place = if k == 0 { y } else { y * root };
                }
            }
        });
    }
}
