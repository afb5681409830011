; The kernel calls a captured function pointer.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %value = call i64 %pointer()
  ret i64 %value
}

; check: violation: CapturedFunction
