//! Kernels whose code the tests read. Each is in a function of its name. Tiles keep a lane to one iteration.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use einkorn::Result;
use einkorn::prelude::*;

fn stencil(space: &ExecutionSpace, u: &View<f64, 2>, v: &mut View<f64, 2>) -> Result<()> {
    space.parallel_for("\"; label {0} $x\n", [1..9, 1..9], (u, v), |[i, j], (u, v)| {
        *v = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]; // the stencil's line
    })
}

fn sum(space: &ExecutionSpace, x: &View<f64, 1>) -> Result<f64> {
    space.parallel_reduce("sum", 0..9, x, Sum, |i, x| x[i])
}

fn plain(space: &ExecutionSpace, x: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("plain", (0..9).tiles([9]), x, |_, x| *x = *x * *x + 1.0)
}

fn fused(space: &ExecutionSpace, x: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("fused", (0..9).tiles([9]).fused(), x, |_, x| *x = *x * *x + 1.0)
}

fn remainder(space: &ExecutionSpace, x: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("remainder", 0..9, x, |i, x| *x %= i as f64)
}

/// LLVM's `slsr` pass takes the two offsets to differ by a constant.
fn opposite_steps(space: &ExecutionSpace, x: &View<u32, 1>, y: &mut View<u32, 1>) -> Result<()> {
    space.parallel_for("steps", (1..9).tiles([9]), (x, y), |i, (x, y)| {
        let (at, flag) = (x.as_slice().unwrap().as_ptr().wrapping_add(i), *y > 7);
        // SAFETY: `i` is from one to below the length.
        *y = unsafe { (*at.sub(usize::from(!flag))).wrapping_sub(*at.sub(usize::from(flag))) };
    })
}

fn calls(space: &ExecutionSpace, x: &mut View<u32, 1>) -> Result<()> {
    #[inline(never)]
    fn apart(n: u32) -> u32 {
        n.pow(n)
    }
    space.parallel_for("calls", 0..9, x, |_, x| *x = apart(*x))
}

fn errata(space: &ExecutionSpace, x: &mut View<u32, 1>) -> Result<()> {
    space.parallel_for("errata", (0..9).tiles([9]), x, |i, x| {
        *x = f32::from((*x as i16).wrapping_abs() < (i as i16).wrapping_neg()).to_bits()
            + u32::from(f32::from_bits(*x) as u16 > i as u16);
    })
}

macro_rules! orderings {
    ($($name:ident $order:ident)*) => {$(
        fn $name(space: &ExecutionSpace, x: &mut View<u32, 1>) -> Result<()> {
            // SAFETY: the element is aligned, and this iteration's.
            space.parallel_for("std", (0..9).tiles([9]), x, |_, x| _ = unsafe { AtomicU32::from_ptr(x) }.fetch_add(3, $order))
        }
    )*};
}

orderings!(relaxed Relaxed acquire Acquire release Release sequential SeqCst);

fn triad(space: &ExecutionSpace, a: &mut View<f64, 1>, b: &View<f64, 1>, c: &View<f64, 1>) -> Result<()> {
    space.parallel_for("triad", 0..9, (a, b, c), |i, (a, b, c)| *a = b[i] + 0.4 * c[i])
}

fn aligned(space: &ExecutionSpace, x: &mut View<u32, 1>) -> Result<()> {
    #[derive(Clone, Copy)]
    #[repr(align(64))]
    struct Wide([u32; 17]);
    let wide = Wide([x.len() as u32; 17]);
    space.parallel_for("aligned", 0..9, x, move |i, x| *x = { wide }.0[i])
}

fn sine(space: &ExecutionSpace, x: &mut View<f64, 1>) -> Result<()> {
    space.parallel_for("sine", 0..9, x, |_, x| *x = x.sin().powf(f64::from((*x as f32).exp())))
}

fn on_the_cpu(space: &ExecutionSpace) -> Result<()> {
    space.parallel_for("cpu", (0..9).host_only(), (), |i, ()| drop(std::hint::black_box(i.to_string())))
}

fn main() -> Result<()> {
    let space = &ExecutionSpace::from_env()?;
    let (x, n) = (&mut View::zeros(space, [9])?, &mut View::zeros(space, [9])?);
    stencil(space, &View::zeros(space, [10; 2])?, &mut View::zeros(space, [10; 2])?)?;
    sum(space, x)?;
    triad(space, x, &View::zeros(space, [9])?, &View::zeros(space, [9])?)?;
    [plain, fused, remainder, sine].iter().try_for_each(|kernel| kernel(space, x))?;
    [calls, errata, aligned, relaxed, acquire, release, sequential].iter().try_for_each(|kernel| kernel(space, n))?;
    opposite_steps(space, n, &mut View::zeros(space, [9])?)?;
    atomics::run(space)?;
    teams::run(space)?;
    views::run(space)?;
    on_the_cpu(space)
}

mod atomics;
mod teams;
mod views;
