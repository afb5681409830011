; With 4000 instructions, the kernel would spill too much under that limit.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  load i64, ptr %p, !invariant.load !0 ; times 24
  add i32 %sequence, 1 ; times 3975
  ret void
}
