; A fused multiply-add moves too, and so does not hold back the load of its factor.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p, i64 %j, i64 %n) {
start:
  %u = call ptr @einkorn.marker.global(ptr %p)
  %ok = icmp ult i64 %j, %n
  %a = load double, ptr %u
  %b = call double @llvm.fma.f64(double %a, double %a, double 1.0)
  br i1 %ok, label %pass, label %fail
pass:
  call void (...) @opaque(double %b)
  ret void
fail:
  call void @fn_einkorn_primitives_fault_raise(i64 %j)
  unreachable
}

; check: br i1 %ok
; check: pass:
; nextln: %a = load
