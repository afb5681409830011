; The product goes with its only user.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a = load double, ptr %args
  %b = load double, ptr %captures
  %p = fmul contract double %a, %a
  %s = fadd contract double %b, %p
  store double %s, ptr %status
  ret void
}

; not: fmul
; check: call double @llvm.fma.f64(double %a, double %a, double %b)
