use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    ExecutionSpace::from_env()?.parallel_for("timing", 0..9, (), |i, ()| assert!(i < 9))
}
