use einkorn::prelude::*;

fn sorted(space: &ExecutionSpace) -> einkorn::Result<View<f64, 1>> {
    let mut x = View::zeros(space, [1000])?;
    space.parallel_for("sorted", 0..1000, &mut x, |i, x| {
        let mut list = [i % 7, i % 11, i % 3, i % 5, i % 13];
        list.sort_unstable();
        *x = (0..i % 9).map(|k| (list[k % 5] * k) as f64).sum();
    })?;
    Ok(x)
}

fn unused(space: &ExecutionSpace) -> einkorn::Result<()> {
    space.parallel_for("unused", 0..9, (), |i, ()| assert!(i < 9))
}

/// With AVX, LLVM 22 would load `own` after it has stored it.
#[inline(never)]
fn exchange(new: &[u32], own: &mut [u32], old: &mut [u32]) {
    for ((&new, own), old) in new.iter().zip(own).zip(old) {
        *old = if new > 0 { std::mem::replace(own, new) } else { 9 };
    }
}

/// The same, under the mask that LLVM would give a loop of at most 15 iterations.
#[inline(never)]
fn drain(list: &mut [f64; 15], len: usize) -> f64 {
    list[..len].iter_mut().map(std::mem::take).sum()
}

// A unit with kernels may have assembly too.
std::arch::global_asm!(".pushsection .rodata", ".globl LENGTH", "LENGTH: .byte 13", ".popsection");

unsafe extern "C" {
    safe static LENGTH: u8;
}

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    match std::env::args().nth(1).as_deref() {
        Some("fused") => return Ok(println!("{:?}", dependency::fused_of_101(&space)?)),
        Some("order") => return Ok(println!("{:?}", dependency::adds_in_order(&space)?)),
        Some("gathers") => return Ok(println!("{:?}", dependency::fuses_gathers(&space)?)),
        Some("exchange") => {
            let (new, mut old) = (Vec::from_iter((0..400).map(|i| i % 2)), vec![0; 400]);
            exchange(std::hint::black_box(&new), std::hint::black_box(&mut [7; 400]), std::hint::black_box(&mut old));
            let drained = drain(std::hint::black_box(&mut [2.0; 15]), LENGTH.into());
            return Ok(println!("{} {drained}", old.iter().sum::<u32>()));
        }
        Some(_) => unused(&space)?,
        None => {}
    }
    let mut x = sorted(&space)?;
    dependency::map(&mut x, |x| x % 50.0)?;
    println!("{} {}", dependency::norm(&x)?, cfg!(users_flag));
    Ok(())
}

#[test]
fn unit() -> einkorn::Result<()> {
    ExecutionSpace::from_env()?.parallel_for("unit", 0..9, (), |i, ()| assert!(i < 9))
}
