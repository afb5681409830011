; The checks of two loaded indices are delayed together, and keep their order.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, ptr %a, i64 %n) {
start:
  %column = call ptr @einkorn.marker.read_only(ptr %p)
  %x = call ptr @einkorn.marker.read_only(ptr %q)
  %j = load i64, ptr %column, !invariant.load !0
  %ok = icmp ult i64 %j, %n
  br i1 %ok, label %pass, label %fail
pass:
  %next = getelementptr i64, ptr %column, i64 1
  %k = load i64, ptr %next, !invariant.load !0
  %k_ok = icmp ult i64 %k, %n
  br i1 %k_ok, label %second, label %fail
second:
  %v = load i64, ptr %a, align 8, !invariant.load !0
  %at = getelementptr i64, ptr %x, i64 %j
  %w = load i64, ptr %at, !invariant.load !0
  call void (...) @opaque(i64 %v, i64 %w)
  %at_k = getelementptr i64, ptr %x, i64 %k
  %z = load i64, ptr %at_k, !invariant.load !0
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}

; check: %j = load
; check: %k = load
; check: %v = load
; check: br i1 %ok
; check: br i1 %k_ok
; check: %w = load
; check: %z = load
