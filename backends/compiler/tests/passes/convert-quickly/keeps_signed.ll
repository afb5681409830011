; Any x86-64 has the instruction.

declare i64 @llvm.fptosi.sat.i64.f64(double)

define double @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(double %x, ptr %cell) {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void asm sideeffect "/* einkorn: avx2 */", ""()
  %i = call i64 @llvm.fptosi.sat.i64.f64(double %x)
  store i64 %i, ptr %cell
  %whole = uitofp i64 %i to double
  ret double %whole
}
