; With 999 instructions, the kernel stays under 128 registers by itself.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  load i64, ptr %p, !invariant.load !0 ; times 24
  add i32 %sequence, 1 ; times 974
  ret void
}
