; A captured `&str` is the message of a panic.

declare void @fn_einkorn_primitives_fault_raise(ptr)

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %pointer = load ptr, ptr %captures
  call void @fn_einkorn_primitives_fault_raise(ptr %pointer)
  unreachable
}

; check: violation: CapturedReference
