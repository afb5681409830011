//! The device's side of a recording: its kernel calls, captured once and replayed as a graph.

use std::cell::{Cell, RefCell};
use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use einkorn_primitives::kernel::{Descriptor, Kernel, Tuning};
use einkorn_primitives::status::Status;
use einkorn_primitives::{fault, simt};
use scoped_tls::scoped_thread_local;

use super::driver::{Call, GraphExec, OwnedCall};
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
    /// The driver's graph for each fault domain that has replayed the calls, by the domain's status, which is a
    /// parameter of every kernel. The entry is `None` if the driver has no graphs.
    instances: BTreeMap<*mut Status, Option<GraphExec>>,
    _workspaces: Vec<Buffer>,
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
        let (device, labels) = (self.device.clone(), labels.into());
        Ok(Graph {
            device,
            labels,
            calls,
            predecessors: predecessors(&kernels),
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
        let (driver, Graph { labels, calls, predecessors, instances, .. }) = (self.driver(), graph);
        let has_begun = Cell::new(false);
        self.submit(&mut *self.lock()?, "replay", uses, Operation::Replay(labels, &has_begun), |status, _| {
            if let Entry::Vacant(new) = instances.entry(status) {
                calls.iter_mut().for_each(|owned| owned.call.status = status);
                // SAFETY: each call owns a copy of its kernel's parameters.
                new.insert(unsafe { driver.instantiate_graph(calls, predecessors) }?);
            }
            match instances[&status] {
                // SAFETY: the caller borrows all buffers that the kernels use.
                Some(exec) => unsafe { driver.launch_graph(self.stream, exec) }.map(|()| has_begun.set(true)),
                None => calls.iter().try_for_each(|owned| {
                    // SAFETY: the call owns its parameters, and the caller borrows all buffers that the kernel uses.
                    unsafe { driver.launch(self.stream, &Call { status, ..owned.call }) }
                        .map(|()| has_begun.set(true))
                }),
            }
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this driver instantiated the graphs, and they are not launched again.
        self.instances.values().flatten().for_each(|&exec| unsafe { self.device.driver.destroy_graph(exec) });
    }
}
