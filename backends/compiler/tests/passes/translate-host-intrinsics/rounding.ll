; `roundps` chooses among four modes.

define <4 x float> @einkorn_kernel(ptr %status, i32 %sequence, <4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse41.round.ps(<4 x float> %a, i32 1)
  ret <4 x float> %r
}

; check: %r0 = call <4 x float> @llvm.roundeven
; check: @llvm.floor
; check: @llvm.ceil
; check: @llvm.trunc
