; The product has another use.

define double @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(double %a, double %b) {
  call void asm sideeffect "/* einkorn: fused */", ""()
  %product = fmul double %a, %a
  %result = fsub double %b, %product
  call void (...) @opaque(double %product)
  ret double %result
}
