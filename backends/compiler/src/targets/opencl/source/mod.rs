//! Translates a kernel's module into OpenCL C.
//!
//! Each value becomes variables, each block a label, and each branch a `goto`. The rest is what OpenCL C lacks:
//!
//! | It lacks | So |
//! |---|---|
//! | Generic pointers, on some devices | [`spaces`] finds the memory of each pointer, or else that is a number with a tag |
//! | Integers of any width | [`integers`] masks the narrow ones, and keeps the wide ones in structs |
//! | Constants that have addresses in them | [`constants`] lays them out in global memory |
//! | A way to end one thread while others go on to a barrier | [`meeting`] takes that thread to the barrier too |
//! | Function pointers | [`calls`] compares a number with that of each possible callee |
//! | Recursion | [`recursion`] keeps a stack of its own |

mod atomics;
mod calls;
mod constants;
mod floats;
mod flow;
mod gates;
mod instructions;
mod integers;
mod intrinsics;
mod meeting;
mod memory;
mod recursion;
mod spaces;
mod values;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use einkorn_primitives::opencl::{self, Header, need};
use einkorn_primitives::simt::THREAD_SLOT_BYTES;

use crate::analysis::callers;
use crate::interface::PassContext;
use crate::ir::symbols::{self, hook};
use crate::llvm::{Block, Function, Instruction, Module, Value};
use constants::Constants;
use meeting::Meeting;
use recursion::Cycle;
use spaces::Space;
use values::{Leaf, Scalar};

/// Appends a line to a [`Writer`]'s function.
macro_rules! emit {
    ($writer:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        $writer.body.extend([&*line, "\n"]);
    }};
}
use emit;

const EXIT: &str = "llvm.nvvm.exit";

/// What is known of the whole module.
struct Program<'m> {
    /// The number in the name of each function, parameter and instruction.
    numbers: HashMap<Value<'m>, usize>,
    labels: HashMap<Block<'m>, usize>,
    spaces: HashMap<Value<'m>, Space>,
    constants: Constants<'m>,
    /// The functions in which a thread can end.
    exiting: HashSet<Function<'m>>,
    takes_locks: bool,
}

/// Writes one function of OpenCL C.
struct Writer<'a, 'm> {
    program: &'a Program<'m>,
    body: String,
    temporaries: usize,
    /// The statement that ends a thread in the block that is being written.
    exit: String,
    /// Unless this is the kernel, there are none.
    meeting: Meeting<'m>,
    /// The functions that call each other, if this is the function for all of them.
    cycle: Option<Cycle<'m>>,
}

impl<'a, 'm> Writer<'a, 'm> {
    fn new(program: &'a Program<'m>) -> Self {
        let (body, exit) = (String::new(), "return 1;".to_owned());
        Self { program, body, temporaries: 0, exit, meeting: Meeting::default(), cycle: None }
    }

    /// Returns a name that no variable has yet.
    fn fresh(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Evaluates an expression once, and returns the name of its value.
    fn bind(&mut self, ty: Scalar, expression: impl AsRef<str>) -> String {
        let name = self.fresh();
        emit!(self, "{} {name} = {};", ty.name(), expression.as_ref());
        name
    }
}

impl<'m> Program<'m> {
    fn new(module: &'m Module<'_>, context: &PassContext<'_>) -> Result<Self> {
        let functions = module.definitions();
        let values = functions.iter().flat_map(|&function| {
            [**function]
                .into_iter()
                .chain(function.parameters())
                .chain(function.instructions().into_iter().map(|each| *each))
        });
        let numbers = values.zip(1..).collect();
        let recursive = HashSet::<_>::from_iter(recursion::cycles(module).into_iter().flatten());
        let may_exit = |each: Instruction<'m>| recursive.contains(&each.function()) || each.calls(EXIT);
        Ok(Self {
            labels: functions.iter().flat_map(|function| function.blocks()).zip(0..).collect(),
            spaces: spaces::infer(module),
            constants: Constants::new(module, context.job.locations, &numbers)?,
            exiting: callers(module, may_exit),
            takes_locks: module
                .instructions()
                .into_iter()
                .any(|each| symbols::is_marker(each, super::CONTENDS)),
            numbers,
        })
    }

