; `vcvtps2ph` that rounds to nearest is `fptrunc`.

define <8 x i16> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <8 x i16> @llvm.x86.vcvtps2ph.128(<4 x float> %a, i32 0)
  ret <8 x i16> %r
}

; check: fptrunc <4 x float> %a to <4 x half>
