; Loads, arithmetic and a store move behind the last of several checks, and keep their order.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i64 %i, i64 %j, i64 %n) {
start:
  %u = call ptr @einkorn.marker.global(ptr %p)
  %a = load i64, ptr %u
  %i_ok = icmp ult i64 %i, %n
  br i1 %i_ok, label %second, label %fail
second:
  %at_i = getelementptr i64, ptr %u, i64 %i
  %twice = add i64 %a, %a
  store i64 %twice, ptr %at_i
  %j_ok = icmp ult i64 %j, %n
  br i1 %j_ok, label %third, label %fail
third:
  %at_j = getelementptr i64, ptr %u, i64 %j
  %b = load i64, ptr %at_j
  store i64 %b, ptr %u
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %n)
  unreachable
}

; check: br i1 %i_ok
; check: br i1 %j_ok
; check: third:
; check: %a = load
; check: %twice = add
; check: store i64 %twice
; check: %b = load
