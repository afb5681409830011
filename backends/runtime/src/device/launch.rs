//! One pattern's turn at a queue.

use std::alloc::Layout;
use std::collections::btree_map::Entry;
use std::sync::MutexGuard;

use einkorn_primitives::kernel::{Descriptor, MAX_PARAMETER_BYTES};

use super::driver::{Function, Parameters, Shape};
use super::queue::{Queue, State};
use super::region::Place;
use crate::buffer::admit;
use crate::{Buffers, ErrorKind, Result, error};

/// The log is settled when it reaches this many launches. That bounds its memory, and idles the
/// device for a few microseconds in tens of milliseconds.
const MAX_LOGGED: usize = 1 << 14;

/// A kernel that is checked and loaded, and has the queue to itself until this is dropped.
pub struct Launch<'a> {
    queue: &'a Queue,
    state: MutexGuard<'a, State>,
    label: &'a str,
    buffers: &'a dyn Buffers,
    function: Function,
    shared_bytes: usize,
}

impl Queue {
    /// Checks the buffers, and loads the kernel if this is its first use. `kernel` is none for a closure
    /// that is meant for the CPU only.
    pub fn prepare<'a>(
        &'a self,
        label: &'a str,
        buffers: &'a dyn Buffers,
        kernel: Option<&'static Descriptor>,
    ) -> Result<Launch<'a>> {
        let name = self.name();
        let kernel = kernel.ok_or_else(|| {
            let advice = "launch it on `serial` or `threads`";
            error(
                ErrorKind::WrongSpace,
                format_args!("kernel {label:?} is `host_only`, not for {name}; {advice}"),
            )
        })?;
        let mut state = self.lock()?;
        admit(label, name, Some(self), buffers)?;
        let function = match state.functions.entry(kernel.key()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.load(label, kernel)?),
        };
        Ok(Launch { queue: self, state, label, buffers, function, shared_bytes: 0 })
    }

    #[cold]
    fn load(&self, label: &str, kernel: &'static Descriptor) -> Result<Function> {
        let bytes = kernel.args.size + kernel.captures.size;
        if bytes > MAX_PARAMETER_BYTES {
            return Err(error(
                ErrorKind::TooLarge,
                format_args!(
                    "kernel {label:?} has {bytes} bytes of captures and arguments, and a GPU takes \
                     {MAX_PARAMETER_BYTES}; pass large data as a view"
                ),
            ));
        }
        let loaded = self.driver.load(kernel);
        loaded.map_err(|cause| error(cause.kind(), format_args!("cannot load kernel {label:?}: {cause}")))
    }
}

impl Launch<'_> {
    /// Gives each block this much shared memory, at most 48 KiB. Returns how many such blocks the device
    /// can hold at once.
    pub fn share(&mut self, bytes: usize) -> Result<u32> {
        self.shared_bytes = bytes;
        // In steps, so that few answers are kept.
        let step = bytes.next_multiple_of(1024);
        Ok(match self.state.resident_blocks.entry((self.function, step)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                // SAFETY: this queue's driver loaded the function.
                *new.insert(unsafe { self.queue.driver.resident_blocks(self.function, step) }?)
            }
        })
    }

    /// Uninitialised device memory, for the launches of this turn.
    pub fn workspace(&mut self, layout: Layout) -> Result<*mut u8> {
        // SAFETY: the workspace is always reserved in this way.
        unsafe { self.state.workspace.reserve(&*self.queue.driver, Place::Device, layout) }
    }

    /// Memory that the kernel can write and the host can read after [`wait`](Self::wait).
    ///
    /// # Safety
    ///
    /// A turn that lets a kernel use it waits before it ends.
    pub unsafe fn mailbox(&mut self, layout: Layout) -> Result<*mut u8> {
        // SAFETY: the mailbox is always reserved in this way, and earlier turns have waited.
        unsafe { self.state.mailbox.reserve(&*self.queue.driver, Place::Mapped, layout) }
    }

    /// Queues the kernel.
    ///
    /// # Safety
    ///
    /// `args` and `captures` address the kernel's parameters, which are valid for `blocks` blocks and
    /// touch no buffers but those that were checked.
    pub unsafe fn enqueue(&mut self, blocks: u32, args: *const u8, captures: *const u8) -> Result<()> {
        let sequence = self.state.log.push(self.label, self.buffers);
        let parameters = Parameters { status: self.state.status.start().cast(), sequence, args, captures };
        let shape = Shape { blocks, shared_bytes: self.shared_bytes };
        // SAFETY: the caller's promise, and this turn holds the queue.
        if let Err(cause) = unsafe { self.queue.driver.launch(self.function, shape, parameters) } {
            let cause = error(cause.kind(), format_args!("cannot launch kernel {:?}: {cause}", self.label));
            self.state.log.poison_from(sequence as usize - 1, &cause);
            return Err(cause);
        }
        if self.state.log.len() >= MAX_LOGGED { self.wait() } else { Ok(()) }
    }

    /// Waits for everything queued, and reports how it went.
    pub fn wait(&mut self) -> Result<()> {
        self.queue.settle(&mut self.state)
    }
}
