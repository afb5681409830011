use einkorn::prelude::*;

fn collect(n: usize) -> u64 {
    let list: Vec<u64> = (0..n as u64).collect();
    std::hint::black_box(&list).iter().sum()
}

fn helper(n: usize) -> u64 {
    collect(n + 1)
}

unsafe extern "C" {
    safe fn getpid() -> i32;
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let mut x = View::<u64, 1>::zeros(&space, [8])?;
    space.parallel_for("allocation", 0..8, &mut x, |i, x| *x = helper(i))?;
    space.parallel_for("file", 0..8, &mut x, |_, x| *x = std::fs::metadata("in").is_ok().into())?;
    space.parallel_for("two faults", 0..8, &mut x, |_, x| {
        *x = getpid() as u64;
        *x += std::time::Instant::now().elapsed().as_secs();
    })?;
    space.parallel_for("catch", 0..8, &mut x, |i, x| {
        *x = std::panic::catch_unwind(|| 9 / i as u64).is_ok().into();
    })?;
    space.parallel_for("allowed", (0..8).host_only(), &mut x, |i, x| *x = helper(i))
}
