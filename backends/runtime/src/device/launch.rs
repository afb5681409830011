//! One pattern's turn at a queue.

use std::alloc::Layout;
use std::collections::btree_map::Entry;
use std::sync::MutexGuard;

use einkorn_primitives::kernel::{Descriptor, Kernel, MAX_PARAMETER_BYTES};
use einkorn_primitives::{memory, simt};

use super::driver::{Call, Function, Limits};
use super::graph::with_capture;
use super::queue::{Operation, Queue, Turn};
use crate::usage::{check_places, try_each};
use crate::{Buffer, ErrorKind, Place, Result, UseList, error, refuse_while_recording};

/// A kernel that is checked and loaded, and has the queue to itself until this is dropped.
pub struct Launch<'a> {
    queue: &'a Queue,
    turn: MutexGuard<'a, Turn>,
    label: &'a str,
    uses: &'a dyn UseList,
    kernel: &'static Descriptor,
    function: Function,
    threads: u32,
    shared_bytes: usize,
    is_copy: bool,
}

impl Queue {
    /// Checks the buffers, and loads the kernel if this is its first use. `kernel` is none for a closure
    /// that is meant for the CPU only.
    pub fn prepare<'a>(
        &'a self,
        label: &'a str,
        uses: &'a dyn UseList,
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
        check_places(label, name, Some(&self.device), uses)?;
        refuse_while_recording("this launch")?;
        let mut turn = self.turn()?;
        let (function, threads) = (self.function(&mut turn, label, kernel)?, kernel.tuning.block);
        Ok(Launch {
            queue: self,
            turn,
            label,
            uses,
            kernel,
            function,
            threads,
            shared_bytes: 0,
            is_copy: false,
        })
    }

    /// What the device offers a block.
    pub fn limits(&self) -> Limits {
        self.driver().limits()
    }

    #[inline]
    fn function(&self, turn: &mut Turn, label: &str, kernel: &'static Descriptor) -> Result<Function> {
        Ok(match turn.functions.entry(u128::from_ne_bytes(kernel.key())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.load(label, kernel)?),
        })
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
        let loaded = self.driver().load(kernel);
        loaded.map_err(|cause| error(cause.kind(), format_args!("cannot load kernel {label:?}: {cause}")))
    }
}

