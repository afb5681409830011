//! Plans a copy in terms of bytes: merges axes as far as the strides allow, and cuts the result into tiles.

use einkorn_primitives::MAX_RANK;
use einkorn_runtime::BufferUse;

/// A view's axes, and one more for the bytes or words within an element.
const MAX_AXES: usize = MAX_RANK + 1;

/// A GPU thread loads up to this many adjacent words by itself, rather than through shared memory. The L1 cache merges those loads.
const ADJACENT_WORDS: usize = 4;

/// The extents and the element size, which source and target share. Axes beyond the rank have extent one.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub extents: [usize; MAX_RANK],
    /// The bytes of an element.
    pub element: usize,
}

impl Shape {
    /// Returns the size of all elements. It saturates, since a source that repeats its elements can be of any size.
    pub(super) fn bytes(&self) -> usize {
        self.extents.iter().fold(self.element, |bytes, &extent| bytes.saturating_mul(extent))
    }

    /// Returns byte strides without gaps, with the axes in the same order as in the strides `like`.
    pub(super) fn packed(&self, like: &[isize; MAX_RANK]) -> [isize; MAX_RANK] {
        let mut axes: [usize; MAX_RANK] = std::array::from_fn(|axis| axis);
        axes.sort_by_key(|&axis| like[axis].unsigned_abs());
        crate::extents::packed(&self.extents, &axes, 1)
            .map(|stride| stride.wrapping_mul(self.element) as isize)
    }
}

/// The source or the target of a copy.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    pub start: *mut u8,
    /// In bytes.
    pub strides: [isize; MAX_RANK],
    pub usage: BufferUse<'a>,
}

impl Operand<'_> {
    /// Whether the elements follow each other without gaps from `start`, in some order of the axes.
    pub(super) fn is_packed(&self, shape: &Shape) -> bool {
        let packed = shape.packed(&self.strides);
        (0..MAX_RANK).all(|axis| shape.extents[axis] == 1 || packed[axis] == self.strides[axis])
    }
}

/// One axis of a copy: its length, and its strides in the target and in the source, in bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Axis {
    pub len: usize,
    pub to: isize,
    pub from: isize,
}

const UNIT_AXIS: Axis = Axis { len: 1, to: 0, from: 0 };

/// A copy of at least one byte. The first axis is a contiguous run of bytes, and the others follow by increasing stride
/// in the target.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub to: *mut u8,
    pub from: *const u8,
    axes: [Axis; MAX_AXES],
    rank: usize,
}

impl Plan {
    pub(super) fn new(
        shape: &Shape,
        target: &Operand<'_>,
        source: *const u8,
        source_strides: &[isize; MAX_RANK],
    ) -> Self {
        let mut plan = Self { to: target.start, from: source, axes: [UNIT_AXIS; MAX_AXES], rank: 1 };
        plan.axes[0] = Axis { len: shape.element, to: 1, from: 1 };
        let mut axes: [Axis; MAX_RANK] = std::array::from_fn(|k| Axis {
            len: shape.extents[k],
            to: target.strides[k],
            from: source_strides[k],
        });
        axes.sort_by_key(|axis| axis.to.unsigned_abs());
        for mut axis in axes.into_iter().filter(|axis| axis.len > 1) {
            if axis.to < 0 {
                let last = axis.len as isize - 1;
                (plan.to, plan.from) =
                    (plan.to.wrapping_offset(last * axis.to), plan.from.wrapping_offset(last * axis.from));
                (axis.to, axis.from) = (-axis.to, -axis.from);
            }
            let inner = &mut plan.axes[plan.rank - 1];
            let follows = |stride: isize, next| stride.checked_mul(inner.len as isize) == Some(next);
            if follows(inner.to, axis.to) && follows(inner.from, axis.from) {
                inner.len *= axis.len;
            } else {
                plan.axes[plan.rank] = axis;
                plan.rank += 1;
            }
        }
        plan
    }

    /// Returns the length in bytes, if the copy is one contiguous run in both source and target.
    pub(super) fn run(&self) -> Option<usize> {
        (self.rank == 1).then_some(self.axes[0].len)
    }

    /// Returns the size of the largest word, of up to 16 bytes, that divides the length and the address of every run.
    pub(super) fn word(&self) -> usize {
        let strides = self.axes[1..].iter().fold(0, |bits, axis| bits | axis.to | axis.from) as usize;
        1 << (strides | self.axes[0].len | self.to.addr() | self.from.addr() | 16).trailing_zeros()
    }

