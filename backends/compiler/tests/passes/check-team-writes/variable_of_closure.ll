; A write to the closure's own variable is allowed.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  %cell = alloca i32, !einkorn.private !0
  call void @einkorn.marker.nested_write(ptr %cell)
  ret void
}

; check: @einkorn_kernel
; not: call void
; check: ret void
