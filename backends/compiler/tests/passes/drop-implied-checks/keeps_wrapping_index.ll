; `i + 3` may have wrapped around to zero, while `i + 1` has not.

define void @einkorn_kernel(ptr %status, i32 %sequence, i64 %i, i64 %n) {
start:
  %far = add i64 %i, 3
  %far_ok = icmp ult i64 %far, %n
  br i1 %far_ok, label %second, label %fail
second:
  %near = add nuw i64 %i, 1
  %near_ok = icmp ult i64 %near, %n
  br i1 %near_ok, label %pass, label %fail
pass:
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %i)
  unreachable
}
