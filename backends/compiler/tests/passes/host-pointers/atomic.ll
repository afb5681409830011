; The kernel updates an atomic through a captured reference.

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %value = atomicrmw add ptr %pointer, i64 1 monotonic
  ret i64 %value
}

; check: violation: CapturedReference
