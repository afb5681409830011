; The limit is not a constant.

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok, i64 %i) {
  %is_small = call i1 @einkorn.marker.is_small(i32 %sequence)
  br i1 %ok, label %pass, label %fail
pass:
  ret i1 %is_small
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %i)
  unreachable
}