    /// Cuts the copy into tiles of `2^bits` words of `word` bytes.
    pub(super) fn tiles(&self, word: usize, bits: u32) -> Tiles {
        let mut axes = self.axes;
        axes[0] = Axis { len: axes[0].len / word, to: word as isize, from: word as isize };
        if axes[0].len == 1 {
            axes.rotate_left(1);
        }
        let others = || (1..MAX_AXES).filter(|&k| axes[k].len > 1);
        let reads_along =
            others().filter(|&k| axes[k].from != 0).min_by_key(|&k| axes[k].from.unsigned_abs());
        let reads_along = reads_along.filter(|&k| axes[k].from.unsigned_abs() < axes[0].from.unsigned_abs());
        // Two short axes would leave most of a tile empty.
        let is_roomy = |k: usize| axes[0].len * axes[k].len >= 1 << (bits - 3);
        let reads_along = reads_along.filter(|&k| is_roomy(k));
        let longest = others().max_by_key(|&k| axes[k].len).filter(|_| !is_roomy(1));
        axes[1..=reads_along.or(longest).unwrap_or(1)].rotate_right(1);

        let [x, y] = [axes[0], axes[1]];
        let log = |len: usize| len.next_power_of_two().ilog2();
        let most =
            if reads_along.is_some() { bits.div_ceil(2).max(bits.saturating_sub(log(y.len))) } else { bits };
        let x_bits = log(x.len).min(most);
        let y_bits = bits - x_bits;
        for (axis, bits) in axes.iter_mut().zip([x_bits, y_bits]) {
            *axis = Axis {
                len: axis.len.div_ceil(1 << bits),
                to: axis.to.wrapping_shl(bits),
                from: axis.from.wrapping_shl(bits),
            };
        }
        let count = axes.iter().map(|axis| axis.len).product();
        Tiles {
            x,
            y,
            x_bits,
            y_bits,
            transposes: reads_along.is_some()
                && y.len.saturating_mul(y.from.unsigned_abs()) > ADJACENT_WORDS * word,
            count,
            steps: axes.map(|axis| (axis, u64::MAX / axis.len as u64)),
        }
    }
}

/// A copy, cut into rectangular tiles. `x` is the target's fastest axis. If `transposes` is set, `y` is the source's
/// fastest.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tiles {
    pub x: Axis,
    pub y: Axis,
    pub x_bits: u32,
    pub y_bits: u32,
    pub transposes: bool,
    pub count: usize,
    /// The grid of tiles, along `x`, `y` and the other axes. Each axis comes with 2^64 over its length, which replaces
    /// a division by a multiplication.
    steps: [(Axis, u64); MAX_AXES],
}

/// The byte offsets of a tile's first word in the target and in the source, and the tile's extents in words.
pub(super) struct Tile {
    pub to: isize,
    pub from: isize,
    pub width: u32,
    pub height: u32,
}

impl Tiles {
    /// Returns the tile with this number, which must be below `count`.
    #[inline(always)]
    pub(super) fn tile(&self, mut number: usize) -> Tile {
        let (mut to, mut from, mut corner) = (0_isize, 0_isize, [0; 2]);
        for (k, (step, reciprocal)) in self.steps.iter().enumerate() {
            // The estimate of the quotient is right, or one too low.
            let estimate = ((number as u128).wrapping_mul((*reciprocal).into()) >> 64) as usize;
            let mut at = number.wrapping_sub(estimate.wrapping_mul(step.len));
            (number, at) = if at < step.len {
                (estimate, at)
            } else {
                (estimate.wrapping_add(1), at.wrapping_sub(step.len))
            };
            to = to.wrapping_add((at as isize).wrapping_mul(step.to));
            from = from.wrapping_add((at as isize).wrapping_mul(step.from));
            corner = [if k == 0 { at } else { corner[0] }, if k == 1 { at } else { corner[1] }];
            if number == 0 {
                break;
            }
        }
        let extent = |axis: Axis, at: usize, bits| {
            axis.len.wrapping_sub(at.wrapping_shl(bits)).min(1_usize.wrapping_shl(bits)) as u32
        };
        Tile {
            to,
            from,
            width: extent(self.x, corner[0], self.x_bits),
            height: extent(self.y, corner[1], self.y_bits),
        }
    }

    /// Returns the byte offsets of a word from the start of its tile, in the target and in the source.
    #[inline(always)]
    pub(super) fn within(&self, x: u32, y: u32) -> (isize, isize) {
        let offset = |along_x: isize, along_y: isize| {
            (x as isize).wrapping_mul(along_x).wrapping_add((y as isize).wrapping_mul(along_y))
        };
        (offset(self.x.to, self.y.to), offset(self.x.from, self.y.from))
    }
}
