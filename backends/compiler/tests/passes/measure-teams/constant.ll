; The longest of the nested ranges counts.

declare void @einkorn.marker.busy_threads(i32)

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.marker.busy_threads(i32 8)
  call void @einkorn.marker.busy_threads(i32 27)
  ret void
}

; not: call void
; check: fact: busy_threads 27
