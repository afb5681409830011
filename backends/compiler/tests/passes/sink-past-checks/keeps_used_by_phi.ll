; A phi behind the check needs the loaded value on its edge.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i64 %j, i64 %n) {
start:
  %u = call ptr @einkorn.marker.global(ptr %p)
  %ok = icmp ult i64 %j, %n
  %a = load i64, ptr %u
  br i1 %ok, label %pass, label %fail
pass:
  %b = phi i64 [ %a, %start ]
  call void (...) @opaque(i64 %b)
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}
