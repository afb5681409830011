; The result of `rsqrtps` differs between CPUs.

define <4 x float> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse.rsqrt.ps(<4 x float> %a)
  ret <4 x float> %r
}
