//! Records a sequence of launches once, and replays it. On CUDA, a replay is one launch of a graph.
//!
//! While a thread records, its launches go into a list and do not run. Its other requests to einkorn are refused, since
//! they would happen only once, and too early.
//!
//! A recording holds addresses but no borrows, so each replay is passed the views. If they are not the views that were
//! recorded, each step [relocates](Relocation) its addresses into them.

use std::cell::RefCell;

use einkorn_primitives::kernel::Descriptor;
use scoped_tls::scoped_thread_local;

use crate::binding::{Binding, Relocation};
use crate::device::Graph;
use crate::usage::{check_places, poison, try_each};
use crate::{Backend, ExecutionSpace, Result, UseList, backend, profile, queue};

/// A GPU keeps graphs for this many sets of views, such as the rotations of a few time levels.
const MAX_GRAPHS: usize = 16;

/// Repeats one recorded launch on relocated addresses. The replay has already checked the buffers and waited for them.
type Step = Box<dyn Fn(&ExecutionSpace, &Relocation) -> Result<()>>;

/// The launches that have been recorded.
struct LaunchList {
    space: ExecutionSpace,
    binding: Binding,
    steps: Vec<Step>,
}

scoped_thread_local!(static RECORDED: RefCell<LaunchList>);

/// Whether this thread is recording.
#[inline]
pub fn is_recording() -> bool {
    RECORDED.is_set()
}

/// The space that this thread is recording.
#[inline]
pub fn recording_space() -> Option<ExecutionSpace> {
    is_recording().then(|| RECORDED.with(|list| list.borrow().space.clone()))
}

/// Fails if this thread is recording. `what` is the subject of the message.
#[inline]
pub fn refuse_while_recording(what: &str) -> Result<()> {
    let advice = "a recording takes the `_for` and `_into` patterns, and fills and copies within its space";
    if is_recording() {
        return Err(err!(Recording, "{what} cannot be recorded: {advice}"));
    }
    Ok(())
}

/// Calls `launch` on `args`, or records the call if this thread is recording. `relocate` must relocate every address in
/// `args`.
///
/// # Safety
///
/// It must be sound to call `launch` again, on any thread, with `args` relocated to buffers of the same form that are
/// borrowed as these are now. `launch` uses no other address, does not wait, and on a device queues nothing but
/// kernels.
#[inline]
pub unsafe fn run_or_record<A: Copy + 'static>(
    space: &ExecutionSpace,
    label: &str,
    uses: &dyn UseList,
    (args, relocate): (A, impl Fn(A, &Relocation) -> A + 'static),
    launch: impl Fn(&Backend, &str, &dyn UseList, A) -> Result<()> + 'static,
) -> Result<()> {
    if is_recording() {
        let owned = label.to_owned();
        let step = move |space: &ExecutionSpace, to: &Relocation| {
            launch(backend(space), &owned, &[], relocate(args, to))
        };
        return record(space, label, uses, Box::new(step));
    }
    launch(backend(space), label, uses, args)
}

#[cold]
fn record(space: &ExecutionSpace, label: &str, uses: &dyn UseList, step: Step) -> Result<()> {
    check_places(label, space.name(), queue(space).map(|queue| &*queue.device), uses)?;
    let refuse = |why: &str| Err(err!(Recording, "kernel {label:?} cannot be recorded: {why}"));
    RECORDED.with(|list| {
        let list = &mut *list.borrow_mut();
        if !std::ptr::eq(backend(space), backend(&list.space)) {
            return refuse("it is launched on another space, or instance, than the one that records");
        }
        try_each(uses, |usage| {
            usage.buffer.map_or_else(|| refuse("it uses memory that no `View` owns"), |_| Ok(()))
        })?;
        uses.each(&mut |usage| list.binding.note(label, usage));
        list.steps.push(step);
        Ok(())
    })
}

/// A finished recording.
pub struct Recording {
    /// On a device, a graph for each set of views that replays have used. The most recently used is last.
    graphs: Vec<(Relocation, Graph)>,
    prologue: &'static Descriptor,
    list: LaunchList,
}

// SAFETY: the steps and the graphs hold only addresses and what kernels capture, which is `Send`.
unsafe impl Send for Recording {}

impl Recording {
    /// Records the launches that `launches` makes. `prologue` is the result of [`prologue`](Self::prologue).
    pub fn new(
        space: &ExecutionSpace,
        prologue: &'static Descriptor,
        launches: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Self> {
        refuse_while_recording("a second recording")?;
        let list =
            RefCell::new(LaunchList { space: space.clone(), binding: Binding::default(), steps: Vec::new() });
        RECORDED.set(&list, launches)?;
        let mut recording = Self { graphs: Vec::new(), prologue, list: list.into_inner() };
        // Building the first graph now makes a launch that the device cannot run fail here, and not at a replay.
        recording.graph(Relocation::default())?;
        Ok(recording)
    }

    /// The kernel that starts a replay. The function is inline so that only programs that record compile the kernel.
    #[inline]
    pub fn prologue() -> &'static Descriptor {
        Descriptor::of::<crate::device::Prologue>()
    }

    /// Finds or builds the graph of the launches on the relocated addresses. Returns `None` on a CPU.
    fn graph(&mut self, relocation: Relocation) -> Result<Option<&mut Graph>> {
        let Some(queue) = queue(&self.list.space) else { return Ok(None) };
        let entry = match self.graphs.iter().position(|(known, _)| *known == relocation) {
            Some(place) => self.graphs.remove(place),
            None => {
                let graph =
                    queue.graph(self.prologue, &self.list.space, &mut || self.list.run(&relocation))?;
                (relocation, graph)
            }
        };
        if self.graphs.len() == MAX_GRAPHS {
            self.graphs.remove(0);
        }
        Ok(Some(&mut self.graphs.push_mut(entry).1))
    }

    /// Runs the recorded launches on the views in `lent`.
    ///
    /// # Safety
    ///
    /// The caller holds the borrows that `lent` describes.
    pub unsafe fn replay(&mut self, lent: &dyn UseList) -> Result<()> {
        refuse_while_recording("a replay")?;
        let (space, (relocation, needed)) = (self.list.space.clone(), self.list.binding.bind(lent)?);
        let _scope = profile::enter(&space, profile::Kind::For, "replay", &needed);
        match backend(&space) {
            Backend::Host(host) => {
                // `guard` does not poison for a lack of memory, but here the earlier steps have already written.
                let mut run = || self.list.run(&relocation).inspect_err(|cause| poison(&needed, cause));
                host.guard("replay", &needed, &mut run)
            }
            Backend::Device(queue) => {
                check_places("replay", space.name(), Some(&queue.device), &needed)?;
                let graph = self.graph(relocation)?.expect("a device has graphs");
                // SAFETY: this queue built the graph, and the caller borrows all buffers that its kernels use.
                unsafe { queue.replay(graph, &needed) }
            }
        }
    }
}

impl LaunchList {
    fn run(&self, relocation: &Relocation) -> Result<()> {
        self.steps.iter().try_for_each(|step| step(&self.space, relocation))
    }
}
