//! Which blocks there are: the leaves of a quadtree or an octree over the unit square or cube. Every rank keeps the whole tree.
//!
//! The axes are z, y and x. In two dimensions, everything is one cell thick along z. Leaves that share a face differ by at most one level.

use std::array::from_fn;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::{Result, ensure};

/// The ghost cells on each side of a block.
pub const GHOSTS: usize = 2;

/// What all blocks have in common.
#[derive(Clone, Copy)]
pub struct Shape {
    pub dimensions: usize,
    /// The cells along each side, without the ghosts.
    pub cells: usize,
    /// The finest level.
    pub levels: u8,
}

impl Shape {
    /// The axes along which the gas varies.
    pub fn axes(self) -> Range<usize> {
        3 - self.dimensions..3
    }

    /// `value` along those axes, and `flat` along z in two dimensions.
    pub fn along<T: Clone>(self, value: T, flat: T) -> [T; 3] {
        from_fn(|axis| if axis < self.axes().start { flat.clone() } else { value.clone() })
    }

    /// The extents of a block with its ghosts.
    pub fn padded(self) -> [usize; 3] {
        self.along(self.cells + 2 * GHOSTS, 1)
    }

    /// Its cells that are not ghosts.
    pub fn inner(self) -> [Range<usize>; 3] {
        self.along(GHOSTS..GHOSTS + self.cells, 0..1)
    }

    /// The width of a cell.
    pub fn width(self, node: Node) -> f64 {
        1.0 / (self.cells << node.level) as f64
    }

    /// The cells of a node, among all cells of its level.
    pub fn cells_of(self, node: Node) -> [Range<i64>; 3] {
        let lengths = self.along(self.cells as i64, 1);
        from_fn(|axis| {
            i64::from(node.at[axis]) * lengths[axis]..(i64::from(node.at[axis]) + 1) * lengths[axis]
        })
    }

    pub fn children(self, node: Node) -> impl Iterator<Item = Node> {
        (0..1 << self.dimensions).map(move |bits| Node {
            level: node.level + 1,
            at: from_fn(|axis| 2 * node.at[axis] + (bits >> (2 - axis) & 1)),
        })
    }

    /// Each axis with each of its sides, where true is the upper one.
    pub fn faces(self) -> impl Iterator<Item = (usize, bool)> {
        self.axes().flat_map(|axis| [(axis, false), (axis, true)])
    }
}

/// A block, by its place among the 2^level blocks along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub level: u8,
    pub at: [u32; 3],
}

impl Node {
    pub const ROOT: Self = Self { level: 0, at: [0; 3] };

    fn parent(self) -> Option<Self> {
        Some(Self { level: self.level.checked_sub(1)?, at: self.at.map(|at| at / 2) })
    }

    /// The node of the same level across a face, or `None` at a wall.
    pub fn neighbour(mut self, (axis, is_upper): (usize, bool)) -> Option<Self> {
        self.at[axis] = self.at[axis]
            .checked_add_signed(if is_upper { 1 } else { -1 })
            .filter(|at| at >> self.level == 0)?;
        Some(self)
    }

    /// Its place along the Z-order curve, on which neighbours in space are mostly near.
    fn key(self) -> u64 {
        let bit = |number: u8| {
            u64::from(self.at[usize::from(number % 3)] >> (self.level - 1 - number / 3) & 1) << (63 - number)
        };
        (0..3 * self.level).map(bit).sum()
    }
}

/// What a block asks for.
pub const COARSER: u32 = 0;
pub const SAME: u32 = 1;
pub const FINER: u32 = 2;

pub struct Tree {
    pub shape: Shape,
    /// Along the curve.
    leaves: Vec<Node>,
    numbers: HashMap<Node, usize>,
}

impl Tree {
    /// The tree that has children for these nodes, and for as many others as it must.
    pub fn with_parents(shape: Shape, mut pending: Vec<Node>) -> Self {
        let mut parents = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if parents.insert(node) {
                // Its children may touch its neighbours, so those must exist.
                pending.extend(
                    shape
                        .faces()
                        .filter_map(|face| node.neighbour(face))
                        .chain([node])
                        .filter_map(Node::parent),
                );
            }
        }
        let nodes = parents.iter().flat_map(|&parent| shape.children(parent)).chain([Node::ROOT]);
        let mut leaves = Vec::from_iter(nodes.filter(|node| !parents.contains(node)));
        leaves.sort_by_key(|leaf| leaf.key());
        Self { shape, numbers: leaves.iter().copied().zip(0..).collect(), leaves }
    }

    /// Checks leaves from a file.
    #[cfg_attr(not(feature = "hdf5"), expect(dead_code))]
    pub fn with_leaves(shape: Shape, leaves: &[Node]) -> Result<Self> {
        let is_inside = |leaf: &Node| {
            leaf.level <= shape.levels
                && (0..3).all(|axis| leaf.at[axis] < shape.along(1 << leaf.level, 1)[axis])
        };
        ensure!(leaves.iter().all(is_inside), "a block lies outside the mesh");
        let tree = Self::with_parents(shape, leaves.iter().filter_map(|leaf| leaf.parent()).collect());
        ensure!(tree.leaves == leaves, "the blocks are not the leaves of a balanced tree");
        Ok(tree)
    }

    /// The tree in which each leaf has changed by at most a level, towards its wish. Siblings merge only if all of them want to.
    pub fn adapted(&self, wishes: &[u32]) -> Self {
        let parent = |(&leaf, &wish): (&Node, _)| match wish {
            FINER if leaf.level < self.shape.levels => Some(leaf),
            COARSER => leaf.parent()?.parent(),
            _ => leaf.parent(),
        };
        Self::with_parents(self.shape, self.leaves.iter().zip(wishes).filter_map(parent).collect())
    }

    pub fn leaves(&self) -> &[Node] {
        &self.leaves
    }

    /// The leaves that overlap `node` and are within one level of it, each with its number.
    pub fn around(&self, node: Node) -> impl Iterator<Item = (usize, Node)> {
        let near = [node].into_iter().chain(node.parent()).chain(self.shape.children(node));
        near.filter_map(|node| Some((*self.numbers.get(&node)?, node)))
    }

    /// The leaves of a rank: an even share of the curve.
    pub fn share(&self, rank: usize, ranks: usize) -> Range<usize> {
        (rank * self.leaves.len()).div_ceil(ranks)..((rank + 1) * self.leaves.len()).div_ceil(ranks)
    }

    /// The rank that has a leaf, and the leaf's number there.
    pub fn owner(&self, number: usize, ranks: usize) -> (usize, usize) {
        let rank = number * ranks / self.leaves.len();
        (rank, number - self.share(rank, ranks).start)
    }
}
