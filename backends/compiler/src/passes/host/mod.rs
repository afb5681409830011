//! The pass on the host's code. The linker's shim runs it, so it is not in the table of a kernel's passes.

pub mod multiversion;
