; In a kernel with a vote, the threads that will panic mark the status before the branch.

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok) {
  br i1 %ok, label %pass, label %fail
pass:
  %here = call i64 @einkorn.marker.active()
  ret i1 false
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
}

; check: call void @einkorn.lockstep.warn(i1 %ok, i1 false
; nextln: br i1 %ok
