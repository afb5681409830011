; The kernel is not `fused()`.

define double @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(double %a, double %b) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  %product = fmul double %a, %a
  %result = fsub double %b, %product
  ret double %result
}
