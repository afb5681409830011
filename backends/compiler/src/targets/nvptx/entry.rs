//! The function that CUDA's driver launches.

use einkorn_primitives::kernel::{Parameter, Tuning};

use crate::interface::Kernel;
use crate::ir::symbols::{ENTRY, KERNEL};

/// Defines [`KERNEL`].
pub fn kernel(kernel: &Kernel) -> String {
    // As a grid constant, a parameter can be indexed or passed on without a copy in local memory.
    let by_value = |name, Parameter { size, align }| {
        format!(r#", ptr noalias readonly byval([{size} x i8]) align {align} "nvvm.grid_constant" %{name}"#)
    };
    let args = by_value("args", kernel.args);
    let (declared, captures) = match kernel.captures {
        Parameter { size: 0, align } => (String::new(), format!("inttoptr (i64 {align} to ptr)")),
        captures => (by_value("captures", captures), "%captures".to_owned()),
    };
    let bounds = match kernel.tuning {
        Tuning { block: 0, .. } => String::new(),
        Tuning { block, min_blocks: 0, .. } => format!(r#""nvvm.maxntid"="{block}""#),
        Tuning { block, min_blocks, .. } => {
            format!(r#""nvvm.maxntid"="{block}" "nvvm.minctasm"="{min_blocks}""#)
        }
    };
    format!(
        r#"declare void @{ENTRY}(ptr, ptr)
           define ptx_kernel void @{KERNEL}(ptr %status, i32 %sequence{args}{declared}) {bounds} {{
             call void @{ENTRY}(ptr %args, ptr {captures}) alwaysinline
             ret void
           }}"#
    )
}
