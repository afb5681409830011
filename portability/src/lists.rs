//! Lists of positions that are checked once, and then divide a view among iterations without data races.

use std::ops::Deref;

use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{
    Arg, ArgFor, Ascending, Distinct, Listed, Mapping, Position, RawSelection, SealedArg, Span, View,
    selection,
};

use crate::{Max, Min, Patterns};

/// The bounds of consecutive segments, like the row offsets of a CSR matrix, for [`Span::segments_mut`].
///
/// It dereferences to a read-only view of the offsets.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::Offsets;
/// # let space = ExecutionSpace::from_env()?;
/// let rows = Offsets::new(&space, &View::from_slice(&space, [3], &[0_usize, 2, 5])?)?;
/// let mut x = View::<usize, 1>::zeros(&space, [5])?;
/// space.parallel_for("label", 0..rows.segments(), x.segments_mut(&rows), |i, mut row| {
///     (0..row.len()).for_each(|k| row[k] = i);
/// })?;
/// assert_eq!(x.to_vec()?, [0, 0, 1, 1, 1]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias("row_map", "row_ptr"))]
#[derive(Debug)]
pub struct Offsets<P: Position = usize> {
    list: View<P, 1>,
    needed: usize,
}

/// Indices of which no two are equal, such as a permutation, for [`Span::select_mut`].
///
/// It dereferences to a read-only view of the indices.
///
/// ```
/// # use einkorn::prelude::*;
/// # use einkorn::UniqueIndices;
/// # let space = ExecutionSpace::from_env()?;
/// let p = UniqueIndices::new(&space, &View::from_slice(&space, [2], &[3_usize, 0])?)?;
/// let x = View::from_slice(&space, [2], &[1.5, 2.5])?;
/// let mut y = View::<f64, 1>::zeros(&space, [4])?;
/// // y[p[i]] = x[i]
/// space.parallel_for("scatter", 0..2, (&x, y.select_mut(&p)), |i, (x, y)| *y = x[i])?;
/// assert_eq!(y.to_vec()?, [2.5, 0.0, 0.0, 1.5]);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[doc(alias = "permutation")]
#[derive(Debug)]
pub struct UniqueIndices<P: Position = usize> {
    list: View<P, 1>,
    needed: usize,
}

/// The identity of `Min`, by which a check says that it found nothing wrong.
const NONE: usize = usize::MAX;

fn invalid<T>(message: std::fmt::Arguments<'_>) -> Result<T> {
    Err(error(ErrorKind::InvalidIndices, message))
}

impl<P: Position> Offsets<P> {
    /// Copies `offsets` to `space`, and checks them there. `n` segments have `n + 1` offsets.
    ///
    /// # Errors
    ///
    /// If there is no offset, or one is below the one before it.
    pub fn new<L: Mapping>(space: &ExecutionSpace, offsets: &Span<P, 1, L>) -> Result<Self> {
        let list = View::<P, 1>::uninit(space, offsets.extents())?.copy_from(offsets)?;
        let (descent, needed) =
            space.parallel_reduce("check offsets", 0..list.len(), &list, (Min, Max), |i, list| {
                (if i > 0 && list[i].get() < list[i - 1].get() { i } else { NONE }, list[i].get())
            })?;
        match descent {
            _ if list.is_empty() => invalid(format_args!("there are no offsets; `n` segments need `n + 1`")),
            // SAFETY: there is an offset, none descends, and `needed` is the greatest.
            NONE => Ok(unsafe { Self::unchecked(list, needed) }),
            i => invalid(format_args!("offset {i} is below the one before it")),
        }
    }

    /// The number of segments.
    pub fn segments(&self) -> usize {
        self.list.len() - 1
    }
}

