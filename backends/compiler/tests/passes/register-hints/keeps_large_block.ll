; A block of 512 threads leaves each no more than 128 registers anyway.
; with: measure large_block

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  load i64, ptr %p, !invariant.load !0 ; times 24
  add i32 %sequence, 1 ; times 975
  ret void
}
