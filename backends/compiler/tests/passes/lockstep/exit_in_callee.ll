; A function that may leave is inlined, so that it can return from the kernel.

define void @leave() {
  call void @einkorn.marker.exit()
  unreachable
}

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok) {
  br i1 %ok, label %pass, label %fail
pass:
  ret i1 false
fail:
  call void @leave()
  unreachable
}

; check: @einkorn_kernel
; not: call void @leave
; check: ret i1 true
