//! The way of a copy from one memory to another.
//!
//! Only a run of bytes crosses between the host and a device. Rearranging happens on the device where it can, since
//! its memory is the faster, and through a temporary.

use std::alloc::Layout;
use std::borrow::Cow;

use einkorn_primitives::MAX_RANK;
use einkorn_runtime::profile::{self, Kind, Scope};
use einkorn_runtime::{
    Access, Backend, Buffer, ExecutionSpace, Host, Place, Result, Touch, backend, is_recording, queue,
    recording_space, refuse_while_recording,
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
        (Some(a), Some(b)) => a.is_beside(b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

impl<'a> Side<'a> {
    /// The space of its buffer, if that lies in this place.
    fn home(&self, place: Place) -> Option<&'a ExecutionSpace> {
        self.touch.buffer.filter(|buffer| buffer.place() == place).map(Buffer::space)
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
    Some(profile::enter(space, Kind::Copy, label, &sides.map(|side| side.touch.clone())))
}

/// Memory without gaps for the elements of one copy.
struct Temporary {
    buffer: Buffer,
    strides: [isize; MAX_RANK],
}

impl Temporary {
    fn side(&self, access: Access) -> Side<'_> {
        let touch = Touch { buffer: Some(&self.buffer), bytes: 0..usize::MAX, access, is_whole: true };
        Side { start: self.buffer.start(), strides: self.strides, touch }
    }
}

/// Sets all bytes that a side encloses.
///
/// # Safety
///
/// They are the caller's to write. If they are on a device, `space` is an instance of it.
pub(super) unsafe fn set(space: &ExecutionSpace, to: &Side<'_>, byte: u8) -> Result<()> {
    let (start, len) = (to.start.with_addr(to.touch.bytes.start), to.touch.bytes.len());
    let buffers = [to.touch.clone()];
    // SAFETY: the caller's promise.
    unsafe {
        let work = move |host: &Host, _: &str| if len > 0 { host.fill(start, len, &[byte]) } else { Ok(()) };
        match backend(space) {
            Backend::Device(queue) if to.home(Place::Device).is_some() => {
                queue.set(&buffers, start, byte, len)
            }
            Backend::Device(_) => Host::serial().perform(LABEL, &buffers, work),
            Backend::Host(host) => host.perform(LABEL, &buffers, work),
        }
    }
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
        let (plan, buffers) = (self.plan(to, from), [to.touch.clone(), from.touch.clone()]);
        let through = |temporary: Temporary| {
            // SAFETY: the caller's promise, and the temporary is new.
            unsafe {
                self.run(&temporary.side(Access::Overwrite), from)
                    .and_then(|()| self.run(to, &temporary.side(Access::Read)))
            }
        };
        let (device, on_device, on_host_side) = match (to.home(Place::Device), from.home(Place::Device)) {
            (None, None) => {
                let (space, bytes) = (self.host_worker([to, from])?, self.shape.bytes());
                let Backend::Host(host) = backend(&space) else { unreachable!("it is a CPU space") };
                // SAFETY: the caller's promise, and a replay has the same borrows.
                return unsafe {
                    host.perform(LABEL, &buffers, move |host, _| {
                        plan.map_or(Ok(()), |plan| on_host(host, &plan, bytes))
                    })
                };
            }
            (Some(a), Some(b)) if are_beside(a, b) => {
                // SAFETY: the caller's promise.
                return unsafe { self.within(&self.worker(a), &buffers, plan) };
            }
            (Some(_), Some(_)) => return through(self.temporary(None, from)?),
            (Some(home), None) => (self.worker(home), to, from),
            (None, Some(home)) => (self.worker(home), from, to),
        };
        refuse_while_recording("a copy between the host and a GPU")?;
        let is_pinned = on_host_side.home(Place::Pinned).is_some_and(|home| are_beside(home, &device));
        let Some(len) = plan.map_or(Some(0), |plan| plan.run()) else {
            // A download waits anyway. If it does so first, no kernel rearranges what a panic left unwritten.
            if on_device.touch.access == Access::Read && !is_pinned {
                device.fence()?;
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
                queue.copy(&buffers, target, source, len)
            } else {
                queue.exchange([on_device.touch.clone(), on_host_side.touch.clone()], target, source, len)
            }
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), and both sides are on the device of `space`.
    unsafe fn within(
        &self,
        space: &ExecutionSpace,
        buffers: &[Touch<'_>; 2],
        plan: Option<Plan>,
    ) -> Result<()> {
        // A recording holds only kernels.
        let (queue, is_recorded) = (queue(space).expect("it is a device"), is_recording());
        // SAFETY: the caller's promise.
        unsafe {
            match (plan, plan.and_then(|plan| plan.run())) {
                (None, _) if is_recorded => Ok(()),
                (None, _) => queue.set(buffers, std::ptr::null_mut(), 0, 0),
                (Some(plan), Some(len)) if !is_recorded => queue.copy(buffers, plan.to, plan.from, len),
                (Some(plan), _) => self.kernels.launch(queue, buffers, &plan, None),
            }
        }
    }

    /// # Safety
    ///
    /// The side has the shape and is the caller's to write, and `element` is the bytes of one.
    pub(super) unsafe fn fill(&self, to: &Side<'_>, element: &[u8]) -> Result<()> {
        if element.len() > size_of::<Pattern>() {
            refuse_while_recording("a fill with elements of more than 128 bytes")?;
        }
        let (bytes, buffers, repeat) = (self.shape.bytes(), [to.touch.clone()], [0; MAX_RANK]);
        let (lowest, has_gaps) = (to.start.with_addr(to.touch.bytes.start), to.touch.bytes.len() != bytes);
        let space =
            to.home(Place::Device).map_or_else(|| self.host_worker([to; 2]), |home| Ok(self.worker(home)))?;
        let plan = (bytes > 0).then(|| Plan::new(&self.shape, to, std::ptr::null(), &repeat));
        // SAFETY: the caller's promise. Each source below has the element for as long as it is read.
        unsafe {
            let queue = match backend(&space) {
                Backend::Device(queue) => queue,
                Backend::Host(host) => {
                    let element = element.to_vec();
                    return host.perform(LABEL, &buffers, move |host, _| match plan {
                        None => Ok(()),
                        Some(_) if !has_gaps => host.fill(lowest, bytes, &element),
                        Some(mut plan) => {
                            plan.from = element.as_ptr();
                            on_host(host, &plan, bytes)
                        }
                    });
                }
            };
            let (is_recorded, byte) = (is_recording(), element.first().copied().unwrap_or(0));
            let mut pattern = Pattern([0; _]);
            match (plan, pattern.0.get_mut(..element.len())) {
                (None, _) if is_recorded => Ok(()),
                (None, _) => set(&space, to, byte),
                _ if !has_gaps && !is_recorded && element.iter().all(|&each| each == byte) => {
                    set(&space, to, byte)
                }
                (Some(plan), Some(room)) => {
                    room.copy_from_slice(element);
                    self.kernels.launch(queue, &buffers, &plan, Some(pattern))
                }
                (Some(_), None) => {
                    let one = Copy { shape: Shape { extents: [1; MAX_RANK], ..self.shape }, ..*self };
                    let touch = Touch { buffer: None, bytes: 0..0, access: Access::Read, is_whole: false };
                    let source = Side { start: element.as_ptr().cast_mut(), strides: repeat, touch };
                    let temporary = one.temporary(Some(&space), &source)?;
                    one.run(&temporary.side(Access::Overwrite), &source)?;
                    self.run(to, &Side { strides: repeat, ..temporary.side(Access::Read) })
                }
            }
        }
    }
}
