//! Puts locals and constants into the address spaces that the code generator needs them in.

use std::fmt::Write;

use crate::interface::PanicLocation;
use crate::ir::symbols::LOCATION;
use crate::llvm::{Module, Opcode};

const CONSTANT_SPACE: u32 = 4;

/// Defines the panic locations of a module.
pub fn locations(locations: &[PanicLocation]) -> String {
    let bytes = |bytes: &[u8]| {
        let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02x}")).collect();
        format!("[{} x i8] c\"{escaped}\"", bytes.len())
    };
    let mut text = String::new();
    for (number, PanicLocation { file, rest }) in locations.iter().enumerate() {
        let name = locations.iter().position(|other| other.file == *file).unwrap_or(number);
        if name == number {
            _ = writeln!(text, "@einkorn_file_{name} = private unnamed_addr constant {}", bytes(file));
        }
        let value = format!("<{{ ptr, [16 x i8] }}> <{{ ptr @einkorn_file_{name}, {} }}>", bytes(rest));
        _ = writeln!(text, "@{LOCATION}{number} = unnamed_addr constant {value}, align 8");
    }
    text
}

pub fn settle(module: &mut Module<'_>) {
    for variable in module.variables().into_iter().filter(|variable| variable.is_defined()) {
        variable.move_to(CONSTANT_SPACE);
    }
    for function in module.definitions() {
        for instruction in function.instructions() {
            if instruction.opcode() == Opcode::Alloca {
                instruction.move_to_stack_space();
            } else if instruction.callee().is_some_and(|callee| callee.as_assembly().is_some()) {
                // The only assembly left is that of `black_box`, whose constraints are for PTX.
                let arguments = instruction.arguments();
                instruction.opaque_before(&("v,".repeat(arguments.len()) + "~{memory}"), &arguments);
                instruction.remove();
            } else {
                instruction.drop_by_value();
            }
        }
        function.copy_by_value();
    }
    module.sweep();
}
