; The result has 32 bits.

declare i32 @llvm.fptoui.sat.i32.f64(double)

define double @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(double %x, ptr %cell) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void asm sideeffect "/* einkorn: avx2 */", ""()
  %i = call i32 @llvm.fptoui.sat.i32.f64(double %x)
  store i32 %i, ptr %cell
  %whole = uitofp i32 %i to double
  ret double %whole
}
