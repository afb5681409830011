//! The way of a copy from one memory to another.
//!
//! Only a run of bytes crosses between the host and a device. Rearranging happens on the device where it can, since
//! its memory is the faster, and through a temporary.

use std::alloc::Layout;
use std::borrow::Cow;

use einkorn_primitives::MAX_RANK;
use einkorn_runtime::profile::{self, Kind, Scope};
use einkorn_runtime::{
    Access, Backend, Buffer, BufferUse, ExecutionSpace, Host, Place, Relocation, Result, UseList, backend,
    is_recording, queue, recording_space, refuse_while_recording, run_or_record,
};

use super::kernel::{Kernels, LABEL, Pattern, on_host};
use super::plan::{Plan, Shape, Side};

/// What the steps of one copy share.
pub(super) struct Copy<'a> {
    /// The instance that the user asked for.
    pub space: Option<&'a ExecutionSpace>,
    pub shape: Shape,
    pub kernels: Kernels,
}

/// Whether both are instances of one device, or both CPU spaces.
pub fn are_beside(a: &ExecutionSpace, b: &ExecutionSpace) -> bool {
    match (queue(a), queue(b)) {
        (Some(a), Some(b)) => a.shares_device(b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

impl<'a> Side<'a> {
    /// The space of its buffer, if that lies in this place.
    fn home(&self, place: Place) -> Option<&'a ExecutionSpace> {
        self.usage.buffer.filter(|buffer| buffer.place() == place).map(Buffer::space)
    }
}

/// Tells profilers of a copy or a fill, as a task of the space that does the work.
pub(super) fn announce<const N: usize>(
    asked: Option<&ExecutionSpace>,
    label: &str,
    sides: [&Side<'_>; N],
) -> Option<Scope> {
    if !profile::is_on() {
        return None;
    }
    let home = [Place::Device, Place::Host]
        .into_iter()
        .find_map(|place| sides.iter().find_map(|side| side.home(place)));
    let home = home.cloned().or_else(|| ExecutionSpace::open("serial").ok())?;
    let space = asked.filter(|asked| are_beside(asked, &home)).unwrap_or(&home);
    Some(profile::enter(space, Kind::Copy, label, &sides.map(|side| side.usage.clone())))
}

/// Memory without gaps for the elements of one copy.
struct Temporary {
    buffer: Buffer,
    strides: [isize; MAX_RANK],
}

impl Temporary {
    fn side(&self, access: Access) -> Side<'_> {
        let usage = BufferUse {
            buffer: Some(&self.buffer),
            bytes: 0..usize::MAX,
            access,
            is_whole: true,
            is_recast: false,
        };
        Side { start: self.buffer.start(), strides: self.strides, usage }
    }
}

/// Sets all bytes that a side encloses.
///
/// # Safety
///
/// They are the caller's to write. If they are on a device, `space` is an instance of it. The thread is not recording.
pub(super) unsafe fn set(space: &ExecutionSpace, to: &Side<'_>, byte: u8) -> Result<()> {
    let (start, len) = (to.start.with_addr(to.usage.bytes.start), to.usage.bytes.len());
    let uses = [to.usage.clone()];
    let on = |host: &Host| {
        host.guard(LABEL, &uses, &mut || {
            // SAFETY: the caller's promise.
            if len > 0 { unsafe { host.fill(start, len, &[byte]) } } else { Ok(()) }
        })
    };
    match backend(space) {
        // SAFETY: the caller's promise.
        Backend::Device(queue) if to.home(Place::Device).is_some() => unsafe {
            queue.set(&uses, start, byte, len)
        },
        Backend::Device(_) => on(&Host::serial()),
        Backend::Host(host) => on(host),
    }
}

/// The same plan on the buffers of a replay. A fill's has no source.
fn relocate(plan: Option<Plan>, moves: &Relocation) -> Option<Plan> {
    plan.map(|mut plan| {
        (plan.to, plan.from) = (moves.apply(plan.to), moves.apply(plan.from.cast_mut()));
        plan
    })
}

impl Copy<'_> {
    /// The space that works for `home`: the one that records, or that the user asked for, if it is beside it.
    fn worker<'s>(&'s self, home: &'s ExecutionSpace) -> Cow<'s, ExecutionSpace> {
        recording_space()
            .map(Cow::Owned)
            .or(self.space.map(Cow::Borrowed))
            .filter(|space| are_beside(space, home))
            .unwrap_or(Cow::Borrowed(home))
    }

    /// The CPU space that works on these sides.
    fn host_worker<'s>(&'s self, sides: [&Side<'s>; 2]) -> Result<Cow<'s, ExecutionSpace>> {
        match sides.into_iter().find_map(|side| side.home(Place::Host)) {
            Some(home) => Ok(self.worker(home)),
            None => Ok(Cow::Owned(self.worker(&ExecutionSpace::open("serial")?).into_owned())),
        }
    }

    /// On the host if `device` is none.
    fn temporary(&self, device: Option<&ExecutionSpace>, like: &Side<'_>) -> Result<Temporary> {
        let layout = Layout::from_size_align(self.shape.bytes(), 16).expect("the target is as large");
        let space = device.map_or_else(|| self.host_worker([like; 2]), |space| Ok(Cow::Borrowed(space)))?;
        Ok(Temporary { buffer: Buffer::allocate(&space, layout)?, strides: self.shape.packed(&like.strides) })
    }

    /// None if there is nothing to copy.
    fn plan(&self, to: &Side<'_>, from: &Side<'_>) -> Option<Plan> {
        (self.shape.bytes() > 0).then(|| Plan::new(&self.shape, to, from.start, &from.strides))
    }

    /// # Safety
    ///
    /// Both sides have the shape and share no element, and the caller may access them as they say.
    pub(super) unsafe fn run(&self, to: &Side<'_>, from: &Side<'_>) -> Result<()> {
        let (plan, uses) = (self.plan(to, from), [to.usage.clone(), from.usage.clone()]);
        let through = |temporary: Temporary| {
            // SAFETY: the caller's promise, and the temporary is new.
            unsafe {
                self.run(&temporary.side(Access::Overwrite), from)
                    .and_then(|()| self.run(to, &temporary.side(Access::Read)))
            }
        };
        let (device, on_device, on_host_side) = match (to.home(Place::Device), from.home(Place::Device)) {
            // SAFETY: the caller's promise.
            (None, None) => return unsafe { self.within(&*self.host_worker([to, from])?, &uses, plan) },
            (Some(a), Some(b)) if are_beside(a, b) => {
                // SAFETY: the caller's promise.
                return unsafe { self.within(&self.worker(a), &uses, plan) };
            }
            (Some(_), Some(_)) => return through(self.temporary(None, from)?),
            (Some(home), None) => (self.worker(home), to, from),
            (None, Some(home)) => (self.worker(home), from, to),
        };
        refuse_while_recording("a copy between the host and a GPU")?;
        let is_pinned = on_host_side.home(Place::Pinned).is_some_and(|home| are_beside(home, &device));
        let Some(len) = plan.map_or(Some(0), |plan| plan.run()) else {
            // A download waits anyway. If it does so first, no kernel rearranges what a panic left unwritten.
            if on_device.usage.access == Access::Read && !is_pinned {
                einkorn_runtime::wait(&device)?;
            }
            let is_packed = on_host_side.is_packed(&self.shape);
            return through(if is_packed {
                self.temporary(Some(&device), on_host_side)
            } else {
                self.temporary(None, on_device)
            }?);
        };
        let (target, source) = plan.map_or((to.start, from.start.cast_const()), |plan| (plan.to, plan.from));
        let queue = queue(&device).expect("it is a device");
        // SAFETY: the caller's promise.
        unsafe {
            if is_pinned && len > 0 {
                queue.copy(&uses, target, source, len)
            } else {
                queue.exchange([on_device.usage.clone(), on_host_side.usage.clone()], target, source, len)
            }
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), and both sides are in the memory of `space`.
    unsafe fn within(
        &self,
        space: &ExecutionSpace,
        uses: &[BufferUse<'_>; 2],
        plan: Option<Plan>,
    ) -> Result<()> {
        // A graph holds only kernels.
        let (bytes, kernels, is_recorded) = (self.shape.bytes(), self.kernels, is_recording());
        // SAFETY: the caller's promise, and a replay has the same borrows.
        let copy = move |backend: &Backend, _: &str, uses: &dyn UseList, plan: Option<Plan>| unsafe {
            match (backend, plan, plan.and_then(|plan| plan.run())) {
                (Backend::Host(host), ..) => {
                    host.guard(LABEL, uses, &mut || plan.map_or(Ok(()), |plan| on_host(host, &plan, bytes)))
                }
                (_, None, _) if is_recorded => Ok(()),
                (Backend::Device(queue), None, _) => queue.set(uses, std::ptr::null_mut(), 0, 0),
                (Backend::Device(queue), Some(plan), Some(len)) if !is_recorded => {
                    queue.copy(uses, plan.to, plan.from, len)
                }
                (Backend::Device(queue), Some(plan), _) => kernels.launch(queue, uses, &plan, None),
            }
        };
        // SAFETY: the plan has all the addresses.
        unsafe { run_or_record(space, LABEL, uses, (plan, relocate), copy) }
    }

    /// # Safety
    ///
    /// The side has the shape and is the caller's to write, and `element` is the bytes of one.
    pub(super) unsafe fn fill(&self, to: &Side<'_>, element: &[u8]) -> Result<()> {
        if element.len() > size_of::<Pattern>() {
            refuse_while_recording("a fill with elements of more than 128 bytes")?;
        }
        let (bytes, uses, repeat) = (self.shape.bytes(), [to.usage.clone()], [0; MAX_RANK]);
        let (has_gaps, kernels) = (to.usage.bytes.len() != bytes, self.kernels);
        let space =
            to.home(Place::Device).map_or_else(|| self.host_worker([to; 2]), |home| Ok(self.worker(home)))?;
        let byte = element.first().copied().unwrap_or(0);
        if space.is_gpu() && !is_recording() {
            if bytes == 0 || !has_gaps && element.iter().all(|&each| each == byte) {
                // SAFETY: the caller's promise.
                return unsafe { set(&space, to, byte) };
            }
            if element.len() > size_of::<Pattern>() {
                // SAFETY: the caller's promise.
                return unsafe { self.fill_through_temporary(&space, to, element) };
            }
        }

        let plan = (bytes > 0).then(|| Plan::new(&self.shape, to, std::ptr::null(), &repeat));
        let element = element.to_vec();
        // SAFETY: the caller's promise, and a replay has the same borrows. The closure keeps the element.
        let fill = move |backend: &Backend, _: &str, uses: &dyn UseList, plan: Option<Plan>| unsafe {
            match (backend, plan) {
                (Backend::Host(host), _) => host.guard(LABEL, uses, &mut || match plan {
                    None => Ok(()),
                    Some(plan) if !has_gaps => host.fill(plan.to, bytes, &element),
                    Some(mut plan) => {
                        plan.from = element.as_ptr();
                        on_host(host, &plan, bytes)
                    }
                }),
                (Backend::Device(_), None) => Ok(()),
                (Backend::Device(queue), Some(plan)) => {
                    let mut pattern = Pattern([0; _]);
                    pattern.0[..element.len()].copy_from_slice(&element);
                    kernels.launch(queue, uses, &plan, Some(pattern))
                }
            }
        };
        // SAFETY: the plan has all the addresses.
        unsafe { run_or_record(&space, LABEL, &uses, (plan, relocate), fill) }
    }

    /// Fills with an element that is too large to be a kernel's parameter.
    ///
    /// # Safety
    ///
    /// As for [`fill`](Self::fill), and the side is on the device of `space`.
    unsafe fn fill_through_temporary(
        &self,
        space: &ExecutionSpace,
        to: &Side<'_>,
        element: &[u8],
    ) -> Result<()> {
        let one = Copy { shape: Shape { extents: [1; MAX_RANK], ..self.shape }, ..*self };
        let usage =
            BufferUse { buffer: None, bytes: 0..0, access: Access::Read, is_whole: false, is_recast: false };
        let source = Side { start: element.as_ptr().cast_mut(), strides: [0; MAX_RANK], usage };
        let temporary = one.temporary(Some(space), &source)?;
        // SAFETY: the caller's promise, and the temporary is new.
        unsafe {
            one.run(&temporary.side(Access::Overwrite), &source)?;
            self.run(to, &Side { strides: source.strides, ..temporary.side(Access::Read) })
        }
    }
}
