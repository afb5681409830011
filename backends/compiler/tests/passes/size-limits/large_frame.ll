; The local variables are one byte over NVIDIA's limit.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca [512001 x i8]
  ret void
}

; check: violation: LargeFrame { bytes: 512001, most: 512000 }
