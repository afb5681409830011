//! Finds the memory that each pointer addresses.

use std::collections::HashMap;

use crate::ir::symbols::{self, SHARED, marker};
use crate::llvm::{Instruction, Module, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// Also that of null and of other plain numbers, since it has no tag.
    Global,
    /// A block's shared memory.
    Local,
    /// A thread's variables.
    Private,
    /// The pointer is a number with a tag. That is also how memory holds any pointer.
    Any,
}

impl Space {
    pub fn qualifier(self) -> Option<&'static str> {
        match self {
            Self::Global => Some("__global"),
            Self::Local => Some("__local"),
            Self::Private => Some("__private"),
            Self::Any => None,
        }
    }

    fn tag(self) -> &'static str {
        match self {
            Self::Local => "TAG_LOCAL",
            Self::Private => "TAG_PRIVATE",
            _ => "0",
        }
    }

    /// A pointer of the space `from` as one of this space.
    pub fn cast(self, from: Self, pointer: &str) -> String {
        match (from, self.qualifier()) {
            _ if from == self => pointer.to_owned(),
            (Self::Any, Some(qualifier)) => format!("(({qualifier} uchar*)({pointer} - {}))", self.tag()),
            _ => self.cast(Self::Any, &format!("((ulong){pointer} + {})", from.tag())),
        }
    }
}

/// The spaces of the instructions and parameters that have one.
pub fn infer<'m>(module: &'m Module<'_>) -> HashMap<Value<'m>, Space> {
    let parameters =
        symbols::kernel(module).parameters().into_iter().zip(0..).filter(|(each, _)| each.ty().is_pointer());
    let mut known = HashMap::from_iter(
        parameters.map(|(each, position)| (each, if position == 0 { Space::Global } else { Space::Private })),
    );
    let mut pending = Vec::from_iter(module.instructions().into_iter().rev());
    while let Some(each) = pending.pop() {
        if each.ty().is_pointer()
            && let Some(space) = of_result(each, &known)
            && known.insert(*each, space) != Some(space)
        {
            pending.extend(each.users().into_iter().filter_map(Value::as_instruction));
        }
    }
    known
}

/// `None` while nothing is known of the operands.
fn of_result<'m>(instruction: Instruction<'m>, known: &HashMap<Value<'m>, Space>) -> Option<Space> {
    let of = |operand: Value<'m>| match known.get(&operand) {
        None if operand.is_constant() => (!operand.is_undefined()).then(|| of_constant(operand)),
        None => operand.as_instruction().is_none().then_some(Space::Any),
        Some(&space) => Some(space),
    };
    let callee = instruction.called_function().map(|callee| callee.name()).unwrap_or_default();
    match instruction.mnemonic() {
        Some("alloca") => Some(Space::Private),
        Some("getelementptr" | "bitcast" | "addrspacecast" | "freeze" | "phi" | "select") => {
            let pointers = instruction.operands().filter(|operand| operand.ty().is_pointer());
            pointers.filter_map(of).reduce(|a, b| if a == b { a } else { Space::Any })
        }
        _ if [marker::GLOBAL, marker::READ_ONLY, marker::STATUS].contains(&&*callee) => Some(Space::Global),
        _ => Some(Space::Any),
    }
}

pub fn of_constant(pointer: Value<'_>) -> Space {
    match pointer.mnemonic() {
        Some("getelementptr" | "bitcast" | "addrspacecast") => of_constant(pointer.operand(0)),
        Some(_) if pointer.operand(0).mnemonic().is_some() => Space::Any,
        _ if pointer.as_variable().is_some_and(|variable| variable.name() == SHARED) => Space::Local,
        _ => Space::Global,
    }
}
