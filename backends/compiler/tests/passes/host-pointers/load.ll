; The kernel reads through a captured reference.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %value = load i64, ptr %pointer
  ret i64 %value
}

; check: violation: CapturedReference
