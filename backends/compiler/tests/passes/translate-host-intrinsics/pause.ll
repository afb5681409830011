; The hint in a spin loop does nothing.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @llvm.x86.sse2.pause()
  ret void
}

; check: call void @einkorn.host.llvm.x86.sse2.pause()
