; The load is not atomic.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = load i32, ptr %at
  ret void
}
