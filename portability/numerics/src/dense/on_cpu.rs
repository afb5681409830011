//! Matrix products by faer. Each of the space's threads computes one block of the result, or for a large product faer shares out the work.

use std::sync::OnceLock;

use einkorn::prelude::*;
use einkorn::{LayoutStride, Result, interop};
use faer::linalg::matmul::matmul_with_conj;
use faer::{Accum, Conj, MatMut, MatRef, Par};
use num_complex::Complex;

use super::pool::in_pool;
use super::products::Factor;
use crate::Number;

/// The multiplications for which another thread is worth waking.
const WORK_PER_THREAD: usize = 1 << 16;
/// From so many threads and multiplications for each, faer's own schedule repays its start. It packs each part of a factor once, and not
/// for each block, and lets fast threads take more.
const SHARED_THREADS: usize = 4;
const SHARED_WORK_PER_THREAD: usize = 1 << 27;
/// Blocks start at multiples of this, so that faer's kernels are full and no two threads write one cache line.
const GRAIN: usize = 16;

/// faer's product, for a type that it knows.
pub trait FaerProduct: Sized {
    /// `c = alpha * a * b`, or `c += …` if it `adds`. Each factor says whether it is conjugated.
    fn faer_product(
        alpha: Self,
        factors: [(MatRef<'_, Self>, bool); 2],
        adds: bool,
        c: MatMut<'_, Self>,
        par: Par,
    );
}

macro_rules! products {
    ($($T:ty),*) => {$(
        impl FaerProduct for $T {
            #[inline]
            fn faer_product(alpha: Self, factors: [(MatRef<'_, Self>, bool); 2], adds: bool, c: MatMut<'_, Self>, par: Par) {
                let [a, b] = factors.map(|(matrix, is_conjugated)| (matrix, if is_conjugated { Conj::Yes } else { Conj::No }));
                matmul_with_conj(c, if adds { Accum::Add } else { Accum::Replace }, a.0, a.1, b.0, b.1, alpha, par);
            }
        }
    )*};
}

products!(f32, f64, Complex<f32>, Complex<f64>);

/// Where the elements of a matrix lie. A vector is one column.
#[derive(Clone, Copy)]
struct Place<T> {
    start: *mut T,
    extents: [usize; 2],
    strides: [isize; 2],
}

// SAFETY: it only describes memory, and each use says why it does not race.
unsafe impl<T> Sync for Place<T> {}
// SAFETY: as above.
unsafe impl<T> Send for Place<T> {}

impl<T: Number> Place<T> {
    fn of<const N: usize>(view: &Span<T, N, LayoutStride>) -> Self {
        let (extents, strides) = (view.extents(), view.strides());
        let (extents, strides) =
            ([extents[0], *extents.get(1).unwrap_or(&1)], [strides[0], *strides.get(1).unwrap_or(&0)]);
        Self { start: view.as_ptr().cast_mut(), extents, strides }
    }

    fn part(&self, corner: [usize; 2], extents: [usize; 2]) -> Self {
        let offset = corner[0] as isize * self.strides[0] + corner[1] as isize * self.strides[1];
        Self { start: self.start.wrapping_offset(offset), extents, ..*self }
    }

    /// # Safety
    ///
    /// The elements exist, and nothing else writes them during `'a`.
    unsafe fn read<'a>(self) -> MatRef<'a, T> {
        // SAFETY: as the caller has promised.
        unsafe {
            MatRef::from_raw_parts(
                self.start,
                self.extents[0],
                self.extents[1],
                self.strides[0],
                self.strides[1],
            )
        }
    }

    /// # Safety
    ///
    /// The elements exist and are distinct, and nothing else uses them during `'a`.
    unsafe fn write<'a>(self) -> MatMut<'a, T> {
        // SAFETY: as the caller has promised.
        unsafe {
            MatMut::from_raw_parts_mut(
                self.start,
                self.extents[0],
                self.extents[1],
                self.strides[0],
                self.strides[1],
            )
        }
    }
}

/// The corner and the extents of one thread's block. The grid of blocks is that whose blocks are the nearest to squares.
fn block(extents: [usize; 2], thread: usize, threads: usize) -> ([usize; 2], [usize; 2]) {
    let sides =
        |grid: [usize; 2]| [0, 1].map(|axis| extents[axis].div_ceil(grid[axis]).next_multiple_of(GRAIN));
    let grids = (1..=threads)
        .filter(|&columns| threads.is_multiple_of(columns))
        .map(|columns| [threads / columns, columns]);
    let grid = grids.min_by_key(|&grid| sides(grid).iter().sum::<usize>()).expect("there is a thread");
    let (sides, at) = (sides(grid), [thread / grid[1], thread % grid[1]]);
    let corner = [0, 1].map(|axis| (at[axis] * sides[axis]).min(extents[axis]));
    (corner, [0, 1].map(|axis| sides[axis].min(extents[axis] - corner[axis])))
}

/// `c = alpha * a * b + beta * c`, where `b` and `c` are matrices or vectors of the right extents.
pub(super) fn multiply<T: Number, const N: usize>(
    space: &ExecutionSpace,
    label: &str,
    alpha: T,
    a: &Factor<'_, T>,
    (b, conjugates_b): (&Span<T, N, LayoutStride>, bool),
    beta: T,
    c: &mut Span<T, N, LayoutStride>,
) -> Result<()> {
    let (left, right, result) =
        (Place::of(&a.view), Place::of(b), Place { start: c.as_mut_ptr(), ..Place::of(c) });
    let (depth, conjugates_a) = (if alpha.is_zero() { 0 } else { left.extents[1] }, a.is_conjugated);
    // SAFETY: `call` lends these views, which are in host memory, and only reads the factors. Blocks that run together do not overlap.
    let product = move |corner @ [i, j]: [usize; 2], extents @ [rows, columns]: [usize; 2], par| unsafe {
        let (a, b) = (left.part([i, 0], [rows, depth]).read(), right.part([0, j], [depth, columns]).read());
        let c = result.part(corner, extents).write();
        T::faer_product(alpha, [(a, conjugates_a), (b, conjugates_b)], !beta.is_zero(), c, par);
    };
    // A thread of one pool cannot work for another.
    let (all, may_share) =
        (c.len().saturating_mul(depth), N == 2 && rayon_core::current_thread_index().is_none());
    let sharing = OnceLock::new();
    let work = |thread, threads| {
        let is_shared = may_share && threads >= SHARED_THREADS && all / threads >= SHARED_WORK_PER_THREAD;
        if is_shared {
            _ = sharing.set(threads);
        }
        let (corner, extents) = block(result.extents, thread, threads);
        if extents.contains(&0) {
            return;
        }
        if depth == 0 || !beta.is_zero() && !beta.is_one() {
            // SAFETY: as above.
            let c = unsafe { result.part(corner, extents).write() };
            faer::zip!(c).for_each(|faer::unzip!(c)| *c = if beta.is_zero() { beta } else { *c * beta });
        }
        if depth > 0 && !is_shared {
            product(corner, extents, Par::Seq);
        }
    };
    interop::call(space, label, (&a.view, b, c), |_| {
        interop::on_threads(space, label, all / WORK_PER_THREAD + 1, work)?;
        let Some(&threads) = sharing.get() else { return Ok(()) };
        let extents = result.extents;
        in_pool(space, label, threads, move || product([0, 0], extents, Par::rayon(threads)))
    })?
}
