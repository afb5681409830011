; `minps` returns its second operand on a tie or a NaN.

define <4 x float> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse.min.ps(<4 x float> %a, <4 x float> %b)
  ret <4 x float> %r
}

; check: call <4 x float> @einkorn.host.llvm.x86.sse.min.ps
; check: %first = fcmp olt <4 x float> %a, %b
; nextln: select <4 x i1> %first, <4 x float> %a, <4 x float> %b
