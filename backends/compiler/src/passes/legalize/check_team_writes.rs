//! `check-team-writes` judges each write that [`mark_team_writes`](super::mark_team_writes) has marked, by its address:
//!
//! | The address is in | The write |
//! |---|---|
//! | a view, scratch, or a variable of the closure itself | stays |
//! | any other variable | is refused |
//! | unknown memory | panics at run time if the address is on the thread's stack |
//!
//! Requires: the nested closures have been inlined.

use anyhow::Result;

use super::mark_team_writes::PRIVATE;
use crate::analysis::provenance::{is_variable, sources};
use crate::interface::PassContext;
use crate::ir::symbols::{self, hook, marker, refused};
use crate::llvm::{Module, Type, Value};

pub fn run(module: &mut Module<'_>, context: &mut PassContext<'_>) -> Result<()> {
    for suspect in symbols::calls(module, marker::NESTED_WRITE) {
        let (address, void) = (suspect.operand(0), Type::void(module));
        let sources = sources(address);
        if sources.iter().any(|source| is_variable(source) && !is_harmless(source)) {
            suspect.call_before(refused::SHARED_VARIABLE, void, &[]);
        } else if !sources.iter().all(is_harmless) {
            let is_local = suspect.call_before(
                context.target.is_local_intrinsic(),
                Type::integer(module, 1),
                &[address],
            );
            let check = suspect.call_before(hook::NESTED_UPDATE, void, &[is_local]);
            check.as_instruction().inspect(|check| check.force_inlining());
            context.facts.may_diverge = true;
        }
        suspect.remove();
    }
    module.release(hook::NESTED_UPDATE);
    Ok(())
}

fn is_harmless(source: &Value<'_>) -> bool {
    let Some(source) = source.as_instruction() else { return source.is_constant() };
    source.has_metadata(PRIVATE) || source.calls(marker::GLOBAL)
}
