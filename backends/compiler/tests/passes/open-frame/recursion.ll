; The kernel stores the limit of the stack, which the recursive function tests.
; with: measure guard-stack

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

; check: load i64, ptr addrspace(3) @einkorn_floor
; check: call void @einkorn.overflow()
; check: @einkorn_kernel
; check: ptr addrspace(3) @einkorn_floor
