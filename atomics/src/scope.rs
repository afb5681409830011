//! The set of threads for which an atomic operation is indivisible and ordered, like CUDA's `thread_scope`. A narrower
//! scope can be cheaper on a GPU. On a CPU, every scope acts as [`System`]. See [`fence`](crate::fence) for an example.

use einkorn_primitives::instruction;

use crate::sealed::Sealed;

/// One of the four scopes.
pub trait Scope: Sealed + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SCOPE: instruction::Scope;
}

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl Sealed for $name {}

        impl Scope for $name {
            const SCOPE: instruction::Scope = instruction::Scope::$name;
        }
    )*};
}

scopes! {
    /// The threads of one warp.
    Subgroup
    /// The threads of one block.
    Team
    /// All threads on one device. It is the default.
    Device
    /// All devices and the host.
    System
}
