//! Functions and their calls.
//!
//! A function writes its result to the caller's memory, and returns whether the thread has ended in it.

use anyhow::Result;

use super::memory::{Place, slots};
use super::values::{Leaf, Scalar};
use super::{Writer, emit};
use crate::llvm::{Function, Instruction};

/// The functions that an instruction may call.
pub fn callees(call: Instruction<'_>) -> Vec<Function<'_>> {
    let Some(ty) = call.indirect_type() else { return Vec::from_iter(call.called_function()) };
    call.module()
        .definitions()
        .into_iter()
        .filter(|each| each.value_type() == ty && each.is_address_taken())
        .collect()
}

impl<'m> Writer<'_, 'm> {
    /// The parameters of a function as C has them.
    pub(super) fn given(&mut self, function: Function<'m>) -> Result<Vec<Leaf>> {
        let all = function
            .parameters()
            .into_iter()
            .map(|parameter| self.leaves(parameter))
            .collect::<Result<Vec<_>>>()?;
        Ok(all.concat().into_iter().map(|Leaf { ty, text }| Leaf { ty, text: text + "_given" }).collect())
    }

    pub(super) fn signature(&mut self, function: Function<'m>) -> Result<String> {
        let given: String =
            self.given(function)?.iter().map(|leaf| format!(", {} {}", leaf.ty.name(), leaf.text)).collect();
        // The shared passes have inlined all that is worth it.
        let number = self.program.numbers[&**function];
        Ok(format!(
            "static __attribute__((noinline)) uint f{number}(LAUNCH_PARAMETERS, __private uchar* result{given})"
        ))
    }

    /// A function that is in no cycle.
    pub(super) fn function(mut self, function: Function<'m>) -> Result<String> {
        self.body = self.signature(function)? + " {\n";
        self.declare(function)?;
        for Leaf { text, .. } in self.given(function)? {
            emit!(self, "{} = {text};", text.trim_end_matches("_given"));
        }
        self.blocks(function)?;
        Ok(self.body + "}\n")
    }

    /// Returns the leaves of the result, unless it has assigned them.
    pub(super) fn call(&mut self, call: Instruction<'m>) -> Result<Vec<Leaf>> {
        let callee = call.callee().expect("it is a call");
        if callee.as_assembly().is_some() {
            // All that is left of assembly is empty. If it has a result, that is its argument, which no optimiser may know.
            let Some(&ty) = self.types(*call)?.first() else { return Ok(Vec::new()) };
            let (text, argument) = (self.fresh(), self.leaf(call.operand(0))?.text);
            emit!(self, "volatile {} {text} = {argument};", ty.name());
            return Ok(vec![Leaf { ty, text }]);
        }
        match callee.as_function() {
            Some(function) if !function.is_defined() => return self.intrinsic(call, &function.name()),
            Some(function) => self.call_of(call, function)?,
            None => {
                let address = self.leaf(callee)?.bits();
                for function in callees(call) {
                    emit!(self, "if ({address} == {}) {{", self.program.constants.address(*function)?);
                    self.call_of(call, function)?;
                    self.body += "} else ";
                }
                emit!(self, "{{}}");
            }
        }
        Ok(Vec::new())
    }

    fn call_of(&mut self, call: Instruction<'m>, function: Function<'m>) -> Result<()> {
        let arguments =
            call.arguments().into_iter().map(|each| self.leaves(each)).collect::<Result<Vec<_>>>()?.concat();
        let given = self.given(function)?;
        let arguments = Vec::from_iter(
            arguments.iter().zip(given).map(|(leaf, Leaf { ty, .. })| Leaf { ty, text: leaf.cast(ty) }),
        );
        if self.cycle.as_ref().is_some_and(|cycle| cycle.has(function)) {
            return self.call_in_cycle(call, function, &arguments);
        }
        let types: Vec<Scalar> = self.types(*call)?;
        let result = match slots(types.clone()).1 {
            0 => "0".to_owned(),
            bytes => {
                let name = self.fresh();
                emit!(self, "ulong {name}[{}];", bytes / 8);
                format!("(__private uchar*){name}")
            }
        };
        let arguments: String = arguments.iter().map(|leaf| format!(", {}", leaf.text)).collect();
        let text = format!("f{}(LAUNCH, {result}{arguments})", self.program.numbers[&**function]);
        match self.program.exiting.contains(&function) {
            true => emit!(self, "if ({text}) {}", self.exit),
            false => emit!(self, "{text};"),
        }
        let leaves = self.restore(&Place::private(&result), types);
        self.assign(*call, &leaves, "")
    }
}
