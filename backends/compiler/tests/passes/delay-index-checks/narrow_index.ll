; The index is widened first, and the check is written the other way round.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, ptr %a, i64 %n) {
start:
  %column = call ptr @einkorn.marker.read_only(ptr %p)
  %x = call ptr @einkorn.marker.read_only(ptr %q)
  %narrow = load i32, ptr %column, !invariant.load !0
  %j = zext i32 %narrow to i64
  %bad = icmp ule i64 %n, %j
  br i1 %bad, label %fail, label %pass
pass:
  %v = load i64, ptr %a, align 8, !invariant.load !0
  %at = getelementptr i64, ptr %x, i64 %j
  %w = load i64, ptr %at, !invariant.load !0
  call void (...) @opaque(i64 %v, i64 %w)
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}

; check: %v = load
; check: br i1 %bad
; check: %w = load
