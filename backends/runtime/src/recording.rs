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
use crate::precedence::Touch;
use crate::usage::{check_places, poison, try_each};
use crate::{
    Backend, Buffer, ExecutionSpace, FloatCheck, Result, UseList, backend, checks_finite, profile, queue,
    wait,
};

/// A GPU keeps graphs for this many sets of views, such as the rotations of a few time levels.
const MAX_GRAPHS: usize = 16;

/// Repeats one recorded launch on relocated addresses. The replay has already checked the buffers and waited for them.
type Repeat = Box<dyn Fn(&ExecutionSpace, &Relocation) -> Result<()>>;

struct Step {
    label: String,
    touches: Vec<Touch>,
    repeat: Repeat,
}

/// The launches that have been recorded.
struct LaunchList {
    space: ExecutionSpace,
    binding: Binding,
    steps: Vec<Step>,
    /// The memory that recorded algorithms work in.
    temporaries: Vec<Buffer>,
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

/// Gives a buffer to the recording of this thread.
pub(crate) fn keep_for_replays(buffer: Buffer) {
    RECORDED.with(|list| list.borrow_mut().temporaries.push(buffer));
}

/// Fails if this thread is recording. `what` is the subject of the message.
#[inline]
pub fn refuse_while_recording(what: &str) -> Result<()> {
    let advice =
        "a recording takes the `_for` and `_into` functions, sorts, and fills and copies within its space";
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
fn record(space: &ExecutionSpace, label: &str, uses: &dyn UseList, repeat: Repeat) -> Result<()> {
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
        list.steps.push(Step { label: label.to_owned(), touches: Touch::all(uses), repeat });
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
        let list = RefCell::new(LaunchList {
            space: space.clone(),
            binding: Binding::default(),
            steps: Vec::new(),
            temporaries: Vec::new(),
        });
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
                let LaunchList { space, steps, .. } = &self.list;
                let touches = Vec::from_iter(steps.iter().map(|step| &step.touches[..]));
                let graph = queue.graph(self.prologue, space, &touches, &|number| {
                    (steps[number].repeat)(space, &relocation)
                })?;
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
            _ if checks_finite()? => self.list.run_checked(&relocation, &needed),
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
    /// Runs one launch at a time, and checks the floats that it writes.
    fn run_checked(&self, relocation: &Relocation, needed: &dyn UseList) -> Result<()> {
        let space = &self.space;
        check_places("replay", space.name(), queue(space).map(|queue| &*queue.device), needed)?;
        try_each(needed, |usage| usage.await_device().and_then(|()| usage.check()))?;
        self.steps.iter().try_for_each(|step| {
            // A copy or a fill only moves values.
            let before = FloatCheck::start(needed)?.filter(|_| step.label != "deep_copy");
            (step.repeat)(space, relocation)
                .and_then(|()| wait(space))
                .inspect_err(|cause| poison(needed, cause))?;
            before.map_or(Ok(()), |before| before.finish(&step.label, needed))
        })
    }

    fn run(&self, relocation: &Relocation) -> Result<()> {
        self.steps.iter().try_for_each(|step| (step.repeat)(&self.space, relocation))
    }
}
