//! What the compiler asks of each kind of GPU.

use std::path::PathBuf;

use anyhow::Result;

use super::settings::Settings;
use super::{Code, Job, Pass, PassContext};
use crate::ir::source_map::Sources;
use crate::llvm::{Context, Instruction, Machine, Module};

pub use crate::llvm::Backend;

/// The names of the intrinsics behind a target's primitives.
pub struct Intrinsics {
    pub thread_index: &'static str,
    pub block_index: &'static str,
    pub block_size: &'static str,
    /// The others that give a thread's indices or the size of its grid.
    pub other_indices: &'static [&'static str],
    /// Both take the barrier's number first.
    pub barrier: &'static str,
    pub barrier_count: &'static str,
}

/// One architecture, such as `sm_90`. The methods that have defaults suit a target with one file for each kernel.
pub trait Target: Sync {
    /// The name that `--gpu` takes.
    fn name(&self) -> String;

    /// The vendor. All architectures of one vendor share their LLVM back end, maths library and passes.
    fn vendor(&self) -> &'static str;

    /// The threads of a warp.
    fn warp_size(&self) -> u32;

    fn backend(&self) -> Backend;

    fn machine(&self) -> Result<Machine>;

    // ---- Before the shared passes

    /// Reads the job's module, and adds the function [`KERNEL`](crate::ir::symbols::KERNEL).
    fn read<'c>(&self, context: &'c Context, machine: &Machine, job: Job<'_>) -> Result<Module<'c>>;

    /// Adjacent architectures of a vendor that return the same number share one run of the shared passes.
    fn variant(&self) -> u32;

    /// Whether the code for this architecture serves all later ones of the vendor as well as their own would.
    fn serves_later_architectures(&self, _job: Job<'_>) -> Result<bool> {
        Ok(false)
    }

    // ---- For the shared passes

    /// IR that defines the primitives that differ between vendors.
    fn primitives(&self) -> String;

    /// The files of the vendor's maths library on this machine, if it has one.
    fn find_maths(&self) -> Result<Vec<PathBuf>>;

    /// The name, in the vendor's library, of a function of C's maths library.
    fn maths_name(&self, name: &str) -> String;

    /// Sets the options of the vendor's maths library, once it is linked.
    fn configure_maths(&self, module: &mut Module<'_>) -> Result<()>;

    /// Whether the code generator has the intrinsics `llvm.FAMILY.*`, which not all targets have.
    fn has_intrinsics(&self, family: &str) -> bool;

    /// The intrinsic that says whether a pointer is into the thread's own stack.
    fn is_local_intrinsic(&self) -> &'static str;

    /// Whether a local variable has the same address in all threads.
    fn has_one_stack_address(&self) -> bool {
        true
    }

    /// What the passes of a fast copy must know. A target without an answer gets no fast copies.
    fn intrinsics(&self) -> Option<&'static Intrinsics> {
        None
    }

    /// The most bytes of local variables that a thread may have.
    fn max_local_bytes(&self) -> u64;

    /// Keeps the vendor's assembler from moving a load back down to its first use.
    fn pin(&self, _load: Instruction<'_>) {}

    // ---- After the shared passes

    /// The target's own passes, which come last.
    fn passes(&self) -> &'static [Pass];

    /// Generates the code. Returns it with the stack that a thread needs beyond the kernel's own frame.
    fn emit(&self, module: Module<'_>, context: &PassContext<'_>) -> Result<(Vec<u8>, u64)>;

    /// Whether the emitted code can have line tables.
    fn has_line_tables(&self) -> bool {
        false
    }

    /// What the emitted code depends on besides the job's bitcode, for its key in the cache.
    fn cache_identity(&self, job: Job<'_>) -> Vec<u8> {
        let locations = job.locations.iter().flat_map(|each| [&each.file[..], &each.rest]);
        [job.symbol.as_bytes()].into_iter().chain(locations).collect::<Vec<_>>().concat()
    }

    /// Completes code that may come from the cache. Returns the kernel's symbol in it, and the result.
    fn finalize(&self, code: &Code, job: Job<'_>, _sources: &Sources<'_>) -> (String, Vec<u8>) {
        (job.symbol.to_owned(), code.bytes.clone())
    }

    /// Links the code of all kernels into one file, if that is what the target's driver loads.
    fn link(&self, _kernels: &[&[u8]], _settings: &Settings) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// The extension of the files that `--emit-device` writes.
    fn extension(&self) -> &'static str;
}
