; Extraction has put this call before a `catch_unwind`.

declare void @einkorn.refused.catch()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.refused.catch()
  ret void
}

; check: violation: Catch
