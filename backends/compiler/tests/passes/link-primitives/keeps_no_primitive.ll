; A primitive that the kernel does not call is not linked.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  ret void
}
