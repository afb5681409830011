//! Philox, alone and under the distributions of `rand_distr`.

use einkorn::Result;
use einkorn::prelude::*;
use einkorn::random::Philox;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Exp, Normal, StandardNormal, Uniform};

use crate::support::*;

/// The counter, the key and the result of the three `philox4x32 10` lines in Random123's `kat_vectors`.
const KNOWN_ANSWERS: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
    ([!0; 4], [!0; 2], [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]),
    (
        [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
        [0xa409_3822, 0x299f_31d0],
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ),
];

/// One word of a stream, with no state, and with the rounds as a permutation followed by two S-boxes.
fn word(seed: u64, stream: u64, position: u64) -> u32 {
    let mut x = [position >> 2, position >> 34, stream, stream >> 32].map(|half| half as u32);
    for round in 0..10 {
        x.swap(0, 2);
        for (side, multiplier, step) in [(0, 0xCD9E_8D57_u64, 0x9E37_79B9_u32), (1, 0xD251_1F53, 0xBB67_AE85)]
        {
            let key = ((seed >> (32 * side)) as u32).wrapping_add(step.wrapping_mul(round));
            let product = multiplier * u64::from(x[2 * side]);
            (x[2 * side], x[2 * side + 1]) = ((product >> 32) as u32 ^ key ^ x[2 * side + 1], product as u32);
        }
    }
    x[position as usize % 4]
}

on_every_space!(
    fn blocks_match_the_published_vectors(space: &ExecutionSpace) -> Result<()> {
        let mut blocks = View::from_slice(space, [3], &KNOWN_ANSWERS.map(|case| case.0))?;
        let keys = View::from_slice(space, [3], &KNOWN_ANSWERS.map(|case| case.1))?;
        space.parallel_for("blocks", 0..3, (&mut blocks, &keys), |i, (block, keys)| {
            *block = Philox::block(*block, keys[i]);
        })?;
        assert_eq!(blocks.to_vec()?, KNOWN_ANSWERS.map(|case| case.2));
        Ok(())
    }

    fn a_stream_matches_the_reference_from_any_position(space: &ExecutionSpace) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        // The counter's low word carries at 2³⁴, and the stream wraps at 2⁶⁴.
        let positions = [0, (1 << 34) - 8, u64::MAX - 7].into_iter().flat_map(|first| first..=first + 7);
        let cases: Vec<_> = positions.map(|position| [random.u64(..), random.u64(..), position]).collect();
        let (n, starts) = (cases.len(), View::from_slice(space, [cases.len()], &cases)?);
        let (mut drawn, mut ends) =
            (View::<[u32; 6], 1>::zeros(space, [n])?, View::<Philox, 1>::zeros(space, [n])?);
        space.parallel_for(
            "draw",
            0..n,
            (&starts, &mut drawn, &mut ends),
            |i, (starts, drawn, random)| {
                let [seed, stream, position] = starts[i];
                *random = Philox::new(seed, stream);
                random.next_u32();
                random.seek(position);
                let (first, pair, mut bytes) = (random.next_u32(), random.next_u64(), [0; 5]);
                random.fill_bytes(&mut bytes);
                let [a, b, c, d, e] = bytes;
                let filled = u32::from_le_bytes([a, b, c, d]);
                *drawn = [first, pair as u32, (pair >> 32) as u32, filled, e.into(), random.next_u32()];
            },
        )?;
        for ((&[seed, stream, position], drawn), end) in cases.iter().zip(drawn.to_vec()?).zip(ends.to_vec()?)
        {
            let mut expected = [0, 1, 2, 3, 4, 5].map(|k| word(seed, stream, position.wrapping_add(k)));
            expected[4] &= 0xFF;
            assert_eq!((drawn, end.position()), (expected, position.wrapping_add(6)), "from {position}");
            let mut sought = Philox::new(seed, stream);
            sought.seek(end.position());
            assert_eq!(end, sought);
        }
        Ok(())
    }

    fn the_streams_of_a_seed_all_differ(space: &ExecutionSpace) -> Result<()> {
        // Every CPU space computes the same, so one sorts the million.
        let n = scaled(space, 1_000_000, if space.name() == "serial" { 1_000_000 } else { 10_000 }, 2_000);
        let mut starts = View::<u64, 1>::zeros(space, [n])?;
        space.parallel_for("starts", 0..n, &mut starts, |i, start| {
            *start = Philox::new(0, i as u64).next_u64()
        })?;
        let mut starts = starts.to_vec()?;
        assert_eq!(starts[n - 1] as u32, word(0, n as u64 - 1, 0));
        starts.sort_unstable();
        starts.dedup();
        assert_eq!(starts.len(), n);
        Ok(())
    }

    /// A sample that is not finite would spoil its sums.
    fn distributions_have_their_moments_from_seed_zero(space: &ExecutionSpace) -> Result<()> {
        const DRAWS: usize = 16;
        let streams = scaled(space, 1 << 16, 1 << 10, 1 << 9);
        let (normal, exp) = (Normal::new(3.0, 2.0).unwrap(), Exp::new(0.5).unwrap());
        let (uniform, die) = (Uniform::new(-1.0, 5.0).unwrap(), Uniform::new_inclusive(1, 6).unwrap());
        let sums = space.parallel_reduce("moments", 0..streams, (), Sum, move |i, ()| {
            let (mut random, mut sums) = (Philox::new(0, i as u64), [[0.0; 2]; 5]);
            for _ in 0..DRAWS {
                let samples: [f64; 5] = [
                    random.sample(StandardNormal),
                    random.sample(normal),
                    random.sample(exp),
                    random.sample(uniform),
                    random.sample::<u32, _>(die).into(),
                ];
                for (sums, x) in sums.iter_mut().zip(samples) {
                    *sums = [sums[0] + x, sums[1] + x * x];
                }
            }
            sums
        })?;
        let n = (streams * DRAWS) as f64;
        let expected = [(0.0, 1.0), (3.0, 4.0), (2.0, 4.0), (2.0, 3.0), (3.5, 35.0 / 12.0)];
        for ([sum, squares], (mean, variance)) in sums.into_iter().zip(expected) {
            let found = (sum / n, squares / n - (sum / n).powi(2));
            // Four standard errors. The exponential has the widest for its variance.
            assert!((found.0 - mean).abs() < 4.0 * (variance / n).sqrt(), "{found:?} for mean {mean}");
            assert!((found.1 / variance - 1.0).abs() < 4.0 * (8.0 / n).sqrt(), "{found:?} for mean {mean}");
        }
        Ok(())
    }
);

#[test]
fn seeds_name_the_key_and_the_stream() {
    let bytes = std::array::from_fn(|k| k as u8);
    assert_eq!(Philox::from_seed(bytes), Philox::new(0x0706_0504_0302_0100, 0x0F0E_0D0C_0B0A_0908));
    assert_eq!(Philox::seed_from_u64(7), Philox::new(7, 0));
}
