; The check may be the one of the alignment.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
start:
  %p = load ptr, ptr %args
  %c = load i1, ptr %captures
  %x = load i64, ptr %p, align 1
  br i1 %c, label %left, label %fail
left:
  store i64 %x, ptr %p, align 8
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 0)
  unreachable
}
