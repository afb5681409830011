//! Runs a function as a kernel and in a loop.

use einkorn::prelude::*;
use einkorn::{Element, Result};

use crate::input::{Input, inputs};
use crate::words::{Words, record};
use einkorn_testing::is_hardware;

/// What einkorn asks of a kernel.
pub trait Kernel<T>: Fn(Input) -> T + Copy + Send + Sync + 'static {}

impl<T, F: Fn(Input) -> T + Copy + Send + Sync + 'static> Kernel<T> for F {}

/// Inputs, each with what the back end and what the host make of it.
pub fn both<T: Element + bytemuck::Zeroable>(
    space: &ExecutionSpace,
    label: &str,
    kernel: impl Kernel<T>,
) -> Result<Vec<(Input, T, T)>> {
    // The other back ends run the host's own code, so a few inputs say as much as all.
    let stride = if is_hardware(space) { 1 } else { 331 };
    let inputs: Vec<_> = inputs().iter().step_by(stride).copied().collect();
    let (from, mut all) = (View::from_slice(space, [inputs.len()], &inputs)?, Vec::new());
    // Under `EINKORN_SPECIALISE=always`, these launches run the checked, the fast and the specialised copy.
    for _ in 0..if is_hardware(space) { 3 } else { 1 } {
        let mut to = View::zeros(space, [inputs.len()])?;
        space.parallel_for(label, 0..inputs.len(), (&from, &mut to), move |i, (from, to)| {
            *to = kernel(from[i])
        })?;
        all.extend(inputs.iter().zip(to.to_vec()?).map(|(&input, found)| (input, found, kernel(input))));
    }
    Ok(all)
}

pub fn same_bits<T: Words>(space: &ExecutionSpace, label: &str, kernel: impl Kernel<T>) -> Result<()> {
    for (input, found, expected) in both(space, label, move |input| record(kernel(input)))? {
        assert!(found == expected, "{label} of {input:?}\n   found {found:x?}\nexpected {expected:x?}");
    }
    Ok(())
}

/// For results that pass through a maths library. They may differ by `tolerance`, relative to one or more.
pub fn close<const K: usize>(
    space: &ExecutionSpace,
    tolerance: f64,
    kernel: impl Kernel<[f64; K]>,
) -> Result<()> {
    for (input, found, expected) in both(space, "close", kernel)? {
        let near = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * b.abs().max(1.0);
        assert!(
            found.iter().zip(&expected).all(near),
            "{input:?}\n   found {found:?}\nexpected {expected:?}"
        );
    }
    Ok(())
}
