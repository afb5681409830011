//! Runs a test on every back end.

use std::sync::OnceLock;

use einkorn_runtime::{ExecutionSpace, Result};

use crate::skip;

/// Makes eight tests of each function that takes a space. Call it with parentheses, so that rustfmt looks inside.
#[macro_export]
macro_rules! on_every_space {
    ($($(#[$attribute:meta])* fn $name:ident $parameters:tt -> $output:ty $body:block)*) => {$(
        $(#[$attribute])*
        fn $name $parameters -> $output $body

        mod $name {
            $crate::on_every_space!(@ $name:
                serial "serial",
                threads "threads:3",
                emulator_1 "emulator:1",
                emulator_32 "emulator:32",
                emulator_64 "emulator:64",
                cuda "cuda",
                hip "hip",
                opencl "opencl"
            );
        }
    )*};
    (@ $name:ident: $($test:ident $backend:literal),*) => {$(
        #[$crate::test]
        fn $test() -> einkorn::Result<()> {
            $crate::on_space($backend, super::$name)
        }
    )*};
}

/// The GPUs' back ends. They stay open, or the driver would destroy and rebuild its context between tests.
static GPUS: [(&str, OnceLock<Result<ExecutionSpace>>); 3] =
    [("cuda", OnceLock::new()), ("hip", OnceLock::new()), ("opencl", OnceLock::new())];

/// Skips the running test if `backend` names a GPU that does not open.
///
/// # Panics
///
/// Instead of that, if `EINKORN_REQUIRE` names the back end.
pub fn require_gpu(backend: &str) {
    if let Some((_, gpu)) = GPUS.iter().find(|(name, _)| *name == backend)
        && let Err(cause) = gpu.get_or_init(|| ExecutionSpace::open(backend))
    {
        let required = std::env::var("EINKORN_REQUIRE").unwrap_or_default();
        assert!(
            !required.contains(backend),
            "EINKORN_REQUIRE={required}, but {backend} does not open: {cause}"
        );
        let names_gpus = required.split_terminator(',').all(|name| GPUS.iter().any(|gpu| gpu.0 == name));
        assert!(
            names_gpus,
            "EINKORN_REQUIRE={required}, but it takes `cuda`, `hip`, `opencl`, or several with commas"
        );
        skip(cause.to_string().split(';').next().unwrap_or_default());
    }
}

/// Runs `test` on a space of its own, so that one test's panic cannot reach another's launches.
pub fn on_space(backend: &str, test: fn(&ExecutionSpace) -> Result<()>) -> Result<()> {
    require_gpu(backend);
    let space = ExecutionSpace::open(backend)?;
    test(&space)?;
    space.fence()
}

/// Whether the space runs the device compiler's code, as the emulator does not.
pub fn is_hardware(space: &ExecutionSpace) -> bool {
    space.is_gpu() && !space.name().starts_with("emulator")
}

/// Whether the space is an OpenCL runtime for the host's own processor.
pub fn is_opencl_on_cpu(space: &ExecutionSpace) -> bool {
    let (kind, id) = einkorn_runtime::family(space.name());
    kind == "opencl" && einkorn_runtime::opencl_devices().is_ok_and(|all| all[id as usize].is_cpu)
}
