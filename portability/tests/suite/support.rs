//! What the topics share.

use std::fmt::{Debug, Display};
use std::io::Write;
use std::ops::{Add, Range};
use std::process::Command;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use einkorn::{Error, ErrorKind, ExecutionSpace, Result};
use num_traits::Zero;

/// Runs `test` on a space of its own, so that one test's panic cannot reach another's launches.
pub fn run(backend: &str, test: fn(&ExecutionSpace) -> Result<()>) -> Result<()> {
    // It stays open, or CUDA would destroy and rebuild its context between tests.
    static CUDA: OnceLock<Result<ExecutionSpace>> = OnceLock::new();
    if backend == "cuda"
        && let Err(cause) = CUDA.get_or_init(|| ExecutionSpace::open("cuda"))
    {
        let required = std::env::var("EINKORN_REQUIRE").unwrap_or_default();
        assert!(required.is_empty(), "EINKORN_REQUIRE={required}, but cuda does not open: {cause}");
        return skip(cause);
    }
    let space = ExecutionSpace::open(backend)?;
    test(&space)?;
    space.fence()
}

fn test_name() -> String {
    std::thread::current().name().expect("the harness names a test's thread after it").to_owned()
}

/// Says why the running test does nothing. The harness would capture `eprintln!`.
pub fn skip(reason: impl Display) -> Result<()> {
    let line = format!("skipped {}: {reason}\n", test_name());
    std::io::stderr().write_all(line.as_bytes()).expect("standard error is open");
    Ok(())
}

/// Whether this process is one that [`in_child`] started.
pub fn is_child() -> bool {
    std::env::var_os("EINKORN_SUITE_CHILD").is_some()
}

/// Runs the current test again, alone in a process with these variables, and returns all that it printed.
pub fn in_child(variables: &[(&str, &str)]) -> String {
    let output = Command::new(std::env::current_exe().unwrap())
        .args([&test_name(), "--exact", "--nocapture"])
        .env("EINKORN_SUITE_CHILD", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{}\n{printed}", output.status);
    printed
}

/// Whether the space is a GPU and not the emulator.
pub fn is_hardware(space: &ExecutionSpace) -> bool {
    space.is_gpu() && !space.name().starts_with("emulator")
}

/// Picks a problem size that the back end gets through quickly in a debug build.
pub fn scaled<T>(space: &ExecutionSpace, gpu: T, cpu: T, emulator: T) -> T {
    match (is_hardware(space), space.is_gpu()) {
        (true, _) => gpu,
        (false, true) => emulator,
        (false, false) => cpu,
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
        assert!(other.0 != Self::FORBIDDEN.0, "a forbidden triple");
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
