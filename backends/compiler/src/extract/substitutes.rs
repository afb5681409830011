//! The symbols that mean something else on a GPU than on the host.

use einkorn_primitives::abi::{self, fault};
use einkorn_primitives::maths;

use crate::ir::symbols::{VENDOR_MATHS, path_of};

pub enum Substitute {
    /// Another symbol of the same type: a path in the primitives, or one that is defined for each target.
    Rename(String),
    /// A function that ends the thread, given the first `leading` parameters and, if `located`, the last,
    /// which is where `#[track_caller]` puts the place in the source.
    Exit { hook: &'static str, leading: usize, located: bool },
    /// Stays undefined, so that a kernel that needs it is refused.
    Leave,
    /// Makes a mutable static constant. Its initial value is right for a GPU, where nothing writes it.
    Freeze,
    /// Makes a mutable static a constant zero.
    Zero,
}

/// Where std keeps the CPU's features.
pub const FEATURE_CACHE: &str = "std_detect::detect::cache::CACHE";

/// The only CPU feature that a GPU reports. A GPU has these conversions, and the `half` crate's fallback rounds
/// differently.
pub const HALF_FLOATS: &str = "std_detect::detect::arch::x86::__is_feature_detected::f16c";

/// The name under which a function of `einkorn_primitives::builtins` is found.
pub fn builtin(name: &str) -> String {
    format!("{}::{name}", abi::BUILTINS)
}

pub fn substitute(symbol: &str, has_vendor_maths: bool) -> Option<Substitute> {
    let c_maths = |name: &str| {
        let home = if has_vendor_maths { VENDOR_MATHS.to_owned() } else { format!("{}::", abi::MATHS) };
        maths::NAMES.contains(&name).then(|| Substitute::Rename(home + name))
    };
    let rename = |name| Some(Substitute::Rename(name));
    let exit = |hook, leading, located| Some(Substitute::Exit { hook, leading, located });

    if let Some(intrinsic) = symbol.strip_prefix("llvm.") {
        return match intrinsic.split('.').collect::<Vec<_>>()[..] {
            ["trap" | "debugtrap"] => rename(fault::ON_ABORT.to_owned()),
            [name @ ("powi" | "ldexp"), float @ ("f32" | "f64"), "i32"] => {
                rename(builtin(&format!("{name}_{float}")))
            }
            ["fptosi", "sat", "i128", float @ ("f32" | "f64")] => {
                rename(builtin(&format!("{float}_to_i128")))
            }
            ["fptoui", "sat", "i128", float @ ("f32" | "f64")] => {
                rename(builtin(&format!("{float}_to_u128")))
            }
            [name, "f64"] => c_maths(name),
            [name, "f32"] => c_maths(&format!("{name}f")),
            _ => None,
        };
    }

    let path = path_of(symbol);
    // In one of rustc's mangling schemes, generic arguments follow the path.
    if path.starts_with(abi::ON_HOST) {
        return exit(fault::ON_HOST_CODE, 0, false);
    }
    if let Some((module, name)) =
        path.rsplit_once("::").filter(|(module, _)| abi::PRIMITIVES.contains(module))
    {
        return rename(format!("einkorn.{}.{name}", &module[abi::CRATE.len() + "::".len()..]));
    }
    // Only one of rustc's two manglings spells out generic arguments.
    match path.split_once("::<").map_or(path.as_str(), |(name, _)| name) {
        abi::OUT_OF_BOUNDS => rename(fault::ON_VIEW_INDEX.to_owned()),
        abi::OUT_OF_RANGE => rename(fault::ON_ORIGIN_INDEX.to_owned()),
        "core::panicking::panic_fmt" | "core::panicking::panic_nounwind_fmt" => {
            exit(fault::ON_FORMAT, 2, true)
        }
        "core::panicking::panic_bounds_check" => exit(fault::ON_SLICE_INDEX, 2, true),
        "core::option::expect_failed" => exit(fault::ON_MESSAGE, 2, true),
        "std::panicking::begin_panic" => exit(fault::ON_PAYLOAD, 0, true),
        "std::process::abort" | "std::panic::resume_unwind" => exit(fault::ON_ABORT, 0, false),

        "std::io::stdio::_print" => rename(abi::ON_PRINT.to_owned()),
        "std::io::stdio::_eprint" => rename(abi::ON_EPRINT.to_owned()),

        "memcmp" | "bcmp" => rename(builtin("memcmp")),
        "ldexp" => rename(builtin("ldexp_f64")),
        "ldexpf" => rename(builtin("ldexp_f32")),

        // Detection of CPU features finds none but `f16c`, so code takes its portable path.
        HALF_FLOATS => rename(builtin("has_feature")),
        FEATURE_CACHE => Some(Substitute::Freeze),
        "std_detect::detect::cache::detect_and_initialize" => rename(builtin("no_features")),
        "chacha20::avx2_cpuid::STORAGE" | "chacha20::avx512_cpuid::STORAGE" => Some(Substitute::Zero),
        "libm::math::arch::x86::fma::fma::FUNC" | "libm::math::arch::x86::fma::fmaf::FUNC" => {
            Some(Substitute::Freeze)
        }
        "libm::math::arch::x86::fma::fma::initializer" => rename("einkorn.fma.f64".to_owned()),
        "libm::math::arch::x86::fma::fmaf::initializer" => rename("einkorn.fma.f32".to_owned()),

        "rust_eh_personality" | "alloc::alloc::handle_alloc_error" => Some(Substitute::Leave),
        name if name.starts_with("__rustc::") => Some(Substitute::Leave),
        name => c_maths(name),
    }
}
