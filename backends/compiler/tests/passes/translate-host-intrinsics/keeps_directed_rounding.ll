; `fptrunc` cannot round down.

define <8 x i16> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <8 x i16> @llvm.x86.vcvtps2ph.128(<4 x float> %a, i32 1)
  ret <8 x i16> %r
}
