; LLVM may learn which function a pointer names, and then inline it.
; check: call void %helper() #
; check: noinline

define void @_ZN7einkorn6launch4body6widest17h0123456789abcdefE(ptr %helper) "target-features"="+avx,+avx2" {
  call void asm sideeffect "/* einkorn: wide */", ""()
  call void %helper()
  ret void
}
