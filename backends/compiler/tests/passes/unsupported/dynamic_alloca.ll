; The size of a local variable is not a constant.

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca i8, i32 %sequence
  ret void
}

; check: violation: Unsupported("a local of unknown size")
