; The size of the local variable is a constant.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca i8, i32 8
  ret void
}
