//! Loads a kernel, and launches it.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, OnceLock};

use einkorn_primitives::bundle::Image;
use einkorn_primitives::kernel::MAX_PARAMETER_BYTES;
use einkorn_primitives::opencl::{self, Head, Header};
use einkorn_primitives::simt::{SHARED_ALIGN, THREAD_SLOT_BYTES};
use opencl_sys::*;

use super::api::{self, create, info};
use super::build::Built;
use super::context::Context;
use super::probe::OpenClDevice;
use crate::buffer::out_of_memory;
use crate::device::driver::{Call, Code, Function};
use crate::device::vendor::{self, call};
use crate::{Result, locked};

/// The room for the local variables of all threads of a block, on a CPU. They lie on the stack of one thread of the driver, which does not
/// check its size. A thread gets the stack limit of the process, or 2 MiB if there is none.
fn cpu_stack_bytes() -> u64 {
    let mut bytes = 2 << 20;
    #[cfg(target_os = "linux")]
    // SAFETY: the attributes are initialised before they are read, and destroyed once.
    unsafe {
        let mut attributes = MaybeUninit::uninit();
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &raw mut bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    bytes.min(8_usize << 20) as u64 / 8 * 5
}

/// The kernels of a context, by the address of their source. One thread compiles each, while the others that want it wait.
#[derive(Default)]
pub(super) struct Programs(Mutex<BTreeMap<usize, Arc<OnceLock<Result<Function>>>>>);

/// What a [`Code`] points to.
pub(super) struct Program {
    /// The kernel, which holds the arguments of a launch, and the state of [`Context::with_access`].
    kernel: Mutex<(cl_kernel, Option<u64>)>,
    constants: usize,
    local_bytes: u64,
    /// The most threads of a block.
    pub max_threads: u32,
    /// As in the [`Header`].
    pub takes_locks: bool,
}

/// The shared memory that a block gets, if its pattern asks for `bytes`.
pub(super) fn shared_bytes(threads: u32, bytes: usize) -> usize {
    if bytes == 0 {
        SHARED_ALIGN
    } else {
        (threads as usize * THREAD_SLOT_BYTES + bytes).next_multiple_of(SHARED_ALIGN)
    }
}

fn check_needs(device: &OpenClDevice, header: &Header) -> Result<()> {
    match &device.lacking(header.needs)[..] {
        [] => Ok(()),
        lacking => Err(err!(Unsupported, "it needs {}, which {} lacks", lacking.join(" and "), device.model)),
    }
}

impl Context {
    /// Loads `code`, which is that of the image or of one of its fast copies.
    pub(super) fn load(&self, image: &Image<'static>, code: &'static [u8]) -> Result<Function> {
        let entry = Arc::clone(locked(&self.programs.0).entry(code.as_ptr().addr()).or_default());
        let outcome = entry.get_or_init(|| self.compile(image, code)).clone();
        outcome.inspect_err(|_| _ = locked(&self.programs.0).remove(&code.as_ptr().addr()))
    }

    fn compile(&self, image: &Image<'static>, code: &'static [u8]) -> Result<Function> {
        let (header, source) =
            str::from_utf8(code).ok().and_then(Header::parse).expect("the compiler has written it");
        let device = self.device;
        check_needs(device, &header)?;
        let program = Built::new(self, source)?;
        // SAFETY: a NUL follows each symbol in a bundle. The kernel keeps its program.
        let (kernel, most) = unsafe {
            let kernel = create!(clCreateKernel(program.0, image.symbol.as_ptr().cast()))?;
            (
                kernel,
                api::number(&info!(clGetKernelWorkGroupInfo(
                    kernel,
                    device.handle,
                    CL_KERNEL_WORK_GROUP_SIZE
                ))?),
            )
        };
        let (can_fault, local_bytes) = (header.can_fault, header.local_bytes);
        let max_threads =
            if device.is_cpu { most.min(cpu_stack_bytes() / local_bytes.max(1)) } else { most } as u32;
        let program = Program {
            kernel: Mutex::new((kernel, None)),
            takes_locks: header.takes_locks,
            constants: self.upload(header)?,
            local_bytes,
            max_threads,
        };
        Ok(Function {
            code: Code(Box::into_raw(Box::new(program)).cast()),
            is_long: image.is_long,
            busy_threads: image.busy_threads,
            has_fast_copy: std::ptr::eq(code, image.code) && image.fast[0].is_some(),
            overlaps: false,
            can_fault,
        })
    }

    /// Copies a kernel's constants to the device, and returns their address.
    fn upload(&self, Header { mut constants, pointers, .. }: Header) -> Result<usize> {
        if constants.is_empty() {
            return Ok(vendor::ALIGNMENT);
        }
        let start = self
            .allocate(false, constants.len())
            .ok_or_else(|| out_of_memory(&self.device.model, constants.len()))?;
        for word in pointers {
            let word = constants[word..].first_chunk_mut().expect("it lies among the constants");
            *word = usize::from_le_bytes(*word).wrapping_add(start.addr().get()).to_le_bytes();
        }
        // SAFETY: the copy has ended before its source is dropped.
        unsafe {
            self.copy(self.queue, start.as_ptr(), constants.as_ptr(), constants.len())
                .and_then(|()| call!(clFinish(self.queue)))
        }?;
        Ok(start.addr().get())
    }

    /// Launches these of the call's blocks.
    ///
    /// # Safety
    ///
    /// As for [`Driver::launch`](crate::device::driver::Driver::launch). The blocks are all, unless the kernel takes locks.
    pub(super) unsafe fn launch(
        &self,
        queue: cl_command_queue,
        call: &Call,
        blocks: Range<usize>,
    ) -> Result<()> {
        // SAFETY: this context has loaded the function.
        let Program { kernel, constants, local_bytes, max_threads, .. } =
            unsafe { Program::of(call.function) };
        if call.threads > *max_threads {
            return Err(err!(
                TooLarge,
                "it has blocks of {} threads with {local_bytes} bytes of local variables each, and {} can run {max_threads} such threads",
                call.threads,
                self.device.model
            ));
        }
        let (layout, offsets) = opencl::parameters(call.kernel.args, call.kernel.captures);
        let mut room = [MaybeUninit::<u64>::uninit(); MAX_PARAMETER_BYTES / 2];
        if layout.size() > size_of_val(&room) {
            return Err(err!(TooLarge, "its captures are aligned to {} bytes", layout.align()));
        }
        let (parameters, head) =
            (room.as_mut_ptr().cast::<u8>(), [call.status.addr(), *constants, call.sequence as usize]);
        // SAFETY: the parameters fit the room, and the call points to values of these sizes.
        unsafe {
            parameters.cast::<Head>().write(head.map(|word| word as u64));
            parameters.add(offsets[0]).copy_from_nonoverlapping(call.args, call.kernel.args.size);
            parameters.add(offsets[1]).copy_from_nonoverlapping(call.captures, call.kernel.captures.size);
        }
        let (block, offset) =
            ([call.threads as usize, 1, 1], [0, blocks.start, call.blocks as usize - blocks.len()]);
        let (all, rank) = ([block[0] * blocks.len(), 1, 1], if offset == [0; 3] { 1 } else { 3 });
        let (kernel, seen) = &mut *locked(kernel);
        let kernel = *kernel;
        // SAFETY: the lock keeps other threads from the kernel, whose two arguments these are.
        unsafe {
            call!(clSetKernelArg(kernel, 0, layout.size(), parameters.cast()))?;
            call!(clSetKernelArg(kernel, 1, shared_bytes(call.threads, call.shared_bytes), null()))?;
            self.with_access(kernel, seen, || {
                call!(clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    rank,
                    offset.as_ptr(),
                    all.as_ptr(),
                    block.as_ptr(),
                    0,
                    null(),
                    null_mut()
                ))
            })
        }
    }
}

