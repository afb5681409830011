; AMD's limit is lower.
; with: gfx90a measure

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  %local = alloca [122881 x i8], addrspace(5)
  ret void
}

; check: violation: LargeFrame { bytes: 122881, most: 122880 }
