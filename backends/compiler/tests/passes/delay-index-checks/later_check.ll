; The check of `j` also moves past that of `k`. A thread that fails the check of `k` first repeats that of `j`, so it
; reports the same index as a CPU.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, ptr %q, ptr %a, i64 %n, i64 %k, i64 %m) {
start:
  %column = call ptr @einkorn.marker.read_only(ptr %p)
  %x = call ptr @einkorn.marker.read_only(ptr %q)
  %j = load i64, ptr %column, !invariant.load !0
  %ok = icmp ult i64 %j, %n
  br i1 %ok, label %pass, label %fail
pass:
  %k_ok = icmp ult i64 %k, %m
  br i1 %k_ok, label %second, label %k_fail
second:
  %v = load i64, ptr %a, align 8, !invariant.load !0
  %at = getelementptr i64, ptr %x, i64 %j
  %w = load i64, ptr %at, !invariant.load !0
  call void (...) @opaque(i64 %v, i64 %w)
  ret void
k_fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %k)
  unreachable
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}

; regex: N=\d+
; check: %v = load
; check: br i1 %ok, label %second, label %fail
; check: br i1 %k_ok, label %$N, label %$(repeat=$N)
; check: $repeat:
; nextln: $(index=%\d+) = load volatile i64, ptr %column
; nextln: icmp ult i64 $index, %n
; nextln: label %pass, label %fail
