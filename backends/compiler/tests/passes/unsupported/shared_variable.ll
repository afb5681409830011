; `check-team-writes` has put this call before a write.

declare void @einkorn.refused.shared_variable()

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @einkorn.refused.shared_variable()
  ret void
}

; check: violation: SharedVariable
