; `cvttps2dq` gives the least integer for what does not fit.

define <4 x i32> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <4 x i32> @llvm.x86.sse2.cvttps2dq(<4 x float> %a)
  ret <4 x i32> %r
}

; check: @llvm.trunc
; check: fptosi
; check: splat (i32 -2147483648)
