; A thread that loads 16 bytes at a time takes one iteration.
; with: assume-aligned

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.read_only(ptr %start)
  %at = getelementptr [4 x float], ptr %view, i32 %sequence
  %value = load float, ptr %at
  ret void
}

; check: fact: is_long
