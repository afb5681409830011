//! The x86 intrinsics that have a portable meaning.

#![cfg(target_arch = "x86_64")]

use std::arch::x86_64::*;

use bytemuck::cast;
use einkorn::Result;
use einkorn::prelude::*;

use crate::input::Input;
use einkorn_testing::is_hardware;

fn vectors(input: Input) -> [__m128; 2] {
    let Input { p, q, y, z, .. } = input;
    cast([[p, q, y as f32, 0.0], [q, p, z as f32, -0.0]])
}

fn floats(vector: __m128) -> [f32; 4] {
    cast(vector)
}

agree!(
    minima_and_maxima = |input| {
        let ([a, b], [c, d]) =
            (vectors(input), cast::<_, [__m128d; 2]>([input.x, input.y, input.y, input.z]));
        // SAFETY: every x86-64 has SSE2.
        unsafe {
            (
                [_mm_min_ps(a, b), _mm_max_ps(a, b), _mm_min_ss(a, b)].map(floats),
                cast::<_, [f64; 2]>(_mm_max_pd(c, d)),
            )
        }
    },
    comparisons = |input| {
        let [a, b] = vectors(input);
        // SAFETY: every x86-64 has SSE2.
        unsafe {
            let ordered = [_mm_cmpeq_ps(a, b), _mm_cmplt_ps(a, b), _mm_cmple_ps(a, b), _mm_cmpord_ps(a, b)];
            let unordered =
                [_mm_cmpneq_ps(a, b), _mm_cmpnlt_ps(a, b), _mm_cmpnle_ps(a, b), _mm_cmpunord_ps(a, b)];
            [ordered, unordered].map(|masks| masks.map(|mask| _mm_movemask_ps(mask)))
        }
    },
    conversions = |input| {
        let [a, _] = vectors(input);
        // SAFETY: every x86-64 has SSE2.
        unsafe { [_mm_cvtps_epi32(a), _mm_cvttps_epi32(a)].map(cast::<_, [i32; 4]>) }
    },
    shuffles_and_integers = |input| {
        let ([a, b], bytes) = (vectors(input), cast::<_, __m128i>([input.a, input.b]));
        // SAFETY: every x86-64 has SSE2.
        unsafe {
            let sums = _mm_adds_epu8(bytes, _mm_slli_epi16::<3>(bytes));
            (
                floats(_mm_sqrt_ps(_mm_shuffle_ps::<0b0110_0011>(a, b))),
                cast::<_, u128>(sums),
                _mm_movemask_epi8(sums),
            )
        }
    },
);

on_every_space!(
    fn a_gpu_lacks_the_hosts_features(space: &ExecutionSpace) -> Result<()> {
        let found = space
            .parallel_reduce("detect", 0..1, (), Sum, |_, ()| u32::from(is_x86_feature_detected!("sha")))?;
        // What the build was told to assume needs no detection.
        let expected = cfg!(target_feature = "sha") || !is_hardware(space) && is_x86_feature_detected!("sha");
        assert_eq!(found, u32::from(expected));
        Ok(())
    }
);
