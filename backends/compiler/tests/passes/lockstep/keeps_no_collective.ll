; Without a vote, a shuffle or a barrier, no thread waits for the one that panics.

define i1 @einkorn_kernel(ptr %status, i32 %sequence, i1 %ok) {
  br i1 %ok, label %pass, label %fail
pass:
  ret i1 false
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
}
