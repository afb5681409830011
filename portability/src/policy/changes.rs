//! How the methods of [`Policy`] change it.

use std::marker::PhantomData;

use einkorn_primitives::MAX_RANK;
use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_views::{Layout, Order};

use super::{Policy, Request, Schedule};
use crate::gpu::{ThreadMap, TiledGrid};
use crate::sealed::Sealed;

/// A range for a follow-up kernel of a launch under `P`. It is [`host_only`](Policy::host_only) if `P` is.
#[inline]
pub(crate) fn beside<P: Policy, Q: Policy>(range: Q) -> impl Policy<Index = Q::Index> {
    With(range, Beside(PhantomData::<P>))
}

/// A league whose teams have vectors of `LANES` lanes.
#[inline]
pub(crate) fn with_vectors<P: Policy, const LANES: u32>(league: P) -> With<P, VectorLanes<LANES>> {
    With(league, VectorLanes::<LANES>)
}

/// A policy, and one change to it.
#[derive(Clone)]
pub struct With<P, C>(pub(super) P, pub(super) C);

/// What a method of [`Policy`] changes.
pub trait Change: Clone + 'static {
    type ThreadMap<Inner: ThreadMap>: ThreadMap;

    const ORDER: Option<Order> = None;
    const FUSES: bool = false;
    const REGROUPS: bool = false;
    const BOUNDS: Option<[u32; 2]> = None;
    const VECTOR_LANES: Option<u32> = None;

    #[inline]
    fn apply(&self, _request: &mut Request) {}

    #[inline(always)]
    fn descriptor<P: Policy, K: Kernel>() -> Option<&'static Descriptor> {
        P::descriptor::<K>()
    }
}

impl<P, C> Sealed for With<P, C> {}

impl<P: Policy, C: Change> Policy for With<P, C> {
    type Index = P::Index;
    type ThreadMap = C::ThreadMap<P::ThreadMap>;

    const IS_STEPPED: bool = P::IS_STEPPED;
    const ORDER: Option<Order> = if C::ORDER.is_some() { C::ORDER } else { P::ORDER };
    const IS_REGROUPED: bool = P::IS_REGROUPED || C::REGROUPS;
    const IS_SIZED: bool = P::IS_SIZED || C::BOUNDS.is_some();
    const VECTOR_LANES: Option<u32> =
        if C::VECTOR_LANES.is_some() { C::VECTOR_LANES } else { P::VECTOR_LANES };
    const TUNING: Tuning = {
        let tuning = Tuning { fused: P::TUNING.fused | C::FUSES as u32, ..P::TUNING };
        if let Some([block, min_blocks]) = C::BOUNDS {
            Tuning { block, min_blocks, ..tuning }
        } else {
            tuning
        }
    };

    #[inline]
    fn request(&self) -> Request {
        let mut request = self.0.request();
        self.1.apply(&mut request);
        request
    }

    #[inline(always)]
    fn descriptor<K: Kernel>() -> Option<&'static Descriptor> {
        C::descriptor::<P, K>()
    }
}

#[derive(Clone)]
pub struct Fused;
#[derive(Clone)]
pub struct Regrouped;
#[derive(Clone)]
pub struct HostOnly;
#[derive(Clone)]
pub struct Beside<Q>(PhantomData<Q>);
#[derive(Clone)]
pub struct Ordered<L>(pub(super) PhantomData<L>);
#[derive(Clone)]
pub struct Tiles(pub(super) [usize; MAX_RANK]);
#[derive(Clone)]
pub struct Bounds<const THREADS: u32, const BLOCKS: u32>;
#[derive(Clone)]
pub struct VectorLanes<const LANES: u32>;

impl Change for Fused {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const FUSES: bool = true;
}

impl Change for Regrouped {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const REGROUPS: bool = true;
}

impl Change for HostOnly {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline(always)]
    fn descriptor<P: Policy, K: Kernel>() -> Option<&'static Descriptor> {
        None
    }
}

impl<Q: Policy> Change for Beside<Q> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline(always)]
    fn descriptor<P: Policy, K: Kernel>() -> Option<&'static Descriptor> {
        Q::descriptor::<K>()
    }
}

impl<L: Layout> Change for Ordered<L> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const ORDER: Option<Order> = Some(L::ORDER);
}

impl Change for Tiles {
    type ThreadMap<Inner: ThreadMap> = TiledGrid;

    #[inline]
    fn apply(&self, request: &mut Request) {
        request.tiles = Some(self.0);
    }
}

impl Change for Schedule {
    type ThreadMap<Inner: ThreadMap> = Inner;

    #[inline]
    fn apply(&self, request: &mut Request) {
        request.schedule.is_dynamic |= self.is_dynamic;
        request.schedule.grain = self.grain.or(request.schedule.grain);
    }
}

impl<const THREADS: u32, const BLOCKS: u32> Change for Bounds<THREADS, BLOCKS> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const BOUNDS: Option<[u32; 2]> = Some([THREADS, BLOCKS]);
}

impl<const LANES: u32> Change for VectorLanes<LANES> {
    type ThreadMap<Inner: ThreadMap> = Inner;

    const VECTOR_LANES: Option<u32> = Some(LANES);
}
