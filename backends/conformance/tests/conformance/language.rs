//! Enums, tables, dynamic calls, recursion and the rest of the language.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::num::NonZero;
use std::time::Duration;

use einkorn::prelude::*;
use einkorn::{ErrorKind, Result};

use crate::input::Input;
use einkorn_testing::{is_hardware, skip};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Shape {
    Point,
    Circle(f64),
    Box { sides: [f32; 2], is_hollow: bool },
    Label(NonZero<u8>),
}

fn shape(input: Input, choice: u64) -> Shape {
    match choice % 4 {
        0 => Shape::Circle(input.x),
        1 => Shape::Box { sides: [input.p, input.q], is_hollow: input.c & 1 == 0 },
        _ => NonZero::new(input.b as u8).map_or(Shape::Point, Shape::Label),
    }
}

fn ratio(a: u64, b: u64) -> std::result::Result<u16, i8> {
    let quotient = a.checked_div(b).ok_or(-1)?;
    u16::try_from(quotient).map_err(|_| -2)?.checked_mul(3).ok_or(-3)
}

trait Potential {
    fn at(&self, r: f64) -> f64;

    fn range(&self) -> u8 {
        1
    }
}

struct Spring(f64);
struct Wall;

impl Potential for Spring {
    fn at(&self, r: f64) -> f64 {
        self.0 * r * r
    }
}

impl Potential for Wall {
    fn at(&self, r: f64) -> f64 {
        1.0 / r
    }

    fn range(&self) -> u8 {
        7
    }
}

struct Tally<'a>(&'a Cell<u64>, u64);

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() * 10 + self.1);
    }
}

fn ackermann(m: u64, n: u64) -> u64 {
    match (m, n) {
        (0, _) => n + 1,
        (_, 0) => ackermann(m - 1, 1),
        _ => ackermann(m - 1, ackermann(m, n - 1)),
    }
}

fn halves(list: &mut [u32]) -> u64 {
    if let [only] = list {
        return (*only).into();
    }
    let (left, right) = list.split_at_mut(list.len() / 2);
    std::mem::swap(&mut left[0], &mut right[0]);
    halves(left).wrapping_mul(31) ^ halves(right)
}

struct Link<'a>(u64, Option<&'a Link<'a>>);

/// Each call keeps a frame that its callees point into.
fn chain(depth: u64, before: Option<&Link<'_>>) -> u64 {
    let link = Link(depth, before);
    if depth == 0 {
        return std::iter::successors(Some(&link), |link| link.1).map(|link| link.0).sum();
    }
    black_box(chain(depth - 1, Some(black_box(&link)))) + 1
}

static SQUARES: [u16; 200] = {
    let (mut table, mut k) = ([0; _], 0);
    while k < table.len() {
        table[k] = (k * k) as u16;
        k += 1;
    }
    table
};
static ROWS: [&[f64]; 3] = [&[1.5], &[], &[2.5, -3.0, 1e300]];
static STEPS: [fn(u64) -> u64; 3] = [u64::swap_bytes, |n| n / 3, u64::isqrt];
static POTENTIALS: [&(dyn Potential + Sync); 2] = [&Spring(2.0), &Wall];

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(u8, u64, f32);

#[repr(align(128))]
struct Aligned([u64; 3]);

/// Looks like a function of `core::panicking`: one pointer to 24 bytes, and it does not return.
#[inline(never)]
fn die(values: &[f64; 3]) -> ! {
    assert!(values[1] != 0.0, "the second value is zero");
    unreachable!("no value is zero")
}