    /// Whether a thread can end in this instruction.
    fn may_exit(&self, instruction: Instruction<'m>) -> bool {
        let callees = calls::callees(instruction);
        callees.iter().any(|callee| self.exiting.contains(callee) || callee.name() == EXIT)
    }

    /// The function that the driver launches.
    fn kernel(&self, kernel: Function<'m>, context: &PassContext<'_>) -> Result<String> {
        let (layout, offsets) = opencl::parameters(context.job.kernel.args, context.job.kernel.captures);
        let mut writer = Writer { meeting: Meeting::new(self, kernel), ..Writer::new(self) };
        let size = match context.job.kernel.tuning.block {
            0 => String::new(),
            threads => format!("__attribute__((reqd_work_group_size({threads}, 1, 1)))"),
        };
        emit!(
            writer,
            "typedef struct {{ ulong w[{}]; }} __attribute__((aligned({}))) Parameters;",
            layout.size() / 8,
            layout.align()
        );
        emit!(writer, "__kernel SCALAR {size} void KERNEL(Parameters parameters, __local long16* memory) {{");
        emit!(writer, "const ulong status = parameters.w[0], constants = parameters.w[1];");
        emit!(writer, "const uint sequence = parameters.w[2];");
        emit!(
            writer,
            "__local uchar* const shared = (__local uchar*)memory + {THREAD_SLOT_BYTES} * get_local_size(0);"
        );
        writer.declare(kernel)?;
        if !writer.meeting.barriers.is_empty() {
            let arrays = kernel.instructions().into_iter().filter(|each| each.allocated_bytes().is_some());
            let uses = arrays.map(|array| Ok(format!("USE({})", writer.leaf(*array)?.text)));
            emit!(writer, "CHOOSE_CONTINUATIONS({});", uses.collect::<Result<String>>()?);
        }
        let addresses = offsets.map(|offset| format!("((__private uchar*)&parameters + {offset})"));
        let given =
            ["(__global uchar*)status".to_owned(), "sequence".to_owned()].into_iter().chain(addresses);
        for (parameter, text) in kernel.parameters().into_iter().zip(given) {
            let Leaf { text: name, .. } = writer.leaf(parameter)?;
            emit!(writer, "{name} = {text};");
        }
        writer.blocks(kernel)?;
        Ok(writer.body + "}\n")
    }
}

/// The source of a module that `inline-barriers` has left.
pub fn write(module: &Module<'_>, context: &PassContext<'_>) -> Result<String> {
    let (program, kernel, cycles) =
        (Program::new(module, context)?, symbols::kernel(module), recursion::cycles(module));
    let is_needed = |function: &Function<'_>| {
        *function != kernel && (function.name() != hook::OVERFLOW || !cycles.is_empty())
    };
    let functions = Vec::from_iter(module.definitions().into_iter().filter(is_needed));
    let mut code = String::new();
    for &function in &functions {
        code += &(Writer::new(&program).signature(function)? + ";\n");
    }
    for &function in
        functions.iter().filter(|function| !cycles.iter().flatten().any(|other| other == *function))
    {
        code += &Writer::new(&program).function(function)?;
    }
    for members in cycles {
        code += &recursion::write(&program, members, context.recursion_bytes)?;
    }
    code += &program.kernel(kernel, context)?;

    let signs = [
        (need::DOUBLE, "double"),
        (need::LONG_ATOMICS, "(ulong, __"),
        (need::LONG_ATOMICS, "(long, __"),
        (need::FENCES, "FENCE("),
        (need::SUBNORMALS, "float"),
        (need::DIVISION, "_EXACTLY("),
    ];
    let needs = signs.iter().filter(|sign| code.contains(sign.1)).fold(0, |all, sign| all | sign.0);
    let (constants, pointers) = (program.constants.bytes, program.constants.pointers);
    let local_bytes = kernel.instructions().into_iter().filter_map(Instruction::allocated_bytes).sum();
    let (can_fault, takes_locks) = (program.exiting.contains(&kernel), program.takes_locks);
    let header = Header { needs, can_fault, takes_locks, local_bytes, constants, pointers };
    let (prelude, wide) = (include_str!("prelude.cl"), integers::definitions(&code));
    Ok(format!("{header}{prelude}{wide}{}", code.replace("KERNEL", context.job.symbol)))
}
