use einkorn::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn left() -> f64 {
    let mut x = View::from_slice(&ExecutionSpace::from_env().unwrap(), [4], &[1.0; 4]).unwrap();
    dependency::map(&mut x, |x| x * 2.0).unwrap();
    dependency::norm(&x).unwrap()
}
