//! The driver of the emulator. Work is done when it is queued; the queue above still reports a fault
//! only at the next wait, as on a GPU.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use einkorn_primitives::emulator::{self, Grid};
use einkorn_primitives::kernel::Descriptor;

use super::driver::{Driver, Function, Parameters, Shape};
use crate::host::memory;
use crate::{ErrorKind, Result, error};

/// Not a power of two, and more than the emulator keeps resident, to catch code that assumes either.
const RESIDENT_BLOCKS: u32 = 5;

/// The most of a new allocation that is filled with garbage, so that a huge one stays untouched.
const GARBAGE_BYTES: usize = 1 << 20;

pub(crate) struct Emulator {
    name: String,
    warp: u32,
    schedule: Mutex<fastrand::Rng>,
}

impl Emulator {
    pub(crate) fn new(warp: u32, seed: u64) -> Self {
        Self { name: format!("emulator:{warp}"), warp, schedule: Mutex::new(fastrand::Rng::with_seed(seed)) }
    }
}

impl Driver for Emulator {
    fn name(&self) -> &str {
        &self.name
    }

    fn model(&self) -> Option<&str> {
        None
    }

    fn allocate(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        // SAFETY: the bytes were just allocated.
        let spoil =
            |start: &NonNull<u8>| unsafe { start.write_bytes(0xA5, layout.size().min(GARBAGE_BYTES)) };
        Ok(memory::allocate(layout).inspect(spoil))
    }

    unsafe fn free(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { memory::free(start, layout) }
    }

    fn allocate_mapped(&self, layout: Layout) -> Result<Option<NonNull<u8>>> {
        self.allocate(layout)
    }

    unsafe fn free_mapped(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { self.free(start, layout) }
    }

    unsafe fn set(&self, target: *mut u8, byte: u8, len: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { target.write_bytes(byte, len) };
        Ok(())
    }

    unsafe fn copy(&self, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { target.copy_from(source, len) };
        Ok(())
    }

    unsafe fn upload(&self, target: *mut u8, source: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise; here the host and the device have one memory.
        unsafe { self.copy(target, source.as_ptr(), source.len()) }
    }

    unsafe fn download(&self, target: *mut u8, source: *const u8, len: usize) -> Result<()> {
        // SAFETY: as in `upload`.
        unsafe { self.copy(target, source, len) }
    }

    fn load(&self, kernel: &'static Descriptor) -> Result<Function> {
        Ok(Function(std::ptr::from_ref(kernel).cast()))
    }

    unsafe fn resident_blocks(&self, _: Function, _: usize) -> Result<u32> {
        Ok(RESIDENT_BLOCKS)
    }

    unsafe fn launch(&self, function: Function, shape: Shape, parameters: Parameters) -> Result<()> {
        let Parameters { status, sequence, args, captures } = parameters;
        let grid = Grid {
            blocks: shape.blocks,
            shared_bytes: shape.shared_bytes,
            warp: self.warp,
            status,
            sequence,
        };
        let mut schedule = self.schedule.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: `load` made the handle from a descriptor. The caller vouches for the parameters, and
        // the queue refuses calls from a lane.
        let outcome = unsafe {
            let entry = (*function.0.cast::<Descriptor>()).entry;
            emulator::run(grid, &mut schedule, &|| entry(args, captures))
        };
        outcome.map_err(|cause| {
            error(
                ErrorKind::OutOfMemory,
                format_args!("the emulator cannot map stacks for its lanes: {cause}"),
            )
        })
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }
}
