; A write to a view is allowed.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %cell = call ptr @einkorn.marker.global(ptr %p)
  call void @einkorn.marker.nested_write(ptr %cell)
  ret void
}

; check: @einkorn_kernel
; not: call void
; check: ret void
