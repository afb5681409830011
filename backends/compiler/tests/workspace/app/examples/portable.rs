use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    space.parallel_for("sine", 0..9, (), |i, ()| assert!((i as f64).sin() <= 1.0))
}
