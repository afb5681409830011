//! How the device compiler learns of a kernel: a constant that names its entry and its parameters.

use std::any::{TypeId, type_name};

use crate::{memory, simt};

/// The threads of a block, unless a kernel asks for another number.
pub const BLOCK: u32 = 256;

/// The most threads of a block.
pub const MAX_BLOCK: u32 = 1024;

/// How a kernel is compiled.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tuning {
    /// One if a multiplication and an addition may be fused, else zero.
    pub fused: u32,
    /// One if the compiler may add a [fast copy](crate::bundle::FastCopy), else zero.
    pub has_fast_copy: u32,
    /// The threads of a block: a power of two, from 64 to [`MAX_BLOCK`]. Zero lets each launch choose.
    pub block: u32,
    /// The blocks that a multiprocessor must have registers for; zero leaves it to the GPU's compiler.
    pub min_blocks: u32,
}

impl Tuning {
    /// The tuning of a kernel that sets no options and has no fast copy.
    pub const DEFAULT: Self = Self { fused: 0, has_fast_copy: 0, block: BLOCK, min_blocks: 0 };

    /// The same with a fast copy, except in a debug build, which saves the time to compile it.
    ///
    /// The caller passes its own `cfg!(debug_assertions)`, since `cargo einkorn` builds this crate without them.
    pub const fn for_build(is_debug: bool) -> Self {
        Self { has_fast_copy: !is_debug as u32, ..Self::DEFAULT }
    }
}

/// The most bytes of arguments and captures in one launch: CUDA's 4 KiB, less einkorn's own
/// parameters and their padding.
pub const MAX_PARAMETER_BYTES: usize = 4000;

/// Every [`Descriptor`] points here, and the compiler finds descriptors as the users of this symbol.
///
/// The number in the name is the version of the interface between this crate and the device compiler.
pub static ABI_3: u8 = 1;

/// Code that each GPU thread of a launch runs, like a `__global__` function.
pub trait Kernel: 'static {
    /// What einkorn passes: ranges and views. Its pointers address device memory.
    type Args: Copy;
    /// What the user passes: closures and reducers. A pointer in here would address the host.
    type Captures: Copy;
    /// The user's closure, which gives the kernel its name.
    type Body;

    /// How it is compiled.
    const TUNING: Tuning = Tuning::DEFAULT;
    /// Whether the kernel runs even if an earlier launch of its queue has faulted.
    const DESPITE_FAULT: bool = false;

    /// Runs one thread.
    ///
    /// # Safety
    ///
    /// The caller is a GPU thread of a launch that has the grid, shared memory and arguments that the kernel asks for.
    unsafe fn run_thread(args: &Self::Args, captures: &Self::Captures);
}

/// The size and alignment of one kernel parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Parameter {
    /// The size in bytes.
    pub size: usize,
    /// The alignment, a power of two.
    pub align: usize,
}

impl Parameter {
    const fn of<T>() -> Self {
        Self { size: size_of::<T>(), align: align_of::<T>() }
    }
}

/// Ties the id of a kernel to its monomorphised entry. The compiler reads it from the bitcode.
#[derive(Debug)]
#[repr(C)]
pub struct Descriptor {
    /// Always [`ABI_3`].
    pub abi: &'static u8,
    /// Runs one thread, given the addresses of the arguments and the captures.
    pub entry: unsafe extern "C-unwind" fn(*const u8, *const u8),
    /// Returns the path of the user's closure.
    pub name: fn() -> &'static str,
    /// Tells this kernel from every other in the program.
    pub id: TypeId,
    /// The layout of [`Kernel::Args`].
    pub args: Parameter,
    /// The layout of [`Kernel::Captures`].
    pub captures: Parameter,
    /// [`Kernel::TUNING`].
    pub tuning: Tuning,
}

/// The bytes of [`Descriptor::id`], which is how both the compiler and the runtime see it.
pub type KernelId = [u8; 16];

impl Descriptor {
    /// The descriptor of `K`. Instantiating this function is what puts `K` into the device code.
    #[inline]
    pub fn of<K: Kernel>() -> &'static Self {
        // The constant must reach the linker whole, whatever the optimiser learns of its readers.
        std::hint::black_box(
            const {
                &Self {
                    abi: &ABI_3,
                    entry: entry::<K>,
                    name: type_name::<K::Body>,
                    id: TypeId::of::<K>(),
                    args: Parameter::of::<K::Args>(),
                    captures: Parameter::of::<K::Captures>(),
                    tuning: K::TUNING,
                }
            },
        )
    }

    /// The key of this kernel's code in a [`bundle`](crate::bundle).
    #[inline]
    pub fn key(&self) -> KernelId {
        // SAFETY: a `TypeId` is a 128-bit hash with no padding; `transmute` checks the size.
        unsafe { std::mem::transmute(self.id) }
    }
}

/// Runs one thread of `K`, unless an earlier launch of the queue has faulted.
unsafe extern "C-unwind" fn entry<K: Kernel>(args: *const u8, captures: *const u8) {
    if const { K::DESPITE_FAULT } {
        // SAFETY: the runtime launches `K` as it asks, with the addresses of a `K::Args` and a `K::Captures`.
        return unsafe { K::run_thread(&*args.cast(), &*captures.cast()) };
    }
    // SAFETY: the status outlives the launch. During the launch, the flag can change only from zero to this launch's
    // number. The two are treated alike, so the load may come from any cache. The exception is a kernel that a graph
    // runs beside others, which tolerates either answer.
    let faulted = unsafe { *memory::read_only((&raw mut (*simt::status()).faulted).cast()).cast::<u32>() };
    if !simt::skips((faulted != 0) & (faulted != simt::sequence())) {
        // SAFETY: the runtime launches `K` as it asks, with the addresses of a `K::Args` and a `K::Captures`.
        unsafe { K::run_thread(&*args.cast(), &*captures.cast()) };
    }
}
