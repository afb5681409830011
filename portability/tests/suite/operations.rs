//! Every atomic operation on every type, in both its forms, against plain arithmetic.

use std::fmt::Debug;

use einkorn::prelude::*;
use einkorn::{AtomicRef, Element, Lowering, Result, op};
use half::{bf16, f16};
use num_complex::Complex;

use crate::support::{Triple, is_hardware};

/// The name of an operation, and what it makes of an element and an operand; none if that is undefined.
type Reference<T> = (&'static str, fn(T, T) -> Option<T>);

/// One atomic call.
#[derive(Clone, Copy, Debug)]
struct Call<T> {
    cell: usize,
    operation: usize,
    fetches: bool,
    operand: T,
}

/// The bits, except that all NaNs are alike.
#[expect(clippy::eq_op, reason = "it finds NaN in any type")]
fn key<T: Element + PartialEq>(value: T) -> Vec<u8> {
    if value == value { bytemuck::bytes_of(&value).to_vec() } else { Vec::new() }
}

/// Gives each operation, in each form, a cell for each pair of `values`, and two that many iterations share.
fn check<T: Element + PartialEq + Debug>(
    space: &ExecutionSpace,
    values: &[T],
    references: &[Reference<T>],
    issue: impl Fn(usize, bool, AtomicRef<'_, T>, T) -> T + Copy + Send + Sync + 'static,
) -> Result<()> {
    let (mut start, mut calls, mut random) = (Vec::new(), Vec::new(), fastrand::Rng::with_seed(4));
    for (operation, (_, reference)) in references.iter().enumerate() {
        let operands: Vec<T> =
            values.iter().copied().filter(|&b| reference(values[0], b).is_some()).collect();
        for fetches in [true, false] {
            let mut cell = |first, operands: &[T]| {
                calls.extend(operands.iter().map(|&operand| Call {
                    cell: start.len(),
                    operation,
                    fetches,
                    operand,
                }));
                start.push(first);
            };
            values.iter().for_each(|&first| operands.iter().for_each(|&operand| cell(first, &[operand])));
            // Without the old values, only equal operands have one right result.
            let mixed = [(); 20].map(|()| operands[if fetches { random.usize(..operands.len()) } else { 1 }]);
            values[..2].iter().for_each(|&first| cell(first, &mixed));
        }
    }
    // Half stay beside their neighbours, in one warp, and half go to other warps and threads.
    for k in (0..calls.len()).step_by(2) {
        let other = random.usize(..calls.len()) & !1;
        calls.swap(k, other);
    }

    let n = calls.len();
    let codes: Vec<_> = calls.iter().map(|call| [call.cell, call.operation, call.fetches.into()]).collect();
    let codes = View::from_slice(space, [n], &codes)?;
    let mut olds = View::from_slice(space, [n], &calls.iter().map(|call| call.operand).collect::<Vec<_>>())?;
    let mut cells = View::from_slice(space, [start.len()], &start)?;
    space.parallel_for(
        "operations",
        0..n,
        (&codes, cells.atomic(), &mut olds),
        move |i, (codes, cells, old)| {
            let [cell, operation, fetches] = codes[i];
            *old = issue(operation, fetches != 0, cells.at(cell), *old);
        },
    )?;

    let mut histories = vec![Vec::new(); start.len()];
    calls.iter().zip(olds.to_vec()?).for_each(|(call, old)| histories[call.cell].push((*call, old)));
    for ((history, first), last) in histories.into_iter().zip(start).zip(cells.to_vec()?) {
        let (name, reference) = references[history[0].0.operation];
        let apply = |old, call: &Call<T>| reference(old, call.operand).unwrap();
        let (mut written, mut read) = (vec![first], vec![last]);
        if history[0].0.fetches {
            // Each value that the cell held was read once, by a call or at the end.
            written.extend(history.iter().map(|(call, old)| apply(*old, call)));
            read.extend(history.iter().map(|(_, old)| *old));
        } else {
            written[0] = history.iter().fold(first, |old, (call, _)| apply(old, call));
        }
        let [written, read] = [written, read].map(|values| {
            let mut keys: Vec<_> = values.into_iter().map(key).collect();
            keys.sort();
            keys
        });
        assert!(written == read, "{name} took {cells:?} from {first:?} to {last:?} by {history:?}");
    }
    Ok(())
}

/// Checks the listed methods, and `swap`.
macro_rules! methods {
    ($space:expr, $T:ty, $values:expr, $($fetch:ident $plain:ident $reference:expr;)*) => {{
        let references: &[Reference<$T>] = &[$((stringify!($plain), $reference),)* ("swap", |_, b| Some(b))];
        check::<$T>($space, &$values, references, |wanted, fetches, cell, operand| {
            let mut numbers = 0..;
            $(if numbers.next() == Some(wanted) {
                return if fetches { cell.$fetch(operand) } else { cell.$plain(operand); operand };
            })*
            if fetches { cell.swap(operand) } else { cell.apply(op::Swap, operand); operand }
        })?
    }};
}

macro_rules! integer {
    ($space:expr, $T:ty $(, $($more:tt)*)?) => {
        methods!($space, $T, [5, 3, 0, 1, 7, <$T>::MAX, <$T>::MIN | 2, !2, !0, <$T>::MAX / 2 + 1],
            fetch_add add |a, b| Some(a.wrapping_add(b));
            fetch_sub sub |a, b| Some(a.wrapping_sub(b));
            fetch_mul mul |a, b| Some(a.wrapping_mul(b));
            fetch_div div |a, b| (b != 0).then(|| a.wrapping_div(b));
            fetch_rem rem |a, b| (b != 0).then(|| a.wrapping_rem(b));
            fetch_min min |a, b| Some(if a < b { a } else { b });
            fetch_max max |a, b| Some(if a > b { a } else { b });
            fetch_and and |a, b| Some(a & b);
            fetch_or or |a, b| Some(a | b);
            fetch_xor xor |a, b| Some(a ^ b);
            fetch_nand nand |a, b| Some(!a | !b);
            fetch_shl shl |a, b| Some(a << (b & (<$T>::BITS - 1) as $T));
            fetch_shr shr |a, b| Some(a >> (b & (<$T>::BITS - 1) as $T));
            fetch_logical_and logical_and |a, b| Some(if a == 0 || b == 0 { 0 } else { 1 });
            fetch_logical_or logical_or |a, b| Some(if a | b == 0 { 0 } else { 1 });
            $($($more)*)?
        )
    };
}

macro_rules! unsigned {
    ($space:expr, $T:ty) => {
        integer!($space, $T,
            fetch_inc_wrap inc_wrap |a, bound| Some(if a < bound { a + 1 } else { 0 });
            fetch_dec_wrap dec_wrap |a, bound| Some(a.wrapping_sub(1).min(bound));
        )
    };
}

macro_rules! float {
    ($space:expr, $T:ty, $from:expr) => {{
        let ordinary = [511.0, -1.0, -2.0, 0.1, 0.0, -0.0, f32::INFINITY].map($from);
        let special = [<$T>::NAN, -<$T>::NAN, <$T>::from_bits(1), -<$T>::MIN_POSITIVE];
        methods!($space, $T, [&ordinary[..], &special].concat(),
            fetch_add add |a, b| Some(a + b);
            fetch_sub sub |a, b| Some(a - b);
            fetch_mul mul |a, b| Some(a * b);
            fetch_div div |a, b| Some(a / b);
            fetch_rem rem |a, b| Some(a % b);
            fetch_min min |a, b| [a, b].into_iter().filter(|x| !x.is_nan()).min_by(<$T>::total_cmp).or(Some(a));
            fetch_max max |a, b| [a, b].into_iter().filter(|x| !x.is_nan()).max_by(<$T>::total_cmp).or(Some(a));
        )
    }};
}

fn each<T: Copy, const K: usize>(a: [T; K], b: [T; K], f: fn(T, T) -> T) -> Option<[T; K]> {
    Some(std::array::from_fn(|k| f(a[k], b[k])))
}

/// How the back end treats a swap, a sum, a minimum and a product of `T`s.
fn lowerings<T: Element + bytemuck::Zeroable, K>(space: &ExecutionSpace) -> Result<[Lowering; 4]>
where
    Sum: einkorn::op::Operation<T, K>,
    Min: einkorn::op::Operation<T, K>,
    Prod: einkorn::op::Operation<T, K>,
{
    let mut cell = View::<T, 0>::zeros(space, [])?;
    let mut found = View::from_slice(space, [4], &[Lowering::Plain; 4])?;
    space.parallel_for("lowering", 0..4, (cell.atomic(), &mut found), |i, (cell, found)| {
        let cell = cell.at([]);
        *found = [cell.lowering(op::Swap), cell.lowering(Sum), cell.lowering(Min), cell.lowering(Prod)][i];
    })?;
    Ok(found.to_vec()?.try_into().unwrap())
}

on_every_space!(
    fn unsigned_integers(space: &ExecutionSpace) -> Result<()> {
        unsigned!(space, u8);
        unsigned!(space, u16);
        unsigned!(space, u32);
        unsigned!(space, u64);
        unsigned!(space, usize);
        unsigned!(space, u128);
        Ok(())
    }

    fn signed_integers(space: &ExecutionSpace) -> Result<()> {
        integer!(space, i8);
        integer!(space, i16);
        integer!(space, i32);
        integer!(space, i64);
        integer!(space, isize);
        integer!(space, i128);
        Ok(())
    }

    fn floats(space: &ExecutionSpace) -> Result<()> {
        float!(space, f16, f16::from_f32);
        float!(space, bf16, bf16::from_f32);
        float!(space, f32, f32::from);
        float!(space, f64, f64::from);
        Ok(())
    }

    fn flags(space: &ExecutionSpace) -> Result<()> {
        methods!(space, bool, [false, true],
            fetch_and and |a, b| Some(a && b);
            fetch_or or |a, b| Some(a || b);
            fetch_xor xor |a, b| Some(a != b);
            fetch_nand nand |a, b| Some(!a || !b);
            fetch_logical_and logical_and |a, b| Some(a && b);
            fetch_logical_or logical_or |a, b| Some(a || b);
        );
        Ok(())
    }

    fn arrays_and_structs(space: &ExecutionSpace) -> Result<()> {
        methods!(space, [u8; 3], [[1, 2, 3], [255, 0, 9], [7; 3]],
            fetch_sub sub |a, b| each(a, b, u8::wrapping_sub);
            fetch_xor xor |a, b| each(a, b, |a, b| a ^ b);
            fetch_shl shl |a, b| each(a, b, |a, b| a << (b % 8));
        );
        methods!(space, [f64; 3], [[1.0, 2.0, 3.0], [-0.5, 7.0, 0.1], [9.0; 3]],
            fetch_add add |a, b| each(a, b, |a, b| a + b);
            fetch_div div |a, b| each(a, b, |a, b| a / b);
            fetch_max max |a, b| each(a, b, f64::max);
        );
        methods!(space, Complex<f32>, [Complex::new(1.0, 2.0), Complex::new(0.6, -0.8), Complex::I],
            fetch_add add |a, b| Some(a + b);
            fetch_mul mul |a, b| Some(a * b);
        );
        methods!(space, Complex<f64>, [Complex::new(1.0, 2.0), Complex::new(0.6, -0.8), Complex::I],
            fetch_sub sub |a, b| Some(a - b);
            fetch_div div |a, b| Some(a / b);
        );
        methods!(space, Triple, [Triple(1, 2, 3), Triple(9, 0, 4)], fetch_add add |a, b| Some(a + b););
        methods!(space, [u32; 100], [[1; 100], [u32::MAX; 100]], fetch_add add |a, b| each(a, b, u32::wrapping_add););
        Ok(())
    }

    fn counting_by_one_wraps(space: &ExecutionSpace) -> Result<()> {
        let mut cells = View::from_slice(space, [7], &[u32::MAX, u32::MAX, 0, 0, 0, 7, 5])?;
        let olds = space.parallel_reduce("count", 0..1, cells.atomic(), Sum, |_, cells| {
            cells.at(1).inc();
            cells.at(3).dec();
            (4..7).for_each(|k| cells.at(k).dec_wrap(5));
            [cells.at(0).fetch_inc(), cells.at(2).fetch_dec()]
        })?;
        assert_eq!((olds, cells.to_vec()?), ([u32::MAX, 0], vec![0, 0, u32::MAX, u32::MAX, 5, 5, 4]));
        Ok(())
    }

    fn the_lowering_is_the_documented_one(space: &ExecutionSpace) -> Result<()> {
        use Lowering::{CasLoop as C, Instruction as I, Lock as L, MaskedCas as M, Plain};
        let found = [
            lowerings::<u8, _>(space)?,
            lowerings::<f16, _>(space)?,
            lowerings::<bf16, _>(space)?,
            lowerings::<i32, _>(space)?,
            lowerings::<f64, _>(space)?,
            lowerings::<[f32; 2], _>(space)?,
            lowerings::<u128, _>(space)?,
            lowerings::<[f64; 3], _>(space)?,
        ];
        let gpu = |bf16, wide| {
            [[M; 4], [M, I, M, M], [M, bf16, M, M], [I, I, I, C], [I, I, I, C], [I, C, C, C], wide, [L; 4]]
        };
        let (old, new, swap) = (gpu(M, [L; 4]), gpu(I, [I, C, C, C]), [I, C, C, C]);
        match space.name() {
            "serial" => assert_eq!(found, [[Plain; 4]; 8]),
            "emulator:32" => assert_eq!(found, new),
            "emulator:1" | "emulator:64" => assert_eq!(found, old),
            _ if is_hardware(space) => assert!(found == new || found == old, "{found:?}"),
            _ => assert_eq!(found, [[I, I, C, C], swap, swap, [I, I, C, C], swap, swap, [C; 4], [L; 4]]),
        }
        Ok(())
    }
);
