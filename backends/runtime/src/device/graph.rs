//! A recording, as a device replays it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::status::Status;
use einkorn_primitives::{fault, simt};
use scoped_tls::scoped_thread_local;

use super::driver::{Call, Chain, KeptCall};
use super::queue::{Operation, Queue};
use super::state::Device;
use crate::{Buffer, ExecutionSpace, Result, UseList};

/// The kernel that starts each replay.
pub(crate) struct Prologue;

impl Kernel for Prologue {
    type Args = u32;
    type Captures = ();
    type Body = Self;

    const TUNING: Tuning = Tuning { block: 64, ..Tuning::DEFAULT };
    const DESPITE_FAULT: bool = true;

    #[inline(always)]
    unsafe fn run_thread(_: &u32, (): &()) {
        if simt::thread_index() == 0 {
            // SAFETY: the launch has one block, and is the first of its graph.
            unsafe { fault::begin_replay() }
        }
    }
}

/// The launches that a thread makes while it builds a graph.
pub(super) struct Capture {
    pub space: ExecutionSpace,
    /// Each with its label.
    pub calls: Vec<(String, KeptCall)>,
    pub workspaces: Vec<Buffer>,
}

scoped_thread_local!(static CAPTURE: RefCell<Capture>);

/// Calls `work` on the graph that this thread is building, if there is one.
#[inline]
pub(super) fn with_capture<R>(work: impl FnOnce(&mut Capture) -> R) -> Option<R> {
    CAPTURE.is_set().then(|| CAPTURE.with(|capture| work(&mut capture.borrow_mut())))
}

/// The launches of a recording on certain buffers, behind the prologue.
pub(crate) struct Graph {
    device: Arc<Device>,
    labels: Arc<[String]>,
    calls: Vec<KeptCall>,
    /// The calls name their status, so there is a chain for each fault domain that has replayed them.
    chains: Vec<(*mut Status, Option<Chain>)>,
    _workspaces: Vec<Buffer>,
}

impl Queue {
    /// Makes a graph of the kernels that `launches` launches on `space`, whose queue this is, without running them.
    pub(crate) fn graph(
        &self,
        prologue: &'static Descriptor,
        space: &ExecutionSpace,
        launches: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Graph> {
        let first = Call::new(prologue, self.driver().load(prologue)?, &0_u32);
        // SAFETY: these are the prologue's parameters.
        let calls = vec![(String::new(), unsafe { first.keep() })];
        let capture = RefCell::new(Capture { space: space.clone(), calls, workspaces: Vec::new() });
        CAPTURE.set(&capture, launches)?;
        let Capture { calls, workspaces, .. } = capture.into_inner();
        let (labels, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        (0..).zip(&mut calls).for_each(|(place, kept)| kept.call.sequence = fault::REPLAYED | place);
        Ok(Graph {
            device: self.device.clone(),
            labels: labels.into(),
            calls,
            chains: Vec::new(),
            _workspaces: workspaces,
        })
    }

    /// # Safety
    ///
    /// This queue made the graph. `uses` are all that its kernels touch, and the caller borrows them so.
    pub(crate) unsafe fn replay(&self, graph: &mut Graph, uses: &dyn UseList) -> Result<()> {
        let (driver, Graph { labels, calls, chains, .. }) = (self.driver(), graph);
        let has_begun = Cell::new(false);
        self.submit(&mut *self.turn()?, "replay", uses, Operation::Replay(labels, &has_begun), |status, _| {
            if !chains.iter().any(|(known, _)| *known == status) {
                calls.iter_mut().for_each(|kept| kept.call.status = status);
                // SAFETY: the calls were fit to launch, and the chain is launched only where they are so again.
                chains.push((status, unsafe { driver.chain(calls) }?));
            }
            match chains.iter().find(|(known, _)| *known == status).and_then(|(_, chain)| *chain) {
                Some(chain) => {
                    // SAFETY: the caller's promise.
                    unsafe { driver.launch_chain(self.stream, chain) }.map(|()| has_begun.set(true))
                }
                None => calls.iter().try_for_each(|kept| {
                    // SAFETY: the caller's promise.
                    unsafe { driver.launch(self.stream, &Call { status, ..kept.call }) }
                        .map(|()| has_begun.set(true))
                }),
            }
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        for chain in self.chains.iter().filter_map(|(_, chain)| *chain) {
            // SAFETY: it is this driver's, and is not launched again.
            unsafe { self.device.driver.free_chain(chain) }
        }
    }
}
