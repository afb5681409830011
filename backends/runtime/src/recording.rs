//! A sequence of launches that is noted once, and replayed.
//!
//! While a thread records, its launches go onto a tape. All else that it asks of einkorn is refused, since
//! that would happen once and too early. A recording holds addresses but no borrows, so each replay must be
//! handed the borrows of the views behind them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use einkorn_primitives::kernel::Descriptor;

use crate::device::{Graph, KeptCall};
use crate::touch::try_each;
use crate::{
    Access, Backend, Buffer, Buffers, ErrorKind, ExecutionSpace, Host, Result, Touch, backend, error,
    profile, queue,
};

pub(crate) type HostStep = Box<dyn Fn(&Host) -> Result<()>>;

/// What the recorded launches do with one buffer.
struct Need {
    name: String,
    first_kernel: String,
    is_written: bool,
}

/// The launches so far.
pub(crate) struct Tape {
    pub space: ExecutionSpace,
    needs: BTreeMap<u64, Need>,
    pub host_steps: Vec<HostStep>,
    /// Each with its label.
    pub calls: Vec<(String, KeptCall)>,
    pub workspaces: Vec<Buffer>,
}

thread_local! {
    /// It has no destructor, so it costs a launch one load, and works while a thread ends.
    static TAPE: std::cell::Cell<*const RefCell<Tape>> = const { std::cell::Cell::new(std::ptr::null()) };
}

/// Calls `work` on this thread's tape, if it is recording.
#[inline]
pub(crate) fn with_tape<R>(work: impl FnOnce(&mut Tape) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `Recording::new` keeps the tape alive, further up this stack.
    unsafe { TAPE.get().as_ref() }.map(|tape| work(&mut tape.borrow_mut()))
}

/// Whether this thread is recording.
#[inline]
pub fn is_recording() -> bool {
    !TAPE.get().is_null()
}

/// The space that this thread is recording.
#[inline]
pub fn recording_space() -> Option<ExecutionSpace> {
    with_tape(|tape| tape.space.clone())
}

/// Fails if this thread is recording. `what` is the subject of the message.
#[inline]
pub fn refuse_while_recording(what: &str) -> Result<()> {
    let advice = "a recording takes the `_for` and `_into` patterns, and fills and copies within its space";
    if is_recording() {
        return Err(error(ErrorKind::Recording, format_args!("{what} cannot be recorded: {advice}")));
    }
    Ok(())
}

impl Tape {
    /// Notes the views of a launch. `is_own` says whether a back end is the one that it was made on.
    pub(crate) fn note(
        &mut self,
        label: &str,
        buffers: &dyn Buffers,
        is_own: impl Fn(&Backend) -> bool,
    ) -> Result<()> {
        let refuse = |why: &str| {
            Err(error(ErrorKind::Recording, format_args!("kernel {label:?} cannot be recorded: {why}")))
        };
        if !is_own(backend(&self.space)) {
            return refuse("it is launched on another space, or instance, than the one that records");
        }
        try_each(buffers, |touch| {
            let Some(buffer) = touch.buffer else { return refuse("it uses memory that no `View` owns") };
            let new = || Need { name: buffer.to_string(), first_kernel: label.to_owned(), is_written: false };
            self.needs.entry(buffer.id).or_insert_with(new).is_written |= touch.access != Access::Read;
            Ok(())
        })
    }
}

/// The launches of a finished tape.
pub struct Recording {
    /// Dropped first, so that the workspaces outlast it.
    graph: Option<Graph>,
    tape: Tape,
}

// SAFETY: the steps hold only addresses and what kernels capture, which is `Send`.
unsafe impl Send for Recording {}

impl Recording {
    /// Notes what `launches` launches. `prologue` is the descriptor of [`Prologue`](Self::prologue).
    pub fn new(
        space: &ExecutionSpace,
        prologue: &'static Descriptor,
        launches: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Self> {
        struct Stop;
        impl Drop for Stop {
            fn drop(&mut self) {
                TAPE.set(std::ptr::null());
            }
        }

        refuse_while_recording("a second recording")?;
        let (needs, host_steps, calls, workspaces) = Default::default();
        let tape = RefCell::new(Tape { space: space.clone(), needs, host_steps, calls, workspaces });
        let stop = Stop;
        TAPE.set(&raw const tape);
        launches()?;
        drop(stop);
        let mut tape = tape.into_inner();
        let graph =
            queue(space).map(|queue| queue.graph(prologue, std::mem::take(&mut tape.calls))).transpose()?;
        Ok(Self { graph, tape })
    }

    /// The kernel that starts a replay. Being inline, it is compiled only into programs that record.
    #[inline]
    pub fn prologue() -> &'static Descriptor {
        Descriptor::of::<crate::device::Prologue>()
    }

    /// Launches them again.
    ///
    /// # Safety
    ///
    /// The caller holds the borrows that `borrowed` describes.
    pub unsafe fn replay(&mut self, borrowed: &dyn Buffers) -> Result<()> {
        refuse_while_recording("a replay")?;
        let mut met = Vec::with_capacity(self.tape.needs.len());
        borrowed.each(&mut |touch| met.extend(self.access(touch).and(touch.buffer).map(|buffer| buffer.id)));
        met.sort_unstable();
        if let Some((_, need)) = self.tape.needs.iter().find(|(id, _)| met.binary_search(id).is_err()) {
            let Need { name, first_kernel, is_written } = need;
            let how = if *is_written { "`&mut view`, since the recording writes it" } else { "`&view`" };
            return Err(error(
                ErrorKind::Recording,
                format_args!(
                    "the replay lacks {name} that kernel {first_kernel:?} uses: pass the whole view as {how}. \
                     If it was dropped or resized, record again"
                ),
            ));
        }
        let needed = Needed { recording: self, borrowed };
        let _scope = profile::enter(&self.tape.space, profile::Kind::For, "replay", &needed);
        let needed = Widened(&needed);
        match (backend(&self.tape.space), &self.graph) {
            // SAFETY: the graph is this queue's, and all that it touches is borrowed.
            (Backend::Device(queue), Some(graph)) => unsafe { queue.replay(graph, &needed) },
            (Backend::Host(host), None) => host.guard("replay", &needed, &mut || {
                self.tape.host_steps.iter().try_for_each(|step| step(host))
            }),
            _ => unreachable!("a device, and only a device, has a graph"),
        }
    }

    /// What the recording does with the buffer of `touch`, if that borrow allows it.
    fn access(&self, touch: &Touch<'_>) -> Option<Access> {
        let need = self.tape.needs.get(&touch.buffer.filter(|_| touch.is_whole)?.id)?;
        if need.is_written {
            Some(Access::Write).filter(|_| touch.access != Access::Read)
        } else {
            Some(Access::Read)
        }
    }
}

/// The borrows that a replay needs, as it uses them.
struct Needed<'a> {
    recording: &'a Recording,
    borrowed: &'a dyn Buffers,
}

impl Buffers for Needed<'_> {
    fn each(&self, visit: &mut dyn FnMut(&Touch<'_>)) {
        self.borrowed.each(&mut |touch| {
            if let Some(access) = self.recording.access(touch) {
                visit(&Touch { access, ..touch.clone() });
            }
        });
    }
}

/// All bytes of the same buffers, since a recording does not note which it touches.
struct Widened<'a>(&'a Needed<'a>);

impl Buffers for Widened<'_> {
    fn each(&self, visit: &mut dyn FnMut(&Touch<'_>)) {
        self.0.each(&mut |touch| visit(&Touch { bytes: 0..usize::MAX, ..touch.clone() }));
    }
}
