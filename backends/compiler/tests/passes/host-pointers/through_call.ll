; The reference goes through a function and comes back.

define ptr @identity(ptr %x) {
  ret ptr %x
}

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  %same = call ptr @identity(ptr %pointer)
  %value = load i64, ptr %same
  ret i64 %value
}

; check: violation: CapturedReference