impl Launch<'_> {
    /// Gives each block this much shared memory, within the [limits](Queue::limits). Returns how many such blocks the
    /// device can hold at once, and at least one.
    pub fn reserve_shared(&mut self, bytes: usize) -> Result<u32> {
        Ok(self.shape(self.threads, bytes)?.max(1))
    }

    /// Like [`share`](Self::reserve_shared), and sets the lanes of a block, which a kernel that fixes them must keep. Returns
    /// zero if the kernel has no registers for so many.
    pub fn shape(&mut self, threads: u32, bytes: usize) -> Result<u32> {
        (self.threads, self.shared_bytes) = (threads, bytes);
        // In steps, so that few answers are kept.
        let step = bytes.next_multiple_of(1024);
        Ok(match self.turn.resident_blocks.entry((self.function, threads, step)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                // SAFETY: this queue's driver loaded the function.
                *new.insert(unsafe { self.queue.driver().resident_blocks(self.function, threads, step) }?)
            }
        })
    }

    /// Says that the kernel cannot fault and [runs behind a fault](Kernel::DESPITE_FAULT), as a copy does.
    pub fn as_copy(&mut self) {
        self.is_copy = true;
    }

    /// Whether an iteration of the kernel loops, or is large.
    pub fn is_long(&self) -> bool {
        self.function.is_long
    }

    /// Uninitialised device memory, for the launches of this turn.
    pub fn workspace(&mut self, layout: Layout) -> Result<*mut u8> {
        // The queue's own may move, so a recording has one for each launch.
        let recorded = with_capture(|capture| {
            Ok(capture.workspaces.push_mut(Buffer::new(&capture.space, Place::Device, layout)?).start())
        });
        // SAFETY: the workspace is always reserved in this way.
        recorded.unwrap_or_else(|| unsafe {
            self.turn.workspace.reserve(self.queue.driver(), self.queue.stream, layout)
        })
    }

    /// Memory that the kernel can write and the host can read after [`wait`](Self::wait).
    ///
    /// # Safety
    ///
    /// A turn that lets a kernel use it waits before it ends.
    pub unsafe fn mailbox(&mut self, layout: Layout) -> Result<*mut u8> {
        // SAFETY: the mailbox is always reserved in this way, and earlier turns have waited.
        unsafe { self.turn.mailbox.reserve(self.queue.driver(), self.queue.stream, layout) }
    }

    /// Ends a launch of no iterations, which fails where any other would.
    pub fn skip(self) -> Result<()> {
        try_each(self.uses, |usage| usage.check())
    }

    /// Queues the kernel, or adds it to the graph that this thread is building.
    ///
    /// # Safety
    ///
    /// `args` and `captures` address the kernel's parameters, which are valid for `blocks` blocks and
    /// touch no buffers but those that were checked.
    pub unsafe fn enqueue(&mut self, blocks: u32, args: *const u8, captures: *const u8) -> Result<()> {
        let Self { kernel, function, threads, shared_bytes, .. } = *self;
        let call = Call { blocks, threads, shared_bytes, captures, ..Call::new(kernel, function, args) };
        // SAFETY: the caller's promise.
        unsafe { self.submit(call) }
    }

    /// Queues a kernel that zeroes some words. A recording can hold that, unlike the driver's own fill.
    ///
    /// # Safety
    ///
    /// They are in the [`workspace`](Self::workspace), and `len` is not zero.
    // Being inline, it puts its kernel only into programs that call it.
    #[inline]
    pub unsafe fn clear(&mut self, start: *mut u64, len: usize) -> Result<()> {
        let (kernel, args) = (Descriptor::of::<Clear>(), (start, len));
        let function = self.queue.function(&mut self.turn, self.label, kernel)?;
        let blocks = len.div_ceil(8 * kernel.tuning.block as usize).min(1 << 16) as u32;
        let call = Call { blocks, ..Call::new(kernel, function, &raw const args) };
        // SAFETY: the caller's promise, and these are the kernel's parameters.
        unsafe { self.submit(call) }
    }

    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    #[inline]
    unsafe fn submit(&mut self, call: Call) -> Result<()> {
        let Self { queue, label, uses, .. } = *self;
        // SAFETY: the caller's promise.
        if with_capture(|capture| capture.calls.push((label.to_owned(), unsafe { call.keep() }))).is_some() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let enqueue = |status, sequence| unsafe {
            queue.driver().launch(queue.stream, &Call { status, sequence, ..call })
        };
        let operation = if self.is_copy { Operation::Copy } else { Operation::Kernel };
        queue.submit(&mut self.turn, label, uses, operation, enqueue)
    }

    /// Waits for everything queued, and reports how it went.
    pub fn wait(&mut self) -> Result<()> {
        self.queue.settle(&mut self.turn)
    }
}

struct Clear;

impl Kernel for Clear {
    type Args = (*mut u64, usize);
    type Captures = ();
    type Body = Self;

    #[inline(always)]
    unsafe fn run_thread(&(start, len): &Self::Args, (): &()) {
        let lanes = |blocks: u32| blocks.wrapping_mul(simt::block_size());
        let mut word = lanes(simt::block_index()).wrapping_add(simt::thread_index()) as usize;
        while word < len {
            // SAFETY: the words are the workspace's, and each is one lane's.
            unsafe { memory::global(start.cast()).cast::<u64>().add(word).write(0) };
            word = word.wrapping_add(lanes(simt::block_count()) as usize);
        }
    }
}
