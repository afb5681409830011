use einkorn::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn left() -> f64 {
    let mut x = View::from_slice(&ExecutionSpace::from_env().unwrap(), [4], &[1.0; 4]).unwrap();
    dependency::map(&mut x, |x| x * 2.0).unwrap();
    dependency::norm(&x).unwrap()
}

/// Counts with this library's copy of einkorn, while another library's counts too.
#[unsafe(no_mangle)]
fn count_beside(other: fn(einkorn::AtomicSlice<'_, [u64; 3]>)) -> [u64; 3] {
    let mut cell = [[0; 3]];
    let shared = einkorn::AtomicSlice::new(&mut cell);
    std::thread::scope(|scope| {
        scope.spawn(|| other(shared));
        dependency::count(shared);
    });
    cell[0]
}
