; A thread leaves by returning true from the kernel.

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok) {
  br i1 %ok, label %pass, label %fail
pass:
  ret i1 false
fail:
  call void @einkorn.marker.exit()
  unreachable
}

; check: fail:
; nextln: ret i1 true
