//! What each iteration of a kernel is given.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;

/// Numbers of every size, among them the edge cases of each type.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Input {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub p: f32,
    pub q: f32,
}

impl Input {
    /// Two numbers of 128 bits, the second often much shorter.
    pub fn wide(self) -> (u128, u128) {
        let join = |high, low| u128::from(high) << 64 | u128::from(low);
        (join(self.a, self.b), join(self.c, self.a) >> (self.b % 128))
    }

    /// A sequence that depends on the whole input.
    pub fn stream(self) -> impl FnMut() -> u64 {
        let mut state = self.a ^ self.b.rotate_left(21) ^ self.c.rotate_left(42) ^ self.x.to_bits();
        move || {
            state = state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(0x1405_7B7E_F767_814F);
            state ^ state >> 32
        }
    }

    /// Numbers below `limit`, so with ties if that is small.
    pub fn list<const K: usize>(self, limit: u32) -> [u32; K] {
        let mut next = self.stream();
        std::array::from_fn(|_| next() as u32 % limit)
    }

    /// Floats from -1 to 1, exact in `f32`.
    pub fn tame<const K: usize>(self) -> [f64; K] {
        self.list(1 << 21).map(|n| f64::from(n) / f64::from(1 << 20) - 1.0)
    }
}

#[rustfmt::skip]
const EDGES: [f64; 24] = [
    0.0, 1.0, 0.5, 1.5, 2.5, 7.0, 0.499_999_999_999_999_94, 0.499_999_97, 1e18, 1e-40, 5e-324, f64::MIN_POSITIVE,
    f64::MAX, f64::INFINITY, f64::NAN, 255.5, 2_147_483_648.0, 4_294_967_296.0, 4_503_599_627_370_497.0,
    9.223_372_036_854_776e18, 1.844_674_407_370_955_2e19, 1.701_411_834_604_692_3e38, 3.402_823_669_209_385e38,
    8_388_609.0,
];

fn integer(random: &mut Rng) -> u64 {
    match random.u8(..4) {
        0 => random.u64(..),
        1 => random.u64(..) >> random.u32(..64),
        2 => random.i64(-9..10) as u64,
        _ => (1_u64 << random.u32(..64)).wrapping_add_signed(random.i64(-1..2)),
    }
}

fn float(random: &mut Rng, max_exponent: i32) -> f64 {
    let magnitude = match random.u8(..4) {
        0 => random.f64(),
        1 => 20.0 * random.f64(),
        2 => random.f64() * 2_f64.powi(random.i32(-max_exponent..max_exponent)),
        _ => EDGES[random.usize(..EDGES.len())],
    };
    if random.bool() { magnitude } else { -magnitude }
}

/// Every pair of edge cases, then random inputs. Any stride through them meets both.
pub fn inputs() -> &'static [Input] {
    static ALL: OnceLock<Vec<Input>> = OnceLock::new();
    ALL.get_or_init(|| {
        let random = &mut Rng::with_seed(3);
        let mut draw = || {
            let [a, b, c] = [(); 3].map(|()| integer(random));
            let [x, y, z] = [1024, 70, 140].map(|exponent| float(random, exponent));
            let [p, q] = [128, 30].map(|exponent| float(random, exponent) as f32);
            Input { a, b, c, x, y, z, p, q }
        };
        let edges = || EDGES.into_iter().flat_map(|x| [x, -x]);
        let pairs = edges().flat_map(|x| edges().map(move |y| (x, y)));
        let mut all: Vec<_> =
            pairs.map(|(x, y)| Input { x, y, p: x as f32, q: y as f32, ..draw() }).collect();
        all.resize_with(1 << 15, draw);
        all
    })
}