agree!(
    enums = |input| match shape(input, input.a) {
        Shape::Point => (0, 0.0),
        Shape::Circle(radius) if radius > 1.0 => (1, radius),
        Shape::Circle(_) => (2, 0.0),
        Shape::Box { sides: [a, b], is_hollow } => (3 + u8::from(is_hollow), f64::from(a * b)),
        Shape::Label(n) => (n.get(), -1.0),
    },
    derived_order = |input| shape(input, input.a).partial_cmp(&shape(input, input.c)),
    question_marks = |input| ratio(input.a, input.b),
    dense_match = |input| match input.a % 12 {
        0 => input.b,
        1 | 7 => input.c,
        2 => input.b ^ input.c,
        3 => input.b / 5,
        4..=6 => input.c.rotate_left(9),
        9 => input.x as u64,
        _ => 77,
    },
    labelled_loops = |input| 'search: {
        'rows: for i in 0..input.a % 9 {
            for j in (0..input.b % 9).rev() {
                match (i * j + input.c % 7) % 7 {
                    0 => continue 'rows,
                    5 if i > 2 => break 'search Some((i, j)),
                    _ => {}
                }
            }
        }
        None
    },
    constant_tables =
        |input| (SQUARES.get(input.a as usize % 256).copied(), ROWS[input.b as usize % 3].last().copied()),
    tables_of_functions =
        |input| (STEPS[input.a as usize % 3](input.b), POTENTIALS[input.c as usize % 2].at(input.x)),
    trait_objects = |input| {
        let spring = Spring(input.y);
        let potential: &dyn Potential = black_box(if input.a & 1 == 0 { &spring } else { &Wall });
        (potential.at(input.x), potential.range(), size_of_val(potential))
    },
    dynamic_closures = |input| {
        let mut total = input.a;
        let (mut add, mut nothing) = (|n| total = total.wrapping_add(n), |_| ());
        let steps: [&mut dyn FnMut(u64); 2] = [&mut add, &mut nothing];
        (0..4).for_each(|k| steps[(input.b >> k & 1) as usize](input.c));
        total
    },
    dynamic_iterators = |input| {
        let (mut up, mut down) = (0..input.a % 20, (0..input.b % 20).rev().step_by(3));
        let items: &mut dyn Iterator<Item = u64> = if input.c & 1 == 0 { &mut up } else { &mut down };
        black_box(items).fold(0, |sum, n| sum * 3 + n)
    },
    downcasts = |input| {
        let value: &dyn std::any::Any = black_box(if input.a & 1 == 0 { &input.b } else { &input.x });
        (value.downcast_ref::<u64>().copied(), value.is::<f64>())
    },
    nested_recursion = |input| ackermann(input.a % 3, input.b % 5),
    recursion_over_a_slice = |input| halves(&mut input.list::<19>(1000)),
    recursion_with_frames = |input| chain(input.a % 30, None),
    destructors = |input| {
        let order = Cell::new(0);
        {
            let (first, _second) = (Tally(&order, 1), (input.a & 1 == 0).then(|| Tally(&order, 2)));
            if input.b & 1 == 0 {
                drop(first);
            }
        }
        order.get()
    },
    cells = |input| {
        let (shared, once) = (RefCell::new(input.a), OnceCell::new());
        let held = (input.b & 1 == 0).then(|| shared.borrow());
        let is_free = black_box(&shared).try_borrow_mut().is_ok();
        (is_free, held.map(|n| *n), *once.get_or_init(|| input.c), once.set(1))
    },
    layouts = |input| {
        let packed =
            black_box([Packed(1, input.a, input.p), Packed(2, input.b, input.q)])[input.c as usize % 2];
        let aligned = Aligned([input.a; 3]);
        ({ packed.0 }, { packed.1 }, { packed.2 }, black_box(&raw const aligned).addr() % 128, aligned.0)
    },
    large_local = |input| {
        let mut counts = [0_u16; 1500];
        input.list::<50>(1500).into_iter().for_each(|n| counts[n as usize] += 1);
        counts.iter().step_by(input.a as usize % 5 + 1).sum::<u16>()
    },
    hashing = |input| {
        let mut hasher = DefaultHasher::new();
        (input.a, input.b as u8, "text").hash(&mut hasher);
        hasher.finish()
    },
    durations =
        |input| Duration::try_from_secs_f64(input.z).ok().map(|time| (time.as_nanos(), time.as_secs_f32())),
    hints = |input| {
        std::hint::spin_loop();
        std::hint::select_unpredictable(input.a < input.b, black_box(input.x), input.y)
    },
);

on_every_space!(
    fn a_users_diverging_function_is_a_fault_with_its_own_words(space: &ExecutionSpace) -> Result<()> {
        let outcome =
            space.parallel_reduce("die", 0..100, (), Sum, |i, ()| if i == 70 { die(&[0.0; 3]) } else { i });
        let error = outcome.expect_err("iteration 70 panics");
        let panic = error.kernel_panic().expect("it is a panic");
        assert_eq!((panic.message(), panic.file()), ("the second value is zero", file!()));
        Ok(())
    }

    fn endless_recursion_is_an_error_on_a_gpu(space: &ExecutionSpace) -> Result<()> {
        if !is_hardware(space) {
            skip("on a CPU, Rust aborts the process when a stack overflows");
        }
        let deepest = |depth| space.parallel_reduce("deep", 0..300, (), Max, move |_, ()| chain(depth, None));
        let error = deepest(1 << 20).expect_err("no stack is that deep");
        assert!(
            error.kind() == ErrorKind::Panic && error.to_string().contains("--recursion-bytes"),
            "{error}"
        );
        assert_eq!(deepest(20)?, chain(20, None));
        Ok(())
    }
);
