//! Lists that are checked once, and then give each iteration a part of a view for itself.

use std::ops::Deref;

use einkorn_runtime::{ErrorKind, ExecutionSpace, Result, error};
use einkorn_views::{Arg, Ascending, Distinct, Listed, Mapping, Position, SealedArg, Span, View};

use crate::{Max, Min, Patterns};

/// The bounds of consecutive segments, for [`Span::segments_mut`]. It dereferences to its list, to be read.
#[derive(Debug)]
pub struct Offsets<P: Position = usize> {
    list: View<P, 1>,
    needed: usize,
}

/// Indices of which no two are equal, for [`Span::select_mut`]. It dereferences to its list, to be read.
#[derive(Debug)]
pub struct UniqueIndices<P: Position = usize> {
    list: View<P, 1>,
    needed: usize,
}

/// The result of looking for the lowest of something, and finding none.
const NONE: usize = usize::MAX;

fn invalid<T>(message: std::fmt::Arguments<'_>) -> Result<T> {
    Err(error(ErrorKind::InvalidIndices, message))
}

impl<P: Position> Offsets<P> {
    /// Copies `offsets` to `space`, and checks them there. `n` segments have `n + 1`.
    ///
    /// # Errors
    ///
    /// If there is none, or one is below the one before.
    pub fn new<L: Mapping>(space: &ExecutionSpace, offsets: &Span<P, 1, L>) -> Result<Self> {
        let list = View::<P, 1>::uninit(space, offsets.extents())?.copy_from(offsets)?;
        let (descent, needed) =
            space.parallel_reduce("check offsets", 0..list.len(), &list, (Min, Max), |i, list| {
                (if i > 0 && list[i].get() < list[i - 1].get() { i } else { NONE }, list[i].get())
            })?;
        match descent {
            _ if list.is_empty() => invalid(format_args!("there are no offsets; `n` segments need `n + 1`")),
            NONE => Ok(Self::of(list, needed)),
            i => invalid(format_args!("offset {i} is below the one before it")),
        }
    }

    /// # Safety
    ///
    /// There is an offset, none is below the one before, and none is above `needed`.
    pub(crate) unsafe fn unchecked(list: View<P, 1>, needed: usize) -> Self {
        Self::of(list, needed)
    }

    /// The number of segments.
    pub fn segments(&self) -> usize {
        self.list.len() - 1
    }
}

impl<P: Position> UniqueIndices<P> {
    /// # Safety
    ///
    /// No two indices are equal, and all are below `needed`.
    pub(crate) unsafe fn unchecked(list: View<P, 1>, needed: usize) -> Self {
        Self::of(list, needed)
    }

    /// Copies `indices` to `space`, and checks them there, in time proportional to their number.
    ///
    /// # Errors
    ///
    /// If one occurs twice.
    pub fn new<L: Mapping>(space: &ExecutionSpace, indices: &Span<P, 1, L>) -> Result<Self> {
        let list = View::<P, 1>::uninit(space, indices.extents())?.copy_from(indices)?;
        // A hash table of each index plus one, which is at most half full.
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
                        Err(borrowed) if borrowed == key => return (key - 1, key),
                        Err(_) => slot = (slot + 1) & (table.len() - 1),
                    }
                }
            },
        )?;
        if twice == NONE {
            Ok(Self::of(list, needed))
        } else {
            invalid(format_args!("index {twice} is listed twice"))
        }
    }
}

macro_rules! lists {
    ($($List:ident $Kind:ident)*) => {$(
        impl<P: Position> $List<P> {
            fn of(list: View<P, 1>, needed: usize) -> Self {
                Self { list: einkorn_views::part_of::<Self, _>(list, [needed, 0]), needed }
            }
        }

        // SAFETY: `new` checked the list, and nothing lends it mutably.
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
            type Borrowed = <&'a View<P, 1> as Arg>::Borrowed;

            fn borrow_views(self) -> Result<Self::Borrowed> {
                (&self.list).borrow_views()
            }
        }
    )*};
}

lists!(Offsets Ascending UniqueIndices Distinct);
