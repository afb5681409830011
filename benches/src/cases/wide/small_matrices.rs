//! Dense algebra in local arrays: 5 × 5 systems solved by LU, and the neo-Hookean stress of 3 × 3 deformation
//! gradients. The size is the number of matrices.

use std::array;

use einkorn::Result;
use einkorn::prelude::*;

use super::random;
use crate::case::{Case, Size, Workload};
use crate::cases::wide_case;
use crate::data::{filled, uniform};

pub const LU: Case = wide_case!("wide_lu_5x5", lu, "small_matrices.cu", gpu: [1_280_000], cpu: [250_000]);
pub const STRESS: Case =
    wide_case!("wide_stress_3x3", stress, "small_matrices.cu", gpu: [3_500_000], cpu: [700_000]);

const ORDER: usize = 5;

type Matrix = [[f64; 3]; 3];

/// The matrices are diagonally dominant, so they need no pivoting.
fn lu(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    let n = size[0];
    let on_diagonal = |at: usize| (at / n).is_multiple_of(ORDER + 1);
    let a = filled(space, [ORDER, ORDER, n], |at| uniform(0, at) + if on_diagonal(at) { 5.0 } else { 0.0 })?;
    let b = random(space, [ORDER, n], 1, 0.0..1.0)?;
    Ok(Workload::new(View::<f64, 2>::zeros(space, [ORDER, n])?, move |space, x| {
        space.parallel_for("lu", (0..n).fused(), (x.lanes_mut(0), &a, &b), |s, (mut x, a, b)| {
            let (mut m, mut y) = ([[0.0; ORDER]; ORDER], [0.0; ORDER]);
            for i in 0..ORDER {
                y[i] = b[[i, s]];
                for j in 0..ORDER {
                    m[i][j] = a[[i, j, s]];
                }
            }
            for k in 0..ORDER {
                m[k][k] = 1.0 / m[k][k];
                for i in k + 1..ORDER {
                    let factor = m[i][k] * m[k][k];
                    y[i] -= factor * y[k];
                    for j in k + 1..ORDER {
                        m[i][j] -= factor * m[k][j];
                    }
                }
            }
            for i in (0..ORDER).rev() {
                for j in i + 1..ORDER {
                    y[i] -= m[i][j] * y[j];
                }
                y[i] *= m[i][i];
                x[i] = y[i];
            }
        })
    }))
}

fn determinant(f: &Matrix) -> f64 {
    f[0][0] * (f[1][1] * f[2][2] - f[1][2] * f[2][1]) - f[0][1] * (f[1][0] * f[2][2] - f[1][2] * f[2][0])
        + f[0][2] * (f[1][0] * f[2][1] - f[1][1] * f[2][0])
}

/// `σ = μ / J (F Fᵀ − I) + λ (J − 1) I`, where `J = det F`.
fn stress(space: &ExecutionSpace, size: Size) -> Result<Workload> {
    const MU: f64 = 0.75;
    const LAMBDA: f64 = 1.5;
    let n = size[0];
    let entry = |at: usize| 0.25 * uniform(0, at) + if (at % 9).is_multiple_of(4) { 1.0 } else { 0.0 };
    let gradients: View<Matrix, 1> =
        filled(space, [n], |p| array::from_fn(|i| array::from_fn(|j| entry(9 * p + 3 * i + j))))?;
    Ok(Workload::new(View::<Matrix, 1>::zeros(space, [n])?, move |space, sigma| {
        space.parallel_for("stress", (0..n).fused(), (sigma, &gradients), |p, (sigma, gradients)| {
            let f = gradients[p];
            let volume = determinant(&f);
            let shear = MU / volume;
            for i in 0..3 {
                for j in 0..3 {
                    let mut b = 0.0;
                    for k in 0..3 {
                        b += f[i][k] * f[j][k];
                    }
                    sigma[i][j] = shear * b;
                }
                sigma[i][i] += LAMBDA * (volume - 1.0) - shear;
            }
        })
    }))
}
