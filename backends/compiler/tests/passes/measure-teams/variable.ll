; A range of unknown length may use any number of threads.

declare void @einkorn.marker.busy_threads(i32)

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.marker.busy_threads(i32 8)
  call void @einkorn.marker.busy_threads(i32 %sequence)
  ret void
}

; not: call void
; not: busy_threads 8
