; The pointer may be into any memory.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %x = load i64, ptr %p
  ret void
}
