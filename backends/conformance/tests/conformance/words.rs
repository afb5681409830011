//! A kernel's result as plain words.

use std::cmp::Ordering;

/// The element of the output. Words that a result does not need are zero.
pub type Record = [u64; 24];

/// A value that can be written out. All NaNs are one word, since Rust promises no sign or payload.
pub trait Words {
    fn write(self, out: &mut impl FnMut(u64));
}

pub fn record(value: impl Words) -> Record {
    let (mut record, mut len) = ([0; _], 0);
    value.write(&mut |word| {
        record[len] = word;
        len += 1;
    });
    record
}

macro_rules! words {
    ($($($ty:ty)|+ => |$value:ident| $words:expr;)*) => {$($(
        impl Words for $ty {
            fn write(self, out: &mut impl FnMut(u64)) {
                let $value = self;
                $words.into_iter().for_each(out);
            }
        }
    )+)*};
}

words! {
    u8 | u16 | u32 | u64 | usize | i8 | i16 | i32 | i64 | isize | bool | char | Ordering => |n| [n as u64];
    u128 | i128 => |n| [n as u64, (n >> 64) as u64];
    f32 => |x| [if x.is_nan() { 1 << 63 | 1 } else { x.to_bits().into() }];
    f64 => |x| [if x.is_nan() { 1 << 63 | 1 } else { x.to_bits() }];
    () => |_nothing| [0];
}

impl<T: Words, const K: usize> Words for [T; K] {
    fn write(self, out: &mut impl FnMut(u64)) {
        self.into_iter().for_each(|value| value.write(out));
    }
}

impl<T: Words> Words for Option<T> {
    fn write(self, out: &mut impl FnMut(u64)) {
        self.ok_or(()).write(out);
    }
}

impl<T: Words, E: Words> Words for Result<T, E> {
    fn write(self, out: &mut impl FnMut(u64)) {
        out(self.is_ok().into());
        match self {
            Ok(value) => value.write(out),
            Err(error) => error.write(out),
        }
    }
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($T:ident $t:ident)*) => {
        impl<$First: Words, $($T: Words),*> Words for ($First, $($T),*) {
            fn write(self, out: &mut impl FnMut(u64)) {
                let ($first, $($t),*) = self;
                $first.write(out);
                $($t.write(out);)*
            }
        }
        tuples!($($T $t)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h);
