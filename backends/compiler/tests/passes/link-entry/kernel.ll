; The kernel is inlined into the function that HIP launches. Its atomic becomes LLVM's own, and its prefetch is dropped.
; with: lockstep

define void @einkorn.overflow() {
  ret void
}

define void @einkorn.divergence() {
  ret void
}

declare i32 @einkorn.instruction.1103806857220(ptr, i32, i32)

define i1 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  call void @llvm.prefetch.p0(ptr %args, i32 0, i32 3, i32 1)
  %old = call i32 @einkorn.instruction.1103806857220(ptr %args, i32 1, i32 0)
  ret i1 false
}

; not: @einkorn_kernel
; check: norecurse
; nextln: define protected amdgpu_kernel void @test_0
; not: call void @llvm.prefetch
; check: atomicrmw add
; sameln: syncscope("workgroup") monotonic
; check: "amdgpu-flat-work-group-size"="256,256"
