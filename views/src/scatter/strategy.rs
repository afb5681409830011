//! The ways in which contributions reach their elements.

/// How a scatter delivers its contributions. The results differ only in the rounding of float sums.
///
/// [`ScatterArg::using`](crate::ScatterArg::using) asks for one. Where that does not apply, the choice is
/// automatic, so one program runs on every back end. Copies apply only to a view without gaps.
/// [`Scatter::strategy`](crate::Scatter::strategy) tells
/// which is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::NoUninit)]
#[non_exhaustive]
#[repr(u8)]
pub enum Strategy {
    /// Picks one of the others, from the sizes and the device.
    #[default]
    Automatic,
    /// Plain updates of the view. It applies, always, where one thread runs the launch.
    Direct,
    /// Atomic updates of the view.
    Atomic,
    /// Each CPU thread but the first updates a copy of its own, and the copies are merged at the end. It
    /// applies while a launch's copies take at most 128 MiB a thread. The space keeps that memory.
    ThreadCopies,
    /// Each CPU thread joins its contributions in a small table, and updates the view atomically with what that
    /// displaces. It applies to elements of up to 128 bytes.
    ThreadCache,
    /// Each block of a GPU updates copies in its shared memory, and merges them at its end. It applies while
    /// a launch's copies fit 47 KiB, and if the components of an element have at most 8 bytes.
    BlockCopies,
    /// The lanes of a warp that name one element join their values, and one of them updates it. It applies
    /// on a GPU, to elements of up to 128 bytes.
    WarpCombine,
}

/// The largest element that a thread keeps in a table, or that lanes pass to each other.
pub const MAX_MOVED_BYTES: usize = 128;

/// The strategy of one scatter in one launch, and where its copies lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    /// What the user asked for, until a pattern has chosen.
    pub strategy: Strategy,
    /// A block has two to this power of copies, whose elements are interleaved.
    pub copy_bits: u8,
    /// The bytes before the copies or the table, in a thread's or a block's memory.
    pub offset: u32,
}
