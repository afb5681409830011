; The kernel uses an instruction of x86.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = call i64 @llvm.x86.rdtsc()
  ret void
}

; check: violation: HostIntrinsic("llvm.x86.rdtsc")
