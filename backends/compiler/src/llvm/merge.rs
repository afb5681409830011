//! Merges several calls of a function into one.

use super::api::{call, sys};
use super::instruction::Builder;
use super::{Block, Instruction, Type, Value};

/// Routes all `calls` of one function through a single new call, followed by a switch back to each call's own block.
///
/// Values no longer dominate their uses then, until the pass `reg2mem` has run.
pub fn merge_calls<'m>(calls: &[Instruction<'m>]) {
    let callee = calls[0].called_function().expect("it is a direct call");
    assert!(calls.iter().all(|each| each.is_plain_call() && each.called_function() == Some(callee)));
    let (module, builder) = (callee.module, Builder::new(callee.module));
    let fronts: Vec<Block<'m>> = calls.iter().map(|each| each.block().split_before(*each)).collect();

    // SAFETY: the new block ends with its terminator, and each array is as long as `calls`. A mismatch of types is left
    // to the verifier.
    let (merged, result) = unsafe {
        let raw =
            call!(LLVMInsertBasicBlockInContext(module.context.raw, calls[0].block().raw, c"".as_ptr()));
        call!(LLVMPositionBuilderAtEnd(builder.raw, raw));
        call!(LLVMSetCurrentDebugLocation2(builder.raw, call!(LLVMInstructionGetDebugLoc(calls[0].raw))));
        let phi = |value_of: &dyn Fn(usize) -> Value<'m>| {
            let phi = call!(LLVMBuildPhi(builder.raw, value_of(0).ty().raw, c"".as_ptr()));
            let mut values: Vec<_> = (0..calls.len()).map(|k| value_of(k).raw).collect();
            let mut blocks: Vec<sys::LLVMBasicBlockRef> = fronts.iter().map(|front| front.raw).collect();
            call!(LLVMAddIncoming(phi, values.as_mut_ptr(), blocks.as_mut_ptr(), calls.len() as u32));
            callee.beside(phi)
        };
        let number = |k: usize| Type::word(module).constant(k as u64);
        let origin = phi(&number);
        let arguments: Vec<_> =
            (0..calls[0].arguments().len()).map(|place| phi(&|k| calls[k].operand(place))).collect();
        let result = builder.call(callee.value_type(), **callee, &arguments);
        let switch =
            call!(LLVMBuildSwitch(builder.raw, origin.raw, calls[0].block().raw, calls.len() as u32));
        for (k, each) in calls.iter().enumerate().skip(1) {
            call!(LLVMAddCase(switch, number(k).raw, each.block().raw));
        }
        (Block { raw, module }, result)
    };
    for (front, each) in fronts.into_iter().zip(calls) {
        front.redirect(each.block(), merged);
        each.replace(result);
    }
}
