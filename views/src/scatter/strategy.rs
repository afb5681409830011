//! The ways in which contributions reach their elements.

/// How a scatter delivers its contributions. The results differ only in the rounding of float sums.
///
/// [`ScatterArg::using`](crate::ScatterArg::using) requests a strategy. Where the request does not apply, the choice is
/// automatic, so one program runs on every back end. The strategies with copies apply only to a view without gaps.
/// [`Scatter::strategy`](crate::Scatter::strategy) tells which one is in use.
///
/// ```
/// # use einkorn::{Strategy, prelude::*};
/// # let space = ExecutionSpace::from_env()?;
/// let mut counts = View::<u32, 1>::zeros(&space, [2])?;
/// let scatter = counts.scatter_add().using(Strategy::BlockCopies);
/// space.parallel_for("parity", 0..101, scatter, |n, counts| counts.add(n % 2, 1))?;
/// assert_eq!(counts.to_vec()?, [51, 50]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("ScatterDuplicated", "ScatterAtomic"))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::NoUninit)]
#[non_exhaustive]
#[repr(u8)]
pub enum Strategy {
    /// Picks one of the others, from the sizes and the device.
    #[default]
    Automatic,
    /// Plain updates of the view. It is always used if one thread runs the launch, and never otherwise.
    Direct,
    /// Atomic updates of the view.
    Atomic,
    /// Each CPU thread but the first updates a private copy, and the copies are merged at the end. It applies while a
    /// launch's copies take at most 128 MiB per thread. The space keeps that memory for later launches.
    ThreadCopies,
    /// Each CPU thread joins its contributions in a small table, and applies those that are evicted to the view
    /// atomically. It applies to elements of up to 128 bytes.
    ThreadCache,
    /// Each block of a GPU updates copies in its shared memory, and merges them into the view when it ends. It applies
    /// while a launch's copies fit in 47 KiB, and if each component of an element has at most 8 bytes.
    BlockCopies,
    /// Warp-aggregated atomics: the lanes of a warp that contribute to the same element join their values, and one of
    /// them updates the element. It applies on a GPU, to elements of up to 128 bytes.
    WarpCombine,
    /// Each block of a GPU joins the contributions to the first elements that it meets in a table in shared memory, and
    /// updates the others atomically. The elements that are hit most often are likely to be among the first. It applies to
    /// the same elements as `BlockCopies`, in a view of any size below 2³² elements.
    BlockCache,
}

/// The size of the largest element that a CPU thread caches, or that the lanes of a warp shuffle.
pub const MAX_MOVED_BYTES: usize = 128;

/// The strategy of one scatter in one launch, and where its copies lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    /// The strategy that the user requested, until the pattern replaces it with its choice.
    pub strategy: Strategy,
    /// The base-2 logarithm of the number of copies that a block has. The copies' elements are interleaved.
    pub copy_bits: u8,
    /// The offset in bytes of the copies or the cache, within a CPU thread's memory or a block's shared memory.
    pub offset: u32,
}
