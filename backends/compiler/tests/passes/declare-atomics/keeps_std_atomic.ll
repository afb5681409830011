; `lower-std-atomics` deals with LLVM's own atomic instructions.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  atomicrmw add ptr %at, i32 1 monotonic
  ret void
}
