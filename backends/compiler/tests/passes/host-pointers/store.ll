; The kernel writes through a captured reference.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  store i64 1, ptr %pointer
  ret i64 0
}

; check: violation: CapturedReference
