; LLVM simplifies the kernel, and deletes the hook for a stack overflow, which cannot happen.

define void @einkorn.overflow() {
  ret void
}

define i64 @einkorn_kernel(ptr %status, i32 %sequence, i64 %i) {
  %zero = sub i64 %i, %i
  ret i64 %zero
}

; not: @einkorn.overflow
; check: ret i64 0
; not: @einkorn.overflow
