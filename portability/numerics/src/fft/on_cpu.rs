//! Transforms by rustfft. Each of the space's threads takes some of the lines.

use std::sync::Arc;

use einkorn::prelude::*;
use einkorn::{Result, interop};
use num_complex::Complex;
use num_traits::Zero;
use rustfft::{Fft, FftPlanner};

use super::Precision;
use super::line::Direction;

/// The elements for which another thread is worth waking.
const ELEMENTS_PER_THREAD: usize = 1 << 12;
/// The neighbouring lines that are gathered together if they are not contiguous. They cover a few cache lines.
const TILE: usize = 16;

pub(super) struct OnCpu<R>([Arc<dyn Fft<R>>; 2]);

/// The source and the target, which may be the same.
#[derive(Clone, Copy)]
struct Ends<T>(*const T, *mut T);

// SAFETY: they are only addresses, and each use says why it does not race.
unsafe impl<T> Sync for Ends<T> {}

impl<R: Precision> OnCpu<R> {
    pub fn new(n: usize) -> Self {
        let mut planner = FftPlanner::new();
        Self([planner.plan_fft_forward(n), planner.plan_fft_inverse(n)])
    }

    pub fn run(
        &self,
        space: &ExecutionSpace,
        direction: Direction,
        inner: usize,
        source: Option<&Span<Complex<R>, 1>>,
        target: &mut Span<Complex<R>, 1>,
    ) -> Result<()> {
        let (plan, len, start) = (&self.0[direction as usize], target.len(), target.as_mut_ptr());
        let (n, ends) = (plan.len(), &Ends(source.map_or(start.cast_const(), Span::as_ptr), start));
        assert!(source.is_none_or(|source| source.len() == len) && len.is_multiple_of(n * inner));
        let (across, scale) = (inner.div_ceil(TILE), direction.scale::<R>(n));
        let tiles = len / (n * inner) * across;
        let work = |thread: usize, threads: usize| {
            let (&Ends(from, to), zeros) = (ends, |len| vec![Complex::zero(); len]);
            let mut scratch = zeros(plan.get_inplace_scratch_len().max(plan.get_immutable_scratch_len()));
            let mut buffer = zeros(if inner > 1 { TILE.min(inner) * n } else { 0 });
            let finish = |lines: &mut [Complex<R>]| {
                if direction == Direction::Inverse {
                    lines.iter_mut().for_each(|z| *z = z.scale(scale));
                }
            };
            for tile in tiles * thread / threads..tiles * (thread + 1) / threads {
                let (first, width) = (
                    tile / across * n * inner + tile % across * TILE,
                    TILE.min(inner - tile % across * TILE),
                );
                if inner == 1 {
                    // SAFETY: `call` has lent both views, which are in host memory and have this line. It is this thread's alone.
                    let line = unsafe { std::slice::from_raw_parts_mut(to.add(first), n) };
                    match from == to.cast_const() {
                        true => plan.process_with_scratch(line, &mut scratch),
                        // SAFETY: as above, and the source is another view.
                        false => plan.process_immutable_with_scratch(
                            unsafe { std::slice::from_raw_parts(from.add(first), n) },
                            line,
                            &mut scratch,
                        ),
                    }
                    finish(line);
                    continue;
                }
                let lines = &mut buffer[..width * n];
                for j in 0..n {
                    // SAFETY: as above, for these elements of the tile.
                    let row = unsafe { std::slice::from_raw_parts(from.add(first + j * inner), width) };
                    lines.chunks_exact_mut(n).zip(row).for_each(|(line, &z)| line[j] = z);
                }
                plan.process_with_scratch(lines, &mut scratch);
                finish(lines);
                for j in 0..n {
                    // SAFETY: as above.
                    let row = unsafe { std::slice::from_raw_parts_mut(to.add(first + j * inner), width) };
                    lines.chunks_exact(n).zip(row).for_each(|(line, z)| *z = line[j]);
                }
            }
        };
        let most = tiles.min(len / ELEMENTS_PER_THREAD + 1);
        interop::call(space, "fft", (source, target), |_| interop::on_threads(space, "fft", most, work))?
    }
}
