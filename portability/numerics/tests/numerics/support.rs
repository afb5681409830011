//! What the topics share.

use std::fmt::Debug;

use einkorn::prelude::*;
use einkorn::{ErrorKind, Extents, Layout, LayoutStride, Real, Result};
use einkorn_numerics::{Complex, Number};
use fastrand::Rng;
use num_traits::Float;

pub type C = Complex<f64>;
pub type Strided<T, const N: usize> = View<T, N, LayoutStride>;

pub fn wide<T: Number>(x: T) -> C {
    let [re, im] = x.parts().map(Into::into);
    C { re, im }
}

pub fn narrow<T: Number>(z: C) -> T {
    T::from_parts([z.re, z.im].map(T::Real::of))
}

pub fn epsilon<T: Number>() -> f64 {
    T::Real::epsilon().into()
}

/// Numbers whose parts lie between −1 and 1, and that a `T` holds exactly.
pub fn noise<T: Number>(random: &mut Rng, len: usize) -> Vec<C> {
    (0..len).map(|_| wide(narrow::<T>(C::new(2.0 * random.f64() - 1.0, 2.0 * random.f64() - 1.0)))).collect()
}

/// A view that is row-major in `style` 0, column-major in 1, and has gaps along each axis in 2. All have one type, which keeps the kernels few.
pub fn view<T: Number, const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
    style: usize,
    all: &[C],
) -> Result<Strided<T, N>> {
    let (mut strides, mut stride) = ([0; N], if style == 2 { 2 } else { 1 });
    for axis in (0..N).map(|k| if style == 1 { k } else { N - 1 - k }) {
        (strides[axis], stride) = (stride as isize, stride * (extents[axis].max(1) + style / 2));
    }
    NewView::from_slice(
        space,
        Extents::strided(extents, strides),
        &Vec::from_iter(all.iter().map(|&z| narrow(z))),
    )
}

/// A view for a call to overwrite.
pub fn nans<T: Number, const N: usize>(
    space: &ExecutionSpace,
    extents: [usize; N],
    style: usize,
) -> Result<Strided<T, N>> {
    view(space, extents, style, &vec![C::new(f64::NAN, f64::NAN); extents.iter().product()])
}

pub fn read<T: Number, const N: usize>(view: &Span<T, N, impl Layout>) -> Result<Vec<C>> {
    Ok(view.to_vec()?.into_iter().map(wide).collect())
}

pub fn largest(all: &[C]) -> f64 {
    all.iter().fold(0.0, |most, z| z.norm().max(most))
}

/// No element may differ by more than `tolerance` times the largest that is expected.
#[track_caller]
pub fn assert_close(found: &[C], expected: &[C], tolerance: f64, case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{case:?}");
    let bound = tolerance * largest(expected);
    for (k, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).norm() <= bound,
            "element {k} is {found}, not {expected}, in case {case:?}"
        );
    }
}

/// The product of two row-major matrices.
pub fn product(a: &[C], b: &[C], [rows, depth, columns]: [usize; 3]) -> Vec<C> {
    (0..rows * columns)
        .map(|at| (0..depth).map(|k| a[at / columns * depth + k] * b[k * columns + at % columns]).sum())
        .collect()
}

/// Asserts that `x` solves `a x = b` as well as rounding allows, however ill-conditioned `a` is.
#[track_caller]
pub fn assert_solves<T: Number>(a: &[C], x: &[C], b: &[C], n: usize, case: impl Debug) {
    let bound = 8.0 * n as f64 * epsilon::<T>() * largest(a) * largest(x);
    for (found, expected) in product(a, x, [n, n, b.len() / n.max(1)]).iter().zip(b) {
        assert!((found - expected).norm() <= bound, "a row gives {found}, not {expected}, in case {case:?}");
    }
}

/// `a aᴴ + 1`, which is positive definite.
pub fn definite<T: Number>(a: &[C], n: usize) -> Vec<C> {
    let entry = |i: usize, j: usize| {
        (0..n).map(|k| a[i * n + k] * a[j * n + k].conj()).sum::<C>() + f64::from(u8::from(i == j))
    };
    (0..n * n).map(|at| wide(narrow::<T>(entry(at / n, at % n)))).collect()
}

/// A square matrix with `other` wherever `keeps` is false.
pub fn masked(a: &[C], n: usize, other: f64, keeps: impl Fn(usize, usize) -> bool) -> Vec<C> {
    a.iter().enumerate().map(|(at, &z)| if keeps(at / n % n, at % n) { z } else { other.into() }).collect()
}

/// The whole matrix of three diagonals of blocks of order `m`.
pub fn unband(diagonals: [&[C]; 3], rows: usize, m: usize) -> Vec<C> {
    let entry = |i: usize, j: usize| {
        diagonals.get((j / m + 1).wrapping_sub(i / m)).map_or(C::ZERO, |part| part[i * m + j % m])
    };
    (0..rows * rows).map(|at| entry(at / rows, at % rows)).collect()
}

#[track_caller]
pub fn fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = outcome.expect_err("the call should fail");
    assert!(
        error.kind() == kind && words.iter().all(|word| error.to_string().contains(word)),
        "{error:?} lacks {words:?}"
    );
}

/// An array that `reference.py` has stored, in row-major order.
pub fn numpy(name: &str) -> Vec<C> {
    let all: serde_json::Value = serde_json::from_str(include_str!("../reference.json")).unwrap();
    let pair = |pair: &serde_json::Value| C::new(pair[0].as_f64().unwrap(), pair[1].as_f64().unwrap());
    all[name].as_array().expect(name).iter().map(pair).collect()
}

/// The inputs of `reference.py`.
pub fn waves(len: usize, seed: usize) -> Vec<C> {
    (0..len).map(|k| ((k * k + seed) % 101) as f64).map(|t| C::new(t.sin(), (0.5 * t).cos())).collect()
}

pub fn real_parts(all: &[C]) -> Vec<C> {
    all.iter().map(|z| z.re.into()).collect()
}

/// Runs a test with NVIDIA's libraries, and on their GPUs once more without them.
pub fn both_ways(space: &ExecutionSpace, test: impl Fn() -> Result<()>) -> Result<()> {
    test()?;
    if space.name().starts_with("cuda") { einkorn_numerics::without_vendor_libraries(test) } else { Ok(()) }
}
