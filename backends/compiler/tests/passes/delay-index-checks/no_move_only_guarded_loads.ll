; Each load behind the check uses the index, so none may start before it. The pass only splits the block.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, ptr %a, i64 %n) {
start:
  %column = call ptr @einkorn.marker.read_only(ptr %p)
  %x = call ptr @einkorn.marker.read_only(ptr %q)
  %j = load i64, ptr %column, !invariant.load !0
  %ok = icmp ult i64 %j, %n
  br i1 %ok, label %pass, label %fail
pass:
  %near = getelementptr i32, ptr %x, i64 %j
  %v = load i64, ptr %near, align 8, !invariant.load !0
  %at = getelementptr i64, ptr %x, i64 %j
  %w = load i64, ptr %at, !invariant.load !0
  call void (...) @opaque(i64 %v, i64 %w)
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}

; not: icmp eq
; check: br i1 %ok
; check: %v = load i64
