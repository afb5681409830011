; The block behind the check starts with a phi, which names the edge from the check.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, ptr %a, i64 %n) {
start:
  %column = call ptr @einkorn.marker.read_only(ptr %p)
  %x = call ptr @einkorn.marker.read_only(ptr %q)
  %j = load i64, ptr %column, !invariant.load !0
  %ok = icmp ult i64 %j, %n
  br i1 %ok, label %pass, label %fail
pass:
  %same = phi i64 [ %n, %start ]
  %v = load i64, ptr %a, align 8, !invariant.load !0
  %at = getelementptr i64, ptr %x, i64 %j
  %w = load i64, ptr %at, !invariant.load !0
  call void (...) @opaque(i64 %v, i64 %w)
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}
