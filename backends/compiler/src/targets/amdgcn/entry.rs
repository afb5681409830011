//! The function that HIP launches, and how the functions below it find its parameters and check their stack.

use einkorn_primitives::kernel::{MAX_BLOCK, Parameter, Tuning};
use einkorn_primitives::simt::SHARED_ALIGN;

use super::lockstep::LEAVE;
use crate::analysis::stack::Stack;
use crate::interface::{Job, Kernel};
use crate::ir::symbols::{ENTRY, KERNEL, hook};

/// The bytes of the status and the sequence number, which are the first parameters.
const LEADING_BYTES: usize = 12;

/// The hidden arguments that no kernel uses. With a buffer for host calls, the runtime would require PCIe atomics.
const UNUSED: [&str; 7] = [
    "hostcall-ptr",
    "heap-ptr",
    "multigrid-sync-arg",
    "default-queue",
    "completion-action",
    "queue-ptr",
    "dispatch-id",
];

/// The arguments, and the captures unless they are empty.
fn parameters(kernel: &Kernel) -> impl Iterator<Item = (&'static str, Parameter)> {
    [("args", kernel.args)]
        .into_iter()
        .chain((kernel.captures.size > 0).then_some(("captures", kernel.captures)))
}

fn bounds(Tuning { block, .. }: Tuning) -> String {
    let [least, most] = if block == 0 { [64, MAX_BLOCK] } else { [block; 2] };
    format!(r#""amdgpu-flat-work-group-size"="{least},{most}""#)
}

/// Defines [`KERNEL`]. It returns whether the thread has [exited early](super::lockstep).
pub fn kernel(kernel: &Kernel) -> String {
    let declare = |(name, Parameter { size, align })| {
        format!(", ptr noalias readonly align {align} dereferenceable({}) %{name}", usize::max(size, 1))
    };
    let captures = match kernel.captures {
        Parameter { size: 0, align } => format!("inttoptr (i64 {align} to ptr)"),
        _ => "%captures".to_owned(),
    };
    format!(
        "declare void @{ENTRY}(ptr, ptr)
         define i1 @{KERNEL}(ptr %status, i32 %sequence{}) {} {{
           call void @{ENTRY}(ptr %args, ptr {captures}) alwaysinline
           ret i1 false
         }}\n",
        parameters(kernel).map(declare).collect::<String>(),
        bounds(kernel.tuning),
    )
}

/// The offset beyond which a frame has overflowed the stack. A thread's stack grows upwards from zero.
fn ceiling(stack: &Stack) -> Option<u64> {
    stack.limit().map(|limit| stack.kernel_frame() + limit)
}

/// What the runtime must reserve: the last frame that passes the check, the one that fails, and that of the report.
pub fn stack_bytes(stack: &Stack) -> u64 {
    ceiling(stack).map_or(0, |ceiling| (ceiling + 3 * stack.largest_frame()).next_multiple_of(16))
}

/// Defines the job's symbol, the markers of the parameters, and the check of the stack.
pub fn frame(Job { kernel, symbol, .. }: Job<'_>, stack: &Stack, wave: u32) -> String {
    let (mut declared, mut casts, mut passed) = (String::new(), String::new(), String::new());
    let mut end = LEADING_BYTES;
    for (name, Parameter { size, align }) in parameters(kernel) {
        declared += &format!(", ptr addrspace(4) byref([{size} x i8]) align {align} %own_{name}");
        casts += &format!("%{name} = addrspacecast ptr addrspace(4) %own_{name} to ptr\n");
        passed += &format!(", ptr %{name}");
        end = end.next_multiple_of(align) + size;
    }
    let mut attributes = bounds(kernel.tuning)
        + &format!(r#" "uniform-work-group-size"="true" "amdgpu-lds-size"="{SHARED_ALIGN}""#);
    attributes.extend(UNUSED.map(|name| format!(r#" "amdgpu-no-{name}""#)));
    // A compute unit has four SIMD units, each for at least eight waves.
    if let waves @ 1.. = kernel.tuning.min_blocks.saturating_mul(kernel.tuning.block) / (4 * wave) {
        attributes += &format!(r#" "amdgpu-waves-per-eu"="{}""#, waves.min(8));
    }
    let entry = format!(
        "declare i1 @{KERNEL}(ptr, i32{types})
         define protected amdgpu_kernel void @{symbol}(ptr addrspace(1) %own_status, i32 %sequence{declared})
             nounwind convergent {attributes} {{
           %status = addrspacecast ptr addrspace(1) %own_status to ptr
           {casts}
           %has_left = call i1 @{KERNEL}(ptr %status, i32 %sequence{passed})
           call void @{LEAVE}(i1 %has_left, ptr %status)
           ret void
         }}\n",
        types = ", ptr".repeat(parameters(kernel).count()),
    );
    let shared = include_str!("frame.ll")
        .replace("{PARAMETER_BYTES}", &end.next_multiple_of(8).to_string())
        .replace("{CEILING}", &ceiling(stack).unwrap_or(0).to_string())
        .replace("{OVERFLOW_HOOK}", hook::OVERFLOW);
    entry + &shared
}
