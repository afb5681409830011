//! [`Launch`], through which a pattern queues its kernels.

use std::alloc::Layout;
use std::collections::btree_map::Entry;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

use einkorn_primitives::kernel::{Descriptor, Kernel, MAX_PARAMETER_BYTES};
use einkorn_primitives::{memory, simt};

use super::driver::{Call, Function, Limits, Memory};
use super::graph::with_capture;
use super::queue::{Operation, Queue, QueueState};
use crate::usage::{check_places, try_each};
use crate::{Buffer, Result, UseList, profile, refuse_while_recording};

/// A kernel that is checked and loaded. The queue stays locked until this value is dropped, so no other thread's kernel
/// comes between the launches of one pattern.
pub struct Launch<'a> {
    queue: &'a Queue,
    lock: MutexGuard<'a, QueueState>,
    label: &'a str,
    uses: &'a dyn UseList,
    /// The kernel and the shape of its blocks. [`enqueue`](Self::enqueue) fills in the rest.
    call: Call,
    is_copy: bool,
    may_overlap: bool,
}

impl Queue {
    /// Checks the buffers, locks the queue, and loads the kernel if this is its first use. `kernel` is `None` for a
    /// closure that is meant for the CPU only.
    pub fn prepare<'a>(
        &'a self,
        label: &'a str,
        uses: &'a dyn UseList,
        kernel: Option<&'static Descriptor>,
    ) -> Result<Launch<'a>> {
        let name = self.name();
        let advice = "launch it on `serial` or `threads`";
        let kernel = kernel
            .ok_or_else(|| err!(WrongSpace, "kernel {label:?} is `host_only`, not for {name}; {advice}"))?;
        check_places(label, name, Some(&self.device), uses)?;
        refuse_while_recording("this launch")?;
        let mut lock = self.lock()?;
        let call = Call::new(kernel, self.function(&mut lock, label, kernel)?, std::ptr::null::<u8>());
        Ok(Launch { queue: self, lock, label, uses, call, is_copy: false, may_overlap: false })
    }

    /// The device's limits for a block.
    pub fn limits(&self) -> Limits {
        self.driver().limits()
    }

    #[inline]
    fn function(&self, lock: &mut QueueState, label: &str, kernel: &'static Descriptor) -> Result<Function> {
        Ok(match lock.functions.entry(u128::from_ne_bytes(kernel.key())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.load(label, kernel)?),
        })
    }

    #[cold]
    fn load(&self, label: &str, kernel: &'static Descriptor) -> Result<Function> {
        let bytes = kernel.args.size + kernel.captures.size;
        if bytes > MAX_PARAMETER_BYTES {
            return Err(err!(
                TooLarge,
                "kernel {label:?} has {bytes} bytes of captures and arguments, and a GPU takes \
                 {MAX_PARAMETER_BYTES}; pass large data as a view"
            ));
        }
        self.driver()
            .load(kernel)
            .map_err(|cause| cause.context(format_args!("cannot load kernel {label:?}")))
    }
}

