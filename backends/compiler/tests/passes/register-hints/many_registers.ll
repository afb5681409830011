; A kernel of 1000 instructions and 24 loads is held to 128 registers, so that two blocks fit.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  load i64, ptr %p, !invariant.load !0 ; times 24
  add i32 %sequence, 1 ; times 975
  ret void
}

; check: "nvvm.minctasm"="2"
