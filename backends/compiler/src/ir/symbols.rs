//! The names that a kernel's module uses. Those that the library must know too are in [`abi`].

use einkorn_primitives::abi::{self, fault};
use einkorn_primitives::instruction::Instruction as AtomicInstruction;

use crate::llvm::{Function, Instruction, Module};

/// The function that a target wraps around [`ENTRY`]. It takes the status, the sequence number, and the addresses of
/// the arguments and of the captures, unless those are empty.
pub const KERNEL: &str = "einkorn_kernel";
/// The Rust function that each thread runs.
pub const ENTRY: &str = "einkorn.entry";
/// The variable that stands for a block's shared memory, if the target has one.
pub const SHARED: &str = "einkorn_shared";
/// Followed by a number: a [`PanicLocation`](crate::interface::PanicLocation), which the module only declares.
pub const LOCATION: &str = "einkorn_place_";
/// Followed by the name of a function of C's maths library, which the target's vendor supplies.
pub const VENDOR_MATHS: &str = "einkorn.maths.";
/// Followed by the code of an atomic instruction. It takes the address and two operands, and returns the old value.
pub const ATOMIC: &str = "einkorn.instruction.";
/// In the name of each formatter of a number, before its [`kind`](einkorn_primitives::message::kind).
pub const NUMBER_FORMATTER: &str = "_einkorn_number_";

/// Placeholder functions, which are only declared. LLVM cannot see through a call of one, so the information that it
/// carries survives optimisation, until a pass replaces the call.
pub mod marker {
    /// What the names of all markers start with.
    pub const PREFIX: &str = "einkorn.marker.";
    /// Returns its pointer, which addresses global memory.
    pub const GLOBAL: &str = "einkorn.marker.global";
    /// Returns its pointer, which addresses global memory that does not change during the launch.
    pub const READ_ONLY: &str = "einkorn.marker.read_only";
    /// Returns its pointer, which addresses a table. Its second argument is the hash of that, and only [`READ_ONLY`] uses its result.
    pub const TABLE: &str = "einkorn.marker.table";
    /// Returns its pointer, through which alone some memory is accessed. Its second argument names that memory, and
    /// its third is the pointer's alignment.
    pub const EXCLUSIVE: &str = "einkorn.marker.exclusive";
    /// Returns its argument, which takes the value of each block index in one block.
    pub const ANY_BLOCK: &str = "einkorn.marker.any_block";
    /// Return the kernel's first two parameters.
    pub const STATUS: &str = "einkorn.marker.status";
    pub const SEQUENCE: &str = "einkorn.marker.sequence";
    /// Ends the thread, on a target that has no instruction for that.
    pub const EXIT: &str = "einkorn.marker.exit";
    /// Takes a number of instructions, and returns whether the kernel has no more.
    pub const IS_SMALL: &str = "einkorn.marker.is_small";
    /// Takes the number of threads that a nested call of a team can keep busy.
    pub const BUSY_THREADS: &str = "einkorn.marker.busy_threads";
    /// Takes whether an earlier launch has faulted, and returns whether the thread ends at once.
    pub const SKIPS: &str = "einkorn.marker.skips";
    /// Precedes each copy of a call that leads to a barrier. Its argument is the same for all copies of one call.
    pub const BARRIER_COPY: &str = "einkorn.marker.copy";
    /// Precedes each atomic write that a team's nested closure reaches, and takes the write's address.
    pub const NESTED_WRITE: &str = "einkorn.marker.nested_write";
}

/// Functions that are never defined. A kernel that still calls one after optimisation is refused.
pub mod refused {
    /// Called in place of the host's inline assembly.
    pub const ASSEMBLY: &str = "einkorn.refused.assembly";
    /// Called before each call whose panic would be caught.
    pub const CATCH: &str = "einkorn.refused.catch";
    /// Called before each write of a nested closure to a variable of its team's body.
    pub const SHARED_VARIABLE: &str = "einkorn.refused.shared_variable";
}

/// Functions of the library to which passes add calls. Every kernel's module starts with all of them.
pub mod hook {
    use einkorn_primitives::abi::fault;

