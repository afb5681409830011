//! The device's side of a recording: its kernel calls, captured once and replayed as a graph.
//!
//! The first replay in a fault domain runs the checked code. It proves the shapes of all its calls, so later replays run
//! their [fast copies](super::fast_copies).

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::status::Status;
use einkorn_primitives::{fault, simt};
use scoped_tls::scoped_thread_local;

use super::driver::{Call, Driver, Function, GraphExec, OwnedCall};
use super::fast_copies::FastCopies;
use super::queue::{Operation, Queue};
use super::state::Device;
use crate::precedence::{Touch, predecessors};
use crate::{Buffer, ExecutionSpace, Result, UseList};

/// The kernel that starts each replay. It counts the replay in the status, so that a fault can be traced to its replay.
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
    /// Each call, with the label of its launch, and whether it [may overlap](super::Launch::may_overlap).
    pub calls: Vec<(String, OwnedCall, bool)>,
    pub workspaces: Vec<Buffer>,
}

scoped_thread_local!(static CAPTURE: RefCell<Capture>);

/// Calls `work` on the graph that this thread is building, if there is one.
#[inline]
pub(super) fn with_capture<R>(work: impl FnOnce(&mut Capture) -> R) -> Option<R> {
    CAPTURE.is_set().then(|| CAPTURE.with(|capture| work(&mut capture.borrow_mut())))
}

/// The prologue, followed by the launches of a recording on one set of buffers.
pub(crate) struct Graph {
    device: Arc<Device>,
    labels: Arc<[String]>,
    calls: Vec<OwnedCall>,
    /// For each call, those that it waits for.
    predecessors: Vec<Vec<usize>>,
    /// The checked function of each call. If any has a fast copy, a second list follows with the fastest of each.
    versions: Vec<Vec<Function>>,
    /// By the status of each fault domain that has replayed the calls. It is a parameter of every kernel.
    instances: BTreeMap<*mut Status, Instance>,
    _workspaces: Vec<Buffer>,
}

/// A graph in one fault domain.
#[derive(Default)]
struct Instance {
    /// The driver's graph for each version that has run, or `None` if the driver has no graphs.
    versions: Vec<Option<GraphExec>>,
    /// How often the device had recovered when the latest replay was queued.
    witness: Option<u64>,
}

impl Queue {
    /// Captures the kernels of some launches on `space`, without running them. This queue is that of `space`. `launch` makes the launch
    /// with a number, and `touches` has the memory of each.
    pub(crate) fn graph(
        &self,
        prologue: &'static Descriptor,
        space: &ExecutionSpace,
        touches: &[&[Touch]],
        launch: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Graph> {
        let first = Call::new(prologue, self.driver().load(prologue)?, &0_u32);
        // SAFETY: the prologue takes a `u32`, and has no captures.
        let calls = vec![(String::new(), unsafe { first.copy_parameters() }, false)];
        let capture = RefCell::new(Capture { space: space.clone(), calls, workspaces: Vec::new() });
        let mut kernels = vec![None];
        for (number, &touches) in touches.iter().enumerate() {
            CAPTURE.set(&capture, || launch(number))?;
            // The kernels of one launch may share a workspace.
            match &capture.borrow().calls[kernels.len()..] {
                [(.., true)] => kernels.push(Some(touches)),
                calls => kernels.resize(kernels.len() + calls.len(), None),
            }
        }
        let Capture { calls, workspaces, .. } = capture.into_inner();
        let (labels, mut calls): (Vec<_>, Vec<_>) =
            calls.into_iter().map(|(label, call, _)| (label, call)).unzip();
        (0..).zip(&mut calls).for_each(|(index, owned)| owned.call.sequence = fault::REPLAYED | index);
        let mut versions = vec![Vec::from_iter(calls.iter().map(|owned| owned.call.function))];
        let fastest = fastest(&mut self.lock()?.fast_copies, self.driver(), &calls)?;
        versions.extend((fastest != versions[0]).then_some(fastest));
        let (device, labels) = (self.device.clone(), labels.into());
        Ok(Graph {
            device,
            labels,
            calls,
            predecessors: predecessors(&kernels),
            versions,
            instances: BTreeMap::new(),
            _workspaces: workspaces,
        })
    }

    /// Queues the graph's launches as one operation.
    ///
    /// # Safety
    ///
    /// This queue built the graph. `uses` lists all buffers that its kernels access, and the caller borrows them
    /// accordingly.
    pub(crate) unsafe fn replay(&self, graph: &mut Graph, uses: &dyn UseList) -> Result<()> {
        let (driver, Graph { labels, calls, predecessors, versions, instances, .. }) = (self.driver(), graph);
        let has_begun = Cell::new(false);
        self.submit(&mut *self.lock()?, "replay", uses, Operation::Replay(labels, &has_begun), |status, _| {
            let instance = instances.entry(status).or_default();
            let witness = Some(self.device.recoveries.load(Relaxed));
            let version = if instance.witness == witness { versions.len() - 1 } else { 0 };
            if version == instance.versions.len() {
                for (OwnedCall { call, .. }, &function) in calls.iter_mut().zip(&versions[version]) {
                    (call.function, call.status) = (function, status);
                }
                // SAFETY: each call owns a copy of its kernel's parameters.
                instance.versions.push(unsafe { driver.instantiate_graph(calls, predecessors) }?);
            }
            match instance.versions[version] {
                // SAFETY: the caller borrows all buffers that the kernels use, and the shapes of fast copies are proven.
                Some(exec) => unsafe { driver.launch_graph(self.stream, exec) }.map(|()| has_begun.set(true)),
                None => calls.iter().zip(&versions[version]).try_for_each(|(owned, &function)| {
                    // SAFETY: as above, and the call owns its parameters.
                    unsafe { driver.launch(self.stream, &Call { function, status, ..owned.call }) }
                        .map(|()| has_begun.set(true))
                }),
            }?;
            instance.witness = witness;
            Ok(())
        })
    }
}

/// The function that each call can use once its shape is proven. `driver` has loaded the calls.
fn fastest(copies: &mut FastCopies, driver: &dyn Driver, calls: &[OwnedCall]) -> Result<Vec<Function>> {
    // SAFETY: each call owns a copy of its kernel's parameters.
    calls.iter().map(|owned| unsafe { copies.for_graph(driver, &owned.call) }).collect()
}

impl Drop for Graph {
    fn drop(&mut self) {
        let all = self.instances.values().flat_map(|instance| &instance.versions).flatten();
        // SAFETY: this driver instantiated the graphs, and they are not launched again.
        all.for_each(|&exec| unsafe { self.device.driver.destroy_graph(exec) });
    }
}
