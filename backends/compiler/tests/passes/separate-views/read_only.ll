; A load of read-only memory cannot see a store to any view.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args) {
  %start = load ptr, ptr %args
  %view = call ptr @einkorn.marker.read_only(ptr %start)
  %value = load double, ptr %view
  ret void
}

; check: load double, ptr %view, align 8, !tbaa
; check: "read-only"
