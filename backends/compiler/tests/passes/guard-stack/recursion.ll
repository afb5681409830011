; The recursive function checks the stack. The kernel, the hook and the report of a fault do not.
; with: measure

define void @einkorn.overflow() {
  ret void
}

define void @fn_einkorn_primitives_fault_raise(i64 %index) {
  ret void
}

define void @helper() {
  %local = alloca i64
  call void @helper()
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @helper()
  ret void
}

; not: call void @einkorn.frame.check
; check: %local = alloca
; nextln: call void @einkorn.frame.check()
; not: call void @einkorn.frame.check
