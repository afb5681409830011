; The depth of the calls is known.
; with: measure

define void @fn_einkorn_primitives_fault_raise(i64 %index) {
  ret void
}

define void @helper() {
  %local = alloca i64
  ret void
}

define void @einkorn_kernel(ptr %status, i32 %sequence) {
  call void @helper()
  ret void
}
