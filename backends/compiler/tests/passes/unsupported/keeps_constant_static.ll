; A constant static is part of the module.

@COUNT = constant i64 1

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %x = load i64, ptr @COUNT
  ret void
}