impl Launch<'_> {
    /// Gives each block this much shared memory, within the [limits](Queue::limits). Returns how many such blocks the
    /// device can hold at once, and at least one.
    pub fn reserve_shared(&mut self, bytes: usize) -> Result<u32> {
        Ok(self.shape(self.call.threads, bytes)?.max(1))
    }

    /// Like [`reserve_shared`](Self::reserve_shared), and also sets the threads per block. A kernel with a fixed block
    /// size must keep that size. Returns zero if the kernel needs too many registers for so many threads.
    pub fn shape(&mut self, threads: u32, bytes: usize) -> Result<u32> {
        (self.call.threads, self.call.shared_bytes) = (threads, bytes);
        // The size is rounded up, so that the cache of occupancy queries stays small.
        let (function, step) = (self.call.function, bytes.next_multiple_of(1024));
        Ok(match self.lock.resident_blocks.entry((function, threads, step)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                // SAFETY: this queue's driver loaded the function.
                *new.insert(unsafe { self.queue.driver().resident_blocks(function, threads, step) }?)
            }
        })
    }

    /// Declares that the kernel cannot fault and [runs even after a fault](Kernel::DESPITE_FAULT), as a copy does.
    pub fn as_copy(&mut self) {
        self.is_copy = true;
    }

    /// Lets a graph run the kernel beside others that touch other memory.
    ///
    /// # Safety
    ///
    /// The kernel does not use the ticket of the status. It tolerates that any of its threads exit at their start, as they do once
    /// such another kernel has faulted. A kernel with barriers does not, since those of a fast copy do not count their threads.
    pub unsafe fn may_overlap(&mut self) {
        self.may_overlap = true;
    }

    /// As [`Queue::limits`].
    pub fn limits(&self) -> Limits {
        self.queue.limits()
    }

    /// Whether an iteration of the kernel loops, or is large.
    pub fn is_long(&self) -> bool {
        self.call.function.is_long
    }

    /// The most threads of a block that the kernel has work for, if the compiler can tell.
    pub fn busy_threads(&self) -> Option<u32> {
        Some(self.call.function.busy_threads).filter(|&threads| threads > 0)
    }

    /// Returns uninitialised device memory for the kernels that this `Launch` queues.
    pub fn workspace(&mut self, layout: Layout) -> Result<*mut u8> {
        // The queue's workspace moves when it grows, so each recorded launch gets a workspace of its own.
        let recorded = with_capture(|capture| {
            Ok(capture.workspaces.push_mut(Buffer::new(&capture.space, Memory::Pooled, layout)?).start())
        });
        // SAFETY: this driver created the workspace's stream, and the workspace is not pinned.
        recorded.unwrap_or_else(|| unsafe { self.lock.workspace.reserve(self.queue.driver(), layout) })
    }

    /// Returns pinned memory that the kernel can write, and the host can read after [`wait`](Self::wait).
    ///
    /// # Safety
    ///
    /// If a kernel gets this memory, the caller waits for it before dropping the `Launch`.
    pub unsafe fn host_result(&mut self, layout: Layout) -> Result<*mut u8> {
        // SAFETY: this driver created the mailbox's stream, and each earlier user of the mailbox has waited for its
        // kernel.
        unsafe { self.lock.mailbox.reserve(self.queue.driver(), layout) }
    }

    /// Ends a launch that has no iterations. It fails on a poisoned buffer, as any other launch would.
    pub fn skip(self) -> Result<()> {
        try_each(self.uses, |usage| usage.check())
    }

    /// Queues the kernel, or adds it to the graph that this thread is building.
    ///
    /// # Safety
    ///
    /// `args` and `captures` point to the kernel's parameters. With them, a grid of `blocks` blocks is sound, and
    /// accesses no buffers but those that were passed to [`Queue::prepare`].
    pub unsafe fn enqueue(&mut self, blocks: u32, args: *const u8, captures: *const u8) -> Result<()> {
        // SAFETY: `args` and `captures` are the kernel's parameters, and use only the checked buffers.
        unsafe { self.submit(Call { blocks, args, captures, ..self.call }) }
    }

    /// Queues a kernel that zeroes `len` words at `start`. Unlike the driver's memset, a kernel can be recorded.
    ///
    /// # Safety
    ///
    /// The words lie in the [`workspace`](Self::workspace), and `len` is not zero.
    // The function is inline so that only programs that call it compile its kernel.
    #[inline]
    pub unsafe fn clear(&mut self, start: *mut u64, len: usize) -> Result<()> {
        let (kernel, args) = (Descriptor::of::<Clear>(), (start, len));
        let function = self.queue.function(&mut self.lock, self.label, kernel)?;
        let blocks = len.div_ceil(8 * kernel.tuning.block as usize).min(1 << 16) as u32;
        let call = Call { blocks, ..Call::new(kernel, function, &raw const args) };
        // SAFETY: `args` has the kernel's argument type, and the words lie in the workspace.
        unsafe { self.submit(call) }
    }

    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    #[inline]
    unsafe fn submit(&mut self, call: Call) -> Result<()> {
        let Self { queue, label, uses, may_overlap, .. } = *self;
        if with_capture(|capture| {
            // SAFETY: the call points to its kernel's parameters.
            capture.calls.push((label.to_owned(), unsafe { call.copy_parameters() }, may_overlap));
        })
        .is_some()
        {
            return Ok(());
        }
        let (mut copies, mut function) = (std::mem::take(&mut self.lock.fast_copies), call.function);
        let operation = if self.is_copy { Operation::Copy } else { Operation::Kernel };
        // SAFETY: this driver loaded the function, and the call points to its parameters.
        let outcome = unsafe { copies.choose(queue.driver(), &call) }.and_then(|choice| {
            queue.submit(&mut self.lock, label, uses, operation, |status, sequence| {
                // SAFETY: the parameters use only the checked buffers, and `choice` gives a copy only where it is valid.
                let mut launch = |fast: Option<Function>| unsafe {
                    function = fast.unwrap_or(function);
                    queue.driver().launch(queue.stream, &Call { function, status, sequence, ..call })
                };
                match choice {
                    Some(choice) => {
                        choice.launch((status.addr(), queue.device.recoveries.load(Relaxed)), launch)
                    }
                    None => launch(None),
                }
            })
        });
        self.lock.fast_copies = copies;
        let checks = match function.can_fault {
            true if function == call.function => "all",
            true => "some",
            false => "none",
        };
        // SAFETY: this driver loaded the function.
        profile::kernel(checks, || unsafe { queue.driver().resources(&Call { function, ..call }) });
        outcome
    }

    /// Like [`Queue::wait`].
    pub fn wait(&mut self) -> Result<()> {
        self.queue.synchronize(&mut self.lock)
    }
}

/// The kernel of [`Launch::clear`].
struct Clear;

impl Kernel for Clear {
    type Args = (*mut u64, usize);
    type Captures = ();
    type Body = Self;

    #[inline(always)]
    unsafe fn run_thread(&(start, len): &Self::Args, (): &()) {
        let threads = |blocks: u32| blocks.wrapping_mul(simt::block_size());
        let mut word = threads(simt::block_index()).wrapping_add(simt::thread_index()) as usize;
        while word < len {
            // SAFETY: the word lies in the workspace, and only this thread writes it.
            unsafe { memory::global(start.cast()).cast::<u64>().add(word).write(0) };
            word = word.wrapping_add(threads(simt::block_count()) as usize);
        }
    }
}
