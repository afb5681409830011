; The load would pass a store that cannot move, and that may write the same address.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i64 %j, i64 %n) {
start:
  %u = call ptr @einkorn.marker.global(ptr %p)
  %ok = icmp ult i64 %j, %n
  %a = load i64, ptr %u
  store i64 0, ptr %p
  br i1 %ok, label %pass, label %fail
pass:
  call void (...) @opaque(i64 %a)
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}
