//! The GPUs that the compiler knows. To add a kind, implement [`Target`] in a folder of its own, and list it in
//! [`all`].

mod amdgcn;
pub mod maths;
mod nvptx;
mod opencl;

use anyhow::{Context as _, Result};
pub use nvptx::OLDEST_CAPABILITY;

use crate::interface::Target;
use crate::llvm::Machine;

/// The architectures of a build that names none.
pub const DEFAULTS: [&str; 2] = ["sm_70", "sm_90"];

/// Every architecture, by vendor and from the oldest.
pub fn all() -> impl Iterator<Item = &'static dyn Target> {
    let nvidia = nvptx::ALL.iter().map(|each| each as &dyn Target);
    nvidia.chain(amdgcn::ALL.iter().map(|each| each as &dyn Target)).chain([&opencl::OpenCl as &dyn Target])
}

/// The architecture that `--gpu` calls `name`.
pub fn find(name: &str) -> Result<&'static dyn Target> {
    all().find(|each| each.name() == name).with_context(|| {
        let names: Vec<_> = all().map(|each| each.name()).collect();
        format!("`{name}` is not a GPU that einkorn knows; choose from {}", names.join(", "))
    })
}

/// Splits a list by vendor. The list must be in the order of [`all`].
pub fn by_vendor<'a>(targets: &'a [&'static dyn Target]) -> impl Iterator<Item = &'a [&'static dyn Target]> {
    targets.chunk_by(|a, b| a.vendor() == b.vendor())
}

/// The machine of the extracted modules, whatever the targets of the build. It lays types out as the host does.
pub fn extraction_machine() -> Result<Machine> {
    nvptx::ALL[0].machine()
}
