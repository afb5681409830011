//! Every method of `f32` and `f64`. With `--nocapture`, the maths tests print the distances that they measure.

macro_rules! float_tests {
    ($module:ident: $float:ident $int:ident, $x:ident $y:ident) => {
        mod $module {
            use einkorn::{ExecutionSpace, Result};

            use crate::compare::both;
            use crate::input::Input;

            fn pair(input: Input) -> ($float, $float) {
                (input.$x, input.$y)
            }

            /// Makes tests of expressions in two floats.
            macro_rules! exact {
                ($name:ident = |$a:ident, $b:ident| $value:expr) => {
                    agree!($name = |input| {
                        let ($a, $b) = pair(input);
                        $value
                    });
                };
            }

            exact!(arithmetic = |x, y| [x + y, x - y, x * y, x / y, -x, x.recip(), x.sqrt(), x * y + x]);
            exact!(remainders = |x, y| [x % y, x.rem_euclid(y), x.div_euclid(y), x % 7.0, x % 2.0]);
            exact!(rounding = |x, _y| [x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract()]);
            exact!(signs = |x, y| (x.abs(), x.signum(), (!y.is_nan()).then(|| (x.copysign(y), y.is_sign_negative()))));
            // Which of two zeros is the least is not specified.
            exact!(extremes = |x, y| [x.min(y) + 0.0, x.max(y) + 0.0, x.clamp(-1.0, 3.0), x.midpoint(y)]);
            exact!(comparisons = |x, y| ([x < y, x <= y, x == y, x != y], x.partial_cmp(&y), x.total_cmp(&y)));
            exact!(classes = |x, _y| {
                let flags = [x.is_nan(), x.is_finite(), x.is_infinite(), x.is_normal(), x.is_subnormal()];
                (flags, x.is_sign_positive(), x.classify() as u8)
            });
            exact!(neighbours = |x, _y| [x.next_up(), x.next_down()]);
            exact!(bits = |x, _y| (x.to_bits(), x.to_be_bytes(), $float::from_le_bytes(x.to_ne_bytes())));
            exact!(angles = |x, _y| [x.to_degrees(), x.to_radians()]);
            exact!(multiply_add = |x, y| [x.mul_add(y, x), x.mul_add(y, -(x * y))]);
            exact!(integer_powers = |x, y| [x.powi(y as i32), x.powi(2), x.powi(-3), x.powi(11)]);
            exact!(to_narrow_integers = |x, _y| (x as u8, x as i8, x as u16, x as i16, x as u32, x as i32));
            exact!(to_wide_integers = |x, _y| (x as u64, x as i64, x as u128, x as i128));
            exact!(to_integers_unchecked = |x, _y| (x.abs() < 1e9).then(|| {
                // SAFETY: it is finite, and fits each type.
                unsafe { (x.to_int_unchecked::<i32>(), x.to_int_unchecked::<i128>(), x.abs().to_int_unchecked::<u128>()) }
            }));
            agree!(
                from_integers = |input| {
                    let (a, (wide, short)) = (input.a, input.wide());
                    let narrow = [a as u8 as $float, a as i16 as $float, a as u32 as $float, a as i32 as $float];
                    (narrow, a as $float, a as i64 as $float, wide as i128 as $float, short as $float)
                },
                from_floats = |input| [input.x as $float, input.z as $float, input.p as $float],
            );

            /// How many floats lie between two, or all if only one is NaN.
            fn distance(a: $float, b: $float) -> u64 {
                let rank = |x: $float| i128::from(x.abs().to_bits()) * if x.is_sign_negative() { -1 } else { 1 };
                match (a.is_nan(), b.is_nan()) {
                    (true, true) => 0,
                    (false, false) if a != 0.0 || b != 0.0 => rank(a).abs_diff(rank(b)) as u64,
                    _ if a.to_bits() == b.to_bits() => 0,
                    _ => u64::MAX,
                }
            }

            macro_rules! maths {
                ($name:ident within $limit:literal = |$a:ident, $b:ident| $value:expr) => {
                    on_every_space!(
                        fn $name(space: &ExecutionSpace) -> Result<()> {
                            let results = both(space, stringify!($name), |input| {
                                let ($a, $b) = pair(input);
                                $value
                            })?;
                            let cases = results.into_iter().map(|(input, a, b)| (distance(a, b), pair(input), a, b));
                            let worst = cases.max_by_key(|case| case.0).expect("there are inputs");
                            println!("ulps {} {} {} {}", space.name(), stringify!($float), stringify!($name), worst.0);
                            assert!(worst.0 <= $limit, "distance, input, found and expected are {worst:?}");
                            Ok(())
                        }
                    );
                };
                ($name:ident within $limit:literal) => {
                    maths!($name within $limit = |x, _y| x.$name());
                };
            }

            maths!(sin within 2);
            maths!(cos within 2);
            maths!(tan within 4);
            maths!(asin within 2);
            maths!(acos within 2);
            maths!(atan within 2);
            maths!(sinh within 3);
            maths!(cosh within 3);
            maths!(tanh within 3);
            maths!(asinh within 3);
            maths!(acosh within 3);
            maths!(atanh within 3);
            maths!(exp within 2);
            maths!(exp2 within 2);
            maths!(exp_m1 within 2);
            maths!(ln within 2);
            maths!(ln_1p within 2);
            maths!(log2 within 2);
            maths!(log10 within 3);
            maths!(cbrt within 3);
            maths!(log within 4 = |x, y| x.log(y));
            maths!(atan2 within 3 = |x, y| x.atan2(y));
            maths!(hypot within 3 = |x, y| x.hypot(y));
            maths!(powf within 4 = |x, y| x.powf(y));
            maths!(sin_cos within 2 = |x, y| if y < 0.0 { x.sin_cos().0 } else { x.sin_cos().1 });
            // The optimiser turns these into calls that the source does not make.
            maths!(power_of_two within 4 = |x, _y| $float::powf(2.0, x));
            maths!(power_of_ten within 4 = |x, _y| $float::powf(10.0, x));
            maths!(power_of_an_integer within 4 = |x, y| if y < 0.0 { (x as $int as $float).exp2() } else { $float::powi(2.0, x as i8 as i32) });
            maths!(power_of_a_half within 4 = |x, _y| x.powf(0.5));
        }
    };
}

float_tests!(single: f32 i16, p q);
float_tests!(double: f64 i32, x y);
