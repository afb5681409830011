//! Chooses the path of a copy from one memory to another.
//!
//! Only contiguous runs of bytes cross between the host and a device. Any other copy is rearranged through a temporary,
//! on the device if possible, since its memory is faster.

use std::alloc::Layout;
use std::borrow::Cow;

use einkorn_primitives::MAX_RANK;
use einkorn_runtime::profile::{self, Kind, Scope};
use einkorn_runtime::{
    Access, Backend, Buffer, BufferUse, ExecutionSpace, Host, Place, Relocation, Result, UseList, backend,
    is_recording, queue, recording_space, refuse_while_recording, run_or_record,
};

use super::kernel::{FillValue, Kernels, LABEL, on_host};
use super::plan::{Operand, Plan, Shape};

/// The state that all steps of one copy or fill share.
pub(super) struct Transfer<'a> {
    /// The instance that the user asked for.
    pub space: Option<&'a ExecutionSpace>,
    pub shape: Shape,
    pub kernels: Kernels,
}

/// Whether the spaces can access the same memory: both are instances of one device, or both are CPU spaces.
pub fn are_beside(a: &ExecutionSpace, b: &ExecutionSpace) -> bool {
    match (queue(a), queue(b)) {
        (Some(a), Some(b)) => a.shares_device(b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

impl<'a> Operand<'a> {
    /// Returns the space of the operand's buffer, if the buffer is in this kind of memory.
    fn home(&self, place: Place) -> Option<&'a ExecutionSpace> {
        self.usage.buffer.filter(|buffer| buffer.place() == place).map(Buffer::space)
    }
}

/// Reports a copy or a fill to profilers, as a task of the space that does the work.
pub(super) fn profile_scope<const N: usize>(
    asked: Option<&ExecutionSpace>,
    label: &str,
    operands: [&Operand<'_>; N],
) -> Option<Scope> {
    if !profile::is_on() {
        return None;
    }
    let home = [Place::Device, Place::Host]
        .into_iter()
        .find_map(|place| operands.iter().find_map(|operand| operand.home(place)));
    let home = home.cloned().or_else(|| ExecutionSpace::open("serial").ok())?;
    let space = asked.filter(|asked| are_beside(asked, &home)).unwrap_or(&home);
    Some(profile::enter(space, Kind::Copy, label, &operands.map(|operand| operand.usage.clone())))
}

/// A buffer without gaps for the elements of one copy.
struct Temporary {
    buffer: Buffer,
    strides: [isize; MAX_RANK],
}

impl Temporary {
    fn operand(&self, access: Access) -> Operand<'_> {
        let usage = BufferUse {
            buffer: Some(&self.buffer),
            bytes: 0..usize::MAX,
            access,
            is_whole: true,
            is_recast: false,
        };
        Operand { start: self.buffer.start(), strides: self.strides, usage }
    }
}

/// Sets every byte from an operand's lowest element to its highest, gaps included.
///
/// # Safety
///
/// The caller may write all those bytes. If they are on a device, `space` is an instance of that device. The thread is
/// not recording a graph.
pub(super) unsafe fn set(space: &ExecutionSpace, to: &Operand<'_>, byte: u8) -> Result<()> {
    let (start, len) = (to.start.with_addr(to.usage.bytes.start), to.usage.bytes.len());
    let uses = [to.usage.clone()];
    let on = |host: &Host| {
        host.guard(LABEL, &uses, &mut || {
            // SAFETY: the caller may write these `len` bytes, which are in host memory.
            if len > 0 { unsafe { host.fill(start, len, &[byte]) } } else { Ok(()) }
        })
    };
    match backend(space) {
        // SAFETY: the caller may write these `len` bytes, which are on this queue's device.
        Backend::Device(queue) if to.home(Place::Device).is_some() => unsafe {
            queue.set(&uses, start, byte, len)
        },
        Backend::Device(_) => on(&Host::serial()),
        Backend::Host(host) => on(host),
    }
}

/// Moves a plan to the buffers with which a graph is replayed. A fill's plan has no source.
fn relocate(plan: Option<Plan>, moves: &Relocation) -> Option<Plan> {
    plan.map(|mut plan| {
        (plan.to, plan.from) = (moves.apply(plan.to), moves.apply(plan.from.cast_mut()));
        plan
    })
}

impl Transfer<'_> {
    /// Returns the space that does the work on memory of `home`. That is the recording space, or else the one that the
    /// user asked for, if it can access that memory. Otherwise it is `home`.
    fn executor<'s>(&'s self, home: &'s ExecutionSpace) -> Cow<'s, ExecutionSpace> {
        recording_space()
            .map(Cow::Owned)
            .or(self.space.map(Cow::Borrowed))
            .filter(|space| are_beside(space, home))
            .unwrap_or(Cow::Borrowed(home))
    }

    /// Returns the CPU space that does the work on these operands, which are in host memory.
    fn host_executor<'s>(&'s self, operands: [&Operand<'s>; 2]) -> Result<Cow<'s, ExecutionSpace>> {
        match operands.into_iter().find_map(|operand| operand.home(Place::Host)) {
            Some(home) => Ok(self.executor(home)),
            None => Ok(Cow::Owned(self.executor(&ExecutionSpace::open("serial")?).into_owned())),
        }
    }

    /// Allocates a temporary with the axes in the order of `like`, on `device`, or on the host if that is `None`.
    fn temporary(&self, device: Option<&ExecutionSpace>, like: &Operand<'_>) -> Result<Temporary> {
        let layout = Layout::from_size_align(self.shape.bytes(), 16).expect("the target is as large");
        let space = device.map_or_else(|| self.host_executor([like; 2]), |space| Ok(Cow::Borrowed(space)))?;
        Ok(Temporary { buffer: Buffer::allocate(&space, layout)?, strides: self.shape.packed(&like.strides) })
    }

    /// Returns `None` if there is nothing to copy.
    fn plan(&self, to: &Operand<'_>, from: &Operand<'_>) -> Option<Plan> {
        (self.shape.bytes() > 0).then(|| Plan::new(&self.shape, to, from.start, &from.strides))
    }

    /// Copies `from` to `to`.
    ///
    /// # Safety
    ///
    /// Both operands have `self.shape` and share no element, and the caller may access each as its `usage` says.
    pub(super) unsafe fn run(&self, to: &Operand<'_>, from: &Operand<'_>) -> Result<()> {
        let (plan, uses) = (self.plan(to, from), [to.usage.clone(), from.usage.clone()]);
        let through = |temporary: Temporary| {
            // SAFETY: the temporary has the same shape as both operands, and is new, so it overlaps neither.
            unsafe {
                self.run(&temporary.operand(Access::Overwrite), from)
                    .and_then(|()| self.run(to, &temporary.operand(Access::Read)))
            }
        };
        let (device, on_device, in_host_memory) = match (to.home(Place::Device), from.home(Place::Device)) {
            // SAFETY: the operands are valid and disjoint, and both are in host memory.
            (None, None) => return unsafe { self.within(&*self.host_executor([to, from])?, &uses, plan) },
            (Some(a), Some(b)) if are_beside(a, b) => {
                // SAFETY: the operands are valid and disjoint, and both are on this device.
                return unsafe { self.within(&self.executor(a), &uses, plan) };
            }
            (Some(_), Some(_)) => return through(self.temporary(None, from)?),
            (Some(home), None) => (self.executor(home), to, from),
            (None, Some(home)) => (self.executor(home), from, to),
        };
        refuse_while_recording("a copy between the host and a GPU")?;
        let is_pinned = in_host_memory.home(Place::Pinned).is_some_and(|home| are_beside(home, &device));
        let Some(len) = plan.map_or(Some(0), |plan| plan.run()) else {
            // A download to pageable memory waits anyway. Waiting first reports a kernel's panic before another kernel
            // rearranges the elements that it left unwritten.
            if on_device.usage.access == Access::Read && !is_pinned {
                einkorn_runtime::wait(&device)?;
            }
            let is_packed = in_host_memory.is_packed(&self.shape);
            return through(if is_packed {
                self.temporary(Some(&device), in_host_memory)
            } else {
                self.temporary(None, on_device)
            }?);
        };
        let (target, source) = plan.map_or((to.start, from.start.cast_const()), |plan| (plan.to, plan.from));
        let queue = queue(&device).expect("it is a device");
        // SAFETY: the plan is one run of `len` bytes, within operands that the caller may access.
        unsafe {
            if is_pinned && len > 0 {
                queue.copy(&uses, target, source, len)
            } else {
                queue.exchange([on_device.usage.clone(), in_host_memory.usage.clone()], target, source, len)
            }
        }
    }

    /// Copies within the memory of one space.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and both operands are in the memory of `space`.
    unsafe fn within(
        &self,
        space: &ExecutionSpace,
        uses: &[BufferUse<'_>; 2],
        plan: Option<Plan>,
    ) -> Result<()> {
        // A graph can contain only kernels, so a recorded copy cannot use the driver's memcpy.
        let (bytes, kernels, is_recorded) = (self.shape.bytes(), self.kernels, is_recording());
        let copy = move |backend: &Backend, _: &str, uses: &dyn UseList, plan: Option<Plan>| {
            match (backend, plan, plan.and_then(|plan| plan.run())) {
                (Backend::Host(host), ..) => host.guard(LABEL, uses, &mut || {
                    // SAFETY: the plan covers disjoint operands on the host, which a replay borrows in the same way.
                    plan.map_or(Ok(()), |plan| unsafe { on_host(host, &plan, bytes) })
                }),
                (_, None, _) if is_recorded => Ok(()),
                // SAFETY: no bytes are written.
                (Backend::Device(queue), None, _) => unsafe { queue.set(uses, std::ptr::null_mut(), 0, 0) },
                // SAFETY: the plan is one run of `len` bytes, between disjoint operands on this device.
                (Backend::Device(queue), Some(plan), Some(len)) if !is_recorded => unsafe {
                    queue.copy(uses, plan.to, plan.from, len)
                },
                // SAFETY: the plan covers disjoint operands on this device, which a replay borrows in the same way.
                (Backend::Device(queue), Some(plan), _) => unsafe {
                    kernels.launch(queue, uses, &plan, None)
                },
            }
        };
        // SAFETY: `copy` uses no address but the plan's, which `relocate` moves. When recorded, it queues only kernels.
        unsafe { run_or_record(space, LABEL, uses, (plan, relocate), copy) }
    }

    /// Sets every element of `to` to `element`.
    ///
    /// # Safety
    ///
    /// `to` has `self.shape`, the caller may write it, and `element` is the bytes of one valid element.
    pub(super) unsafe fn fill(&self, to: &Operand<'_>, element: &[u8]) -> Result<()> {
        if element.len() > size_of::<FillValue>() {
            refuse_while_recording("a fill with elements of more than 128 bytes")?;
        }
        let (bytes, uses, repeat) = (self.shape.bytes(), [to.usage.clone()], [0; MAX_RANK]);
        let (has_gaps, kernels) = (to.usage.bytes.len() != bytes, self.kernels);
        let space = to
            .home(Place::Device)
            .map_or_else(|| self.host_executor([to; 2]), |home| Ok(self.executor(home)))?;
        let byte = element.first().copied().unwrap_or(0);
        if space.is_gpu() && !is_recording() {
            if bytes == 0 || !has_gaps && element.iter().all(|&each| each == byte) {
                // SAFETY: `to` is writable and has no gaps, `space` is its device's, and the thread is not recording.
                return unsafe { set(&space, to, byte) };
            }
            if element.len() > size_of::<FillValue>() {
                // SAFETY: `to` is writable and on the device of `space`, and `element` is one valid element.
                return unsafe { self.fill_through_temporary(&space, to, element) };
            }
        }

        let plan = (bytes > 0).then(|| Plan::new(&self.shape, to, std::ptr::null(), &repeat));
        let element = element.to_vec();
        let fill =
            move |backend: &Backend, _: &str, uses: &dyn UseList, plan: Option<Plan>| match (backend, plan) {
                (Backend::Host(host), _) => host.guard(LABEL, uses, &mut || match plan {
                    None => Ok(()),
                    // SAFETY: without gaps, all `bytes` from `plan.to` are writable elements, also in a replay.
                    Some(plan) if !has_gaps => unsafe { host.fill(plan.to, bytes, &element) },
                    Some(mut plan) => {
                        plan.from = element.as_ptr();
                        // SAFETY: the target is writable, also in a replay, and this closure owns the source.
                        unsafe { on_host(host, &plan, bytes) }
                    }
                }),
                (Backend::Device(_), None) => Ok(()),
                (Backend::Device(queue), Some(plan)) => {
                    let mut value = FillValue([0; _]);
                    value.0[..element.len()].copy_from_slice(&element);
                    // SAFETY: the target is writable and on this device, also in a replay.
                    unsafe { kernels.launch(queue, uses, &plan, Some(value)) }
                }
            };
        // SAFETY: `fill` uses no address but the plan's, which `relocate` moves, and on a device queues only kernels.
        unsafe { run_or_record(&space, LABEL, &uses, (plan, relocate), fill) }
    }

    /// Fills with an element that is too large to be a kernel's parameter.
    ///
    /// # Safety
    ///
    /// As for [`fill`](Self::fill), and `to` is on the device of `space`.
    unsafe fn fill_through_temporary(
        &self,
        space: &ExecutionSpace,
        to: &Operand<'_>,
        element: &[u8],
    ) -> Result<()> {
        let one = Transfer { shape: Shape { extents: [1; MAX_RANK], ..self.shape }, ..*self };
        let usage =
            BufferUse { buffer: None, bytes: 0..0, access: Access::Read, is_whole: false, is_recast: false };
        let source = Operand { start: element.as_ptr().cast_mut(), strides: [0; MAX_RANK], usage };
        let temporary = one.temporary(Some(space), &source)?;
        // SAFETY: the temporary is new and holds one element, which strides of zero repeat over the shape of `to`.
        unsafe {
            one.run(&temporary.operand(Access::Overwrite), &source)?;
            self.run(to, &Operand { strides: source.strides, ..temporary.operand(Access::Read) })
        }
    }
}
