; A pointer that is loaded from a read-only view may itself point anywhere.

define double @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %x = call ptr @einkorn.marker.read_only(ptr %p)
  %inner = load ptr, ptr %x
  %value = load double, ptr %inner
  ret double %value
}

; check: %inner = load
; sameln: !invariant.load
; check: %value = load
; not: !invariant.load
; check: ret double
