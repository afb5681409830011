use einkorn::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn right() -> f64 {
    let mut x = View::from_slice(&ExecutionSpace::from_env().unwrap(), [4], &[1.0; 4]).unwrap();
    dependency::map(&mut x, |x| x * 3.0).unwrap();
    dependency::norm(&x).unwrap()
}

#[unsafe(no_mangle)]
fn count(cell: einkorn::AtomicSlice<'_, [u64; 3]>) {
    dependency::count(cell);
}
