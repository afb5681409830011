; In a `fused()` kernel, `b - a * a` becomes one fused multiply-add.

define double @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(double %a, double %b) {
  call void asm sideeffect "/* einkorn: fused */", ""()
  %product = fmul double %a, %a
  %result = fsub double %b, %product
  ret double %result
}

; check: $(minus=%\d+) = fneg double %a
; nextln: @llvm.fma.f64(double $minus, double %a, double %b)
