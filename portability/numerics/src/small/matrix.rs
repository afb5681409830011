//! What a small matrix can be.

use std::hint::select_unpredictable;

use einkorn::{Read, Write};

use crate::Number;

/// The elements of a matrix: `[[T; COLUMNS]; ROWS]`, or a kernel's `Read` or `Write` of rank 2. `[T; ROWS]` and rank 1 are one column.
/// [The module](super) has an example.
pub trait Matrix {
    /// The type of its elements.
    type Entry: Number;

    /// The number of rows and of columns.
    fn extents(&self) -> [usize; 2];

    /// The element in a row and a column. Panics if there is none.
    fn get(&self, at: [usize; 2]) -> Self::Entry;
}

/// A [`Matrix`] that can be written.
pub trait MatrixMut: Matrix {
    /// Sets an element. Panics if there is none.
    fn set(&mut self, at: [usize; 2], value: Self::Entry);

    /// Exchanges `row` with `other`, which is not before it.
    #[inline(always)]
    fn swap_rows(&mut self, row: usize, other: usize) {
        for j in 0..self.extents()[1] {
            let (first, second) = (self.get([row, j]), self.get([other, j]));
            self.set([row, j], second);
            self.set([other, j], first);
        }
    }
}

/// An array stays in registers only if all its indices are constant. So this visits each row that `other` can be. A branch would let
/// LLVM index by `other` again.
#[inline(always)]
fn swap_in_registers(a: &mut impl MatrixMut, row: usize, other: usize) {
    let [rows, columns] = a.extents();
    if other != row {
        for i in row + 1..rows {
            for j in 0..columns {
                let (first, second) = (a.get([row, j]), a.get([i, j]));
                a.set([row, j], select_unpredictable(i == other, second, first));
                a.set([i, j], select_unpredictable(i == other, first, second));
            }
        }
    }
}

/// Implements the traits. `$element` is the place of an element of `$matrix`.
macro_rules! matrices {
    ($([$($generics:tt)*] $M:ty, |$matrix:ident, $at:pat_param| $extents:expr, $element:expr $(, mut { $($more:tt)* })?;)*) => {$(
        impl<T: Number, $($generics)*> Matrix for $M {
            type Entry = T;

            #[inline(always)]
            fn extents(&self) -> [usize; 2] {
                let $matrix = self;
                $extents
            }

            #[inline(always)]
            #[track_caller]
            fn get(&self, $at: [usize; 2]) -> T {
                let $matrix = self;
                $element
            }
        }

        matrices!(@ [$($generics)*] $M, |$matrix, $at| $element $(, { $($more)* })?);
    )*};
    (@ $generics:tt $M:ty, |$matrix:ident, $at:pat_param| $element:expr) => {};
    (@ [$($generics:tt)*] $M:ty, |$matrix:ident, $at:pat_param| $element:expr, { $($more:tt)* }) => {
        impl<T: Number, $($generics)*> MatrixMut for $M {
            #[inline(always)]
            #[track_caller]
            fn set(&mut self, $at: [usize; 2], value: T) {
                let $matrix = self;
                $element = value;
            }

            $($more)*
        }
    };
}

/// The row of an element of a single column.
#[inline(always)]
#[track_caller]
fn row([i, j]: [usize; 2]) -> usize {
    assert!(j == 0, "a vector has one column");
    i
}

matrices! {
    [const ROWS: usize] [T; ROWS], |a, at| [a.len(), 1], a[row(at)], mut {
        #[inline(always)]
        fn swap_rows(&mut self, row: usize, other: usize) {
            swap_in_registers(self, row, other);
        }
    };
    [const ROWS: usize, const COLUMNS: usize] [[T; COLUMNS]; ROWS], |a, [i, j]| [a.len(), COLUMNS], a[i][j], mut {
        #[inline(always)]
        fn swap_rows(&mut self, row: usize, other: usize) {
            swap_in_registers(self, row, other);
        }
    };
    [] Read<'_, T, 1>, |a, at| [a.len(), 1], a[row(at)];
    [] Read<'_, T, 2>, |a, at| Read::extents(a), a[at];
    [] Write<'_, T, 1>, |a, at| [a.len(), 1], a[row(at)], mut {};
    [] Write<'_, T, 2>, |a, at| Write::extents(a), a[at], mut {};
}
