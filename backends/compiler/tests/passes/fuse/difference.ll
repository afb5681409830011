; A product that is subtracted gets a negated factor.

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %args, ptr %captures) {
  %a = load double, ptr %args
  %b = load double, ptr %captures
  %p = fmul contract double %a, %a
  %s = fsub contract double %b, %p
  store double %s, ptr %status
  ret void
}

; check: $(minus=%\w+) = fneg double %a
; nextln: @llvm.fma.f64(double $minus, double %a, double %b)
