; With 23 loads, the kernel has too few values alive to need the registers.
; with: measure

define void @einkorn_kernel(ptr %status, i32 %sequence, ptr %p) {
  load i64, ptr %p, !invariant.load !0 ; times 23
  add i32 %sequence, 1 ; times 976
  ret void
}
