//! What a launch or a copy does with its buffers, and the checks that precede it.

use std::ops::Range;

use crate::device::{Device, PendingAccess};
use crate::{Buffer, Error, Place, Result};

/// What a launch does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The launch only reads.
    Read,
    /// The launch may read and write.
    Write,
    /// The launch writes every element of the view, and reads none.
    Overwrite,
}

/// How a launch uses one view.
#[derive(Clone)]
pub struct BufferUse<'a> {
    /// `None` for host memory that einkorn did not allocate.
    pub buffer: Option<&'a Buffer>,
    /// Addresses that enclose the elements.
    pub bytes: Range<usize>,
    /// What the launch does with the elements.
    pub access: Access,
    /// Whether the view borrows all elements of the buffer.
    pub is_whole: bool,
    /// Whether the view indexes the elements differently from the view that owns the buffer.
    pub is_recast: bool,
}

impl BufferUse<'_> {
    /// Whether the launch overwrites the whole buffer, so that its old contents do not matter.
    #[inline]
    fn replaces_all(&self) -> bool {
        self.access == Access::Overwrite && self.is_whole
    }

    /// Fails if the launch would use poisoned contents.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.buffer.filter(|_| !self.replaces_all()).map_or(Ok(()), Buffer::check)
    }

    /// If the launch overwrites the whole buffer, clears its poison, and keeps queued launches from poisoning it later.
    #[inline]
    pub(crate) fn clear_poison(&self) {
        if let Some(buffer) = self.buffer.filter(|_| self.replaces_all()) {
            let mut history = buffer.history();
            history.poison.clear_poison();
            history.accesses.iter_mut().for_each(PendingAccess::forget_faults);
        }
    }

    /// The buffer to poison if the launch fails.
    #[inline]
    pub(crate) fn written(&self) -> Option<&Buffer> {
        self.buffer.filter(|_| self.access != Access::Read)
    }
}

/// The arguments of a launch, as the runtime sees them.
pub trait UseList {
    /// Calls `visit` on each view.
    fn each(&self, visit: &mut dyn FnMut(&BufferUse<'_>));
}

impl<const N: usize> UseList for [BufferUse<'_>; N] {
    fn each(&self, visit: &mut dyn FnMut(&BufferUse<'_>)) {
        self.iter().for_each(visit);
    }
}

/// Calls `visit` on each view until it fails.
#[inline]
pub(crate) fn try_each(
    uses: &dyn UseList,
    mut visit: impl FnMut(&BufferUse<'_>) -> Result<()>,
) -> Result<()> {
    let mut verdict = Ok(());
    uses.each(&mut |usage| {
        if verdict.is_ok() {
            verdict = visit(usage);
        }
    });
    verdict
}

/// Poisons every buffer that a launch writes.
#[cold]
pub(crate) fn poison(uses: &dyn UseList, cause: &Error) {
    uses.each(&mut |usage| usage.written().iter().for_each(|buffer| buffer.history().poison.set(cause)));
}

/// Checks that every view lies in the memory of `device`, or in host memory if `device` is `None`.
pub(crate) fn check_places(
    label: &str,
    space: &str,
    device: Option<&Device>,
    uses: &dyn UseList,
) -> Result<()> {
    let mut position = 0;
    try_each(uses, |usage| {
        position += 1;
        let on_device = usage.buffer.filter(|buffer| buffer.place() == Place::Device);
        if on_device.and_then(Buffer::device).map(std::ptr::from_ref) == device.map(std::ptr::from_ref) {
            return Ok(());
        }
        let home = usage.buffer.filter(|buffer| buffer.place() != Place::Pinned);
        let home = home.map_or("the host", |buffer| buffer.space().name());
        let other = if home == space { "another space opened as " } else { "" };
        let name = usage.buffer.filter(|buffer| !buffer.label.is_empty());
        let name = name.map(|buffer| format!(", {:?},", buffer.label)).unwrap_or_default();
        Err(err!(
            WrongSpace,
            "kernel {label:?} runs on {space}, but view {position} of its arguments{name} lives on \
             {other}{home}; make the view on the space that launches the kernel, or `deep_copy` it there"
        ))
    })
}
