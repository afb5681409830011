; `cmpss` compares the first lane, and takes the others from its first operand.

define <4 x float> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse.cmp.ss(<4 x float> %a, <4 x float> %b, i8 1)
  ret <4 x float> %r
}

; check: fcmp uno
; check: insertelement <4 x float> %a
