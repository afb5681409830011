use std::hint::black_box;

use einkorn::prelude::*;

#[derive(Clone, Copy)]
struct Settings {
    scale: u64,
    name: &'static str,
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let mut x = View::<u64, 1>::zeros(&space, [8])?;
    let table: &'static [u64] = vec![1; 8].leak();
    space.parallel_for("slice", 0..8, &mut x, move |i, x| *x = table[i])?;
    let settings = black_box(Settings { scale: 2, name: "argon" });
    space.parallel_for("text", 0..8, &mut x, move |i, x| *x = settings.name.as_bytes()[i].into())?;
    let step: fn(u64) -> u64 = black_box(u64::isqrt);
    space.parallel_for("pointer", 0..8, &mut x, move |_, x| *x = step(*x))?;
    let object: &'static (dyn Fn(u64) -> u64 + Sync) = black_box(&|n| n + 1);
    space.parallel_for("object", 0..8, &mut x, move |_, x| *x = object(*x))?;
    let large = black_box([1_u64; 5000]);
    space.parallel_for("large", 0..8, &mut x, move |i, x| *x = large[i])?;
    space.parallel_for("frame", 0..8, &mut x, |i, x| *x = black_box(&mut [0_u64; 100_000])[i])?;
    let mut names = View::from_slice(&space, [1], &["argon"])?;
    space.parallel_for("load", 0..8, (&names, &mut x), |i, (names, x)| *x = names[0].as_bytes()[i].into())?;
    space.parallel_for("store", 0..1, &mut names, |_, name| *name = "neon")?;
    // The reference comes along, but the kernel does not follow it.
    space.parallel_for("allowed", 0..8, &mut x, move |_, x| *x *= { settings }.scale)
}
