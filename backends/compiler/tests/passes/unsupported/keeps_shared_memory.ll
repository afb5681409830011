; The launch provides shared memory.

@einkorn_shared = external global i64

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load i64, ptr @einkorn_shared
  ret void
}
