//! Other people's crates, unmodified and with their default features.

use einkorn::{ExecutionSpace, Result};
use glam::{DMat3, DVec3, Mat4, Quat, Vec3A, Vec4};
use half::{bf16, f16};
use nalgebra::{Matrix3, Matrix4, UnitQuaternion, Vector3, Vector4};
use num_complex::Complex;
use num_traits::{Euclid, Float, NumCast, PrimInt};
use rand::rngs::{SmallRng, StdRng};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution, Exp1, Gamma, Poisson, StandardNormal, UnitSphere};

use crate::compare::close;
use crate::input::Input;

/// Symmetric, with a dominant diagonal.
fn definite(input: Input) -> Matrix3<f64> {
    let matrix = Matrix3::from_column_slice(&input.tame::<9>());
    matrix + matrix.transpose() + Matrix3::from_diagonal(&Vector3::new(7.0, 14.0, 21.0))
}

fn horner<T: Float>(x: T) -> T {
    (1..6).fold(T::zero(), |sum, k| sum.mul_add(x, T::from(k).unwrap().recip()))
}

agree!(
    nalgebra_products = |input| {
        let [a, b, c, d, e, f] = input.tame();
        let (u, v) = (Vector3::new(a, b, c), Vector3::new(d, e, f));
        (<[f64; 3]>::from(definite(input) * u.cross(&v)), u.dot(&v), u.norm())
    },
    nalgebra_lu = |input| {
        let matrix = Matrix4::from_column_slice(&input.tame::<16>());
        (matrix.lu().solve(&Vector4::repeat(1.0)).map(<[f64; 4]>::from), matrix.determinant())
    },
    nalgebra_inverse =
        |input| Matrix4::from_column_slice(&input.tame::<16>()).try_inverse().map(<[[f64; 4]; 4]>::from),
    nalgebra_cholesky = |input| definite(input).cholesky().map(|factor| <[[f64; 3]; 3]>::from(factor.l())),
    complex_arithmetic = |input| {
        let (a, b) = (Complex::new(input.x, input.y), Complex::new(input.z, 0.5));
        [a * b, a / b, b.inv(), a.conj() - b, b.powu(5)].map(|z| [z.re, z.im])
    },
    traits_of_numbers = |input| {
        let casts = (
            <i32 as NumCast>::from(input.y),
            <f32 as NumCast>::from(input.wide().0),
            Float::integer_decode(input.x),
        );
        (
            horner(input.y),
            horner(input.q),
            casts,
            PrimInt::signed_shr(input.a, 5),
            Euclid::rem_euclid(&input.z, &3.0),
        )
    },
    libm_functions = |input| {
        let Input { x, y, p, .. } = input;
        let doubles = [
            libm::sin(x),
            libm::exp(y),
            libm::pow(x, y),
            libm::erf(y),
            libm::tgamma(y),
            libm::j0(y),
            libm::cbrt(x),
        ];
        (
            doubles,
            [libm::tanf(p), libm::logf(p), libm::asinhf(p)],
            libm::remquo(x, y).0,
            libm::frexp(input.z).0,
        )
    },
    // On the host these are assembly, or chosen by the CPU's features.
    libm_instructions = |input| {
        let Input { x, y, z, p, q, .. } = input;
        (
            libm::sqrt(x),
            libm::sqrtf(p),
            libm::fma(x, y, z),
            libm::fmaf(p, q, p),
            libm::rint(y),
            libm::floor(y),
        )
    },
    half_conversions = |input| {
        let (single, bits) = (f16::from_f32(input.q), f16::from_bits(input.a as u16));
        (
            single.to_f32(),
            bits.to_f64(),
            f16::from_f64(input.q.into()).to_f32(),
            bf16::from_f32(input.p).to_f32(),
        )
    },
    half_arithmetic = |input| {
        let (a, b, c) = (f16::from_bits(input.a as u16), f16::from_f32(input.q), bf16::from_f32(input.q));
        ([a + b, a * b, a / b, a % b].map(f16::to_f32), a < b, (c * c - c).to_f32())
    },
    glam_simd_vectors = |input| {
        let (a, b) =
            (Vec4::new(input.p, input.q, 1.0, -2.5), Vec4::from_array(input.tame().map(|x| x as f32)));
        let picked = Vec4::select(a.cmplt(b), a, b);
        (
            [a.min(b), a.floor(), a.round(), a.abs() * b, picked].map(|v| v.to_array()),
            a.dot(b),
            b.max_element(),
        )
    },
    glam_matrices = |input| {
        let matrix = Mat4::from_cols_array(&input.tame().map(|x| x as f32));
        let point = matrix.transform_point3a(Vec3A::ONE).cross(Vec3A::X).normalize_or_zero();
        (matrix.inverse().to_cols_array(), point.to_array())
    },
    glam_doubles =
        |input| (DMat3::from_cols_array(&input.tame()).inverse() * DVec3::splat(input.y)).to_array(),
    rand_small = |input| {
        let (mut random, mut cards) = (SmallRng::seed_from_u64(input.a), [0_u8, 1, 2, 3, 4, 5, 6, 7]);
        cards.shuffle(&mut random);
        (
            cards,
            random.random::<f64>(),
            random.random_range(-5..1000),
            random.random_range(1.0..2.0_f32),
            random.random_bool(0.3),
        )
    },
);

on_every_space!(
    fn rand_distributions(space: &ExecutionSpace) -> Result<()> {
        close(space, 1e-11, |input| {
            let random = &mut SmallRng::seed_from_u64(input.stream()());
            let [on_sphere, ..] = UnitSphere.sample(random);
            [
                on_sphere,
                StandardNormal.sample(random),
                Exp1.sample(random),
                Gamma::new(0.7, 2.0).unwrap().sample(random),
                Beta::new(2.0, 5.0).unwrap().sample(random),
                Poisson::new(30.0).unwrap().sample(random),
            ]
        })
    }

    fn rand_standard(space: &ExecutionSpace) -> Result<()> {
        close(space, 0.0, |input| StdRng::seed_from_u64(input.a).random::<[f64; 3]>())
    }

    fn nalgebra_eigenvalues(space: &ExecutionSpace) -> Result<()> {
        close(space, 1e-11, |input| {
            let mut values: [f64; 3] = definite(input).symmetric_eigen().eigenvalues.into();
            values.sort_unstable_by(f64::total_cmp);
            values
        })
    }

    fn rotations(space: &ExecutionSpace) -> Result<()> {
        close(space, 1e-5, |input| {
            let [roll, pitch, yaw] = input.tame();
            let double = UnitQuaternion::from_euler_angles(roll, pitch, yaw) * Vector3::x();
            let single =
                Quat::from_rotation_y(pitch as f32).slerp(Quat::from_rotation_z(2.0), 0.3) * Vec3A::X;
            [double.x, double.y, double.z, single.x.into(), single.y.into(), single.z.into()]
        })
    }

    fn complex_functions(space: &ExecutionSpace) -> Result<()> {
        close(space, 1e-13, |input| {
            let [re, im] = input.tame();
            let z = Complex::new(re + 1.5, im);
            bytemuck::cast::<_, [f64; 8]>([z.exp(), z.ln(), z.sqrt(), z.sin()].map(|w| [w.re, w.im]))
        })
    }
);
