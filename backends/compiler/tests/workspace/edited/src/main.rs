//! A kernel that stays as it is while the tests rewrite what it reaches.

use einkorn::prelude::*;

mod function;
mod table;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    space.parallel_reduce("edited", 0..9, (), Sum, |i, ()| function::scale(i) + table::OFFSET).map(drop)
}
