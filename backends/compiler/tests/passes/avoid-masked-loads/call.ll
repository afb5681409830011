; A loop in the callee would get AVX if it were inlined.
; check: call void @helper() #
; check: noinline

declare void @helper()

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE() "target-features"="+avx,+avx2" {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void @helper()
  ret void
}
