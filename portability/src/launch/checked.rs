//! A launch that has passed its checks.

use einkorn_primitives::MAX_RANK;
use einkorn_primitives::tuning::cpu::DYNAMIC_SCATTER_ITERATIONS;
use einkorn_runtime::Result;
use einkorn_views::{Bind, Point};

use crate::Policy;
use crate::launch::domain::Domain;
use crate::launch::index_map::IndexMap;
use crate::policy::{AxisRange, Schedule};

/// The iterations of a launch, and how a CPU schedules them. None of it depends on the types of the launch.
#[derive(Clone, Copy)]
pub(crate) struct IterationSpace {
    pub domain: Domain,
    /// The number of iterations.
    pub count: usize,
    /// About how many contributions a scatter can expect.
    pub work: usize,
    pub schedule: Schedule,
}

/// Raw arguments, and a range whose every index may be bound to them.
pub(crate) struct CheckedLaunch<P: Policy, A> {
    pub extent: IterationSpace,
    pub index_map: IndexMap<P, A>,
    pub args: A,
}

impl<P: Policy, A: Copy> Clone for CheckedLaunch<P, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Policy, A: Copy> Copy for CheckedLaunch<P, A> {}

impl<P: Policy, A: Bind<P::Index>> CheckedLaunch<P, A> {
    #[inline]
    pub(crate) fn new(label: &str, policy: &P, args: A, is_gpu: bool) -> Result<Self> {
        let request = policy.request();
        let index_map = IndexMap::<P, A>::new(&request, &args);
        let mut domain = Domain::POINT;
        for (axis, &AxisRange { first, len, .. }) in request.axes[..P::Index::RANK].iter().enumerate() {
            let place = MAX_RANK - P::Index::RANK + index_map.counter(is_gpu, axis);
            (domain.start[place], domain.extents[place]) = (if P::IS_STEPPED { 0 } else { first }, len);
            if let Some(tiles) = &request.tiles {
                domain.tile.get_or_insert([1; MAX_RANK])[place] = tiles[axis].clamp(1, len.max(1));
            }
        }
        let count = domain.count(label)?;
        if count > 0 {
            let [least, greatest] = [0, 1].map(|end| Point::from_fn(|axis| request.axes[axis].ends()[end]));
            args.check(label, least, greatest)?;
        }
        let mut schedule = request.schedule;
        schedule.is_dynamic |= A::SCATTERS && count >= DYNAMIC_SCATTER_ITERATIONS;
        Ok(Self { extent: IterationSpace { domain, count, work: count, schedule }, index_map, args })
    }
}
