//! `lower-atomics` replaces each of einkorn's atomic instructions, and each prefetch, by inline PTX.
//!
//! LLVM's own PTX would lose orderings and scopes, and never uses `red`.
//!
//! Requires: the markers of global memory are still there, so that an instruction can name its address space.

use anyhow::Result;
use einkorn_primitives::instruction::{Instruction, Number, Opcode, Order, Scope};

use crate::analysis::provenance::{derived_from, shared_constants};
use crate::interface::PassContext;
use crate::ir::symbols::{self, marker};
use crate::llvm::{Module, Type};
use crate::passes::legalize::cast_to_global::GLOBAL_SPACE;

const SHARED_SPACE: u32 = 3;

pub fn run(module: &mut Module<'_>, _: &mut PassContext<'_>) -> Result<()> {
    let marked =
        [marker::GLOBAL, marker::STATUS].into_iter().flat_map(|marker| symbols::calls(module, marker));
    let global = derived_from(marked.map(|call| *call).collect());
    let shared = derived_from(shared_constants(module));
    for (function, instruction) in symbols::atomics(module) {
        for call in function.calls() {
            let mut operands = call.arguments();
            let spaces = [(&global, GLOBAL_SPACE), (&shared, SHARED_SPACE)];
            let space = spaces.iter().find(|(within, _)| within.contains(&operands[0])).map(|each| each.1);
            operands[0] = space.map_or(operands[0], |space| call.cast_before(operands[0], space));
            let [template, constraints] = assembly(instruction, space);
            call.replace(call.assembly_before([&template, &constraints], call.ty(), &operands));
        }
    }
    for call in symbols::prefetches(module) {
        call.assembly_before(["prefetch.L2 [$0];", "l"], Type::void(module), &[call.operand(0)]);
        call.remove();
    }
    module.sweep();
    Ok(())
}

/// The template and the constraints of inline assembly whose result is the old value, and whose operands
/// are the address, in `space` if that is known, `a` and `b`.
fn assembly(instruction: Instruction, space: Option<u32>) -> [String; 2] {
    let Instruction { opcode, number, bytes, order, scope, returns, .. } = instruction;
    let scope = match scope {
        Scope::Subgroup | Scope::Team => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    };
    let space = match space {
        Some(GLOBAL_SPACE) => ".global",
        Some(SHARED_SPACE) => ".shared",
        _ => "",
    };
    // NVIDIA's mapping of C++: behind `fence.sc`, an operation needs only its acquiring half.
    let fence = if order == Order::SeqCst { format!("fence.sc.{scope};\n\t") } else { String::new() };
    let semantics = match order {
        Order::Relaxed => "relaxed",
        Order::SeqCst if opcode == Opcode::Store => "relaxed",
        Order::Acquire | Order::SeqCst => "acquire",
        Order::Release => "release",
        Order::AcqRel => "acq_rel",
    };
    let (how, bits) = (format!("{semantics}.{scope}{space}"), 8 * u32::from(bytes));
    let update = |name: &str, ty: &str| match (returns, order) {
        // `red` cannot acquire.
        (false, Order::Relaxed | Order::Release) => format!("red.{how}.{name}.{ty}{bits} [$1], $2;"),
        _ => format!("atom.{how}.{name}.{ty}{bits} $0, [$1], $2;"),
    };
    let integer = if number == Number::Signed { "s" } else { "u" };
    let operation = match opcode {
        Opcode::Fence if order == Order::SeqCst => String::new(),
        Opcode::Fence => format!("fence.acq_rel.{scope};"),
        Opcode::Load => format!("ld.{how}.b{bits} $0, [$1];"),
        Opcode::Store => format!("st.{how}.b{bits} [$1], $2;"),
        Opcode::Swap => format!("atom.{how}.exch.b{bits} $0, [$1], $2;"),
        Opcode::CompareSwap => format!("atom.{how}.cas.b{bits} $0, [$1], $2, $3;"),
        Opcode::Add => match (number, bytes) {
            (Number::BrainFloat, _) => update("add.noftz", "bf"),
            (Number::Float, 2) => update("add.noftz", "f"),
            (Number::Float, _) => update("add", "f"),
            _ => update("add", "u"),
        },
        Opcode::Min => update("min", integer),
        Opcode::Max => update("max", integer),
        Opcode::And => update("and", "b"),
        Opcode::Or => update("or", "b"),
        Opcode::Xor => update("xor", "b"),
        Opcode::IncWrap => update("inc", "u"),
        Opcode::DecWrap => update("dec", "u"),
    };
    let register = match bytes {
        2 => 'h',
        4 => 'r',
        8 => 'l',
        _ => 'q',
    };
    [(fence + &operation).trim_end().to_owned(), format!("={register},l,{register},{register},~{{memory}}")]
}

/// Instructions on 16 bytes need PTX 8.4. Other kernels keep their version, and so run on older drivers.
pub fn raise_version(assembly: String) -> String {
    match assembly.contains(".b128") {
        true => assembly.replacen("\n.version 7.8\n", "\n.version 8.4\n", 1),
        false => assembly,
    }
}
