; The fences suit both the ordering on success and that on failure.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %at) {
  %old = cmpxchg ptr %at, i32 0, i32 1 release acquire
  ret void
}

; check: fence acq_rel
; nextln: cmpxchg
; nextln: fence acq_rel
