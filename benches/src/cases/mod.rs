//! The cases. Each is a Rust file, with its native sources beside it.

mod algorithms;
mod aside;
mod atomics;
mod black_scholes;
mod cg;
mod copies;
mod hydro;
mod launch;
mod libraries;
mod matmul;
mod melt;
mod nbody;
mod numerics;
mod packs;
mod replay;
mod scatter;
mod spmv;
mod stencil;
mod stream;
mod sum;
mod transpose;
mod wide;

use crate::case::{Case, Trial};

/// Defines a case of the wide suite. `$source` has both baselines, and each group has one size.
macro_rules! wide_case {
    ($name:literal, $prepare:expr, $source:literal, gpu: $gpu:expr, cpu: $cpu:expr) => {
        $crate::case::Case {
            name: $name,
            prepare: $prepare,
            bytes: None,
            baselines: &[
                $crate::case::Baseline::cuda(include_str!($source), &[&$gpu]),
                $crate::case::Baseline::openmp(include_str!($source), &[&$cpu]),
            ],
        }
    };
}
use wide_case;

/// In the order of the report.
const CASES: &[Case] = &[
    stream::COPY,
    stream::MUL,
    stream::ADD,
    stream::TRIAD,
    stream::DOT,
    stream::COPY_F32,
    stream::MUL_F32,
    stream::ADD_F32,
    stream::TRIAD_F32,
    stream::DOT_F32,
    stencil::CASE,
    nbody::CASE,
    black_scholes::CASE,
    melt::CASE,
    hydro::CASE,
    matmul::ROWS,
    matmul::TILES,
    launch::CASE,
    wide::jacobi::CHAINS,
    replay::CASE,
    sum::CASE,
    copies::CONTIGUOUS,
    copies::ROUND_TRIP,
    copies::TRANSPOSE,
    copies::TRANSPOSE_F32,
    copies::OVERLAP,
    atomics::HISTOGRAM,
    atomics::ADD_F32,
    atomics::MAX,
    atomics::TICKET,
    atomics::LOCKED_ADD,
    atomics::WIDE_SWAP,
    scatter::F64_UNIFORM,
    scatter::F64_SKEWED,
    scatter::U32_UNIFORM,
    scatter::U32_SKEWED,
    spmv::CASE,
    spmv::WITHOUT_HINTS,
    cg::CASE,
    transpose::CASE,
    packs::TRIAD,
    packs::STENCIL,
    algorithms::SCAN_U32,
    algorithms::SCAN_U64,
    algorithms::SCAN_F32,
    algorithms::SCAN_F64,
    algorithms::COPY_IF_U32,
    algorithms::COPY_IF_F64,
    algorithms::SORT_U32,
    algorithms::SORT_F64,
    algorithms::SORT_PAIRS,
    algorithms::EXACT_SUM,
    numerics::GEMM,
    numerics::FFT,
    numerics::SIMD,
    libraries::PORTABLE_GEMM,
    libraries::FFT_3D,
    libraries::PORTABLE_FFT_3D,
    libraries::BATCHED_LU,
    libraries::CSR_STENCIL,
    libraries::CSR_GRAPH,
];

fn all() -> impl Iterator<Item = &'static Case> {
    CASES.iter().chain(wide::CASES).chain(aside::CASES)
}

/// Every case, in each of its groups, at each of its sizes.
pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for case in all() {
        for baseline in case.baselines {
            let (group, source) = (baseline.group, baseline.source);
            trials.extend(baseline.sizes.iter().map(|&size| Trial { case, group, source, size }));
        }
    }
    trials
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use einkorn::{ExecutionSpace, Result};

    use super::*;

    #[test]
    fn names_are_unique() {
        let trials = trials();
        assert_eq!(trials.iter().map(Trial::id).collect::<HashSet<_>>().len(), trials.len());
    }

    #[test]
    fn small_cases_agree_on_serial_and_the_emulator() -> Result<()> {
        for case in all() {
            let size = &*case.baselines[0].sizes[0].iter().map(|&n| n.min(13)).collect::<Vec<_>>().leak();
            let digest = |backend| {
                let space = ExecutionSpace::open(backend)?;
                let mut workload = (case.prepare)(&space, size)?;
                workload.run(&space, 2)?;
                Result::Ok((workload.digest()?, workload.tolerance))
            };
            let (serial, tolerance) = digest("serial")?;
            assert!(digest("emulator")?.0.agrees_with(serial, tolerance), "{}", case.name);
        }
        Ok(())
    }
}
