//! `sort_by_key`, with particles that are ordered by their position.
//!
//! The sort rearranges a view of keys and a view of values in the same way, without leaving the device. It is stable:
//! particles at the same position keep their order.

use einkorn::algorithms::sort_by_key;
use einkorn::prelude::*;

fn main() -> einkorn::Result<()> {
    let space = ExecutionSpace::from_env()?;
    let n = 500;
    let position = |id: usize| (10.0 * (id as f32).sin()).round();
    let mut order: Vec<usize> = (0..n).collect();
    let mut positions = View::from_slice(&space, [n], &(0..n).map(position).collect::<Vec<_>>())?;
    let mut ids = View::from_slice(&space, [n], &order)?;

    sort_by_key(&space, &mut positions, &mut ids)?;

    order.sort_by(|&a, &b| position(a).partial_cmp(&position(b)).unwrap());
    assert_eq!(ids.to_vec()?, order);
    assert!(positions.to_vec()?.is_sorted());
    println!("the leftmost particles are {:?}, on {space}", &order[..4]);
    Ok(())
}