impl Program {
    /// # Safety
    ///
    /// A [`Context`] has loaded the function.
    pub(super) unsafe fn of(function: Function) -> &'static Self {
        // SAFETY: a program is never freed.
        unsafe { &*function.code.0.cast() }
    }
}

#[cfg(test)]
mod tests {
    use einkorn_primitives::opencl::need;

    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_kernel_is_refused_with_what_it_needs_and_the_device_lacks() {
        let device = OpenClDevice {
            model: "a GPU".to_owned(),
            lacks: need::DOUBLE | need::LONG_ATOMICS,
            ..OpenClDevice::default()
        };
        let header =
            |needs| Header { needs, constants: vec![0, 255], pointers: vec![8, 16], ..Header::default() };
        let source = format!("{}// more: text", header(need::DOUBLE | need::FENCES));
        assert_eq!(Header::parse(&source), Some((header(need::DOUBLE | need::FENCES), "// more: text")));
        let cause = check_needs(&device, &header(need::DOUBLE | need::FENCES)).unwrap_err();
        assert_eq!(
            (cause.kind(), &*cause.to_string()),
            (ErrorKind::Unsupported, "it needs `f64`, which a GPU lacks")
        );
        assert!(check_needs(&device, &header(need::FENCES | need::DIVISION)).is_ok());
    }
}
