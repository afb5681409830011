; The arguments and captures are one byte over the limit.
; with: large_captures

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  ret void
}

; check: violation: LargeCaptures
