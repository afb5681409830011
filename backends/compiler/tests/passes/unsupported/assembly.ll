; Extraction has put this call in place of the host's inline assembly.

declare void @einkorn.refused.assembly()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.refused.assembly()
  ret void
}

; check: violation: Assembly
