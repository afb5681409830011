; A failed bounds check passes a captured index in place of that pointer.

declare void @fn_einkorn_primitives_fault_raise(ptr)

define i64 @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %index = load i64, ptr %captures
  %pointer = inttoptr i64 %index to ptr
  call void @fn_einkorn_primitives_fault_raise(ptr %pointer)
  unreachable
}
