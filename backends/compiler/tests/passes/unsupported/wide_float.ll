; A GPU has no `f128`.

define void @einkorn_kernel(ptr %status, i32 %sequence, fp128 %x) {
  %y = fadd fp128 %x, %x
  ret void
}

; check: violation: Unsupported("a float of more than 64 bits")