impl<P: Position> UniqueIndices<P> {
    /// Copies `indices` to `space`, and checks them there, in time proportional to their number.
    ///
    /// # Errors
    ///
    /// If an index occurs twice.
    pub fn new<L: Mapping>(space: &ExecutionSpace, indices: &Span<P, 1, L>) -> Result<Self> {
        let list = View::<P, 1>::uninit(space, indices.extents())?.copy_from(indices)?;
        // An open-addressing hash set, at most half full. It stores each index plus one, so that zero means empty.
        let bits = list.len().next_power_of_two().ilog2() + 1;
        let mut table = View::<usize, 1>::zeros(space, [1 << bits])?;
        let args = (&list, table.atomic());
        let (twice, needed) = space.parallel_reduce(
            "check indices",
            0..list.len(),
            args,
            (Min, Max),
            move |i, (list, table)| {
                let key = list[i].get().saturating_add(1);
                let mut slot = ((key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize;
                loop {
                    match table.at(slot).compare_exchange(0, key) {
                        Ok(_) => return (NONE, key),
                        Err(found) if found == key => return (key - 1, key),
                        Err(_) => slot = (slot + 1) & (table.len() - 1),
                    }
                }
            },
        )?;
        match twice {
            // SAFETY: no index occurs twice, and `needed` is one more than the greatest.
            NONE => Ok(unsafe { Self::unchecked(list, needed) }),
            _ => invalid(format_args!("index {twice} is listed twice")),
        }
    }

    /// Makes an argument that gives iteration `i` what `args` would give the iteration at index `i` of this list: all fields of a
    /// particle, or a row of a matrix. An index beyond an argument is an error at the launch.
    ///
    /// ```
    /// # use einkorn::{UniqueIndices, prelude::*};
    /// # let space = ExecutionSpace::from_env()?;
    /// let fixed = UniqueIndices::new(&space, &View::from_slice(&space, [1], &[1_u32])?)?;
    /// let (mut a, mut b) = (View::<f64, 2>::zeros(&space, [2, 2])?, View::<f64, 1>::zeros(&space, [2])?);
    /// let args = (&fixed, fixed.select((a.lanes_mut(1), &mut b)));
    /// space.parallel_for("fix", 0..1, args, |k, (fixed, (mut row, b))| (row[fixed[k]], *b) = (1.0, 5.0))?;
    /// assert_eq!((a.to_vec()?, b.to_vec()?), (vec![0.0, 0.0, 0.0, 1.0], vec![0.0, 5.0]));
    /// # Ok::<(), einkorn::Error>(())
    /// ```
    pub fn select<A: ArgFor<usize>>(&self, args: A) -> impl Arg<Raw = RawSelection<P, A::Raw>> {
        selection(self, args)
    }
}

macro_rules! lists {
    ($($List:ident $Kind:ident)*) => {$(
        impl<P: Position> $List<P> {
            /// # Safety
            ///
            /// `list` would pass the check of `new`. No offset is above `needed`, and every index is below it.
            pub(crate) unsafe fn unchecked(list: View<P, 1>, needed: usize) -> Self {
                Self { list: einkorn_views::part_of::<Self, _>(list, [needed, 0]), needed }
            }
        }

        // SAFETY: the list passes the check of `new`, and no method lends it mutably.
        #[doc(hidden)]
        unsafe impl<P: Position> Listed<$Kind, P> for $List<P> {
            fn list(&self) -> (&Span<P, 1>, usize) {
                (&self.list, self.needed)
            }
        }

        impl<P: Position> Deref for $List<P> {
            type Target = Span<P, 1>;

            fn deref(&self) -> &Span<P, 1> {
                &self.list
            }
        }

        impl<P: Position> SealedArg for &$List<P> {}

        #[diagnostic::do_not_recommend]
        impl<'a, P: Position> Arg for &'a $List<P> {
            type Raw = <&'a View<P, 1> as Arg>::Raw;

            fn borrow_views(self) -> Result<impl einkorn_views::Borrowed<Raw = Self::Raw>> {
                (&self.list).borrow_views()
            }
        }
    )*};
}

lists!(Offsets Ascending UniqueIndices Distinct);
