//! The functions of the primitives through which a thread reports a fault. A kernel has one small copy of each.

use super::program::SUPPORT;
use super::split::function_name;
use crate::llvm::Function;

/// Reports a fault, and ends the thread.
pub const RAISE: &str = "fault::raise";
/// Reports a fault whose message is still to be formatted.
pub const BEGIN_MESSAGE: &str = "fault::begin_message";

/// The name that the function with this path in the primitives has in a kernel's module.
pub fn name(path: &str) -> String {
    function_name(&format!("{SUPPORT}::{path}"))
}

pub fn is_reporting(function: Function<'_>) -> bool {
    let own = function.name();
    own.starts_with("fn_einkorn_primitives_")
        && [RAISE, BEGIN_MESSAGE, "message::append_text", "message::append_number"]
            .into_iter()
            .any(|path| name(path) == own)
}
