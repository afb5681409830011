; A reference that is stored beside a `fmt` method, as in `format_args!`, reaches that method.

define i64 @read_fmt(ptr %x) {
  %value = load i64, ptr %x
  ret i64 %value
}

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %argument = alloca [2 x ptr]
  store ptr %pointer, ptr %argument
  %method = getelementptr i8, ptr %argument, i64 8
  store ptr @read_fmt, ptr %method
  ret i64 0
}

; check: violation: CapturedReference
