//! The numerical library on a GPU, beside cuBLAS, cuFFT and cuSPARSE.

use einkorn::Result;
use einkorn::prelude::*;
use einkorn_numerics::fft::Fft;
use einkorn_numerics::sparse::Csr;
use einkorn_numerics::{Complex, batched, without_vendor_libraries};

use super::numerics::product;
use crate::case::{Baseline, Case, Size, Workload};
use crate::data::{filled, hash, noise, uniform};

/// The baseline of these cases.
pub const fn vendor(sizes: &'static [Size]) -> Baseline {
    Baseline::cuda(include_str!("libraries.cu"), sizes)
}

/// `gemm` with einkorn's own kernels. The size is the order of the matrices.
pub const PORTABLE_GEMM: Case =
    Case { name: "portable_gemm", prepare: product::<true>, bytes: None, baselines: &[vendor(&[&[4096]])] };

/// A complex transform of a cube. The size is its side.
pub const FFT_3D: Case = Case { name: "fft_3d", prepare: cube, bytes: None, baselines: &[vendor(&[&[256]])] };

/// The same with einkorn's own kernels.
pub const PORTABLE_FFT_3D: Case = Case {
    name: "portable_fft_3d",
    prepare: |space, size| without_vendor_libraries(|| cube(space, size)),
    ..FFT_3D
};

/// Solves by LU with pivoting. The size is the number of systems, and their order.
pub const BATCHED_LU: Case = Case {
    name: "batched_lu",
    prepare: systems,
    bytes: Some(|size| 8 * size[0] * size[1] * (size[1] + 2)),
    baselines: &[vendor(&[&[1_000_000, 5], &[1_000_000, 12]])],
};

/// The sparse product of a 27-point stencil on a periodic cube. The size is its side.
pub const CSR_STENCIL: Case =
    Case { name: "csr_stencil", prepare: stencil, bytes: None, baselines: &[vendor(&[&[160]])] };

/// That of a graph whose degrees follow a power law. The size is the number of rows.
pub const CSR_GRAPH: Case =
    Case { name: "csr_graph", prepare: graph, bytes: None, baselines: &[vendor(&[&[1 << 22]])] };

fn cube(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let x = filled(space, [size[0]; 3], |i| Complex::new(uniform(0, 2 * i), uniform(0, 2 * i + 1)))?;
    let mut plan = Fft::new(space, x.extents(), &[0, 1, 2])?;
    Ok(Workload::new(View::<Complex<f64>, 3>::zeros(space, x.extents())?, move |_, y| plan.forward(&x, y)))
}

/// Each row has one large entry, which is off the diagonal.
fn systems(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let (count, n) = (size[0], size[1]);
    let a = filled(space, [count, n, n], |k| {
        uniform(0, k) + if k % n == (k / n + k / (n * n)) % n { n as f64 } else { 0.0 }
    })?;
    let b = filled(space, [count, n], |k| uniform(1, k))?;
    Ok(Workload::new(View::<f64, 2>::zeros(space, [count, n])?, move |space, x| {
        batched::solve(space, &a, &b, x)
    }))
}

fn stencil(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    sparse(space, n.pow(3), |row| {
        let along = |step: usize, k: usize| (row / step + k % 3 + n - 1) % n * step;
        (0..27).map(|k| along(n * n, k / 9) + along(n, k / 3) + along(1, k)).collect()
    })
}

/// One row in `d` has over `4 * d` entries, and the first columns are the most frequent.
fn graph(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    sparse(space, n, |row| {
        let degree = ((4.0 / (1.0 - uniform(2, row))) as usize).min(n.div_ceil(16));
        let share = |k| uniform(3, hash(row) as usize + k);
        (0..degree).map(|k| (share(k) * share(k) * n as f64) as usize).collect()
    })
}

/// The product with a square matrix, given the columns of each row. Those that repeat count once.
fn sparse(space: &ExecutionSpace, n: usize, of_row: impl Fn(usize) -> Vec<usize>) -> Result<Workload> {
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for mut row in (0..n).map(of_row) {
        row.sort_unstable();
        row.dedup();
        columns.extend(row.into_iter().map(|column| column as u32));
        offsets.push(columns.len() as u32);
    }
    let [offsets, columns] = [offsets, columns].map(|all| View::from_slice(space, [all.len()], &all));
    let (offsets, columns) = (offsets?, columns?);
    let (a, x) = (
        Csr::from_rows(space, n, &offsets, &columns, &noise(space, columns.len(), 0)?)?,
        noise(space, n, 1)?,
    );
    Ok(Workload::new(View::<f64, 1>::zeros(space, [n])?, move |space, y| a.multiply(space, 1.0, &x, 0.0, y)))
}
