; The kernel reads a thread-local.

@COUNT = external thread_local global i64

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load i64, ptr @COUNT
  ret void
}

; check: violation: ThreadLocal("COUNT")
