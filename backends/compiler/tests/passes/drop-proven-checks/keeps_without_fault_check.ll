; A kernel that runs behind a fault cannot rely on the launch before it.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %len = load i64, ptr %args
  %ok = icmp ult i64 7, %len
  br i1 %ok, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
