; After a call through a pointer the stack may overflow, so the hook stays.

define void @einkorn.overflow() {
  ret void
}

define i64 @einkorn_kernel(ptr %status, i32 %sequence, i64 %i) {
  call void %status()
  %zero = sub i64 %i, %i
  ret i64 %zero
}

; check: @einkorn.overflow
; check: ret i64 0
