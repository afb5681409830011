//! A panic in a kernel, and how a program recovers from it.
//!
//! The kernel below reads one element past the end of a view. The failed bounds check becomes an `Err`, and the view
//! that the kernel was writing is poisoned until it is overwritten. The space and all other views go on working.

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};

/// The differences of neighbouring elements, for the first `len` indices.
fn differences(space: &ExecutionSpace, len: usize, x: &View<f64, 1>, dx: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("differences", 0..len, (x, dx), |i, (x, dx)| *dx = x[i + 1] - x[i])?;
    // A CPU returns a panic from the launch. A GPU returns it from the next call that waits, such as this one.
    space.fence()
}

fn main() -> Result<()> {
    let space = ExecutionSpace::from_env()?;
    let x = View::from_slice(&space, [4], &[0.0, 1.0, 4.0, 9.0])?;
    let mut dx = View::<f64, 1>::zeros(&space, [4])?.labelled("dx");

    let error = differences(&space, 4, &x, &mut dx).expect_err("the last iteration reads x[4]");
    println!("{error}");
    assert_eq!(error.kind(), ErrorKind::Panic);
    let bounds = error.kernel_panic().and_then(|panic| panic.bounds()).expect("a bounds check failed");
    assert_eq!((bounds.position, bounds.extent), (4, 4));

    // An incomplete result cannot be read by mistake.
    let error = dx.to_vec().expect_err("dx is poisoned");
    println!("{error}");
    assert_eq!(error.kind(), ErrorKind::Poisoned);

    dx.fill(0.0)?;
    differences(&space, 3, &x, &mut dx)?;
    assert_eq!(dx.to_vec()?, [1.0, 3.0, 5.0, 0.0]);
    println!("recovered on {space}");
    Ok(())
}
