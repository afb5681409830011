//! The names by which `cargo einkorn` finds items of einkorn in a program's bitcode.
//!
//! Moving or renaming such an item without changing its name here is a compile error.

/// The path of an item of this crate.
macro_rules! path {
    ($($segment:ident)::+) => {{
        #[expect(unused_imports, reason = "it proves that the item exists")]
        use crate::$($segment)::+ as _;
        concat!("einkorn_primitives", $("::", stringify!($segment)),+)
    }};
}

/// The name of this crate.
pub const CRATE: &str = "einkorn_primitives";

/// The static that every kernel's descriptor points to.
pub const VERSION_MARK: &str = path!(kernel::ABI_3);

/// The modules whose functions get their bodies from the compiler. `simt::NAME` becomes `einkorn.simt.NAME` in IR.
pub const PRIMITIVES: [&str; 2] = [path!(simt), path!(memory)];
/// The module with the functions of compiler-rt and of C's library that a GPU lacks.
pub const BUILTINS: &str = path!(builtins);
/// The module with the portable maths library.
pub const MATHS: &str = path!(maths);

/// The function whose argument is left out of GPU code.
pub const ON_HOST: &str = path!(simt::on_host);
/// The failed bounds check of a view.
pub const OUT_OF_BOUNDS: &str = path!(panics::out_of_bounds);
/// The failed bounds check of a view with an origin.
pub const OUT_OF_RANGE: &str = path!(panics::out_of_range);
/// What `print!` calls on a GPU.
pub const ON_PRINT: &str = path!(print::on_print);
/// What `eprint!` calls on a GPU.
pub const ON_EPRINT: &str = path!(print::on_eprint);
/// The function of `core` whose [template](crate::template) this crate can read.
pub const FORMAT: &str = "core::fmt::write";

/// The functions through which a GPU thread reports a fault. Each is documented where it is defined.
#[expect(missing_docs)]
pub mod fault {
    pub const RAISE: &str = path!(fault::raise);
    pub const BEGIN_MESSAGE: &str = path!(fault::begin_message);
    /// Those that are never inlined.
    pub const REPORTING: [&str; 4] =
        [RAISE, BEGIN_MESSAGE, path!(message::append_text), path!(message::append_number)];

    pub const ON_ABORT: &str = path!(fault::on_abort);
    pub const ON_DIVERGENCE: &str = path!(fault::on_divergence);
    pub const ON_FORMAT: &str = path!(fault::on_format);
    pub const ON_HOST_CODE: &str = path!(fault::on_host_code);
    pub const ON_MESSAGE: &str = path!(fault::on_message);
    pub const ON_NESTED_UPDATE: &str = path!(fault::on_nested_update);
    pub const ON_ORIGIN_INDEX: &str = path!(fault::on_origin_index);
    pub const ON_PAYLOAD: &str = path!(fault::on_payload);
    pub const ON_SLICE_INDEX: &str = path!(fault::on_slice_index);
    pub const ON_STACK_OVERFLOW: &str = path!(fault::on_stack_overflow);
    pub const ON_VIEW_INDEX: &str = path!(fault::on_view_index);

    pub const RECORD_NUMBER: &str = path!(message::record_number);
    pub const RECORD_UNKNOWN: &str = path!(message::record_unknown);
    pub const WRITE_PIECE: &str = path!(template::write_piece);
}

/// The functions of the crate `einkorn` that the compiler inlines itself. That crate checks their paths with
/// [`assert_paths!`](crate::assert_paths).
#[expect(missing_docs)]
pub mod library {
    pub const RUN: &str = "einkorn::launch::body::run";
    pub const ACCUMULATE: &str = "einkorn::launch::body::accumulate";
    pub const EMIT: &str = "einkorn::launch::body::emit";
    pub const NESTED: &str = "einkorn::launch::body::nested";
    pub const ON_GPU_THREADS: &str = "einkorn::launch::body::on_gpu_threads";
    pub const WIDEST: &str = "einkorn::launch::body::widest";
}

/// Fails to compile unless each of these functions of the calling module has the path in [`library`] that it is paired with.
#[macro_export]
macro_rules! assert_paths {
    ($($function:ident: $PATH:ident),*) => {$(
        const _: () = {
            #[expect(unused_imports, reason = "it proves that the function exists")]
            use self::$function as _;
            const ACTUAL: &[u8] = concat!(module_path!(), "::", stringify!($function)).as_bytes();
            assert!(matches!($crate::abi::library::$PATH.as_bytes(), ACTUAL));
        };
    )*};
}

/// The inline assembly by which a kernel's code for a CPU tells the compiler what it may do.
#[macro_export]
macro_rules! cpu_marker {
    ($kind:ident) => {
        concat!("/* einkorn: ", stringify!($kind), " */")
    };
}
