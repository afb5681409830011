//! The harness of einkorn's integration tests. Unlike the built-in one, it counts a test that [skips](skip) as ignored.
//!
//! A test target sets `harness = false` in its manifest, and starts like this:
//!
//! ```text
//! #[macro_use]
//! extern crate einkorn_testing;
//!
//! use einkorn_testing::main;
//! ```
//!
//! `#[test]` and the command line then work as usual, except that output is not captured.

mod child;
mod spaces;

use std::any::Any;
use std::fmt::{Debug, Display};
use std::process::ExitCode;
use std::thread;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

pub use child::{child, in_child, is_child, printed};
pub use einkorn_testing_macros::test;
#[doc(hidden)]
pub use inventory::submit;
pub use spaces::{is_hardware, is_opencl_on_cpu, on_space, require_gpu};

/// A test that `#[test]` has registered.
#[doc(hidden)]
pub struct Test {
    pub path: &'static str,
    pub run: fn() -> Result<(), Failed>,
}

inventory::collect!(Test);

#[doc(hidden)]
#[macro_export]
macro_rules! register {
    ($(#[$attribute:meta])* fn $name:ident $($rest:tt)*) => {
        $(#[$attribute])*
        fn $name $($rest)*

        $crate::submit!($crate::Test {
            path: concat!(module_path!(), "::", stringify!($name)),
            run: || $crate::Outcome::verdict($name()),
        });
    };
}

/// What a test may return.
#[doc(hidden)]
pub trait Outcome {
    fn verdict(self) -> Result<(), Failed>;
}

impl Outcome for () {
    fn verdict(self) -> Result<(), Failed> {
        Ok(())
    }
}

impl<E: Debug> Outcome for Result<(), E> {
    fn verdict(self) -> Result<(), Failed> {
        self.map_err(|cause| format!("{cause:?}").into())
    }
}

/// The payload with which [`skip`] unwinds.
struct Skipped(String);

/// Ends the running test, which is reported as ignored for this reason.
pub fn skip(reason: impl Display) -> ! {
    std::panic::resume_unwind(Box::new(Skipped(reason.to_string())))
}

/// The name that selects the running test.
pub fn test_name() -> String {
    thread::current().name().expect("a test's thread is named after it").to_owned()
}

/// Runs the tests that the command line selects, each on a thread of its own.
pub fn main() -> ExitCode {
    let trial = |test: &'static Test| {
        let (_crate, name) = test.path.split_once("::").expect("a path starts with its crate");
        Trial::ignorable_test(name, || {
            match thread::Builder::new().name(name.into()).spawn(test.run)?.join() {
                Ok(verdict) => verdict.map(|()| Completion::Completed),
                Err(payload) => unwound(&*payload),
            }
        })
    };
    let mut trials: Vec<_> = inventory::iter::<Test>.into_iter().map(trial).collect();
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn unwound(payload: &(dyn Any + Send)) -> Result<Completion, Failed> {
    if let Some(Skipped(reason)) = payload.downcast_ref() {
        return Ok(Completion::ignored_with(reason));
    }
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    Err(text.unwrap_or("the test panicked").into())
}
