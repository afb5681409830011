//! What the topics share.

use std::fmt::Debug;
use std::ops::{Add, Range};

use bytemuck::{Pod, Zeroable};
use einkorn::{
    Error, ErrorKind, ExecutionSpace, Extents, KernelPanic, Layout, NewView, Reducer, Result, Strategy, View,
};
use num_traits::Zero;

pub use einkorn_testing::{in_child, is_child, is_hardware, skip};

/// All that a scatter can be asked for.
pub const STRATEGIES: [Strategy; 8] = {
    use Strategy::*;
    [Automatic, Direct, Atomic, ThreadCopies, ThreadCache, BlockCopies, BlockCache, WarpCombine]
};

/// Picks a problem size that the back end gets through quickly in a debug build.
pub fn scaled<T>(space: &ExecutionSpace, gpu: T, cpu: T, emulator: T) -> T {
    match (is_hardware(space), space.is_gpu()) {
        _ if einkorn_testing::is_opencl_on_cpu(space) => cpu,
        (true, _) => gpu,
        (false, true) => emulator,
        (false, false) => cpu,
    }
}

/// Whether the space is an OpenCL device, whose limits may be lower than those of CUDA and HIP.
pub fn is_opencl(space: &ExecutionSpace) -> bool {
    space.name().starts_with("opencl")
}

/// The outcome of a launch with blocks of 1,024 threads. The test is skipped if OpenCL refuses those.
pub fn with_large_blocks<T>(space: &ExecutionSpace, outcome: Result<T>) -> Result<T> {
    outcome.inspect_err(|error| {
        if is_opencl(space) && error.to_string().contains("blocks of 1024 threads") {
            skip(error);
        }
    })
}

/// Skips a test that only a real GPU gets through in time.
pub fn needs_a_gpu(space: &ExecutionSpace, reason: &str) {
    if !is_hardware(space) || einkorn_testing::is_opencl_on_cpu(space) {
        skip(reason);
    }
}

/// The error of a call that must fail with `kind`, and whose message must hold each of `words`.
#[track_caller]
pub fn fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = outcome.expect_err("the call should fail");
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is missing from: {error}");
    }
    error
}

/// The panic of a launch, which a CPU reports at once and a GPU at the next wait.
#[track_caller]
pub fn panic_of<T>(space: &ExecutionSpace, launch: Result<T>) -> KernelPanic {
    let error = fails(launch.and_then(|_| space.fence()), ErrorKind::Panic, &[]);
    let panic = error.kernel_panic().expect("an error of this kind has a panic").clone();
    assert_eq!(error.to_string(), panic.to_string());
    panic
}

/// Like `assert_eq!`, but shows only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "lengths in case {case:?}");
    if let Some(k) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        panic!("element {k} is {:?}, not {:?}, in case {case:?}", found[k], expected[k]);
    }
}

/// Every index within `extents`, in row-major order.
pub fn indices<const N: usize>(extents: [usize; N]) -> Vec<[usize; N]> {
    let index = |mut number: usize| {
        let mut index = [0; N];
        for axis in (0..N).rev() {
            (number, index[axis]) = (number / extents[axis], number % extents[axis]);
        }
        index
    };
    (0..extents.iter().product()).map(index).collect()
}

/// The range over all of `extents`.
pub fn whole<const N: usize>(extents: [usize; N]) -> [Range<usize>; N] {
    extents.map(|extent| 0..extent)
}

/// A number that is not zero, and differs between any two indices that a test is likely to use.
pub fn tag<const N: usize>(index: [usize; N]) -> u64 {
    index.iter().fold(1, |tag: u64, &i| tag.wrapping_mul(1_000_003).wrapping_add(i as u64))
}

/// A view whose elements are their indices' [`tag`]s.
pub fn tagged<const N: usize, L: Layout>(
    space: &ExecutionSpace,
    extents: [usize; N],
    multiple: usize,
) -> Result<View<u64, N, L>> {
    NewView::from_slice(space, Extents::padded(extents, multiple), &tags(extents))
}

/// The [`tag`] of every index, in row-major order.
pub fn tags<const N: usize>(extents: [usize; N]) -> Vec<u64> {
    indices(extents).into_iter().map(tag).collect()
}

/// An element of 24 bytes that is not an array, so that even a scatter needs its lock.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Triple(pub u64, pub u64, pub u64);

impl Triple {
    /// Adding this panics, which for an atomic happens while the lock is held.
    pub const FORBIDDEN: Self = Self(u64::MAX, 0, 0);
}

impl Add for Triple {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        assert!(self.0.max(other.0) != Self::FORBIDDEN.0, "a forbidden triple");
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Zero for Triple {
    fn zero() -> Self {
        Self(0, 0, 0)
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

/// Terms of both signs and many magnitudes, so that any other grouping changes the last bits of the sum.
pub fn rough_terms(n: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(n as u64);
    (0..n).map(|_| (random.f64() - 0.5) * f64::from(1 << random.u32(..30))).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Pair(pub u64, pub u64);

/// Adds by component.
#[derive(Clone, Copy)]
pub struct Total;

impl Reducer<Pair> for Total {
    fn identity(&self) -> Pair {
        Pair(0, 0)
    }

    fn join(&self, a: Pair, b: Pair) -> Pair {
        Pair(a.0 + b.0, a.1 + b.1)
    }
}

/// The map `x -> a x + b`, wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Affine(pub u32, pub u32);

impl Affine {
    /// One that can be inverted, so that no term of a composition is forgotten.
    pub fn of(i: usize) -> Self {
        Self((i as u32).wrapping_mul(0x9E37_79B9) | 1, i as u32 / 3 + 1)
    }

    pub fn then(self, next: Self) -> Self {
        Self(self.0.wrapping_mul(next.0), self.1.wrapping_mul(next.0).wrapping_add(next.1))
    }
}

/// Composes maps, which is associative and not commutative.
#[derive(Clone, Copy)]
pub struct Compose;

impl Reducer<Affine> for Compose {
    fn identity(&self) -> Affine {
        Affine(1, 0)
    }

    fn join(&self, a: Affine, b: Affine) -> Affine {
        a.then(b)
    }
}

/// A sum that panics when it reaches a limit.
#[derive(Clone, Copy)]
pub struct Below(pub usize);

impl Reducer<usize> for Below {
    fn identity(&self) -> usize {
        0
    }

    fn join(&self, a: usize, b: usize) -> usize {
        assert!(a + b < self.0, "over the limit");
        a + b
    }
}

/// The position and the extent of a bounds check that failed.
pub fn bounds_of(panic: &KernelPanic) -> Option<(usize, usize)> {
    panic.bounds().map(|bounds| (bounds.position, bounds.extent))
}

/// Builds `fixtures/tool.c`, and returns the folder that holds the library and its path.
#[cfg(feature = "profile")]
pub fn profiler() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let [source, library] = ["tool.c", "tool.so"].map(|name| folder.path().join(name));
    std::fs::write(&source, include_str!("../fixtures/tool.c")).unwrap();
    let built =
        std::process::Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(built.unwrap().success());
    (folder, library.to_str().unwrap().to_owned())
}