    pub const OVERFLOW: &str = "einkorn.overflow";
    pub const DIVERGENCE: &str = "einkorn.divergence";
    pub const NESTED_UPDATE: &str = "einkorn.nested_update";
    pub const PIECE: &str = "einkorn.piece";
    pub const NUMBER: &str = "einkorn.number";
    pub const UNKNOWN: &str = "einkorn.unknown";

    /// Each hook's name in the module, and its path in the library.
    pub const ALL: [(&str, &str); 6] = [
        (OVERFLOW, fault::ON_STACK_OVERFLOW),
        (DIVERGENCE, fault::ON_DIVERGENCE),
        (NESTED_UPDATE, fault::ON_NESTED_UPDATE),
        (PIECE, fault::WRITE_PIECE),
        (NUMBER, fault::RECORD_NUMBER),
        (UNKNOWN, fault::RECORD_UNKNOWN),
    ];

    pub fn is_one(name: &str) -> bool {
        ALL.iter().any(|hook| hook.0 == name)
    }
}

/// Demangles a symbol.
pub fn path_of(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// The substring that every symbol under `path` has, in both of rustc's mangling schemes.
pub fn mangled(path: &str) -> String {
    path.split("::").map(|name| format!("{}{name}", name.len())).collect()
}

/// A Rust path as a name that any assembler takes.
pub fn identifier(path: &str) -> String {
    let words = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    name.truncate(100);
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("k{name}") }
}

/// The name that the function with this path has in a kernel's module. Further instances have a number behind the `fn`.
pub fn function_name(path: &str) -> String {
    // Long paths are truncated. The last segment is kept apart, since passes recognise some functions by it.
    let path = path.split_once("::<").filter(|_| path.ends_with('>')).map_or(path, |(plain, _)| plain);
    let (outer, last) = path.rsplit_once("::").unwrap_or(("", path));
    format!("fn_{}_{}", identifier(outer), identifier(last))
}

/// Whether a function of a kernel's module is an instance of the one with this path.
pub fn is_instance(function: Function<'_>, path: &str) -> bool {
    function.name().ends_with(&function_name(path)["fn".len()..])
}

/// Whether a function reports a fault or writes its message. A kernel has one small copy of each of these.
pub fn is_reporting(function: Function<'_>) -> bool {
    let name = function.name();
    name.contains(abi::CRATE) && fault::REPORTING.iter().any(|path| function_name(path) == name)
}

/// The kind of number that a function formats, if it is such a formatter.
pub fn number_kind(function: Function<'_>) -> Option<u64> {
    function.name().rsplit_once(NUMBER_FORMATTER)?.1.parse().ok()
}

pub fn kernel<'m>(module: &'m Module<'_>) -> Function<'m> {
    module.function(KERNEL).expect("the kernel is exported")
}

/// The calls of the function with this name.
pub fn calls<'m>(module: &'m Module<'_>, name: &str) -> Vec<Instruction<'m>> {
    module.function(name).map(Function::calls).unwrap_or_default()
}

/// The [`ATOMIC`] declarations of a module, each with its instruction.
pub fn atomics<'m>(module: &'m Module<'_>) -> Vec<(Function<'m>, AtomicInstruction)> {
    let decode = |name: String| AtomicInstruction::decode(name.strip_prefix(ATOMIC)?.parse().ok()?);
    module.functions().into_iter().filter_map(|function| Some((function, decode(function.name())?))).collect()
}

/// The calls of the host's prefetches.
pub fn prefetches<'m>(module: &'m Module<'_>) -> Vec<Instruction<'m>> {
    let functions = module.functions().into_iter();
    functions
        .filter(|function| function.name().starts_with("llvm.prefetch"))
        .flat_map(Function::calls)
        .collect()
}

/// Whether this is the inline assembly that [`cpu_marker!`](einkorn_primitives::cpu_marker) gives.
pub fn is_marker(instruction: Instruction<'_>, marker: &str) -> bool {
    let text = instruction.callee().and_then(|callee| callee.as_assembly());
    text.is_some_and(|text| text.starts_with(marker))
}
