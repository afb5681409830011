; The answer is no, and the runtime is told that the kernel is long.

define i1 @einkorn_kernel(ptr %status, i32 %sequence) {
  %is_small = call i1 @einkorn.marker.is_small(i32 100)
  ret i1 %is_small
}

; check: ret i1 false
; check: fact: is_long
