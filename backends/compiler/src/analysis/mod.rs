//! Questions about IR. Nothing here changes a module.

pub mod call_chains;
pub mod failing;
pub mod load_bound;
pub mod loops;
pub mod nest;
pub mod parameters;
pub mod provenance;
pub mod repeatable;
pub mod stack;

use std::hash::Hash;

use petgraph::graphmap::DiGraphMap;

/// Whether the graph with these edges has a cycle.
pub fn has_cycle<T: Copy + Ord + Hash>(edges: impl IntoIterator<Item = (T, T)>) -> bool {
    petgraph::algo::is_cyclic_directed(&DiGraphMap::<T, ()>::from_edges(edges))
}
