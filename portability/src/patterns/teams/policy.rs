//! A league of teams, and what each asks of the device.

use einkorn_primitives::simt::SHARED_ALIGN;
use einkorn_runtime::{Backend, ErrorKind, ExecutionSpace, Result, backend, error};
use einkorn_views::Scratches;

use crate::Policy;
use crate::gpu::RESERVED_BYTES;
use crate::policy::with_vectors;

/// The range of a launch of teams: one team for each index of a policy, the *league*.
/// [`TeamPatterns`](crate::TeamPatterns) has an example.
///
/// On a CPU a team is one thread. On a GPU it is a block, whose size suits the kernel's registers, its scratch and the
/// size of the league. [`block_size`](Policy::block_size) on the league fixes the size instead, which also lets the
/// compiler unroll nested calls of a constant length.
#[doc(alias = "TeamPolicy")]
#[derive(Clone, Debug)]
#[must_use = "pass it to a pattern"]
pub struct Teams<P, C = ()> {
    pub(super) league: P,
    scratch: C,
    vector_length: usize,
}

impl<P: Policy> Teams<P> {
    /// Teams without scratch, whose vectors have one lane.
    pub fn new(league: P) -> Self {
        Self { league, scratch: (), vector_length: 1 }
    }

    /// Gives each team a [`Scratch`](crate::Scratch), or a tuple of them.
    #[doc(alias = "set_scratch_size", alias = "__shared__")]
    pub fn scratch<C: Scratches>(self, scratch: C) -> Teams<P, C> {
        Teams { league: self.league, scratch, vector_length: self.vector_length }
    }
}

impl<P: Policy, C: Scratches> Teams<P, C> {
    /// Gives each of a team's [`vectors`](crate::Team::vectors) this many lanes of a GPU: a power of two, within the
    /// [`TeamLimits`]. About the length of the innermost loop is a good choice.
    pub fn vector_length(self, lanes: usize) -> Self {
        Self { vector_length: lanes, ..self }
    }

    /// Like [`vector_length`](Self::vector_length), which it overrides, with a constant. That spares a GPU much of its index
    /// arithmetic and its bounds checks. It adds the terms of a float reduction in another order.
    pub fn fixed_vector_length<const LANES: u32>(self) -> Teams<crate::policies::FixedVectors<P, LANES>, C> {
        const { assert!(LANES.is_power_of_two(), "the lanes of a vector are a power of two") };
        Teams { league: with_vectors::<P, LANES>(self.league), scratch: self.scratch, vector_length: 1 }
    }

    /// Checks the requests against the limits of `space`.
    pub(super) fn scratch_sizes(&self, space: &ExecutionSpace, label: &str) -> Result<ScratchSizes<C>> {
        let lanes = P::VECTOR_LANES.map_or(self.vector_length, |lanes| lanes as usize);
        let (limits, mut scratch, mut bytes) = (TeamLimits::of(space), self.scratch, [0; 2]);
        scratch.place(&mut bytes);
        let refuse = |kind, request: std::fmt::Arguments<'_>| {
            Err(error(kind, format_args!("kernel {label:?} asks for {request}")))
        };
        let (name, TeamLimits { vector_length, scratch_bytes }) = (space.name(), limits);
        if lanes > vector_length {
            return refuse(
                ErrorKind::TooLarge,
                format_args!("vectors of {lanes} lanes, and {name} allows {vector_length}"),
            );
        }
        if !lanes.is_power_of_two() {
            return refuse(
                ErrorKind::InvalidArgument,
                format_args!("vectors of {lanes} lanes, which is not a power of two"),
            );
        }
        if bytes.iter().any(|&bytes| bytes > MOST_BYTES) {
            return refuse(
                ErrorKind::TooLarge,
                format_args!("more scratch than the {MOST_BYTES} bytes that a team can address"),
            );
        }
        if bytes[0] > scratch_bytes {
            let remedy = "`Scratch::large` has no such limit";
            return refuse(
                ErrorKind::TooLarge,
                format_args!(
                    "{} bytes of scratch for each team, and {name} allows {scratch_bytes}; {remedy}",
                    bytes[0]
                ),
            );
        }
        let has_one_lane = matches!(backend(space), Backend::Device(queue) if queue.limits().warp == 1);
        Ok(ScratchSizes {
            scratch,
            bytes: bytes.map(|bytes| bytes.next_multiple_of(SHARED_ALIGN)),
            vector_bits: if has_one_lane { 0 } else { lanes.ilog2() },
        })
    }
}

/// No machine has this much memory, and the scratch of all teams together still fits an address.
const MOST_BYTES: usize = 1 << 48;

/// The scratch and the vector length of each team, after they have been checked.
#[derive(Clone, Copy)]
pub(crate) struct ScratchSizes<C> {
    pub scratch: C,
    /// Of each level of scratch, in multiples of [`SHARED_ALIGN`].
    pub bytes: [usize; 2],
    pub vector_bits: u32,
}

/// The most that [`Teams`] may ask of a space, from [`team_limits`](crate::TeamPatterns::team_limits).
///
/// ```
/// # use einkorn::prelude::*;
/// # let space = ExecutionSpace::from_env()?;
/// assert!(space.team_limits().scratch_bytes >= 8 << 10);
/// # Ok::<(), einkorn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TeamLimits {
    /// The lanes of a vector: at least 32.
    pub vector_length: usize,
    /// The bytes of a team's scratch that is not large. Each array starts at a multiple of 16, or of its alignment.
    pub scratch_bytes: usize,
}

impl TeamLimits {
    pub(super) fn of(space: &ExecutionSpace) -> Self {
        match backend(space) {
            // No less than any GPU, and about what a core's cache holds.
            Backend::Host(_) => Self { vector_length: 64, scratch_bytes: 1 << 20 },
            Backend::Device(queue) => {
                let limits = queue.limits();
                Self {
                    // Without warps, a vector is one thread, as on a CPU.
                    vector_length: if limits.warp == 1 { 64 } else { limits.warp as usize },
                    scratch_bytes: limits.shared_bytes.saturating_sub(RESERVED_BYTES),
                }
            }
        }
    }
}
