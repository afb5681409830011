; LLVM's own atomic instructions are left to its code generator.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  atomicrmw add ptr %at, i32 1 monotonic
  ret void
}
