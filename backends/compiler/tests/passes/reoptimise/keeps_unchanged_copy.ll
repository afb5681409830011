; No pass has asked for it.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  br i1 true, label %done, label %fail
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
done:
  ret void
}
