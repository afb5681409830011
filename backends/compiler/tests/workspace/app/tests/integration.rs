use einkorn::prelude::*;

#[test]
fn integration() -> einkorn::Result<()> {
    ExecutionSpace::from_env()?.parallel_for("integration", 0..9, (), |i, ()| assert!(i < 9))
}
